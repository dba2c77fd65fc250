/* Matches the settings' layer pairs to the detector's layers, or finds pairs from its geometry. */
#pragma once

#include "reco/pixel/detector/parameters.h"

/* Whether a track from the beam can meet `outer` after `inner`. Needs layer_bounds. */
bool trk_layer_lies_outside(const struct trk_pixel_parameters *params, uint32_t inner, uint32_t outer);

/* Fills in pair_layers. On a detector other than CMS Phase-1, it first replaces default pairs by those that
 * follow from the geometry. Needs layer_bounds and bending_gev_per_cm. */
bool trk_resolve_layer_pairs(struct trk_pixel_parameters *params, struct trk_error *error);

/* True for a description that was exported from CMS conditions, too. */
bool trk_is_cms_phase_1(const struct trk_conditions *conditions);
