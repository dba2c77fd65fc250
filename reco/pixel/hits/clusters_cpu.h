/* Clustering on the CPU. It gives the same hits as gpu/pixel/hits/clusters.h, in the same order. */
#pragma once

#include "reco/pixel/event/digi.h"
#include "reco/pixel/event/event_view.h"

/* One value for each of a cluster's first row, last row, first column and last column. */
typedef int32_t trk_four_edges __attribute__((vector_size(16)));
typedef uint32_t trk_four_sums __attribute__((vector_size(16)));

struct trk_cluster_edges {
    trk_four_edges positions; /* those of the last row and column are inverted, so that all four are minima */
    trk_four_sums electrons;
};

struct trk_gap {
    uint32_t module;           /* within the group */
    uint32_t label, beyond[2]; /* the label itself where nothing is beyond */
};

/* Starts zeroed. */
struct trk_cpu_cluster_scratch {
    struct trk_digi digis[TRK_MAX_WORDS + 1], spare_digis[TRK_MAX_WORDS];
    uint32_t labels[TRK_MAX_WORDS];
    uint64_t latest[TRK_MAX_PIXELS_PER_AXIS + 2][2]; /* by row; zero between groups */
    struct trk_gap gaps[TRK_MAX_WORDS];
    /* By label. */
    uint32_t parents[TRK_MAX_WORDS + 1];
    uint64_t electrons[TRK_MAX_WORDS];
    struct trk_cluster_edges ends[TRK_MAX_WORDS];
};

/* Makes the hits of a group from the `count` digis in scratch->spare_digis. Meanwhile it prefetches the
 * conditions of `next_fed`, unless that is NULL. */
void trk_cpu_find_hits(const struct trk_event_view *view, struct trk_cpu_cluster_scratch *scratch,
                       struct trk_module_group group, uint32_t count, const struct trk_fed *next_fed);

/* Makes the hits of an event that came as digis. */
void trk_cpu_cluster_digis(const struct trk_event_view *view, struct trk_cpu_cluster_scratch *scratch,
                           const union trk_sorted_record *sorted);
