/* How the fit and the score read an n-tuplet's hits. A GPU thread loads them as it goes. The CPU first
 * gathers several n-tuplets' hits into a structure of arrays, so that the same code vectorises. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* A hit with what is needed of its module. Every field is 32 bits wide. */
struct trk_fit_hit {
    float x_cm, y_cm, z_cm;
    float x_error_cm, y_error_cm;
    float charge_electrons, size_x, size_y;
    float axes[3][3];
    float thickness_cm, lorentz_width_cm[2], pitch_cm[2];
    float radiation_lengths, inner_radiation_lengths;
    uint32_t layer;
};

TRK_INLINE struct trk_fit_hit trk_fit_hit_of(const struct trk_event_view *view, uint32_t index)
{
    const struct trk_hit *hit = &view->hits[index];
    const struct trk_module *module = &view->params->conditions.modules[hit->module];
    const float(*axes)[3] = module->axes;
    const struct trk_fit_hit gathered = {
        hit->x_cm,
        hit->y_cm,
        hit->z_cm,
        hit->x_error_cm,
        hit->y_error_cm,
        (float)hit->charge_electrons,
        (float)hit->size_x,
        (float)hit->size_y,
        {{axes[0][0], axes[0][1], axes[0][2]},
         {axes[1][0], axes[1][1], axes[1][2]},
         {axes[2][0], axes[2][1], axes[2][2]}},
        module->thickness_cm,
        {module->lorentz_width_cm[0], module->lorentz_width_cm[1]},
        {module->sensor.pitch_cm[0], module->sensor.pitch_cm[1]},
        module->radiation_lengths,
        view->params->layer_cuts[module->layer].inner_radiation_lengths,
        module->layer,
    };
    return gathered;
}

#ifdef __CUDACC__
struct trk_fit_input {
    const struct trk_event_view *view;
    const uint32_t *hits;
};

TRK_INLINE struct trk_fit_hit trk_hit_to_fit(struct trk_fit_input input, int i)
{
    uint32_t index = input.hits[0];
    TRK_UNROLL
    for (int k = 1; k < TRK_TRACK_MAX_HITS; k++) /* indexing by a variable would put the array in memory */
        index = k == i ? input.hits[k] : index;
    return trk_fit_hit_of(input.view, index);
}
#else
#include "reco/base/simd.h"

TRK_DEFINE_SOA(trk_fit_hit)

struct trk_fit_input {
    const struct trk_fit_hit_soa *hits;
    size_t lane;
};

TRK_INLINE struct trk_fit_hit trk_hit_to_fit(struct trk_fit_input input, int i)
{
    return trk_fit_hit_get(&input.hits[i], input.lane);
}
#endif
