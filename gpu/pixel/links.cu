/* From the grid of hits to links. A warp takes one middle hit at a time:
 *
 *   1. Each lane finds the window of one ring in which the hit may have neighbours.
 *   2. The windows are laid end to end, and the lanes test 32 neighbours at a time. Doublets go to two lists
 * in shared memory, outwards and inwards, and never reach global memory. A full list is used up and refilled.
 *   3. The lanes test all pairs from the two lists for alignment in r-z.
 *   4. The few aligned triples wait, across middle hits, until there are 32 for the costly tests in x-y. */
#include "pixel/kernels.cuh"

extern "C" {
#include "pixel/doublet.h"
}

enum {
    WARP = 32,
    WARPS_PER_BLOCK = 4,
    LIST_DOUBLETS = 96,
    TRIPLES_PER_CHECK = 1 << 20, /* work that a warp does between looks at the event's limit */
};
static constexpr unsigned ALL_LANES = ~0U;

/* Neighbours of numbers up to `end` lie in the grid at their number plus `shift`. */
struct __align__(16) flat_window
{
    uint32_t end, shift;
    uint32_t ring_end;
    uint32_t ring_size : 24, pair : 8;
};

struct doublet_list {
    trk_step steps[LIST_DOUBLETS];
    uint32_t hits[LIST_DOUBLETS];
};

struct warp_memory {
    flat_window windows[TRK_MAX_SEARCHES];
    doublet_list outer, inner;
    uint3 aligned[2 * WARP];
};

/* The same in every lane, but for most_links. */
struct warp_state {
    uint32_t aligned_count;
    uint32_t most_neighbours, most_links;
    uint64_t unreported_triples;
    bool stopped; /* the event is over a limit: neighbours are still counted, but nothing is linked */
};

/* Neighbours are numbered outwards first. */
struct neighbourhood {
    uint32_t outer_count, count;
    uint32_t first_inner_window;
};

static __device__ __forceinline__ uint32_t lane_index()
{
    return threadIdx.x % WARP;
}

static __device__ __forceinline__ uint32_t lanes_below(uint32_t ballot)
{
    return __popc(ballot & ((1U << lane_index()) - 1));
}

static __device__ __forceinline__ uint32_t inclusive_sum(uint32_t value)
{
    __shared__ cub::WarpScan<uint32_t>::TempStorage storage[WARPS_PER_BLOCK];
    cub::WarpScan<uint32_t>(storage[threadIdx.x / WARP]).InclusiveSum(value, value);
    return value;
}

static __device__ __forceinline__ neighbourhood find_windows(const trk_work &work,
                                                             const trk_search_list &list, trk_point middle,
                                                             warp_memory &memory)
{
    neighbourhood found = {0, 0, 0};
    const uint32_t count = list.count, outer_count = list.outer_count;
    uint32_t window_count = 0;
    __syncwarp(); /* the last hit's windows are no longer read */
    for (uint32_t first = 0; first < count; first += WARP) {
        const uint32_t s = first + lane_index();
        trk_window window = {0, 0, 0, 0};
        if (s < count)
            window = trk_window_of(&work, &list.searches[s], middle, s < outer_count);
        const uint32_t end = found.count + inclusive_sum(window.count);
        const uint32_t filled = __ballot_sync(ALL_LANES, window.count > 0);
        const uint32_t place = window_count + lanes_below(filled);
        if (window.count > 0)
            memory.windows[place] = {end, window.begin + window.count - end, window.ring_end,
                                     window.ring_size, list.searches[s].pair};
        if (outer_count - first < WARP) { /* the first search inwards is in this pass */
            found.outer_count = __shfl_sync(ALL_LANES, end - window.count, outer_count - first);
            found.first_inner_window = __shfl_sync(ALL_LANES, place, outer_count - first);
        }
        found.count = __shfl_sync(ALL_LANES, end, WARP - 1);
        window_count += __popc(filled);
    }
    return found;
}

