/* Fits and scores the n-tuplets, with one thread for each. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/fit/seeds.h"
}

template <int MOST_HITS, bool AS_SEED>
static __device__ __forceinline__ void fit_ntuplet(const trk_event_view &view, trk_ntuplet *stored)
{
    const trk_ntuplet ntuplet = *stored;
    const int hit_count = MOST_HITS < TRK_TRACK_MAX_HITS ? MOST_HITS : trk_hit_count(&ntuplet);
    trk_prefetch_hits(&view, ntuplet.hits, MOST_HITS == 3 ? 3 : 4);
    const trk_fit_input input = trk_fit_input_of(&view, ntuplet.hits, hit_count, MOST_HITS);
    const trk_fitted fitted = trk_fit_ntuplet(input);
    const float score = trk_score_of(view.params, fitted.terms, MOST_HITS, AS_SEED);
    if (AS_SEED)
        trk_claim_as_seed(input, &fitted, score, stored);
    else
        trk_add_ntuplet_as_candidate(input, &fitted, score);
}

/* The kernel for four hits begins with the few of five and six. They get warps of their own, because a
 * constant length makes the fit much quicker. */
template <int HITS, bool AS_SEED>
static __global__ void __launch_bounds__(ITEM_THREADS, HITS == 3 ? 5 : 4)
    fit_ntuplets(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    const trk_event_state *state = view.state;
    uint32_t longest = 0;
    if (HITS == 4 && !AS_SEED)
        longest = state->longest_ntuplets;
    const uint32_t longest_threads = (longest + 31) / 32 * 32;
    const uint32_t first = HITS == 3 ? state->four_hit_ntuplets : 0,
                   count = HITS == 3 ? state->three_hit_ntuplets : state->four_hit_ntuplets;
    if (trk_limit_passed(&view, TRK_LIMIT_NTUPLETS))
        return;
    FOR_ITEMS_OF_EVENT (i, longest_threads + count)
        if (i >= longest_threads)
            fit_ntuplet<HITS, AS_SEED>(view, &view.ntuplets[first + i - longest_threads]);
        else if (i < longest)
            fit_ntuplet<TRK_TRACK_MAX_HITS, false>(view, &trk_longest_ntuplets(&view)[i]);
}

void trk_queue_fit(const trk_launch &launch, bool three_hits, bool as_seeds, trk_stream *stream)
{
    trk_stream_stage(stream, "fit");
    const auto short_kernel = as_seeds ? fit_ntuplets<3, true> : fit_ntuplets<3, false>;
    const auto long_kernel = as_seeds ? fit_ntuplets<4, true> : fit_ntuplets<4, false>;
    trk_queue_items(three_hits ? short_kernel : long_kernel, 4, stream, launch);
}
