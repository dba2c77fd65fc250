/* A doublet is a pair of hits that could lie on a track from the beam: it passes cuts on dr, z0, pT and
 * cluster sizes. */
#pragma once

#include "reco/pixel/event/event_view.h"

/* What all layer pairs have in common. */
struct trk_common_cuts {
    float max_z0_cm, least_diameter_squared_cm2, size_per_slope, merging_units_per_cm;
};

TRK_INLINE struct trk_common_cuts trk_common_cuts_of(const struct trk_pixel_parameters *params)
{
    const struct trk_common_cuts cuts = {params->settings.doublets.max_z0_cm,
                                         params->least_diameter_squared_cm2, params->size_per_slope,
                                         params->merging_units_per_cm};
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
 * edge. A stiff doublet may lie in a jet, where clusters merge and so grow too long. */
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
    const float excess_times_dr = inner_size * dr_cm - predicted_times_dr;
    const bool may_merge = fabsf(dphi_units) < common.merging_units_per_cm * dr_cm;
    const bool inner_fits =
        (inner_size >= cuts->min_inner_size) &
        ((may_merge ? -excess_times_dr : fabsf(excess_times_dr)) <= cuts->max_size_error * dr_cm) &
        ((outer_size <= 0) | (fabsf(outer_size - inner_size) <= cuts->max_size_change));
    const bool outer_fits = predicted_times_dr <= (outer_size + cuts->max_outer_size_deficit) * dr_cm;
    return in_range & from_beam & ((inner_size <= 0) | inner_fits) & ((outer_size <= 0) | outer_fits);
}
