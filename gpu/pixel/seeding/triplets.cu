/* Finds triplets by the search of reco/pixel/seeding/windows.h. A warp takes consecutive middle hits of one
 * layer, and passes their work through queues in shared memory, so that each costly step has an item for all
 * 32 lanes:
 *
 *   outer windows -> neighbours -> doublets -> inner windows -> triplet candidates -> triplets
 *
 * Only the triplets reach global memory. */
#include <cub/warp/warp_scan.cuh>

#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/seeding/triplets.h"
#include "reco/pixel/seeding/windows.h"
}

enum {
    WARP = 32,
    WARPS_PER_BLOCK = 4,
    RANGE_NEIGHBOURS = 12, /* that a lane queues at a time */
    LANE_BITS = 5,
    SEARCH_SHIFT = TRK_HIT_INDEX_BITS + LANE_BITS,
    CANDIDATES_PER_CHECK = 1 << 16, /* that a lane counts between looks at the event's limit */
};
static_assert(TRK_MAX_PAIRS_PER_LAYER <= 1 << (32 - SEARCH_SHIFT), "a neighbour must fit in a word");
static_assert(2 * TRK_MAX_LAYER_PAIRS <= 1 << (32 - TRK_HIT_INDEX_BITS), "a search must fit above a hit");
static constexpr unsigned ALL_LANES = ~0U;

/* A queued neighbour or doublet is one word: the search within the layer's list, the lane of the middle hit,
 * and the grid index of the outer hit. */
struct warp_memory {
    trk_doublet_end middle_hits[WARP];
    trk_wedge wedges[WARP];
    uint32_t neighbours[(RANGE_NEIGHBOURS + 1) * WARP];
    uint32_t doublets[2 * WARP];
    uint32_t inners[2 * WARP], middles[2 * WARP],
        outers[2 * WARP]; /* of candidates; the search is in `inners` */
    cub::WarpScan<uint32_t>::TempStorage scan;
} __attribute__((aligned(16)));

struct warp_state {
    const trk_event_view &view;
    warp_memory &memory;
    uint32_t layer, first_middle; /* a grid index */
    uint32_t neighbour_count, doublet_count, candidate_count;
    uint32_t most_triplets, most_neighbours, unreported_candidates; /* these three are each lane's own */
    bool makes_doublets, makes_triplets; /* past a limit, only the counts of earlier limits go on */
};

static __device__ __forceinline__ uint32_t lane_index()
{
    return threadIdx.x % WARP;
}

static __device__ __forceinline__ bool any_lane(bool condition)
{
    return __any_sync(ALL_LANES, condition);
}

static __device__ __forceinline__ uint32_t lane_of(uint32_t entry)
{
    return entry >> TRK_HIT_INDEX_BITS & (WARP - 1);
}

/* Where this lane's item goes in a queue of `count` items, if it has one. */
static __device__ __forceinline__ uint32_t enqueue(bool has_item, uint32_t &count)
{
    const uint32_t ballot = __ballot_sync(ALL_LANES, has_item);
    const uint32_t index = count + __popc(ballot & ((1U << lane_index()) - 1));
    count += __popc(ballot);
    return index;
}

/* Takes up to 32 items off the end of a queue. A lane that gets none reads a copy of another's. */
static __device__ __forceinline__ bool dequeue(uint32_t &count, uint32_t &index)
{
    __syncwarp(); /* the items are written */
    const uint32_t taken = min(count, WARP);
    count -= taken;
    index = count + min(lane_index(), taken - 1);
    return lane_index() < taken;
}

