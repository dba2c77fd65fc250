#include "reco/pixel/event/workspace.h"

/* Rounded up, so that each event's bins can be loaded 16 bytes at a time. */
static uint32_t table_words(uint32_t grid_bins, uint32_t modules)
{
    return (grid_bins + 3 * modules + (modules + 31) / 32 + 3) / 4 * 4;
}

struct trk_event_view trk_workspace_lay_out(struct trk_arena *arena, struct trk_capacities totals,
                                            uint32_t events)
{
    struct trk_event_view view = {.capacities = totals};
#define TAKE(array, capacity) TRK_ARENA_ARRAY(arena, view.array, totals.capacity);
    TRK_EVENT_ARRAYS(TAKE)
#undef TAKE
    TRK_ARENA_ARRAY(arena, view.state, events);
    TRK_ARENA_ARRAY(arena, view.bin_ends, (size_t)events * table_words(TRK_MAX_GRID_BINS, TRK_MAX_MODULES));
    return view;
}

void trk_workspace_fit_detector(struct trk_event_view *view, const struct trk_pixel_parameters *params)
{
    const uint32_t modules = params->conditions.module_count;
    view->module_hits = view->bin_ends + params->grid_bins;
    view->module_first_hit = view->module_hits + modules;
    view->module_first_number = view->module_first_hit + modules;
    view->noisy_modules = view->module_first_number + modules;
    view->table_words = table_words(params->grid_bins, modules);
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
