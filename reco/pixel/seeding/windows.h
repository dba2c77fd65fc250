/* The search for triplets starts from each middle hit, and opens two kinds of window in the grid.
 *
 * The hit's outer windows hold every hit that could make a doublet with it; these are its neighbours. Each
 * doublet found there is extended inwards, as a line in r-z and in r-phi. Its inner windows hold every hit
 * that is near enough to those lines to pass the cuts on a triplet. They are small, and a filter on the hits'
 * keys makes them smaller still, so that few hits need the exact tests.
 *
 * A window may be too large but never too small. Both back ends open the same ones, because the hits in them
 * are counted against the limits. */
#pragma once

#include "reco/pixel/event/grid.h"
#include "reco/pixel/seeding/doublets.h"

#define TRK_WINDOW_MARGIN_CM 0.002F /* for rounding */

/* Empty unless the layer has partners on both sides. */
TRK_INLINE struct trk_hit_range trk_middle_hits_of(const struct trk_event_view *view, uint32_t layer)
{
    const struct trk_layer_grid *grid = &view->params->layer_grids[layer];
    const struct trk_search_list list = view->params->search_lists[layer];
    const uint32_t first = view->bin_ends[grid->first_bin - 1],
                   end = view->bin_ends[trk_grid_bin(grid, TRK_COLUMNS, 0) - 1];
    const struct trk_hit_range range = {first, list.end > list.first ? end - first : 0};
    return range;
}

/* What a range of an inner window adds to the count of triplet candidates. One thread tests the whole range,
 * so a very long one passes the limit at once. */
TRK_INLINE uint32_t trk_candidates_in(struct trk_hit_range range)
{
    return range.count > TRK_MAX_NEIGHBOURS ? TRK_MAX_TRIPLET_CANDIDATES + 1U : range.count;
}

/* Every field of the structs here is 32 bits wide, for vector instructions. `barrel` is always the search's
 * is_barrel, and is an argument so that the CPU can make it a constant. */
struct trk_span {
    float low, high;
};

/* The lines in r-z through a middle hit whose slopes dz/dr lie in a span. */
struct trk_wedge {
    float r_cm, z_cm;
    struct trk_span slopes, inverse_slopes;
};

/* The part of a span of dr in which slope * dr >= least_cm. */
TRK_INLINE struct trk_span trk_span_above(struct trk_span dr_cm, float inverse_slope, float least_cm)
{
    const float end_cm = least_cm * inverse_slope;
    const struct trk_span part = {inverse_slope > 0 ? trk_max(end_cm, dr_cm.low) : dr_cm.low,
                                  inverse_slope > 0 ? dr_cm.high : trk_min(end_cm, dr_cm.high)};
    return part;
}

/* The part of a span of dr in which the wedge is within reach_cm of a disk. */
TRK_INLINE struct trk_span trk_span_at_disk(struct trk_span dr_cm, const struct trk_wedge *wedge,
                                            struct trk_rz_bounds disk, float reach_cm)
{
    dr_cm = trk_span_above(dr_cm, wedge->inverse_slopes.high, disk.min_z_cm - wedge->z_cm - reach_cm);
    return trk_span_above(dr_cm, -wedge->inverse_slopes.low, wedge->z_cm - disk.max_z_cm - reach_cm);
}

