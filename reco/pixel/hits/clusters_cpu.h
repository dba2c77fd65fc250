/* Clustering on the CPU. It gives the same hits as gpu/pixel/hits/clusters.h, in the same order. */
#pragma once

#include "reco/pixel/event/digi.h"
#include "reco/pixel/event/event_view.h"

/* One value for each of a cluster's first row, last row, first column and last column. */
typedef int32_t trk_four_edges __attribute__((vector_size(16)));

struct trk_cluster_edges {
    trk_four_edges positions; /* those of the last row and column are inverted, so that all four are minima */
    trk_four_edges electrons;
};

struct trk_cpu_cluster_scratch {
    struct trk_digi digis[TRK_MAX_WORDS + 1], spare_digis[TRK_MAX_WORDS];
    uint32_t labels[TRK_MAX_WORDS];
    /* By label. */
    uint32_t parents[TRK_MAX_WORDS + 1];
    uint64_t electrons[TRK_MAX_WORDS];
    struct trk_cluster_edges ends[TRK_MAX_WORDS];
};

/* Makes the hits of one FED from the `unpacked` digis in scratch->spare_digis. Meanwhile it prefetches the
 * conditions of `next_fed_id`. */
void trk_cpu_find_hits(const struct trk_event_view *view, struct trk_cpu_cluster_scratch *scratch,
                       uint32_t unpacked, uint32_t fed_id, uint32_t next_fed_id);
