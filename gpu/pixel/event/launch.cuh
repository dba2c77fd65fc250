/* The pixel kernels. Each stage spans a whole batch, and none needs the host in between. */
#pragma once

#include "gpu/base/runtime.cuh"

extern "C" {
#include "reco/pixel/event/results.h"
#include "reco/pixel/event/workspace.h"
}

/* Where an event's products lie in the device's output. */
struct trk_event_output {
    trk_result_header header;
    uint32_t needs_more_room; /* it outgrew its share of the workspace, and has no products yet */
    uint32_t offset;
};

struct trk_output_state {
    uint32_t used_bytes;
    trk_pixel_monitor_counts monitor_counts;
};

struct trk_launch {
    trk_event_view view; /* of all events; its capacities are the limits */
    uint32_t event_count;
    uint32_t likely_hits; /* of all events, from their bytes */
    uint32_t multiprocessors;
    uint32_t products;
    trk_result_record result;
    const trk_event_input *inputs;
    const uint64_t *batch_words;
    uint32_t *cluster_memory; /* TRK_SCRATCH_BYTES_PER_WORD for each 32-bit word of the batch */
    trk_output_state *output_state;
    trk_event_output *event_outputs;
    uint8_t *output;
    trk_share_start shares[TRK_PIXEL_MAX_BATCH_EVENTS + 1];
};

/* Hides how a pointer was made. Otherwise the compiler adds the event's offset anew for each access. */
template <typename Item> static __device__ __forceinline__ void trk_hide_origin(Item *&pointer)
{
    size_t address = __cvta_generic_to_global(pointer);
    asm("" : "+l"(address));
    pointer = (Item *)__cvta_global_to_generic(address);
}

static __device__ __forceinline__ trk_event_view trk_event_view_of(const trk_launch &launch, uint32_t event)
{
    trk_event_view view = trk_view_of_event(launch.view, event, launch.shares);
    if (view.errors) /* an event has fewer errors than 32-bit words */
        view.errors += 2 * launch.inputs[event].offset;
#define TRK_HIDE_ORIGIN(array, ...) trk_hide_origin(view.array);
    TRK_EVENT_ARRAYS(TRK_HIDE_ORIGIN)
    TRK_HIDE_ORIGIN(bin_ends)
    TRK_HIDE_ORIGIN(column_extents)
    TRK_HIDE_ORIGIN(module_hits)
#undef TRK_HIDE_ORIGIN
    /* Without these the compiler loads one word at a time. */
    view.params = (const trk_pixel_parameters *)__builtin_assume_aligned(view.params, 16);
    view.hits = (trk_hit *)__builtin_assume_aligned(view.hits, 8);
    view.candidates = (trk_track *)__builtin_assume_aligned(view.candidates, 8);
    return view;
}

/* A grid whose y is the event, with about `blocks_each` blocks for each multiprocessor in all. */
static inline dim3 trk_grid_over_events(const trk_launch &launch, uint32_t blocks_each)
{
    return dim3((launch.multiprocessors * blocks_each + launch.event_count - 1) / launch.event_count,
                launch.event_count);
}

/* For kernels with a thread for each hit, triplet or n-tuplet. Only the device knows their number. */
enum {
    ITEM_THREADS = 128
};

/* The later stages wait for memory more than they compute. So they take only a part of each multiprocessor,
 * but take it at once, and the other streams' clustering and search fill the rest. */
template <typename... Parameters, typename... Arguments>
static inline void trk_queue_items(void (*kernel)(Parameters...), uint32_t blocks_each, trk_stream *stream,
                                   const trk_launch &launch, const Arguments &...arguments)
{
    const dim3 grid = trk_grid_over_events(launch, launch.event_count > 1 ? blocks_each : 2);
    trk_queue_kernel(stream, kernel, {grid, ITEM_THREADS, TRK_URGENT}, launch, arguments...);
}

#define FOR_ITEMS_OF_EVENT(i, count)                                                                         \
    for (uint32_t i = blockIdx.x * ITEM_THREADS + threadIdx.x, end = (count); i < end;                       \
         i += gridDim.x * ITEM_THREADS)

/* The steps after trk_queue_hits, in order. */
void trk_queue_grid(const trk_launch &launch, trk_stream *stream);
void trk_queue_triplets(const trk_launch &launch, const trk_pixel_parameters *params, trk_stream *stream);

void trk_queue_ntuplets(const trk_launch &launch, trk_stream *stream);
void trk_queue_fit(const trk_launch &launch, bool three_hits, bool as_seeds, trk_stream *stream);
void trk_queue_three_hit_ntuplets(const trk_launch &launch, trk_stream *stream); /* then their fit */
void trk_queue_following(const trk_launch &launch, trk_stream *stream);
void trk_queue_selection(const trk_launch &launch, trk_stream *stream);
void trk_queue_output(const trk_launch &launch, trk_stream *stream);
