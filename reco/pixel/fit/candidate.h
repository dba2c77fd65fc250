/* Turns an n-tuplet into a candidate: a fitted track with a score that is low if it looks real. */
#pragma once

#include <assert.h>

#include "reco/pixel/event/three_hits.h"
#include "reco/pixel/fit/track_fit.h"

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

TRK_INLINE bool trk_may_be_tight(const struct trk_fitted *track, const struct trk_track_cuts *cuts,
                                 float score)
{
    return score <= cuts->max_tight_score &&
           trk_square(track->tip_cm) <= trk_square(cuts->max_tight_tip_sigmas) * track->circle_covariance[3];
}

TRK_INLINE uint64_t trk_layers_hit(struct trk_fit_input input)
{
    uint64_t layers = 0;
    TRK_FOR_FIT_HITS (i, 0, input)
        layers |= trk_layer_bit(input.view, input.hits[i]);
    return layers;
}

TRK_INLINE struct trk_path trk_path_of_ntuplet(struct trk_fit_input input)
{
    return trk_path_of(input.view, input.hits[0], trk_index_to_fit(input, input.count - 1),
                       trk_layers_hit(input));
}

TRK_INLINE uint32_t trk_tie_break(struct trk_fit_input input)
{
    uint64_t hash = 0;
    TRK_FOR_FIT_HITS (i, 0, input) {
        hash = (hash + trk_hit_number(input.view, input.hits[i]) + 1) * 0x9E3779B97F4A7C15ULL;
        hash ^= hash >> 29;
    }
    return (uint32_t)(hash >> 32);
}

/* The record has the innermost of the fitted hits. */
TRK_INLINE struct trk_track trk_track_of(struct trk_fit_input input, const struct trk_fitted *fitted)
{
    static_assert(offsetof(struct trk_fitted, terms) == offsetof(struct trk_track, vertex),
                  "same first fields");
    struct trk_track track;
    memcpy(&track, fitted, offsetof(struct trk_fitted, terms));
    track.vertex = -1;
    track.quality = 0;
    track.hit_count = (uint8_t)trk_min_u32((uint32_t)input.count, TRK_TRACK_MAX_HITS);
    TRK_FOR_HITS (i, 0, TRK_TRACK_MAX_HITS)
        track.hits[i] = i < input.count ? input.hits[i] : TRK_NO_HIT;
    return track;
}

/* Stores a track whose fit is acceptable, unless it cannot reach min_quality. Returns its place, or TRK_NONE.
 */
TRK_BLOCK_INLINE uint32_t trk_add_candidate(struct trk_fit_input input, const struct trk_fitted *fitted,
                                            float score, bool only_loose)
{
    const struct trk_event_view *view = input.view;
    const struct trk_track_cuts *cuts = trk_cuts_for(view->params, (uint32_t)input.count);
    if (input.count < (int)view->params->settings.min_hits || !trk_fit_is_acceptable(fitted, cuts))
        return TRK_NONE;
    only_loose = only_loose || !trk_may_be_tight(fitted, cuts, score);
    if (only_loose && !trk_wants_loose_tracks(view->params))
        return TRK_NONE;

    trk_add_if(only_loose, &view->state->loose_candidates, 1);
    const uint32_t place = trk_fetch_add(&view->state->counts.candidates, 1);
    if (place >= view->capacities.candidates)
        return TRK_NONE;
    const struct trk_hit_claim claim = {trk_tie_break(input),
                                        score,
                                        fitted->merged_hits,
                                        (uint8_t)(only_loose ? TRK_CLAIM_ONLY_LOOSE : TRK_CLAIM_WAITING),
                                        (uint8_t)input.count,
                                        (uint8_t)input.count,
                                        0};
    view->candidates[place] = trk_track_of(input, fitted);
    view->claims[place] = claim;
    trk_note_terms(view, place, 0, fitted->terms, TRK_OWN_TERMS);
    return place;
}

TRK_BLOCK_INLINE void trk_add_ntuplet_as_candidate(struct trk_fit_input input,
                                                   const struct trk_fitted *fitted, float score)
{
    const struct trk_event_view *view = input.view;
    /* Unless loose tracks are wanted, a triplet that fails this test was not even fitted. */
    const bool only_loose =
        input.count == 3 && trk_wants_loose_tracks(view->params) && !trk_may_stand_alone(view, input.hits);
    const uint32_t c = trk_add_candidate(input, fitted, score, only_loose);
    if (c == TRK_NONE || input.count == 3 ||
        !trk_may_be_tight(fitted, &view->params->settings.quadruplets, score))
        return;
    TRK_FOR_FIT_HITS (i, 0, input) /* for trk_offer_triplet */
        if (!(fitted->merged_hits >> i & 1U))
            trk_fetch_max_u64(&view->best_claims[input.hits[i]], trk_claim_value(score, 0, 0));
}

TRK_INLINE int trk_hit_count(const struct trk_ntuplet *ntuplet)
{
    int count = 3;
    TRK_FOR_HITS (i, 3, TRK_TRACK_MAX_HITS)
        count += ntuplet->hits[i] != TRK_NO_HIT;
    return count;
}
