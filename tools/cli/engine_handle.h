/* Runs the daemon's engine in `reco`, `show` and `bench`: set up from flags and a configuration file, with
 * one batch for each stream. */
#pragma once

#include "daemon/engine/engine.h"
#include "tools/cli/options.h"

#define TRK_MAX_STREAMS 256

/* Flags win over the configuration file. Start from {.backend = TRK_BACKEND_UNSET}. */
struct trk_engine_flags {
    const char *pipeline, *conditions, *config_path, *device;
    uint32_t backend;
    uint32_t threads, streams, batch_events, batch_mib;
    struct trk_config *config; /* set by trk_engine_flags_resolve; the caller frees it */
};

#define TRK_BACKEND_UNSET UINT32_MAX

extern const struct trk_option trk_engine_flag_options[];

/* Reads the configuration file, if any, and fills in the flags that were not given. */
bool trk_engine_flags_resolve(struct trk_engine_flags *flags, struct trk_error *error);
/* The options enable only the first product. */
struct trk_engine_options trk_engine_flags_options(const struct trk_engine_flags *flags);

struct trk_engine_handle {
    struct trk_engine *engine;
    struct trk_setup *setup;
    struct trk_batch *batches[TRK_MAX_STREAMS];
    uint32_t streams;
};

/* On failure there is nothing to close. */
bool trk_engine_handle_open(struct trk_engine_handle *handle, const struct trk_pipeline *pipeline,
                            const struct trk_engine_flags *flags, const struct trk_engine_options *options,
                            struct trk_error *error);
void trk_engine_handle_close(struct trk_engine_handle *handle);

/* Calls `work` in one thread for each stream and waits for all. Reports the first failed stream's error. */
typedef bool trk_stream_work(void *context, uint32_t stream, struct trk_error *error);
bool trk_engine_handle_run(const struct trk_engine_handle *handle, trk_stream_work *work, void *context,
                           struct trk_error *error);