static __device__ __forceinline__ void test_candidates(warp_state &state)
{
    const trk_event_view &view = state.view;
    const warp_memory &memory = state.memory;
    uint32_t index, most_triplets = 0;
    const bool has_candidate = dequeue(state.candidate_count, index);
    const trk_space_point inner = view.grid[memory.inners[index] & TRK_HIT_INDEX_MASK],
                          middle = view.grid[memory.middles[index]], outer = view.grid[memory.outers[index]];
    const trk_doublet_cuts cuts = view.params->searches[memory.inners[index] >> TRK_HIT_INDEX_BITS].cuts;
    if (has_candidate &&
        trk_is_doublet(&cuts, trk_common_cuts_of(view.params), trk_end_at(inner), trk_end_at(middle)) &&
        trk_are_aligned(trk_step_between(inner, middle), trk_step_between(middle, outer),
                        trk_square(trk_max_kink(view.params, middle))) &&
        trk_passes_beam(trk_triplet_xy_of(&view, inner, middle, outer), view.params->max_curvature_per_cm))
        most_triplets = trk_add_triplet(&view, inner, middle, outer);
    state.makes_triplets &= !any_lane(most_triplets == TRK_NONE);
    state.most_triplets = max(state.most_triplets, most_triplets);
    __syncwarp(); /* the queue may be written again */
}

/* The counts only rise, so whether they end above a limit does not depend on thread order. */
static __device__ __forceinline__ void check_candidate_limit(warp_state &state)
{
    if (!any_lane(state.unreported_candidates >= CANDIDATES_PER_CHECK))
        return;
    const uint64_t count =
        trk_fetch_add_u64(&state.view.state->triplet_candidates, state.unreported_candidates) +
        state.unreported_candidates;
    state.unreported_candidates = 0;
    if (any_lane(count > state.view.params->settings.limits.hit_triples))
        state.makes_doublets = state.makes_triplets = false;
}

/* A bit for each of up to 32 keys that passes. One load brings four, so `keys` is aligned to that. */
static __device__ __forceinline__ uint32_t filter_keys(trk_key_filter filter, const uint4 *keys,
                                                       uint32_t count)
{
    uint32_t passed = 0;
#pragma unroll 1
    for (uint32_t i = (count + 3) / 4; i-- > 0;) {
        const uint4 four = keys[i];
        passed <<= 4;
        passed += trk_key_passes(filter, four.x) ? 1 : 0;
        passed += trk_key_passes(filter, four.y) ? 2 : 0;
        passed += trk_key_passes(filter, four.z) ? 4 : 0;
        passed += trk_key_passes(filter, four.w) ? 8 : 0;
    }
    return passed & __funnelshift_lc(~0U, 0, count);
}

static __device__ __forceinline__ void filter_range(warp_state &state, trk_hit_range range,
                                                    trk_key_filter filter, uint32_t doublet, uint32_t search)
{
    warp_memory &memory = state.memory;
    uint32_t first = range.first & ~3U, wanted = ~0U << range.first % 4;
    int32_t count = range.count > 0 ? range.count + range.first % 4 : 0;
    do {
        uint32_t passed = wanted & filter_keys(filter, (const uint4 *)(state.view.grid_keys + first),
                                               min(max(count, 0), 32));
        for (; any_lane(passed); passed &= passed - 1) {
            const uint32_t to = enqueue(passed, state.candidate_count);
            if (passed) {
                memory.inners[to] = (search << TRK_HIT_INDEX_BITS) + first + __ffs(passed) - 1;
                memory.middles[to] = state.first_middle + lane_of(doublet);
                memory.outers[to] = doublet & TRK_HIT_INDEX_MASK;
            }
            if (state.candidate_count >= WARP)
                test_candidates(state);
        }
        first += 32;
        count -= 32;
        wanted = ~0U;
    } while (any_lane(count > 0) && state.makes_triplets);
}

static __device__ __forceinline__ void extend_doublets(warp_state &state)
{
    const trk_event_view &view = state.view;
    uint32_t index;
    const bool has_doublet = dequeue(state.doublet_count, index);
    const uint32_t doublet = state.memory.doublets[index];
    const trk_doublet_line line = trk_line_through(state.memory.middle_hits[lane_of(doublet)],
                                                   trk_end_at(view.grid[doublet & TRK_HIT_INDEX_MASK]));
    const trk_search_list &list = view.params->search_lists[state.layer];
    for (uint32_t s = list.first_inwards, end = list.end; s < end; s++) {
        const trk_search search = view.params->searches[s];
        const trk_inner_crossing crossing = trk_inner_crossing_of(
            &search, search.grid.is_barrel, &line, view.params->layer_cuts[state.layer].max_kink_rad);
        const uint32_t columns = has_doublet ? crossing.window.columns : 0;
        if (!any_lane(columns > 0))
            continue;
        const trk_key_filter filter = trk_key_filter_for(&search, search.grid.is_barrel, &line, &crossing);
        uint32_t step = 0;
        do {
            trk_hit_range range = {0, 0};
            if (step < columns)
                range = trk_range_in(view.bin_ends, &search.grid, crossing.window, step);
            state.unreported_candidates += trk_candidates_in(range);
            check_candidate_limit(state);
            if (state.makes_triplets)
                filter_range(state, range, filter, doublet, s);
        } while (any_lane(++step < columns));
    }
    __syncwarp(); /* the queue may be written again */
}

