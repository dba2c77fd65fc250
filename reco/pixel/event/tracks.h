/* What the fit, selection and output stages all need to know about tracks. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name to declare */
#define TRK_FOR_HITS(i, first, count)                                                                        \
    TRK_UNROLL                                                                                               \
    for (int i = (first); (i) < TRK_TRACK_MAX_HITS; (i)++)                                                   \
        if ((i) < (count))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Added to the score for each feature that makes a fake about eight times likelier. */
#define TRK_SCORE_PENALTY 4.3F
/* The lowest score that a matching vertex can add. */
#define TRK_SCORE_AT_VERTEX (-4.0F)

TRK_INLINE const struct trk_track_cuts *trk_cuts_for(const struct trk_pixel_parameters *params,
                                                     uint32_t hit_count)
{
    return hit_count == 3 ? &params->settings.three_hit_tracks : &params->settings.quadruplets;
}

TRK_INLINE bool trk_may_be_tight(const struct trk_pixel_parameters *params, const struct trk_track *track,
                                 float score)
{
    const struct trk_track_cuts *cuts = trk_cuts_for(params, track->hit_count);
    return score <= cuts->max_tight_score &&
           trk_square(track->tip_cm) <= trk_square(cuts->max_tight_tip_sigmas) * track->circle_covariance[3];
}

/* The beam's offset from its configured place, if the event's tracks show one beyond doubt; otherwise 0. */
TRK_INLINE struct trk_xy trk_beam_offset(const struct trk_beam_fit_record *fit)
{
    const float x = fit->offset_cm[0], y = fit->offset_cm[1], *weights = fit->weights_per_cm2;
    const bool is_clear =
        fit->track_count >= 12 && x * x * weights[0] + 2 * x * y * weights[1] + y * y * weights[2] > 25;
    const struct trk_xy offset_cm = {is_clear ? x : 0, is_clear ? y : 0};
    return offset_cm;
}

/* A track's z where it passes the event's beam. */
TRK_INLINE float trk_z_at_beam(const struct trk_track *track, const struct trk_beam_fit_record *fit)
{
    return track->zip_cm +
           track->cot_theta * trk_xy_dot(trk_beam_offset(fit), trk_direction_of(track->phi_rad));
}

/* Returns the index of the vertex nearest in z. Requires count > 0. */
TRK_INLINE uint32_t trk_nearest_vertex(const struct trk_vertex *vertices, uint32_t count, float z_cm)
{
    uint32_t low = 0, high = count - 1;
    while (low < high) {
        const uint32_t middle = (low + high + 1) / 2;
        const bool above = 2 * z_cm >= vertices[middle - 1].z_cm + vertices[middle].z_cm;
        low = above ? middle : low;
        high = above ? high : middle - 1;
    }
    return low;
}
