/* The pixel pipeline's counters and histograms, taken on the host from finished batches. */
#pragma once

#include "reco/api/batch.h"
#include "reco/pixel/event/results.h"
#include "reco/pixel/output/beam_fit.h"
#include "trackd/pixel.h"

enum trk_pixel_series_id {
    TRK_PIXEL_SERIES_HITS,
    TRK_PIXEL_SERIES_TRACKS,
    TRK_PIXEL_SERIES_VERTICES,
    TRK_PIXEL_SERIES_FED_ERRORS,
    TRK_PIXEL_SERIES_BEAM_FITTED,
    TRK_PIXEL_SERIES_BEAM_CONFIGURED,
    TRK_PIXEL_SERIES_MODULE_HITS,
    TRK_PIXEL_SERIES_TRACK_PT,
    TRK_PIXEL_SERIES_TRACK_ETA,
    TRK_PIXEL_SERIES_TRACK_PHI,
    TRK_PIXEL_SERIES_VERTEX_Z,
    TRK_PIXEL_SERIES_COUNT
};

enum {
    TRK_PIXEL_HISTOGRAMS = TRK_PIXEL_SERIES_COUNT - TRK_PIXEL_SERIES_TRACK_PT,
    TRK_PIXEL_HISTOGRAM_BINS = 60,
};

extern const struct trk_series trk_pixel_series[TRK_PIXEL_SERIES_COUNT];

/* Starts zeroed. Totals count every event; histograms and the beam fit see only sampled events. */
struct trk_pixel_monitor {
    uint64_t tracks, vertices;
    uint64_t module_hits[TRK_CMS_MODULES];
    uint64_t errors[TRK_FED_ERROR_TYPE_END];
    uint64_t next_sample_ns;
    uint64_t histograms[TRK_PIXEL_HISTOGRAMS][TRK_PIXEL_HISTOGRAM_BINS];
    bool knows_beam;
    struct trk_beam_spot beam;
    struct trk_beam_fit beam_fit;
};

void trk_pixel_observe(struct trk_pixel_monitor *monitor, const struct trk_conditions *conditions,
                       const struct trk_batch *batch);
void trk_pixel_read_series(const void *monitor, uint32_t series, double *bins);
