#include "reco/pixel/seeding/doublets_cpu.h"

enum {
    MIDDLE_SHIFT = 8 /* above a search's index */
};
static_assert(TRK_MAX_SEARCHES + TRK_SIMD_WIDTH <= 1 << MIDDLE_SHIFT,
              "an index must fit below the middle hit");

/* A bit for each search from `first` on that the middle hit may reach. */
TRK_INLINE uint32_t test_searches(const struct trk_search_soa *searches, size_t first,
                                  struct trk_space_point middle, bool outwards, float max_z0_cm)
{
    struct trk_simd_mask mask;
    TRK_FOR_LANES (lane) {
        const size_t s = first + lane;
        const struct trk_rz_bounds bounds = {searches->min_r_cm[s], searches->max_r_cm[s],
                                             searches->min_z_cm[s], searches->max_z_cm[s]};
        mask.lanes[lane] = -trk_may_reach(middle, outwards, bounds, max_z0_cm, searches->max_dr_cm[s]);
    }
    return trk_passed_lanes(&mask);
}

TRK_INLINE uint32_t list_reached(const struct trk_doublet_search *search,
                                 const struct trk_space_point *middle_hits, uint32_t middle_count,
                                 bool outwards, float max_z0_cm, uint32_t *restrict reached)
{
    const struct trk_search_list *list = search->list;
    const uint32_t begin = outwards ? 0 : list->outer_count, end = outwards ? list->outer_count : list->count;
    uint32_t count = 0;
    for (uint32_t middle_index = 0; middle_index < middle_count; middle_index++)
        for (uint32_t first = begin; first < end; first += TRK_SIMD_WIDTH) {
            const uint32_t passed =
                test_searches(&search->searches, first, middle_hits[middle_index], outwards, max_z0_cm);
            count += trk_list_lanes(&reached[count], middle_index << MIDDLE_SHIFT | first,
                                    passed & trk_first_lanes(end - first));
        }
    return count;
}

/* Returns where the next range goes. */
TRK_INLINE struct trk_hit_range *cut_into_ranges(struct trk_hit_range *range, struct trk_window window,
                                                 uint8_t middle_index, uint16_t pair)
{
    while (window.count > 0) {
        const uint32_t first = trk_wrap_in_phi(window.begin, window.wrap_at, window.wrap_by);
        const uint32_t count = trk_min_u32(trk_min_u32(window.count, TRK_SIMD_WIDTH), window.wrap_at - first);
        *range++ = (struct trk_hit_range){first, (uint8_t)count, middle_index, pair};
        window.begin = first + count;
        window.count -= count;
    }
    return range;
}

/* The ranges are incomplete if a middle hit has too many neighbours. */
TRK_INLINE void list_ranges(struct trk_doublet_search *search, const struct trk_event_view *view,
                            const struct trk_space_point *middle_hits, uint32_t middle_count, bool outwards)
{
    uint32_t reached[TRK_MIDDLE_HITS * TRK_MAX_SEARCHES + TRK_SIMD_WIDTH];
    const uint32_t reached_count = list_reached(search, middle_hits, middle_count, outwards,
                                                view->params->settings.doublets.max_z0_cm, reached);
    struct trk_search_side *side = outwards ? &search->outer : &search->inner;
    const struct trk_search *searches = search->list->searches;
    const uint32_t *bin_ends = view->bin_ends;
    memset(side->neighbours, 0, sizeof side->neighbours);
    struct trk_hit_range *range = side->ranges;
    for (uint32_t i = 0; i < reached_count; i++) {
        const uint8_t middle_index = (uint8_t)(reached[i] >> MIDDLE_SHIFT);
        const struct trk_search *one = &searches[reached[i] % (1U << MIDDLE_SHIFT)];
        const struct trk_window window = trk_window_of(bin_ends, one, middle_hits[middle_index]);
        const uint16_t pair = (uint16_t)one->pair;
        side->neighbours[middle_index] += window.count;
        if (window.count <= 2 * TRK_SIMD_WIDTH && window.wrap_by == 0) { /* nearly all, so without a branch */
            *range = (struct trk_hit_range){window.begin, (uint8_t)window.count, middle_index, pair};
            range += window.count > 0;
            *range = (struct trk_hit_range){window.begin + TRK_SIMD_WIDTH,
                                            (uint8_t)(window.count - TRK_SIMD_WIDTH), middle_index, pair};
            range += window.count > TRK_SIMD_WIDTH;
        } else if (side->neighbours[middle_index] <= TRK_MAX_NEIGHBOURS) {
            range = cut_into_ranges(range, window, middle_index, pair);
        }
    }
    side->range_count = (uint32_t)(range - side->ranges);
}

