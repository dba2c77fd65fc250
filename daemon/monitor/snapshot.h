/* The data that the monitor shows, and the writers of its metrics and its page. */
#pragma once

#include <stdio.h>

#include "daemon/base/stats.h"

#define TRK_HISTORY_POINTS 600

/* The interval that ends at uptime_s. Latencies are NaN if it had no event. */
struct trk_history_point {
    double uptime_s;
    double events_per_s, drops_per_s, input_bytes_per_s;
    double busy_fraction;
    double median_latency_s, p99_latency_s;
};

struct trk_history_totals {
    uint64_t uptime_ns, events, drops, input_bytes, busy_ns;
    struct trk_duration_histogram latency;
};

/* The recent past, for the status page. Start from {0}. */
struct trk_history {
    struct trk_history_point points[TRK_HISTORY_POINTS]; /* oldest first */
    uint32_t count;
    struct trk_history_totals last;
};

void trk_history_add(struct trk_history *history, const struct trk_daemon_stats *stats);

struct trk_snapshot {
    struct trk_daemon_stats stats;
    const struct trk_pipeline *pipeline;
    double *bins; /* of all the pipeline's series, end to end */
    struct trk_module_map map;
};

/* Where a series starts in `bins`; series_count gives their whole length. */
static inline size_t trk_first_bin(const struct trk_pipeline *pipeline, uint32_t series)
{
    size_t bins = 0;
    for (uint32_t i = 0; i < series; i++)
        bins += pipeline->series[i].bins;
    return bins;
}

/* Writes the metrics in the Prometheus text format 0.0.4. */
void trk_print_metrics(const struct trk_snapshot *snapshot, FILE *out);

/* The series at an earlier moment. */
struct trk_baseline {
    uint64_t uptime_ns, events;
    double *bins;
};

/* The JSON that page/page.js draws. Histograms count from the baseline. */
void trk_print_page_data(const struct trk_snapshot *snapshot, const struct trk_history *history,
                         const struct trk_baseline *baseline, FILE *out);