/* The window that the wedge covers over a span of dr, from phi_units up to phi_units + width_units. */
TRK_INLINE struct trk_window trk_window_of(const struct trk_search *search, bool barrel,
                                           const struct trk_wedge *wedge, struct trk_span dr_cm,
                                           float reach_cm, uint32_t phi_units, uint32_t width_units)
{
    struct trk_span along_cm = {wedge->r_cm + dr_cm.low - TRK_WINDOW_MARGIN_CM,
                                wedge->r_cm + dr_cm.high + TRK_WINDOW_MARGIN_CM};
    if (barrel) {
        const float low_cm = trk_min(wedge->slopes.low * dr_cm.low, wedge->slopes.low * dr_cm.high),
                    high_cm = trk_max(wedge->slopes.high * dr_cm.low, wedge->slopes.high * dr_cm.high);
        along_cm.low = trk_max(wedge->z_cm + low_cm - reach_cm, search->bounds.min_z_cm);
        along_cm.high = trk_min(wedge->z_cm + high_cm + reach_cm, search->bounds.max_z_cm);
    }
    struct trk_window window =
        trk_rectangle(&search->grid, phi_units, width_units, along_cm.low, along_cm.high);
    window.columns = ((dr_cm.low <= dr_cm.high) & (along_cm.low <= along_cm.high)) ? window.columns : 0;
    return window;
}

/* The lines from a middle hit that meet the beam within max_z0_cm. */
TRK_INLINE struct trk_wedge trk_wedge_from_beam(float r_cm, float z_cm, float max_z0_cm)
{
    const float per_r = 1 / r_cm, low = (z_cm - max_z0_cm) * per_r, high = (z_cm + max_z0_cm) * per_r;
    const struct trk_wedge wedge = {r_cm, z_cm, {low, high}, {1 / low, 1 / high}};
    return wedge;
}

TRK_INLINE struct trk_window trk_outer_window(const struct trk_search *search, bool barrel,
                                              const struct trk_wedge *wedge, uint32_t phi_units)
{
    const struct trk_doublet_cuts *cuts = &search->cuts;
    const float max_dr_cm = cuts->max_dr_cm;
    const bool accepted = (wedge->z_cm >= cuts->min_inner_z_cm) & (wedge->z_cm <= cuts->max_inner_z_cm);
    struct trk_span dr_cm = {trk_max(search->bounds.min_r_cm - wedge->r_cm, 0),
                             trk_min(search->bounds.max_r_cm - wedge->r_cm, accepted ? max_dr_cm : -1)};
    if (!barrel)
        dr_cm = trk_span_at_disk(dr_cm, wedge, search->bounds, TRK_WINDOW_MARGIN_CM);
    const uint32_t reach_units = (uint32_t)(int32_t)cuts->max_dphi_units;
    return trk_window_of(search, barrel, wedge, dr_cm, TRK_WINDOW_MARGIN_CM, phi_units - reach_units,
                         2 * reach_units);
}

/* An outer doublet, ready to be extended inwards. */
struct trk_doublet_line {
    float r_cm, z_cm; /* of the middle hit, as is the next */
    uint32_t phi_units;
    float dr_cm, per_dr;
    float slope, inverse_slope, secant; /* the last is an upper bound */
    float dphi_units_per_cm;
};

TRK_INLINE struct trk_doublet_line trk_line_through(struct trk_doublet_end middle,
                                                    struct trk_doublet_end outer)
{
    struct trk_doublet_line line;
    line.r_cm = middle.r_cm;
    line.z_cm = middle.z_cm;
    line.phi_units = middle.phi_fraction >> 16;
    line.dr_cm = outer.r_cm - middle.r_cm;
    line.per_dr = 1 / line.dr_cm;
    line.slope = (outer.z_cm - middle.z_cm) * line.per_dr;
    line.inverse_slope = 1 / line.slope;
    line.secant = trk_max(fabsf(line.slope), 1) + 0.415F * trk_min(fabsf(line.slope), 1);
    line.dphi_units_per_cm = (float)((int32_t)(outer.phi_fraction - middle.phi_fraction) >> 16) * line.per_dr;
    return line;
}

/* How far in z from the line an aligned hit can be, if it lies inwards_cm or less inside the middle hit. With
 * D from that hit to the outer one in r, and u = max_kink D / dr, this is u D secant / (1 - u). */
