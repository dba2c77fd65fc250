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
    TRK_BAND_BITS = 8, /* of a unit's fraction */
    TRK_BAND_SCALE = 1 << TRK_BAND_BITS,
    TRK_WIDEST_BAND = (TRK_BAND_SCALE << TRK_ALONG_BITS) - 1,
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
    uint32_t column, bin, key; /* the first two count through all layers */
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
        grid.first_column + trk_column_of(phi_units), trk_grid_bin(&grid, trk_column_of(phi_units), along),
        along << TRK_KEY_ALONG_SHIFT | phi_units % TRK_KEY_PHI_PERIOD / TRK_KEY_PHI_STEP << TRK_ACROSS_BITS |
            across};
    return place;
}

/* A rectangle in one layer, and a tilted band that cuts it further. The band has the places where
 *
 *     0 <= TRK_BAND_SCALE * along - (band_low + band_tilt * across) <= band_width
 *
 * Every field is 32 bits wide. */
struct trk_window {
    uint32_t phi_units, phi_width_units;
    uint32_t columns;              /* 0 if it is empty */
    int32_t low_units, high_units; /* along the layer */
    int32_t band_low, band_tilt, band_width;
};

/* Its band cuts nothing. */
TRK_INLINE struct trk_window trk_rectangle(const struct trk_layer_grid *grid, uint32_t phi_units,
                                           uint32_t phi_width_units, float low_cm, float high_cm)
{
    const struct trk_window window = {
        phi_units,
        phi_width_units,
        (phi_units % TRK_PHI_UNITS_PER_COLUMN + phi_width_units) / TRK_PHI_UNITS_PER_COLUMN + 1,
        (int32_t)trk_whole_units_on(grid->along, low_cm, TRK_ALONG_BITS),
        (int32_t)trk_whole_units_on(grid->along, high_cm, TRK_ALONG_BITS),
        0,
        0,
        TRK_WIDEST_BAND};
    return window;
}

struct trk_hit_range {
    uint32_t first, count; /* grid indices */
};

/* Where an edge of the band is in the rectangle. */
TRK_INLINE uint32_t trk_units_within(struct trk_window window, int32_t scaled_units)
{
    const int32_t units = scaled_units >> TRK_BAND_BITS,
                  raised = units > window.low_units ? units : window.low_units;
    return (uint32_t)(raised < window.high_units ? raised : window.high_units);
}

/* The hits in the bins that one column of a window touches. A column's hits usually lie on one row of
 * modules, which is much thinner than the layer, so a tilted band crosses them in few bins. */
TRK_INLINE struct trk_hit_range trk_range_in(const struct trk_event_view *view,
                                             const struct trk_layer_grid *grid, struct trk_window window,
                                             uint32_t step)
{
    const uint32_t column = (trk_column_of(window.phi_units) + step) % TRK_COLUMNS;
    const struct trk_column_extent extent = view->column_extents[grid->first_column + column];
    const int32_t one = window.band_low + window.band_tilt * (int32_t)extent.highest,
                  other = window.band_low +
                          window.band_tilt * (int32_t)(TRK_KEY_ACROSS_MASK - extent.inverted_lowest);
    const uint32_t low_units = trk_units_within(window, one < other ? one : other),
                   high_units = trk_units_within(window, (one < other ? other : one) + window.band_width);
    const uint32_t *bin_starts = view->bin_ends - 1,
                   first = bin_starts[trk_grid_bin(grid, column, low_units)];
    const struct trk_hit_range range = {first,
                                        view->bin_ends[trk_grid_bin(grid, column, high_units)] - first};
    return range;
}

/* True for the key of every hit in the window. The arithmetic wraps around, which can only let more pass. */
TRK_INLINE bool trk_key_passes(struct trk_window window, uint32_t key)
{
    const uint32_t band_to_key = 1U << (TRK_KEY_ALONG_SHIFT - TRK_BAND_BITS),
                   per_phi_unit = (uint32_t)((1ULL << 32) / TRK_KEY_PHI_PERIOD);
    const uint32_t along = key +
                           (key & TRK_KEY_ACROSS_MASK) * (0 - (uint32_t)window.band_tilt * band_to_key) -
                           (uint32_t)window.band_low * band_to_key,
                   phi = (key << TRK_ALONG_BITS) - (window.phi_units - TRK_KEY_PHI_STEP) * per_phi_unit;
    const uint32_t phi_width_units =
        trk_min_u32(window.phi_width_units + 2 * TRK_KEY_PHI_STEP, TRK_KEY_PHI_PERIOD);
    return (along <= (uint32_t)(window.band_width + 1) * band_to_key - 1) &
           (phi <= phi_width_units * per_phi_unit - 1);
}
