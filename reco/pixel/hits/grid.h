/* Numbers an event's hits and sorts them into the grid. */
#ifndef RECO_PIXEL_HITS_GRID_H
#define RECO_PIXEL_HITS_GRID_H

#include <assert.h>

#include "reco/pixel/hits/cpe.h"

/* Clustering has left the number of hits of each module. */
TRK_BLOCK_INLINE void trk_number_hits(struct trk_event_state *state)
{
    TRK_BLOCK_FOR (m, TRK_MODULES)
        state->module_first_number[m] = state->module_hits[m];
    trk_block_scan(state->module_first_number, TRK_MODULES);
}

enum {
    TRK_GRID_BLOCK = 1024
};

/* Turns each cell's number of hits into its beginning. For a team of one, or of TRK_GRID_BLOCK, which then
 * needs a single trip to memory. */
TRK_BLOCK_INLINE void trk_lay_out_grid(struct trk_event_state *state)
{
    struct run {
        uint32_t cells[TRK_CELLS / TRK_GRID_BLOCK];
    } __attribute__((aligned(16))) *runs = (struct run *)state->cell_ends;
    static_assert(TRK_GRID_BLOCK * sizeof *runs == sizeof state->cell_ends, "the runs must tile the grid");
    uint32_t total = 0;
    TRK_BLOCK_FOR (r, TRK_GRID_BLOCK) {
        struct run run = runs[r];
        uint32_t hits = 0, team_hits;
        TRK_UNROLL
        for (uint32_t i = 0; i < TRK_COUNT_OF(run.cells); i++)
            hits += run.cells[i];
        uint32_t begin = total + trk_block_prefix(hits, &team_hits);
        total += team_hits;
        TRK_UNROLL
        for (uint32_t i = 0; i < TRK_COUNT_OF(run.cells); i++) {
            const uint32_t cell_hits = run.cells[i];
            run.cells[i] = begin;
            begin += cell_hits;
        }
        runs[r] = run;
    }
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
