/* Turns space points into hits. Within a module they are ordered by their source's numbers. */
#pragma once

#include "reco/pixel/hits/cpe.h"

/* Points of one number go by the bits of their positions. Only equal records are left to go by their place.
 */
TRK_INLINE bool trk_point_precedes(struct trk_point_reference a, struct trk_point_reference b,
                                   const uint32_t *batch_words)
{
    if (a.number != b.number)
        return a.number < b.number;
    for (uint32_t w = 0; w < sizeof(struct trk_space_point_record) / sizeof(uint32_t); w++) {
        uint32_t left, right;
        memcpy(&left, __builtin_assume_aligned(&batch_words[a.offset + w], sizeof left), sizeof left);
        memcpy(&right, __builtin_assume_aligned(&batch_words[b.offset + w], sizeof right), sizeof right);
        if (left != right)
            return left < right;
    }
    return a.offset < b.offset;
}

/* For each module, once the records are sorted. */
TRK_BLOCK_INLINE void trk_count_module_points(const struct trk_event_view *view, uint32_t module)
{
    const uint32_t *ends = trk_module_record_ends(view);
    view->module_first_hit[module] = trk_bin_begin(ends, module);
    view->module_hits[module] = ends[module] - trk_bin_begin(ends, module);
    if (module + 1 == view->params->conditions.module_count) {
        view->state->counts.hits = ends[module];
        view->state->has_source_numbers = true;
    }
}

TRK_BLOCK_INLINE void trk_store_point(const struct trk_event_view *view, uint32_t index,
                                      struct trk_space_point_record point)
{
    const struct trk_pixel_parameters *params = view->params;
    const struct trk_module *module = &params->conditions.modules[point.module];
    const float at_cm[3] = {point.x_cm, point.y_cm, point.z_cm};
    struct trk_location location;
    const struct trk_axis_estimate x = {trk_local_cm(module, 0, at_cm), module->error_cm[0][0], 0},
                                   y = {trk_local_cm(module, 1, at_cm), module->error_cm[1][0], 0};
    location.x = x;
    location.y = y;
    TRK_UNROLL
    for (int c = 0; c < 3; c++)
        location.at_cm[c] = at_cm[c] - params->conditions.beam.position_cm[c];
    trk_complete_location(&location);
    /* The search relies on every hit being within its layer's bounds, and a point may lie just beside its
     * sensor. */
    const struct trk_rz_bounds bounds = params->layer_bounds[module->layer];
    location.r_cm = trk_clamp(location.r_cm, bounds.min_r_cm, bounds.max_r_cm);
    location.search_z_cm = trk_clamp(location.search_z_cm, bounds.min_z_cm, bounds.max_z_cm);
    trk_store_hit(view, index, (uint16_t)point.module, location, 0);
    view->source_numbers[index] = point.hit;
}
