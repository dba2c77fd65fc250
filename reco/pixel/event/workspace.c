#include "reco/pixel/event/workspace.h"

/* Rounded up, so that each event's bins can be loaded 16 bytes at a time. */
static uint32_t table_words(uint32_t grid_bins, uint32_t layers, uint32_t modules)
{
    return (grid_bins + 2 * TRK_COLUMNS * layers + 3 * modules + (modules + 31) / 32 + 3) / 4 * 4;
}

struct trk_event_view trk_workspace_lay_out(struct trk_arena *arena, struct trk_capacities totals,
                                            uint32_t events)
{
    struct trk_event_view view = {.capacities = totals};
#define TAKE(array, capacity) TRK_ARENA_ARRAY(arena, view.array, totals.capacity);
    TRK_EVENT_ARRAYS(TAKE)
#undef TAKE
    TRK_ARENA_ARRAY(arena, view.state, events);
    TRK_ARENA_ARRAY(arena, view.bin_ends,
                    (size_t)events * table_words(TRK_MAX_GRID_BINS, TRK_MAX_LAYERS, TRK_MAX_MODULES));
    return view;
}

void trk_workspace_fit_detector(struct trk_event_view *view, const struct trk_pixel_parameters *params)
{
    const uint32_t modules = params->conditions.module_count, layers = params->conditions.layer_count;
    view->column_extents = (struct trk_column_extent *)(view->bin_ends + params->grid_bins);
    view->module_hits = (uint32_t *)(view->column_extents + (size_t)TRK_COLUMNS * layers);
    view->module_first_hit = view->module_hits + modules;
    view->module_first_number = view->module_first_hit + modules;
    view->noisy_modules = view->module_first_number + modules;
    view->table_words = table_words(params->grid_bins, layers, modules);
}

struct trk_capacities trk_workspace_totals(uint64_t batch_bytes)
{
    const uint64_t least_bytes_per_hit = 12;                        /* 16 is typical */
    const uint64_t bytes_per_triplet = 4, bytes_per_candidate = 28; /* 6 and 50 at pile-up 200 */
    return (struct trk_capacities){
        trk_max_u32(TRK_MAX_HITS, (uint32_t)(batch_bytes / least_bytes_per_hit)),
        trk_max_u32(TRK_MAX_TRIPLETS, (uint32_t)(batch_bytes / bytes_per_triplet)),
        trk_max_u32(TRK_MAX_NTUPLETS, (uint32_t)(batch_bytes / bytes_per_triplet)),
        trk_max_u32(TRK_MAX_CANDIDATES, (uint32_t)(batch_bytes / bytes_per_candidate)),
    };
}

/* Hits and candidates grow in proportion to an event's size, and triplets about as its square. */
static uint64_t weight_of(const struct trk_batch_event *event, bool squared)
{
    const uint64_t least_kib = 32, kib = event->bytes / 1024 + least_kib;
    return squared ? kib * kib : kib;
}

/* Divides one capacity by weight. What the heaviest events cannot use, as it is above the limit, goes to the
 * others. `field` is the capacity's offset in a struct trk_share_start. */
static void divide(uint32_t total, uint32_t limit, bool squared, const struct trk_batch_event *events,
                   uint32_t count, struct trk_share_start *starts, size_t field)
{
    const uint64_t most_units = (limit + TRK_SHARE_UNIT - 1) / TRK_SHARE_UNIT;
    uint64_t units = 0, weights = 0, full_weight = UINT64_MAX;
    for (int round = 0; round < 3; round++) {
        if (units > 0)
            full_weight = (most_units * weights + units - 1) / units;
        units = total / TRK_SHARE_UNIT;
        weights = 0;
        for (uint32_t i = 0; i < count; i++) {
            const uint64_t weight = weight_of(&events[i], squared);
            units -= weight >= full_weight ? most_units : 0;
            weights += weight >= full_weight ? 0 : weight;
        }
    }
    for (uint64_t i = 0, start = 0; i <= count; i++) {
        *(uint16_t *)((uint8_t *)&starts[i] + field) = (uint16_t)start;
        if (i < count) {
            const uint64_t weight = weight_of(&events[i], squared);
            start += weight >= full_weight ? most_units : units * weight / weights;
        }
    }
}

void trk_workspace_divide(struct trk_capacities totals, const struct trk_pixel_limits *limits,
                          const struct trk_batch_event *events, uint32_t count,
                          struct trk_share_start *starts)
{
    const struct trk_capacities most = trk_capacities_at(limits);
#define DIVIDE(capacity, squared)                                                                            \
    divide(totals.capacity, most.capacity, squared, events, count, starts,                                   \
           offsetof(struct trk_share_start, capacity))
    DIVIDE(hits, false);
    DIVIDE(triplets, true);
    DIVIDE(ntuplets, true);
    DIVIDE(candidates, false);
#undef DIVIDE
}
