/* Grows the n-tuplets, with one thread for each triplet. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/seeding/ntuplets.h"
}

static __global__ void __launch_bounds__(ITEM_THREADS)
    grow_ntuplets(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    if (!trk_limit_passed(&view, TRK_LIMIT_LINKS_PER_HIT))
        FOR_ITEMS_OF_EVENT (i, view.state->counts.links)
            trk_grow_ntuplets(&view, i);
}

void trk_queue_ntuplets(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "ntuplets");
    grow_ntuplets<<<trk_item_grid(launch), ITEM_THREADS, 0, stream->handle>>>(launch);
}
