/* Each inner doublet of a middle hit is tested against its outer ones a group at a time. The few aligned
 * triples wait in a queue, so that their circles are tested in groups too. */
#include "reco/pixel/seeding/triplets_cpu.h"

#include "reco/pixel/seeding/triplets.h"

enum {
    QUEUED_TRIPLES = 256
};

struct triple {
    uint32_t inner, middle, outer; /* places in the grid */
};

struct triple_queue {
    uint32_t count;
    struct triple triples[QUEUED_TRIPLES + TRK_SIMD_WIDTH];
};

TRK_DEFINE_SOA(trk_triple_xy)

/* Empties the queue. False if the links have no more room. */
TRK_WIDE_VECTORS static bool link_triples(const struct trk_event_view *work, struct triple_queue *queue)
{
    struct trk_triple_xy_columns groups[QUEUED_TRIPLES / TRK_SIMD_WIDTH + 1] = {0};
    const struct trk_point *grid = work->grid;
    const uint32_t count = queue->count;
    queue->count = 0;
    for (const struct triple *triple = queue->triples; triple < queue->triples + count; triple++) {
        __builtin_prefetch(&work->hits[trk_point_hit(grid[triple->inner])].x_cm);
        __builtin_prefetch(&work->hits[trk_point_hit(grid[triple->middle])].x_cm);
        __builtin_prefetch(&work->hits[trk_point_hit(grid[triple->outer])].x_cm);
    }
    for (uint32_t t = 0; t < count; t++) {
        const struct triple triple = queue->triples[t];
        trk_triple_xy_put(
            &groups[t / TRK_SIMD_WIDTH], t % TRK_SIMD_WIDTH,
            trk_triple_xy_of(work, grid[triple.inner], grid[triple.middle], grid[triple.outer]));
    }
    uint32_t good[QUEUED_TRIPLES + 2 * TRK_SIMD_WIDTH], good_count = 0;
    const float max_curvature_per_cm = work->model->max_curvature_per_cm;
    for (uint32_t first = 0; first < count; first += TRK_SIMD_WIDTH) {
        struct trk_simd_mask verdicts;
        TRK_FOR_LANES (lane)
            verdicts.lanes[lane] = -trk_passes_beam(trk_triple_xy_get(&groups[first / TRK_SIMD_WIDTH], lane),
                                                    max_curvature_per_cm);
        good_count += trk_list_lanes(&good[good_count], first,
                                     trk_passed_lanes(&verdicts) & trk_first_lanes(count - first));
    }
    struct trk_pixel_counts *counts = &work->state->counts;
    for (uint32_t g = 0; g < good_count; g++) {
        const struct triple triple = queue->triples[good[g]];
        const uint32_t most =
            trk_add_triplet(work, grid[triple.inner], grid[triple.middle], grid[triple.outer]);
        if (most == TRK_NONE)
            return false;
        counts->most_links = trk_max_u32(counts->most_links, most);
    }
    return true;
}

/* A bit for each of the group's outer doublets that is aligned with the inner one. */
TRK_INLINE uint32_t test_alignment(const struct trk_triplet_scratch *scratch, size_t first,
                                   struct trk_step inner, float max_kink_squared)
{
    struct trk_simd_mask verdicts;
    TRK_FOR_LANES (lane) {
        const struct trk_step outer = {scratch->outer_dr_cm[first + lane],
                                       scratch->outer_dz_cm[first + lane]};
        verdicts.lanes[lane] = -trk_are_aligned(inner, outer, max_kink_squared);
    }
    return trk_passed_lanes(&verdicts);
}

/* The places of the far ends of one hit's doublets, on one side. */
struct far_ends {
    const uint32_t *places;
    uint32_t count;
};

TRK_INLINE bool queue_triples(const struct trk_event_view *work, struct trk_triplet_scratch *scratch,
                              struct triple_queue *queue, struct far_ends inner, uint32_t place,
                              struct far_ends outer)
{
    const struct trk_point *grid = work->grid, middle = grid[place];
    const float max_kink_squared = trk_square(trk_max_kink(work->model, middle));
    for (uint32_t o = 0; o < outer.count; o++) {
        const struct trk_step step = trk_step_between(middle, grid[outer.places[o]]);
        scratch->outer_dr_cm[o] = step.dr_cm;
        scratch->outer_dz_cm[o] = step.dz_cm;
    }
    for (uint32_t first = 0; first < outer.count; first += TRK_SIMD_WIDTH)
        for (uint32_t i = 0; i < inner.count; i++) {
            uint32_t passed = test_alignment(scratch, first, trk_step_between(grid[inner.places[i]], middle),
                                             max_kink_squared) &
                              trk_first_lanes(outer.count - first);
            do { /* the first turn is made even for none, as that is hard to predict */
                const uint32_t lane = (uint32_t)__builtin_ctz(passed | 1U << (TRK_SIMD_WIDTH - 1));
                queue->triples[queue->count] =
                    (struct triple){inner.places[i], place, outer.places[first + lane]};
                queue->count += passed != 0;
                passed &= passed - 1;
            } while (passed != 0);
            if (queue->count >= QUEUED_TRIPLES && !link_triples(work, queue))
                return false;
        }
    return true;
}

TRK_WIDE_VECTORS static void link_owners(const struct trk_event_view *work,
                                         struct trk_triplet_scratch *scratch, struct triple_queue *queue,
                                         uint32_t first, uint32_t owner_count)
{
    struct trk_doublet_search *search = &scratch->search;
    struct far_ends inner = {search->inner.doublets, 0}, outer = {search->outer.doublets, 0};
    bool has_room = trk_doublet_search_run(search, work, first, owner_count);
    for (uint32_t owner = 0; has_room && owner < owner_count; owner++) {
        inner = (struct far_ends){inner.places + inner.count, search->inner.doublet_counts[owner]};
        outer = (struct far_ends){outer.places + outer.count, search->outer.doublet_counts[owner]};
        has_room = queue_triples(work, scratch, queue, inner, first + owner, outer);
    }
}

void trk_cpu_find_triplets(const struct trk_event_view *work, struct trk_triplet_scratch *scratch)
{
    const uint32_t *cell_ends = work->state->cell_ends;
    struct triple_queue queue = {0};
    trk_doublet_search_start_event(&scratch->search, work);
    for (uint32_t ring = 0; ring < TRK_RINGS; ring++) {
        const struct trk_search_list *list = &work->model->search_lists[ring];
        const uint32_t end = cell_ends[(ring + 1) * TRK_CELLS_PER_RING - 1];
        if (list->count == 0)
            continue;
        trk_doublet_search_start_ring(&scratch->search, list);
        for (uint32_t first = trk_bin_begin(cell_ends, ring * TRK_CELLS_PER_RING); first < end;
             first += TRK_OWNERS)
            link_owners(work, scratch, &queue, first, trk_min_u32(end - first, TRK_OWNERS));
    }
    link_triples(work, &queue);
}
