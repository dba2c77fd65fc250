/* The transverse plane as complex numbers, for the references. */
#ifndef TESTS_RECO_PIXEL_PLANE_H
#define TESTS_RECO_PIXEL_PLANE_H

#include <complex.h>

#include "trackd/pixel.h"

static inline double complex xy_of(const struct trk_hit *hit)
{
    return (double)hit->x_cm + I * (double)hit->y_cm;
}

/* Of the circle through three points. */
static inline double complex centre_of(double complex a, double complex b, double complex c)
{
    const double complex w = (c - a) / (b - a);
    return a + (b - a) * (w - w * conj(w)) / (w - conj(w));
}

#endif
