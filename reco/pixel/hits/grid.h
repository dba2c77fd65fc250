/* Numbers an event's hits and sorts them into the grid. */
#pragma once

#include "reco/pixel/hits/cpe.h"

/* Gives each module the published number of its first hit, from the counts that clustering left. */
TRK_BLOCK_INLINE void trk_number_hits(struct trk_event_state *state)
{
    TRK_BLOCK_FOR (m, TRK_MODULES)
        state->module_first_number[m] = state->module_hits[m];
    trk_block_scan(state->module_first_number, TRK_MODULES);
}

TRK_BLOCK_INLINE void trk_place_hit(const struct trk_event_view *view, uint32_t hit)
{
    const struct trk_hit_triplets no_triplets = {TRK_NONE, TRK_NONE, 0};
    const struct trk_space_point point = view->space_points[hit];
    view->grid[trk_fetch_add(&view->state->bin_ends[trk_grid_bin_of(point)], 1)] = point;
    view->hit_triplets[hit] = no_triplets;
    view->best_claims[hit] = 0;
    view->track_of_hit[hit] = TRK_NONE;
}
