/* Turns an n-tuplet into a candidate: a fitted track with a score that is low if it looks real. */
#pragma once

#include <assert.h>

#include "reco/pixel/fit/broken_line.h"
#include "reco/pixel/fit/score.h"

/* A NaN fails every comparison here, so none is ever published. */
TRK_INLINE bool trk_fit_is_acceptable(const struct trk_fitted *track, const struct trk_track_cuts *cuts)
{
    const float *circle = track->circle_covariance, *line = track->line_covariance;
    const float all_others = track->phi_rad + track->cot_theta + circle[0] + circle[1] + circle[2] +
                             circle[3] + circle[4] + circle[5] + line[0] + line[1] + line[2];
    return track->chi2_per_dof < cuts->max_chi2_per_dof && fabsf(track->tip_cm) < cuts->max_tip_cm &&
           fabsf(track->zip_cm) < cuts->max_zip_cm &&
           fabsf(track->q_over_pt_per_gev) * cuts->min_pt_gev < 1 && trk_is_finite(all_others) &&
           circle[0] > 0 && circle[3] > 0 && circle[5] > 0 && line[0] > 0 && line[2] > 0;
}

TRK_INLINE uint32_t trk_tie_break(const struct trk_event_view *view, const struct trk_track *track)
{
    uint64_t hash = 0;
    TRK_FOR_HITS (i, 0, track->hit_count) {
        hash = (hash + trk_hit_number(view, track->hits[i]) + 1) * 0x9E3779B97F4A7C15ULL;
        hash ^= hash >> 29;
    }
    return (uint32_t)(hash >> 32);
}

TRK_INLINE int trk_hit_count(const struct trk_ntuplet *ntuplet)
{
    int count = 3;
    TRK_FOR_HITS (i, 3, TRK_TRACK_MAX_HITS)
        count += ntuplet->hits[i] != TRK_NO_HIT;
    return count;
}

/* Stores a track whose fit is acceptable, unless it cannot reach min_quality. */
TRK_BLOCK_INLINE void trk_add_candidate(const struct trk_event_view *view, const struct trk_ntuplet *ntuplet,
                                        int hit_count, const struct trk_fitted *fitted)
{
    static_assert(offsetof(struct trk_fitted, score) == offsetof(struct trk_track, vertex),
                  "same first fields");
    struct trk_track track;
    memcpy(&track, fitted, offsetof(struct trk_fitted, score));
    track.vertex = -1;
    track.quality = 0;
    track.hit_count = (uint8_t)hit_count;
    TRK_FOR_HITS (i, 0, TRK_TRACK_MAX_HITS)
        track.hits[i] = ntuplet->hits[i];
    const bool loose_is_wanted = view->params->settings.min_quality == 0;
    if (!loose_is_wanted &&
        !trk_may_be_tight(view->params, &track, fitted->score + (hit_count == 3 ? TRK_SCORE_AT_VERTEX : 0)))
        return;

    const uint32_t place = trk_fetch_add(&view->state->counts.candidates, 1);
    if (place >= view->capacities.candidates)
        return;
    const struct trk_hit_claim claim = {trk_tie_break(view, &track), fitted->score, 0, track.hit_count, 0};
    view->candidates[place] = track;
    view->claims[place] = claim;
}
