/* The cellular automaton: links between doublets, the fishbone, and chains of links
 * (A. Bocci et al., Front. Big Data 3 (2020) 601728). A doublet exists only as part of its links. */
#ifndef RECO_PIXEL_SEEDING_TRIPLETS_H
#define RECO_PIXEL_SEEDING_TRIPLETS_H

#include "reco/pixel/event/circle.h"
#include "reco/pixel/event/event_view.h"

/* A doublet in the r-z plane, from its inner hit to its outer one. */
struct trk_step {
    float dr_cm, dz_cm;
} __attribute__((aligned(8)));

TRK_INLINE struct trk_step trk_step_between(struct trk_point inner, struct trk_point outer)
{
    const struct trk_step step = {outer.r_cm - inner.r_cm, outer.z_cm - inner.z_cm};
    return step;
}

TRK_INLINE float trk_max_kink(const struct trk_pixel_parameters *model, struct trk_point middle)
{
    const struct trk_socket_settings *links = &model->settings.links;
    return trk_point_layer(middle) < TRK_BARREL_LAYERS ? links->max_kink_barrel_rad
                                                       : links->max_kink_disk_rad;
}

/* Whether the middle hit is off the line of the other two by at most max_kink times their distance in r. */
TRK_INLINE bool trk_are_aligned(struct trk_step inner, struct trk_step outer, float max_kink_squared)
{
    const float area_cm2 = inner.dr_cm * outer.dz_cm - inner.dz_cm * outer.dr_cm;
    const float dr_cm2 = trk_square(inner.dr_cm + outer.dr_cm);
    return area_cm2 * area_cm2 <=
           max_kink_squared * dr_cm2 * (dr_cm2 + trk_square(inner.dz_cm + outer.dz_cm));
}

TRK_INLINE struct trk_xy trk_hit_xy(const struct trk_hit *hit)
{
    const struct trk_xy at_cm = {hit->x_cm, hit->y_cm};
    return at_cm;
}

/* Lists a doublet at its outer hit, and returns how many were there before. */
TRK_BLOCK_INLINE uint32_t trk_list_doublet(const struct trk_event_view *work, uint32_t index,
                                           const struct trk_hit *inner, const struct trk_hit *outer,
                                           struct trk_hit_triplets *at_outer)
{
    const struct trk_doublet doublet = {
        {inner->x_cm - outer->x_cm, inner->y_cm - outer->y_cm, inner->z_cm - outer->z_cm},
        trk_exchange(&at_outer->first_doublet, index),
    };
    work->link_doublets[index / 2].halves[index % 2] = doublet;
    return trk_fetch_add(&at_outer->doublet_count, 1);
}

/* Three aligned hits across the beam, and how near to it their circle must come. */
struct trk_triple_xy {
    struct trk_xy inner_cm, middle_cm, outer_cm;
    float max_tip_cm;
};

TRK_INLINE struct trk_triple_xy trk_triple_xy_of(const struct trk_event_view *work, struct trk_point inner,
                                                 struct trk_point middle, struct trk_point outer)
{
    const struct trk_socket_settings *cuts = &work->model->settings.links;
    const float for_layer_1_cm = cuts->max_tip_layer_1_cm, for_others_cm = cuts->max_tip_cm;
    const struct trk_triple_xy triple = {trk_hit_xy(&work->hits[trk_point_hit(inner)]),
                                         trk_hit_xy(&work->hits[trk_point_hit(middle)]),
                                         trk_hit_xy(&work->hits[trk_point_hit(outer)]),
                                         trk_point_layer(inner) == 0 ? for_layer_1_cm : for_others_cm};
    return triple;
}

/* Whether their circle is wide enough and comes near the beam, which makes them a link. */
TRK_INLINE bool trk_passes_beam(struct trk_triple_xy triple, float max_curvature_per_cm)
{
    const struct trk_xy beam = {0, 0};
    const struct trk_circle circle = trk_circle_through(triple.inner_cm, triple.middle_cm, triple.outer_cm);
    const float tip_cm = trk_circle_foot(&circle, beam).offset_cm;
    return fabsf(circle.curvature_per_cm) <= max_curvature_per_cm && fabsf(tip_cm) < triple.max_tip_cm;
}

/* Returns how many links the busiest of its hits now has, or TRK_NONE if there is no room for it. */
TRK_BLOCK_INLINE uint32_t trk_add_triplet(const struct trk_event_view *work, struct trk_point inner,
                                          struct trk_point middle, struct trk_point outer)
{
    struct trk_triplet link = {{trk_point_hit(inner), trk_point_hit(middle), trk_point_hit(outer)}, TRK_NONE};
    const struct trk_hit hits[3] = {work->hits[link.hits[0]], work->hits[link.hits[1]],
                                    work->hits[link.hits[2]]};
    const uint32_t index = trk_fetch_add(&work->state->counts.links, 1);
    if (index >= work->capacities.links)
        return TRK_NONE;
    struct trk_hit_triplets *at_middle = &work->hit_links[link.hits[1]],
                            *at_outer = &work->hit_links[link.hits[2]];
    link.next = trk_exchange(&at_middle->first_link, index);
    const uint32_t most = trk_max_u32(trk_list_doublet(work, 2 * index, &hits[0], &hits[1], at_middle),
                                      trk_list_doublet(work, 2 * index + 1, &hits[1], &hits[2], at_outer));
    const struct trk_socket_flags flags = {
        {false, false},
        (work->model->starting_pairs[trk_point_layer(inner)] >> trk_point_layer(middle) & 1U) != 0};
    work->links[index] = link;
    work->link_flags[index] = flags;
    return most + 1;
}

#endif
