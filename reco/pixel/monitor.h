/* The pixel pipeline's counters and histograms, taken on the host from finished batches. */
#ifndef RECO_PIXEL_MONITOR_H
#define RECO_PIXEL_MONITOR_H

#include "pixel/conditions.h"
#include "trackd/pixel.h"

/* What a back end adds up over a batch, because the results need not hold it. */
struct trk_pixel_tally {
    uint32_t module_hits[TRK_MODULES];
    uint32_t errors[TRK_FED_ERROR_TYPE_END]; /* by type */
};

#endif
