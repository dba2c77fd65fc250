/* Turns an n-tuplet into a candidate: a fitted track with a score that is low if it looks real. */
#ifndef RECO_PIXEL_CANDIDATE_H
#define RECO_PIXEL_CANDIDATE_H

#include "pixel/fit.h"
#include "pixel/score.h"

TRK_INLINE const struct trk_track_cuts *trk_cuts_for(const struct trk_pixel_model *model, uint32_t hit_count)
{
    return hit_count == 3 ? &model->settings.triplets : &model->settings.quadruplets;
}

/* A NaN fails every comparison here, so none is ever published. */
TRK_INLINE bool trk_fit_is_acceptable(const struct trk_track *track, const struct trk_track_cuts *cuts)
{
    const float *circle = track->circle_covariance, *line = track->line_covariance;
    const float all_others = track->phi_rad + track->cot_theta + circle[0] + circle[1] + circle[2] +
                             circle[3] + circle[4] + circle[5] + line[0] + line[1] + line[2];
    return track->chi2_per_dof < cuts->max_chi2_per_dof && fabsf(track->tip_cm) < cuts->max_tip_cm &&
           fabsf(track->zip_cm) < cuts->max_zip_cm &&
           fabsf(track->q_over_pt_per_gev) * cuts->min_pt_gev < 1 && trk_is_finite(all_others) &&
           circle[0] > 0 && circle[3] > 0 && circle[5] > 0 && line[0] > 0 && line[2] > 0;
}

TRK_INLINE bool trk_may_be_tight(const struct trk_pixel_model *model, const struct trk_track *track,
                                 float score)
{
    const struct trk_track_cuts *cuts = trk_cuts_for(model, track->hit_count);
    return score <= cuts->max_tight_score &&
           trk_square(track->tip_cm) <= trk_square(cuts->max_tight_tip_sigmas) * track->circle_covariance[3];
}

TRK_INLINE uint32_t trk_tie_break(const struct trk_work *work, const struct trk_track *track)
{
    uint64_t hash = 0;
    TRK_FOR_HITS (i, 0, track->hit_count) {
        hash = (hash + trk_hit_number(work, track->hits[i]) + 1) * 0x9E3779B97F4A7C15ULL;
        hash ^= hash >> 29;
    }
    return (uint32_t)(hash >> 32);
}

TRK_TEAM_INLINE void trk_judge_ntuplet(const struct trk_work *work, struct trk_ntuplet ntuplet,
                                       uint8_t hit_count)
{
    struct trk_track track;
    track.vertex = -1;
    track.quality = 0;
    track.hit_count = hit_count;
    TRK_FOR_HITS (i, 0, TRK_TRACK_MAX_HITS)
        track.hits[i] = ntuplet.hits[i];
    struct trk_incidence incidences[TRK_TRACK_MAX_HITS] = {0};
    trk_fit_track(work->model, work->hits, &track, incidences);
    if (!trk_fit_is_acceptable(&track, trk_cuts_for(work->model, track.hit_count)))
        return;

    const float score = trk_track_score(work, &track, incidences);
    const bool loose_is_wanted = work->model->settings.min_quality == 0;
    if (!loose_is_wanted &&
        !trk_may_be_tight(work->model, &track, score + (track.hit_count == 3 ? TRK_SCORE_AT_VERTEX : 0)))
        return;

    const uint32_t place = trk_fetch_add(&work->state->counts.candidates, 1);
    if (place >= work->capacities.candidates)
        return;
    const struct trk_bid bid = {trk_tie_break(work, &track), score, 0, track.hit_count, 0};
    work->candidates[place] = track;
    work->bids[place] = bid;
}

TRK_TEAM_INLINE void trk_fit_ntuplet(const struct trk_work *work, uint32_t index)
{
    const struct trk_ntuplet ntuplet = work->ntuplets[index];
    uint8_t hit_count = 3;
    TRK_FOR_HITS (i, 3, TRK_TRACK_MAX_HITS)
        hit_count += ntuplet.hits[i] != TRK_NO_HIT;
    if (hit_count < work->model->settings.min_hits)
        return;
    /* Most are triplets, and the CPU gains from a copy of the code for them; a warp would run both. */
    if (TRK_ON_GPU_ELSE(false, hit_count == 3))
        trk_judge_ntuplet(work, ntuplet, 3);
    else
        trk_judge_ntuplet(work, ntuplet, hit_count);
}

#endif
