/* The CPU's loops for the search of windows.h. It takes a group of middle hits or of doublets through one
 * step at a time. Each step is one long loop that fills a list for the next, because each short loop would
 * cost a mispredicted branch. */
#include "reco/pixel/seeding/triplets_cpu.h"

#include "reco/pixel/seeding/triplets.h"
#include "reco/pixel/seeding/windows.h"

enum {
    GROUP = 256, /* middle hits or doublets */
    GROUP_VECTORS = GROUP / TRK_SIMD_WIDTH,
    QUEUED_CANDIDATES = 256,
};

struct candidate {
    uint32_t inner, middle, outer; /* grid indices */
};

struct candidate_queue {
    uint32_t count;
    struct candidate candidates[QUEUED_CANDIDATES];
};

TRK_DEFINE_SOA(trk_triplet_xy)

/* Empties the queue. */
TRK_WIDE_VECTORS static void test_candidates(const struct trk_event_view *view, struct candidate_queue *queue)
{
    struct trk_triplet_xy_soa groups[QUEUED_CANDIDATES / TRK_SIMD_WIDTH] = {0};
    const struct trk_space_point *grid = view->grid;
    const uint32_t count = queue->count;
    queue->count = 0;
    for (const struct candidate *candidate = queue->candidates; candidate < queue->candidates + count;
         candidate++) {
        trk_prefetch(&view->hits[trk_hit_of(grid[candidate->inner])].x_cm);
        trk_prefetch(&view->hits[trk_hit_of(grid[candidate->middle])].x_cm);
        trk_prefetch(&view->hits[trk_hit_of(grid[candidate->outer])].x_cm);
    }
    for (uint32_t t = 0; t < count; t++) {
        const struct candidate candidate = queue->candidates[t];
        trk_triplet_xy_put(
            &groups[t / TRK_SIMD_WIDTH], t % TRK_SIMD_WIDTH,
            trk_triplet_xy_of(view, grid[candidate.inner], grid[candidate.middle], grid[candidate.outer]));
    }
    uint32_t good[QUEUED_CANDIDATES + TRK_SIMD_WIDTH], good_count = 0;
    const float max_curvature_per_cm = view->params->max_curvature_per_cm;
    for (uint32_t first = 0; first < count; first += TRK_SIMD_WIDTH) {
        struct trk_simd_mask mask;
        TRK_FOR_LANES (lane)
            mask.lanes[lane] = -trk_passes_beam(trk_triplet_xy_get(&groups[first / TRK_SIMD_WIDTH], lane),
                                                max_curvature_per_cm);
        good_count += trk_list_lanes(&good[good_count], first,
                                     trk_passed_lanes(&mask) & trk_first_lanes(count - first));
    }
    struct trk_pixel_counts *counts = &view->state->counts;
    for (uint32_t g = 0; g < good_count; g++) {
        const struct candidate candidate = queue->candidates[good[g]];
        const uint32_t most =
            trk_add_triplet(view, grid[candidate.inner], grid[candidate.middle], grid[candidate.outer]);
        if (most == TRK_NONE)
            return;
        counts->most_links = trk_max_u32(counts->most_links, most);
    }
}

TRK_DEFINE_SOA(trk_window)
TRK_DEFINE_SOA(trk_wedge)
TRK_DEFINE_SOA(trk_doublet_line)

/* The hits of a group's windows in one layer, a column at a time. An owner is an index into the group. */
struct walk {
    struct trk_window_soa windows[GROUP_VECTORS];
    uint32_t columns[GROUP + TRK_SIMD_WIDTH]; /* of each window */
    uint32_t firsts[GROUP], counts[GROUP];    /* an open owner's untested hits in this column */
    uint32_t owner_count, open_count;
    uint32_t open_owners[GROUP + TRK_SIMD_WIDTH]; /* those with hits left */
};

struct owned_range {
    uint32_t first, count, owner;
};

struct search_state {
    const struct trk_event_view *view;
    const struct trk_triplet_scratch *grid;
    uint32_t layer; /* of the middle hits */
    uint32_t doublet_count;
    uint32_t middles[(TRK_SIMD_WIDTH + 2) * GROUP],
        outers[(TRK_SIMD_WIDTH + 2) * GROUP]; /* of the doublets */
    struct candidate_queue queue;
};

TRK_INLINE struct trk_doublet_end end_at(const struct trk_triplet_scratch *grid, size_t index)
{
    return (struct trk_doublet_end){grid->r_cm[index], grid->z_cm[index], grid->phi_fraction[index],
                                    grid->size_y[index]};
}

