/* Sums over results, and the beam spot that follows from them. */
#pragma once

#include "reco/api/pipeline.h"

extern const struct trk_sums_kind trk_pixel_sums_kind;

/* Passes over a result whose status is not OK. */
void trk_pixel_sums_add(struct trk_pixel_sums *sums, struct trk_bytes result);

/* x, y and z in the detector's frame; NaN where the sums do not fix them. */
struct trk_fitted_beam {
    double position_cm[3], errors_cm[3];
};

struct trk_fitted_beam trk_beam_of_sums(const struct trk_pixel_sums *sums);
