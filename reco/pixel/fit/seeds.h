/* With track following, the n-tuplets are only seeds, and few of them are followed. Each is fitted and claims
 * its hits with its score. The first round follows those that have the best claim on all their hits. The
 * second follows those that have it on some hit that no good track has taken meanwhile. So there are at most
 * as many seeds as hits. */
#pragma once

#include "reco/pixel/fit/candidate.h"

TRK_BLOCK_INLINE void trk_claim_as_seed(struct trk_fit_input input, const struct trk_fitted *fitted,
                                        float score, struct trk_ntuplet *ntuplet)
{
    const struct trk_pixel_settings *settings = &input.view->params->settings;
    if (!trk_fit_is_acceptable(fitted, &settings->quadruplets) ||
        !(score <= settings->following.max_seed_score))
        return;
    const uint64_t claim = trk_claim_value(score, trk_tie_break(input), 0);
    TRK_FOR_FIT_HITS (i, 0, input)
        trk_fetch_max_u64(&input.view->best_claims[input.hits[i]], claim);
    ntuplet->seed.claim = claim;
}

/* Call it when all have claimed. It adds the seed to the list in view->order. */
TRK_BLOCK_INLINE void trk_pick_seed(const struct trk_event_view *view, uint32_t index, bool is_first_round)
{
    const struct trk_seed seed = view->ntuplets[index].seed;
    if (seed.claim == UINT64_MAX)
        return;
    bool wins_any = false, wins_all = true;
    TRK_UNROLL
    for (int i = 0; i < TRK_MAX_SEED_HITS; i++)
        if (seed.hits[i] != TRK_NO_HIT) {
            const bool wins = view->best_claims[seed.hits[i]] == seed.claim;
            wins_any |= wins;
            wins_all &= wins;
        }
    if (!(is_first_round ? wins_all : wins_any))
        return;
    const uint32_t place = trk_fetch_add(&view->state->seeds, 1);
    if (place < view->capacities.candidates)
        view->order[place] = index;
}

TRK_INLINE struct trk_fitted trk_fit_ntuplet(struct trk_fit_input input)
{
    const struct trk_path path = trk_path_of_ntuplet(input);
    struct trk_fitted fitted;
    trk_fit_track(input, &path, &fitted);
    return fitted;
}
