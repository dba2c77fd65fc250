/* Chooses the layer pairs, and the cuts on doublets and triplets, so that nearly every true track has a seed.
 */
#pragma once

#include "tools/tune/true_tracks.h"

struct trk_search_aim {
    float min_pt_gev, max_tip_cm;
};

/* `params` gives the detector. */
bool trk_tune_windows(struct trk_pixel_settings *settings, const struct trk_pixel_parameters *params,
                      const struct trk_true_tracks *tracks, struct trk_search_aim aim,
                      struct trk_error *error);
