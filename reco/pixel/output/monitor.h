/* The pixel pipeline's counters and histograms, taken on the host from finished batches. */
#pragma once

#include "reco/api/backend.h"
#include "reco/pixel/event/results.h"

#include "trackd/pixel.h"

enum trk_pixel_series_id {
    TRK_PIXEL_SERIES_HITS,
    TRK_PIXEL_SERIES_TRACKS,
    TRK_PIXEL_SERIES_VERTICES,
    TRK_PIXEL_SERIES_FED_ERRORS,
    TRK_PIXEL_SERIES_BEAM_FITTED,
    TRK_PIXEL_SERIES_BEAM_CONFIGURED,
    TRK_PIXEL_SERIES_MODULES,
    TRK_PIXEL_SERIES_TRACK_PT,
    TRK_PIXEL_SERIES_TRACK_ETA,
    TRK_PIXEL_SERIES_TRACK_PHI,
    TRK_PIXEL_SERIES_VERTEX_Z,
    TRK_PIXEL_SERIES_COUNT
};

enum {
    TRK_PIXEL_HISTOGRAMS = TRK_PIXEL_SERIES_COUNT - TRK_PIXEL_SERIES_TRACK_PT,
    TRK_PIXEL_HISTOGRAM_BINS = 60,
    TRK_PIXEL_WINDOW_EVENTS = 5000,
};

extern const struct trk_series trk_pixel_series[TRK_PIXEL_SERIES_COUNT];

/* Starts zeroed. Histograms see only sampled events. The beam fit and the map cover the last full window and
 * the open one, and start again when the setup changes. */
struct trk_pixel_monitor {
    uint64_t hits, tracks, vertices;
    uint64_t errors[TRK_FED_ERROR_TYPE_END];
    uint64_t next_sample_ns;
    uint64_t histograms[TRK_PIXEL_HISTOGRAMS][TRK_PIXEL_HISTOGRAM_BINS];
    struct trk_result_record setup;
    struct trk_beam_spot beam;
    struct trk_module_map map; /* empty before the first batch; judged only when it is read */
    uint32_t open_window;
    struct trk_pixel_window {
        uint64_t events;
        struct trk_pixel_sums sums;
        uint64_t module_hits[TRK_MAX_MODULES];
    } windows[2];
};

void trk_pixel_observe(void *monitor, const struct trk_run_context *context, const struct trk_batch *batch);
void trk_pixel_read_series(void *monitor, uint32_t series, double *bins);
void trk_pixel_read_map(void *monitor, struct trk_module_map *map);
bool trk_pixel_print_calibration(void *monitor, FILE *file, struct trk_error *error);
