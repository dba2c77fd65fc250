/* Finds dead and hot modules, by comparing each with the others of its ring. */
#pragma once

#include "reco/api/pipeline.h"
#include "reco/pixel/detector/conditions.h"

/* With fewer expected hits, a module that has none is not yet called dead. */
#define TRK_LEAST_HITS_TO_JUDGE 66

/* Puts the modules in order, and marks those that are masked. A ring is the modules of a barrel at one z, or
 * those of a disk at one radius. */
void trk_lay_out_modules(struct trk_module_map *map, const struct trk_conditions *conditions);

/* Sets each module's expected hits and state, from the hits of all. */
void trk_judge_modules(struct trk_module_map *map);
