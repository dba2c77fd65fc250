/* The engine runs batches of events through a pipeline, on the GPU or the CPU, without looking inside them.
 *
 * An engine has streams: CUDA streams, or CPU workspaces. The caller runs each stream from one thread, one
 * batch at a time. A batch has one owner at a time. Destroy setups and batches before their engine. */
#pragma once

#include "reco/api/batch.h"

/* A setup is an immutable, checked set of settings and conditions. Creating one needs no GPU. */
struct trk_setup;

/* `settings` is copied; NULL gives the defaults. A NULL or empty `conditions_path` gives the built-in ones.
 */
struct trk_setup *trk_setup_create(const struct trk_pipeline *pipeline, const void *settings,
                                   const char *conditions_path, struct trk_error *error);
void trk_setup_destroy(struct trk_setup *setup);

/* What the pipeline made of the settings and conditions, for its own tools. */
const void *trk_setup_parameters(const struct trk_setup *setup);

/* What else the caller changes together with the setup. It is freed with it, and NULL until it is set. */
void trk_setup_attach(struct trk_setup *setup, void *attachment);
const void *trk_setup_attachment(const struct trk_setup *setup);

/* The record that opens a result of this setup, with the hashes filled in. */
struct trk_result_record trk_setup_result(const struct trk_setup *setup, enum trk_status status);

/* Fills in the defaults for options->backend, counting AUTO as CUDA, and checks the rest. Needs no GPU. */
bool trk_engine_plan(const struct trk_pipeline *pipeline, struct trk_engine_options *options,
                     struct trk_engine_memory *memory, struct trk_error *error);

struct trk_engine;

struct trk_engine *trk_engine_create(const struct trk_pipeline *pipeline,
                                     const struct trk_engine_options *options, struct trk_error *error);
void trk_engine_destroy(struct trk_engine *engine);

/* The options in effect: the defaults are filled in, and the back end is not AUTO. */
const struct trk_engine_options *trk_engine_effective_options(const struct trk_engine *engine);
/* For the log: the back end and its device, and why AUTO fell back to the CPU if it did. */
const char *trk_engine_description(const struct trk_engine *engine);

/* The back end's own state of one stream, for a tool that knows the back end. */
void *trk_engine_stream(const struct trk_engine *engine, uint32_t stream);

/* Binds the setup to this engine and copies it to the GPU. Streams may be running other setups. */
bool trk_engine_load(struct trk_engine *engine, struct trk_setup *setup, struct trk_error *error);

/* Runs built-in events on every stream and compares the bytes with the CPU's. No stream may be in use. */
bool trk_engine_warm_up(struct trk_engine *engine, const struct trk_setup *setup, struct trk_error *error);

/* Lets the GPU read the region, which starts on a page and may be mapped read-only. Streams may be running.
 * After a failure events may still lie in the region, but a core copies them. */
bool trk_engine_register(struct trk_engine *engine, struct trk_region *region, struct trk_error *error);
/* No batch with a segment in the region may be running. */
void trk_engine_unregister(struct trk_engine *engine, struct trk_region *region);

struct trk_batch *trk_batch_create(struct trk_engine *engine, struct trk_error *error);
void trk_batch_destroy(struct trk_batch *batch);

/* Appends a copy of an event's body; false if the batch is full. Threads that fill one batch together
 * set `events` and copy for themselves. Setting event_count to 0 empties a batch. */
bool trk_batch_add(struct trk_batch *batch, struct trk_bytes body);
/* Appends an event whose body stays in its segments, which must last until the batch has been run. */
bool trk_batch_add_segments(struct trk_batch *batch, const struct trk_segment *segments, uint32_t count);
/* Copies an event's whole body, wherever its pieces lie. */
void trk_batch_read_body(const struct trk_batch *batch, uint32_t index, uint8_t *to);

/* Gives every event its result, and returns when they are in host memory. Bad events get a status; false
 * means that the engine itself failed (a CUDA error, no memory) and cannot be used again. The input stays
 * intact. */
bool trk_engine_run(struct trk_engine *engine, uint32_t stream, const struct trk_setup *setup,
                    struct trk_batch *batch, struct trk_error *error);

/* Writes the bins of one of the pipeline's series. Any thread may call this at any time. */
void trk_engine_read_series(struct trk_engine *engine, uint32_t series, double *bins);
/* Likewise. It is empty if the pipeline has none. */
void trk_engine_read_map(struct trk_engine *engine, struct trk_module_map *map);
/* The settings that recent events suggest, as YAML that the caller frees. */
char *trk_engine_calibration(struct trk_engine *engine, struct trk_error *error);
