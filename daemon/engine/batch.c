#include <stdlib.h>
#include <string.h>

#include "daemon/engine/internal.h"

static void *allocate_host(const struct trk_engine *engine, uint64_t bytes, struct trk_error *error)
{
    bytes = bytes > 0 ? bytes : 1;
    if (engine->options.backend == TRK_BACKEND_CUDA)
        return trk_engine_use_device(engine, error) ? trk_pinned_allocate(bytes, error) : NULL;
    void *memory = malloc(bytes);
    if (!memory)
        trk_fail(error, "no memory for a batch of %llu MiB", (unsigned long long)(bytes >> 20));
    return memory;
}

struct trk_batch *trk_batch_create(struct trk_engine *engine, struct trk_error *error)
{
    struct allocation {
        struct trk_batch batch;
        struct trk_batch_store store;
    } *allocation = calloc(1, sizeof *allocation);
    trk_fail(error, "no memory for a batch");
    if (!allocation)
        return NULL;
    struct trk_batch *batch = &allocation->batch;
    struct trk_batch_store *store = batch->store = &allocation->store;
    batch->capacity = engine->options.capacity;
    batch->events = calloc(batch->capacity.events, sizeof *batch->events);
    store->overflow_buffers = calloc(batch->capacity.events, sizeof *store->overflow_buffers);
    store->monitor_counts = calloc(1, engine->pipeline->methods->monitor_counts_bytes + 1);
    store->free_host = engine->options.backend == TRK_BACKEND_CUDA ? trk_pinned_free : free;
    store->output_bytes = engine->output_bytes;
    store->output = allocate_host(engine, store->output_bytes, error);
    batch->input = allocate_host(engine, batch->capacity.input_bytes, error);
    if (batch->events && store->overflow_buffers && store->monitor_counts && store->output && batch->input)
        return batch;
    trk_batch_destroy(batch);
    return NULL;
}

void trk_batch_destroy(struct trk_batch *batch)
{
    if (!batch)
        return;
    struct trk_batch_store *store = batch->store;
    for (uint32_t i = 0; store->overflow_buffers && i < batch->capacity.events; i++)
        trk_buffer_free(&store->overflow_buffers[i]);
    store->free_host(batch->input);
    store->free_host(store->output);
    free(store->overflow_buffers);
    free(store->monitor_counts);
    free(batch->events);
    free(batch);
}

/* NULL if the batch is full. */
static struct trk_batch_event *append_event(struct trk_batch *batch, uint64_t bytes)
{
    uint64_t offset = 0;
    if (batch->event_count > 0) {
        const struct trk_batch_event *last = &batch->events[batch->event_count - 1];
        offset =
            (last->offset + last->bytes + TRK_WIRE_ALIGNMENT - 1) / TRK_WIRE_ALIGNMENT * TRK_WIRE_ALIGNMENT;
    }
    if (batch->event_count == batch->capacity.events || offset + bytes > batch->capacity.input_bytes)
        return NULL;
    batch->events[batch->event_count] = (struct trk_batch_event){.offset = offset, .bytes = bytes};
    return &batch->events[batch->event_count++];
}

bool trk_batch_add(struct trk_batch *batch, struct trk_bytes body)
{
    const struct trk_batch_event *event = append_event(batch, body.size);
    if (event && body.size > 0)
        memcpy(batch->input + event->offset, body.data, body.size);
    return event != NULL;
}

bool trk_batch_add_segments(struct trk_batch *batch, const struct trk_segment *segments, uint32_t count)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++)
        bytes += segments[i].bytes;
    struct trk_batch_event *event = append_event(batch, bytes);
    if (event) {
        event->segments = segments;
        event->segment_count = count;
    }
    return event != NULL;
}