/* Fills the list from the neighbours `next` to `end`, as far as it has room, and moves `next` on. */
template <bool OUTWARDS>
static __device__ __forceinline__ uint32_t list_doublets(const trk_work &work, const flat_window *window,
                                                         trk_point middle, uint32_t &next, uint32_t end,
                                                         doublet_list &list)
{
    const struct trk_common_cuts common = trk_common_cuts_of(work.model);
    uint32_t count = 0;
    __syncwarp(); /* the windows are written, and the old list is no longer read */
    for (; next < end && count <= LIST_DOUBLETS - WARP; next += WARP) {
        const uint32_t number = min(next + lane_index(), end - 1);
        while (number >= window->end)
            window++;
        const flat_window w = *window;
        const trk_point other = work.grid[trk_wrap_in_ring(number + w.shift, w.ring_end, w.ring_size)];
        const trk_point inner = OUTWARDS ? middle : other, outer = OUTWARDS ? other : middle;
        const trk_doublet_cuts cuts = work.model->doublet_cuts[w.pair];
        const bool is_doublet = (next + lane_index() < end) & trk_is_doublet(&cuts, common, inner, outer);
        const uint32_t doublets = __ballot_sync(ALL_LANES, is_doublet);
        if (is_doublet) {
            list.steps[count + lanes_below(doublets)] = trk_step_between(inner, outer);
            list.hits[count + lanes_below(doublets)] = trk_point_hit(other);
        }
        count += __popc(doublets);
    }
    __syncwarp(); /* the list is written */
    return count;
}

/* Takes up to 32 triples off the queue. */
static __device__ __forceinline__ void link_aligned(const trk_work &work, const warp_memory &memory,
                                                    warp_state &state)
{
    __syncwarp(); /* the queue is written */
    const uint32_t taken = min(state.aligned_count, WARP);
    state.aligned_count -= taken;
    uint32_t most_links = 0;
    if (lane_index() < taken) {
        const uint3 hits = memory.aligned[state.aligned_count + lane_index()];
        most_links = trk_try_link(&work, hits.x, hits.y, hits.z);
    }
    state.stopped |= __any_sync(ALL_LANES, most_links == TRK_NONE);
    state.most_links = max(state.most_links, most_links);
    __syncwarp(); /* its places may be written again */
}

static __device__ __forceinline__ void pair_doublets(const trk_work &work, trk_point middle,
                                                     uint32_t inner_count, uint32_t outer_count,
                                                     warp_memory &memory, warp_state &state)
{
    const float max_kink_squared = trk_max_kink_squared(work.model, middle);
    const float per_outer = __fdividef(1, (float)outer_count);
    const uint32_t pair_count = inner_count * outer_count;
    for (uint32_t first = 0; first < pair_count; first += WARP) {
        const uint32_t pair = min(first + lane_index(), pair_count - 1);
        const uint32_t i = (uint32_t)(((float)pair + 0.5F) * per_outer), o = pair - i * outer_count;
        const bool aligned = (first + lane_index() < pair_count) &
                             trk_are_aligned(memory.inner.steps[i], memory.outer.steps[o], max_kink_squared);
        const uint32_t ballot = __ballot_sync(ALL_LANES, aligned);
        if (ballot == 0)
            continue;
        if (aligned)
            memory.aligned[state.aligned_count + lanes_below(ballot)] = {
                memory.inner.hits[i], trk_point_hit(middle), memory.outer.hits[o]};
        state.aligned_count += __popc(ballot);
        if (state.aligned_count >= WARP)
            link_aligned(work, memory, state);
    }
}

