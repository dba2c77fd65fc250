/* Numbers an event's hits and sorts them into the grid. */
#pragma once

#include "reco/pixel/hits/cpe.h"

/* Gives each module the published number of its first hit, from the counts that clustering left. */
TRK_BLOCK_INLINE void trk_number_hits(const struct trk_event_view *view)
{
    const uint32_t modules = view->params->conditions.module_count;
    TRK_BLOCK_FOR (m, modules)
        view->module_first_number[m] = view->module_hits[m];
    trk_block_scan(view->module_first_number, modules);
}

/* Few hits extend their column, so looking first saves most of the atomic updates. */
TRK_BLOCK_INLINE void trk_extend_column(struct trk_column_extent *extent, uint32_t across_units)
{
    const struct trk_column_extent before = *extent;
    if (across_units > before.highest)
        trk_fetch_max(&extent->highest, across_units);
    if (TRK_KEY_ACROSS_MASK - across_units > before.inverted_lowest)
        trk_fetch_max(&extent->inverted_lowest, TRK_KEY_ACROSS_MASK - across_units);
}

TRK_BLOCK_INLINE void trk_place_hit(const struct trk_event_view *view, uint32_t hit)
{
    const struct trk_hit_triplets no_triplets = {0, 0};
    const struct trk_space_point point = view->space_points[hit];
    if (view->state->noisy_hits == 0 || !trk_module_is_noisy(view, view->hits[hit].module)) {
        const struct trk_grid_place place = trk_grid_place_of(view->params, point);
        const uint32_t index = trk_fetch_add(&view->bin_ends[place.bin], 1);
        trk_extend_column(&view->column_extents[place.column], place.key & TRK_KEY_ACROSS_MASK);
        view->grid[index] = point;
        view->grid_keys[index] = place.key;
    }
    view->hit_triplets[hit] = no_triplets;
    view->best_claims[hit] = 0;
    view->track_of_hit[hit] = TRK_NONE;
}
