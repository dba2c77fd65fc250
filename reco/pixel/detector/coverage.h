/* Maps which module covers each part of a layer, so that a track is not blamed for a hit that nothing could
 * have recorded. */
#pragma once

#include "reco/pixel/detector/parameters.h"

/* Needs the layers' ends, and the masks applied to the conditions. */
void trk_map_coverage(struct trk_pixel_parameters *params);

/* A track is not placed better than to a few millimetres. */
TRK_INLINE float trk_coverage_rows_per_cm(const struct trk_pixel_parameters *params, uint32_t layer)
{
    return trk_min(params->layer_grids[layer].along.units_per_cm * TRK_COVERAGE_ROWS / (1 << TRK_ALONG_BITS),
                   2.5F);
}

/* `along_cm` is z in a barrel and r on a disk, where the track meets the middle of the layer. */
TRK_INLINE uint32_t trk_coverage_cell(const struct trk_pixel_parameters *params, uint32_t layer,
                                      float along_cm, int32_t phi_units)
{
    const float row =
        (along_cm - params->layer_grids[layer].along.start_cm) * trk_coverage_rows_per_cm(params, layer);
    return (uint32_t)trk_clamp(row, 0, TRK_COVERAGE_ROWS - 1) * TRK_COVERAGE_COLUMNS +
           (uint16_t)phi_units / (TRK_PHI_UNITS / TRK_COVERAGE_COLUMNS);
}
