/* Writes each event's products in wire layout, with many blocks, into the room that selection reserved. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/output/products.h"
}

static __global__ void __launch_bounds__(ITEM_THREADS)
    write_results(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    const trk_event_output output = launch.event_outputs[blockIdx.y];
    const trk_thread_range threads = {blockIdx.x * ITEM_THREADS + threadIdx.x, gridDim.x * ITEM_THREADS};
    if (output.needs_more_room)
        return;
    trk_write_products(&view, threads, &output.header, launch.result, launch.output + output.offset);
    trk_add_monitor_counts(&view, threads, &launch.output_state->monitor_counts);
}

void trk_queue_output(const trk_launch &launch, trk_stream *stream)
{
    trk_queue_items(write_results, 2, stream, launch);
}