/* Returns the most columns that any window has. Lanes beyond the owners get none. */
TRK_INLINE uint32_t start_walk(struct walk *walk, uint32_t owners)
{
    uint32_t most_columns = 0;
    for (size_t v = 0; v * TRK_SIMD_WIDTH < owners; v++)
        TRK_FOR_LANES (lane)
            walk->columns[v * TRK_SIMD_WIDTH + lane] = trk_window_get(&walk->windows[v], lane).columns;
    memset(&walk->columns[owners], 0, TRK_SIMD_WIDTH * sizeof *walk->columns);
    for (size_t owner = 0; owner < owners; owner++)
        most_columns = trk_max_u32(most_columns, walk->columns[owner]);
    walk->owner_count = owners;
    return most_columns;
}

/* Finds each window's range in one column, and lists the owners that have hits to test there. */
TRK_INLINE void list_ranges(const struct trk_event_view *view, struct trk_layer_grid grid, uint32_t step,
                            bool has_bands, struct walk *restrict walk)
{
    uint32_t open_count = 0;
    for (size_t v = 0; v * TRK_SIMD_WIDTH < walk->owner_count; v++) {
        struct trk_simd_mask mask;
        TRK_FOR_LANES (lane) {
            const size_t owner = v * TRK_SIMD_WIDTH + lane;
            struct trk_window window = trk_window_get(&walk->windows[v], lane);
            /* Outer windows have no tilt, and knowing that saves loading the columns' extents. */
            window.band_tilt = has_bands ? window.band_tilt : 0;
            const struct trk_hit_range range = trk_range_in(view, &grid, window, step);
            walk->firsts[owner] = range.first;
            walk->counts[owner] = range.count & -(step < walk->columns[owner]);
            mask.lanes[lane] = -(walk->counts[owner] - 1 < TRK_MAX_NEIGHBOURS); /* not empty or too long */
        }
        open_count +=
            trk_list_lanes(&walk->open_owners[open_count], v * TRK_SIMD_WIDTH, trk_passed_lanes(&mask));
    }
    walk->open_count = open_count;
}

/* Takes a vector's worth of hits off a range, and keeps its owner for the next pass if any are left. */
TRK_INLINE struct owned_range take_hits(struct walk *walk, uint32_t place, uint32_t *kept)
{
    const uint32_t owner = walk->open_owners[place];
    const struct owned_range range = {walk->firsts[owner], walk->counts[owner], owner};
    walk->firsts[owner] += TRK_SIMD_WIDTH;
    walk->counts[owner] -= TRK_SIMD_WIDTH;
    walk->open_owners[*kept] = owner;
    *kept += range.count > TRK_SIMD_WIDTH;
    return range;
}

/* Inner hits whose keys have passed, each with its doublet's place in the list. */
struct matches {
    uint32_t count;
    uint32_t inners[(GROUP + 1) * TRK_SIMD_WIDTH], doublets[(GROUP + 1) * TRK_SIMD_WIDTH];
};

TRK_INLINE void filter_ranges(const uint32_t *keys, uint32_t first_doublet, struct walk *walk,
                              struct matches *restrict matches)
{
    struct passed_hits {
        uint32_t first, bits, owner;
    } passed[GROUP];
    uint32_t kept = 0, passed_count = 0, count = 0;
    for (uint32_t r = 0, open_count = walk->open_count; r < open_count; r++) {
        const struct owned_range range = take_hits(walk, r, &kept);
        const struct trk_window window =
            trk_window_get(&walk->windows[range.owner / TRK_SIMD_WIDTH], range.owner % TRK_SIMD_WIDTH);
        struct trk_simd_mask mask;
        TRK_FOR_LANES (lane)
            mask.lanes[lane] = -trk_key_passes(window, keys[range.first + lane]);
        const uint32_t bits = trk_passed_lanes(&mask) & trk_first_lanes(range.count);
        passed[passed_count] = (struct passed_hits){range.first, bits, range.owner};
        passed_count += bits != 0;
    }
    walk->open_count = kept;
    for (const struct passed_hits *range = passed; range < passed + passed_count; range++) {
        TRK_FOR_LANES (lane)
            matches->doublets[count + lane] = first_doublet + range->owner;
        count += trk_list_lanes(&matches->inners[count], range->first, range->bits);
    }
    TRK_FOR_LANES (lane) /* the last vector's spare lanes are loaded too */
        matches->inners[count + lane] = matches->doublets[count + lane] = 0;
    matches->count = count;
}

