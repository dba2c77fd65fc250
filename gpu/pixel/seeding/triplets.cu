/* From the grid of hits to links. A warp takes a few neighbouring middle hits, its owners, and passes their
 * work through queues in shared memory, so that each costly test runs with all 32 lanes busy:
 *
 *   windows of the grid -> neighbours -+-> outer doublets, in a row for each owner
 *                                      +-> inner doublets -> triples -> links
 *
 * Two aligned doublets meet the beam at nearly the same z. An outer doublet is therefore kept as one word,
 * that z above its hit's place, and an inner one sifts its owner's row with integer compares. The sieve is
 * never stricter than the exact test, which the triples then get. If a row fills up, the inner side is run
 * and the rows start again. No doublet reaches global memory. */
#include <cub/warp/warp_scan.cuh>

#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/seeding/doublets.h"
#include "reco/pixel/seeding/triplets.h"
}

enum {
    WARP = 32,
    WARPS_PER_BLOCK = 4,
    MOST_OWNERS = 16,
    ROW_DOUBLETS = 48,
    RUN_NEIGHBOURS = 8, /* that a lane queues at a time */
    PLACE_BITS = 17,    /* of a place in the grid */
    PLACE_MASK = (1 << PLACE_BITS) - 1,
    OWNER_BITS = 5,
    Z0_CODES = 1 << (32 - PLACE_BITS),
    TRIPLES_PER_CHECK = 1 << 20, /* work that a lane counts between looks at the event's limit */
};
static_assert(TRK_MAX_TRACKING_HITS <= 1 << PLACE_BITS, "a place must fit beside its code");
static constexpr unsigned ALL_LANES = ~0U;

struct __align__(16) outer_row
{
    uint32_t doublets[ROW_DOUBLETS];
    uint32_t count;
    uint32_t least_dr_bits, most_dr_bits; /* positive floats order as integers do */
};

/* Neighbours and inner doublets are queued as: layer pair, owner, place. */
struct warp_memory {
    trk_point owners[MOST_OWNERS];
    outer_row rows[MOST_OWNERS];
    uint32_t neighbours[2][(RUN_NEIGHBOURS + 1) * WARP]; /* inwards, outwards */
    uint32_t inner_doublets[2 * WARP];
    uint2 triples[2 * WARP]; /* the places of the inner and outer hits */
    uint32_t middles[2 * WARP];
};

struct warp_state {
    const trk_event_view &work;
    warp_memory &memory;
    const uint32_t owner_count; /* the kernel's constant, once all is inlined */
    float codes_per_cm;
    uint32_t first_owner; /* its place in the grid */
    uint32_t triple_count;
    uint32_t most_links, most_neighbours; /* these three are each lane's own */
    uint64_t unreported_triples;
    bool stopped; /* the event is over a limit: neighbours are still counted, but nothing is linked */
};

static __device__ __forceinline__ uint32_t lane_index()
{
    return threadIdx.x % WARP;
}

static __device__ __forceinline__ uint32_t own_owner(const warp_state &state)
{
    return lane_index() % state.owner_count;
}

static __device__ __forceinline__ uint32_t owner_of(uint32_t entry)
{
    return entry >> PLACE_BITS & ((1 << OWNER_BITS) - 1);
}

/* Where this lane's item goes in a queue of `count` items, if it has one. */
static __device__ __forceinline__ uint32_t enqueue(bool has_item, uint32_t &count)
{
    const uint32_t ballot = __ballot_sync(ALL_LANES, has_item);
    const uint32_t place = count + __popc(ballot & ((1U << lane_index()) - 1));
    count += __popc(ballot);
    return place;
}

/* Takes up to 32 items off the end of a queue. A lane that gets none reads a copy of another's. */
static __device__ __forceinline__ bool dequeue(uint32_t &count, uint32_t &place)
{
    __syncwarp(); /* the items are written */
    const uint32_t taken = min(count, WARP);
    count -= taken;
    place = count + min(lane_index(), taken - 1);
    return lane_index() < taken;
}

static __device__ __forceinline__ void link_triples(warp_state &state)
{
    const trk_event_view &work = state.work;
    uint32_t place, most_links = 0;
    const bool has_triple = dequeue(state.triple_count, place);
    const uint2 ends = state.memory.triples[place];
    const trk_point inner = work.grid[ends.x], middle = work.grid[state.memory.middles[place]],
                    outer = work.grid[ends.y];
    if (has_triple &&
        trk_are_aligned(trk_step_between(inner, middle), trk_step_between(middle, outer),
                        trk_square(trk_max_kink(work.model, middle))) &&
        trk_passes_beam(trk_triple_xy_of(&work, inner, middle, outer), work.model->max_curvature_per_cm))
        most_links = trk_add_triplet(&work, inner, middle, outer);
    state.stopped |= __any_sync(ALL_LANES, most_links == TRK_NONE);
    state.most_links = max(state.most_links, most_links);
    __syncwarp(); /* the queue may be written again */
}

