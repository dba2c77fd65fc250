/* The engine: opaque events in, opaque results out, on either back end.
 *
 * An engine has lanes: CUDA streams, or CPU workspaces. Each lane is driven by one thread of the caller's,
 * and runs one batch at a time. A batch has one owner at a time. Setups and batches are destroyed before the
 * engine that they were used with. */
#ifndef RECO_ENGINE_H
#define RECO_ENGINE_H

#include "reco/buffer.h"
#include "reco/error.h"
#include "reco/pipeline.h"

/* Settings and conditions, checked and fixed. Making one needs no GPU. */
struct trk_setup;

/* `settings` is copied; NULL gives the defaults. A NULL or empty `conditions_path` gives the built-in ones.
 */
struct trk_setup *trk_setup_create(const struct trk_pipeline *pipeline, const void *settings,
                                   const char *conditions_path, struct trk_error *error);
void trk_setup_destroy(struct trk_setup *setup);

/* The record that opens a result of this setup, with the hashes filled in. */
struct trk_result_record trk_setup_result(const struct trk_setup *setup, enum trk_status status);

enum trk_backend_kind {
    TRK_BACKEND_AUTO,
    TRK_BACKEND_CPU,
    TRK_BACKEND_CUDA,
};

/* "auto", "cpu", "cuda", NULL. */
extern const char *const trk_backend_names[];

/* Zero asks for the default in every field. */
struct trk_engine_options {
    enum trk_backend_kind backend;
    const char *device; /* a CUDA device's index, UUID or PCI address */
    uint32_t lanes;
    struct trk_batch_shape shape;
    uint32_t products;  /* bit p asks for the pipeline's product p */
    bool blocking_wait; /* sleep rather than spin while the GPU works */
    bool time_stages;   /* fill in each batch's stage times; this slows the lane */
};

struct trk_engine_memory {
    uint64_t device_bytes_per_lane;
    uint64_t host_bytes_per_lane;
    uint64_t host_bytes_per_batch;
};

/* Fills in the defaults for options->backend, counting AUTO as CUDA, and checks the rest. Needs no GPU. */
bool trk_engine_plan(const struct trk_pipeline *pipeline, struct trk_engine_options *options,
                     struct trk_engine_memory *memory, struct trk_error *error);

struct trk_engine;

struct trk_engine *trk_engine_create(const struct trk_pipeline *pipeline,
                                     const struct trk_engine_options *options, struct trk_error *error);
void trk_engine_destroy(struct trk_engine *engine);

/* The options in effect: no zero stands for a default, and the back end is not AUTO. */
const struct trk_engine_options *trk_engine_effective_options(const struct trk_engine *engine);
/* For the log: the back end and its device, and why AUTO fell back to the CPU if it did. */
const char *trk_engine_description(const struct trk_engine *engine);

/* Makes the setup usable with this engine, and with no other. May be called while lanes run other setups. */
bool trk_engine_load(struct trk_engine *engine, struct trk_setup *setup, struct trk_error *error);

/* Runs built-in events on every lane and compares the bytes with the CPU's. No lane may be in use. */
bool trk_engine_warm_up(struct trk_engine *engine, const struct trk_setup *setup, struct trk_error *error);

#define TRK_MAX_STAGES 16

struct trk_batch_event {
    /* Set by the owner: where the event's body lies in `input`. Both are multiples of 8. */
    uint64_t offset;
    uint64_t bytes;
    /* Set by the engine; valid until the batch is run again. */
    uint16_t status; /* enum trk_status */
    uint16_t cause;
    struct trk_bytes products[TRK_MAX_PRODUCTS]; /* result bodies in wire layout; empty if not asked for */
};

struct trk_stage_time {
    const char *name;
    uint64_t elapsed_ns;
};

struct trk_batch {
    struct trk_batch_shape shape;
    uint8_t *input; /* shape.input_bytes, pinned for CUDA */
    struct trk_batch_event *events;
    uint32_t event_count;
    uint64_t busy_ns; /* how long the last run took */
    struct trk_stage_time stages[TRK_MAX_STAGES];
    uint32_t stage_count;
    struct trk_batch_store *store; /* the engine's: where the results lie */
};

struct trk_batch *trk_batch_create(struct trk_engine *engine, struct trk_error *error);
void trk_batch_destroy(struct trk_batch *batch);

/* Copies a body in behind the last event; false if the batch is full. Threads that fill one batch together
 * set `events` and copy for themselves. Setting event_count to 0 empties a batch. */
bool trk_batch_add(struct trk_batch *batch, struct trk_bytes body);

/* Gives every event its result, and returns when they are in host memory. Bad events get a status; false
 * means that the engine itself failed (a CUDA error, no memory) and cannot be used again. The input stays
 * intact. */
bool trk_engine_run(struct trk_engine *engine, uint32_t lane, const struct trk_setup *setup,
                    struct trk_batch *batch, struct trk_error *error);

/* Writes the bins of one of the pipeline's series. Any thread may call this at any time. */
void trk_engine_read_series(struct trk_engine *engine, uint32_t series, double *bins);

#endif