/* Queues the matches that pass the exact tests in r-z. */
TRK_INLINE void queue_candidates(struct search_state *state, struct trk_doublet_cuts cuts,
                                 const struct matches *matches)
{
    const struct trk_event_view *view = state->view;
    const struct trk_common_cuts common = trk_common_cuts_of(view->params);
    const float max_kink_squared = trk_square(view->params->layer_cuts[state->layer].max_kink_rad);
    uint32_t good[TRK_COUNT_OF(matches->inners)], good_count = 0;
    for (size_t first = 0; first < matches->count; first += TRK_SIMD_WIDTH) {
        struct trk_simd_mask mask;
        TRK_FOR_LANES (lane) {
            const uint32_t doublet = matches->doublets[first + lane];
            const struct trk_doublet_end inner = end_at(state->grid, matches->inners[first + lane]),
                                         middle = end_at(state->grid, state->middles[doublet]),
                                         outer = end_at(state->grid, state->outers[doublet]);
            mask.lanes[lane] = -((int32_t)trk_is_doublet(&cuts, common, inner, middle) &
                                 trk_are_aligned(trk_step_between(inner, middle),
                                                 trk_step_between(middle, outer), max_kink_squared));
        }
        good_count += trk_list_lanes(&good[good_count], first,
                                     trk_passed_lanes(&mask) & trk_first_lanes(matches->count - first));
    }
    struct candidate_queue *queue = &state->queue;
    for (uint32_t g = 0; g < good_count; g++) {
        const uint32_t doublet = matches->doublets[good[g]];
        queue->candidates[queue->count++] =
            (struct candidate){matches->inners[good[g]], state->middles[doublet], state->outers[doublet]};
        if (queue->count == QUEUED_CANDIDATES)
            test_candidates(view, queue);
    }
}

TRK_INLINE void open_inner_windows(struct trk_search search, bool barrel, float max_kink_rad,
                                   const struct trk_doublet_line_soa *lines, uint32_t count,
                                   struct trk_window_soa *restrict windows)
{
    for (uint32_t v = 0; v * TRK_SIMD_WIDTH < count; v++)
        TRK_FOR_LANES (lane) {
            const struct trk_doublet_line line = trk_doublet_line_get(&lines[v], lane);
            trk_window_put(&windows[v], lane, trk_inner_window(&search, barrel, &line, max_kink_rad));
        }
}

/* Lanes beyond the count get the lines of older doublets. Any line's window is safe to look up. */
TRK_INLINE void draw_lines(const struct search_state *state, uint32_t first, uint32_t count,
                           struct trk_doublet_line_soa *restrict lines)
{
    for (size_t v = 0; v * TRK_SIMD_WIDTH < count; v++)
        TRK_FOR_LANES (lane) {
            const size_t doublet = first + v * TRK_SIMD_WIDTH + lane;
            trk_doublet_line_put(&lines[v], lane,
                                 trk_line_through(end_at(state->grid, state->middles[doublet]),
                                                  end_at(state->grid, state->outers[doublet])));
        }
}

TRK_INLINE void count_candidates(struct trk_event_state *event, const struct walk *walk)
{
    uint64_t sum = 0;
    for (size_t owner = 0; owner < walk->owner_count; owner++)
        sum += trk_candidates_in((struct trk_hit_range){walk->firsts[owner], walk->counts[owner]});
    event->triplet_candidates += sum;
}

/* Takes up to a group of doublets off the end of the list, and makes their triplets. Once there is no room
 * for more, it only counts. */
TRK_WIDE_VECTORS static void extend_doublets(struct search_state *state)
{
    const struct trk_event_view *view = state->view;
    const struct trk_search_list list = view->params->search_lists[state->layer];
    const float max_kink_rad = view->params->layer_cuts[state->layer].max_kink_rad;
    const uint32_t count = trk_min_u32(state->doublet_count, GROUP), first = state->doublet_count -= count;
    struct trk_doublet_line_soa lines[GROUP_VECTORS];
    struct walk walk;
    struct matches matches;
    draw_lines(state, first, count, lines);
    for (uint32_t s = list.first_inwards; s < list.end; s++) {
        const struct trk_search *search = &view->params->searches[s];
        if (search->grid.is_barrel)
            open_inner_windows(*search, true, max_kink_rad, lines, count, walk.windows);
        else
            open_inner_windows(*search, false, max_kink_rad, lines, count, walk.windows);
        for (uint32_t step = 0, steps = start_walk(&walk, count); step < steps; step++) {
            list_ranges(view, search->grid, step, true, &walk);
            count_candidates(view->state, &walk);
            while (walk.open_count > 0 && !trk_limit_passed(view, TRK_LIMIT_LINKS)) {
                filter_ranges(view->grid_keys, first, &walk, &matches);
                queue_candidates(state, search->cuts, &matches);
            }
        }
    }
}

