/* The broken-line fit (V. Blobel, NIM A 566 (2006) 14), in single precision.
 *
 * A circle through three of the hits and a line through the first and last are the reference. In each
 * projection the track is a chain of offsets from it, one at each hit, with a kink for the scattering in that
 * layer; in the bending plane a change of curvature joins them. Only small offsets enter the normal
 * equations, which is why floats suffice, and nothing divides by the curvature, so straight tracks need no
 * special case. Loops have fixed bounds so that the GPU keeps the arrays in registers. */
#pragma once

#include "reco/pixel/event/circle.h"
#include "reco/pixel/event/tracks.h"
#include "reco/pixel/fit/fit_input.h"

/* Without a field no pT is measured, and every track scatters as a typical one does. */
#define TRK_NO_FIELD_PT_GEV 0.4F

/* The first fields are those of struct trk_track. */
struct trk_fitted {
    float phi_rad, tip_cm, q_over_pt_per_gev, cot_theta, zip_cm;
    float circle_covariance[6], line_covariance[3];
    float chi2_per_dof;
    float score; /* see score.h */
};

/* One projection. Kinks are those of the inner hits; the first hit's is added after the fit. */
struct trk_chain {
    float offset_cm[TRK_TRACK_MAX_HITS];
    float weight_per_cm2[TRK_TRACK_MAX_HITS];
    float kink_variance[TRK_TRACK_MAX_HITS];
};

/* What the fit adds to the reference at the first hit, with the upper triangle of the covariance. */
struct trk_correction {
    float offset_cm, slope, curvature_per_cm;
    float offset_offset, offset_slope, offset_curvature, slope_slope, slope_curvature, curvature_curvature;
    float chi2;
};

/* The five-diagonal normal matrix, with a border for the curvature. */
struct trk_normal_equations {
    float diagonal[TRK_TRACK_MAX_HITS], next[TRK_TRACK_MAX_HITS], second_next[TRK_TRACK_MAX_HITS];
    float border[TRK_TRACK_MAX_HITS], right[TRK_TRACK_MAX_HITS];
    float corner, corner_right, chi2;
};

TRK_INLINE void trk_set_up_equations(struct trk_normal_equations *e, const struct trk_chain *chain,
                                     const float *arc_cm, const float *inverse_step_per_cm, int n)
{
    TRK_FOR_HITS (i, 0, n) {
        e->diagonal[i] = chain->weight_per_cm2[i];
        e->right[i] = chain->weight_per_cm2[i] * chain->offset_cm[i];
        e->chi2 += e->right[i] * chain->offset_cm[i];
    }
    /* The kink at hit i - 1 is a u[i-2] + b u[i-1] + c u[i] + d curvature. */
    TRK_FOR_HITS (i, 2, n) {
        const float weight = 1 / chain->kink_variance[i - 1];
        const float a = inverse_step_per_cm[i - 2], c = inverse_step_per_cm[i - 1], b = -a - c;
        const float d = 0.5F * (arc_cm[i] - arc_cm[i - 2]);
        e->diagonal[i - 2] += weight * a * a;
        e->diagonal[i - 1] += weight * b * b;
        e->diagonal[i] += weight * c * c;
        e->next[i - 2] += weight * a * b;
        e->next[i - 1] += weight * b * c;
        e->second_next[i - 2] = weight * a * c;
        e->border[i - 2] += weight * a * d;
        e->border[i - 1] += weight * b * d;
        e->border[i] += weight * c * d;
        e->corner += weight * d * d;
    }
}

/* Eliminates the offsets from the outermost down to the third, which leaves the first two and the curvature.
 */
TRK_INLINE void trk_eliminate_outer_hits(struct trk_normal_equations *e, int n)
{
    TRK_UNROLL
    for (int i = TRK_TRACK_MAX_HITS - 1; i >= 2; i--) {
        if (i >= n)
            continue;
        const float pivot = 1 / e->diagonal[i];
        const float one = e->next[i - 1] * pivot, two = e->second_next[i - 2] * pivot,
                    bend = e->border[i] * pivot;
        e->diagonal[i - 1] -= one * e->next[i - 1];
        e->diagonal[i - 2] -= two * e->second_next[i - 2];
        e->next[i - 2] -= two * e->next[i - 1];
        e->border[i - 1] -= one * e->border[i];
        e->border[i - 2] -= two * e->border[i];
        e->corner -= bend * e->border[i];
        e->right[i - 1] -= one * e->right[i];
        e->right[i - 2] -= two * e->right[i];
        e->corner_right -= bend * e->right[i];
        e->chi2 -= e->right[i] * e->right[i] * pivot;
    }
}

