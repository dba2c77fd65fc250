/* Finds the hit in one layer that best continues a track.
 *
 * The prediction is local: a circle through the three nearest hits, called anchors, and a line through the
 * nearest two. So it follows the track's scattering and energy loss. It is a weighted sum of the anchors'
 * positions, which gives its error from theirs and from a kink at each. */
#pragma once

#include "reco/pixel/event/grid.h"
#include "reco/pixel/fit/measurement.h"

struct trk_prediction {
    struct trk_reference reference; /* starts at the first anchor */
    float anchor_arc_cm[3];
    float line_arc_cm[2]; /* of the two anchors of the line */
};

/* `anchors` go inside out. The line takes the outer two if `outwards`, else the inner two. */
TRK_INLINE struct trk_prediction trk_predict_from(const struct trk_event_view *view, const uint32_t *anchors,
                                                  bool outwards, float inverse_pt_per_gev)
{
    const struct trk_hit *a = &view->hits[anchors[0]], *b = &view->hits[anchors[1]],
                         *c = &view->hits[anchors[2]];
    const struct trk_circle circle = trk_circle_through(trk_hit_xy(a), trk_hit_xy(b), trk_hit_xy(c));
    const float b_cm = trk_closest_approach(&circle, trk_hit_xy(b)).arc_cm;
    const float c_cm = trk_closest_approach(&circle, trk_hit_xy(c)).arc_cm;
    const float cot_theta = outwards ? (c->z_cm - b->z_cm) / (c_cm - b_cm) : (b->z_cm - a->z_cm) / b_cm;
    const struct trk_prediction prediction = {
        trk_reference_of(circle, b->z_cm - cot_theta * b_cm, cot_theta, inverse_pt_per_gev),
        {0, b_cm, c_cm},
        {outwards ? b_cm : 0, outwards ? c_cm : b_cm},
    };
    return prediction;
}

/* How far a kink between two anchors moves the track from their line, per unit of angle. 0 outside them. */
TRK_INLINE float trk_lever_between(float from_cm, float to_cm, float arc_cm)
{
    return trk_max((arc_cm - from_cm) * (to_cm - arc_cm), 0) / (to_cm - from_cm);
}

/* The variance of a hit's offset from the circle, if the anchors have its variance and kink variance. */
TRK_INLINE float trk_circle_variance(const struct trk_prediction *p, float arc_cm, float hit_cm2,
                                     float kink_variance)
{
    const float b = p->anchor_arc_cm[1], c = p->anchor_arc_cm[2], s = arc_cm;
    const float weight_b = s * (c - s) / (b * (c - b)), weight_c = s * (s - b) / (c * (c - b));
    const float levers_cm2 =
        trk_square(trk_min(s, 0)) + trk_square(trk_max(s - b, 0) - weight_c * (c - b)) +
        trk_square(trk_max(s - c, 0)) +
        0.6F * trk_square(s < b ? trk_lever_between(0, b, s) : trk_lever_between(b, c, s));
    return hit_cm2 * (1 + trk_square(1 - weight_b - weight_c) + trk_square(weight_b) + trk_square(weight_c)) +
           kink_variance * levers_cm2;
}

/* The same for its offset from the line. */
TRK_INLINE float trk_line_variance(const struct trk_prediction *p, float arc_cm, float hit_cm2,
                                   float kink_variance)
{
    const float a = p->line_arc_cm[0], b = p->line_arc_cm[1], weight_b = (arc_cm - a) / (b - a);
    const float lever_cm = trk_max(trk_max(a - arc_cm, arc_cm - b), trk_lever_between(a, b, arc_cm));
    return hit_cm2 * (1 + trk_square(1 - weight_b) + trk_square(weight_b)) +
           kink_variance * p->reference.secant_squared * trk_square(lever_cm);
}

/* Where the track enters and leaves a layer's bounds, and how far from that its hit may lie. `depth` is r in
 * a barrel and z on a disk, and `along` is the other. */
struct trk_road {
    bool is_open, is_barrel;
    float depth_cm[2], along_cm[2], phi_units[2];
    float along_margin_cm, phi_margin_units;
};

/* The arc from a circle's closest approach to the beam, out to a radius. */
TRK_INLINE float trk_arc_to_radius(float curvature_per_cm, float tip_cm, float r_cm)
{
    const float chord_cm = sqrtf(trk_max(r_cm * r_cm - tip_cm * tip_cm, 0) / (1 + curvature_per_cm * tip_cm));
    return chord_cm * trk_arc_over_chord(trk_min(0.5F * fabsf(curvature_per_cm) * chord_cm, 1));
}

