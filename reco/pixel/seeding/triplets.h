/* A triplet is two doublets that share their middle hit. Its hits must be aligned in r-z, and their circle in
 * x-y must be wide enough and pass near the beam (A. Bocci et al., Front. Big Data 3 (2020) 601728). Doublets
 * are stored only as parts of triplets. */
#pragma once

#include "reco/pixel/event/event_view.h"
#include "reco/pixel/seeding/doublets.h"

/* A doublet in the r-z plane, from its inner hit to its outer one. */
struct trk_step {
    float dr_cm, dz_cm;
} __attribute__((aligned(8)));

TRK_INLINE struct trk_step trk_step_between(struct trk_doublet_end inner, struct trk_doublet_end outer)
{
    const struct trk_step step = {outer.r_cm - inner.r_cm, outer.z_cm - inner.z_cm};
    return step;
}

TRK_INLINE float trk_max_kink(const struct trk_pixel_parameters *params, struct trk_space_point middle)
{
    return params->layer_cuts[trk_layer_of(middle)].max_kink_rad;
}

/* Whether the middle hit is off the line of the other two by at most max_kink times their distance in r. */
TRK_INLINE bool trk_are_aligned(struct trk_step inner, struct trk_step outer, float max_kink_squared)
{
    const float area_cm2 = inner.dr_cm * outer.dz_cm - inner.dz_cm * outer.dr_cm;
    const float dr_cm2 = trk_square(inner.dr_cm + outer.dr_cm);
    return area_cm2 * area_cm2 <=
           max_kink_squared * dr_cm2 * (dr_cm2 + trk_square(inner.dz_cm + outer.dz_cm));
}

/* A triplet candidate in x-y, with its cut on the distance from the beam. */
struct trk_triplet_xy {
    struct trk_xy inner_cm, middle_cm, outer_cm;
    float max_tip_cm;
};

TRK_INLINE struct trk_triplet_xy trk_triplet_xy_of(const struct trk_event_view *view,
                                                   struct trk_space_point inner,
                                                   struct trk_space_point middle,
                                                   struct trk_space_point outer)
{
    const struct trk_triplet_xy candidate = {
        trk_hit_xy(&view->hits[trk_hit_of(inner)]), trk_hit_xy(&view->hits[trk_hit_of(middle)]),
        trk_hit_xy(&view->hits[trk_hit_of(outer)]), view->params->layer_cuts[trk_layer_of(inner)].max_tip_cm};
    return candidate;
}

/* Whether the circle through the three hits is wide enough and passes near the beam. */
TRK_INLINE bool trk_passes_beam(struct trk_triplet_xy candidate, float max_curvature_per_cm)
{
    const struct trk_xy beam = {0, 0};
    const struct trk_circle circle =
        trk_circle_through(candidate.inner_cm, candidate.middle_cm, candidate.outer_cm);
    const float tip_cm = trk_closest_approach(&circle, beam).offset_cm;
    return (fabsf(circle.curvature_per_cm) <= max_curvature_per_cm) & (fabsf(tip_cm) < candidate.max_tip_cm);
}

/* Returns the length that its middle hit's list now has, if it joins that, or TRK_NONE if there is no room.
 * It can continue a chain only if its inner hit can be another triplet's middle hit. */
TRK_BLOCK_INLINE uint32_t trk_add_triplet(const struct trk_event_view *view, struct trk_space_point inner,
                                          struct trk_space_point middle, struct trk_space_point outer)
{
    const struct trk_pixel_parameters *params = view->params;
    struct trk_hit_triplets *list = &view->hit_triplets[trk_hit_of(middle)];
    const bool is_listed = params->middle_layers >> trk_layer_of(inner) & 1U;
    const uint32_t index = trk_fetch_add(&view->state->counts.links, 1);
    const uint32_t length = is_listed ? trk_fetch_add(&list->count, 1) + 1 : 0;
    if (index >= view->capacities.triplets)
        return TRK_NONE;
    const struct trk_triplet triplet = {
        {trk_hit_of(inner), trk_hit_of(middle), trk_hit_of(outer)},
        is_listed ? trk_exchange(&list->first, index + 1) : 0,
        (uint32_t)(params->starting_pairs[trk_layer_of(inner)] >> trk_layer_of(middle)) & 1U};
    view->triplets[index] = triplet;
    return length;
}
