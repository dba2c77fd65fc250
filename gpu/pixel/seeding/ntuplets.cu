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

static __global__ void __launch_bounds__(ITEM_THREADS)
    offer_triplets(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    if (!trk_limit_passed(&view, TRK_LIMIT_NTUPLETS))
        FOR_ITEMS_OF_EVENT (i, view.state->counts.links)
            trk_offer_triplet(&view, i);
}

void trk_queue_ntuplets(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "ntuplets");
    trk_queue_items(grow_ntuplets, 8, stream, launch);
}

void trk_queue_three_hit_ntuplets(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "ntuplets");
    trk_queue_items(offer_triplets, 8, stream, launch);
}
