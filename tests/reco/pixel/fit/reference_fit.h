/* The track fit the slow way: generalised least squares on dense matrices, in double precision. Scattering
 * enters as correlations between the hits, and the unknowns are the parameters at the beam. That is the
 * broken line's model, with none of its algebra. */
#pragma once

#include "tests/reco/pixel/fixture/fixture.h"

struct plain_fit {
    double values[5]; /* in the order of struct trk_track */
    double covariance[5][5];
    double chi2;
};

/* Takes only the hit numbers from the track. With the fixture's settings and conditions. */
struct plain_fit fit_plainly(const struct trk_hit *hits, const struct trk_track *track);