TRK_INLINE struct trk_doublet_end end_at(const struct trk_doublet_search *search, size_t index)
{
    return (struct trk_doublet_end){search->r_cm[index], search->z_cm[index], search->phi_fraction[index],
                                    search->size_y[index]};
}

TRK_INLINE void test_ranges(struct trk_doublet_search *search, const struct trk_pixel_parameters *params,
                            uint32_t first_middle, bool outwards)
{
    const struct trk_common_cuts common = trk_common_cuts_of(params);
    struct trk_search_side *side = outwards ? &search->outer : &search->inner;
    for (size_t r = 0, count = side->range_count; r < count; r++) {
        const struct trk_hit_range range = side->ranges[r];
        const struct trk_doublet_cuts *cuts = &params->doublet_cuts[range.pair];
        const struct trk_doublet_end middle = end_at(search, first_middle + range.middle_index);
        struct trk_simd_mask mask;
        TRK_FOR_LANES (lane) {
            const struct trk_doublet_end other = end_at(search, range.first + lane);
            mask.lanes[lane] =
                -trk_is_doublet(cuts, common, outwards ? middle : other, outwards ? other : middle);
        }
        side->passed[r] = (uint16_t)trk_passed_lanes(&mask);
    }
}

TRK_INLINE void list_doublets(struct trk_search_side *side)
{
    memset(side->doublet_counts, 0, sizeof side->doublet_counts);
    uint32_t *next = side->doublets;
    for (size_t r = 0, range_count = side->range_count; r < range_count; r++) {
        const struct trk_hit_range range = side->ranges[r];
        const uint32_t count = trk_list_lanes(next, range.first, side->passed[r] & ((1U << range.count) - 1));
        next += count;
        side->doublet_counts[range.middle_index] += count;
    }
}

TRK_WIDE_VECTORS bool trk_doublet_search_run(struct trk_doublet_search *search,
                                             const struct trk_event_view *view, uint32_t first,
                                             uint32_t middle_count)
{
    list_ranges(search, view, &view->grid[first], middle_count, false);
    list_ranges(search, view, &view->grid[first], middle_count, true);
    struct trk_event_state *state = view->state;
    for (uint32_t middle_index = 0; middle_index < middle_count; middle_index++) {
        const uint32_t inner = search->inner.neighbours[middle_index],
                       outer = search->outer.neighbours[middle_index];
        state->counts.most_neighbours = trk_max_u32(state->counts.most_neighbours, inner + outer);
        state->triplet_candidates += trk_triplet_candidates(inner, outer);
    }
    if (trk_limit_passed(view, TRK_LIMIT_LINKS))
        return false;
    test_ranges(search, view->params, first, false);
    test_ranges(search, view->params, first, true);
    list_doublets(&search->inner);
    list_doublets(&search->outer);
    return true;
}

void trk_doublet_search_start_event(struct trk_doublet_search *search, const struct trk_event_view *view)
{
    for (uint32_t index = 0, hits = trk_tracked_hits(view); index < hits; index++) {
        const struct trk_doublet_end end = trk_end_at(view->grid[index]);
        search->r_cm[index] = end.r_cm;
        search->z_cm[index] = end.z_cm;
        search->phi_fraction[index] = end.phi_fraction;
        search->size_y[index] = end.size_y;
    }
}

void trk_doublet_search_start_zr_bin(struct trk_doublet_search *search, const struct trk_search_list *list)
{
    struct trk_search_soa *soa = &search->searches;
    search->list = list;
    for (uint32_t s = 0; s < list->count; s++) {
        const struct trk_search *one = &list->searches[s];
        soa->min_r_cm[s] = one->bounds.min_r_cm;
        soa->max_r_cm[s] = one->bounds.max_r_cm;
        soa->min_z_cm[s] = one->bounds.min_z_cm;
        soa->max_z_cm[s] = one->bounds.max_z_cm;
        soa->max_dr_cm[s] = one->max_dr_cm;
    }
}
