/* The memory of one frame's work, as the steps of both back ends see it.
 *
 *     chunks of input --survey--> counts, time ranges
 *     for each fragment:  --fill--> charge map --tiles--> pool of clusters
 *     pool --gather--> rows in the order of their peaks --sort--> pool, ready to publish */
#ifndef RECO_TPC_EVENT_FRAME_VIEW_H
#define RECO_TPC_EVENT_FRAME_VIEW_H

#include "reco/tpc/detector/parameters.h"

enum {
    TRK_TPC_CHUNK_DIGITS = 2048,
    TRK_TPC_TILE_BINS = 64,
    TRK_TPC_SLICE_BINS = 64,
    TRK_TPC_MAX_SECTIONS = 65536, /* of digits and pages in a frame */
    /* The shortest fragments make the most. */
    TRK_TPC_MAX_TILES_IN_ROW = TRK_TPC_MAX_BINS / (TRK_TPC_MIN_FRAGMENT_BINS - 2 * TRK_TPC_REACH_BINS),
    /* A cell of the map is its charge, and this bit if it has a digit, be that of no charge. */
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
    struct trk_tpc_span bins; /* from the survey: where its accepted digits lie */
};

struct trk_tpc_fragment {
    struct trk_tpc_span mapped; /* the bins in the charge map */
    struct trk_tpc_span owned;  /* those whose peaks and repeated digits it reports */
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
struct trk_tpc_share {
    uint32_t first, count;
};

/* All that the host needs to know of a frame; zero at its start. */
struct trk_tpc_summary {
    struct trk_tpc_counts counts;
    uint32_t unsupported_cause;
    uint32_t row_clusters[TRK_TPC_ROWS];
    uint8_t noisy[TRK_TPC_PADS];
    uint8_t busy_slices[TRK_TPC_MAX_BINS / TRK_TPC_SLICE_BINS]; /* 0 promises that a slice has no digit */
};

/* The pointers are the device's on CUDA. */
struct trk_tpc_frame_view {
    const struct trk_tpc_parameters *model;
    struct trk_tpc_frame frame;
    const uint8_t *body;
    struct trk_tpc_chunk *chunks;
    uint32_t chunk_count;
    struct trk_tpc_summary *summary;
    struct trk_tpc_pad_history *histories; /* for each pad */
    uint16_t *map;                         /* [bin in the fragment][pad in the sector] */
    struct trk_tpc_share *shares;          /* [tile in the frame][row] */
    uint32_t tile_count;                   /* in a row, so far */
    struct trk_tpc_cluster *pool;
    struct trk_tpc_cluster *gathered;
    uint32_t cluster_capacity; /* of either */
};

#endif
