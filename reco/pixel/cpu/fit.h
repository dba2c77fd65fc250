/* The CPU's loop over n-tuplets: it fits them in groups of the same length. */
#ifndef RECO_PIXEL_CPU_FIT_H
#define RECO_PIXEL_CPU_FIT_H

#include "pixel/work.h"

void trk_cpu_fit_ntuplets(const struct trk_work *work);

#endif
