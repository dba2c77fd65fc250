/* The fishbone removes duplicate doublets, which arise where overlapping modules give a track two hits in one
 * layer. A doublet is killed if a shorter, parallel one from another module ends on the same hit. A killed
 * doublet can still kill others, so the order of the tests does not matter. */
#ifndef RECO_PIXEL_SEEDING_FISHBONE_H
#define RECO_PIXEL_SEEDING_FISHBONE_H

#include "reco/pixel/event/event_view.h"

TRK_INLINE struct trk_doublet trk_doublet_at(const struct trk_event_view *work, uint32_t index)
{
    return work->link_doublets[index / 2].halves[index % 2];
}

TRK_INLINE uint32_t trk_inner_module(const struct trk_event_view *work, uint32_t doublet)
{
    return work->hits[work->links[doublet / 2].hits[doublet % 2]].module;
}

TRK_INLINE bool trk_is_shorter_twin(struct trk_doublet theirs, struct trk_doublet ours)
{
    const float least_cosine_squared = 0.99999F;
    const float our_cm2 = trk_dot(ours.inwards_cm, ours.inwards_cm),
                their_cm2 = trk_dot(theirs.inwards_cm, theirs.inwards_cm);
    const bool parallel =
        trk_square(trk_dot(ours.inwards_cm, theirs.inwards_cm)) >= least_cosine_squared * our_cm2 * their_cm2;
    return parallel & (their_cm2 < our_cm2);
}

/* For a shorter twin. True if it has killed ours. */
TRK_INLINE bool trk_kill_by_twin(const struct trk_event_view *work, uint32_t twin, uint32_t ours)
{
    const bool kills = trk_inner_module(work, twin) != trk_inner_module(work, ours);
    if (kills)
        work->link_flags[ours / 2].killed[ours % 2] = true;
    return kills;
}

#endif
