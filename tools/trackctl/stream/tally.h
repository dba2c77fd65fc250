/* What `trackctl tail` has seen, and its closing report. Start from {0}. */
#ifndef TOOLS_TRACKCTL_STREAM_TALLY_H
#define TOOLS_TRACKCTL_STREAM_TALLY_H

#include <stdio.h>

#include "latencies.h"
#include "trackd/books.h"

struct trk_tally {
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

void trk_tally_merge(struct trk_tally *total, const struct trk_tally *part);
void trk_tally_print(FILE *file, const struct trk_tally *tally);
void trk_tally_print_json(FILE *file, const struct trk_tally *tally);

#endif
