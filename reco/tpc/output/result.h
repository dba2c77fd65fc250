/* Writes and reads the body of a TPC result. */
#pragma once

#include "reco/api/backend.h"
#include "trackd/tpc.h"

/* A result up to its first cluster. */
struct trk_tpc_result_head {
    struct trk_section_header result_header;
    struct trk_result_record result;
    struct trk_section_header counts_header;
    struct trk_tpc_counts counts;
    struct trk_section_header rows_header;
    uint32_t row_clusters[TRK_TPC_ROWS];
    struct trk_section_header clusters_header;
};

uint64_t trk_tpc_output_bytes(const struct trk_engine_options *options);

/* Gives the batch's event a result that starts with `head`, and advances *used_bytes of the batch's output.
 * Returns where the clusters go, or NULL if memory ran out. */
struct trk_tpc_cluster *trk_tpc_write_result(struct trk_batch *batch, uint32_t index,
                                             const struct trk_tpc_result_head *head, uint64_t *used_bytes);

/* The body may come from the network, so missing sections read as zero and the rows' counts are capped at the
 * clusters that are present. */
struct trk_tpc_result {
    struct trk_tpc_counts counts;
    uint32_t row_clusters[TRK_TPC_ROWS];
    struct trk_section clusters;
};

struct trk_tpc_result trk_tpc_result_of(struct trk_bytes body);

/* Iterates over the clusters, row by row. Start from {0}. */
struct trk_tpc_cursor {
    uint32_t row;
    struct trk_tpc_cluster cluster;
    uint64_t taken, row_start;
};

/* Moves the cursor to the next cluster; false after the last. */
bool trk_tpc_next_cluster(const struct trk_tpc_result *result, struct trk_tpc_cursor *cursor);
