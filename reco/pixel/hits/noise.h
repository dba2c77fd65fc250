/* Finds the modules that are far busier than their event explains. Their hits are published, but stay out of
 * the grid.
 *
 * A module is compared with the other modules of its layer that have hits, after scaling each by its share of
 * the layer's hits. The mean is geometric, so that a few noisy modules cannot hide one another. */
#pragma once

#include "reco/pixel/hits/cpe.h"

struct trk_layer_occupancy {
    uint32_t busy_modules;
    uint32_t log_sum; /* signed, in units of TRK_LOG_HITS_UNIT */
};

#define TRK_LOG_HITS_UNIT (1.0F / 256)
/* The mean also counts this part of the layer as having one hit, in case no other module has any. */
#define TRK_QUIET_PART (1.0F / 64)

TRK_INLINE int32_t trk_scaled_log_hits(const struct trk_module *module, float hits)
{
    return (int32_t)((trk_rough_log(hits) - module->log_hit_share) / TRK_LOG_HITS_UNIT);
}

TRK_INLINE bool trk_is_too_busy(const struct trk_pixel_parameters *params, uint32_t m, uint32_t hits,
                                const struct trk_layer_occupancy *layers)
{
    const struct trk_module *module = &params->conditions.modules[m];
    const struct trk_layer_occupancy layer = layers[module->layer];
    const float others = (float)(layer.busy_modules - 1) +
                         TRK_QUIET_PART * (float)(params->layer_module_counts[module->layer] - 1);
    const int32_t others_sum = (int32_t)layer.log_sum - trk_scaled_log_hits(module, (float)hits);
    return others * (float)trk_scaled_log_hits(module, (float)hits / params->settings.noise.min_excess) >
           (float)others_sum;
}

/* Call it while `bin_ends` still holds counts. `layers` has room for TRK_MAX_LAYERS. Synchronises. */
TRK_BLOCK_INLINE void trk_leave_out_noisy_modules(const struct trk_event_view *view,
                                                  struct trk_layer_occupancy *layers)
{
    const struct trk_pixel_parameters *params = view->params;
    const uint32_t modules = params->conditions.module_count, min_hits = params->settings.noise.min_hits;
    bool has_suspect = false;
    TRK_BLOCK_FOR (m, modules)
        has_suspect |= view->module_hits[m] >= min_hits;
    TRK_BLOCK_FOR (layer, TRK_MAX_LAYERS)
        layers[layer].busy_modules = layers[layer].log_sum = 0;
    if (!trk_block_any(has_suspect) || trk_limit_passed(view, TRK_LIMIT_HITS))
        return;

    TRK_BLOCK_FOR (m, modules) {
        const struct trk_module *module = &params->conditions.modules[m];
        if (view->module_hits[m] == 0)
            continue;
        trk_fetch_add(&layers[module->layer].busy_modules, 1);
        trk_fetch_add(&layers[module->layer].log_sum,
                      (uint32_t)trk_scaled_log_hits(module, (float)view->module_hits[m]));
    }
    trk_block_sync();
    bool has_noise = false;
    TRK_BLOCK_FOR (m, modules) {
        const uint32_t hits = view->module_hits[m];
        if (hits < min_hits || !trk_is_too_busy(params, m, hits, layers))
            continue;
        has_noise = true;
        trk_fetch_or(&view->noisy_modules[m / 32], 1U << m % 32);
        trk_fetch_add(&view->state->noisy_hits, hits);
        trk_record_module_error(view, TRK_FED_ERROR_NOISY_MODULE, m, hits);
    }
    if (!trk_block_any(has_noise))
        return;
    TRK_BLOCK_FOR (hit, view->state->counts.hits)
        if (trk_module_is_noisy(view, view->hits[hit].module))
            trk_fetch_add(&view->bin_ends[trk_grid_place_of(view->params, view->space_points[hit]).bin],
                          UINT32_MAX);
    trk_block_sync();
}
