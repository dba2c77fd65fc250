#include "reco/pixel/output/module_map.h"

#include <math.h>
#include <stdlib.h>

#include "reco/pixel/detector/sensor.h"

#define DEAD_RATIO 0.1
#define DEAD_RING_RATIO 0.02 /* of the median of all modules */
#define HOT_RATIO 3
#define SIGMAS 5

_Static_assert(sizeof((struct trk_module_map *)0)->layer_names ==
                   (size_t)TRK_MAX_LAYERS * TRK_LAYER_NAME_BYTES,
               "the map has room for every layer");

static float place_in_layer_cm(const struct trk_conditions *conditions, uint32_t number)
{
    const struct trk_module *module = &conditions->modules[number];
    return conditions->layers[module->layer].is_barrel ? module->centre_cm[2]
                                                       : hypotf(module->centre_cm[0], module->centre_cm[1]);
}

static int by_layer_and_place(const void *left, const void *right, void *conditions)
{
    const struct trk_mapped_module *a = left, *b = right;
    const float difference_cm =
        place_in_layer_cm(conditions, a->number) - place_in_layer_cm(conditions, b->number);
    return a->layer != b->layer ? a->layer - b->layer : (difference_cm > 0) - (difference_cm < 0);
}

static int by_ring_and_azimuth(const void *left, const void *right, void *conditions)
{
    const struct trk_mapped_module *a = left, *b = right;
    const struct trk_module *modules = ((const struct trk_conditions *)conditions)->modules;
    const float *at_a = modules[a->number].centre_cm, *at_b = modules[b->number].centre_cm;
    const float difference_rad = atan2f(at_a[1], at_a[0]) - atan2f(at_b[1], at_b[0]);
    return a->ring != b->ring ? a->ring - b->ring : (difference_rad > 0) - (difference_rad < 0);
}

void trk_lay_out_modules(struct trk_module_map *map, const struct trk_conditions *conditions)
{
    map->count = conditions->module_count;
    for (uint32_t layer = 0; layer < conditions->layer_count; layer++)
        memcpy(map->layer_names[layer], conditions->layers[layer].name, TRK_LAYER_NAME_BYTES);
    for (uint32_t m = 0; m < map->count; m++)
        map->modules[m] = (struct trk_mapped_module){
            (uint16_t)m, (uint16_t)conditions->modules[m].layer,
            .state = conditions->modules[m].is_masked ? TRK_MODULE_MASKED : TRK_MODULE_NORMAL};
    qsort_r(map->modules, map->count, sizeof *map->modules, by_layer_and_place, (void *)conditions);
    const struct trk_mapped_module *first = map->modules;
    for (struct trk_mapped_module *mapped = map->modules; mapped < map->modules + map->count; mapped++) {
        const float distance_cm =
            place_in_layer_cm(conditions, mapped->number) - place_in_layer_cm(conditions, first->number);
        const bool starts_ring =
            mapped->layer != first->layer ||
            distance_cm > trk_half_size_cm(&conditions->modules[first->number].sensor, 1);
        mapped->ring = (uint16_t)(first->ring + starts_ring);
        first = starts_ring ? mapped : first;
    }
    qsort_r(map->modules, map->count, sizeof *map->modules, by_ring_and_azimuth, (void *)conditions);
}

/* Of the unmasked modules with at least `least_hits`; 0 if there is none. It bisects, as that needs no
 * memory. */
static uint64_t median_hits(const struct trk_mapped_module *first, const struct trk_mapped_module *end,
                            uint64_t least_hits)
{
    uint64_t low = 0, high = 0, live = 0;
    for (const struct trk_mapped_module *mapped = first; mapped < end; mapped++) {
        live += mapped->hits >= least_hits && mapped->state != TRK_MODULE_MASKED;
        high = mapped->hits > high ? mapped->hits : high;
    }
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        uint64_t above = 0;
        for (const struct trk_mapped_module *mapped = first; mapped < end; mapped++)
            above += mapped->hits > middle;
        if (2 * above > live)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static enum trk_module_state state_of(double hits, double expected)
{
    if (fabs(hits - expected) <= SIGMAS * sqrt(expected) + SIGMAS * SIGMAS)
        return TRK_MODULE_NORMAL;
    return hits < DEAD_RATIO * expected  ? TRK_MODULE_DEAD
           : hits > HOT_RATIO * expected ? TRK_MODULE_HOT
                                         : TRK_MODULE_NORMAL;
}

void trk_judge_modules(struct trk_module_map *map)
{
    struct trk_mapped_module *const last = map->modules + map->count;
    const uint64_t typical_hits = median_hits(map->modules, last, 1);
    for (struct trk_mapped_module *first = map->modules, *end = first; first < last; first = end) {
        while (end < last && end->ring == first->ring)
            end++;
        const uint64_t ring_hits = median_hits(first, end, 0);
        const bool is_ring_dead = (double)ring_hits < DEAD_RING_RATIO * (double)typical_hits;
        for (struct trk_mapped_module *mapped = first; mapped < end; mapped++) {
            mapped->expected_hits = is_ring_dead ? typical_hits : ring_hits;
            if (mapped->state != TRK_MODULE_MASKED)
                mapped->state = state_of((double)mapped->hits, (double)mapped->expected_hits);
        }
    }
}
