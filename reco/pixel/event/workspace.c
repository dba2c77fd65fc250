#include "reco/pixel/event/workspace.h"

struct trk_event_view trk_workspace_lay_out(struct trk_arena *arena, struct trk_capacities totals,
                                            uint32_t events)
{
    struct trk_event_view view = {.capacities = totals};
#define TAKE(array, capacity) TRK_ARENA_ARRAY(arena, view.array, totals.capacity);
    TRK_EVENT_ARRAYS(TAKE)
#undef TAKE
    TRK_ARENA_ARRAY(arena, view.state, events);
    return view;
}

struct trk_capacities trk_workspace_shares(struct trk_capacities totals,
                                           const struct trk_pixel_limits *limits, uint32_t events)
{
    return (struct trk_capacities){
        trk_min_u32(totals.hits / events, limits->hits),
        trk_min_u32(totals.triplets / events, limits->links),
        trk_min_u32(totals.ntuplets / events, limits->ntuplets),
        trk_min_u32(totals.candidates / events, limits->candidates),
    };
}
