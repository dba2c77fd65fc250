/* The CPU's loop for the fishbone of pixel/automaton.h. */
#ifndef RECO_PIXEL_CPU_FISHBONE_H
#define RECO_PIXEL_CPU_FISHBONE_H

#include "pixel/work.h"

/* The event must be within its limit of links for each hit. */
void trk_cpu_fishbone(const struct trk_work *work);

#endif