static __device__ __forceinline__ uint32_t z0_code(const warp_state &state, float z0_cm)
{
    return (uint32_t)trk_clamp(fmaf(z0_cm, state.codes_per_cm, Z0_CODES / 2), 0, Z0_CODES - 1);
}

/* The words of a row that may be aligned with an inner doublet lie from .x to .x + .y.
 *
 * The exact test allows slopes to differ by kink g sec, where g = 2 + dr_in/dr_out + dr_out/dr_in, and sec is
 * the secant of the triple's slope, which is at most the inner doublet's plus that difference. */
static __device__ __forceinline__ uint2 sieve_for(const warp_state &state, trk_point inner, trk_point middle,
                                                  const outer_row &row)
{
    const trk_step step = trk_step_between(inner, middle);
    const float per_dr = __fdividef(1, step.dr_cm), slope = step.dz_cm * per_dr;
    const float g = 2 + __fdividef(step.dr_cm, __uint_as_float(row.least_dr_bits)) +
                    __uint_as_float(row.most_dr_bits) * per_dr;
    const float kink = 1.01F * g * trk_max_kink(state.work.model, middle);
    const float secant_squared = fmaf(slope, slope, 1);
    const float rounding_cm = 0.002F;
    const float reach_cm =
        fmaf(middle.r_cm * secant_squared * rsqrtf(secant_squared), __fdividef(kink, 1 - kink), rounding_cm);
    const float z0_cm = fmaf(-middle.r_cm, slope, middle.z_cm);
    if (!(kink < 0.5F && reach_cm < 1e3F))
        return {0, ~0U};
    const uint32_t low = z0_code(state, z0_cm - reach_cm), high = z0_code(state, z0_cm + reach_cm);
    return {low << PLACE_BITS, (high - low) << PLACE_BITS | PLACE_MASK};
}

static __device__ __forceinline__ void sift_inner_doublets(warp_state &state, uint32_t &doublet_count)
{
    warp_memory &memory = state.memory;
    uint32_t place;
    const bool has_doublet = dequeue(doublet_count, place);
    const uint32_t entry = memory.inner_doublets[place], owner = owner_of(entry);
    const outer_row &row = memory.rows[owner];
    const uint2 sieve = sieve_for(state, state.work.grid[entry & PLACE_MASK], memory.owners[owner], row);
    const int32_t count = has_doublet && !state.stopped ? min(row.count, ROW_DOUBLETS) : 0;
    for (int32_t first = 0; __any_sync(ALL_LANES, first < count); first += 16) {
        uint32_t found = 0;
#pragma unroll
        for (int k = 0; k < 16; k += 4) {
            const uint4 four = *(const uint4 *)&row.doublets[first + k];
            found |= four.x - sieve.x <= sieve.y ? 1 << k : 0;
            found |= four.y - sieve.x <= sieve.y ? 2 << k : 0;
            found |= four.z - sieve.x <= sieve.y ? 4 << k : 0;
            found |= four.w - sieve.x <= sieve.y ? 8 << k : 0;
        }
        found &= (1U << min(max(count - first, 0), 16)) - 1;
        for (; __any_sync(ALL_LANES, found); found &= found - 1) {
            const uint32_t to = enqueue(found, state.triple_count);
            if (found) {
                memory.triples[to] = {entry & PLACE_MASK,
                                      row.doublets[first + __ffs(found) - 1] & PLACE_MASK};
                memory.middles[to] = state.first_owner + owner;
            }
            if (state.triple_count >= WARP)
                link_triples(state);
        }
    }
    __syncwarp(); /* the queue may be written again */
}

static __device__ __forceinline__ const trk_search_list &searches_of(const trk_event_view &work,
                                                                     trk_point middle)
{
    return work.model->search_lists[trk_point_ring(middle)];
}

/* One side's walk over the owners' windows. The lanes of an owner take its searches in turn. */
struct walk {
    const trk_search *search, *end;
    trk_window window;
    uint32_t tag; /* pair and owner */
    uint32_t queued;
    uint32_t neighbours; /* that this lane has seen */
};