TRK_INLINE void test_neighbours(struct search_state *state, struct trk_doublet_cuts cuts,
                                uint32_t first_middle, struct walk *walk)
{
    const struct trk_common_cuts common = trk_common_cuts_of(state->view->params);
    const struct trk_triplet_scratch *grid = state->grid;
    uint32_t kept = 0, count = state->doublet_count;
    for (uint32_t r = 0, open_count = walk->open_count; r < open_count; r++) {
        const struct owned_range range = take_hits(walk, r, &kept);
        const struct trk_doublet_end middle = end_at(grid, first_middle + range.owner);
        struct trk_simd_mask mask;
        TRK_FOR_LANES (lane)
            mask.lanes[lane] = -trk_is_doublet(&cuts, common, middle, end_at(grid, range.first + lane));
        TRK_FOR_LANES (lane)
            state->middles[count + lane] = first_middle + range.owner;
        count += trk_list_lanes(&state->outers[count], range.first,
                                trk_passed_lanes(&mask) & trk_first_lanes(range.count));
    }
    walk->open_count = kept;
    state->doublet_count = count;
}

TRK_INLINE void open_outer_windows(struct trk_search search, bool barrel, const struct trk_wedge_soa *wedges,
                                   const uint32_t *phi_fractions, uint32_t count,
                                   struct trk_window_soa *restrict windows)
{
    for (size_t v = 0; v * TRK_SIMD_WIDTH < count; v++)
        TRK_FOR_LANES (lane) {
            const struct trk_wedge wedge = trk_wedge_get(&wedges[v], lane);
            trk_window_put(
                &windows[v], lane,
                trk_outer_window(&search, barrel, &wedge, phi_fractions[v * TRK_SIMD_WIDTH + lane] >> 16));
        }
}

TRK_INLINE void count_neighbours(struct trk_event_state *event, const struct walk *walk,
                                 uint32_t *restrict neighbours)
{
    uint32_t most = event->counts.most_neighbours, sum = 0;
    for (size_t owner = 0; owner < walk->owner_count; owner++) {
        sum += walk->counts[owner];
        neighbours[owner] += walk->counts[owner];
        most = trk_max_u32(most, neighbours[owner]);
    }
    event->triplet_candidates += sum;
    event->counts.most_neighbours = most;
}

/* Once the event has too many neighbours or triplet candidates, this only counts the neighbours. */
TRK_WIDE_VECTORS static void search_middle_hits(struct search_state *state, uint32_t first, uint32_t count)
{
    const struct trk_event_view *view = state->view;
    const struct trk_triplet_scratch *grid = state->grid;
    const struct trk_search_list list = view->params->search_lists[state->layer];
    const float max_z0_cm = view->params->settings.doublets.max_z0_cm;
    struct trk_wedge_soa wedges[GROUP_VECTORS];
    uint32_t neighbours[GROUP] = {0};
    struct walk walk;
    for (size_t v = 0; v * TRK_SIMD_WIDTH < count; v++)
        TRK_FOR_LANES (lane) {
            const struct trk_doublet_end middle = end_at(grid, first + v * TRK_SIMD_WIDTH + lane);
            trk_wedge_put(&wedges[v], lane, trk_wedge_from_beam(middle.r_cm, middle.z_cm, max_z0_cm));
        }
    for (uint32_t s = list.first; s < list.first_inwards; s++) {
        const struct trk_search *search = &view->params->searches[s];
        if (search->grid.is_barrel)
            open_outer_windows(*search, true, wedges, &grid->phi_fraction[first], count, walk.windows);
        else
            open_outer_windows(*search, false, wedges, &grid->phi_fraction[first], count, walk.windows);
        for (uint32_t step = 0, steps = start_walk(&walk, count); step < steps; step++) {
            list_ranges(view, search->grid, step, false, &walk);
            count_neighbours(view->state, &walk, neighbours);
            while (walk.open_count > 0 && !trk_limit_passed(view, TRK_LIMIT_HIT_TRIPLES)) {
                test_neighbours(state, search->cuts, first, &walk);
                while (state->doublet_count >= GROUP)
                    extend_doublets(state);
            }
        }
    }
}

void trk_cpu_find_triplets(const struct trk_event_view *view, struct trk_triplet_scratch *scratch)
{
    for (uint32_t index = 0, hits = view->bin_ends[view->params->grid_bins - 1]; index < hits; index++) {
        const struct trk_doublet_end end = trk_end_at(view->grid[index]);
        scratch->r_cm[index] = end.r_cm;
        scratch->z_cm[index] = end.z_cm;
        scratch->phi_fraction[index] = end.phi_fraction;
        scratch->size_y[index] = end.size_y;
    }
    struct search_state state = {.view = view, .grid = scratch};
    for (; state.layer < view->params->conditions.layer_count; state.layer++) {
        const struct trk_hit_range middles = trk_middle_hits_of(view, state.layer);
        for (uint32_t done = 0; done < middles.count; done += GROUP)
            search_middle_hits(&state, middles.first + done, trk_min_u32(middles.count - done, GROUP));
        extend_doublets(&state);
    }
    test_candidates(view, &state.queue);
}
