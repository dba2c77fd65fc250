/* A doublet is a pair of hits that could lie on a track from the beam. Each middle hit looks for partners in
 * a phi window of every zr bin that it can reach, and cuts on dr, z0, pT and cluster sizes. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* A range of grid indices. If it crosses phi = 0, the indices from wrap_at on are lowered by wrap_by. */
struct trk_window {
    uint32_t begin, count;
    uint32_t wrap_at, wrap_by;
};

TRK_INLINE bool trk_may_reach(struct trk_space_point middle, bool outwards, struct trk_rz_bounds bounds,
                              float max_z0_cm, float max_dr_cm)
{
    const struct trk_rz_bounds here = {middle.r_cm, middle.r_cm, middle.z_cm, middle.z_cm};
    return outwards ? trk_bounds_may_pair(here, bounds, max_z0_cm, max_dr_cm)
                    : trk_bounds_may_pair(bounds, here, max_z0_cm, max_dr_cm);
}

/* The hit's window in one search. `ends` holds the end index of each phi bin. */
TRK_BLOCK_INLINE struct trk_window trk_window_of(const uint32_t *ends, const struct trk_search *search,
                                                 struct trk_space_point middle)
{
    struct trk_window window = {0, 0, TRK_NONE, 0};
    const uint32_t low = (uint16_t)(middle.phi_units - search->max_dphi_units) / TRK_PHI_UNITS_PER_BIN;
    const uint32_t high = (uint16_t)(middle.phi_units + search->max_dphi_units) / TRK_PHI_UNITS_PER_BIN;
    window.begin = trk_bin_begin(ends, search->first_bin + low);
    if (high < low) {
        window.wrap_at = ends[search->first_bin + TRK_PHI_BINS - 1];
        window.wrap_by = window.wrap_at - trk_bin_begin(ends, search->first_bin);
    }
    window.count = ends[search->first_bin + high] + window.wrap_by - window.begin;
    return window;
}

TRK_INLINE uint32_t trk_wrap_in_phi(uint32_t index, uint32_t wrap_at, uint32_t wrap_by)
{
    return index < wrap_at ? index : index - wrap_by;
}

/* An upper bound on the triplet candidates of one middle hit. */
TRK_INLINE uint64_t trk_triplet_candidates(uint32_t inner_neighbours, uint32_t outer_neighbours)
{
    return (uint64_t)(inner_neighbours + 1) * (outer_neighbours + 1);
}

/* What all layer pairs have in common. */
struct trk_common_cuts {
    float max_z0_cm, least_diameter_squared_cm2, size_per_slope;
};

TRK_INLINE struct trk_common_cuts trk_common_cuts_of(const struct trk_pixel_parameters *params)
{
    const struct trk_common_cuts cuts = {params->settings.doublets.max_z0_cm,
                                         params->least_diameter_squared_cm2, params->size_per_slope};
    return cuts;
}

/* A space point with 32-bit fields, for vector instructions. */
struct trk_doublet_end {
    float r_cm, z_cm;
    uint32_t phi_fraction; /* of a turn, times 2^32 */
    float size_y;
};

TRK_INLINE struct trk_doublet_end trk_end_at(struct trk_space_point point)
{
    const struct trk_doublet_end end = {point.r_cm, point.z_cm, (uint32_t)point.phi_units << 16,
                                        (float)point.size_y};
    return end;
}

/* Written with & so that neither processor branches. A negative size marks a cluster cut by the sensor's
 * edge. */
TRK_INLINE bool trk_is_doublet(const struct trk_doublet_cuts *cuts, struct trk_common_cuts common,
                               struct trk_doublet_end inner, struct trk_doublet_end outer)
{
    const float dr_cm = outer.r_cm - inner.r_cm;
    const float dphi_units = (float)((int32_t)(outer.phi_fraction - inner.phi_fraction) >> 16);
    const float dphi_rad = dphi_units * (1 / TRK_PHI_UNITS_PER_RAD);
    const bool in_range = (fabsf(dphi_units) <= cuts->max_dphi_units) & (dr_cm > 0) &
                          (dr_cm <= cuts->max_dr_cm) & (inner.z_cm >= cuts->min_inner_z_cm) &
                          (inner.z_cm <= cuts->max_inner_z_cm);
    const bool from_beam =
        (fabsf(inner.z_cm * outer.r_cm - inner.r_cm * outer.z_cm) <= common.max_z0_cm * dr_cm) &
        (dphi_rad * dphi_rad * (common.least_diameter_squared_cm2 - inner.r_cm * outer.r_cm) <=
         dr_cm * dr_cm);

    const float inner_size = inner.size_y, outer_size = outer.size_y;
    const float predicted_times_dr = common.size_per_slope * fabsf(outer.z_cm - inner.z_cm);
    const bool inner_fits = (inner_size >= cuts->min_inner_size) &
                            (fabsf(inner_size * dr_cm - predicted_times_dr) <= cuts->max_size_error * dr_cm) &
                            ((outer_size <= 0) | (fabsf(outer_size - inner_size) <= cuts->max_size_change));
    const bool outer_fits = predicted_times_dr <= (outer_size + cuts->max_outer_size_deficit) * dr_cm;
    return in_range & from_beam & ((inner_size <= 0) | inner_fits) & ((outer_size <= 0) | outer_fits);
}
