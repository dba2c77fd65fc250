/* Fits and scores the n-tuplets, with one thread for each. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/fit/seeds.h"
}

template <int MOST_HITS, bool AS_SEED>
static __device__ __forceinline__ void fit_ntuplet(const trk_event_view &view, uint32_t index)
{
    const trk_ntuplet ntuplet = view.ntuplets[index];
    const int hit_count = MOST_HITS <= TRK_MAX_SEED_HITS ? MOST_HITS : trk_hit_count(&ntuplet);
    trk_prefetch_hits(&view, ntuplet.hits, MOST_HITS == 3 ? 3 : 4);
    trk_prefetch_modules(&view, ntuplet.hits, MOST_HITS == 3 ? 3 : 4);
    const trk_fit_input input = trk_fit_input_of(&view, ntuplet.hits, hit_count, MOST_HITS);
    const trk_fitted fitted = trk_fit_ntuplet(input);
    const float score = trk_score_of(view.params, fitted.terms, MOST_HITS, AS_SEED);
    if (AS_SEED)
        trk_claim_as_seed(input, &fitted, score, &view.ntuplets[index]);
    else
        trk_add_ntuplet_as_candidate(input, &fitted, score);
}

template <int MOST_HITS, bool AS_SEED>
static __global__ void __launch_bounds__(ITEM_THREADS, MOST_HITS == 3 ? 5 : 4)
    fit_ntuplets(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    const uint32_t longer = view.state->longer_ntuplets;
    if (!trk_limit_passed(&view, TRK_LIMIT_NTUPLETS))
        FOR_ITEMS_OF_EVENT (i, MOST_HITS == 3 ? view.state->three_hit_ntuplets : longer)
            fit_ntuplet<MOST_HITS, AS_SEED>(view, MOST_HITS == 3 ? longer + i : i);
}

void trk_queue_fit(const trk_launch &launch, bool three_hits, bool as_seeds, trk_stream *stream)
{
    trk_stream_stage(stream, "fit");
    const auto short_kernel = as_seeds ? fit_ntuplets<3, true> : fit_ntuplets<3, false>;
    const auto long_kernel =
        as_seeds ? fit_ntuplets<TRK_MAX_SEED_HITS, true> : fit_ntuplets<TRK_TRACK_MAX_HITS, false>;
    trk_queue_items(three_hits ? short_kernel : long_kernel, 4, stream, launch);
}
