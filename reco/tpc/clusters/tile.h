/* Finds the clusters in the charge map, one tile at a time, for C and CUDA.
 *
 * A tile is one pad row over 64 time bins, plus 8 bins on either side and two empty pads at each end. It
 * stays in a block's shared memory or a core's cache through all steps, so the map is read once and only
 * clusters are written. Each step reads neighbouring bins, so it is valid in fewer extra bins than the step
 * before:
 *
 *     step             bins read on either side   extra bins that it covers
 *     load             0                          8
 *     find peaks       1                          7
 *     suppress noise   3                          4
 *     share charges    2                          2
 *     cut and pack     2                          0
 *
 * The lists keep the order of the cells, so a tile's clusters are ordered by the time bin of their peaks.
 * Each tile reserves space in the pool when it finishes. Once the pool is full, clusters are only counted,
 * and the frame is refused. */
#pragma once

#include "reco/base/block.h"
#include "reco/base/exact_math.h"
#include "reco/tpc/clusters/cluster.h"
#include "reco/tpc/event/frame_view.h"

enum {
    TRK_TPC_MARGIN_PADS = 2,
    TRK_TPC_TILE_LINES = TRK_TPC_TILE_BINS + 2 * TRK_TPC_REACH_BINS,
    TRK_TPC_TILE_CELLS = TRK_TPC_TILE_LINES * (TRK_TPC_MAX_ROW_PADS + 2 * TRK_TPC_MARGIN_PADS),
    TRK_TPC_TILE_PEAKS = TRK_TPC_TILE_LINES * TRK_TPC_MAX_ROW_PADS / 4, /* no two touch */
};

struct trk_tpc_tile {
    uint16_t cells[TRK_TPC_TILE_CELLS];
    uint8_t cell_flags[TRK_TPC_TILE_CELLS] __attribute__((aligned(4)));
    uint16_t list[TRK_TPC_TILE_PEAKS]; /* cell indices: first of peaks, then of survivors, then of clusters */
    uint32_t pool_first;
};

struct trk_tpc_tile_shape {
    uint32_t row, pads;
    int stride;
    struct trk_tpc_span owned;
};

struct trk_tpc_cell_range {
    uint32_t first, count;
};

/* The cells of the tile's own bins, and of `more_bins` on either side. */
TRK_BLOCK_INLINE struct trk_tpc_cell_range trk_tpc_cells_within(struct trk_tpc_tile_shape shape,
                                                                uint32_t more_bins)
{
    struct trk_tpc_cell_range range = {(TRK_TPC_REACH_BINS - more_bins) * shape.stride,
                                       (shape.owned.end - shape.owned.begin + 2 * more_bins) * shape.stride};
    return range;
}

TRK_BLOCK_INLINE bool trk_tpc_range_has(struct trk_tpc_cell_range range, uint32_t cell)
{
    return cell >= range.first && cell < range.first + range.count;
}

/* A warp takes a time bin at a time. Returns whether the tile has any digit. */
TRK_BLOCK_INLINE bool trk_tpc_load_tile(struct trk_tpc_tile *__restrict tile, struct trk_tpc_tile_shape shape,
                                        const struct trk_tpc_frame_view *view, struct trk_tpc_span mapped)
{
    TRK_BLOCK_FOR (i, trk_tpc_cells_within(shape, TRK_TPC_REACH_BINS).count) {
        tile->cells[i] = 0;
        tile->cell_flags[i] = 0;
    }
    trk_block_sync(); /* the zeros are there before anything replaces them */

    const uint32_t lanes = TRK_ON_GPU_ELSE(32, 1);
    const uint32_t first_pad = view->parameters->geometry.row_first_pad[shape.row];
    const uint8_t *noisy = view->summary->noisy + first_pad;
    const uint32_t first_bin = trk_max_u32(shape.owned.begin, TRK_TPC_REACH_BINS) - TRK_TPC_REACH_BINS;
    const uint32_t end_bin = trk_min_u32(shape.owned.end + TRK_TPC_REACH_BINS, mapped.end);
    uint16_t seen = 0;
    for (uint32_t bin = first_bin + trk_thread_index() / lanes; bin < end_bin;
         bin += trk_block_size() / lanes) {
        const uint16_t *source = view->map + (bin - mapped.begin) * TRK_TPC_PADS + first_pad;
        const uint32_t start =
            (bin + TRK_TPC_REACH_BINS - shape.owned.begin) * shape.stride + TRK_TPC_MARGIN_PADS;
        uint16_t *cells = tile->cells + start;
        uint8_t *cell_flags = tile->cell_flags + start;
        for (uint32_t pad = trk_thread_index() % lanes; pad < shape.pads; pad += lanes) {
            uint16_t cell = source[pad];
            uint16_t charge = cell & TRK_TPC_MAX_CHARGE;
            seen |= cell;
            cells[pad] = charge;
            cell_flags[pad] = (uint8_t)((cell != 0) * TRK_TPC_CELL_DIGIT |
                                        ((charge != 0) & (noisy[pad] == 0)) * TRK_TPC_CELL_USABLE);
        }
    }
    return trk_block_any(seen != 0);
}

