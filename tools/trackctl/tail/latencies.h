/* A histogram of latencies whose buckets are under 1% wide. Start from {0}. */
#ifndef TOOLS_TRACKCTL_TAIL_LATENCIES_H
#define TOOLS_TRACKCTL_TAIL_LATENCIES_H

#include <stdint.h>

#define TRK_LATENCY_STEP_BITS 7 /* buckets between two powers of two */
#define TRK_LATENCY_BUCKETS ((64 - TRK_LATENCY_STEP_BITS + 1) << TRK_LATENCY_STEP_BITS)

struct trk_latencies {
    uint64_t count, max_ns;
    uint64_t buckets[TRK_LATENCY_BUCKETS];
};

void trk_latencies_add(struct trk_latencies *latencies, uint64_t latency_ns);
void trk_latencies_merge(struct trk_latencies *total, const struct trk_latencies *part);
/* Rounded up, never down; 0 if there are none. */
double trk_latencies_quantile_ms(const struct trk_latencies *latencies, double quantile);

#endif
