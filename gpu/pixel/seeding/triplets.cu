/* Finds triplets in the grid. A warp takes a few consecutive middle hits, and passes their work through
 * queues in shared memory, so that each costly test runs with all 32 lanes busy:
 *
 *   phi windows -> neighbours -+-> outer doublets, stored for each middle hit
 *                              +-> inner doublets -> triplet candidates -> triplets
 *
 * Two aligned doublets meet the beam at nearly the same z0. So an outer doublet is stored as one word, with a
 * code for z0 above its hit's grid index, and an inner doublet pre-filters those words with integer compares.
 * The pre-filter is never stricter than the exact test that follows. When a middle hit's store is full, the
 * inner side is searched and the stores are emptied. Only the doublets of triplets reach global memory. */
#include <cub/warp/warp_scan.cuh>

#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/seeding/doublets.h"
#include "reco/pixel/seeding/triplets.h"
}

enum {
    WARP = 32,
    WARPS_PER_BLOCK = 4,
    MAX_MIDDLE_HITS = 16,
    MAX_OUTER_DOUBLETS = 48,
    RANGE_NEIGHBOURS = 8, /* that a lane queues at a time */
    INDEX_BITS = 17,      /* of a grid index */
    INDEX_MASK = (1 << INDEX_BITS) - 1,
    MIDDLE_BITS = 5,
    Z0_CODES = 1 << (32 - INDEX_BITS),
    CANDIDATES_PER_CHECK = 1 << 20, /* work that a lane counts between looks at the event's limit */
};
static_assert(TRK_MAX_TRACKING_HITS <= 1 << INDEX_BITS, "a place must fit beside its code");
static constexpr unsigned ALL_LANES = ~0U;

struct __align__(16) outer_doublets
{
    uint32_t doublets[MAX_OUTER_DOUBLETS];
    uint32_t count;
    uint32_t least_dr_bits, most_dr_bits; /* positive floats order as integers do */
};

/* A queued neighbour or inner doublet is one word: layer pair, middle hit, grid index. */
struct warp_memory {
    trk_space_point middle_hits[MAX_MIDDLE_HITS];
    outer_doublets outer[MAX_MIDDLE_HITS];
    uint32_t neighbours[2][(RANGE_NEIGHBOURS + 1) * WARP]; /* inwards, outwards */
    uint32_t inner_doublets[2 * WARP];
    uint2 candidates[2 * WARP]; /* the grid indices of the inner and outer hits */
    uint32_t middles[2 * WARP];
};

struct warp_state {
    const trk_event_view &view;
    warp_memory &memory;
    const uint32_t middle_count; /* the kernel's constant, once all is inlined */
    float codes_per_cm;
    uint32_t first_middle; /* a grid index */
    uint32_t candidate_count;
    uint32_t most_triplets, most_neighbours; /* these three are each lane's own */
    uint64_t unreported_candidates;
    bool stopped; /* the event is over a limit: neighbours are counted, but no triplets are made */
};

static __device__ __forceinline__ uint32_t lane_index()
{
    return threadIdx.x % WARP;
}

static __device__ __forceinline__ uint32_t own_middle(const warp_state &state)
{
    return lane_index() % state.middle_count;
}

static __device__ __forceinline__ uint32_t middle_of(uint32_t entry)
{
    return entry >> INDEX_BITS & ((1 << MIDDLE_BITS) - 1);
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
    uint32_t index, most_triplets = 0;
    const bool has_candidate = dequeue(state.candidate_count, index);
    const uint2 ends = state.memory.candidates[index];
    const trk_space_point inner = view.grid[ends.x], middle = view.grid[state.memory.middles[index]],
                          outer = view.grid[ends.y];
    if (has_candidate &&
        trk_are_aligned(trk_step_between(inner, middle), trk_step_between(middle, outer),
                        trk_square(trk_max_kink(view.params, middle))) &&
        trk_passes_beam(trk_triplet_xy_of(&view, inner, middle, outer), view.params->max_curvature_per_cm))
        most_triplets = trk_add_triplet(&view, inner, middle, outer);
    state.stopped |= __any_sync(ALL_LANES, most_triplets == TRK_NONE);
    state.most_triplets = max(state.most_triplets, most_triplets);
    __syncwarp(); /* the queue may be written again */
}

