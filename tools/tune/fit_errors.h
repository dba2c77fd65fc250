/* Finds the material, the hit errors and the charge scale that make the true tracks likeliest. */
#pragma once

#include "tools/tune/true_tracks.h"

/* `described` is the detector before the settings completed it; `view` is that of any event. */
bool trk_tune_fit(struct trk_pixel_settings *settings, const struct trk_conditions *described,
                  const struct trk_event_view *view, const struct trk_true_tracks *tracks,
                  struct trk_error *error);