/* A lane's walk through the outer windows of its middle hit. All lanes are in the same search and step. */
struct walk {
    bool has_middle;
    uint32_t next_search, step;
    trk_window window;
    trk_hit_range range;
    uint32_t neighbours;
};

/* Moves on to the next column or window. False if there is none. A range is counted before it is tested. */
static __device__ __forceinline__ bool open_next_range(warp_state &state, walk &walk)
{
    const trk_pixel_parameters *params = state.view.params;
    while (!any_lane(walk.step < walk.window.columns)) {
        if (walk.next_search == params->search_lists[state.layer].first_inwards)
            return false;
        const trk_search search = params->searches[walk.next_search++];
        const trk_doublet_end middle = state.memory.middle_hits[lane_index()];
        const trk_wedge wedge = state.memory.wedges[lane_index()];
        walk.window = trk_outer_window(&search, search.grid.is_barrel, &wedge, middle.phi_fraction >> 16);
        walk.window.columns = walk.has_middle ? walk.window.columns : 0;
        walk.step = 0;
    }
    if (walk.step < walk.window.columns)
        walk.range = trk_range_in(state.view.bin_ends, &params->searches[walk.next_search - 1].grid,
                                  walk.window, walk.step);
    walk.step++;
    walk.neighbours += walk.range.count;
    state.unreported_candidates += walk.range.count;
    if (any_lane(walk.neighbours > params->settings.limits.neighbours))
        state.makes_doublets = state.makes_triplets = false;
    return true;
}

/* Walks on until 32 neighbours are queued or none is left. False once the queue is empty too. */
static __device__ __forceinline__ bool queue_neighbours(warp_state &state, walk &walk, uint32_t first_search)
{
    __syncwarp(); /* the queue may be written again */
    while (state.neighbour_count < WARP) {
        if (!any_lane(walk.range.count > 0) && !open_next_range(state, walk))
            break;
        walk.range.count = state.makes_doublets ? walk.range.count : 0;
        const uint32_t count = min(walk.range.count, RANGE_NEIGHBOURS);
        uint32_t before, total;
        cub::WarpScan<uint32_t>(state.memory.scan).ExclusiveSum(count, before, total);
        uint32_t *to = &state.memory.neighbours[state.neighbour_count + before];
        const uint32_t entry = (walk.next_search - 1 - first_search) << SEARCH_SHIFT |
                               lane_index() << TRK_HIT_INDEX_BITS | walk.range.first;
#pragma unroll
        for (uint32_t k = 0; k < RANGE_NEIGHBOURS; k++)
            if (k < count)
                to[k] = entry + k;
        walk.range.first += count;
        walk.range.count -= count;
        state.neighbour_count += total;
    }
    return state.neighbour_count > 0;
}

static __device__ __forceinline__ void test_neighbours(warp_state &state, uint32_t first_search)
{
    const trk_event_view &view = state.view;
    uint32_t index;
    const bool has_neighbour = dequeue(state.neighbour_count, index);
    const uint32_t entry = state.memory.neighbours[index];
    const trk_doublet_cuts cuts = view.params->searches[first_search + (entry >> SEARCH_SHIFT)].cuts;
    const trk_doublet_end middle = state.memory.middle_hits[lane_of(entry)],
                          outer = trk_end_at(view.grid[entry & TRK_HIT_INDEX_MASK]);
    const bool is_doublet =
        has_neighbour & trk_is_doublet(&cuts, trk_common_cuts_of(view.params), middle, outer);
    const uint32_t to = enqueue(is_doublet, state.doublet_count);
    if (is_doublet)
        state.memory.doublets[to] = entry;
}

