/* The arrays of one time frame, as the stages of both back ends see them. A frame is too long for one charge
 * map, so it is processed in overlapping fragments.
 *
 *     input:     chunks of digits and pages -> counts and time ranges -> a fragment's charge map
 *     clusters:  charge map -> cluster pool, tile by tile
 *     output:    cluster pool -> rows in the order of their peaks -> sorted rows */
#pragma once

#include "reco/tpc/detector/parameters.h"

enum {
    TRK_TPC_CHUNK_DIGITS = 2048,
    TRK_TPC_TILE_BINS = 64,
    TRK_TPC_SLICE_BINS = 64,
    TRK_TPC_MAX_SECTIONS = 65536, /* of digits and pages in a frame */
    /* The shortest fragments give the most tiles. */
    TRK_TPC_MAX_TILES_IN_ROW = TRK_TPC_MAX_BINS / (TRK_TPC_MIN_FRAGMENT_BINS - 2 * TRK_TPC_REACH_BINS),
    /* A cell of the map holds its charge, plus this bit if it has a digit, even one of zero charge. */
    TRK_TPC_CELL_FILLED = 0x8000,
};

/* Time bins from `begin` up to but not including `end`. */
struct trk_tpc_span {
    uint32_t begin, end;
};

TRK_INLINE bool trk_tpc_span_has(struct trk_tpc_span span, uint32_t bin)
{
    return bin >= span.begin && bin < span.end;
}

/* One page, or up to TRK_TPC_CHUNK_DIGITS digits. */
struct trk_tpc_chunk {
    uint32_t offset;      /* in the event's body */
    uint32_t digit_count; /* 0 for a page */
    uint32_t digit_bytes;
    struct trk_tpc_span bins; /* set by indexing: where its accepted digits lie */
};

struct trk_tpc_fragment {
    struct trk_tpc_span mapped; /* the bins in the charge map */
    struct trk_tpc_span owned;  /* the bins whose peaks and repeated digits it reports */
    uint32_t first_tile;
};

TRK_INLINE uint32_t trk_tpc_tiles_in_row(struct trk_tpc_fragment fragment)
{
    return (fragment.owned.end - fragment.owned.begin + TRK_TPC_TILE_BINS - 1) / TRK_TPC_TILE_BINS;
}

TRK_INLINE size_t trk_tpc_map_bytes(struct trk_tpc_fragment fragment)
{
    return sizeof(uint16_t) * TRK_TPC_PADS * (fragment.mapped.end - fragment.mapped.begin);
}

/* What the noisy-pad search remembers of a pad from one fragment to the next. */
struct trk_tpc_pad_history {
    uint32_t busy_bins, run_bins, longest_run_bins, largest_charge;
};

/* Where a tile's clusters lie in the pool. */
struct trk_tpc_pool_range {
    uint32_t first, count;
};

/* All that the host needs to know of a frame; zero at its start. */
struct trk_tpc_summary {
    struct trk_tpc_counts counts;
    uint32_t unsupported_cause;
    uint32_t row_clusters[TRK_TPC_ROWS];
    uint8_t noisy[TRK_TPC_PADS];
    uint8_t busy_slices[TRK_TPC_MAX_BINS / TRK_TPC_SLICE_BINS]; /* 0 if the slice has no digit */
};

/* On CUDA the pointers are to device memory. */
struct trk_tpc_frame_view {
    const struct trk_tpc_parameters *parameters;
    struct trk_tpc_frame frame;
    const uint8_t *body;
    struct trk_tpc_chunk *chunks;
    uint32_t chunk_count;
    struct trk_tpc_summary *summary;
    struct trk_tpc_pad_history *histories;    /* for each pad */
    uint16_t *map;                            /* [bin in the fragment][pad in the sector] */
    struct trk_tpc_pool_range *tile_clusters; /* [tile in the frame][row] */
    uint32_t tile_count;                      /* in a row, so far */
    struct trk_tpc_cluster *pool;
    struct trk_tpc_cluster *gathered;
    uint32_t cluster_capacity; /* of `pool` and of `gathered` */
};
