/* The cellular automaton. Two triplets connect if the outer doublet of one is the inner doublet of the other.
 * A depth-first search from each triplet that may start a track lists the chains, or n-tuplets.
 *
 * The longer chains are listed and fitted first. Most real triplets are parts of those, and so need no fit.
 */
#pragma once

#include "reco/pixel/event/three_hits.h"
#include "reco/pixel/event/tracks.h"

/* Walks on in a list, past the first triplet whose inner hit is `inner`. Returns its outer hit, or TRK_NONE.
 */
TRK_INLINE uint32_t trk_next_continuation(const struct trk_event_view *view, uint32_t *next, uint32_t inner)
{
    while (*next != 0) {
        const struct trk_triplet *triplet = &view->triplets[*next - 1];
        *next = triplet->next;
        if (triplet->hits[0] == inner)
            return triplet->hits[2];
    }
    return TRK_NONE;
}

TRK_INLINE struct trk_ntuplet trk_ntuplet_of(struct trk_triplet triplet)
{
    struct trk_ntuplet chain;
    TRK_FOR_HITS (i, 0, TRK_TRACK_MAX_HITS)
        chain.hits[i] = i < 3 ? triplet.hits[i] : TRK_NO_HIT;
    return chain;
}

/* Whether two hits lie on overlapping modules of a layer, in line with a later hit, and `nearer` is nearer to
 * that. */
TRK_INLINE bool trk_is_overlap(const struct trk_event_view *view, uint32_t farther, uint32_t nearer,
                               uint32_t later)
{
    const struct trk_hit *a = &view->hits[farther], *b = &view->hits[nearer], *c = &view->hits[later];
    const float u[3] = {c->x_cm - a->x_cm, c->y_cm - a->y_cm, c->z_cm - a->z_cm};
    const float v[3] = {c->x_cm - b->x_cm, c->y_cm - b->y_cm, c->z_cm - b->z_cm};
    const float uu = u[0] * u[0] + u[1] * u[1] + u[2] * u[2], vv = v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
    return a->module != b->module && vv < uu &&
           trk_layer_of(view->space_points[farther]) == trk_layer_of(view->space_points[nearer]) &&
           trk_square(u[0] * v[0] + u[1] * v[1] + u[2] * v[2]) >= 0.99999F * uu * vv;
}

/* Patatrack's fishbone, for a chain's second hit: of two chains that differ only by an overlap there, the one
 * with the outer hit is kept. */
TRK_INLINE bool trk_has_twin_chain(const struct trk_event_view *view, const uint32_t *hits)
{
    for (uint32_t next = view->hit_triplets[hits[2]].first; next != 0; next = view->triplets[next - 1].next) {
        const uint32_t *other = view->triplets[next - 1].hits;
        if (other[2] == hits[3] && other[0] != hits[1] && trk_is_overlap(view, hits[1], other[0], hits[2]))
            return true;
    }
    return false;
}

TRK_BLOCK_INLINE void trk_store_ntuplet(const struct trk_event_view *view, const struct trk_ntuplet *chain,
                                        uint32_t length)
{
    const struct trk_pixel_parameters *params = view->params;
    if (!params->follows_tracks &&
        (length < params->settings.min_hits ||
         (params->settings.triplets.fishbone && trk_has_twin_chain(view, chain->hits))))
        return;
    /* The two ends meet only over the limit, as every chain and every starting triplet counts towards it. */
    const uint32_t room = view->capacities.ntuplets;
    const uint32_t before = length == 4 ? trk_fetch_add(&view->state->four_hit_ntuplets, 1)
                                        : trk_fetch_add(&view->state->longest_ntuplets, 1);
    if (before < room)
        view->ntuplets[length == 4 ? before : room - 1 - before] = *chain;
}

/* Stores every longer chain that starts with this triplet, because the longest may end on a wrong hit. Seeds
 * stay short, since following finds their other hits. Every chain counts towards the limit, stored or not. */
TRK_BLOCK_INLINE void trk_grow_ntuplets(const struct trk_event_view *view, uint32_t index)
{
    const struct trk_triplet start = view->triplets[index];
    uint32_t *count = &view->state->counts.ntuplets;
    if ((*(volatile uint32_t *)count > view->capacities.ntuplets) | !start.starts_tracks)
        return;
    const uint32_t most_hits =
        view->params->follows_tracks ? (uint32_t)TRK_MAX_SEED_HITS : TRK_TRACK_MAX_HITS;
    struct trk_ntuplet chain = trk_ntuplet_of(start);
    uint32_t untried[TRK_TRACK_MAX_HITS + 1]; /* the rest of a list, for each length */
    const uint32_t chains_per_check = 64; /* a GPU thread has to wait for each look at the event's count */
    for (uint32_t length = 3, chains = 1;; chains++) {
        if (chains % chains_per_check == 0 &&
            trk_fetch_add(count, chains_per_check) > view->capacities.ntuplets)
            return;
        untried[length] = length < most_hits ? view->hit_triplets[chain.hits[length - 1]].first : 0;
        uint32_t next;
        while ((next = trk_next_continuation(view, &untried[length], chain.hits[length - 2])) == TRK_NONE) {
            if (length == 3) {
                trk_fetch_add(count, chains % chains_per_check);
                return;
            }
            chain.hits[--length] = TRK_NO_HIT;
        }
        chain.hits[length++] = next;
        trk_store_ntuplet(view, &chain, length);
    }
}

/* Call it once the longer chains have been fitted, and have claimed their hits. */
TRK_BLOCK_INLINE void trk_offer_triplet(const struct trk_event_view *view, uint32_t index)
{
    const struct trk_pixel_parameters *params = view->params;
    const struct trk_triplet triplet = view->triplets[index];
    if (!triplet.starts_tracks || (params->settings.min_hits > 3 && !params->follows_tracks))
        return;
    uint32_t taken = 0;
    TRK_UNROLL
    for (int i = 0; i < 3; i++)
        taken += view->best_claims[triplet.hits[i]] > trk_claim_value(TRK_SURE_SCORE, 0, 0);
    if (taken < 2 &&
        (params->follows_tracks || trk_wants_loose_tracks(params) || trk_may_stand_alone(view, triplet.hits)))
        view->ntuplets[view->state->four_hit_ntuplets + trk_fetch_add(&view->state->three_hit_ntuplets, 1)] =
            trk_ntuplet_of(triplet);
}