TRK_INLINE float trk_z_reach_cm(const struct trk_doublet_line *line, float max_kink_rad, float inwards_cm)
{
    const float whole_cm = inwards_cm + line->dr_cm, u = max_kink_rad * whole_cm * line->per_dr;
    const float reach_cm = u * whole_cm * line->secant * (1.01F + 2 * u) + TRK_WINDOW_MARGIN_CM;
    return u < 0.5F ? reach_cm : 1e4F;
}

/* The same in phi. The last two terms are for the rounding of three hits' phi to whole units. */
TRK_INLINE float trk_phi_reach_units(const struct trk_doublet_line *line, const struct trk_search *search,
                                     float inwards_cm)
{
    const float radii_cm3 = (line->r_cm - inwards_cm) * line->r_cm * (line->r_cm + line->dr_cm);
    const float curving_per_cm2 = search->tip_units_cm * (1 / fabsf(radii_cm3)) + search->bend_units_per_cm2;
    return inwards_cm * ((inwards_cm + line->dr_cm) * curving_per_cm2 + 2.1F * line->per_dr) + 4;
}

/* Sets a window's band to what lies within reach_cm of the line in z. */
TRK_INLINE void trk_set_band(struct trk_window *window, const struct trk_layer_grid *grid, bool barrel,
                             const struct trk_doublet_line *line, float reach_cm)
{
    const float slope = barrel ? line->slope : line->inverse_slope;
    const float tilt = slope * grid->along_per_across;
    const float start = trk_units_on(grid->along, barrel ? line->z_cm : line->r_cm) -
                        tilt * (trk_units_on(grid->across, barrel ? line->r_cm : line->z_cm) - 0.5F);
    /* A key has lost its fractions of a unit. */
    const float reach =
        (barrel ? reach_cm : reach_cm * fabsf(slope)) * grid->along.units_per_cm + 0.51F * fabsf(tilt) + 3;
    /* Otherwise the integers could overflow. */
    const bool is_narrow = (reach < 8000) & (fabsf(start) < 2e6F);
    window->band_low = (int32_t)(is_narrow ? (start - reach) * TRK_BAND_SCALE : 0);
    window->band_tilt = (int32_t)(is_narrow ? tilt * TRK_BAND_SCALE : 0);
    window->band_width = (int32_t)(is_narrow ? reach * (2 * TRK_BAND_SCALE) : (float)TRK_WIDEST_BAND);
}

TRK_INLINE struct trk_window trk_inner_window(const struct trk_search *search, bool barrel,
                                              const struct trk_doublet_line *line, float max_kink_rad)
{
    const struct trk_wedge wedge = {
        line->r_cm, line->z_cm, {line->slope, line->slope}, {line->inverse_slope, line->inverse_slope}};
    struct trk_span dr_cm = {trk_max(search->bounds.min_r_cm - line->r_cm, -search->cuts.max_dr_cm),
                             trk_min(search->bounds.max_r_cm - line->r_cm, 0)};
    if (!barrel)
        dr_cm =
            trk_span_at_disk(dr_cm, &wedge, search->bounds, trk_z_reach_cm(line, max_kink_rad, -dr_cm.low));
    const float reach_cm = fabsf(trk_z_reach_cm(line, max_kink_rad, -dr_cm.low));
    const float reach_units = trk_phi_reach_units(line, search, -dr_cm.low),
                most_units = search->cuts.max_dphi_units;
    const float one = line->dphi_units_per_cm * dr_cm.low, other = line->dphi_units_per_cm * dr_cm.high;
    const float low_units = trk_clamp(trk_min(one, other) - reach_units, -most_units, most_units);
    const int32_t low = (int32_t)low_units,
                  high = (int32_t)trk_clamp(trk_max(one, other) + reach_units, low_units, most_units);
    struct trk_window window = trk_window_of(search, barrel, &wedge, dr_cm, reach_cm,
                                             line->phi_units + (uint32_t)low, (uint32_t)(high - low));
    trk_set_band(&window, &search->grid, barrel, line, reach_cm);
    return window;
}
