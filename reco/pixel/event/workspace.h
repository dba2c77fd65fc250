/* A workspace holds one event at the limits, or several smaller ones in equal shares. */
#pragma once

#include "reco/base/arena.h"
#include "reco/pixel/event/event_view.h"

/* Each array of a struct trk_event_view but the errors, with the capacity that it follows. */
#define TRK_EVENT_ARRAYS(X)                                                                                  \
    X(hits, hits)                                                                                            \
    X(source_numbers, hits)                                                                                  \
    X(space_points, hits)                                                                                    \
    X(grid, hits)                                                                                            \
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
    X(triplet_flags, triplets)                                                                               \
    X(triplet_doublets, triplets)                                                                            \
    X(ntuplets, ntuplets)                                                                                    \
    X(candidates, candidates)                                                                                \
    X(claims, candidates)

/* Allocates arrays for `totals` items in all, and the state of `events` events. */
struct trk_event_view trk_workspace_lay_out(struct trk_arena *arena, struct trk_capacities totals,
                                            uint32_t events);

/* Sizes the tables of bins and modules. `params` is the host's copy. */
void trk_workspace_fit_detector(struct trk_event_view *view, const struct trk_pixel_parameters *params);

/* What each of `events` events may use of the totals, within the limits. */
struct trk_capacities trk_workspace_shares(struct trk_capacities totals,
                                           const struct trk_pixel_limits *limits, uint32_t events);

/* One event's part of a workspace whose capacities are the shares. */
TRK_INLINE struct trk_event_view trk_view_of_event(struct trk_event_view view, uint32_t event)
{
#define TRK_ADVANCE(array, capacity) view.array += event * view.capacities.capacity;
    TRK_EVENT_ARRAYS(TRK_ADVANCE)
#undef TRK_ADVANCE
    view.state += event;
    view.bin_ends += event * view.table_words;
    view.module_hits += event * view.table_words;
    view.module_first_hit += event * view.table_words;
    view.module_first_number += event * view.table_words;
    view.noisy_modules += event * view.table_words;
    /* The wire structs declare less alignment, and the GPU would load them in smaller pieces. */
    view.hits = (struct trk_hit *)__builtin_assume_aligned(view.hits, 8);
    view.candidates = (struct trk_track *)__builtin_assume_aligned(view.candidates, 8);
    return view;
}
