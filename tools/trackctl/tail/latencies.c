#include "tools/trackctl/tail/totals.h"

#define STEPS (UINT64_C(1) << TRK_LATENCY_STEP_BITS)

void trk_latencies_add(struct trk_latencies *latencies, uint64_t latency_ns)
{
    uint64_t shift = 63U - (unsigned)__builtin_clzll(latency_ns | STEPS) - TRK_LATENCY_STEP_BITS;
    latencies->buckets[shift * STEPS + (latency_ns >> shift)]++;
    latencies->count++;
    latencies->max_ns = latency_ns > latencies->max_ns ? latency_ns : latencies->max_ns;
}

double trk_latencies_quantile_ms(const struct trk_latencies *latencies, double quantile)
{
    uint64_t bucket = 0;
    for (uint64_t seen = latencies->buckets[0]; (double)seen < quantile * (double)latencies->count;)
        seen += latencies->buckets[++bucket];
    uint64_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    uint64_t upper_ns = ((bucket - shift * STEPS + 1) << shift) - 1;
    return (double)(upper_ns < latencies->max_ns ? upper_ns : latencies->max_ns) * 1e-6;
}
