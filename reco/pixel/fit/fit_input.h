/* How the fit and the score read a track's hits. A GPU thread loads them as it goes. The CPU first gathers
 * several n-tuplets' hits into a structure of arrays, so that the same code vectorises. */
#pragma once

#include "reco/pixel/detector/sensor.h"
#include "reco/pixel/event/event_view.h"

/* A hit with what is needed of its module. Every field is 32 bits wide. */
struct trk_fit_hit {
    float x_cm, y_cm, z_cm;
    float x_error_cm, y_error_cm;
    float charge_electrons, size_x, size_y;
    float axes[3][3];
    float thickness_cm, radiation_lengths, lorentz_width_cm[2], pitch_cm[2];
    float other_hits, pixels; /* of its module */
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
        module->radiation_lengths,
        {module->lorentz_width_cm[0], module->lorentz_width_cm[1]},
        {module->sensor.pitch_cm[0], module->sensor.pitch_cm[1]},
        (float)(view->module_hits[hit->module] - 1),
        (float)((uint32_t)module->sensor.pixels[0] * module->sensor.pixels[1]),
    };
    return gathered;
}

#ifndef __CUDACC__
#include "reco/base/simd.h"
TRK_DEFINE_SOA(trk_fit_hit)
#endif

struct trk_fit_input {
    const struct trk_event_view *view;
    const uint32_t *hits;
    /* `most` is a constant. Up to six, the loops over hits are unrolled and their arrays stay in registers.
     */
    int count, most;
    bool gathered; /* on the CPU: read this lane of `soa`, and not `hits` */
    const struct trk_fit_hit_soa *soa;
    size_t lane;
};

TRK_INLINE struct trk_fit_input trk_fit_input_of(const struct trk_event_view *view, const uint32_t *hits,
                                                 int count, int most)
{
    const struct trk_fit_input input = {view, hits, count, most, false, NULL, 0};
    return input;
}

/* Indexing a short list by a variable would move it from registers to memory. */
TRK_INLINE uint32_t trk_index_to_fit(struct trk_fit_input input, int i)
{
    if (input.most > TRK_TRACK_MAX_HITS)
        return input.hits[i];
    uint32_t index = input.hits[0];
    TRK_UNROLL_SHORT
    for (int k = 1; k < input.most; k++)
        index = k == i ? input.hits[k] : index;
    return index;
}

TRK_INLINE struct trk_fit_hit trk_hit_to_fit(struct trk_fit_input input, int i)
{
#ifndef __CUDACC__
    if (input.gathered)
        return trk_fit_hit_get(&input.soa[i], input.lane);
#endif
    return trk_fit_hit_of(input.view, trk_index_to_fit(input, i));
}

TRK_INLINE int trk_loop_end(struct trk_fit_input input)
{
    return input.most > TRK_TRACK_MAX_HITS ? input.count : input.most;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name to declare */
#define TRK_FOR_FIT_HITS(i, first, input)                                                                    \
    TRK_UNROLL_SHORT                                                                                         \
    for (int i = (first); (i) < trk_loop_end(input); (i)++)                                                  \
        if ((i) < (input).count)
/* NOLINTEND(bugprone-macro-parentheses) */
