/* What the settings change in the conditions, and how each module's pixels become hits. */
#pragma once

#include "reco/pixel/detector/parameters.h"

/* Fails if the settings do not fit the detector. */
bool trk_override_conditions(struct trk_conditions *conditions, const struct trk_pixel_settings *settings,
                             struct trk_error *error);

/* Needs params->innermost_layers. */
void trk_derive_hit_rules(struct trk_pixel_parameters *params);

/* Fails if the gain table and the settings both turn its values into electrons, or neither does. */
bool trk_check_gains(const struct trk_pixel_parameters *params, struct trk_error *error);
