/* Lays out the grid, and lists where each layer's middle hits look for partners. */
#pragma once

#include "reco/pixel/detector/parameters.h"

/* Needs the layers' bounds and cuts, and the resolved layer pairs. */
void trk_plan_searches(struct trk_pixel_parameters *params);
