/* Reads the body of a TPC result, which may have come from the network. */
#ifndef RECO_TPC_OUTPUT_RESULT_H
#define RECO_TPC_OUTPUT_RESULT_H

#include "trackd/codec.h"
#include "trackd/tpc.h"

/* What the body lacks is zero. The rows never claim more clusters than there are. */
struct trk_tpc_result {
    struct trk_tpc_counts counts;
    uint32_t row_clusters[TRK_TPC_ROWS];
    struct trk_section clusters;
};

struct trk_tpc_result trk_tpc_result_of(struct trk_bytes body);

/* One row after the other. Start from {0}. */
struct trk_tpc_cursor {
    uint32_t row;
    struct trk_tpc_cluster cluster;
    uint64_t taken, row_start;
};

/* Moves the cursor to the next cluster; false after the last. */
bool trk_tpc_next_cluster(const struct trk_tpc_result *result, struct trk_tpc_cursor *cursor);

#endif
