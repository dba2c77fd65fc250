/* Ambiguity resolution removes duplicate tracks, in rounds, with one block for an event.
 *
 * A candidate is a duplicate if accepted tracks hold too many of its hits. Otherwise it claims its hits, and
 * is accepted if it has the best claim on all of them; if not, it tries again in the next round. Only an
 * accepted track ever removes another, so the result does not depend on thread order. */
#pragma once

#include "reco/pixel/event/tracks.h"

enum {
    /* A candidate that is still undecided after this many rounds counts as a duplicate. */
    TRK_AMBIGUITY_ROUNDS = 32,
    /* track_of_hit has a hit's first holder in these bits, and above them the number of later ones. */
    TRK_HOLDER_BITS = 24,
};

/* Two tracks with a hit in common and the same direction and curvature are one particle, seen twice where
 * modules overlap. */
TRK_INLINE bool trk_is_same_particle(const struct trk_track *a, const struct trk_track *b, float sigmas)
{
    const float sigmas_squared = sigmas * sigmas;
    const float dphi_rad = fabsf(a->phi_rad - b->phi_rad);
    return trk_square(a->cot_theta - b->cot_theta) <
               sigmas_squared * (a->line_covariance[0] + b->line_covariance[0]) &&
           trk_square(trk_min(dphi_rad, 2 * TRK_PI - dphi_rad)) <
               sigmas_squared * (a->circle_covariance[0] + b->circle_covariance[0]) &&
           trk_square(a->q_over_pt_per_gev - b->q_over_pt_per_gev) <
               sigmas_squared * (a->circle_covariance[5] + b->circle_covariance[5]);
}

/* Whether the candidate may join the tracks that hold this hit. */
TRK_INLINE bool trk_may_share(const struct trk_event_view *view, uint32_t c, uint32_t hit)
{
    const uint32_t holders = view->track_of_hit[hit], later = holders >> TRK_HOLDER_BITS;
    bool may = later < TRK_MAX_LATER_HOLDERS;
    for (uint32_t i = 0; may && i <= later; i++) {
        const uint32_t holder =
            i < later ? view->later_holders[hit].candidates[i] : holders % (1U << TRK_HOLDER_BITS);
        may = !trk_is_same_particle(&view->candidates[c], &view->candidates[holder], 4);
    }
    return may;
}

/* Only the one winner of a hit calls this in a round. */
TRK_INLINE void trk_take_hit(const struct trk_event_view *view, uint32_t c, uint32_t hit)
{
    const uint32_t holders = view->track_of_hit[hit];
    if (holders != TRK_NONE)
        view->later_holders[hit].candidates[holders >> TRK_HOLDER_BITS] = c;
    view->track_of_hit[hit] = holders == TRK_NONE ? c : holders + (1U << TRK_HOLDER_BITS);
}

TRK_BLOCK_INLINE void trk_enter_resolution(const struct trk_event_view *view, uint32_t c)
{
    view->undecided[trk_fetch_add(&view->block->undecided, 1)] = c;
}

TRK_INLINE float trk_score_with_shared_hits(const struct trk_event_view *view, struct trk_hit_claim claim)
{
    return claim.score + trk_cuts_for(view->params, claim.hit_count)->weights[TRK_TERM_SHARED_HITS] *
                             (float)claim.shared_hits;
}

TRK_BLOCK_INLINE void trk_claim_hits(const struct trk_event_view *view, uint32_t c, uint32_t round,
                                     enum trk_quality quality)
{
    const uint32_t *hits = trk_hits_of(view, c);
    struct trk_hit_claim claim = view->claims[c];
    const struct trk_track_cuts *cuts = trk_cuts_for(view->params, claim.hit_count);
    uint32_t held = 0;
    TRK_FOR_LISTED_HITS (i, claim.listed_hits)
        held |= (uint32_t)(view->track_of_hit[hits[i]] != TRK_NONE) << i;
    claim.shared_hits = (uint8_t)trk_count_bits(cuts->max_shared_hits > 0 ? held & ~claim.merged_hits : held);

    /* A longer track has more chances to meet another, so the limit is for every six hits. */
    const uint32_t most_shared =
        cuts->max_shared_hits * ((claim.listed_hits + TRK_TRACK_MAX_HITS - 1U) / TRK_TRACK_MAX_HITS);
    bool is_duplicate = claim.shared_hits > most_shared || trk_count_bits(held) + 2 > claim.listed_hits;
    for (; held != 0 && !is_duplicate; held &= held - 1)
        is_duplicate = !trk_may_share(view, c, hits[trk_lowest_bit(held)]);
    if (is_duplicate) {
        view->claims[c].state = TRK_CLAIM_DUPLICATE;
        return;
    }
    view->claims[c].shared_hits = claim.shared_hits;
    const float score = trk_score_with_shared_hits(view, claim);
    if (quality > TRK_QUALITY_LOOSE && score > cuts->max_tight_score)
        return;
    view->claimants[trk_fetch_add(&view->block->claimants, 1)] = c;
    TRK_FOR_LISTED_HITS (i, claim.listed_hits)
        trk_fetch_max_u64(&view->best_claims[hits[i]], trk_claim_value(score, claim.tie_break, round));
}

