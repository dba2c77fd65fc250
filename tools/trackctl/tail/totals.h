/* What `trackctl tail` has seen, and its closing report. Start from {0}. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A histogram of latencies whose buckets are under 1% wide. Start from {0}. */
#define TRK_LATENCY_STEP_BITS 7 /* buckets between two powers of two */
#define TRK_LATENCY_BUCKETS ((64 - TRK_LATENCY_STEP_BITS + 1) << TRK_LATENCY_STEP_BITS)

struct trk_latencies {
    uint64_t count, max_ns;
    uint64_t buckets[TRK_LATENCY_BUCKETS];
};

void trk_latencies_add(struct trk_latencies *latencies, uint64_t latency_ns);
/* Rounded up, never down; 0 if there are none. */
double trk_latencies_quantile_ms(const struct trk_latencies *latencies, double quantile);

struct trk_totals {
    uint64_t events, bytes;
    uint64_t first_ns, last_ns; /* when events came */
    uint64_t incomplete, refused;
    uint64_t lost;       /* results */
    uint64_t lost_other; /* hits, errors and summaries */
    uint64_t crashes, repeats;
    uint64_t malformed;
    uint64_t summaries, unbalanced;
    struct trk_latencies latencies;
};

void trk_totals_print(FILE *file, const struct trk_totals *totals, bool confirmed, bool is_live);
json_t *trk_totals_json(const struct trk_totals *totals);
