#include "reco/pixel/detector/conditions.h"

#include <string.h>
#include <strings.h>
#include <xxhash.h>

uint32_t trk_layer_named(const struct trk_conditions *conditions, const char *name)
{
    uint32_t layer = 0;
    while (layer < conditions->layer_count && strcasecmp(conditions->layers[layer].name, name) != 0)
        layer++;
    return layer;
}

#define ADD(value) (hash = XXH3_64bits_withSeed(&(value), sizeof(value), hash))

uint64_t trk_conditions_hash(const struct trk_conditions *conditions)
{
    uint64_t hash = 0;
    ADD(conditions->field_tesla);
    ADD(conditions->beam);
    for (uint32_t i = 0; i < conditions->layer_count; i++)
        hash = XXH3_64bits_withSeed(conditions->layers[i].name, strlen(conditions->layers[i].name), hash);
    for (uint32_t i = 0; i < conditions->module_count; i++) {
        const struct trk_module *module = &conditions->modules[i];
        ADD(module->centre_cm);
        ADD(module->axes);
        ADD(module->thickness_cm);
        ADD(module->radiation_lengths);
        ADD(module->lorentz_width_cm);
        ADD(module->sensor.pitch_cm);
        ADD(module->sensor.pixels);
        ADD(module->sensor.has_big_pixels);
        ADD(module->layer);
        ADD(module->origin_cm);
        ADD(module->lorentz_shift_cm);
        ADD(module->error_cm);
        ADD(module->det_id);
    }
    if (conditions->has_feds) {
        ADD(conditions->feds);
        ADD(conditions->gains);
    }
    return hash;
}
