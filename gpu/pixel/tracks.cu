/* From links to results. The fishbone, the chains and the fit take a thread for each link or n-tuplet. What
 * follows needs a whole event in step, so a block for each event selects its tracks, finds its vertices, and
 * claims room behind the results of the events that finished before it. Many blocks then fill that room, in
 * wire layout. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/seeding/triplets.h"
#include "reco/pixel/selection/select.h"
}

enum {
    SELECT_THREADS = 1024,
};

static __device__ __forceinline__ void look_for_twin(const trk_event_view &work, uint32_t index)
{
    const trk_doublet ours = trk_doublet_at(&work, index);
    for (uint32_t d = work.hit_links[work.links[index / 2].hits[index % 2 + 1]].first_doublet;
         d != TRK_NONE;) {
        const trk_doublet theirs = trk_doublet_at(&work, d);
        if (trk_is_shorter_twin(theirs, ours) && trk_kill_by_twin(&work, d, index))
            return;
        d = theirs.next;
    }
}

static __global__ void __launch_bounds__(ITEM_THREADS) fishbone(const __grid_constant__ trk_launch launch)
{
    const trk_event_view work = trk_event_work(launch, blockIdx.y);
    if (work.model->settings.links.fishbone && !trk_limit_passed(&work, TRK_LIMIT_LINKS_PER_HIT))
        FOR_ITEMS_OF_EVENT (i, 2 * work.state->counts.links)
            look_for_twin(work, i);
}

static __global__ void __launch_bounds__(ITEM_THREADS)
    grow_ntuplets(const __grid_constant__ trk_launch launch)
{
    const trk_event_view work = trk_event_work(launch, blockIdx.y);
    if (!trk_limit_passed(&work, TRK_LIMIT_LINKS_PER_HIT))
        FOR_ITEMS_OF_EVENT (i, work.state->counts.links)
            trk_grow_ntuplets(&work, i);
}

static __device__ __forceinline__ void fit_ntuplet(const trk_event_view &work, const trk_ntuplet ntuplet)
{
    const int hit_count = trk_hit_count(&ntuplet);
    if (hit_count < (int)work.model->settings.min_hits)
        return;
    const trk_fit_input input = {&work, ntuplet.hits};
    trk_incidence incidences[TRK_TRACK_MAX_HITS] = {};
    trk_fitted fitted;
    trk_fit_track(work.model, input, hit_count, &fitted, incidences);
    if (!trk_fit_is_acceptable(&fitted, trk_cuts_for(work.model, hit_count)))
        return;
    fitted.score = trk_track_score(&work, input, hit_count, &fitted, incidences);
    trk_add_candidate(&work, &ntuplet, hit_count, &fitted);
}

static __global__ void __launch_bounds__(ITEM_THREADS, 4)
    fit_ntuplets(const __grid_constant__ trk_launch launch)
{
    const trk_event_view work = trk_event_work(launch, blockIdx.y);
    if (!trk_limit_passed(&work, TRK_LIMIT_NTUPLETS))
        FOR_ITEMS_OF_EVENT (i, work.state->counts.ntuplets)
            fit_ntuplet(work, work.ntuplets[i]);
}

/* Whether what the event passed may be only its share of the workspace, and not the limit itself. */
static __device__ bool is_shared_room(uint16_t passed)
{
    return passed == TRK_LIMIT_HITS || passed == TRK_LIMIT_LINKS || passed == TRK_LIMIT_NTUPLETS ||
           passed == TRK_LIMIT_CANDIDATES;
}

static __global__ void __launch_bounds__(SELECT_THREADS)
    select_tracks(const __grid_constant__ trk_launch launch)
{
    __shared__ trk_block_memory team;
    trk_event_view work = trk_event_work(launch, blockIdx.x);
    work.team = &team;
    const uint16_t passed = trk_limit_passed(&work, TRK_LIMIT_CANDIDATES);
    if (!passed)
        trk_select_tracks(&work);
    __syncthreads(); /* all have read the counts that thread 0 now settles */
    if (threadIdx.x == 0) {
        trk_event_output output;
        output.outcome = trk_finalize(&work, &launch.inputs[blockIdx.x], launch.products);
        output.needs_more_room = launch.event_count > 1 && is_shared_room(passed);
        output.offset = trk_fetch_add(&launch.output_state->used_bytes,
                                      output.needs_more_room ? 0 : trk_result_header_bytes(&output.outcome));
        launch.event_outputs[blockIdx.x] = output;
    }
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

void trk_queue_tracks(const trk_launch &launch, trk_stream *stream)
{
    const dim3 grid = trk_item_grid(launch);
    trk_stream_stage(stream, "fishbone");
    fishbone<<<grid, ITEM_THREADS, 0, stream->handle>>>(launch);
    trk_stream_stage(stream, "ntuplets");
    grow_ntuplets<<<grid, ITEM_THREADS, 0, stream->handle>>>(launch);
    trk_stream_stage(stream, "fit");
    fit_ntuplets<<<grid, ITEM_THREADS, 0, stream->handle>>>(launch);
    trk_stream_stage(stream, "select");
    select_tracks<<<launch.event_count, SELECT_THREADS, 0, stream->handle>>>(launch);
    write_results<<<grid, ITEM_THREADS, 0, stream->handle>>>(launch);
}
