/* The TPC pipeline's counters and histograms, taken on the host from finished results. */
#pragma once

#include "reco/api/backend.h"
#include "trackd/tpc.h"

enum trk_tpc_series {
    TRK_TPC_SERIES_DIGITS,
    TRK_TPC_SERIES_PAGES,
    TRK_TPC_SERIES_LOST_BLOCKS,
    TRK_TPC_SERIES_CLUSTERS,
    TRK_TPC_SERIES_NOISY_PADS,
    TRK_TPC_SERIES_ROWS,
    TRK_TPC_SERIES_Q_TOT,
    TRK_TPC_SERIES_COUNT
};

/* No series has more bins than there are rows. */
struct trk_tpc_monitor {
    uint64_t bins[TRK_TPC_SERIES_COUNT][TRK_TPC_ROWS];
};

extern const struct trk_series trk_tpc_series_table[TRK_TPC_SERIES_COUNT];

void trk_tpc_observe(void *monitor, const struct trk_run_context *context, const struct trk_batch *batch);
void trk_tpc_read_series(void *monitor, uint32_t series, double *bins);
