/* What the threads of the data path have in common. */
#pragma once

#include <stdatomic.h>

#include "daemon/base/stats.h"

/* A histogram of durations that any thread may add to and read. */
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

enum trk_phase {
    TRK_PHASE_RUNNING,
    TRK_PHASE_DRAINING,   /* inputs take what has already arrived, and stop */
    TRK_PHASE_ABANDONING, /* the drain is out of time: what is left is dropped and counted */
};

struct trk_path_state {
    const struct trk_daemon_settings *settings;
    const struct trk_pipeline *pipeline;
    struct trk_batch_capacity capacity;
    uint64_t incarnation;
    uint64_t started_ns;
    _Atomic enum trk_phase phase;
    /* Timeouts on data use this clock. It pauses while the inputs wait for a batch or the process is stopped.
     */
    _Atomic uint64_t clock_ns;
    struct trk_live_histogram batch_time;
    struct trk_live_histogram latency;
};
