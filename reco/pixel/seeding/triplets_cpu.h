/* The CPU's search for doublets and triplets. */
#pragma once

#include "reco/base/simd.h"
#include "reco/pixel/event/event_view.h"

/* A copy of the grid, as a structure of arrays. */
struct trk_triplet_scratch {
    float r_cm[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH], z_cm[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];
    uint32_t phi_fraction[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];
    float size_y[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];
};

void trk_cpu_find_triplets(const struct trk_event_view *view, struct trk_triplet_scratch *scratch);
