/* A hit as seen from a reference helix: its offsets in the two projections, their errors, and the scattering
 * in its module. */
#pragma once

#include "reco/pixel/event/scattering.h"
#include "reco/pixel/fit/fit_input.h"

/* The circle and line that the offsets count from. */
struct trk_reference {
    struct trk_circle circle;
    float start_z_cm, cot_theta;
    float secant_squared, secant; /* of the dip angle: 1 + cot^2 theta, and its root */
    float inverse_pt_per_gev;     /* as assumed for the scattering */
};

TRK_INLINE struct trk_reference trk_reference_of(struct trk_circle circle, float start_z_cm, float cot_theta,
                                                 float inverse_pt_per_gev)
{
    const float secant_squared = 1 + trk_square(cot_theta);
    const struct trk_reference reference = {
        circle, start_z_cm, cot_theta, secant_squared, sqrtf(secant_squared), inverse_pt_per_gev};
    return reference;
}

struct trk_measurement {
    struct trk_approach closest; /* its offset is the one in the bending plane */
    float z_offset_cm;
    float variance_cm2[2]; /* of the two offsets */
    float kink_variance;   /* in the bending plane; times secant_squared in the other */
    float length[2];       /* of its cluster as predicted, in eighths of a pitch; a size is about 5 more */
    float log_charge;      /* over that of a fast particle on this path */
    float hits_per_cm2;    /* the density of other hits, in the plane of the two offsets */
    float merged;          /* 1 if with the cluster of another particle, as in the core of a jet; else 0 */
};

TRK_INLINE struct trk_xy trk_fit_hit_xy(const struct trk_fit_hit *hit)
{
    const struct trk_xy at_cm = {hit->x_cm, hit->y_cm};
    return at_cm;
}

/* One module holds few hits, so the event's mean steadies its count. */
TRK_INLINE float trk_hits_per_cm2(const struct trk_event_view *view, const struct trk_fit_hit *hit)
{
    const float mean_hits = (float)trk_tracked_hits(view) / (float)view->params->conditions.module_count;
    return (hit->other_hits + 0.2F * mean_hits) / (hit->pixels * hit->pitch_cm[0] * hit->pitch_cm[1]);
}

TRK_INLINE struct trk_measurement trk_measure(const struct trk_event_view *view,
                                              const struct trk_reference *reference,
                                              const struct trk_fit_hit *hit)
{
    const struct trk_fit_settings *settings = &view->params->settings.fit;
    const float cot_theta = reference->cot_theta;
    struct trk_measurement m;
    m.closest = trk_closest_approach(&reference->circle, trk_fit_hit_xy(hit));
    m.z_offset_cm = hit->z_cm - reference->start_z_cm - cot_theta * m.closest.arc_cm;

    const struct trk_xy tangent = m.closest.tangent;
    const float direction[3] = {tangent.x, tangent.y, cot_theta};
    const float inwards = trk_dot(direction, hit->axes[2]);
    const float per_depth = 1 / copysignf(trk_max(fabsf(inwards), 0.05F), inwards);
    const float path_factor = fabsf(per_depth) * reference->secant;
    m.kink_variance = trk_kink_variance(reference->inverse_pt_per_gev, hit->radiation_lengths * path_factor);
    m.hits_per_cm2 = trk_hits_per_cm2(view, hit) * fabsf(per_depth);
    m.log_charge = trk_rough_log(trk_max(hit->charge_electrons, 1)) -
                   trk_rough_log(settings->electrons_per_cm * hit->thickness_cm * path_factor);

    /* Only a stiff track is likely to lie in a jet; a soft one with this charge is a slow particle. */
    const float log_merged_charge = 0.5F;
    m.merged = trk_min(m.log_charge - log_merged_charge,
                       1 - reference->inverse_pt_per_gev * settings->merging_pt_gev) > 0
                   ? 1
                   : 0;

    const float up[3] = {-cot_theta * tangent.x, -cot_theta * tangent.y, 1};
    const float errors_cm[2] = {hit->x_error_cm, hit->y_error_cm}, sizes[2] = {hit->size_x, hit->size_y};
    const float extra_errors_cm[2] = {settings->extra_error_x_cm, settings->extra_error_y_cm};
    m.variance_cm2[0] = m.variance_cm2[1] = 0;
    TRK_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const float slope = trk_dot(direction, hit->axes[axis]) * per_depth;
        m.length[axis] =
            8 * fabsf(hit->thickness_cm * slope - hit->lorentz_width_cm[axis]) / hit->pitch_cm[axis];
        /* The particle may be at either end of a merged cluster. */
        const float spare_pitches = trk_max(sizes[axis] - m.length[axis] - 5, 0) * (1.0F / 8);
        const float variance_cm2 =
            trk_square(settings->hit_error_scale * errors_cm[axis]) + trk_square(extra_errors_cm[axis]) +
            trk_square(settings->extra_error_per_length * hit->thickness_cm * slope) +
            m.merged * (0.01F + 0.25F * trk_square(spare_pitches)) * trk_square(hit->pitch_cm[axis]);
        m.variance_cm2[0] +=
            variance_cm2 * trk_square(tangent.x * hit->axes[axis][1] - tangent.y * hit->axes[axis][0]);
        m.variance_cm2[1] += variance_cm2 * trk_square(trk_dot(up, hit->axes[axis]));
    }
    return m;
}