/* The event's total only rises, so whether it ends above the limit does not depend on who sees that first. */
static __device__ __forceinline__ void count_neighbours(const trk_work &work, neighbourhood found,
                                                        warp_state &state)
{
    const trk_pixel_limits &limits = work.model->settings.limits;
    state.most_neighbours = max(state.most_neighbours, found.count);
    state.unreported_triples += trk_hit_triples(found.count - found.outer_count, found.outer_count);
    if (state.unreported_triples < TRIPLES_PER_CHECK && found.count <= TRK_MAX_NEIGHBOURS)
        return;
    uint64_t total = 0;
    if (lane_index() == 0)
        total =
            trk_fetch_add_u64(&work.state->hit_triples, state.unreported_triples) + state.unreported_triples;
    state.stopped |= __any_sync(ALL_LANES, total > limits.hit_triples) || found.count > limits.neighbours;
    state.unreported_triples = 0;
}

static __device__ __forceinline__ void link_middle_hit(const trk_work &work, trk_point middle,
                                                       warp_memory &memory, warp_state &state)
{
    const trk_search_list &list = work.model->search_lists[trk_point_ring(middle)];
    if (list.count == 0)
        return;
    const neighbourhood found = find_windows(work, list, middle, memory);
    count_neighbours(work, found, state);
    if (found.count == found.outer_count)
        return;
    for (uint32_t next_outer = 0; next_outer < found.outer_count && !state.stopped;) {
        const uint32_t outer_count =
            list_doublets<true>(work, memory.windows, middle, next_outer, found.outer_count, memory.outer);
        for (uint32_t next_inner = found.outer_count;
             outer_count > 0 && next_inner < found.count && !state.stopped;) {
            const uint32_t inner_count = list_doublets<false>(work, memory.windows + found.first_inner_window,
                                                              middle, next_inner, found.count, memory.inner);
            pair_doublets(work, middle, inner_count, outer_count, memory, state);
        }
    }
}

template <int BLOCKS>
static __global__ void __launch_bounds__(WARPS_PER_BLOCK *WARP, BLOCKS)
    find_links(const __grid_constant__ trk_launch launch)
{
    __shared__ warp_memory memories[WARPS_PER_BLOCK];
    warp_memory &memory = memories[threadIdx.x / WARP];
    const trk_work work = trk_event_work(launch, blockIdx.y);
    if (trk_limit_passed(&work, TRK_LIMIT_TRACKING_HITS))
        return;

    /* No hit of the innermost layer is in the middle. */
    const uint32_t first = work.state->cell_ends[TRK_RINGS_PER_LAYER * TRK_CELLS_PER_RING - 1];
    const uint32_t hit_count = work.state->counts.hits;
    warp_state state = {};
    for (uint32_t i = first + blockIdx.x * WARPS_PER_BLOCK + threadIdx.x / WARP; i < hit_count;
         i += gridDim.x * WARPS_PER_BLOCK)
        link_middle_hit(work, work.grid[i], memory, state);
    link_aligned(work, memory, state);

    for (int distance = WARP / 2; distance > 0; distance /= 2)
        state.most_links = max(state.most_links, __shfl_xor_sync(ALL_LANES, state.most_links, distance));
    if (lane_index() == 0) {
        trk_fetch_add_u64(&work.state->hit_triples, state.unreported_triples);
        trk_fetch_max(&work.state->counts.most_neighbours, state.most_neighbours);
        trk_fetch_max(&work.state->counts.most_links, state.most_links);
    }
}

void trk_queue_links(const trk_launch &launch, trk_stream *stream)
{
    static const int variant = knob("K_LINKS", 0), depth = knob("K_DEPTH", 32);
    trk_stream_stage(stream, "links");
    dim3 grid = trk_grid_over_events(launch, launch.event_count < 4 ? 8 : depth);
    if (variant == 0)
        find_links<8><<<grid, WARPS_PER_BLOCK * WARP, 0, stream->handle>>>(launch);
    if (variant == 1)
        find_links<10><<<grid, WARPS_PER_BLOCK * WARP, 0, stream->handle>>>(launch);
    if (variant == 2)
        find_links<12><<<grid, WARPS_PER_BLOCK * WARP, 0, stream->handle>>>(launch);
}
