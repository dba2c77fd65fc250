/* Writes a fitted beam and the modules that are not sound as settings. */
#pragma once

#include <stdio.h>

#include "reco/pixel/detector/conditions.h"
#include "reco/pixel/output/sums.h"

/* A coordinate that could not be fitted keeps its configured value. False if the events say too little. */
bool trk_print_calibration(FILE *file, struct trk_fitted_beam fitted, const struct trk_beam_spot *configured,
                           const struct trk_module_map *map, struct trk_error *error);