static __device__ __forceinline__ uint32_t z0_code(const warp_state &state, float z0_cm)
{
    return (uint32_t)trk_clamp(fmaf(z0_cm, state.codes_per_cm, Z0_CODES / 2), 0, Z0_CODES - 1);
}

/* The outer doublets that may be aligned with an inner one have words from .x to .x + .y.
 *
 * The exact test allows slopes to differ by kink g sec, where g = 2 + dr_in/dr_out + dr_out/dr_in, and sec is
 * the secant of the candidate's slope, which is at most the inner doublet's plus that difference. */
static __device__ __forceinline__ uint2 z0_range_for(const warp_state &state, trk_space_point inner,
                                                     trk_space_point middle, const outer_doublets &outer)
{
    const trk_step step = trk_step_between(inner, middle);
    const float per_dr = __fdividef(1, step.dr_cm), slope = step.dz_cm * per_dr;
    const float g = 2 + __fdividef(step.dr_cm, __uint_as_float(outer.least_dr_bits)) +
                    __uint_as_float(outer.most_dr_bits) * per_dr;
    const float kink = 1.01F * g * trk_max_kink(state.view.params, middle);
    const float secant_squared = fmaf(slope, slope, 1);
    const float rounding_cm = 0.002F;
    const float reach_cm =
        fmaf(middle.r_cm * secant_squared * rsqrtf(secant_squared), __fdividef(kink, 1 - kink), rounding_cm);
    const float z0_cm = fmaf(-middle.r_cm, slope, middle.z_cm);
    if (!(kink < 0.5F && reach_cm < 1e3F))
        return {0, ~0U};
    const uint32_t low = z0_code(state, z0_cm - reach_cm), high = z0_code(state, z0_cm + reach_cm);
    return {low << INDEX_BITS, (high - low) << INDEX_BITS | INDEX_MASK};
}

static __device__ __forceinline__ void prefilter_by_z0(warp_state &state, uint32_t &doublet_count)
{
    warp_memory &memory = state.memory;
    uint32_t index;
    const bool has_doublet = dequeue(doublet_count, index);
    const uint32_t entry = memory.inner_doublets[index], middle_index = middle_of(entry);
    const outer_doublets &outer = memory.outer[middle_index];
    const uint2 z0_range =
        z0_range_for(state, state.view.grid[entry & INDEX_MASK], memory.middle_hits[middle_index], outer);
    const int32_t count = has_doublet && !state.stopped ? min(outer.count, MAX_OUTER_DOUBLETS) : 0;
    for (int32_t first = 0; __any_sync(ALL_LANES, first < count); first += 16) {
        uint32_t found = 0;
#pragma unroll
        for (int k = 0; k < 16; k += 4) {
            const uint4 four = *(const uint4 *)&outer.doublets[first + k];
            found |= four.x - z0_range.x <= z0_range.y ? 1 << k : 0;
            found |= four.y - z0_range.x <= z0_range.y ? 2 << k : 0;
            found |= four.z - z0_range.x <= z0_range.y ? 4 << k : 0;
            found |= four.w - z0_range.x <= z0_range.y ? 8 << k : 0;
        }
        found &= (1U << min(max(count - first, 0), 16)) - 1;
        for (; __any_sync(ALL_LANES, found); found &= found - 1) {
            const uint32_t to = enqueue(found, state.candidate_count);
            if (found) {
                memory.candidates[to] = {entry & INDEX_MASK,
                                         outer.doublets[first + __ffs(found) - 1] & INDEX_MASK};
                memory.middles[to] = state.first_middle + middle_index;
            }
            if (state.candidate_count >= WARP)
                test_candidates(state);
        }
    }
    __syncwarp(); /* the queue may be written again */
}

static __device__ __forceinline__ const trk_search_list &searches_of(const trk_event_view &view,
                                                                     trk_space_point middle)
{
    return view.params->search_lists[trk_zr_bin_of(middle)];
}

