/* A batch of events with its results, and the options that it is run with. */
#pragma once

#include "reco/api/pipeline.h"
#include "reco/base/buffer.h"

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
    uint32_t streams;
    struct trk_batch_capacity capacity;
    uint32_t products;  /* bit p asks for the pipeline's product p */
    bool blocking_wait; /* sleep rather than spin while the GPU works */
    bool time_stages;   /* fill in each batch's stage times; this slows the stream */
};

struct trk_engine_memory {
    uint64_t device_bytes_per_stream;
    uint64_t host_bytes_per_stream;
    uint64_t host_bytes_per_batch;
};

#define TRK_MAX_STAGES 16

/* Host memory that events are read from in place. Another process may write to it at any time. */
struct trk_region {
    const uint8_t *base;
    uint64_t bytes;
    const uint8_t *device_base; /* set by the engine: where the GPU sees it, or NULL */
};

/* A piece of an event's body. Its address and size are multiples of 8. */
struct trk_segment {
    const struct trk_region *region; /* NULL if the owner has copied the piece to its place in `input` */
    const uint8_t *data;             /* in the region */
    uint64_t bytes;
};

struct trk_batch_event {
    /* Set by the owner: the place of the event's body in `input`. Both are multiples of 8. */
    uint64_t offset;
    uint64_t bytes;
    /* Set by the owner: the pieces of the body, in order. With none, all of it is in `input`. */
    const struct trk_segment *segments;
    uint32_t segment_count;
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
    struct trk_batch_capacity capacity;
    uint8_t *input; /* capacity.input_bytes, pinned for CUDA */
    struct trk_batch_event *events;
    uint32_t event_count;
    uint64_t busy_ns; /* how long the last run took */
    struct trk_stage_time stages[TRK_MAX_STAGES];
    uint32_t stage_count;
    struct trk_batch_store *store; /* holds the results; private to the engine */
};

/* Once the batch has been run: all of the event's sections, but perhaps without the records of the bulk. */
static inline struct trk_bytes trk_batch_raw(const struct trk_batch *batch, uint32_t index)
{
    const struct trk_bytes raw = {batch->input + batch->events[index].offset, batch->events[index].bytes};
    return raw;
}
