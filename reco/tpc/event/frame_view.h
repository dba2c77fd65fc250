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
    TRK_TPC_PAGE_RUNS = 128, /* the blocks of a page are decoded in at most this many runs, side by side */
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
    uint32_t page_index; /* among the frame's pages */
    /* Set by indexing. */
    struct trk_tpc_span bins; /* where its accepted digits lie */
    uint32_t block_count;     /* accepted, in a page of version 3 or 4 */
    uint32_t tail_page;       /* the offset of the page that its last block runs on into, or 0 */
};

/* One place in a stream of pages; see input/page_table.h. */
struct trk_tpc_page_entry {
    uint32_t key; /* 0 if the entry is free */
    uint32_t flags;
    uint32_t tail_page; /* the offset of the page here, if it starts with a tail; otherwise 0 */
};

/* A power of two. A page makes at most three entries. */
static inline uint32_t trk_tpc_page_table_size(uint64_t page_count)
{
    uint32_t size = 1;
    while (size < 4 * page_count)
        size *= 2;
    return size;
}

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
    uint32_t pages_with_samples;
    uint32_t unsupported_pages;
    uint32_t unsupported_causes;                /* a bit for each */
    uint32_t orbit_streams[TRK_TPC_MAX_ORBITS]; /* a bit for each stream that has a page in the orbit */
    uint32_t stream_orbits;                     /* the number of those bits */
    uint32_t counter_runs;                      /* of consecutive page counters; without gaps, as many */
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
    uint32_t chunk_count, page_count;
    struct trk_tpc_page_entry *page_table;
    uint32_t page_table_size;
    uint64_t page_table_seed; /* new for each frame, so that no input always collides; it changes no result */
    uint16_t *run_starts;     /* [page][TRK_TPC_PAGE_RUNS] */
    struct trk_tpc_summary *summary;
    struct trk_tpc_pad_history *histories;    /* for each pad */
    uint16_t *map;                            /* [bin in the fragment][pad in the sector] */
    struct trk_tpc_pool_range *tile_clusters; /* [tile in the frame][row] */
    uint32_t tile_count;                      /* in a row, so far */
    struct trk_tpc_cluster *pool;
    struct trk_tpc_cluster *gathered;
    uint32_t cluster_capacity; /* of `pool` and of `gathered` */
};
