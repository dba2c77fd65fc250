/* The CPU's search for doublets and links. */
#ifndef RECO_PIXEL_CPU_LINKS_H
#define RECO_PIXEL_CPU_LINKS_H

#include "pixel/work.h"

#define TRK_LINK_TEST_WIDTH 8 /* doublets tested at once, for the compiler to vectorise */

/* The doublets on one side of a middle hit. */
struct trk_doublet_list {
    uint32_t count;
    float dr_cm[TRK_MAX_NEIGHBOURS + TRK_LINK_TEST_WIDTH];
    float dz_cm[TRK_MAX_NEIGHBOURS + TRK_LINK_TEST_WIDTH];
    uint32_t hits[TRK_MAX_NEIGHBOURS + TRK_LINK_TEST_WIDTH];
};

struct trk_link_scratch {
    struct trk_doublet_list inner, outer;
};

void trk_cpu_find_links(const struct trk_work *work, struct trk_link_scratch *scratch);

#endif
