/* The CPU's loop for the fishbone of fishbone.h. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* The event must be within its limit of triplets for each hit. */
void trk_cpu_fishbone(const struct trk_event_view *view);
