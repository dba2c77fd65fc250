/* The fishbone removes duplicate doublets, which arise where overlapping modules give a track two hits in one
 * layer. A doublet is killed if a shorter, parallel one from another module ends on the same hit. A killed
 * doublet can still kill others, so the order of the tests does not matter. */
#pragma once

#include "reco/pixel/event/event_view.h"

TRK_INLINE struct trk_doublet trk_doublet_at(const struct trk_event_view *view, uint32_t index)
{
    return view->triplet_doublets[index / 2].halves[index % 2];
}

TRK_INLINE uint32_t trk_inner_module(const struct trk_event_view *view, uint32_t doublet)
{
    return view->hits[view->triplets[doublet / 2].hits[doublet % 2]].module;
}

TRK_INLINE bool trk_is_shorter_duplicate(struct trk_doublet theirs, struct trk_doublet ours)
{
    const float least_cosine_squared = 0.99999F;
    const float our_cm2 = trk_dot(ours.inwards_cm, ours.inwards_cm),
                their_cm2 = trk_dot(theirs.inwards_cm, theirs.inwards_cm);
    const bool parallel =
        trk_square(trk_dot(ours.inwards_cm, theirs.inwards_cm)) >= least_cosine_squared * our_cm2 * their_cm2;
    return parallel & (their_cm2 < our_cm2);
}

/* Kills our doublet if the shorter one starts on another module. Returns whether it did. */
TRK_INLINE bool trk_kill_duplicate(const struct trk_event_view *view, uint32_t shorter, uint32_t ours)
{
    const bool kills = trk_inner_module(view, shorter) != trk_inner_module(view, ours);
    if (kills)
        view->triplet_flags[ours / 2].killed[ours % 2] = true;
    return kills;
}
