/* What a fuzz target provides, and what it may use. `tests/fuzz/run NAME` builds and runs one. */
#pragma once

#include <assert.h>

#include "tools/cli/engine_handle.h"
#include "tools/pipelines/registry.h"

typedef void fuzz_seed_sink(struct trk_bytes seed);

/* A target defines these two. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void fuzz_seeds(fuzz_seed_sink *emit);

/* libFuzzer calls this first. With the arguments "--seeds DIR" it writes the seeds there and exits. */
int LLVMFuzzerInitialize(int *argc, char ***argv);

/* One CPU stream of a pipeline, with all products and room for two events. Settings may be NULL. */
struct trk_engine_handle fuzz_open_engine(const char *pipeline_name, const void *settings);
/* Runs the event twice in one batch: both results must be the same whole sections, with no NaN. */
const struct trk_batch_event *fuzz_run_event(const struct trk_engine_handle *handle,
                                             const char *pipeline_name, struct trk_bytes body);

/* A pixel event of a few tracks from one vertex, with only the fragments that have words. */
struct trk_buffer fuzz_pixel_event(uint32_t tracks);
/* A whole message of one event. */
void fuzz_append_message(struct trk_buffer *buffer, const struct trk_header *header,
                         const struct trk_event *event);
