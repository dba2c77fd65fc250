/* Sizes and places the arrays of a frame view in a stream's memory. */
#pragma once

#include "reco/api/batch.h"
#include "reco/base/arena.h"
#include "reco/tpc/event/frame_view.h"

static inline uint64_t trk_tpc_chunk_capacity(const struct trk_engine_options *options)
{
    /* Only the last chunk of a section can be smaller than a page. */
    return options->capacity.input_bytes / TRK_TPC_PAGE_BYTES + TRK_TPC_MAX_SECTIONS;
}

/* Leaves out the body, which the CPU reads in place. */
static inline void trk_tpc_lay_out(struct trk_tpc_frame_view *view, struct trk_arena *arena,
                                   const struct trk_engine_options *options)
{
    /* Each cluster has a digit of its own, and each digit takes more than a byte. */
    uint64_t input_bytes = options->capacity.input_bytes;
    view->cluster_capacity =
        input_bytes < TRK_TPC_MAX_CLUSTERS ? (uint32_t)input_bytes : TRK_TPC_MAX_CLUSTERS;
    TRK_ARENA_ARRAY(arena, view->chunks, trk_tpc_chunk_capacity(options));
    TRK_ARENA_ARRAY(arena, view->page_table, trk_tpc_page_table_size(input_bytes / TRK_TPC_PAGE_BYTES));
    TRK_ARENA_ARRAY(arena, view->run_starts, input_bytes / TRK_TPC_PAGE_BYTES * TRK_TPC_PAGE_RUNS);
    TRK_ARENA_ARRAY(arena, view->summary, 1);
    TRK_ARENA_ARRAY(arena, view->histories, TRK_TPC_PADS);
    TRK_ARENA_ARRAY(arena, view->map, TRK_TPC_MAX_FRAGMENT_BINS * TRK_TPC_PADS);
    TRK_ARENA_ARRAY(arena, view->tile_clusters, TRK_TPC_MAX_TILES_IN_ROW * TRK_TPC_ROWS);
    TRK_ARENA_ARRAY(arena, view->pool, view->cluster_capacity);
    TRK_ARENA_ARRAY(arena, view->gathered, view->cluster_capacity);
}