template <bool OUTWARDS> static __device__ __forceinline__ walk start_walk(const warp_state &state)
{
    const trk_search_list &list = searches_of(state.work, state.memory.owners[own_owner(state)]);
    const uint32_t first = OUTWARDS ? 0 : list.outer_count, end = OUTWARDS ? list.outer_count : list.count;
    const uint32_t turn = lane_index() / state.owner_count;
    return {list.searches + first + turn, list.searches + end, {0, 0, 0, 0}, 0, 0, 0};
}

/* A window is counted before any of it is tested, and one that takes the count past the limit never is. */
template <bool OUTWARDS>
static __device__ __forceinline__ void open_next_window(const warp_state &state, walk &walk)
{
    const trk_point middle = state.memory.owners[own_owner(state)];
    const trk_search search = *walk.search;
    walk.window.count = 0;
    if (trk_may_reach(middle, OUTWARDS, search.box, state.work.model->settings.doublets.max_z0_cm,
                      search.max_dr_cm))
        walk.window = trk_window_of(state.work.state->cell_ends, &search, middle);
    walk.tag = (search.pair << OWNER_BITS | own_owner(state)) << PLACE_BITS;
    walk.search += WARP / state.owner_count;
    walk.neighbours += walk.window.count;
    if (state.stopped || walk.neighbours > TRK_MAX_NEIGHBOURS ||
        (!OUTWARDS && state.memory.rows[own_owner(state)].count == 0))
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
        window.begin = trk_wrap_in_ring(window.begin, window.ring_end, window.ring_size);
        const uint32_t run = min(min(window.count, RUN_NEIGHBOURS), window.ring_end - window.begin);
        uint32_t before, total;
        cub::WarpScan<uint32_t>(scan_storage[threadIdx.x / WARP]).ExclusiveSum(run, before, total);
        uint32_t *to = &state.memory.neighbours[OUTWARDS][walk.queued + before];
#pragma unroll
        for (uint32_t k = 0; k < RUN_NEIGHBOURS; k++)
            if (k < run)
                to[k] = walk.tag + window.begin + k;
        window.begin += run;
        window.count -= run;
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
    uint32_t place;
    const bool has_neighbour = dequeue(walk.queued, place);
    const uint32_t entry = state.memory.neighbours[OUTWARDS][place];
    const trk_point other = state.work.grid[entry & PLACE_MASK],
                    middle = state.memory.owners[owner_of(entry)];
    const trk_point inner = OUTWARDS ? middle : other, outer = OUTWARDS ? other : middle;
    const trk_doublet_cuts cuts = state.work.model->doublet_cuts[entry >> (PLACE_BITS + OWNER_BITS)];
    const bool is_doublet =
        trk_is_doublet(&cuts, trk_common_cuts_of(state.work.model), trk_end_at(inner), trk_end_at(outer));
    return {has_neighbour && is_doublet, entry, trk_step_between(inner, outer)};
}

static __device__ __forceinline__ void clear_rows(warp_memory &memory)
{
    __syncwarp(); /* the rows are no longer read */
    if (lane_index() < MOST_OWNERS) {
        outer_row &row = memory.rows[lane_index()];
        row.count = row.most_dr_bits = 0;
        row.least_dr_bits = ~0U;
    }
    __syncwarp();
}

/* False if the row is full. */
static __device__ __forceinline__ bool add_to_row(const warp_state &state, tested_neighbour doublet)
{
    const trk_point middle = state.memory.owners[owner_of(doublet.entry)];
    outer_row &row = state.memory.rows[owner_of(doublet.entry)];
    const uint32_t place = atomicAdd(&row.count, 1);
    if (place >= ROW_DOUBLETS)
        return false;
    const float z0_cm = fmaf(-middle.r_cm, __fdividef(doublet.step.dz_cm, doublet.step.dr_cm), middle.z_cm);
    row.doublets[place] = z0_code(state, z0_cm) << PLACE_BITS | (doublet.entry & PLACE_MASK);
    atomicMin(&row.least_dr_bits, __float_as_uint(doublet.step.dr_cm));
    atomicMax(&row.most_dr_bits, __float_as_uint(doublet.step.dr_cm));
    return true;
}

