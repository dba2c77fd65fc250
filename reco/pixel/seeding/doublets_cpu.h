/* The CPU's search for the doublets of a few middle hits at a time, its owners. Each step is one long loop
 * that fills a list for the next, because many short loops would cost a mispredicted branch each:
 *
 *   searches that an owner may reach -> runs of its neighbours in the grid -> doublets */
#ifndef RECO_PIXEL_SEEDING_DOUBLETS_CPU_H
#define RECO_PIXEL_SEEDING_DOUBLETS_CPU_H

#include "reco/base/simd.h"
#include "reco/pixel/seeding/doublets.h"

enum {
    TRK_OWNERS = 32,
    /* A window is cut into groups, and once more where its ring ends. */
    TRK_MAX_RUNS = TRK_OWNERS * (TRK_MAX_NEIGHBOURS / TRK_SIMD_WIDTH + 2 * TRK_MAX_SEARCHES) + 1,
};

/* Neighbours side by side. Only the first group of them counts. */
struct trk_hit_range {
    uint32_t first; /* a place in the grid */
    uint8_t count, owner;
    uint16_t pair;
};

/* Inwards or outwards. */
struct trk_search_side {
    uint32_t neighbours[TRK_OWNERS];
    uint32_t run_count;
    struct trk_hit_range runs[TRK_MAX_RUNS];
    uint16_t passed[TRK_MAX_RUNS]; /* a bit for each lane that makes a doublet */
    uint32_t doublet_counts[TRK_OWNERS];
    uint32_t doublets[TRK_OWNERS * TRK_MAX_NEIGHBOURS +
                      TRK_SIMD_WIDTH]; /* their far ends' places, owner by owner */
};

/* The searches of the ring in hand, field by field. */
struct trk_search_columns {
    float min_r_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH], max_r_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH];
    float min_z_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH], max_z_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH];
    float max_dr_cm[TRK_MAX_SEARCHES + TRK_SIMD_WIDTH];
};

struct trk_doublet_search {
    /* The grid again, field by field. */
    float r_cm[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH], z_cm[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];
    uint32_t phi_fraction[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];
    float size_y[TRK_MAX_TRACKING_HITS + TRK_SIMD_WIDTH];

    const struct trk_search_list *list;
    struct trk_search_columns searches;
    struct trk_search_side inner, outer;
};

void trk_doublet_search_start_event(struct trk_doublet_search *search, const struct trk_event_view *work);
void trk_doublet_search_start_ring(struct trk_doublet_search *search, const struct trk_search_list *list);

/* For owners that follow one another in that ring, from the place `first` on. Counts their neighbours, and
 * lists their doublets unless the event is over a limit: false if it is. */
bool trk_doublet_search_run(struct trk_doublet_search *search, const struct trk_event_view *work,
                            uint32_t first, uint32_t owner_count);

#endif
