/* The cellular automaton: links between doublets, the fishbone, and chains of links
 * (A. Bocci et al., Front. Big Data 3 (2020) 601728). A doublet exists only as part of its links. */
#ifndef RECO_PIXEL_AUTOMATON_H
#define RECO_PIXEL_AUTOMATON_H

#include "pixel/circle.h"
#include "pixel/work.h"

/* A doublet in the r-z plane, from its inner hit to its outer one. */
struct trk_step {
    float dr_cm, dz_cm;
} __attribute__((aligned(8)));

TRK_INLINE struct trk_step trk_step_between(struct trk_point inner, struct trk_point outer)
{
    const struct trk_step step = {outer.r_cm - inner.r_cm, outer.z_cm - inner.z_cm};
    return step;
}

TRK_INLINE float trk_max_kink_squared(const struct trk_pixel_model *model, struct trk_point middle)
{
    const struct trk_link_settings *links = &model->settings.links;
    return trk_square(trk_point_layer(middle) < TRK_BARREL_LAYERS ? links->max_kink_barrel_rad
                                                                  : links->max_kink_disk_rad);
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

/* Makes a link of three aligned hits if their circle is wide enough and comes near the beam.
 * Returns how many links its busiest hit now has, or TRK_NONE if there is no room for it. */
TRK_TEAM_INLINE uint32_t trk_try_link(const struct trk_work *work, uint32_t inner, uint32_t middle,
                                      uint32_t outer)
{
    const struct trk_link_settings *cuts = &work->model->settings.links;
    const struct trk_xy beam = {0, 0};
    const struct trk_circle circle = trk_circle_through(
        trk_hit_xy(&work->hits[inner]), trk_hit_xy(&work->hits[middle]), trk_hit_xy(&work->hits[outer]));
    const float max_tip_cm =
        trk_point_layer(work->points[inner]) == 0 ? cuts->max_tip_layer_1_cm : cuts->max_tip_cm;
    if (!(fabsf(circle.curvature_per_cm) <= work->model->max_curvature_per_cm &&
          fabsf(trk_circle_foot(&circle, beam).offset_cm) < max_tip_cm))
        return 0;

    const uint32_t index = trk_fetch_add(&work->state->counts.links, 1);
    if (index >= work->capacities.links)
        return TRK_NONE;
    struct trk_hit_links *at_middle = &work->hit_links[middle], *at_outer = &work->hit_links[outer];
    const struct trk_link link = {
        {inner, middle, outer},
        {trk_exchange(&at_middle->first[0], index), trk_exchange(&at_outer->first[1], index)},
        0,
    };
    work->links[index] = link;
    return trk_max_u32(trk_fetch_add(&at_middle->count, 1), trk_fetch_add(&at_outer->count, 1)) + 1;
}

TRK_INLINE void trk_hit_vector(const struct trk_hit *from, const struct trk_hit *to, float vector_cm[3])
{
    vector_cm[0] = to->x_cm - from->x_cm;
    vector_cm[1] = to->y_cm - from->y_cm;
    vector_cm[2] = to->z_cm - from->z_cm;
}

/* Whether a shorter linked doublet ends on the same hit, in the same direction, from another module. */
TRK_INLINE bool trk_has_shorter_twin(const struct trk_work *work, uint32_t inner, uint32_t outer)
{
    const float least_cosine_squared = 0.99999F;
    float ours_cm[3], theirs_cm[3];
    trk_hit_vector(&work->hits[outer], &work->hits[inner], ours_cm);
    const float our_cm2 = trk_dot(ours_cm, ours_cm);
    TRK_UNROLL
    for (int list = 0; list < 2; list++)
        for (uint32_t l = work->hit_links[outer].first[list]; l != TRK_NONE; l = work->links[l].next[list]) {
            const uint32_t rival = work->links[l].hits[list];
            if (rival == inner)
                continue;
            trk_hit_vector(&work->hits[outer], &work->hits[rival], theirs_cm);
            const float their_cm2 = trk_dot(theirs_cm, theirs_cm);
            if (their_cm2 < our_cm2 && work->hits[rival].module != work->hits[inner].module &&
                trk_square(trk_dot(ours_cm, theirs_cm)) >= least_cosine_squared * our_cm2 * their_cm2)
                return true;
        }
    return false;
}

/* Overlapping modules give a track two hits in one layer. The fishbone keeps the doublet of the outer one.
 * Killed doublets still kill, so the order of the links does not matter. */
TRK_INLINE void trk_fishbone(const struct trk_work *work, uint32_t index)
{
    struct trk_link *link = &work->links[index];
    link->killed = trk_has_shorter_twin(work, link->hits[0], link->hits[1]) ||
                   trk_has_shorter_twin(work, link->hits[1], link->hits[2]);
}

/* From link `l` on in a middle hit's list: the first living one that comes from `inner`. */
TRK_INLINE uint32_t trk_next_continuation(const struct trk_work *work, uint32_t l, uint32_t inner)
{
    while (l != TRK_NONE && (work->links[l].hits[0] != inner || work->links[l].killed))
        l = work->links[l].next[0];
    return l;
}

/* False if there is no room for it. */
TRK_TEAM_INLINE bool trk_emit_ntuplet(const struct trk_work *work, const struct trk_ntuplet *chain,
                                      uint32_t hit_count)
{
    if (hit_count < work->model->settings.min_hits)
        return true;
    const uint32_t index = trk_fetch_add(&work->state->counts.ntuplets, 1);
    if (index < work->capacities.ntuplets)
        work->ntuplets[index] = *chain;
    return index < work->capacities.ntuplets;
}

/* Emits every chain that starts with this link, not just the longest: its last hit may prove wrong in the
 * fit. */
TRK_TEAM_INLINE void trk_grow_ntuplets(const struct trk_work *work, uint32_t index)
{
    const struct trk_link start = work->links[index];
    const uint32_t starts = work->model->starting_pairs[trk_point_layer(work->points[start.hits[0]])];
    if (start.killed || !(starts >> trk_point_layer(work->points[start.hits[1]]) & 1U))
        return;
    struct trk_ntuplet chain = {
        {start.hits[0], start.hits[1], start.hits[2], TRK_NO_HIT, TRK_NO_HIT, TRK_NO_HIT}};
    uint32_t
        untried[TRK_TRACK_MAX_HITS + 1]; /* for each length: where the search for a further hit goes on */
    uint32_t length = 3;
    while (trk_emit_ntuplet(work, &chain, length)) {
        untried[length] =
            length < TRK_TRACK_MAX_HITS ? work->hit_links[chain.hits[length - 1]].first[0] : TRK_NONE;
        uint32_t l;
        while ((l = trk_next_continuation(work, untried[length], chain.hits[length - 2])) == TRK_NONE) {
            if (length == 3)
                return;
            chain.hits[--length] = TRK_NO_HIT;
        }
        untried[length] = work->links[l].next[0];
        chain.hits[length++] = work->links[l].hits[2];
    }
}

#endif
