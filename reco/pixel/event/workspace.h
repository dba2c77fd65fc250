/* A workspace holds one event at the limits, or several smaller ones in shares that follow their sizes. */
#pragma once

#include "reco/api/batch.h"
#include "reco/base/arena.h"
#include "reco/pixel/event/event_view.h"

#define TRK_PIXEL_MAX_BATCH_EVENTS 256

/* Each array of a struct trk_event_view but the errors, with the capacity that it follows. */
#define TRK_EVENT_ARRAYS(X)                                                                                  \
    X(hits, hits)                                                                                            \
    X(source_numbers, hits)                                                                                  \
    X(space_points, hits)                                                                                    \
    X(grid, hits)                                                                                            \
    X(grid_keys, hits)                                                                                       \
    X(hit_triplets, hits)                                                                                    \
    X(best_claims, hits)                                                                                     \
    X(track_of_hit, hits)                                                                                    \
    X(unsorted, candidates)                                                                                  \
    X(binned, candidates)                                                                                    \
    X(undecided, candidates)                                                                                 \
    X(claimants, candidates)                                                                                 \
    X(order, candidates)                                                                                     \
    X(vertex_tracks, candidates)                                                                             \
    X(vertices, candidates)                                                                                  \
    X(vertex_numbers, candidates)                                                                            \
    X(triplets, triplets)                                                                                    \
    X(ntuplets, ntuplets)                                                                                    \
    X(candidates, candidates)                                                                                \
    X(hit_lists, candidates)                                                                                 \
    X(later_holders, hits)                                                                                   \
    X(list_starts, candidates)                                                                               \
    X(claims, candidates)

/* Allocates arrays for `totals` items in all, and the state of `events` events. */
struct trk_event_view trk_workspace_lay_out(struct trk_arena *arena, struct trk_capacities totals,
                                            uint32_t events);

/* Sizes the tables of bins and modules. `params` is the host's copy. */
void trk_workspace_fit_detector(struct trk_event_view *view, const struct trk_pixel_parameters *params);

/* The totals for one event at the limits, and for a full batch of events up to pile-up 200. */
struct trk_capacities trk_workspace_totals(uint64_t batch_bytes);

TRK_INLINE struct trk_capacities trk_capacities_at(const struct trk_pixel_limits *limits)
{
    /* The limit on candidates leaves out the loose ones, which need room too. */
    const struct trk_capacities capacities = {limits->hits, limits->links, limits->ntuplets,
                                              TRK_MAX_CANDIDATES};
    return capacities;
}

enum {
    TRK_SHARE_UNIT = 1024, /* items; so that the shares of a whole batch fit in a kernel's arguments */
};

/* Where an event's share of each capacity begins, in those units. It ends where the next event's begins. */
struct trk_share_start {
    uint16_t hits, triplets, ntuplets, candidates;
};

/* Divides the totals among `count` events, and writes count + 1 starts. */
void trk_workspace_divide(struct trk_capacities totals, const struct trk_pixel_limits *limits,
                          const struct trk_batch_event *events, uint32_t count,
                          struct trk_share_start *starts);

TRK_INLINE struct trk_capacities trk_share_between(struct trk_share_start start, struct trk_share_start end,
                                                   struct trk_capacities most)
{
    const struct trk_capacities share = {
        trk_min_u32((uint32_t)(end.hits - start.hits) * TRK_SHARE_UNIT, most.hits),
        trk_min_u32((uint32_t)(end.triplets - start.triplets) * TRK_SHARE_UNIT, most.triplets),
        trk_min_u32((uint32_t)(end.ntuplets - start.ntuplets) * TRK_SHARE_UNIT, most.ntuplets),
        trk_min_u32((uint32_t)(end.candidates - start.candidates) * TRK_SHARE_UNIT, most.candidates)};
    return share;
}

/* One event's part of a workspace whose capacities are the limits. */
TRK_INLINE struct trk_event_view trk_view_of_event(struct trk_event_view view, uint32_t event,
                                                   const struct trk_share_start *starts)
{
    const struct trk_share_start start = starts[event], end = starts[event + 1];
#define TRK_ADVANCE(array, capacity) view.array += (size_t)start.capacity * TRK_SHARE_UNIT;
    TRK_EVENT_ARRAYS(TRK_ADVANCE)
#undef TRK_ADVANCE
    view.capacities = trk_share_between(start, end, view.capacities);
    view.state += event;
    view.bin_ends += event * view.table_words;
    view.column_extents += event * view.table_words / 2;
    view.module_hits += event * view.table_words;
    view.module_first_hit += event * view.table_words;
    view.module_first_number += event * view.table_words;
    view.noisy_modules += event * view.table_words;
    return view;
}
