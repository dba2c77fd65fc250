/* Picks the seeds and follows them, with one thread for each. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/fit/follow.h"
#include "reco/pixel/fit/seeds.h"
}

static __global__ void __launch_bounds__(ITEM_THREADS)
    pick_seeds(const __grid_constant__ trk_launch launch, bool is_first_round)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    if (!trk_limit_passed(&view, TRK_LIMIT_NTUPLETS))
        FOR_ITEMS_OF_EVENT (i, trk_short_ntuplet_count(&view))
            trk_pick_seed(&view, i, is_first_round);
}

static __global__ void __launch_bounds__(ITEM_THREADS, 4)
    follow_seeds(const __grid_constant__ trk_launch launch, bool is_first_round)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    const uint32_t first = is_first_round ? 0 : view.state->first_round_seeds;
    if (is_first_round && blockIdx.x == 0 && threadIdx.x == 0)
        view.state->first_round_seeds = view.state->seeds;
    if (view.state->seeds <= view.capacities.candidates)
        FOR_ITEMS_OF_EVENT (i, view.state->seeds - first)
            trk_follow_seed(&view, view.ntuplets[view.order[first + i]].seed);
}

void trk_queue_following(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "follow");
    for (const bool is_first_round : {true, false})
        for (auto kernel : {pick_seeds, follow_seeds})
            trk_queue_items(kernel, 16, stream, launch, is_first_round);
}
