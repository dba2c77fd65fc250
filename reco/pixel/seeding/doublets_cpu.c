#include "reco/pixel/seeding/doublets_cpu.h"

enum {
    OWNER_SHIFT = 8 /* above a search's index */
};
static_assert(TRK_MAX_SEARCHES + TRK_SIMD_WIDTH <= 1 << OWNER_SHIFT, "an index must fit below the owner");

/* A bit for each of the group's searches that the middle hit may reach. */
TRK_INLINE uint32_t test_searches(const struct trk_search_columns *searches, size_t first,
                                  struct trk_point middle, bool outwards, float max_z0_cm)
{
    struct trk_simd_mask verdicts;
    TRK_FOR_LANES (lane) {
        const size_t s = first + lane;
        const struct trk_rz_bounds box = {searches->min_r_cm[s], searches->max_r_cm[s], searches->min_z_cm[s],
                                          searches->max_z_cm[s]};
        verdicts.lanes[lane] = -trk_may_reach(middle, outwards, box, max_z0_cm, searches->max_dr_cm[s]);
    }
    return trk_passed_lanes(&verdicts);
}

TRK_INLINE uint32_t list_reached(const struct trk_doublet_search *search, const struct trk_point *owners,
                                 uint32_t owner_count, bool outwards, float max_z0_cm,
                                 uint32_t *restrict reached)
{
    const struct trk_search_list *list = search->list;
    const uint32_t begin = outwards ? 0 : list->outer_count, end = outwards ? list->outer_count : list->count;
    uint32_t count = 0;
    for (uint32_t owner = 0; owner < owner_count; owner++)
        for (uint32_t first = begin; first < end; first += TRK_SIMD_WIDTH) {
            const uint32_t passed =
                test_searches(&search->searches, first, owners[owner], outwards, max_z0_cm);
            count += trk_list_lanes(&reached[count], owner << OWNER_SHIFT | first,
                                    passed & trk_first_lanes(end - first));
        }
    return count;
}

/* Returns where the next run goes. */
TRK_INLINE struct trk_hit_range *cut_into_runs(struct trk_hit_range *run, struct trk_window window,
                                               uint8_t owner, uint16_t pair)
{
    while (window.count > 0) {
        const uint32_t first = trk_wrap_in_ring(window.begin, window.ring_end, window.ring_size);
        const uint32_t count =
            trk_min_u32(trk_min_u32(window.count, TRK_SIMD_WIDTH), window.ring_end - first);
        *run++ = (struct trk_hit_range){first, (uint8_t)count, owner, pair};
        window.begin = first + count;
        window.count -= count;
    }
    return run;
}

/* The runs are incomplete if an owner has too many neighbours. */
TRK_INLINE void list_runs(struct trk_doublet_search *search, const struct trk_event_view *work,
                          const struct trk_point *owners, uint32_t owner_count, bool outwards)
{
    uint32_t reached[TRK_OWNERS * TRK_MAX_SEARCHES + TRK_SIMD_WIDTH];
    const uint32_t reached_count = list_reached(search, owners, owner_count, outwards,
                                                work->model->settings.doublets.max_z0_cm, reached);
    struct trk_search_side *side = outwards ? &search->outer : &search->inner;
    const struct trk_search *searches = search->list->searches;
    const uint32_t *cell_ends = work->state->cell_ends;
    memset(side->neighbours, 0, sizeof side->neighbours);
    struct trk_hit_range *run = side->runs;
    for (uint32_t i = 0; i < reached_count; i++) {
        const uint8_t owner = (uint8_t)(reached[i] >> OWNER_SHIFT);
        const struct trk_search *ring = &searches[reached[i] % (1U << OWNER_SHIFT)];
        const struct trk_window window = trk_window_of(cell_ends, ring, owners[owner]);
        const uint16_t pair = (uint16_t)ring->pair;
        side->neighbours[owner] += window.count;
        if (window.count <= 2 * TRK_SIMD_WIDTH &&
            window.ring_size == 0) { /* nearly all, so without a branch */
            *run = (struct trk_hit_range){window.begin, (uint8_t)window.count, owner, pair};
            run += window.count > 0;
            *run = (struct trk_hit_range){window.begin + TRK_SIMD_WIDTH,
                                          (uint8_t)(window.count - TRK_SIMD_WIDTH), owner, pair};
            run += window.count > TRK_SIMD_WIDTH;
        } else if (side->neighbours[owner] <= TRK_MAX_NEIGHBOURS) {
            run = cut_into_runs(run, window, owner, pair);
        }
    }
    side->run_count = (uint32_t)(run - side->runs);
}

