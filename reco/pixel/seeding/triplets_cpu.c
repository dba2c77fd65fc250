/* Tests each inner doublet of a middle hit against its outer doublets for alignment. The few aligned triplet
 * candidates wait in a queue, so that the test of their circles is vectorised too. */
#include "reco/pixel/seeding/triplets_cpu.h"

#include "reco/pixel/seeding/triplets.h"

enum {
    QUEUED_CANDIDATES = 256
};

struct candidate {
    uint32_t inner, middle, outer; /* grid indices */
};

struct candidate_queue {
    uint32_t count;
    struct candidate candidates[QUEUED_CANDIDATES + TRK_SIMD_WIDTH];
};

TRK_DEFINE_SOA(trk_triplet_xy)

/* Empties the queue. False if there is no room for more triplets. */
TRK_WIDE_VECTORS static bool test_candidates(const struct trk_event_view *view, struct candidate_queue *queue)
{
    struct trk_triplet_xy_soa groups[QUEUED_CANDIDATES / TRK_SIMD_WIDTH + 1] = {0};
    const struct trk_space_point *grid = view->grid;
    const uint32_t count = queue->count;
    queue->count = 0;
    for (const struct candidate *candidate = queue->candidates; candidate < queue->candidates + count;
         candidate++) {
        __builtin_prefetch(&view->hits[trk_hit_of(grid[candidate->inner])].x_cm);
        __builtin_prefetch(&view->hits[trk_hit_of(grid[candidate->middle])].x_cm);
        __builtin_prefetch(&view->hits[trk_hit_of(grid[candidate->outer])].x_cm);
    }
    for (uint32_t t = 0; t < count; t++) {
        const struct candidate candidate = queue->candidates[t];
        trk_triplet_xy_put(
            &groups[t / TRK_SIMD_WIDTH], t % TRK_SIMD_WIDTH,
            trk_triplet_xy_of(view, grid[candidate.inner], grid[candidate.middle], grid[candidate.outer]));
    }
    uint32_t good[QUEUED_CANDIDATES + 2 * TRK_SIMD_WIDTH], good_count = 0;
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
            return false;
        counts->most_links = trk_max_u32(counts->most_links, most);
    }
    return true;
}

/* A bit for each outer doublet from `first` on that is aligned with the inner one. */
TRK_INLINE uint32_t test_alignment(const struct trk_triplet_scratch *scratch, size_t first,
                                   struct trk_step inner, float max_kink_squared)
{
    struct trk_simd_mask mask;
    TRK_FOR_LANES (lane) {
        const struct trk_step outer = {scratch->outer_dr_cm[first + lane],
                                       scratch->outer_dz_cm[first + lane]};
        mask.lanes[lane] = -trk_are_aligned(inner, outer, max_kink_squared);
    }
    return trk_passed_lanes(&mask);
}

/* The grid indices of the other hits of a middle hit's inner or outer doublets. */
struct far_ends {
    const uint32_t *indices;
    uint32_t count;
};

TRK_INLINE bool queue_candidates(const struct trk_event_view *view, struct trk_triplet_scratch *scratch,
                                 struct candidate_queue *queue, struct far_ends inner, uint32_t index,
                                 struct far_ends outer)
{
    const struct trk_space_point *grid = view->grid, middle = grid[index];
    const float max_kink_squared = trk_square(trk_max_kink(view->params, middle));
    for (uint32_t o = 0; o < outer.count; o++) {
        const struct trk_step step = trk_step_between(middle, grid[outer.indices[o]]);
        scratch->outer_dr_cm[o] = step.dr_cm;
        scratch->outer_dz_cm[o] = step.dz_cm;
    }
    for (uint32_t first = 0; first < outer.count; first += TRK_SIMD_WIDTH)
        for (uint32_t i = 0; i < inner.count; i++) {
            uint32_t passed = test_alignment(scratch, first, trk_step_between(grid[inner.indices[i]], middle),
                                             max_kink_squared) &
                              trk_first_lanes(outer.count - first);
            do { /* runs once even if none passed, because that branch is hard to predict */
                const uint32_t lane = (uint32_t)__builtin_ctz(passed | 1U << (TRK_SIMD_WIDTH - 1));
                queue->candidates[queue->count] =
                    (struct candidate){inner.indices[i], index, outer.indices[first + lane]};
                queue->count += passed != 0;
                passed &= passed - 1;
            } while (passed != 0);
            if (queue->count >= QUEUED_CANDIDATES && !test_candidates(view, queue))
                return false;
        }
    return true;
}

TRK_WIDE_VECTORS static void search_middle_hits(const struct trk_event_view *view,
                                                struct trk_triplet_scratch *scratch,
                                                struct candidate_queue *queue, uint32_t first,
                                                uint32_t middle_count)
{
    struct trk_doublet_search *search = &scratch->search;
    struct far_ends inner = {search->inner.doublets, 0}, outer = {search->outer.doublets, 0};
    bool has_room = trk_doublet_search_run(search, view, first, middle_count);
    for (uint32_t middle_index = 0; has_room && middle_index < middle_count; middle_index++) {
        inner = (struct far_ends){inner.indices + inner.count, search->inner.doublet_counts[middle_index]};
        outer = (struct far_ends){outer.indices + outer.count, search->outer.doublet_counts[middle_index]};
        has_room = queue_candidates(view, scratch, queue, inner, first + middle_index, outer);
    }
}

void trk_cpu_find_triplets(const struct trk_event_view *view, struct trk_triplet_scratch *scratch)
{
    const uint32_t *bin_ends = view->bin_ends;
    struct candidate_queue queue = {0};
    trk_doublet_search_start_event(&scratch->search, view);
    for (uint32_t zr_bin = 0; zr_bin < view->params->zr_bins; zr_bin++) {
        const struct trk_search_list *list = &view->params->search_lists[zr_bin];
        const uint32_t end = bin_ends[(zr_bin + 1) * TRK_PHI_BINS - 1];
        if (list->count == 0)
            continue;
        trk_doublet_search_start_zr_bin(&scratch->search, list);
        for (uint32_t first = trk_bin_begin(bin_ends, zr_bin * TRK_PHI_BINS); first < end;
             first += TRK_MIDDLE_HITS)
            search_middle_hits(view, scratch, &queue, first, trk_min_u32(end - first, TRK_MIDDLE_HITS));
    }
    test_candidates(view, &queue);
}
