/* Finds triplets by the search of reco/pixel/seeding/windows.h. A warp takes consecutive middle hits of one
 * layer, and passes their work through queues:
 *
 *   outer windows -> neighbours -> doublets -> inner windows -> candidates -> aligned ones -> triplets
 *
 * Only the triplets reach global memory. */
#include "gpu/pixel/event/launch.cuh"
#include "gpu/pixel/seeding/warp_queue.cuh"

extern "C" {
#include "reco/pixel/seeding/triplets.h"
#include "reco/pixel/seeding/windows.h"
}

enum {
    WARPS_PER_BLOCK = 4,
    MOST_GRID_Y = 65535,
    CANDIDATES_PER_CHECK = 1 << 16, /* that a lane counts between looks at the event's limit */
    RANGE_NEIGHBOURS = 10,          /* that a lane queues at a time */
    LANE_NEIGHBOURS = 2,            /* that it tests at a time, so that one need not wait for the other */
    /* A queued neighbour is one word: the search within the layer's list, the lane of the middle hit, and the
     * grid index of the outer hit. */
    LANE_SHIFT = TRK_HIT_INDEX_BITS,
    SEARCH_SHIFT = LANE_SHIFT + 5,
};
static_assert(TRK_MAX_PAIRS_PER_LAYER <= 1 << (32 - SEARCH_SHIFT), "a neighbour must fit in a word");

/* Hits are named by their grid indices. */
struct alignas(8) doublet {
    uint32_t middle, outer;
};

struct alignas(16) candidate {
    uint32_t inner, middle, outer, search;
};

struct warp_memory {
    uint32_t neighbours[(RANGE_NEIGHBOURS + LANE_NEIGHBOURS) * WARP];
    doublet doublets[(LANE_NEIGHBOURS + 1) * WARP];
    candidate candidates[2 * WARP], aligned[2 * WARP];
};

struct warp_state {
    const trk_event_view &view;
    const trk_common_cuts &common_cuts;
    warp_queue<uint32_t> neighbours;
    warp_queue<doublet> doublets;
    warp_queue<candidate> candidates, aligned;
    const trk_search *outer_searches;
    uint32_t layer, first_middle;                                   /* the second is that of lane 0 */
    uint32_t most_triplets, most_neighbours, unreported_candidates; /* these three are each lane's own */
    /* Past a limit, only the counts of earlier limits go on. As bools, these would cost more instructions. */
    uint32_t stops_doublets, stops_triplets;
};

/* One load, where the compiler would make one for each field that is used. */
static __device__ __forceinline__ trk_space_point point_at(const warp_state &state, uint32_t index)
{
    const uint4 words = __ldg((const uint4 *)&state.view.grid[index]);
    trk_space_point point;
    memcpy(&point, &words, sizeof point);
    return point;
}

/* The counts only rise, so whether they end above a limit does not depend on thread order. */
static __device__ __forceinline__ void check_limits(warp_state &state)
{
    if (!any_lane(state.unreported_candidates >= CANDIDATES_PER_CHECK))
        return;
    const uint64_t count =
        trk_fetch_add_u64(&state.view.state->triplet_candidates, state.unreported_candidates) +
        state.unreported_candidates;
    state.unreported_candidates = 0;
    if (any_lane(count > state.view.params->settings.limits.hit_triples))
        state.stops_doublets = state.stops_triplets = true;
}

static __device__ __forceinline__ void test_circles(warp_state &state)
{
    const trk_event_view &view = state.view;
    candidate item;
    const bool has_candidate = state.aligned.pop(item);
    const trk_space_point inner = point_at(state, item.inner), middle = point_at(state, item.middle),
                          outer = point_at(state, item.outer);
    uint32_t most_triplets = 0;
    if (has_candidate &
        trk_passes_beam(trk_triplet_xy_of(&view, inner, middle, outer), view.params->max_curvature_per_cm))
        most_triplets = trk_add_triplet(&view, inner, middle, outer);
    state.stops_triplets |= any_lane(most_triplets == TRK_NONE);
    state.most_triplets = max(state.most_triplets, most_triplets);
}