TRK_INLINE struct trk_doublet_end end_at(const struct trk_doublet_search *search, size_t place)
{
    return (struct trk_doublet_end){search->r_cm[place], search->z_cm[place], search->phi_fraction[place],
                                    search->size_y[place]};
}

TRK_INLINE void test_runs(struct trk_doublet_search *search, const struct trk_pixel_parameters *model,
                          uint32_t first_owner, bool outwards)
{
    const struct trk_common_cuts common = trk_common_cuts_of(model);
    struct trk_search_side *side = outwards ? &search->outer : &search->inner;
    for (size_t r = 0, count = side->run_count; r < count; r++) {
        const struct trk_hit_range run = side->runs[r];
        const struct trk_doublet_cuts *cuts = &model->doublet_cuts[run.pair];
        const struct trk_doublet_end middle = end_at(search, first_owner + run.owner);
        struct trk_simd_mask verdicts;
        TRK_FOR_LANES (lane) {
            const struct trk_doublet_end other = end_at(search, run.first + lane);
            verdicts.lanes[lane] =
                -trk_is_doublet(cuts, common, outwards ? middle : other, outwards ? other : middle);
        }
        side->passed[r] = (uint16_t)trk_passed_lanes(&verdicts);
    }
}

TRK_INLINE void list_doublets(struct trk_search_side *side)
{
    memset(side->doublet_counts, 0, sizeof side->doublet_counts);
    uint32_t *next = side->doublets;
    for (size_t r = 0, run_count = side->run_count; r < run_count; r++) {
        const struct trk_hit_range run = side->runs[r];
        const uint32_t count = trk_list_lanes(next, run.first, side->passed[r] & ((1U << run.count) - 1));
        next += count;
        side->doublet_counts[run.owner] += count;
    }
}

TRK_WIDE_VECTORS bool trk_doublet_search_run(struct trk_doublet_search *search,
                                             const struct trk_event_view *work, uint32_t first,
                                             uint32_t owner_count)
{
    list_runs(search, work, &work->grid[first], owner_count, false);
    list_runs(search, work, &work->grid[first], owner_count, true);
    struct trk_event_state *state = work->state;
    for (uint32_t owner = 0; owner < owner_count; owner++) {
        const uint32_t inner = search->inner.neighbours[owner], outer = search->outer.neighbours[owner];
        state->counts.most_neighbours = trk_max_u32(state->counts.most_neighbours, inner + outer);
        state->hit_triples += trk_triplet_candidates(inner, outer);
    }
    if (trk_limit_passed(work, TRK_LIMIT_LINKS))
        return false;
    test_runs(search, work->model, first, false);
    test_runs(search, work->model, first, true);
    list_doublets(&search->inner);
    list_doublets(&search->outer);
    return true;
}

void trk_doublet_search_start_event(struct trk_doublet_search *search, const struct trk_event_view *work)
{
    for (uint32_t place = 0, hits = work->state->counts.hits; place < hits; place++) {
        const struct trk_doublet_end end = trk_end_at(work->grid[place]);
        search->r_cm[place] = end.r_cm;
        search->z_cm[place] = end.z_cm;
        search->phi_fraction[place] = end.phi_fraction;
        search->size_y[place] = end.size_y;
    }
}

void trk_doublet_search_start_ring(struct trk_doublet_search *search, const struct trk_search_list *list)
{
    struct trk_search_columns *columns = &search->searches;
    search->list = list;
    for (uint32_t s = 0; s < list->count; s++) {
        const struct trk_search *ring = &list->searches[s];
        columns->min_r_cm[s] = ring->box.min_r_cm;
        columns->max_r_cm[s] = ring->box.max_r_cm;
        columns->min_z_cm[s] = ring->box.min_z_cm;
        columns->max_z_cm[s] = ring->box.max_z_cm;
        columns->max_dr_cm[s] = ring->max_dr_cm;
    }
}
