/* The pixel grid of one sensor. Axis 0 is local x (rows), axis 1 is local y (columns). */
#pragma once

#include "reco/base/exact_math.h"
#include "reco/pixel/detector/conditions.h"

/* In CMS Phase-1, pixels on a chip's border are twice as long, to cover the gap to the next chip. */
TRK_INLINE int trk_pixel_is_big(const struct trk_sensor *sensor, int axis, int index)
{
    const int from_border = axis == 0 ? index + 1 - TRK_ROC_ROWS : (index + 1) % TRK_ROC_COLUMNS;
    return (uint32_t)from_border < 2 ? sensor->has_big_pixels : 0;
}

/* A pixel's lower edge, in pitches from the sensor's. `index` may be one past the last. */
TRK_INLINE int trk_pixel_edge(const struct trk_sensor *sensor, int axis, int index)
{
    const int big_pixels_below = axis == 0 ? (index >= TRK_ROC_ROWS) + (index > TRK_ROC_ROWS)
                                           : 2 * (index / TRK_ROC_COLUMNS) + (index % TRK_ROC_COLUMNS > 0);
    return index + sensor->has_big_pixels * big_pixels_below;
}

/* The sensor's centre, in pitches from its lower edge. */
TRK_INLINE float trk_sensor_half_pitches(const struct trk_sensor *sensor, int axis)
{
    return 0.5F * (float)trk_pixel_edge(sensor, axis, sensor->pixels[axis]);
}

TRK_INLINE float trk_half_size_cm(const struct trk_sensor *sensor, int axis)
{
    return sensor->pitch_cm[axis] * trk_sensor_half_pitches(sensor, axis);
}

/* One coordinate, along u, v or the normal, of a point in the detector's frame. */
TRK_INLINE float trk_local_cm(const struct trk_module *module, int axis, const float at_cm[3])
{
    const float from_centre_cm[3] = {at_cm[0] - module->centre_cm[0], at_cm[1] - module->centre_cm[1],
                                     at_cm[2] - module->centre_cm[2]};
    return trk_dot(from_centre_cm, module->axes[axis]);
}

/* One global coordinate of a point on a sensor, relative to the beam spot. */
TRK_INLINE float trk_beam_frame(const struct trk_conditions *conditions, const struct trk_module *module,
                                int coordinate, float x_cm, float y_cm)
{
    return module->centre_cm[coordinate] + x_cm * module->axes[0][coordinate] +
           y_cm * module->axes[1][coordinate] - conditions->beam.position_cm[coordinate];
}
