/* The broken-line fit of one projection (V. Blobel, NIM A 566 (2006) 14), in single precision.
 *
 * The track is a chain of offsets from a reference, one at each hit, with a kink for the scattering in that
 * layer; in the bending plane a change of curvature joins them. Only small offsets enter the normal
 * equations, which is why floats suffice, and nothing divides by the curvature, so straight tracks need no
 * special case. */
#pragma once

#include "reco/pixel/fit/fit_input.h"

/* One projection. Kinks are those of the inner hits; the first hit's is added after the fit. */
struct trk_chain {
    float offset_cm[TRK_MAX_LISTED_HITS];
    float weight_per_cm2[TRK_MAX_LISTED_HITS];
    float kink_variance[TRK_MAX_LISTED_HITS];
};

/* What the fit adds to the reference at the first hit, with the upper triangle of the covariance. */
struct trk_correction {
    float offset_cm, slope, curvature_per_cm;
    float offset_offset, offset_slope, offset_curvature, slope_slope, slope_curvature, curvature_curvature;
    float chi2;
    /* The log of the normal matrix's determinant, less the curvature's part, times the variances of the
     * kinks. */
    float log_determinant;
};

/* The five-diagonal normal matrix, with a border for the curvature. */
struct trk_normal_equations {
    float diagonal[TRK_MAX_LISTED_HITS], next[TRK_MAX_LISTED_HITS], second_next[TRK_MAX_LISTED_HITS];
    float border[TRK_MAX_LISTED_HITS], right[TRK_MAX_LISTED_HITS];
    float corner, corner_right, chi2;
};

TRK_INLINE void trk_set_up_equations(struct trk_normal_equations *e, const struct trk_chain *chain,
                                     const float *arc_cm, const float *inverse_step_per_cm,
                                     struct trk_fit_input input)
{
    e->corner = e->corner_right = e->chi2 = 0;
    TRK_FOR_FIT_HITS (i, 0, input) {
        e->next[i] = e->border[i] = 0;
        e->diagonal[i] = chain->weight_per_cm2[i];
        e->right[i] = chain->weight_per_cm2[i] * chain->offset_cm[i];
        e->chi2 += e->right[i] * chain->offset_cm[i];
    }
    /* The kink at hit i - 1 is a u[i-2] + b u[i-1] + c u[i] + d curvature. */
    TRK_FOR_FIT_HITS (i, 2, input) {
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
 * Returns their part of log_determinant. */
TRK_INLINE float trk_eliminate_outer_hits(struct trk_normal_equations *e, const struct trk_chain *chain,
                                          const float *arc_cm, struct trk_fit_input input)
{
    float log_determinant = 0;
    TRK_UNROLL_SHORT
    for (int i = trk_loop_end(input) - 1; i >= 2; i--) {
        if (i >= input.count)
            continue;
        log_determinant += trk_rough_log(e->diagonal[i] * chain->kink_variance[i - 1] *
                                         trk_square(arc_cm[i] - arc_cm[i - 1]));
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
    return log_determinant;
}

/* `curvature_weight_cm2` holds the curvature to the reference's; 0 leaves it free. */
TRK_INLINE struct trk_correction trk_fit_chain(const struct trk_chain *chain, const float *arc_cm,
                                               const float *inverse_step_per_cm, struct trk_fit_input input,
                                               bool bends, float curvature_weight_cm2)
{
    struct trk_normal_equations e;
    trk_set_up_equations(&e, chain, arc_cm, inverse_step_per_cm, input);
    const float log_determinant = trk_eliminate_outer_hits(&e, chain, arc_cm, input);

    /* The inverse of what is left, for (u0, u1, k): first without k, then with it through its complement. */
    const float inverse_determinant = 1 / (e.diagonal[0] * e.diagonal[1] - e.next[0] * e.next[0]);
    float v00 = e.diagonal[1] * inverse_determinant, v11 = e.diagonal[0] * inverse_determinant;
    float v01 = -e.next[0] * inverse_determinant, v0k = 0, v1k = 0, vkk = 0;
    if (bends) {
        const float pull_0 = v00 * e.border[0] + v01 * e.border[1],
                    pull_1 = v01 * e.border[0] + v11 * e.border[1];
        vkk = 1 / (curvature_weight_cm2 + e.corner - pull_0 * e.border[0] - pull_1 * e.border[1]);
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
    c.log_determinant = log_determinant - trk_rough_log(inverse_determinant * g * g);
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
