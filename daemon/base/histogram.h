/* A histogram of durations that any thread may add to and read. Start from {0}. */
#ifndef DAEMON_BASE_HISTOGRAM_H
#define DAEMON_BASE_HISTOGRAM_H

#include <stdatomic.h>

#include "daemon/base/stats.h"

struct trk_live_histogram {
    _Atomic uint64_t counts[TRK_DURATION_BUCKETS];
    _Atomic uint64_t sum_ns;
};

static inline void trk_histogram_add(struct trk_live_histogram *histogram, uint64_t duration_ns)
{
    size_t bucket = 0;
    while (duration_ns > trk_duration_bounds_ns[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_ns += duration_ns;
}

static inline struct trk_duration_histogram trk_histogram_read(const struct trk_live_histogram *histogram)
{
    struct trk_duration_histogram copy = {.sum_ns = histogram->sum_ns};
    for (size_t bucket = 0; bucket < TRK_DURATION_BUCKETS; bucket++)
        copy.counts[bucket] = histogram->counts[bucket];
    return copy;
}

#endif
