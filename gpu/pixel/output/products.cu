/* Writes each event's products in wire layout, with many blocks, into the room that selection reserved. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/output/products.h"
}

static __global__ void __launch_bounds__(ITEM_THREADS)
    write_results(const __grid_constant__ trk_launch launch)
{
    const trk_event_view work = trk_event_work(launch, blockIdx.y);
    const trk_event_output output = launch.event_outputs[blockIdx.y];
    const trk_thread_range scribe = {blockIdx.x * ITEM_THREADS + threadIdx.x, gridDim.x * ITEM_THREADS};
    if (output.needs_more_room)
        return;
    trk_write_products(&work, scribe, &output.outcome, launch.result, launch.output + output.offset);
    trk_add_monitor_counts(&work, scribe, &launch.output_state->monitor_counts);
}

void trk_queue_output(const trk_launch &launch, trk_stream *stream)
{
    write_results<<<trk_item_grid(launch), ITEM_THREADS, 0, stream->handle>>>(launch);
}
