/* What multiple scattering does to a track. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* The 1/pT to assume for a track of this curvature. */
TRK_INLINE float trk_scattering_inverse_pt(const struct trk_pixel_parameters *params, float curvature_per_cm)
{
    const float most_pt_gev = 20;      /* beyond it the curvature is too poorly known to set the scattering */
    const float typical_pt_gev = 0.4F; /* without a field none is measured */
    const float per_field = params->inverse_pt_per_curvature;
    return trk_max(fabsf(curvature_per_cm * per_field),
                   per_field == 0 ? 1 / typical_pt_gev : 1 / most_pt_gev);
}

/* Of the angle in the bending plane, by Highland's formula for a particle at the speed of light. */
TRK_INLINE float trk_kink_variance(float inverse_pt_per_gev, float radiation_lengths)
{
    return trk_square(0.0136F * (1 + 0.038F * trk_rough_log(radiation_lengths)) * inverse_pt_per_gev) *
           radiation_lengths;
}
