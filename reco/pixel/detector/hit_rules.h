/* What the settings change in the conditions, and how each module's pixels become hits. */
#pragma once

#include "reco/pixel/detector/parameters.h"

/* Fails if the settings do not fit the detector. */
bool trk_override_conditions(struct trk_conditions *conditions, const struct trk_pixel_settings *settings,
                             struct trk_error *error);

/* Needs params->innermost_layers. */
void trk_derive_hit_rules(struct trk_pixel_parameters *params);
