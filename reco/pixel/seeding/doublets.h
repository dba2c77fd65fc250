/* Doublets: pairs of hits that could lie on a track from the beam, and where in the grid to look for them. */
#ifndef RECO_PIXEL_SEEDING_DOUBLETS_H
#define RECO_PIXEL_SEEDING_DOUBLETS_H

#include "reco/pixel/event/event_view.h"

/* A run of the grid. It goes on at the ring's beginning if it reaches the ring's end. */
struct trk_window {
    uint32_t begin, count;
    uint32_t ring_end, ring_size;
};

TRK_INLINE bool trk_may_reach(struct trk_point middle, bool outwards, struct trk_rz_bounds box,
                              float max_z0_cm, float max_dr_cm)
{
    const struct trk_rz_bounds here = {middle.r_cm, middle.r_cm, middle.z_cm, middle.z_cm};
    return outwards ? trk_boxes_may_pair(here, box, max_z0_cm, max_dr_cm)
                    : trk_boxes_may_pair(box, here, max_z0_cm, max_dr_cm);
}

/* For a search whose box the hit may reach. `ends` are those of the grid's cells. */
TRK_BLOCK_INLINE struct trk_window trk_window_of(const uint32_t *ends, const struct trk_search *search,
                                                 struct trk_point middle)
{
    struct trk_window window = {0, 0, TRK_NONE, 0};
    const uint32_t low = (uint16_t)(middle.phi_units - search->max_dphi_units) / TRK_PHI_UNITS_PER_CELL;
    const uint32_t high = (uint16_t)(middle.phi_units + search->max_dphi_units) / TRK_PHI_UNITS_PER_CELL;
    window.begin = trk_bin_begin(ends, search->first_cell + low);
    if (high < low) {
        window.ring_end = ends[search->first_cell + TRK_CELLS_PER_RING - 1];
        window.ring_size = window.ring_end - trk_bin_begin(ends, search->first_cell);
    }
    window.count = ends[search->first_cell + high] + window.ring_size - window.begin;
    return window;
}

TRK_INLINE uint32_t trk_wrap_in_ring(uint32_t place, uint32_t ring_end, uint32_t ring_size)
{
    return place < ring_end ? place : place - ring_size;
}

/* Bounds the work of linking at one middle hit. */
TRK_INLINE uint64_t trk_triplet_candidates(uint32_t inner_neighbours, uint32_t outer_neighbours)
{
    return (uint64_t)(inner_neighbours + 1) * (outer_neighbours + 1);
}

/* What all layer pairs have in common. */
struct trk_common_cuts {
    float max_z0_cm, least_diameter_squared_cm2, size_per_slope;
};

TRK_INLINE struct trk_common_cuts trk_common_cuts_of(const struct trk_pixel_parameters *model)
{
    const struct trk_common_cuts cuts = {model->settings.doublets.max_z0_cm,
                                         model->least_diameter_squared_cm2, model->size_per_slope};
    return cuts;
}

/* A point with every field 32 bits wide, as vector instructions like it. */
struct trk_doublet_end {
    float r_cm, z_cm;
    uint32_t phi_fraction; /* of a turn, times 2^32 */
    float size_y;
};

TRK_INLINE struct trk_doublet_end trk_end_at(struct trk_point point)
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

#endif
