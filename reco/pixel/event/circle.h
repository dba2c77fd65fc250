/* Circles in the transverse plane, in a form that stays exact as they straighten
 * (V. Karimaki, NIM A 305 (1991) 187). */
#pragma once

#include "reco/base/exact_math.h"
#include "trackd/pixel.h"

struct trk_xy {
    float x, y;
};

struct trk_circle {
    struct trk_xy start_cm;
    struct trk_xy tangent;  /* at the start */
    float curvature_per_cm; /* positive clockwise, as a positive charge turns */
};

/* A circle's closest approach to a point. */
struct trk_approach {
    float offset_cm; /* of the point, to the left of the direction of travel */
    float arc_cm;    /* from the circle's start */
    struct trk_xy tangent;
};

TRK_INLINE struct trk_xy trk_hit_xy(const struct trk_hit *hit)
{
    const struct trk_xy at_cm = {hit->x_cm, hit->y_cm};
    return at_cm;
}

TRK_INLINE struct trk_xy trk_xy_between(struct trk_xy from, struct trk_xy to)
{
    const struct trk_xy step = {to.x - from.x, to.y - from.y};
    return step;
}

TRK_INLINE float trk_xy_dot(struct trk_xy a, struct trk_xy b)
{
    return a.x * b.x + a.y * b.y;
}

TRK_INLINE float trk_xy_cross(struct trk_xy a, struct trk_xy b)
{
    return a.x * b.y - a.y * b.x;
}

/* Starts at a. If two of the points coincide, the result is not finite. */
TRK_INLINE struct trk_circle trk_circle_through(struct trk_xy a, struct trk_xy b, struct trk_xy c)
{
    const struct trk_xy ab = trk_xy_between(a, b), bc = trk_xy_between(b, c), ac = trk_xy_between(a, c);
    /* The chord ac leaves the tangent by the angle between the other two chords. */
    const float scale = 1 / sqrtf(trk_xy_dot(ab, ab) * trk_xy_dot(bc, bc) * trk_xy_dot(ac, ac));
    const float sine = trk_xy_cross(bc, ab) * scale, cosine = trk_xy_dot(ab, bc) * scale;
    const struct trk_circle circle = {
        a, {ac.x * cosine - ac.y * sine, ac.x * sine + ac.y * cosine}, 2 * sine};
    return circle;
}

/* Within 1e-5 of the arc, for a turn of up to 1.5 rad. */
TRK_INLINE struct trk_xy trk_point_at_arc(const struct trk_circle *circle, float arc_cm)
{
    const float half_rad = 0.5F * circle->curvature_per_cm * arc_cm, u = half_rad * half_rad;
    const float chord_per_arc = 1 - u * (1.0F / 6 - u * (1.0F / 120 - u * (1.0F / 5040)));
    const float cosine = 1 - u * (1.0F / 2 - u * (1.0F / 24 - u * (1.0F / 720)));
    const float ahead_cm = arc_cm * chord_per_arc * cosine,
                right_cm = arc_cm * trk_square(chord_per_arc) * half_rad;
    const struct trk_xy at_cm = {
        circle->start_cm.x + ahead_cm * circle->tangent.x + right_cm * circle->tangent.y,
        circle->start_cm.y + ahead_cm * circle->tangent.y - right_cm * circle->tangent.x};
    return at_cm;
}

TRK_INLINE struct trk_approach trk_closest_approach(const struct trk_circle *circle, struct trk_xy point_cm)
{
    const struct trk_xy step = trk_xy_between(circle->start_cm, point_cm);
    const float k = circle->curvature_per_cm, chord_cm2 = trk_xy_dot(step, step);
    const float power_cm = 2 * trk_xy_cross(circle->tangent, step) + k * chord_cm2;
    const float radius_ratio = sqrtf(1 + k * power_cm), inverse_ratio = 1 / radius_ratio;
    struct trk_approach closest;
    closest.offset_cm = power_cm / (1 + radius_ratio);
    closest.tangent.x = (circle->tangent.x + k * step.y) * inverse_ratio;
    closest.tangent.y = (circle->tangent.y - k * step.x) * inverse_ratio;
    const float chord_cm = sqrtf(trk_max((chord_cm2 - trk_square(closest.offset_cm)) * inverse_ratio, 0));
    closest.arc_cm =
        copysignf(chord_cm * trk_arc_over_chord(0.5F * k * chord_cm), trk_xy_dot(circle->tangent, step));
    return closest;
}

/* The unit vector at an angle from -pi to pi, within 1e-3. It doubles half the angle, whose series are short.
 */
TRK_INLINE struct trk_xy trk_direction_of(float phi_rad)
{
    const float half = 0.5F * phi_rad, u = half * half;
    const float sine = half * (1 - u * (1.0F / 6 - u * (1.0F / 120 - u * (1.0F / 5040))));
    const float cosine = 1 - u * (1.0F / 2 - u * (1.0F / 24 - u * (1.0F / 720 - u * (1.0F / 40320))));
    const struct trk_xy direction = {1 - 2 * sine * sine, 2 * sine * cosine};
    return direction;
}