static __device__ __forceinline__ void test_alignment(warp_state &state)
{
    const trk_pixel_parameters *params = state.view.params;
    candidate item;
    const bool has_candidate = state.candidates.pop(item);
    const trk_space_point point = point_at(state, item.middle);
    const trk_doublet_end inner = trk_end_at(point_at(state, item.inner)), middle = trk_end_at(point),
                          outer = trk_end_at(point_at(state, item.outer));
    const trk_doublet_cuts cuts = params->searches[item.search].cuts;
    const bool is_aligned = trk_is_doublet(&cuts, state.common_cuts, inner, middle) &
                            trk_are_aligned(trk_step_between(inner, middle), trk_step_between(middle, outer),
                                            trk_square(trk_max_kink(params, point)));
    if (state.aligned.push(has_candidate & is_aligned, item))
        test_circles(state);
}

static __device__ __forceinline__ uint32_t bits_below(int32_t end)
{
    return __funnelshift_lc(~0U, 0, max(end, 0));
}

/* Queues the hits of two ranges whose keys pass. One load brings four keys, so each range is widened to
 * whole loads. The two are then walked as one row of places, because most lanes have hits in only one. */
static __device__ __forceinline__ void filter_ranges(warp_state &state, trk_window window, trk_hit_range one,
                                                     trk_hit_range other, candidate item)
{
    const int32_t one_begin = one.count > 0 ? one.first % 4 : 0, one_end = one_begin + one.count;
    const int32_t border = (one_end + 3) & ~3;
    const int32_t other_begin = border + (other.count > 0 ? other.first % 4 : 0),
                  end = other_begin + other.count;
    const auto index_at = [&](int32_t place) {
        return place + (place < border ? one.first - one_begin : other.first - other_begin);
    };
    for (int32_t done = 0; any_lane(done < end) && !state.stops_triplets; done += 32) {
        uint32_t passed = 0;
#pragma unroll 1
        for (int32_t place = (min(end, done + 32) - 1) & ~3; place >= done; place -= 4) {
            const uint4 four = __ldg((const uint4 *)&state.view.grid_keys[index_at(place)]);
            passed <<= 4;
            if (trk_key_passes(window, four.x))
                passed += 1;
            if (trk_key_passes(window, four.y))
                passed += 2;
            if (trk_key_passes(window, four.z))
                passed += 4;
            if (trk_key_passes(window, four.w))
                passed += 8;
        }
        /* Each end of a range flips the bits below it, which leaves those within the two ranges. */
        passed &= bits_below(one_begin - done) ^ bits_below(one_end - done) ^ bits_below(other_begin - done) ^
                  bits_below(end - done);
        while (any_lane(passed)) {
            const uint32_t bit = 31 - __clz(passed);
            item.inner = index_at(done + bit);
            if (state.candidates.push(passed != 0, item))
                test_alignment(state);
            passed &= ~(1U << bit % 32);
        }
    }
}

/* Returns the hits that are still to be tested. The count stops above the largest limit, so it cannot wrap.
 */
static __device__ __forceinline__ trk_hit_range count_inner_range(warp_state &state,
                                                                  const trk_layer_grid &grid,
                                                                  trk_window window, uint32_t step)
{
    trk_hit_range range = trk_range_in(&state.view, &grid, window, step);
    range.count = step < window.columns ? range.count : 0;
    state.unreported_candidates =
        min(state.unreported_candidates + trk_candidates_in(range), TRK_MAX_TRIPLET_CANDIDATES + 1U);
    range.count = range.count > TRK_MAX_NEIGHBOURS || state.stops_triplets ? 0 : range.count;
    return range;
}

