/* The CPU's search for doublets and triplets. */
#pragma once

#include "reco/pixel/seeding/doublets_cpu.h"

struct trk_triplet_scratch {
    struct trk_doublet_search search;
    float outer_dr_cm[TRK_MAX_NEIGHBOURS + TRK_SIMD_WIDTH], outer_dz_cm[TRK_MAX_NEIGHBOURS + TRK_SIMD_WIDTH];
};

void trk_cpu_find_triplets(const struct trk_event_view *view, struct trk_triplet_scratch *scratch);