TRK_INLINE struct trk_correction trk_fit_chain(const struct trk_chain *chain, const float *arc_cm,
                                               const float *inverse_step_per_cm, int n, bool bends)
{
    struct trk_normal_equations e = {0};
    trk_set_up_equations(&e, chain, arc_cm, inverse_step_per_cm, n);
    trk_eliminate_outer_hits(&e, n);

    /* The inverse of what is left, for (u0, u1, k): first without k, then with it through its complement. */
    const float inverse_determinant = 1 / (e.diagonal[0] * e.diagonal[1] - e.next[0] * e.next[0]);
    float v00 = e.diagonal[1] * inverse_determinant, v11 = e.diagonal[0] * inverse_determinant;
    float v01 = -e.next[0] * inverse_determinant, v0k = 0, v1k = 0, vkk = 0;
    if (bends) {
        const float pull_0 = v00 * e.border[0] + v01 * e.border[1],
                    pull_1 = v01 * e.border[0] + v11 * e.border[1];
        vkk = 1 / (e.corner - pull_0 * e.border[0] - pull_1 * e.border[1]);
        v0k = -pull_0 * vkk;
        v1k = -pull_1 * vkk;
        v00 -= pull_0 * v0k;
        v01 -= pull_0 * v1k;
        v11 -= pull_1 * v1k;
    }
    const float u0 = v00 * e.right[0] + v01 * e.right[1] + v0k * e.corner_right;
    const float u1 = v01 * e.right[0] + v11 * e.right[1] + v1k * e.corner_right;
    const float k = v0k * e.right[0] + v1k * e.right[1] + vkk * e.corner_right;

    /* slope = g (u1 - u0) + h k */
    const float g = inverse_step_per_cm[0], h = 0.5F * (arc_cm[1] - arc_cm[0]);
    struct trk_correction c;
    c.offset_cm = u0;
    c.slope = g * (u1 - u0) + h * k;
    c.curvature_per_cm = k;
    c.offset_offset = v00;
    c.offset_slope = g * (v01 - v00) + h * v0k;
    c.offset_curvature = v0k;
    c.slope_curvature = g * (v1k - v0k) + h * vkk;
    c.slope_slope = g * (g * (v11 - v01) + h * v1k - c.offset_slope) + h * c.slope_curvature;
    c.curvature_curvature = vkk;
    c.chi2 = trk_max(0, e.chi2 - u0 * e.right[0] - u1 * e.right[1] - k * e.corner_right);
    return c;
}

/* Adds the variance of a kink at the current point, then moves back along the track. */
TRK_INLINE void trk_move_back(struct trk_correction *c, float kink_variance, float length_cm)
{
    const float l = length_cm, q = 0.5F * l * l;
    c->slope_slope += kink_variance;
    const float offset_offset = c->offset_offset - l * c->offset_slope - q * c->offset_curvature;
    const float offset_slope = c->offset_slope - l * c->slope_slope - q * c->slope_curvature;
    c->offset_cm -= l * c->slope + q * c->curvature_per_cm;
    c->slope += l * c->curvature_per_cm;
    c->offset_curvature -= l * c->slope_curvature + q * c->curvature_curvature;
    c->offset_offset = offset_offset - l * offset_slope - q * c->offset_curvature;
    c->offset_slope = offset_slope + l * c->offset_curvature;
    c->slope_slope += l * (2 * c->slope_curvature + l * c->curvature_curvature);
    c->slope_curvature += l * c->curvature_curvature;
}

/* The circle and line that the offsets count from. */
struct trk_reference {
    struct trk_circle circle;
    float start_z_cm, cot_theta;
    float secant_squared; /* 1 + cot^2 */
    float sin_theta;
    float inverse_momentum_squared;
};