/* The inward or outward walk over the phi windows. A middle hit's lanes take its searches in turn. */
struct walk {
    const trk_search *search, *end;
    trk_window window;
    uint32_t tag; /* layer pair and middle hit */
    uint32_t queued;
    uint32_t neighbours; /* that this lane has seen */
};

template <bool OUTWARDS> static __device__ __forceinline__ walk start_walk(const warp_state &state)
{
    const trk_search_list &list = searches_of(state.view, state.memory.middle_hits[own_middle(state)]);
    const uint32_t first = OUTWARDS ? 0 : list.outer_count, end = OUTWARDS ? list.outer_count : list.count;
    const uint32_t turn = lane_index() / state.middle_count;
    return {list.searches + first + turn, list.searches + end, {0, 0, 0, 0}, 0, 0, 0};
}

/* A window is counted before it is tested, and skipped if it takes the count past the limit. */
template <bool OUTWARDS>
static __device__ __forceinline__ void open_next_window(const warp_state &state, walk &walk)
{
    const trk_space_point middle = state.memory.middle_hits[own_middle(state)];
    const trk_search search = *walk.search;
    walk.window.count = 0;
    if (trk_may_reach(middle, OUTWARDS, search.bounds, state.view.params->settings.doublets.max_z0_cm,
                      search.max_dr_cm))
        walk.window = trk_window_of(state.view.bin_ends, &search, middle);
    walk.tag = (search.pair << MIDDLE_BITS | own_middle(state)) << INDEX_BITS;
    walk.search += WARP / state.middle_count;
    walk.neighbours += walk.window.count;
    if (state.stopped || walk.neighbours > TRK_MAX_NEIGHBOURS ||
        (!OUTWARDS && state.memory.outer[own_middle(state)].count == 0))
        walk.window.count = 0;
}

/* Walks on until 32 neighbours are queued or none is left. False once the queue is empty too. */
template <bool OUTWARDS>
static __device__ __forceinline__ bool queue_neighbours(const warp_state &state, walk &walk)
{
    __shared__ cub::WarpScan<uint32_t>::TempStorage scan_storage[WARPS_PER_BLOCK];
    trk_window &window = walk.window;
    __syncwarp(); /* the queue may be written again */
    while (walk.queued < WARP) {
        if (!__any_sync(ALL_LANES, window.count > 0)) {
            if (!__any_sync(ALL_LANES, walk.search < walk.end))
                break;
            if (walk.search < walk.end)
                open_next_window<OUTWARDS>(state, walk);
        }
        window.begin = trk_wrap_in_phi(window.begin, window.wrap_at, window.wrap_by);
        const uint32_t range = min(min(window.count, RANGE_NEIGHBOURS), window.wrap_at - window.begin);
        uint32_t before, total;
        cub::WarpScan<uint32_t>(scan_storage[threadIdx.x / WARP]).ExclusiveSum(range, before, total);
        uint32_t *to = &state.memory.neighbours[OUTWARDS][walk.queued + before];
#pragma unroll
        for (uint32_t k = 0; k < RANGE_NEIGHBOURS; k++)
            if (k < range)
                to[k] = walk.tag + window.begin + k;
        window.begin += range;
        window.count -= range;
        walk.queued += total;
    }
    return walk.queued > 0;
}

struct tested_neighbour {
    bool is_doublet;
    uint32_t entry;
    trk_step step;
};

template <bool OUTWARDS>
static __device__ __forceinline__ tested_neighbour test_neighbours(const warp_state &state, walk &walk)
{
    uint32_t index;
    const bool has_neighbour = dequeue(walk.queued, index);
    const uint32_t entry = state.memory.neighbours[OUTWARDS][index];
    const trk_space_point other = state.view.grid[entry & INDEX_MASK],
                          middle = state.memory.middle_hits[middle_of(entry)];
    const trk_space_point inner = OUTWARDS ? middle : other, outer = OUTWARDS ? other : middle;
    const trk_doublet_cuts cuts = state.view.params->doublet_cuts[entry >> (INDEX_BITS + MIDDLE_BITS)];
    const bool is_doublet =
        trk_is_doublet(&cuts, trk_common_cuts_of(state.view.params), trk_end_at(inner), trk_end_at(outer));
    return {has_neighbour && is_doublet, entry, trk_step_between(inner, outer)};
}

