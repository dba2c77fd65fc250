/* The generic cluster parameter estimator (CPE) of CMS turns a cluster into a hit. Along each axis it takes
 * the cluster's centre, corrects for Lorentz drift, and shifts it by the charge asymmetry of the two
 * edges. */
#pragma once

#include "reco/pixel/detector/sensor.h"
#include "reco/pixel/event/digi.h"
#include "reco/pixel/event/grid.h"

/* A cluster along one axis: its lowest and highest index, and the charge on each. */
struct trk_extent {
    uint32_t first, last;
    uint32_t first_electrons, last_electrons;
};

#define TRK_MAX_CLUSTER_ELECTRONS 0x80000000U

struct trk_cluster_parameters {
    struct trk_extent rows, columns;
    uint32_t electrons;
};

struct trk_axis_estimate {
    float position_cm, error_cm;
    int32_t size;
};

/* The sum along an edge may have wrapped, if a source sent millions of digis for it. */
TRK_INLINE int32_t trk_edge_electrons(uint32_t sum)
{
    return (int32_t)trk_min_u32(sum - 1, INT32_MAX / 2 - 1) + 1;
}

TRK_INLINE struct trk_axis_estimate trk_estimate_axis(const struct trk_module *module, int axis,
                                                      struct trk_extent extent)
{
    const struct trk_sensor *sensor = &module->sensor;
    const float pitch_cm = sensor->pitch_cm[axis];
    const int first = (int)extent.first, last = (int)extent.last;
    const int inner_low = trk_pixel_edge(sensor, axis, first + 1),
              inner_high = trk_pixel_edge(sensor, axis, last);
    const int big_ends = trk_pixel_is_big(sensor, axis, first) + trk_pixel_is_big(sensor, axis, last);
    const float centre_cm =
        module->lorentz_shift_cm[axis] +
        pitch_cm * (0.5F * (float)(inner_low + inner_high) - trk_sensor_half_pitches(sensor, axis));

    /* The charge in the end pixels is spread over this width, for a track from the detector's origin. */
    const float slope = -(centre_cm - module->origin_cm[axis]) / module->origin_cm[2];
    float width_cm = fabsf(module->thickness_cm * slope - module->lorentz_width_cm[axis]);
    if (!(last == first + 1 && width_cm <= pitch_cm))
        width_cm = pitch_cm * (1 + 0.5F * (float)big_ends);
    const int32_t first_electrons = trk_edge_electrons(extent.first_electrons),
                  last_electrons = trk_edge_electrons(extent.last_electrons);
    const float asymmetry =
        (float)(last_electrons - first_electrons) / (float)(last_electrons + first_electrons);

    /* A strip that spans its sensor is not cut short by the edge. */
    const bool on_edge = ((first == 0) | (last == sensor->pixels[axis] - 1)) & (sensor->pixels[axis] > 1);
    const int size = 8 * (inner_high - inner_low + 2 + big_ends) - (int)(8 * fabsf(asymmetry));
    const int capped_size = size < 1023 ? size : 1023;
    const float several_cm = module->error_cm[axis][0], normal_cm = module->error_cm[axis][1],
                big_cm = module->error_cm[axis][2];
    const float cms_edge_cm = axis == 0 ? 0.0050F : 0.0085F,
                edge_error_cm = sensor->has_big_pixels ? cms_edge_cm : big_cm;
    const float single_cm = big_ends > 0 ? big_cm : normal_cm,
                inside_cm = last > first ? several_cm : single_cm;
    const struct trk_axis_estimate estimate = {
        centre_cm + 0.5F * width_cm * asymmetry,
        on_edge ? edge_error_cm : inside_cm,
        on_edge ? -capped_size : capped_size,
    };
    return estimate;
}

/* Where a cluster lies: on its sensor, and from the beam. Every field is 32 bits wide. */
struct trk_location {
    struct trk_axis_estimate x, y;
    float at_cm[3];
    float r_cm, search_z_cm; /* within the layer's bounds */
    int32_t phi_units;
};

/* Fills in what follows from `at_cm`. */
TRK_INLINE void trk_complete_location(struct trk_location *location)
{
    const float x_cm = location->at_cm[0], y_cm = location->at_cm[1], z_cm = location->at_cm[2];
    location->r_cm = sqrtf(x_cm * x_cm + y_cm * y_cm);
    location->search_z_cm = z_cm;
    location->phi_units = (int32_t)(trk_atan2(y_cm, x_cm) * TRK_PHI_UNITS_PER_RAD);
}

TRK_INLINE struct trk_location trk_cpe(const struct trk_pixel_parameters *params,
                                       const struct trk_module *module, struct trk_cluster_parameters cluster)
{
    struct trk_location location;
    location.x = trk_estimate_axis(module, 0, cluster.rows);
    location.y = trk_estimate_axis(module, 1, cluster.columns);
    TRK_UNROLL
    for (int c = 0; c < 3; c++)
        location.at_cm[c] =
            trk_beam_frame(&params->conditions, module, c, location.x.position_cm, location.y.position_cm);
    trk_complete_location(&location);
    return location;
}

TRK_BLOCK_INLINE void trk_store_hit(const struct trk_event_view *view, uint32_t index, uint16_t module,
                                    struct trk_location location, uint32_t electrons)
{
    const struct trk_hit hit = {location.x.position_cm,
                                location.y.position_cm,
                                location.x.error_cm,
                                location.y.error_cm,
                                location.at_cm[0],
                                location.at_cm[1],
                                location.at_cm[2],
                                electrons,
                                (int16_t)location.x.size,
                                (int16_t)location.y.size,
                                module,
                                0};
    const uint32_t layer = view->params->conditions.modules[module].layer;
    const struct trk_space_point point = {location.r_cm, location.search_z_cm, (int16_t)location.phi_units,
                                          hit.size_y, layer << TRK_HIT_INDEX_BITS | index};
    view->hits[index] = hit;
    view->space_points[index] = point;
    trk_fetch_add(&view->bin_ends[trk_grid_place_of(view->params, point).bin], 1);
}