/* Lists the peaks. Each thread compacts a stretch of cells, so that one scan serves the whole tile. */
TRK_BLOCK_INLINE uint32_t trk_tpc_find_peaks(struct trk_tpc_tile *tile, struct trk_tpc_tile_shape shape,
                                             const struct trk_tpc_cuts *cuts)
{
    const struct trk_tpc_cell_range range = trk_tpc_cells_within(shape, 7);
    /* The first cell and the last are in the margin, and lack a neighbour. */
    uint8_t *cell_flags = tile->cell_flags + range.first + 1;
    const uint16_t *cells = tile->cells + range.first + 1;
    TRK_BLOCK_FOR (i, range.count - 2)
        cell_flags[i] |=
            (trk_tpc_is_peak(cuts, cells + i, shape.stride) & ((cell_flags[i] & TRK_TPC_CELL_USABLE) != 0)) *
            TRK_TPC_CELL_PEAK;
    trk_block_sync(); /* all peaks are marked */

    const uint32_t stretch = (range.count + trk_block_size() - 1) / trk_block_size();
    const uint32_t begin = range.first + trk_thread_index() * stretch;
    const uint32_t end = trk_min_u32(begin + stretch, range.first + range.count);
    uint32_t own_count = 0;
    uint32_t count;
    for (uint32_t cell = begin; cell < end; cell++)
        own_count += (tile->cell_flags[cell] & TRK_TPC_CELL_PEAK) != 0;
    uint32_t place = trk_block_prefix(own_count, &count);
    for (uint32_t cell = begin; cell < end; cell++)
        if (tile->cell_flags[cell] & TRK_TPC_CELL_PEAK)
            tile->list[place++] = (uint16_t)cell;
    trk_block_sync(); /* the list is whole */
    return count;
}

enum trk_tpc_filter {
    TRK_TPC_SURVIVORS,
    TRK_TPC_CLUSTERS,
};

TRK_BLOCK_INLINE bool trk_tpc_keeps(const struct trk_tpc_tile *tile, struct trk_tpc_tile_shape shape,
                                    const struct trk_tpc_cuts *cuts, enum trk_tpc_filter filter,
                                    uint32_t cell)
{
    if (filter == TRK_TPC_SURVIVORS)
        return trk_tpc_range_has(trk_tpc_cells_within(shape, 4), cell) &&
               trk_tpc_survives(cuts, &tile->cells[cell], &tile->cell_flags[cell], shape.stride);
    return trk_tpc_range_has(trk_tpc_cells_within(shape, 0), cell) &&
           trk_tpc_passes_cuts(cuts, trk_tpc_moments_of(&tile->cells[cell], shape.stride));
}

/* Compacts the list in place: entries are read before the compaction's barrier, and only move forward. Adds
 * to *owned_count the entries in the tile's own bins, counted before filtering. */
TRK_BLOCK_INLINE uint32_t trk_tpc_filter_list(struct trk_tpc_tile *tile, struct trk_tpc_tile_shape shape,
                                              const struct trk_tpc_cuts *cuts, enum trk_tpc_filter filter,
                                              uint32_t count, uint32_t *owned_count)
{
    uint32_t kept = 0;
    uint32_t owned = 0;
    for (uint32_t first = 0; first < count; first += trk_block_size()) {
        bool listed = first + trk_thread_index() < count;
        uint16_t cell = listed ? tile->list[first + trk_thread_index()] : 0;
        bool keep = listed && trk_tpc_keeps(tile, shape, cuts, filter, cell);
        owned += trk_tpc_range_has(trk_tpc_cells_within(shape, 0), cell);
        uint32_t place = trk_block_compact(keep, &kept);
        if (keep)
            tile->list[place] = cell;
    }
    trk_block_prefix(owned, &owned); /* also the barrier after which the list is whole */
    if (trk_thread_index() == 0)
        trk_fetch_add(owned_count, owned);
    return kept;
}

TRK_BLOCK_INLINE void trk_tpc_add_share(struct trk_tpc_tile *tile, uint32_t cell)
{
#ifdef __CUDACC__
    /* The hardware has no 8-bit atomics. */
    atomicAdd((uint32_t *)tile->cell_flags + cell / 4, TRK_TPC_ONE_SHARE << cell % 4 * 8);
#else
    tile->cell_flags[cell] += TRK_TPC_ONE_SHARE;
#endif
}

/* Each survivor counts itself in the digits of one ring; ring 1 includes its own cell. There are far fewer
 * survivors than digits, so this is quicker than a search from each digit. Synchronises. */