static __device__ __forceinline__ void clear_outer_doublets(warp_memory &memory)
{
    __syncwarp(); /* the outer doublets are no longer read */
    if (lane_index() < MAX_MIDDLE_HITS) {
        outer_doublets &outer = memory.outer[lane_index()];
        outer.count = outer.most_dr_bits = 0;
        outer.least_dr_bits = ~0U;
    }
    __syncwarp();
}

/* False if the middle hit's store is full. */
static __device__ __forceinline__ bool add_outer_doublet(const warp_state &state, tested_neighbour doublet)
{
    const trk_space_point middle = state.memory.middle_hits[middle_of(doublet.entry)];
    outer_doublets &outer = state.memory.outer[middle_of(doublet.entry)];
    const uint32_t index = atomicAdd(&outer.count, 1);
    if (index >= MAX_OUTER_DOUBLETS)
        return false;
    const float z0_cm = fmaf(-middle.r_cm, __fdividef(doublet.step.dz_cm, doublet.step.dr_cm), middle.z_cm);
    outer.doublets[index] = z0_code(state, z0_cm) << INDEX_BITS | (doublet.entry & INDEX_MASK);
    atomicMin(&outer.least_dr_bits, __float_as_uint(doublet.step.dr_cm));
    atomicMax(&outer.most_dr_bits, __float_as_uint(doublet.step.dr_cm));
    return true;
}

/* Returns the neighbours that this lane saw. */
static __device__ __forceinline__ uint32_t run_inner_side(warp_state &state)
{
    __syncwarp(); /* the outer doublets are written */
    walk inwards = start_walk<false>(state);
    uint32_t doublet_count = 0;
    for (bool more = true; more;) {
        more = queue_neighbours<false>(state, inwards);
        if (more) {
            const tested_neighbour neighbour = test_neighbours<false>(state, inwards);
            const uint32_t to = enqueue(neighbour.is_doublet, doublet_count);
            if (neighbour.is_doublet)
                state.memory.inner_doublets[to] = neighbour.entry;
        }
        if (doublet_count >= (more ? WARP : 1))
            prefilter_by_z0(state, doublet_count);
    }
    return inwards.neighbours;
}

template <bool OUTWARDS> static __device__ __forceinline__ uint32_t count_neighbours(const warp_state &state)
{
    walk walk = start_walk<OUTWARDS>(state);
    while (walk.search < walk.end)
        open_next_window<OUTWARDS>(state, walk);
    return walk.neighbours;
}

/* Adds the neighbours that each lane saw to the event's counts. The counts only rise, so whether they end
 * above a limit does not depend on thread order. */
static __device__ __forceinline__ void check_limits(warp_state &state, uint32_t inner, uint32_t outer)
{
    const trk_event_view &view = state.view;
    const trk_pixel_limits &limits = view.params->settings.limits;
    for (uint32_t distance = state.middle_count; distance < WARP; distance *= 2) {
        inner += __shfl_xor_sync(ALL_LANES, inner, distance);
        outer += __shfl_xor_sync(ALL_LANES, outer, distance);
    }
    state.most_neighbours = max(state.most_neighbours, inner + outer);
    if (lane_index() < state.middle_count &&
        searches_of(view, state.memory.middle_hits[lane_index()]).count > 0)
        state.unreported_candidates += trk_triplet_candidates(inner, outer);
    bool over_limit = state.most_neighbours > limits.neighbours;
    if (state.unreported_candidates >= CANDIDATES_PER_CHECK) {
        const uint64_t before =
            trk_fetch_add_u64(&view.state->triplet_candidates, state.unreported_candidates);
        over_limit |= before + state.unreported_candidates > limits.hit_triples;
        state.unreported_candidates = 0;
    }
    state.stopped |= __any_sync(ALL_LANES, over_limit);
}

/* If all outer doublets fit in the stores, the work is linear in the neighbours, so they are counted on the
 * way. Otherwise it is quadratic, so they are first counted and checked against the limits. */