static __device__ __forceinline__ void extend_doublets(warp_state &state)
{
    const trk_pixel_parameters *params = state.view.params;
    doublet item;
    const bool has_doublet = state.doublets.pop(item);
    const trk_doublet_line line =
        trk_line_through(trk_end_at(point_at(state, item.middle)), trk_end_at(point_at(state, item.outer)));
    const trk_search_list &list = params->search_lists[state.layer];
    for (uint32_t s = list.first_inwards, end = list.end; s < end; s++) {
        const trk_search search = params->searches[s];
        trk_window window = trk_inner_window(&search, search.grid.is_barrel, &line,
                                             params->layer_cuts[state.layer].max_kink_rad);
        window.columns = has_doublet ? window.columns : 0;
        /* Most windows touch two columns, whose loads need not wait for each other. */
        for (uint32_t step = 0; any_lane(step < window.columns); step += 2) {
            const trk_hit_range one = count_inner_range(state, search.grid, window, step),
                                other = count_inner_range(state, search.grid, window, step + 1);
            filter_ranges(state, window, one, other, {0, item.middle, item.outer, s});
        }
        check_limits(state);
    }
}

static __device__ __forceinline__ void test_neighbours(warp_state &state)
{
    uint32_t words[LANE_NEIGHBOURS];
    const uint32_t count = state.neighbours.pop(words, LANE_NEIGHBOURS);
    doublet items[LANE_NEIGHBOURS];
    bool is_doublet[LANE_NEIGHBOURS];
#pragma unroll
    for (uint32_t k = 0; k < LANE_NEIGHBOURS; k++) {
        items[k] = {state.first_middle + (words[k] >> LANE_SHIFT) % WARP, words[k] & TRK_HIT_INDEX_MASK};
        const trk_doublet_cuts cuts = state.outer_searches[words[k] >> SEARCH_SHIFT].cuts;
        is_doublet[k] = (k * WARP + lane_index() < count) &
                        trk_is_doublet(&cuts, state.common_cuts, trk_end_at(point_at(state, items[k].middle)),
                                       trk_end_at(point_at(state, items[k].outer)));
    }
#pragma unroll
    for (uint32_t k = 0; k < LANE_NEIGHBOURS; k++)
        state.doublets.push(is_doublet[k], items[k]);
    while (state.doublets.count >= WARP)
        extend_doublets(state);
}

static __device__ __forceinline__ void queue_neighbours(warp_state &state, trk_hit_range range,
                                                        uint32_t search)
{
    uint32_t word = search << SEARCH_SHIFT | lane_index() << LANE_SHIFT | range.first;
    for (uint32_t left = range.count; any_lane(left > 0 && !state.stops_doublets); word += RANGE_NEIGHBOURS) {
        const uint32_t count = min(left, RANGE_NEIGHBOURS);
        left -= count;
        state.neighbours.push_run<RANGE_NEIGHBOURS>(word, count);
        while (state.neighbours.count >= LANE_NEIGHBOURS * WARP)
            test_neighbours(state);
    }
}

/* A range is counted before it is tested, so that a limit can stop the test. */
static __device__ __forceinline__ void search_from(warp_state &state, uint32_t middle_count)
{
    const trk_pixel_parameters *params = state.view.params;
    const trk_search_list &list = params->search_lists[state.layer];
    uint32_t neighbours = 0;
    for (uint32_t s = list.first; s < list.first_inwards; s++) {
        const trk_search search = params->searches[s];
        const trk_space_point point =
            point_at(state, state.first_middle + min(lane_index(), middle_count - 1));
        const trk_wedge wedge = trk_wedge_from_beam(point.r_cm, point.z_cm, state.common_cuts.max_z0_cm);
        const trk_window window =
            trk_outer_window(&search, search.grid.is_barrel, &wedge, (uint16_t)point.phi_units);
        const uint32_t columns = lane_index() < middle_count ? window.columns : 0;
        for (uint32_t step = 0; any_lane(step < columns); step++) {
            trk_hit_range range = trk_range_in(&state.view, &params->searches[s].grid, window, step);
            range.count = step < columns ? range.count : 0;
            neighbours += range.count;
            state.unreported_candidates += range.count;
            if (any_lane(neighbours > params->settings.limits.neighbours))
                state.stops_doublets = state.stops_triplets = true;
            queue_neighbours(state, range, s - list.first);
        }
        check_limits(state);
    }
    if (state.neighbours.count > 0)
        test_neighbours(state);
    state.most_neighbours = max(state.most_neighbours, neighbours);
}

