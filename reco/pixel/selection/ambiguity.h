/* Ambiguity resolution removes duplicate tracks, in rounds, with one block for an event.
 *
 * A candidate is a duplicate if accepted tracks hold too many of its hits. Otherwise it claims its free hits,
 * and is accepted if it has the best claim on all of them; if not, it tries again in the next round. Only an
 * accepted track ever removes another, so the result does not depend on thread order. */
#pragma once

#include "reco/pixel/event/tracks.h"

enum trk_claim_state {
    TRK_CLAIM_WAITING, /* undecided */
    TRK_CLAIM_DUPLICATE,
    TRK_CLAIM_ACCEPTED,
};

enum {
    /* A candidate that is still undecided after this many rounds counts as a duplicate. */
    TRK_AMBIGUITY_ROUNDS = 32,
};

/* The round is in the top bits, so a new claim beats any old one and best_claims needs no reset. */
TRK_INLINE uint64_t trk_claim_value(struct trk_hit_claim claim, uint32_t round)
{
    return (uint64_t)round << 56 | (uint64_t)trk_clamp((1024 - claim.score) * 4096, 0, 0xFFFFFF) << 32 |
           claim.tie_break;
}

/* Two tracks with a hit in common and the same direction and curvature are one particle, seen twice where
 * modules overlap. */
TRK_INLINE bool trk_is_same_particle(const struct trk_track *a, const struct trk_track *b)
{
    const float sigmas_squared = 16;
    const float dphi_rad = fabsf(a->phi_rad - b->phi_rad);
    return trk_square(a->cot_theta - b->cot_theta) <
               sigmas_squared * (a->line_covariance[0] + b->line_covariance[0]) &&
           trk_square(trk_min(dphi_rad, 2 * TRK_PI - dphi_rad)) <
               sigmas_squared * (a->circle_covariance[0] + b->circle_covariance[0]) &&
           trk_square(a->q_over_pt_per_gev - b->q_over_pt_per_gev) <
               sigmas_squared * (a->circle_covariance[5] + b->circle_covariance[5]);
}

TRK_BLOCK_INLINE void trk_enter_resolution(const struct trk_event_view *view, uint32_t c)
{
    view->undecided[trk_fetch_add(&view->block->undecided, 1)] = c;
}

TRK_BLOCK_INLINE void trk_claim_hits(const struct trk_event_view *view, uint32_t c, uint32_t round,
                                     enum trk_quality quality)
{
    const struct trk_track *track = &view->candidates[c];
    struct trk_hit_claim claim = view->claims[c];
    const struct trk_track_cuts *cuts = trk_cuts_for(view->params, claim.hit_count);
    uint32_t hits[TRK_TRACK_MAX_HITS] = {0}, shared = 0, other_track = 0;
    claim.wanted_hits = 0;
    TRK_FOR_HITS (i, 0, claim.hit_count) {
        hits[i] = track->hits[i];
        const uint32_t holder = view->track_of_hit[hits[i]];
        shared += holder != TRK_NONE;
        other_track = holder != TRK_NONE ? holder : other_track;
        claim.wanted_hits |= (uint16_t)((holder == TRK_NONE) << i);
    }
    if (shared > cuts->max_shared_hits ||
        (shared > 0 && trk_is_same_particle(track, &view->candidates[other_track]))) {
        view->claims[c].state = TRK_CLAIM_DUPLICATE;
        return;
    }
    if (quality > TRK_QUALITY_LOOSE &&
        claim.score + TRK_SCORE_PENALTY * (float)shared > cuts->max_tight_score)
        return;
    view->claims[c].wanted_hits = claim.wanted_hits;
    view->claimants[trk_fetch_add(&view->block->claimants, 1)] = c;
    TRK_FOR_HITS (i, 0, claim.hit_count)
        if (claim.wanted_hits >> i & 1U)
            trk_fetch_max_u64(&view->best_claims[hits[i]], trk_claim_value(claim, round));
}

TRK_BLOCK_INLINE void trk_settle_claim(const struct trk_event_view *view, uint32_t c, uint32_t round,
                                       enum trk_quality quality)
{
    const struct trk_hit_claim claim = view->claims[c];
    const uint64_t value = trk_claim_value(claim, round);
    uint32_t hits[TRK_TRACK_MAX_HITS] = {0};
    bool won = true;
    TRK_FOR_HITS (i, 0, claim.hit_count) {
        hits[i] = view->candidates[c].hits[i];
        won &= !(claim.wanted_hits >> i & 1U) | (view->best_claims[hits[i]] == value);
    }
    if (!won) {
        if (round % TRK_AMBIGUITY_ROUNDS == 0)
            view->claims[c].state = TRK_CLAIM_DUPLICATE;
        else
            trk_enter_resolution(view, c);
        return;
    }
    view->claims[c].state = TRK_CLAIM_ACCEPTED;
    view->candidates[c].quality = (uint8_t)quality;
    TRK_FOR_HITS (i, 0, claim.hit_count)
        if (claim.wanted_hits >> i & 1U)
            view->track_of_hit[hits[i]] = c;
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