static __device__ __forceinline__ void search_middle_hits(warp_state &state)
{
    walk outwards = start_walk<true>(state);
    tested_neighbour waiting = {false, 0, {0, 0}}; /* for room in its store */
    for (bool first = true, more = true; more; first = false) {
        clear_outer_doublets(state.memory);
        for (;;) {
            waiting.is_doublet = waiting.is_doublet && !add_outer_doublet(state, waiting);
            if (__any_sync(ALL_LANES, waiting.is_doublet) ||
                !(more = queue_neighbours<true>(state, outwards)))
                break;
            waiting = test_neighbours<true>(state, outwards);
        }
        if (first && more) {
            check_limits(state, count_neighbours<false>(state), count_neighbours<true>(state));
            if (state.stopped)
                return;
        }
        const uint32_t inner_neighbours = run_inner_side(state);
        if (first && !more)
            check_limits(state, inner_neighbours, outwards.neighbours);
        more &= !state.stopped;
    }
}

template <uint32_t MIDDLE_HITS>
static __global__ void __launch_bounds__(WARPS_PER_BLOCK *WARP, 6)
    find_triplets(const __grid_constant__ trk_launch launch)
{
    __shared__ warp_memory memories[WARPS_PER_BLOCK];
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    if (trk_limit_passed(&view, TRK_LIMIT_TRACKING_HITS))
        return;
    const trk_pixel_settings &settings = view.params->settings;
    warp_state state = {view, memories[threadIdx.x / WARP], MIDDLE_HITS,
                        Z0_CODES / 2 / fmaxf(settings.doublets.max_z0_cm, 8)};

    /* No hit of the innermost layer is in the middle. */
    const uint32_t first = view.bin_ends[TRK_ZR_BINS_PER_LAYER * TRK_PHI_BINS - 1];
    const uint32_t hit_count = trk_tracked_hits(&view);
    for (state.first_middle = first + (blockIdx.x * WARPS_PER_BLOCK + threadIdx.x / WARP) * MIDDLE_HITS;
         state.first_middle < hit_count; state.first_middle += gridDim.x * WARPS_PER_BLOCK * MIDDLE_HITS) {
        const uint32_t index = state.first_middle + own_middle(state);
        const trk_space_point middle =
            index < hit_count ? view.grid[index] : trk_space_point{}; /* zr bin 0 has no searches */
        if (!__any_sync(ALL_LANES, searches_of(view, middle).count > 0))
            continue;
        __syncwarp(); /* the previous middle hits are no longer read */
        if (lane_index() < state.middle_count)
            state.memory.middle_hits[lane_index()] = middle;
        __syncwarp();
        search_middle_hits(state);
    }
    if (state.candidate_count > 0)
        test_candidates(state);

    for (int distance = 1; distance < WARP; distance *= 2) {
        state.most_triplets =
            max(state.most_triplets, __shfl_xor_sync(ALL_LANES, state.most_triplets, distance));
        state.most_neighbours =
            max(state.most_neighbours, __shfl_xor_sync(ALL_LANES, state.most_neighbours, distance));
        state.unreported_candidates += __shfl_xor_sync(ALL_LANES, state.unreported_candidates, distance);
    }
    if (lane_index() == 0 && state.unreported_candidates + state.most_neighbours > 0) {
        trk_fetch_add_u64(&view.state->triplet_candidates, state.unreported_candidates);
        trk_fetch_max(&view.state->counts.most_neighbours, state.most_neighbours);
        trk_fetch_max(&view.state->counts.most_links, state.most_triplets);
    }
}

template <uint32_t MIDDLE_HITS> static void queue_with(const trk_launch &launch, trk_stream *stream)
{
    const uint32_t blocks_each = min(2 * launch.event_count * (MAX_MIDDLE_HITS / MIDDLE_HITS), 96U);
    find_triplets<MIDDLE_HITS>
        <<<trk_grid_over_events(launch, blocks_each), WARPS_PER_BLOCK * WARP, 0, stream->handle>>>(launch);
}

void trk_queue_triplets(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "links");
    if (launch.event_count == 1) /* fewer middle hits make a warp faster, and there are warps to spare */
        queue_with<4>(launch, stream);
    else
        queue_with<MAX_MIDDLE_HITS>(launch, stream);
}
