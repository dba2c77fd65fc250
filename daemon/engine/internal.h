/* What the engine's files share. */
#pragma once

#include <pthread.h>

#include "daemon/engine/engine.h"
#include "gpu/base/device.h"

struct trk_setup {
    const struct trk_pipeline *pipeline;
    struct trk_run_context context;
    void *parameters;
    void *loaded;
    void *attachment;
    const struct trk_engine *engine; /* the one that loaded it */
};

struct trk_engine {
    const struct trk_pipeline *pipeline;
    const struct trk_backend *backend;
    struct trk_engine_options options;
    struct trk_device device;
    uint64_t output_bytes;
    void **streams;
    pthread_mutex_t monitor_lock;
    void *monitor;
    char description[sizeof(struct trk_error) + 64];
};

/* Does nothing on the CPU. */
bool trk_engine_use_device(const struct trk_engine *engine, struct trk_error *error);

/* Copies to the batch's `input` all that host code will read of the event's segments. */
void trk_engine_fetch_segments(const struct trk_engine *engine, struct trk_batch *batch,
                               const struct trk_batch_event *event);

/* Like trk_engine_run, but adds nothing to the monitoring series. */
bool trk_engine_run_unmonitored(struct trk_engine *engine, uint32_t stream,
                                const struct trk_run_context *context, struct trk_batch *batch,
                                struct trk_error *error);