static __device__ __forceinline__ void search_middle_hits(warp_state &state, trk_hit_range middles)
{
    for (uint32_t done = 0; any_lane(done < middles.count); done += WARP) {
        state.first_middle = middles.first + done;
        search_from(state, middles.count - done);
    }
    if (state.doublets.count > 0)
        extend_doublets(state);
}

static __device__ __forceinline__ void report_counts(warp_state &state)
{
    for (int distance = 1; distance < WARP; distance *= 2) {
        state.most_triplets = max(state.most_triplets, __shfl_xor_sync(~0U, state.most_triplets, distance));
        state.most_neighbours =
            max(state.most_neighbours, __shfl_xor_sync(~0U, state.most_neighbours, distance));
        state.unreported_candidates += __shfl_xor_sync(~0U, state.unreported_candidates, distance);
    }
    if (lane_index() == 0) {
        trk_event_state *event = state.view.state;
        trk_fetch_add_u64(&event->triplet_candidates, state.unreported_candidates);
        trk_fetch_max(&event->counts.most_neighbours, state.most_neighbours);
        trk_fetch_max(&event->counts.most_links, state.most_triplets);
    }
}

/* The event's middle hits are cut into tasks of up to 1 << task_shift, which are dealt to its warps in turn.
 * The launch's x is the event, so that the long tasks of every event's inner layers start first. */
static __global__ void __launch_bounds__(WARPS_PER_BLOCK *WARP, trk_blocks_that_fit(WARPS_PER_BLOCK *WARP, 7))
    find_triplets(const __grid_constant__ trk_launch launch,
                  const __grid_constant__ trk_common_cuts common_cuts, uint32_t task_shift)
{
    __shared__ warp_memory memories[WARPS_PER_BLOCK];
    __shared__ trk_hit_range layer_middles[TRK_MAX_LAYERS];
    const trk_event_view view = trk_event_view_of(launch, blockIdx.x);
    if (any_lane(trk_limit_passed(&view, TRK_LIMIT_TRACKING_HITS)))
        return;
    TRK_BLOCK_FOR (layer, view.params->conditions.layer_count)
        layer_middles[layer] = trk_middle_hits_of(&view, layer);
    __syncthreads();
    /* The shuffle shows the compiler that all lanes agree, which saves registers and checks for divergence.
     */
    const uint32_t warp = __shfl_sync(~0U, threadIdx.x / WARP, 0), task_hits = 1 << task_shift;
    warp_memory &memory = memories[warp];
    warp_state state = {
        view, common_cuts, {memory.neighbours}, {memory.doublets}, {memory.candidates}, {memory.aligned}};
    uint32_t task = blockIdx.y * WARPS_PER_BLOCK + warp;
    for (; state.layer < view.params->conditions.layer_count; state.layer++) {
        const trk_hit_range middles = layer_middles[state.layer];
        state.outer_searches = &view.params->searches[view.params->search_lists[state.layer].first];
        const uint32_t task_count = (middles.count + task_hits - 1) >> task_shift;
        for (; task < task_count; task += gridDim.y * WARPS_PER_BLOCK)
            search_middle_hits(
                state, {middles.first + task * task_hits, min(middles.count - task * task_hits, task_hits)});
        task -= task_count;
    }
    if (state.candidates.count > 0)
        test_alignment(state);
    if (state.aligned.count > 0)
        test_circles(state);
    report_counts(state);
}

void trk_queue_triplets(const trk_launch &launch, const trk_pixel_parameters *params, trk_stream *stream)
{
    trk_stream_stage(stream, "links");
    /* Fewer middle hits make a task quicker, and a small batch has warps to spare. */
    const uint32_t warps_at_once = 32 * launch.multiprocessors, middle_hits = launch.likely_hits * 5 / 8;
    uint32_t task_shift = 6;
    while (task_shift > 2 && middle_hits >> (task_shift - 1) < warps_at_once)
        task_shift--;
    const dim3 grid(
        launch.event_count,
        min((middle_hits >> task_shift) / (launch.event_count * WARPS_PER_BLOCK) + 1, MOST_GRID_Y));
    trk_queue_kernel(stream, find_triplets, {grid, WARPS_PER_BLOCK * WARP}, launch,
                     trk_common_cuts_of(params), task_shift);
}
