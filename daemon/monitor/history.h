/* The recent past, for the status page. Start from {0}. */
#ifndef DAEMON_MONITOR_HISTORY_H
#define DAEMON_MONITOR_HISTORY_H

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

struct trk_history {
    struct trk_history_point points[TRK_HISTORY_POINTS]; /* oldest first */
    uint32_t count;
    struct trk_history_totals last;
};

void trk_history_add(struct trk_history *history, const struct trk_daemon_stats *stats);

#endif
