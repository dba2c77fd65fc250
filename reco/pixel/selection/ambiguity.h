/* Duplicate removal, as a contest for hits, by one team.
 *
 * In each round a bidder gives up if accepted tracks hold too many of its hits; otherwise it bids for the
 * rest, and is accepted if it has the best bid on all of them. So only an accepted track ever removes
 * another, and the outcome does not depend on which thread came first. Each step passes on a list of those
 * still in the contest, so a round costs what is left. */
#ifndef RECO_PIXEL_SELECTION_AMBIGUITY_H
#define RECO_PIXEL_SELECTION_AMBIGUITY_H

#include "reco/pixel/event/tracks.h"

enum trk_claim_state {
    TRK_CLAIM_WAITING, /* undecided */
    TRK_CLAIM_DUPLICATE,
    TRK_CLAIM_ACCEPTED,
};

enum {
    /* A candidate still undecided by then is at the end of that long a chain of rivals, and is a duplicate.
     */
    TRK_AMBIGUITY_ROUNDS = 32,
};

/* Later rounds outbid earlier ones, so the best bids never need clearing. */
TRK_INLINE uint64_t trk_claim_value(struct trk_hit_claim bid, uint32_t round)
{
    return (uint64_t)round << 56 | (uint64_t)trk_clamp((1024 - bid.score) * 4096, 0, 0xFFFFFF) << 32 |
           bid.tie_break;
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

TRK_BLOCK_INLINE void trk_enter_resolution(const struct trk_event_view *work, uint32_t c)
{
    work->entrants[trk_fetch_add(&work->team->entrants, 1)] = c;
}

TRK_BLOCK_INLINE void trk_claim_hits(const struct trk_event_view *work, uint32_t c, uint32_t round,
                                     enum trk_quality quality)
{
    const struct trk_track *track = &work->candidates[c];
    struct trk_hit_claim bid = work->bids[c];
    const struct trk_track_cuts *cuts = trk_cuts_for(work->model, bid.hit_count);
    uint32_t hits[TRK_TRACK_MAX_HITS] = {0}, shared = 0, rival = 0;
    bid.wanted_hits = 0;
    TRK_FOR_HITS (i, 0, bid.hit_count) {
        hits[i] = track->hits[i];
        const uint32_t owner = work->hit_owners[hits[i]];
        shared += owner != TRK_NONE;
        rival = owner != TRK_NONE ? owner : rival;
        bid.wanted_hits |= (uint16_t)((owner == TRK_NONE) << i);
    }
    if (shared > cuts->max_shared_hits ||
        (shared > 0 && trk_is_same_particle(track, &work->candidates[rival]))) {
        work->bids[c].state = TRK_CLAIM_DUPLICATE;
        return;
    }
    if (quality > TRK_QUALITY_LOOSE && bid.score + TRK_SCORE_DOUBT * (float)shared > cuts->max_tight_score)
        return;
    work->bids[c].wanted_hits = bid.wanted_hits;
    work->bidders[trk_fetch_add(&work->team->bidders, 1)] = c;
    TRK_FOR_HITS (i, 0, bid.hit_count)
        if (bid.wanted_hits >> i & 1U)
            trk_fetch_max_u64(&work->best_bids[hits[i]], trk_claim_value(bid, round));
}

TRK_BLOCK_INLINE void trk_settle_claim(const struct trk_event_view *work, uint32_t c, uint32_t round,
                                       enum trk_quality quality)
{
    const struct trk_hit_claim bid = work->bids[c];
    const uint64_t value = trk_claim_value(bid, round);
    uint32_t hits[TRK_TRACK_MAX_HITS] = {0};
    bool won = true;
    TRK_FOR_HITS (i, 0, bid.hit_count) {
        hits[i] = work->candidates[c].hits[i];
        won &= !(bid.wanted_hits >> i & 1U) | (work->best_bids[hits[i]] == value);
    }
    if (!won) {
        if (round % TRK_AMBIGUITY_ROUNDS == 0)
            work->bids[c].state = TRK_CLAIM_DUPLICATE;
        else
            trk_enter_resolution(work, c);
        return;
    }
    work->bids[c].state = TRK_CLAIM_ACCEPTED;
    work->candidates[c].quality = (uint8_t)quality;
    TRK_FOR_HITS (i, 0, bid.hit_count)
        if (bid.wanted_hits >> i & 1U)
            work->hit_owners[hits[i]] = c;
}

/* Leaves each entrant accepted, a duplicate, or waiting for a lower quality. Contests are held once for each
 * quality, the highest first. */
TRK_BLOCK_INLINE void trk_resolve_ambiguities(const struct trk_event_view *work, enum trk_quality quality)
{
    struct trk_block_memory *team = work->team;
    for (uint32_t round = (TRK_QUALITY_HIGH_PURITY - quality) * TRK_AMBIGUITY_ROUNDS + 1;; round++) {
        TRK_BLOCK_FOR (i, trk_block_take(&team->entrants))
            trk_claim_hits(work, work->entrants[i], round, quality);
        const uint32_t bidders = trk_block_take(&team->bidders);
        if (bidders == 0)
            return;
        TRK_BLOCK_FOR (i, bidders)
            trk_settle_claim(work, work->bidders[i], round, quality);
    }
}

#endif
