/* The cellular automaton. Two triplets connect if the outer doublet of one is the inner doublet of the other.
 * A depth-first search from each triplet that may start a track lists the chains, or n-tuplets. */
#ifndef RECO_PIXEL_SEEDING_NTUPLETS_H
#define RECO_PIXEL_SEEDING_NTUPLETS_H

#include "reco/pixel/event/event_view.h"

TRK_INLINE bool trk_triplet_is_alive(struct trk_socket_flags flags)
{
    return !(flags.killed[0] | flags.killed[1]);
}

/* From link `l` on in a middle hit's list: the first living one that comes from `inner`. */
TRK_INLINE uint32_t trk_next_continuation(const struct trk_event_view *work, uint32_t l, uint32_t inner)
{
    while (l != TRK_NONE) {
        const struct trk_triplet link = work->links[l];
        if (link.hits[0] == inner && trk_triplet_is_alive(work->link_flags[l]))
            break;
        l = link.next;
    }
    return l;
}

/* False if there is no room for it. */
TRK_BLOCK_INLINE bool trk_emit_ntuplet(const struct trk_event_view *work, const struct trk_ntuplet *chain)
{
    const uint32_t index = trk_fetch_add(&work->state->counts.ntuplets, 1);
    if (index < work->capacities.ntuplets)
        work->ntuplets[index] = *chain;
    return index < work->capacities.ntuplets;
}

/* Emits every chain that starts with this link, not just the longest: its last hit may prove wrong in the
 * fit. */
TRK_BLOCK_INLINE void trk_grow_ntuplets(const struct trk_event_view *work, uint32_t index)
{
    const struct trk_triplet start = work->links[index];
    const struct trk_socket_flags flags = work->link_flags[index];
    if (!flags.starts_tracks || !trk_triplet_is_alive(flags))
        return;
    struct trk_ntuplet chain = {
        {start.hits[0], start.hits[1], start.hits[2], TRK_NO_HIT, TRK_NO_HIT, TRK_NO_HIT}};
    uint32_t
        untried[TRK_TRACK_MAX_HITS + 1]; /* for each length: where the search for a further hit goes on */
    uint32_t length = 3;
    while (trk_emit_ntuplet(work, &chain)) {
        untried[length] =
            length < TRK_TRACK_MAX_HITS ? work->hit_links[chain.hits[length - 1]].first_link : TRK_NONE;
        uint32_t l;
        while ((l = trk_next_continuation(work, untried[length], chain.hits[length - 2])) == TRK_NONE) {
            if (length == 3)
                return;
            chain.hits[--length] = TRK_NO_HIT;
        }
        untried[length] = work->links[l].next;
        chain.hits[length++] = work->links[l].hits[2];
    }
}

#endif
