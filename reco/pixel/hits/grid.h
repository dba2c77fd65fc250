/* Numbers an event's hits and sorts them into the grid. */
#ifndef RECO_PIXEL_HITS_GRID_H
#define RECO_PIXEL_HITS_GRID_H

#include "reco/pixel/hits/cpe.h"

/* Clustering has left the number of hits of each module. */
TRK_BLOCK_INLINE void trk_number_hits(struct trk_event_state *state)
{
    TRK_BLOCK_FOR (m, TRK_MODULES)
        state->module_first_number[m] = state->module_hits[m];
    trk_block_scan(state->module_first_number, TRK_MODULES);
}

TRK_BLOCK_INLINE void trk_place_hit(const struct trk_event_view *work, uint32_t hit)
{
    const struct trk_hit_triplets no_links = {TRK_NONE, TRK_NONE, 0};
    const struct trk_point point = work->points[hit];
    work->grid[trk_fetch_add(&work->state->cell_ends[trk_point_cell(point)], 1)] = point;
    work->hit_links[hit] = no_links;
    work->best_bids[hit] = 0;
    work->hit_owners[hit] = TRK_NONE;
}

#endif
