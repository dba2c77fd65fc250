/* Collects the accepted tracks that may make vertices, and fits the beam's place to them, with one block.
 *
 * A track from a beam at (x, y) has tip = x sin(phi) - y cos(phi), so least squares give x and y. Cauchy
 * weights take out the tracks of decays. If the beam is clearly not where the settings say, tip and z are
 * taken at the fitted place: otherwise the best tracks would look displaced, and vertices would split. */
#pragma once

#include "reco/pixel/selection/ambiguity.h"

/* Added to each track's error in z, so that no one track pins a vertex. */
#define TRK_LEAST_ERROR_CM 0.002F

/* Rounds a weight to fixed point. Sums of these do not depend on their order. */
TRK_INLINE uint32_t trk_fixed(float value, float one)
{
    return (uint32_t)(int32_t)(trk_clamp(value * one, -1e9F, 1e9F) + copysignf(0.5F, value));
}

TRK_INLINE float trk_fixed_value(uint32_t sum, float one)
{
    return (float)(int32_t)sum * (1 / one);
}

TRK_INLINE struct trk_vertex_track trk_vertex_track_of(const struct trk_track *track, float score)
{
    /* Lowers pT by one sigma, so that one badly measured stiff track cannot make its vertex the first. */
    const float inverse_pt = fabsf(track->q_over_pt_per_gev) + sqrtf(track->circle_covariance[5]);
    const float fake_odds =
        trk_square(trk_square(trk_square(trk_clamp(1 + 0.04F * score, 0, 2)))); /* like exp(score / 3) */
    struct trk_vertex_track made;
    made.z_cm = track->zip_cm;
    made.per_error_cm = 1 / sqrtf(track->line_covariance[2] + trk_square(TRK_LEAST_ERROR_CM));
    made.pt2_gev2 = 1 / trk_square(inverse_pt);
    made.stray_factor = 1 + 20 * fake_odds;
    made.direction = trk_direction_of(track->phi_rad);
    made.tip_cm = track->tip_cm;
    made.tip_variance_cm2 = track->circle_covariance[3];
    made.cot_theta = track->cot_theta;
    /* Three-hit tracks were chosen for pointing at the configured beam, so they say little about the real
     * one. */
    made.beam_weight = track->hit_count > 3 ? 1 : 0.1F;
    return made;
}

/* Fills vertex_tracks, in no order, and returns their number. */
TRK_BLOCK_INLINE uint32_t trk_collect_vertex_tracks(const struct trk_event_view *view)
{
    const float min_pt_gev = view->params->settings.vertices.min_pt_gev;
    TRK_BLOCK_FOR (c, view->state->counts.candidates)
        if (view->claims[c].state == TRK_CLAIM_ACCEPTED &&
            fabsf(view->candidates[c].q_over_pt_per_gev) * min_pt_gev <= 1)
            view->vertex_tracks[trk_fetch_add(&view->block->vertex_tracks, 1)] =
                trk_vertex_track_of(&view->candidates[c], view->claims[c].score);
    return trk_block_take(&view->block->vertex_tracks);
}

/* One step of the fit from `before`. `floor_cm` is added to each track's error, and so sets how far from
 * `before` the beam may be. Every thread gets the same result. */
TRK_BLOCK_INLINE struct trk_beam_fit_record trk_refit_beam(const struct trk_event_view *view, uint32_t count,
                                                           struct trk_beam_fit_record before, float floor_cm)
{
    const float one = 4096, cauchy_sigmas = 2.5F;
    uint32_t own[TRK_BEAM_SUMS] = {0};
    TRK_BLOCK_FOR (i, count) {
        const struct trk_vertex_track *track = &view->vertex_tracks[i];
        const float along_x = track->direction.y, along_y = -track->direction.x;
        const float residual =
            (track->tip_cm - before.offset_cm[0] * along_x - before.offset_cm[1] * along_y) * (1 / floor_cm);
        const float weight = track->beam_weight / (1 + track->tip_variance_cm2 * (1 / trk_square(floor_cm)) +
                                                   trk_square(residual * (1 / cauchy_sigmas)));
        own[0] += trk_fixed(weight * along_x * along_x, one);
        own[1] += trk_fixed(weight * along_x * along_y, one);
        own[2] += trk_fixed(weight * along_y * along_y, one);
        own[3] += trk_fixed(weight * along_x * residual, one);
        own[4] += trk_fixed(weight * along_y * residual, one);
    }
    trk_block_sum(own, view->block->beam_sums, TRK_BEAM_SUMS);

    /* The small term on the diagonal leaves the beam where it was along a direction that no track fixes. */
    const float xx = trk_fixed_value(own[0], one), xy = trk_fixed_value(own[1], one),
                yy = trk_fixed_value(own[2], one);
    const float x = trk_fixed_value(own[3], one), y = trk_fixed_value(own[4], one);
    const float damping = 0.002F * (1 + xx + yy), per_cm2 = 1 / trk_square(floor_cm);
    const float scale_cm = floor_cm / ((xx + damping) * (yy + damping) - xy * xy);
    const struct trk_beam_fit_record after = {
        {before.offset_cm[0] + (x * (yy + damping) - y * xy) * scale_cm,
         before.offset_cm[1] + (y * (xx + damping) - x * xy) * scale_cm},
        {xx * per_cm2, xy * per_cm2, yy * per_cm2},
        count};
    return after;
}

TRK_BLOCK_INLINE struct trk_beam_fit_record trk_fit_beam(const struct trk_event_view *view, uint32_t count)
{
    const struct trk_beam_fit_record configured = {{0, 0}, {0, 0, 0}, 0};
    return trk_refit_beam(view, count, trk_refit_beam(view, count, configured, 0.05F), 0.003F);
}

/* Moves the tracks to the beam. One that misses it by a little has probably scattered or come from a decay,
 * so its z is less certain too. One that misses it by much gets per_error_cm = 0, and takes no further part.
 */
TRK_BLOCK_INLINE void trk_move_to_beam(const struct trk_event_view *view, uint32_t count,
                                       struct trk_xy beam_cm)
{
    const float max_chi2 = trk_square(view->params->settings.vertices.max_tip_sigmas);
    TRK_BLOCK_FOR (i, count) {
        struct trk_vertex_track *track = &view->vertex_tracks[i];
        const float tip_chi2 =
            trk_square(track->tip_cm - trk_xy_cross(beam_cm, track->direction)) / track->tip_variance_cm2;
        track->z_cm += track->cot_theta * trk_xy_dot(beam_cm, track->direction);
        track->stray_factor *= 1 + tip_chi2 * (0.1F + 0.075F * tip_chi2);
        track->per_error_cm = tip_chi2 > max_chi2 ? 0 : track->per_error_cm / sqrtf(1 + 0.17F * tip_chi2);
    }
}