/* Returns the neighbours that this lane saw. */
static __device__ __forceinline__ uint32_t run_inner_side(warp_state &state)
{
    __syncwarp(); /* the rows are written */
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
            sift_inner_doublets(state, doublet_count);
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

/* Adds the owners' neighbours to the event's counts, given those that each lane saw. The counts only rise, so
 * whether they end above a limit does not depend on who sees that first. */
static __device__ __forceinline__ void check_limits(warp_state &state, uint32_t inner, uint32_t outer)
{
    const trk_event_view &work = state.work;
    const trk_pixel_limits &limits = work.model->settings.limits;
    for (uint32_t distance = state.owner_count; distance < WARP; distance *= 2) {
        inner += __shfl_xor_sync(ALL_LANES, inner, distance);
        outer += __shfl_xor_sync(ALL_LANES, outer, distance);
    }
    state.most_neighbours = max(state.most_neighbours, inner + outer);
    if (lane_index() < state.owner_count && searches_of(work, state.memory.owners[lane_index()]).count > 0)
        state.unreported_triples += trk_triplet_candidates(inner, outer);
    bool over_limit = state.most_neighbours > limits.neighbours;
    if (state.unreported_triples >= TRIPLES_PER_CHECK) {
        const uint64_t before = trk_fetch_add_u64(&work.state->hit_triples, state.unreported_triples);
        over_limit |= before + state.unreported_triples > limits.hit_triples;
        state.unreported_triples = 0;
    }
    state.stopped |= __any_sync(ALL_LANES, over_limit);
}

/* While the rows hold all outer doublets, the work is linear in the neighbours, which are counted on the way.
 * Once one is full it is not, so they are counted and checked before any more is done. */
static __device__ __forceinline__ void link_owners(warp_state &state)
{
    walk outwards = start_walk<true>(state);
    tested_neighbour waiting = {false, 0, {0, 0}}; /* for room in its row */
    for (bool first = true, more = true; more; first = false) {
        clear_rows(state.memory);
        for (;;) {
            waiting.is_doublet = waiting.is_doublet && !add_to_row(state, waiting);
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

template <uint32_t OWNERS>
static __global__ void __launch_bounds__(WARPS_PER_BLOCK *WARP, 6)
    find_links(const __grid_constant__ trk_launch launch)
{
    __shared__ warp_memory memories[WARPS_PER_BLOCK];
    const trk_event_view work = trk_event_work(launch, blockIdx.y);
    if (trk_limit_passed(&work, TRK_LIMIT_TRACKING_HITS))
        return;
    const trk_pixel_settings &settings = work.model->settings;
    warp_state state = {work, memories[threadIdx.x / WARP], OWNERS,
                        Z0_CODES / 2 / fmaxf(settings.doublets.max_z0_cm, 8)};

    /* No hit of the innermost layer is in the middle. */
    const uint32_t first = work.state->cell_ends[TRK_RINGS_PER_LAYER * TRK_CELLS_PER_RING - 1];
    const uint32_t hit_count = work.state->counts.hits;
    for (state.first_owner = first + (blockIdx.x * WARPS_PER_BLOCK + threadIdx.x / WARP) * OWNERS;
         state.first_owner < hit_count; state.first_owner += gridDim.x * WARPS_PER_BLOCK * OWNERS) {
        const uint32_t place = state.first_owner + own_owner(state);
        const trk_point middle =
            place < hit_count ? work.grid[place] : trk_point{}; /* ring 0 has no searches */
        if (!__any_sync(ALL_LANES, searches_of(work, middle).count > 0))
            continue;
        __syncwarp(); /* the last owners are no longer read */
        if (lane_index() < state.owner_count)
            state.memory.owners[lane_index()] = middle;
        __syncwarp();
        link_owners(state);
    }
    if (state.triple_count > 0)
        link_triples(state);

    for (int distance = 1; distance < WARP; distance *= 2) {
        state.most_links = max(state.most_links, __shfl_xor_sync(ALL_LANES, state.most_links, distance));
        state.most_neighbours =
            max(state.most_neighbours, __shfl_xor_sync(ALL_LANES, state.most_neighbours, distance));
        state.unreported_triples += __shfl_xor_sync(ALL_LANES, state.unreported_triples, distance);
    }
    if (lane_index() == 0 && state.unreported_triples + state.most_neighbours > 0) {
        trk_fetch_add_u64(&work.state->hit_triples, state.unreported_triples);
        trk_fetch_max(&work.state->counts.most_neighbours, state.most_neighbours);
        trk_fetch_max(&work.state->counts.most_links, state.most_links);
    }
}

template <uint32_t OWNERS> static void queue_with(const trk_launch &launch, trk_stream *stream)
{
    const uint32_t blocks_each = min(2 * launch.event_count * (MOST_OWNERS / OWNERS), 96U);
    find_links<OWNERS>
        <<<trk_grid_over_events(launch, blocks_each), WARPS_PER_BLOCK * WARP, 0, stream->handle>>>(launch);
}

void trk_queue_triplets(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "links");
    if (launch.event_count == 1) /* a warp's time grows with its owners, and there are warps to spare */
        queue_with<4>(launch, stream);
    else
        queue_with<MOST_OWNERS>(launch, stream);
}
