/* What the circle through three hits tells without a fit. */
#pragma once

#include "reco/pixel/event/scattering.h"

/* Whether three hits may be a tight track without a fourth. Most are not, by their pT or their distance from
 * the beam. The error here is meant to exceed the fit's. */
TRK_INLINE bool trk_may_stand_alone(const struct trk_event_view *view, const uint32_t *indices)
{
    const struct trk_pixel_parameters *params = view->params;
    const struct trk_fit_settings *fit = &params->settings.fit;
    const struct trk_hit *hits[3] = {&view->hits[indices[0]], &view->hits[indices[1]],
                                     &view->hits[indices[2]]};
    const struct trk_xy beam = {0, 0},
                        at_cm[3] = {trk_hit_xy(hits[0]), trk_hit_xy(hits[1]), trk_hit_xy(hits[2])};
    const struct trk_circle circle = trk_circle_through(at_cm[0], at_cm[1], at_cm[2]);
    const float tip_cm = trk_closest_approach(&circle, beam).offset_cm;
    const struct trk_space_point first = view->space_points[indices[0]];
    const struct trk_layer_cuts layer = params->layer_cuts[trk_layer_of(first)];
    const float r_cm[3] = {first.r_cm, sqrtf(trk_xy_dot(at_cm[1], at_cm[1])),
                           sqrtf(trk_xy_dot(at_cm[2], at_cm[2]))};

    /* The tip is a weighted sum of the three hits' offsets. */
    const float inner_cm = r_cm[1] - r_cm[0], outer_cm = r_cm[2] - r_cm[1], whole_cm = inner_cm + outer_cm;
    const float scale = 1 / (inner_cm * outer_cm * whole_cm);
    const float weights[3] = {r_cm[1] * r_cm[2] * outer_cm * scale, r_cm[0] * r_cm[2] * whole_cm * scale,
                              r_cm[0] * r_cm[1] * inner_cm * scale};
    float variance_cm2 = 0;
    TRK_UNROLL
    for (int i = 0; i < 3; i++)
        variance_cm2 += trk_square(weights[i]) * (trk_square(fit->hit_error_scale * hits[i]->x_error_cm) +
                                                  trk_square(fit->extra_error_x_cm));

    const float secant = sqrtf(1 + trk_square((hits[2]->z_cm - hits[0]->z_cm) * inner_cm * outer_cm * scale));
    const float kink_variance = trk_kink_variance(trk_scattering_inverse_pt(params, circle.curvature_per_cm),
                                                  layer.radiation_lengths * secant);
    variance_cm2 += kink_variance * (trk_square(r_cm[0]) + trk_square(weights[2] * outer_cm));
    return (fabsf(circle.curvature_per_cm * params->inverse_pt_per_curvature) *
                params->settings.three_hit_tracks.min_pt_gev <
            1.01F) &
           (trk_square(tip_cm) <= layer.tip_variances * variance_cm2);
}
