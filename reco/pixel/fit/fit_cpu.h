/* The CPU's loop over n-tuplets: it fits them in groups of the same length. */
#pragma once

#include "reco/pixel/event/event_view.h"

void trk_cpu_fit_ntuplets(const struct trk_event_view *view);
