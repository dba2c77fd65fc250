/* The CPU's search for doublets and links. */
#ifndef RECO_PIXEL_CPU_LINKS_H
#define RECO_PIXEL_CPU_LINKS_H

#include "pixel/work.h"

/* Tests run on groups of this many, which the compiler turns into vector instructions. */
#define TRK_GROUP 8

/* The doublets on one side of a middle hit, by the places of their other hits in the grid. */
struct trk_doublet_list {
    uint32_t count;
    uint32_t places[TRK_MAX_NEIGHBOURS + TRK_GROUP];
};

/* The searches of the ring in hand, field by field. */
struct trk_search_columns {
    float min_r_cm[TRK_MAX_SEARCHES + TRK_GROUP], max_r_cm[TRK_MAX_SEARCHES + TRK_GROUP];
    float min_z_cm[TRK_MAX_SEARCHES + TRK_GROUP], max_z_cm[TRK_MAX_SEARCHES + TRK_GROUP];
    float max_dr_cm[TRK_MAX_SEARCHES + TRK_GROUP];
};

struct trk_link_scratch {
    struct trk_search_columns searches;

    /* The grid again, field by field. */
    float r_cm[TRK_MAX_TRACKING_HITS + TRK_GROUP], z_cm[TRK_MAX_TRACKING_HITS + TRK_GROUP];
    uint32_t phi_fraction[TRK_MAX_TRACKING_HITS + TRK_GROUP];
    float size_y[TRK_MAX_TRACKING_HITS + TRK_GROUP];

    struct trk_doublet_list inner, outer;
    float outer_dr_cm[TRK_MAX_NEIGHBOURS + TRK_GROUP], outer_dz_cm[TRK_MAX_NEIGHBOURS + TRK_GROUP];
};

void trk_cpu_find_links(const struct trk_work *work, struct trk_link_scratch *scratch);

#endif
