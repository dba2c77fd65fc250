/* The pixel grid of one sensor. Axis 0 is local x (rows), axis 1 is local y (columns). */
#pragma once

#include "reco/pixel/detector/conditions.h"

TRK_INLINE int trk_pixel_count(int axis)
{
    return axis == 0 ? TRK_MODULE_ROWS : TRK_MODULE_COLUMNS;
}

/* Pixels on a ROC's border are twice as long, to cover the gap to the next chip. */
TRK_INLINE bool trk_pixel_is_big(int axis, int index)
{
    if (axis == 0)
        return index == TRK_ROC_ROWS - 1 || index == TRK_ROC_ROWS;
    return (index + 1) % TRK_ROC_COLUMNS < 2;
}

/* A pixel's lower edge, in pitches from the sensor's. `index` may be one past the last. */
TRK_INLINE int trk_pixel_edge(int axis, int index)
{
    if (axis == 0)
        return index + (index >= TRK_ROC_ROWS) + (index > TRK_ROC_ROWS);
    return index + 2 * (index / TRK_ROC_COLUMNS) + (index % TRK_ROC_COLUMNS > 0);
}

/* The sensor's centre, in pitches from its lower edge: 81 and 216. */
TRK_INLINE int trk_sensor_half_pitches(int axis)
{
    return trk_pixel_edge(axis, trk_pixel_count(axis)) / 2;
}

/* One global coordinate of a point on a sensor, relative to the beam spot. */
TRK_INLINE float trk_beam_frame(const struct trk_conditions *conditions, const struct trk_module *module,
                                int coordinate, float x_cm, float y_cm)
{
    return module->centre_cm[coordinate] + x_cm * module->axes[0][coordinate] +
           y_cm * module->axes[1][coordinate] - conditions->beam.position_cm[coordinate];
}
