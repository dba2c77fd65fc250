/* From a cluster's outline to a hit: the generic cluster parameter estimator of CMS. */
#ifndef RECO_PIXEL_HIT_H
#define RECO_PIXEL_HIT_H

#include "pixel/sensor.h"
#include "pixel/work.h"

/* A cluster along one axis: its lowest and highest index, and the charge on each. */
struct trk_extent {
    uint32_t first, last;
    uint32_t first_electrons, last_electrons;
};

struct trk_axis_estimate {
    float position_cm, error_cm;
    int16_t size;
};

TRK_INLINE struct trk_axis_estimate trk_estimate_axis(const struct trk_module *module, int axis,
                                                      float pitch_cm, struct trk_extent extent)
{
    const int first = (int)extent.first, last = (int)extent.last;
    const int inner_low = trk_pixel_edge(axis, first + 1), inner_high = trk_pixel_edge(axis, last);
    const int big_ends = trk_pixel_is_big(axis, first) + trk_pixel_is_big(axis, last);
    const float centre_cm =
        module->lorentz_shift_cm[axis] +
        pitch_cm * (0.5F * (float)(inner_low + inner_high) - (float)trk_sensor_half_pitches(axis));

    /* The charge in the end pixels is spread over this width, for a track from the detector's origin. */
    const float slope = -(centre_cm - module->origin_cm[axis]) / module->origin_cm[2];
    float width_cm = fabsf(module->thickness_cm * slope - module->lorentz_width_cm[axis]);
    if (!(last == first + 1 && width_cm <= pitch_cm))
        width_cm = pitch_cm * (1 + 0.5F * (float)big_ends);
    const float asymmetry = (float)((int32_t)extent.last_electrons - (int32_t)extent.first_electrons) /
                            (float)(extent.last_electrons + extent.first_electrons);

    const bool on_edge = first == 0 || last == trk_pixel_count(axis) - 1;
    const float edge_error_cm = axis == 0 ? 0.0050F : 0.0085F;
    const int size = 8 * (inner_high - inner_low + 2 + big_ends) - (int)(8 * fabsf(asymmetry));
    const int capped_size = size < 1023 ? size : 1023;
    const struct trk_axis_estimate estimate = {
        centre_cm + 0.5F * width_cm * asymmetry,
        on_edge ? edge_error_cm : module->error_cm[axis][last > first ? 0 : 1 + (big_ends > 0)],
        (int16_t)(on_edge ? -capped_size : capped_size),
    };
    return estimate;
}

/* One global coordinate of a place on a sensor, counted from the beam spot. */
TRK_INLINE float trk_beam_frame(const struct trk_conditions *conditions, const struct trk_module *module,
                                int coordinate, float x_cm, float y_cm)
{
    return module->centre_cm[coordinate] + x_cm * module->axes[0][coordinate] +
           y_cm * module->axes[1][coordinate] - conditions->beam.position_cm[coordinate];
}

TRK_INLINE struct trk_hit trk_make_hit(const struct trk_conditions *conditions, uint32_t module_index,
                                       struct trk_extent rows, struct trk_extent columns, uint32_t electrons)
{
    const struct trk_module *module = &conditions->modules[module_index];
    const struct trk_axis_estimate x = trk_estimate_axis(module, 0, conditions->pitch_cm[0], rows);
    const struct trk_axis_estimate y = trk_estimate_axis(module, 1, conditions->pitch_cm[1], columns);
    float at_cm[3];
    TRK_UNROLL
    for (int c = 0; c < 3; c++)
        at_cm[c] = trk_beam_frame(conditions, module, c, x.position_cm, y.position_cm);
    const struct trk_hit hit = {x.position_cm,
                                y.position_cm,
                                x.error_cm,
                                y.error_cm,
                                at_cm[0],
                                at_cm[1],
                                at_cm[2],
                                electrons,
                                x.size,
                                y.size,
                                (uint16_t)module_index,
                                0};
    return hit;
}

TRK_INLINE struct trk_point trk_make_point(const struct trk_pixel_model *model, const struct trk_hit *hit,
                                           uint32_t index)
{
    const uint32_t layer = model->conditions.modules[hit->module].layer;
    const struct trk_ring_scale scale = model->ring_scales[layer];
    const float r_cm = sqrtf(hit->x_cm * hit->x_cm + hit->y_cm * hit->y_cm);
    const float rings =
        ((layer < TRK_BARREL_LAYERS ? hit->z_cm : r_cm) - scale.start_cm) * scale.rings_per_cm;
    const uint32_t ring =
        layer * TRK_RINGS_PER_LAYER + (uint32_t)trk_clamp(rings, 0, TRK_RINGS_PER_LAYER - 1);
    const int32_t phi_units = (int32_t)(trk_atan2(hit->y_cm, hit->x_cm) * TRK_PHI_UNITS_PER_RAD);
    const struct trk_point point = {r_cm, hit->z_cm, (int16_t)phi_units, hit->size_y,
                                    ring << TRK_HIT_INDEX_BITS | index};
    return point;
}

TRK_INLINE uint32_t trk_point_cell(struct trk_point point)
{
    return trk_point_ring(point) * TRK_CELLS_PER_RING + (uint16_t)point.phi_units / TRK_PHI_UNITS_PER_CELL;
}

#endif