TRK_BLOCK_INLINE void trk_settle_claim(const struct trk_event_view *view, uint32_t c, uint32_t round,
                                       enum trk_quality quality)
{
    const uint32_t *hits = trk_hits_of(view, c);
    const struct trk_hit_claim claim = view->claims[c];
    const uint64_t value = trk_claim_value(trk_score_with_shared_hits(view, claim), claim.tie_break, round);
    bool won = true;
    TRK_FOR_LISTED_HITS (i, claim.listed_hits)
        won &= view->best_claims[hits[i]] == value;
    if (!won) {
        if (round % TRK_AMBIGUITY_ROUNDS == 0)
            view->claims[c].state = TRK_CLAIM_DUPLICATE;
        else
            trk_enter_resolution(view, c);
        return;
    }
    view->claims[c].state = TRK_CLAIM_ACCEPTED;
    view->candidates[c].quality = (uint8_t)quality;
    TRK_FOR_LISTED_HITS (i, claim.listed_hits)
        trk_take_hit(view, c, hits[i]);
}

/* Leaves each undecided candidate accepted, a duplicate, or waiting for a lower quality. It is called once
 * for each quality, the highest first. */
TRK_BLOCK_INLINE void trk_resolve_ambiguities(const struct trk_event_view *view, enum trk_quality quality)
{
    struct trk_block_memory *block = view->block;
    for (uint32_t round = (TRK_QUALITY_HIGH_PURITY - quality) * TRK_AMBIGUITY_ROUNDS + 1;; round++) {
        TRK_BLOCK_FOR (i, trk_block_take(&block->undecided))
            trk_claim_hits(view, view->undecided[i], round, quality);
        const uint32_t claimants = trk_block_take(&block->claimants);
        if (claimants == 0)
            return;
        TRK_BLOCK_FOR (i, claimants)
            trk_settle_claim(view, view->claimants[i], round, quality);
    }
}

TRK_INLINE bool trk_have_a_module_in_common(const struct trk_event_view *view, uint32_t a, uint32_t b)
{
    const uint32_t *ours = trk_hits_of(view, a), *theirs = trk_hits_of(view, b);
    bool have = false;
    for (uint32_t i = 0; i < view->claims[a].listed_hits; i++)
        for (uint32_t j = 0; j < view->claims[b].listed_hits; j++)
            have |= view->hits[ours[i]].module == view->hits[theirs[j]].module;
    return have;
}

/* Drops the worse of two accepted tracks if they are one particle. Two real particles that close together
 * would cross the same modules. */
TRK_INLINE void trk_drop_twin(const struct trk_event_view *view, uint32_t a, uint32_t b, bool loose)
{
    const struct trk_track *tracks = view->candidates;
    if (!trk_is_same_particle(&tracks[a], &tracks[b], 8) || trk_have_a_module_in_common(view, a, b))
        return;
    const bool is_better =
        trk_claim_value(view->claims[a].score, view->claims[a].tie_break, tracks[a].quality) >
        trk_claim_value(view->claims[b].score, view->claims[b].tie_break, tracks[b].quality);
    const uint32_t worse = is_better ? b : a;
    if (!loose || tracks[worse].quality == TRK_QUALITY_LOOSE) /* loose candidates may not change the others */
        view->claims[worse].state = TRK_CLAIM_DUPLICATE;
}

/* Where modules overlap in every layer, a particle gives two tracks with no hit in common. It also gives
 * candidates that mix their hits, and those lead from one to the other. Synchronises. */
TRK_BLOCK_INLINE void trk_drop_overlap_duplicates(const struct trk_event_view *view, bool loose)
{
    const bool is_wanted = view->params->settings.triplets.fishbone && !view->params->follows_tracks;
    TRK_BLOCK_FOR (c, is_wanted ? view->state->counts.candidates : 0) {
        const uint32_t count = view->claims[c].listed_hits;
        uint32_t first = TRK_NONE, second = TRK_NONE;
        TRK_FOR_HITS (i, 0, (int)count) {
            const uint32_t holders = view->track_of_hit[view->candidates[c].hits[i]];
            const uint32_t holder = holders == TRK_NONE ? TRK_NONE : holders % (1U << TRK_HOLDER_BITS);
            first = first == TRK_NONE ? holder : first;
            second = second == TRK_NONE && holder != first ? holder : second;
        }
        if (second != TRK_NONE && (loose || view->claims[c].state != TRK_CLAIM_ONLY_LOOSE))
            trk_drop_twin(view, first, second, loose);
    }
    trk_block_sync();
}