TRK_INLINE struct trk_road trk_road_through(const struct trk_pixel_parameters *params,
                                            const struct trk_prediction *p, uint32_t layer)
{
    const float most_turn_rad = 1.5F, most_margin_cm = 1, sigmas = 4.5F, slack_cm = 0.02F;
    const struct trk_reference *reference = &p->reference;
    const struct trk_rz_bounds bounds = params->layer_bounds[layer];
    const struct trk_xy origin = {0, 0};
    const struct trk_approach beam = trk_closest_approach(&reference->circle, origin);
    const float k = reference->circle.curvature_per_cm, cot_theta = reference->cot_theta;
    struct trk_road road;
    road.is_open = true;
    road.is_barrel = params->conditions.layers[layer].is_barrel;
    float arc_cm = 0, r_cm = 0;
    TRK_UNROLL
    for (int side = 0; side < 2; side++) {
        const float barrel_cm = side ? bounds.max_r_cm : bounds.min_r_cm,
                    disk_cm = side ? bounds.max_z_cm : bounds.min_z_cm;
        arc_cm = road.is_barrel ? beam.arc_cm + trk_arc_to_radius(k, beam.offset_cm, barrel_cm)
                                : (disk_cm - reference->start_z_cm) / cot_theta;
        const struct trk_xy at_cm = trk_point_at_arc(&reference->circle, arc_cm);
        r_cm = sqrtf(trk_xy_dot(at_cm, at_cm));
        road.is_open &= (arc_cm > beam.arc_cm) & (fabsf(k * (arc_cm - beam.arc_cm)) < most_turn_rad);
        road.depth_cm[side] = road.is_barrel ? barrel_cm : disk_cm;
        road.along_cm[side] = road.is_barrel ? reference->start_z_cm + cot_theta * arc_cm : r_cm;
        road.phi_units[side] = trk_atan2(at_cm.y, at_cm.x) * TRK_PHI_UNITS_PER_RAD;
    }
    const float turn_units = road.phi_units[1] - road.phi_units[0];
    road.phi_units[1] -= fabsf(turn_units) > 0.5F * TRK_PHI_UNITS ? copysignf(TRK_PHI_UNITS, turn_units) : 0;

    const struct trk_layer_cuts *cuts = &params->layer_cuts[layer];
    const float z_per_along = road.is_barrel ? 1 : fabsf(cot_theta),
                hit_cm2 = trk_square(params->hit_errors_cm[layer]);
    const float kink_variance = trk_kink_variance(reference->inverse_pt_per_gev,
                                                  cuts->radiation_lengths * reference->secant / z_per_along);
    const float across_cm = sigmas * sqrtf(trk_circle_variance(p, arc_cm, hit_cm2, kink_variance)) + slack_cm;
    const float z_cm =
        sigmas * sqrtf(trk_line_variance(p, arc_cm, hit_cm2 * trk_square(z_per_along), kink_variance));
    road.along_margin_cm = z_cm / z_per_along + slack_cm;
    road.phi_margin_units = across_cm / r_cm * TRK_PHI_UNITS_PER_RAD;
    road.is_open &=
        (across_cm < most_margin_cm) & (road.along_margin_cm < most_margin_cm) &
        (fabsf(road.phi_units[1] - road.phi_units[0]) + 2 * road.phi_margin_units < 0.125F * TRK_PHI_UNITS);
    return road;
}

TRK_INLINE struct trk_window trk_window_around(const struct trk_road *road, const struct trk_layer_grid *grid)
{
    const float low_units = trk_min(road->phi_units[0], road->phi_units[1]) - road->phi_margin_units,
                high_units = trk_max(road->phi_units[0], road->phi_units[1]) + road->phi_margin_units;
    /* Two turns keep these positive. */
    const uint32_t first = (uint32_t)(low_units + (2 * TRK_PHI_UNITS - 1)),
                   last = (uint32_t)(high_units + (2 * TRK_PHI_UNITS + 2));
    const float low_cm = trk_min(road->along_cm[0], road->along_cm[1]) - road->along_margin_cm,
                high_cm = trk_max(road->along_cm[0], road->along_cm[1]) + road->along_margin_cm;
    return trk_rectangle(grid, first, last - first, low_cm, high_cm);
}

TRK_INLINE bool trk_is_on_road(const struct trk_road *road, struct trk_space_point point)
{
    const float depth_cm = road->is_barrel ? point.r_cm : point.z_cm,
                along_cm = road->is_barrel ? point.z_cm : point.r_cm;
    const float part = (depth_cm - road->depth_cm[0]) / (road->depth_cm[1] - road->depth_cm[0]);
    const int32_t phi_units =
        (int32_t)(road->phi_units[0] + part * (road->phi_units[1] - road->phi_units[0]));
    return (fabsf(road->along_cm[0] + part * (road->along_cm[1] - road->along_cm[0]) - along_cm) <
            road->along_margin_cm) &
           (fabsf((float)(int16_t)(point.phi_units - phi_units)) < road->phi_margin_units);
}

/* Twice the log of the odds that a hit lies this near to the prediction by chance; infinite if it is too far.
 */
TRK_INLINE float trk_chance_of(const struct trk_event_view *view, const struct trk_prediction *p,
                               uint32_t index)
{
    const struct trk_fit_hit hit = trk_fit_hit_of(view, index);
    const struct trk_measurement m = trk_measure(view, &p->reference, &hit);
    const float circle_cm2 = trk_circle_variance(p, m.closest.arc_cm, m.variance_cm2[0], m.kink_variance);
    const float line_cm2 = trk_line_variance(p, m.closest.arc_cm, m.variance_cm2[1], m.kink_variance);
    const float chi2 = trk_square(m.closest.offset_cm) / circle_cm2 + trk_square(m.z_offset_cm) / line_cm2;
    /* Student's t with 6 degrees of freedom, for the tails of scattering and of cluster positions. */
    const float chance = 8 * trk_rough_log(1 + chi2 * (1.0F / 6)) +
                         trk_rough_log(trk_square(2 * TRK_PI * m.hits_per_cm2) * circle_cm2 * line_cm2);
    return chi2 < view->params->settings.following.max_chi2 ? chance : INFINITY;
}
