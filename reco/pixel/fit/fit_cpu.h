/* The CPU's loop over n-tuplets: it fits them in groups of the same length. */
#ifndef RECO_PIXEL_FIT_FIT_CPU_H
#define RECO_PIXEL_FIT_FIT_CPU_H

#include "reco/pixel/event/event_view.h"

void trk_cpu_fit_ntuplets(const struct trk_event_view *view);

#endif
