/* What a pipeline and its back ends implement for the engine. */
#pragma once

#include <stdio.h>

#include "reco/api/batch.h"

struct trk_batch_store {
    uint8_t *output; /* pinned for CUDA, so that kernels and copies can write to it */
    uint64_t output_bytes;
    struct trk_buffer *overflow_buffers; /* one for each event, for results that are not in `output` */
    void *monitor_counts;                /* monitor_counts_bytes, zeroed before each run */
    void (*free_host)(void *memory);
};

/* What a batch is run with, beside its events. */
struct trk_run_context {
    const void *parameters;          /* from create_parameters */
    const void *loaded;              /* their copy on the device, or NULL on the CPU */
    struct trk_result_record result; /* status OK, with the hashes */
};

/* The engine makes the device current before it calls a CUDA back end. `options` has its defaults filled in,
 * and outlives the streams. */
struct trk_backend {
    /* Sizes for a stream and for a batch's `output`. Makes no CUDA call. */
    void (*plan)(const struct trk_engine_options *options, struct trk_engine_memory *memory,
                 uint64_t *output_bytes);
    void *(*open_stream)(const struct trk_engine_options *options, struct trk_error *error);
    void (*close_stream)(void *stream);
    void *(*load)(const void *parameters, struct trk_error *error); /* optional: a copy on the device */
    void (*unload)(void *loaded);
    bool (*run)(void *stream, const struct trk_run_context *context, struct trk_batch *batch,
                struct trk_error *error);
};

struct trk_pipeline_methods {
    /* Checks the settings against each other, and reads the conditions (NULL: the built-in ones). */
    void *(*create_parameters)(const void *settings, const char *conditions_path, uint64_t *conditions_hash,
                               struct trk_error *error);
    void (*destroy_parameters)(void *parameters);
    /* Appends the body of a small event that exercises every stage; each seed gives a different one. */
    bool (*warm_up_event)(const void *parameters, uint32_t seed, struct trk_buffer *body,
                          struct trk_error *error);
    /* Section types whose records only the GPU reads, if there is one; ends with 0. When a CUDA back end
     * runs, `input` has every section header, but may lack these records. */
    const uint32_t *bulk_sections;
    const struct trk_backend *cpu;
    uint32_t cpu_batch_events; /* the default on the CPU, where large batches only add latency */

    /* Monitoring. The engine holds monitor_bytes, zeroed at first, and locks around each call. */
    size_t monitor_counts_bytes;
    size_t monitor_bytes;
    void (*observe)(void *monitor, const struct trk_run_context *context, const struct trk_batch *batch);
    void (*read_series)(void *monitor, uint32_t series, double *bins);
    void (*read_map)(void *monitor, struct trk_module_map *map); /* optional */
    /* Optional: the settings that recent events suggest, as YAML. */
    bool (*print_calibration)(void *monitor, FILE *file, struct trk_error *error);
};

/* Adds to the batch's time for the stage of this name, which must be a string constant. */
void trk_batch_time_stage(struct trk_batch *batch, const char *name, uint64_t elapsed_ns);
