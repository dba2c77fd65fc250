/* A workspace holds one event at the limits, or several smaller ones in equal shares. */
#ifndef RECO_PIXEL_EVENT_WORKSPACE_H
#define RECO_PIXEL_EVENT_WORKSPACE_H

#include "reco/base/arena.h"
#include "reco/pixel/event/event_view.h"

/* Each array of a struct trk_event_view but the errors, with the capacity that it follows. */
#define TRK_EVENT_ARRAYS(X)                                                                                  \
    X(hits, hits)                                                                                            \
    X(points, hits)                                                                                          \
    X(grid, hits)                                                                                            \
    X(hit_links, hits)                                                                                       \
    X(best_bids, hits)                                                                                       \
    X(hit_owners, hits)                                                                                      \
    X(unsorted, candidates)                                                                                  \
    X(binned, candidates)                                                                                    \
    X(entrants, candidates)                                                                                  \
    X(bidders, candidates)                                                                                   \
    X(order, candidates)                                                                                     \
    X(vertex_tracks, candidates)                                                                             \
    X(vertices, candidates)                                                                                  \
    X(components, candidates)                                                                                \
    X(next_components, candidates)                                                                           \
    X(component_sums, candidates)                                                                            \
    X(vertex_numbers, candidates)                                                                            \
    X(links, links)                                                                                          \
    X(link_flags, links)                                                                                     \
    X(link_doublets, links)                                                                                  \
    X(ntuplets, ntuplets)                                                                                    \
    X(candidates, candidates)                                                                                \
    X(bids, candidates)

/* Arrays for `totals` items in all, and the fixed parts of `events` events. */
struct trk_event_view trk_workspace_lay_out(struct trk_arena *arena, struct trk_capacities totals,
                                            uint32_t events);

/* What each of `events` events may use of the totals, within the limits. */
struct trk_capacities trk_workspace_shares(struct trk_capacities totals,
                                           const struct trk_pixel_limits *limits, uint32_t events);

/* One event's part of a workspace whose capacities are the shares. */
TRK_INLINE struct trk_event_view trk_view_of_event(struct trk_event_view work, uint32_t event)
{
#define TRK_ADVANCE(array, capacity) work.array += event * work.capacities.capacity;
    TRK_EVENT_ARRAYS(TRK_ADVANCE)
#undef TRK_ADVANCE
    work.state += event;
    /* The wire's records promise less, and the GPU would load them in smaller pieces. */
    work.hits = (struct trk_hit *)__builtin_assume_aligned(work.hits, 8);
    work.candidates = (struct trk_track *)__builtin_assume_aligned(work.candidates, 8);
    return work;
}

#endif
