/* Fits a track to one hit in each layer. A circle through three of the hits and a line through the first and
 * last are the reference. A broken line corrects each, and is then taken back to the beam through the
 * material inside the first hit. */
#pragma once

#include "reco/pixel/fit/broken_line.h"
#include "reco/pixel/fit/score.h"

TRK_INLINE struct trk_reference trk_reference_through(struct trk_fit_input input)
{
    const struct trk_pixel_parameters *params = input.view->params;
    const struct trk_fit_hit first = trk_hit_to_fit(input, 0),
                             middle = trk_hit_to_fit(input, input.count / 2),
                             last = trk_hit_to_fit(input, input.count - 1);
    /* Without a field the track is straight, and so is the circle through the midpoint. */
    const float straight = params->inverse_pt_per_curvature == 0 ? 1 : 0;
    const struct trk_xy middle_cm = {middle.x_cm + straight * (0.5F * (first.x_cm + last.x_cm) - middle.x_cm),
                                     middle.y_cm +
                                         straight * (0.5F * (first.y_cm + last.y_cm) - middle.y_cm)};
    const struct trk_circle circle =
        trk_circle_through(trk_fit_hit_xy(&first), middle_cm, trk_fit_hit_xy(&last));
    const float cot_theta =
        (last.z_cm - first.z_cm) / trk_closest_approach(&circle, trk_fit_hit_xy(&last)).arc_cm;
    return trk_reference_of(circle, first.z_cm, cot_theta,
                            trk_scattering_inverse_pt(params, circle.curvature_per_cm));
}

struct trk_fit {
    struct trk_chain bending, straight;
    float arc_cm[TRK_MAX_LISTED_HITS];
    float inverse_step_per_cm[TRK_MAX_LISTED_HITS];
};

TRK_INLINE void trk_add_hits_to_fit(struct trk_fit *fit, struct trk_fitted *track, struct trk_fit_input input,
                                    const struct trk_reference *reference, const struct trk_path *path)
{
    /* The material between the hits is shared among the kinks. */
    const float more_material = path->middle_radiation_lengths / (float)(input.count - 2);
    TRK_FOR_FIT_HITS (i, 0, input) {
        struct trk_fit_hit hit = trk_hit_to_fit(input, i);
        hit.radiation_lengths += i > 0 ? more_material : 0;
        const struct trk_measurement m = trk_measure(input.view, reference, &hit);
        fit->arc_cm[i] = m.closest.arc_cm;
        fit->bending.offset_cm[i] = m.closest.offset_cm;
        fit->straight.offset_cm[i] = m.z_offset_cm;
        fit->bending.weight_per_cm2[i] = 1 / m.variance_cm2[0];
        fit->straight.weight_per_cm2[i] = 1 / m.variance_cm2[1];
        fit->bending.kink_variance[i] = m.kink_variance;
        fit->straight.kink_variance[i] = m.kink_variance * reference->secant_squared;
        track->merged_hits |= (uint32_t)(int32_t)m.merged << i;
        trk_add_hit_terms(track, &hit, &m, i == 0);
    }
    TRK_FOR_FIT_HITS (i, 1, input)
        fit->inverse_step_per_cm[i - 1] = 1 / (fit->arc_cm[i] - fit->arc_cm[i - 1]);
}

/* `circle` and `line` hold at `beam`, the reference's closest approach to the beam line. */
TRK_INLINE void trk_set_parameters(struct trk_fitted *track, const struct trk_reference *reference,
                                   struct trk_approach beam, const struct trk_correction *circle,
                                   const struct trk_correction *line, float per_field)
{
    const float unmeasured = per_field == 0 ? 1 : 0; /* without a field, q/pT is given as 1 +- 1 per GeV */
    track->phi_rad = trk_atan2(beam.tangent.y + circle->slope * beam.tangent.x,
                               beam.tangent.x - circle->slope * beam.tangent.y);
    track->tip_cm = beam.offset_cm - circle->offset_cm;
    track->q_over_pt_per_gev =
        (reference->circle.curvature_per_cm + circle->curvature_per_cm) * per_field + unmeasured;
    track->cot_theta = reference->cot_theta + line->slope;
    track->zip_cm = reference->start_z_cm + reference->cot_theta * beam.arc_cm + line->offset_cm;
    track->circle_covariance[0] = circle->slope_slope;
    track->circle_covariance[1] = -circle->offset_slope;
    track->circle_covariance[2] = circle->slope_curvature * per_field;
    track->circle_covariance[3] = circle->offset_offset;
    track->circle_covariance[4] = -circle->offset_curvature * per_field;
    track->circle_covariance[5] = circle->curvature_curvature * per_field * per_field + unmeasured;
    track->line_covariance[0] = line->slope_slope;
    track->line_covariance[1] = line->offset_slope;
    track->line_covariance[2] = line->offset_offset;
}

/* Any result may come out not finite. The terms for overlap hits are left 0. */
TRK_INLINE void trk_fit_track(struct trk_fit_input input, const struct trk_path *path,
                              struct trk_fitted *track)
{
    const float per_field = input.view->params->inverse_pt_per_curvature;
    const float straight = per_field == 0 ? 1 : 0;
    const struct trk_reference reference = trk_reference_through(input);
    track->merged_hits = 0;
    TRK_UNROLL
    for (int term = 0; term < TRK_OWN_TERMS; term++)
        track->terms[term] = 0;
    struct trk_fit fit;
    trk_add_hits_to_fit(&fit, track, input, &reference, path);
    struct trk_correction circle =
        trk_fit_chain(&fit.bending, fit.arc_cm, fit.inverse_step_per_cm, input, true, straight * 1e18F);
    struct trk_correction line =
        trk_fit_chain(&fit.straight, fit.arc_cm, fit.inverse_step_per_cm, input, false, 0);

    const struct trk_xy origin = {0, 0};
    const struct trk_approach beam = trk_closest_approach(&reference.circle, origin);
    const float inner_cm = trk_min(-beam.arc_cm, path->inner_radius_cm);
    const float inner_variance =
        trk_kink_variance(reference.inverse_pt_per_gev, path->inner_radiation_lengths * reference.secant);
    trk_move_back(&circle, fit.bending.kink_variance[0], -beam.arc_cm - inner_cm);
    trk_move_back(&circle, inner_variance, inner_cm);
    trk_move_back(&line, fit.straight.kink_variance[0], -beam.arc_cm - inner_cm);
    trk_move_back(&line, inner_variance * reference.secant_squared, inner_cm);
    trk_set_parameters(track, &reference, beam, &circle, &line, per_field);

    const float dof = (float)(2 * input.count - 5) + straight;
    track->chi2_per_dof = (circle.chi2 + line.chi2) / dof;
    track->terms[TRK_TERM_WINDOW] +=
        circle.log_determinant + line.log_determinant - trk_rough_log(track->circle_covariance[5]);
    trk_add_track_terms(track, input, &reference, path, dof);
}
