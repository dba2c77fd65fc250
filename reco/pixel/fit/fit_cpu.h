/* The CPU's loops over n-tuplets and seeds. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* Fits those of three hits, or else the longer ones. */
void trk_cpu_fit_ntuplets(const struct trk_event_view *view, bool three_hits);

void trk_cpu_follow_seeds(const struct trk_event_view *view);
