/* The CPU's seeding. It finds the doublets of a few middle hits at a time in three steps: the searches that
 * each hit may reach, the ranges of its neighbours in the grid, and the doublets among those. Each step is
 * one long loop that fills a list for the next, because each short loop would cost a mispredicted branch. */
#pragma once

#include "reco/base/simd.h"
#include "reco/pixel/seeding/doublets.h"

enum {
    TRK_MIDDLE_HITS = 32,
    /* A window is cut into ranges of the SIMD width, and once more where it wraps in phi. */
    TRK_MAX_RANGES = TRK_MIDDLE_HITS * (TRK_MAX_NEIGHBOURS / TRK_SIMD_WIDTH + 2 * TRK_MAX_SEARCHES) + 1,
};

/* Consecutive neighbours of one middle hit. Only the first TRK_SIMD_WIDTH are tested. */
struct trk_hit_range {
    uint32_t first; /* a grid index */
    uint8_t count, middle_index;
    uint16_t pair;
};

/* Inwards or outwards. */
struct trk_search_side {
    uint32_t neighbours[TRK_MIDDLE_HITS];
    uint32_t range_count;
    struct trk_hit_range ranges[TRK_MAX_RANGES];
    uint16_t passed[TRK_MAX_RANGES]; /* a bit for each lane that makes a doublet */
    uint32_t doublet_counts[TRK_MIDDLE_HITS];
    uint32_t
        doublets[TRK_MIDDLE_HITS * TRK_MAX_NEIGHBOURS + TRK_SIMD_WIDTH]; /* grid indices, by middle hit */
};

/* The searches of the current zr bin. */
struct trk_search_soa {
    float min_r_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH], max_r_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH];
    float min_z_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH], max_z_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH];
    float max_dr_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH];
};

struct trk_doublet_search {
    /* A copy of the grid, as a structure of arrays. */
    float r_cm[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH], z_cm[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];
    uint32_t phi_fraction[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];
    float size_y[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];

    const struct trk_search_list *list;
    struct trk_search_soa searches;
    struct trk_search_side inner, outer;
};

void trk_doublet_search_start_event(struct trk_doublet_search *search, const struct trk_event_view *view);
void trk_doublet_search_start_zr_bin(struct trk_doublet_search *search, const struct trk_search_list *list);

/* Counts the neighbours of consecutive middle hits of the current zr bin, from grid index `first` on, and
 * lists their doublets. If the event is over a limit it lists none and returns false. */
bool trk_doublet_search_run(struct trk_doublet_search *search, const struct trk_event_view *view,
                            uint32_t first, uint32_t middle_count);
