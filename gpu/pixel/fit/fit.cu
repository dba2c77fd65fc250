/* Fits and scores the n-tuplets, with one thread for each. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/fit/candidate.h"
}

static __device__ __forceinline__ void fit_ntuplet(const trk_event_view &view, const trk_ntuplet ntuplet)
{
    const int hit_count = trk_hit_count(&ntuplet);
    if (hit_count < (int)view.params->settings.min_hits)
        return;
    const trk_fit_input input = {&view, ntuplet.hits};
    trk_incidence incidences[TRK_TRACK_MAX_HITS] = {};
    trk_fitted fitted;
    trk_fit_track(view.params, input, hit_count, &fitted, incidences);
    if (!trk_fit_is_acceptable(&fitted, trk_cuts_for(view.params, hit_count)))
        return;
    fitted.score = trk_fit_score(input, hit_count, &fitted, incidences);
    fitted.score = trk_track_score(&view, input, hit_count, &fitted);
    trk_add_candidate(&view, &ntuplet, hit_count, &fitted);
}

static __global__ void __launch_bounds__(ITEM_THREADS, 4)
    fit_ntuplets(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    if (!trk_limit_passed(&view, TRK_LIMIT_NTUPLETS))
        FOR_ITEMS_OF_EVENT (i, view.state->counts.ntuplets)
            fit_ntuplet(view, view.ntuplets[i]);
}

void trk_queue_fit(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "fit");
    fit_ntuplets<<<trk_item_grid(launch), ITEM_THREADS, 0, stream->handle>>>(launch);
}
