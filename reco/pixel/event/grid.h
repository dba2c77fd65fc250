/* Where a hit lies in the grid. Its key is its place in its layer, roughly and in one word, so that a search
 * can rule out most hits without loading them. From the top: the units along the layer, some bits of phi, and
 * the units across the layer. */
#pragma once

#include "reco/pixel/event/event_view.h"

enum {
    TRK_KEY_ALONG_SHIFT = 32 - TRK_ALONG_BITS,
    TRK_KEY_PHI_BITS = TRK_KEY_ALONG_SHIFT - TRK_ACROSS_BITS,
    TRK_KEY_PHI_STEP = 4, /* in units of phi */
    TRK_KEY_PHI_PERIOD = TRK_KEY_PHI_STEP << TRK_KEY_PHI_BITS,
    TRK_KEY_ACROSS_MASK = (1 << TRK_ACROSS_BITS) - 1,
};

TRK_INLINE float trk_units_on(struct trk_grid_axis axis, float at_cm)
{
    return (at_cm - axis.start_cm) * axis.units_per_cm;
}

TRK_INLINE uint32_t trk_whole_units_on(struct trk_grid_axis axis, float at_cm, int bits)
{
    return (uint32_t)(int32_t)trk_clamp(trk_units_on(axis, at_cm), 0, (float)((1 << bits) - 1));
}

TRK_INLINE uint32_t trk_column_of(uint32_t phi_units)
{
    return phi_units / TRK_PHI_UNITS_PER_COLUMN % TRK_COLUMNS;
}

TRK_INLINE uint32_t trk_grid_bin(const struct trk_layer_grid *grid, uint32_t column, uint32_t along_units)
{
    return grid->first_bin + ((column << TRK_ALONG_BITS | along_units) >> grid->bin_shift);
}

struct trk_grid_place {
    uint32_t bin, key;
};

TRK_INLINE struct trk_grid_place trk_grid_place_of(const struct trk_pixel_parameters *params,
                                                   struct trk_space_point point)
{
    const struct trk_layer_grid grid = params->layer_grids[trk_layer_of(point)];
    const uint32_t phi_units = (uint16_t)point.phi_units;
    const uint32_t along = trk_whole_units_on(grid.along, grid.is_barrel ? point.z_cm : point.r_cm,
                                              TRK_ALONG_BITS),
                   across = trk_whole_units_on(grid.across, grid.is_barrel ? point.r_cm : point.z_cm,
                                               TRK_ACROSS_BITS);
    const struct trk_grid_place place = {
        trk_grid_bin(&grid, trk_column_of(phi_units), along),
        along << TRK_KEY_ALONG_SHIFT | phi_units % TRK_KEY_PHI_PERIOD / TRK_KEY_PHI_STEP << TRK_ACROSS_BITS |
            across};
    return place;
}

/* A rectangle of the grid in one layer. */
struct trk_window {
    uint32_t first_column, columns; /* no columns if it is empty */
    uint32_t low_units, high_units; /* along the layer */
};

struct trk_hit_range {
    uint32_t first, count; /* grid indices */
};

/* The hits in one column of a window. */
TRK_INLINE struct trk_hit_range trk_range_in(const uint32_t *bin_ends, const struct trk_layer_grid *grid,
                                             struct trk_window window, uint32_t step)
{
    const uint32_t column = (window.first_column + step) % TRK_COLUMNS;
    const uint32_t first = bin_ends[trk_grid_bin(grid, column, window.low_units) - 1];
    const struct trk_hit_range range = {first,
                                        bin_ends[trk_grid_bin(grid, column, window.high_units)] - first};
    return range;
}