static __device__ __forceinline__ void search_middle_hits(warp_state &state, uint32_t middle_count)
{
    const trk_event_view &view = state.view;
    const trk_doublet_end middle =
        trk_end_at(view.grid[state.first_middle + min(lane_index(), middle_count - 1)]);
    __syncwarp(); /* the previous middle hits are no longer read */
    state.memory.middle_hits[lane_index()] = middle;
    state.memory.wedges[lane_index()] =
        trk_wedge_from_beam(middle.r_cm, middle.z_cm, view.params->settings.doublets.max_z0_cm);
    const uint32_t first_search = view.params->search_lists[state.layer].first;
    walk walk = {lane_index() < middle_count, first_search};
    for (bool more = true; more;) {
        more = queue_neighbours(state, walk, first_search);
        if (more)
            test_neighbours(state, first_search);
        if (state.doublet_count >= (more ? WARP : 1))
            extend_doublets(state);
    }
    state.most_neighbours = max(state.most_neighbours, walk.neighbours);
    check_candidate_limit(state);
}

static __device__ __forceinline__ void report_counts(warp_state &state)
{
    for (int distance = 1; distance < WARP; distance *= 2) {
        state.most_triplets =
            max(state.most_triplets, __shfl_xor_sync(ALL_LANES, state.most_triplets, distance));
        state.most_neighbours =
            max(state.most_neighbours, __shfl_xor_sync(ALL_LANES, state.most_neighbours, distance));
        state.unreported_candidates += __shfl_xor_sync(ALL_LANES, state.unreported_candidates, distance);
    }
    if (lane_index() == 0) {
        trk_event_state *event = state.view.state;
        trk_fetch_add_u64(&event->triplet_candidates, state.unreported_candidates);
        trk_fetch_max(&event->counts.most_neighbours, state.most_neighbours);
        trk_fetch_max(&event->counts.most_links, state.most_triplets);
    }
}

/* The event's middle hits are cut into tasks of `task_hits` or fewer, which are dealt to its warps in turn.
 */
static __global__ void __launch_bounds__(WARPS_PER_BLOCK *WARP, trk_blocks_that_fit(WARPS_PER_BLOCK *WARP, 6))
    find_triplets(const __grid_constant__ trk_launch launch, uint32_t task_shift)
{
    __shared__ warp_memory memories[WARPS_PER_BLOCK];
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    if (trk_limit_passed(&view, TRK_LIMIT_TRACKING_HITS))
        return;
    warp_state state = {view, memories[threadIdx.x / WARP]};
    state.makes_doublets = state.makes_triplets = true;
    const uint32_t task_hits = 1 << task_shift;
    uint32_t task = blockIdx.x * WARPS_PER_BLOCK + threadIdx.x / WARP;
    for (; state.layer < view.params->conditions.layer_count; state.layer++) {
        const trk_hit_range middles = trk_middle_hits_of(&view, state.layer);
        const uint32_t task_count = (middles.count + task_hits - 1) >> task_shift;
        for (; task < task_count; task += gridDim.x * WARPS_PER_BLOCK) {
            state.first_middle = middles.first + task * task_hits;
            search_middle_hits(state, min(middles.count - task * task_hits, task_hits));
        }
        task -= task_count;
    }
    if (state.candidate_count > 0)
        test_candidates(state);
    report_counts(state);
}

void trk_queue_triplets(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "links");
    /* Fewer middle hits make a task quicker, and a small batch has warps to spare. */
    const uint32_t warps_at_once = 32 * launch.multiprocessors, middle_hits = launch.likely_hits * 5 / 8;
    uint32_t task_shift = 5;
    while (task_shift > 2 && middle_hits >> (task_shift - 1) < warps_at_once)
        task_shift--;
    const uint32_t tasks_per_block = 2 * WARPS_PER_BLOCK;
    const dim3 grid((middle_hits >> task_shift) / (launch.event_count * tasks_per_block) + 1,
                    launch.event_count);
    find_triplets<<<grid, WARPS_PER_BLOCK * WARP, 0, stream->handle>>>(launch, task_shift);
}