TRK_BLOCK_INLINE void trk_tpc_claim_shares(struct trk_tpc_tile *tile, int stride, uint32_t survivor_count,
                                           int ring)
{
    TRK_BLOCK_FOR (i, survivor_count) {
        const uint32_t peak = tile->list[i];
        TRK_UNROLL
        for (int b = -ring; b <= ring; b++) {
            TRK_UNROLL
            for (int a = -ring; a <= ring; a++) {
                const uint32_t cell = peak + (uint32_t)(b * stride + a);
                if (ring == 1 && (tile->cell_flags[cell] & TRK_TPC_CELL_DIGIT)) {
                    tile->cells[cell] |= TRK_TPC_NEAR; /* all writers agree on the value */
                    trk_tpc_add_share(tile, cell);
                } else if (trk_tpc_in_ring_2(a, b) &&
                           trk_tpc_shares_from_beyond(&tile->cells[peak], &tile->cell_flags[peak], stride, a,
                                                      b)) {
                    trk_tpc_add_share(tile, cell);
                }
            }
        }
    }
    trk_block_sync();
}

/* Turns charges into weights. */
TRK_BLOCK_INLINE void trk_tpc_share_charges(struct trk_tpc_tile *tile, struct trk_tpc_tile_shape shape,
                                            uint32_t survivor_count)
{
    trk_tpc_claim_shares(tile, shape.stride, survivor_count, 1);
    trk_tpc_claim_shares(tile, shape.stride, survivor_count, 2);
    const struct trk_tpc_cell_range range = trk_tpc_cells_within(shape, 2);
    TRK_BLOCK_FOR (i, range.count) {
        const uint32_t cell = range.first + i, shares = tile->cell_flags[cell] / TRK_TPC_ONE_SHARE;
        if (shares > 1)
            tile->cells[cell] = trk_tpc_shared_cell(tile->cells[cell], shares);
    }
    trk_block_sync(); /* all weights are there */
}

/* Writes the listed clusters to the pool, and returns the index of the first. */
TRK_BLOCK_INLINE uint32_t trk_tpc_pack_clusters(struct trk_tpc_tile *tile, struct trk_tpc_tile_shape shape,
                                                const struct trk_tpc_frame_view *view, uint32_t count)
{
    if (trk_thread_index() == 0) {
        tile->pool_first = trk_fetch_add(&view->summary->counts.clusters, count);
        trk_fetch_add(&view->summary->row_clusters[shape.row], count);
    }
    trk_block_sync(); /* all can read pool_first */
    const uint32_t place = tile->pool_first;
    TRK_BLOCK_FOR (i, place + count <= view->cluster_capacity ? count : 0) {
        uint32_t cell = tile->list[i];
        view->pool[place + i] = trk_tpc_pack(trk_tpc_moments_of(&tile->cells[cell], shape.stride),
                                             cell % shape.stride - TRK_TPC_MARGIN_PADS, shape.pads,
                                             shape.owned.begin + cell / shape.stride - TRK_TPC_REACH_BINS);
    }
    return place;
}

/* Every thread of a block calls this, on tile `index` of the row in this fragment. */
TRK_BLOCK_INLINE void trk_tpc_find_in_tile(struct trk_tpc_tile *tile, const struct trk_tpc_frame_view *view,
                                           struct trk_tpc_fragment fragment, uint32_t row, uint32_t index)
{
    const struct trk_tpc_cuts cuts = view->parameters->cuts;
    const uint32_t pads = trk_tpc_row_pads(&view->parameters->geometry, row);
    const uint32_t begin = fragment.owned.begin + index * TRK_TPC_TILE_BINS;
    const struct trk_tpc_tile_shape shape = {
        row,
        pads,
        (int)pads + 2 * TRK_TPC_MARGIN_PADS,
        {begin, trk_min_u32(begin + TRK_TPC_TILE_BINS, fragment.owned.end)}};
    struct trk_tpc_counts *counts = &view->summary->counts;
    struct trk_tpc_pool_range range = {0, 0};
    if (trk_tpc_load_tile(tile, shape, view, fragment.mapped)) {
        uint32_t count = trk_tpc_find_peaks(tile, shape, &cuts);
        count = trk_tpc_filter_list(tile, shape, &cuts, TRK_TPC_SURVIVORS, count, &counts->peaks);
        trk_tpc_share_charges(tile, shape, count);
        range.count =
            trk_tpc_filter_list(tile, shape, &cuts, TRK_TPC_CLUSTERS, count, &counts->surviving_peaks);
        range.first = trk_tpc_pack_clusters(tile, shape, view, range.count);
    }
    if (trk_thread_index() == 0)
        view->tile_clusters[(fragment.first_tile + index) * TRK_TPC_ROWS + row] = range;
}
