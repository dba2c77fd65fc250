/* The cellular automaton. Two triplets connect if the outer doublet of one is the inner doublet of the other.
 * A depth-first search from each triplet that may start a track lists the chains, or n-tuplets. */
#pragma once

#include "reco/pixel/event/event_view.h"

TRK_INLINE bool trk_triplet_is_alive(struct trk_triplet_flags flags)
{
    return !(flags.killed[0] | flags.killed[1]);
}

/* Walks a middle hit's list from triplet `l` on, to the first living one whose inner hit is `inner`. */
TRK_INLINE uint32_t trk_next_continuation(const struct trk_event_view *view, uint32_t l, uint32_t inner)
{
    while (l != TRK_NONE) {
        const struct trk_triplet triplet = view->triplets[l];
        if (triplet.hits[0] == inner && trk_triplet_is_alive(view->triplet_flags[l]))
            break;
        l = triplet.next;
    }
    return l;
}

/* False if there is no room for it. */
TRK_BLOCK_INLINE bool trk_emit_ntuplet(const struct trk_event_view *view, const struct trk_ntuplet *chain)
{
    const uint32_t index = trk_fetch_add(&view->state->counts.ntuplets, 1);
    if (index < view->capacities.ntuplets)
        view->ntuplets[index] = *chain;
    return index < view->capacities.ntuplets;
}

/* Emits every chain that starts with this triplet, because the longest may end on a wrong hit. */
TRK_BLOCK_INLINE void trk_grow_ntuplets(const struct trk_event_view *view, uint32_t index)
{
    const struct trk_triplet start = view->triplets[index];
    const struct trk_triplet_flags flags = view->triplet_flags[index];
    if (!flags.starts_tracks || !trk_triplet_is_alive(flags))
        return;
    struct trk_ntuplet chain = {
        {start.hits[0], start.hits[1], start.hits[2], TRK_NO_HIT, TRK_NO_HIT, TRK_NO_HIT}};
    uint32_t untried[TRK_TRACK_MAX_HITS + 1]; /* the next triplet to try, for each length */
    uint32_t length = 3;
    while (trk_emit_ntuplet(view, &chain)) {
        untried[length] =
            length < TRK_TRACK_MAX_HITS ? view->hit_triplets[chain.hits[length - 1]].first_triplet : TRK_NONE;
        uint32_t l;
        while ((l = trk_next_continuation(view, untried[length], chain.hits[length - 2])) == TRK_NONE) {
            if (length == 3)
                return;
            chain.hits[--length] = TRK_NO_HIT;
        }
        untried[length] = view->triplets[l].next;
        chain.hits[length++] = view->triplets[l].hits[2];
    }
}