/* Highland's formula, for a particle at the speed of light. */
TRK_INLINE float trk_scattering_variance(const struct trk_reference *reference, float radiation_lengths)
{
    return trk_square(0.0136F * (1 + 0.038F * trk_rough_log(radiation_lengths))) * radiation_lengths *
           reference->inverse_momentum_squared;
}

/* How a track meets a sensor. */
struct trk_incidence {
    float slope[2];    /* local x and y over depth */
    float path_factor; /* path over thickness */
};

TRK_INLINE struct trk_incidence trk_incidence_on(const struct trk_fit_hit *hit, struct trk_xy tangent,
                                                 const struct trk_reference *reference)
{
    const float direction[3] = {tangent.x, tangent.y, reference->cot_theta};
    const float inwards = trk_dot(direction, hit->axes[2]);
    const float inverse = 1 / copysignf(trk_max(fabsf(inwards), 0.05F), inwards);
    const struct trk_incidence incidence = {
        {trk_dot(direction, hit->axes[0]) * inverse, trk_dot(direction, hit->axes[1]) * inverse},
        fabsf(inverse) * reference->secant_squared * reference->sin_theta,
    };
    return incidence;
}

TRK_INLINE struct trk_xy trk_fit_hit_xy(const struct trk_fit_hit *hit)
{
    const struct trk_xy at_cm = {hit->x_cm, hit->y_cm};
    return at_cm;
}

struct trk_fit {
    struct trk_chain bending, straight;
    float arc_cm[TRK_TRACK_MAX_HITS];
    float inverse_step_per_cm[TRK_TRACK_MAX_HITS];
};

TRK_INLINE struct trk_incidence trk_add_hit_to_fit(const struct trk_pixel_parameters *params,
                                                   const struct trk_reference *reference,
                                                   const struct trk_fit_hit *hit, struct trk_fit *fit, int i)
{
    const struct trk_fit_settings *settings = &params->settings.fit;
    const struct trk_approach closest = trk_closest_approach(&reference->circle, trk_fit_hit_xy(hit));
    const struct trk_incidence incidence = trk_incidence_on(hit, closest.tangent, reference);
    fit->arc_cm[i] = closest.arc_cm;
    fit->bending.offset_cm[i] = closest.offset_cm;
    fit->straight.offset_cm[i] = hit->z_cm - reference->start_z_cm - reference->cot_theta * closest.arc_cm;

    const float left[3] = {-closest.tangent.y, closest.tangent.x, 0};
    const float up[3] = {-reference->cot_theta * closest.tangent.x, -reference->cot_theta * closest.tangent.y,
                         1};
    const float spread_cm = settings->extra_error_per_length * hit->thickness_cm;
    const float x_cm2 = trk_square(hit->x_error_cm) + trk_square(settings->extra_error_x_cm) +
                        trk_square(spread_cm * incidence.slope[0]);
    const float y_cm2 = trk_square(hit->y_error_cm) + trk_square(settings->extra_error_y_cm) +
                        trk_square(spread_cm * incidence.slope[1]);
    fit->bending.weight_per_cm2[i] = 1 / (x_cm2 * trk_square(trk_dot(left, hit->axes[0])) +
                                          y_cm2 * trk_square(trk_dot(left, hit->axes[1])));
    fit->straight.weight_per_cm2[i] =
        1 / (x_cm2 * trk_square(trk_dot(up, hit->axes[0])) + y_cm2 * trk_square(trk_dot(up, hit->axes[1])));

    fit->bending.kink_variance[i] =
        trk_scattering_variance(reference, hit->radiation_lengths * incidence.path_factor) *
        reference->secant_squared;
    fit->straight.kink_variance[i] = fit->bending.kink_variance[i] * reference->secant_squared;
    return incidence;
}

TRK_INLINE struct trk_reference trk_reference_through(float per_field, const struct trk_fit_hit *first,
                                                      const struct trk_fit_hit *middle,
                                                      const struct trk_fit_hit *last)
{
    const float most_pt_gev = 20; /* beyond it the curvature is too poorly known to set the scattering */
    const float least_inverse_pt = 1 / (per_field == 0 ? TRK_NO_FIELD_PT_GEV : most_pt_gev);
    struct trk_reference reference;
    reference.circle =
        trk_circle_through(trk_fit_hit_xy(first), trk_fit_hit_xy(middle), trk_fit_hit_xy(last));
    reference.start_z_cm = first->z_cm;
    reference.cot_theta =
        (last->z_cm - first->z_cm) / trk_closest_approach(&reference.circle, trk_fit_hit_xy(last)).arc_cm;
    reference.secant_squared = 1 + trk_square(reference.cot_theta);
    reference.sin_theta = 1 / sqrtf(reference.secant_squared);
    const float inverse_pt = trk_max(fabsf(reference.circle.curvature_per_cm * per_field), least_inverse_pt);
    reference.inverse_momentum_squared = trk_square(inverse_pt * reference.sin_theta);
    return reference;
}

