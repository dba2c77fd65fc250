#include "pixel/cpu_links.h"

#include "pixel/automaton.h"
#include "pixel/doublet.h"

TRK_INLINE void list_doublets(const struct trk_work *work, const struct trk_search *searches,
                              const struct trk_window *windows, uint32_t search_count,
                              struct trk_point middle, bool outwards, struct trk_doublet_list *list)
{
    const struct trk_common_cuts common = trk_common_cuts_of(work->model);
    uint32_t count = 0;
    for (uint32_t s = 0; s < search_count; s++) {
        const struct trk_window window = windows[s];
        const struct trk_doublet_cuts *cuts = &work->model->doublet_cuts[searches[s].pair];
        for (uint32_t k = 0; k < window.count; k++) {
            const struct trk_point other =
                work->grid[trk_wrap_in_ring(window.begin + k, window.ring_end, window.ring_size)];
            const struct trk_point inner = outwards ? middle : other, outer = outwards ? other : middle;
            const struct trk_step step = trk_step_between(inner, outer);
            list->dr_cm[count] = step.dr_cm;
            list->dz_cm[count] = step.dz_cm;
            list->hits[count] = trk_point_hit(other);
            count += trk_is_doublet(cuts, common, inner, outer);
        }
    }
    list->count = count;
}

static void link_doublets(const struct trk_work *work, const struct trk_link_scratch *scratch,
                          struct trk_point middle)
{
    const struct trk_doublet_list *inner = &scratch->inner, *outer = &scratch->outer;
    const float max_kink_squared = trk_max_kink_squared(work->model, middle);
    struct trk_pixel_counts *counts = &work->state->counts;
    for (uint32_t i = 0; i < inner->count; i++) {
        const struct trk_step step = {inner->dr_cm[i], inner->dz_cm[i]};
        for (size_t first = 0; first < outer->count; first += TRK_LINK_TEST_WIDTH) {
            uint32_t aligned[TRK_LINK_TEST_WIDTH], any = 0;
#pragma GCC unroll 1
            for (size_t k = 0; k < TRK_LINK_TEST_WIDTH; k++) {
                aligned[k] =
                    trk_are_aligned(step, (struct trk_step){outer->dr_cm[first + k], outer->dz_cm[first + k]},
                                    max_kink_squared);
                any |= aligned[k];
            }
            for (size_t k = 0; any && k < TRK_LINK_TEST_WIDTH && first + k < outer->count; k++) {
                const uint32_t most = aligned[k] ? trk_try_link(work, inner->hits[i], trk_point_hit(middle),
                                                                outer->hits[first + k])
                                                 : 0;
                if (most == TRK_NONE)
                    return;
                counts->most_links = trk_max_u32(counts->most_links, most);
            }
        }
    }
}

static void link_middle_hit(const struct trk_work *work, struct trk_link_scratch *scratch,
                            struct trk_point middle)
{
    const struct trk_search_list *list = &work->model->search_lists[trk_point_ring(middle)];
    struct trk_window windows[TRK_MAX_SEARCHES];
    uint32_t inner_neighbours = 0, outer_neighbours = 0;
    if (list->count == 0)
        return;
    for (uint32_t s = 0; s < list->outer_count; s++) {
        windows[s] = trk_window_of(work, &list->searches[s], middle, true);
        outer_neighbours += windows[s].count;
    }
    for (uint32_t s = list->outer_count; s < list->count; s++) {
        windows[s] = trk_window_of(work, &list->searches[s], middle, false);
        inner_neighbours += windows[s].count;
    }
    struct trk_event_state *state = work->state;
    state->counts.most_neighbours =
        trk_max_u32(state->counts.most_neighbours, inner_neighbours + outer_neighbours);
    state->hit_triples += trk_hit_triples(inner_neighbours, outer_neighbours);
    if (trk_limit_passed(work, TRK_LIMIT_LINKS) || inner_neighbours == 0)
        return;

    list_doublets(work, list->searches, windows, list->outer_count, middle, true, &scratch->outer);
    if (scratch->outer.count == 0)
        return;
    list_doublets(work, list->searches + list->outer_count, windows + list->outer_count,
                  list->count - list->outer_count, middle, false, &scratch->inner);
    link_doublets(work, scratch, middle);
}

void trk_cpu_find_links(const struct trk_work *work, struct trk_link_scratch *scratch)
{
    for (uint32_t i = 0; i < work->state->counts.hits; i++)
        link_middle_hit(work, scratch, work->grid[i]);
}
