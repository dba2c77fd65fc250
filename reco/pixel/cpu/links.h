/* The CPU's search for doublets and links. */
#ifndef RECO_PIXEL_CPU_LINKS_H
#define RECO_PIXEL_CPU_LINKS_H

#include "pixel/cpu/doublets.h"

struct trk_link_scratch {
    struct trk_doublet_search search;
    float outer_dr_cm[TRK_MAX_NEIGHBOURS + TRK_GROUP], outer_dz_cm[TRK_MAX_NEIGHBOURS + TRK_GROUP];
};

void trk_cpu_find_links(const struct trk_work *work, struct trk_link_scratch *scratch);

#endif