/* Fills in the parameters, the covariance and the chi-squared, any of which may come out not finite.
 * Also tells how the track meets each sensor. */
TRK_INLINE void trk_fit_track(const struct trk_pixel_parameters *params, struct trk_fit_input input, int n,
                              struct trk_fitted *track, struct trk_incidence *incidences)
{
    const struct trk_fit_hit first = trk_hit_to_fit(input, 0), middle = trk_hit_to_fit(input, n / 2),
                             last = trk_hit_to_fit(input, n - 1);
    const float per_field = params->inverse_pt_per_curvature;
    const struct trk_reference reference = trk_reference_through(per_field, &first, &middle, &last);
    struct trk_fit fit = {0};
    TRK_FOR_HITS (i, 0, n) {
        const struct trk_fit_hit hit = trk_hit_to_fit(input, i);
        incidences[i] = trk_add_hit_to_fit(params, &reference, &hit, &fit, i);
    }
    TRK_FOR_HITS (i, 1, n)
        fit.inverse_step_per_cm[i - 1] = 1 / (fit.arc_cm[i] - fit.arc_cm[i - 1]);
    struct trk_correction circle = trk_fit_chain(&fit.bending, fit.arc_cm, fit.inverse_step_per_cm, n, true);
    struct trk_correction line = trk_fit_chain(&fit.straight, fit.arc_cm, fit.inverse_step_per_cm, n, false);

    /* Back to the beam, through the first hit's layer and then whatever lies inside it. */
    const float inner_material_radius_cm = 2.5F;
    const struct trk_xy origin = {0, 0};
    const struct trk_approach beam = trk_closest_approach(&reference.circle, origin);
    const float inner_cm = trk_min(-beam.arc_cm, inner_material_radius_cm);
    const float inner_variance =
        trk_scattering_variance(&reference, first.inner_radiation_lengths / reference.sin_theta) *
        reference.secant_squared;
    trk_move_back(&circle, fit.bending.kink_variance[0], -beam.arc_cm - inner_cm);
    trk_move_back(&circle, inner_variance, inner_cm);
    trk_move_back(&line, fit.straight.kink_variance[0], -beam.arc_cm - inner_cm);
    trk_move_back(&line, inner_variance * reference.secant_squared, inner_cm);

    const float unmeasured = per_field == 0 ? 1 : 0; /* without a field, q/pT is given as 1 +- 1 per GeV */
    track->phi_rad = trk_atan2(beam.tangent.y + circle.slope * beam.tangent.x,
                               beam.tangent.x - circle.slope * beam.tangent.y);
    track->tip_cm = beam.offset_cm - circle.offset_cm;
    track->q_over_pt_per_gev =
        (reference.circle.curvature_per_cm + circle.curvature_per_cm) * per_field + unmeasured;
    track->cot_theta = reference.cot_theta + line.slope;
    track->zip_cm = reference.start_z_cm + reference.cot_theta * beam.arc_cm + line.offset_cm;
    track->circle_covariance[0] = circle.slope_slope;
    track->circle_covariance[1] = -circle.offset_slope;
    track->circle_covariance[2] = circle.slope_curvature * per_field;
    track->circle_covariance[3] = circle.offset_offset;
    track->circle_covariance[4] = -circle.offset_curvature * per_field;
    track->circle_covariance[5] = circle.curvature_curvature * per_field * per_field + unmeasured;
    track->line_covariance[0] = line.slope_slope;
    track->line_covariance[1] = line.offset_slope;
    track->line_covariance[2] = line.offset_offset;
    track->chi2_per_dof = (circle.chi2 + line.chi2) / (float)(2 * n - 5);
}
