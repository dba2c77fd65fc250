/* What `trackctl tail` has seen, and its closing report. Start from {0}. */
#ifndef TOOLS_TRACKCTL_TAIL_TOTALS_H
#define TOOLS_TRACKCTL_TAIL_TOTALS_H

#include <jansson.h>

#include "tools/trackctl/tail/latencies.h"

struct trk_totals {
    uint64_t events, bytes;
    uint64_t first_ns, last_ns; /* when events came */
    uint64_t incomplete, refused;
    uint64_t lost;       /* results */
    uint64_t lost_other; /* hits, errors and summaries */
    uint64_t crashes;
    uint64_t malformed;
    uint64_t summaries, unbalanced;
    struct trk_latencies latencies;
};

void trk_totals_merge(struct trk_totals *total, const struct trk_totals *part);
void trk_totals_print(FILE *file, const struct trk_totals *totals);
json_t *trk_totals_json(const struct trk_totals *totals);

#endif
