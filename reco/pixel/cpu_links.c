#include "pixel/cpu_links.h"

#include "pixel/automaton.h"
#include "pixel/doublet.h"

static const uint32_t bit_of[TRK_GROUP] = {1, 2, 4, 8, 16, 32, 64, 128};

/* The windows of one side that hold any hit. */
struct side {
    uint32_t count, neighbours;
    struct trk_window windows[TRK_MAX_SEARCHES];
    uint32_t pairs[TRK_MAX_SEARCHES];
};

TRK_INLINE uint32_t first_bits(uint32_t count)
{
    return (1U << trk_min_u32(count, TRK_GROUP)) - 1;
}

/* Appends first + k for each bit k of a group, with no branch. Writes up to a group past what it returns. */
TRK_INLINE uint32_t append_bits(uint32_t *list, uint32_t count, uint32_t first, uint32_t bits)
{
    static const uint32_t set_bits[16][4] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                             {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                             {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    for (uint32_t half = 0; half < TRK_GROUP; half += 4) {
        const uint32_t nibble = bits >> half & 0xFU;
        uint32_t *end = list + count;
        for (size_t k = 0; k < 4; k++)
            end[k] = first + half + set_bits[nibble][k];
        count += (uint32_t)__builtin_popcount(nibble);
    }
    return count;
}

/* A bit for each of the group's searches that the middle hit may reach. */
TRK_INLINE uint32_t test_searches(const struct trk_search_columns *searches, size_t first,
                                  struct trk_point middle, bool outwards, float max_z0_cm)
{
    uint32_t passed = 0;
#pragma GCC unroll 1
    for (size_t k = 0; k < TRK_GROUP; k++) {
        const size_t s = first + k;
        const struct trk_box box = {searches->min_r_cm[s], searches->max_r_cm[s], searches->min_z_cm[s],
                                    searches->max_z_cm[s]};
        passed |= bit_of[k] &
                  (trk_may_reach(middle, outwards, box, max_z0_cm, searches->max_dr_cm[s]) ? UINT32_MAX : 0);
    }
    return passed;
}

TRK_INLINE void find_windows(const struct trk_work *work, const struct trk_link_scratch *scratch,
                             struct trk_point middle, bool outwards, struct side *side)
{
    const struct trk_search_list *list = &work->model->search_lists[trk_point_ring(middle)];
    const uint32_t end = outwards ? list->outer_count : list->count;
    uint32_t reached[TRK_MAX_SEARCHES + TRK_GROUP], reached_count = 0;
    for (uint32_t first = outwards ? 0 : list->outer_count; first < end; first += TRK_GROUP) {
        const uint32_t passed = test_searches(&scratch->searches, first, middle, outwards,
                                              work->model->settings.doublets.max_z0_cm);
        reached_count = append_bits(reached, reached_count, first, passed & first_bits(end - first));
    }
    uint32_t count = 0, neighbours = 0;
    for (uint32_t i = 0; i < reached_count; i++) {
        const struct trk_search *search = &list->searches[reached[i]];
        const struct trk_window window = trk_window_of(work, search, middle);
        side->windows[count] = window;
        side->pairs[count] = search->pair;
        count += window.count > 0;
        neighbours += window.count;
    }
    side->count = count;
    side->neighbours = neighbours;
}

/* A bit for each of the group's points that makes a doublet with the middle hit. */
TRK_INLINE uint32_t test_neighbours(const struct trk_doublet_cuts *cuts, struct trk_common_cuts common,
                                    const struct trk_link_scratch *scratch, size_t first,
                                    struct trk_doublet_end middle, bool outwards)
{
    uint32_t passed = 0;
#pragma GCC unroll 1
    for (size_t k = 0; k < TRK_GROUP; k++) {
        const struct trk_doublet_end other = {scratch->r_cm[first + k], scratch->z_cm[first + k],
                                              scratch->phi_fraction[first + k], scratch->size_y[first + k]};
        const bool is_doublet = outwards ? trk_is_doublet(cuts, common, middle, other)
                                         : trk_is_doublet(cuts, common, other, middle);
        passed |= bit_of[k] & (is_doublet ? UINT32_MAX : 0);
    }
    return passed;
}

TRK_INLINE void list_doublets(const struct trk_work *work, const struct side *side, struct trk_point middle,
                              bool outwards, struct trk_link_scratch *scratch)
{
    const struct trk_common_cuts common = trk_common_cuts_of(work->model);
    struct trk_doublet_list *list = outwards ? &scratch->outer : &scratch->inner;
    uint32_t count = 0;
    for (uint32_t w = 0; w < side->count; w++) {
        const struct trk_doublet_cuts *cuts = &work->model->doublet_cuts[side->pairs[w]];
        struct trk_window window = side->windows[w];
        do {
            const uint32_t first = trk_wrap_in_ring(window.begin, window.ring_end, window.ring_size);
            const uint32_t run = trk_min_u32(trk_min_u32(window.count, TRK_GROUP), window.ring_end - first);
            uint32_t passed =
                test_neighbours(cuts, common, scratch, first, trk_end_at(middle), outwards) & first_bits(run);
            count = append_bits(list->places, count, first, passed);
            window.begin = first + run;
            window.count -= run;
        } while (window.count > 0);
    }
    list->count = count;
}

/* A bit for each of the group's outer doublets that is aligned with the inner one. */
TRK_INLINE uint32_t test_alignment(const struct trk_link_scratch *scratch, size_t first,
                                   struct trk_step inner, float max_kink_squared)
{
    uint32_t passed = 0;
#pragma GCC unroll 1
    for (size_t k = 0; k < TRK_GROUP; k++) {
        const struct trk_step outer = {scratch->outer_dr_cm[first + k], scratch->outer_dz_cm[first + k]};
        passed |= bit_of[k] & (trk_are_aligned(inner, outer, max_kink_squared) ? UINT32_MAX : 0);
    }
    return passed;
}

TRK_INLINE void link_doublets(const struct trk_work *work, struct trk_link_scratch *scratch,
                              struct trk_point middle)
{
    const struct trk_doublet_list *inner = &scratch->inner, *outer = &scratch->outer;
    const float max_kink_squared = trk_square(trk_max_kink(work->model, middle));
    struct trk_pixel_counts *counts = &work->state->counts;
    for (uint32_t o = 0; o < outer->count; o++) {
        const struct trk_step step = trk_step_between(middle, work->grid[outer->places[o]]);
        scratch->outer_dr_cm[o] = step.dr_cm;
        scratch->outer_dz_cm[o] = step.dz_cm;
    }
    for (uint32_t first = 0; first < outer->count; first += TRK_GROUP)
        for (uint32_t i = 0; i < inner->count; i++) {
            const struct trk_point *from = &work->grid[inner->places[i]];
            uint32_t passed =
                test_alignment(scratch, first, trk_step_between(*from, middle), max_kink_squared) &
                first_bits(outer->count - first);
            for (; passed != 0; passed &= passed - 1) {
                const uint32_t most = trk_try_link(
                    work, *from, middle, work->grid[outer->places[first + (uint32_t)__builtin_ctz(passed)]]);
                if (most == TRK_NONE)
                    return;
                counts->most_links = trk_max_u32(counts->most_links, most);
            }
        }
}

TRK_INLINE void link_middle_hit(const struct trk_work *work, struct trk_link_scratch *scratch,
                                struct trk_point middle)
{
    struct side inner, outer;
    find_windows(work, scratch, middle, true, &outer);
    find_windows(work, scratch, middle, false, &inner);
    struct trk_event_state *state = work->state;
    state->counts.most_neighbours =
        trk_max_u32(state->counts.most_neighbours, inner.neighbours + outer.neighbours);
    state->hit_triples += trk_hit_triples(inner.neighbours, outer.neighbours);
    if (trk_limit_passed(work, TRK_LIMIT_LINKS) || inner.count == 0)
        return;

    list_doublets(work, &outer, middle, true, scratch);
    if (scratch->outer.count == 0)
        return;
    list_doublets(work, &inner, middle, false, scratch);
    link_doublets(work, scratch, middle);
}

static void copy_to_columns(const struct trk_search_list *list, struct trk_search_columns *columns)
{
    for (uint32_t s = 0; s < list->count; s++) {
        const struct trk_search *search = &list->searches[s];
        columns->min_r_cm[s] = search->box.min_r_cm;
        columns->max_r_cm[s] = search->box.max_r_cm;
        columns->min_z_cm[s] = search->box.min_z_cm;
        columns->max_z_cm[s] = search->box.max_z_cm;
        columns->max_dr_cm[s] = search->max_dr_cm;
    }
}

TRK_WIDE_VECTORS void trk_cpu_find_links(const struct trk_work *work, struct trk_link_scratch *scratch)
{
    const uint32_t hits = work->state->counts.hits;
    for (uint32_t i = 0; i < hits; i++) {
        const struct trk_doublet_end end = trk_end_at(work->grid[i]);
        scratch->r_cm[i] = end.r_cm;
        scratch->z_cm[i] = end.z_cm;
        scratch->phi_fraction[i] = end.phi_fraction;
        scratch->size_y[i] = end.size_y;
    }
    for (uint32_t ring = 0; ring < TRK_RINGS; ring++) {
        const struct trk_search_list *list = &work->model->search_lists[ring];
        const uint32_t *cell_ends = work->state->cell_ends;
        if (list->count == 0)
            continue;
        copy_to_columns(list, &scratch->searches);
        for (uint32_t i = trk_bin_begin(cell_ends, ring * TRK_CELLS_PER_RING);
             i < cell_ends[(ring + 1) * TRK_CELLS_PER_RING - 1]; i++)
            link_middle_hit(work, scratch, work->grid[i]);
    }
}
