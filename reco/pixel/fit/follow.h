/* Follows a seed through the detector, with one thread. It visits the layers outwards from the seed's first
 * hit, then inwards. In a layer without a hit it takes the one that fits best, and then those on other
 * modules of the layer that overlap there. The track is then fitted and scored as a candidate. */
#pragma once

#include "reco/pixel/fit/candidate.h"
#include "reco/pixel/fit/path.h"
#include "reco/pixel/fit/prediction.h"

struct trk_followed {
    uint32_t fitted[TRK_MAX_LISTED_HITS]; /* one in each layer, inside out */
    struct trk_hit_list list;             /* all, inside out */
    uint32_t fitted_count, listed_count;
    uint64_t layers;
    float cot_theta, inverse_pt_per_gev;
    float overlap_chance, overlap_radiation_lengths; /* summed over the hits that are not fitted */
};

struct trk_found_hit {
    uint32_t hit; /* or TRK_NONE */
    float chance;
};

/* Keeps `hits` in the order in which the track meets them. */
TRK_INLINE void trk_insert_hit(const struct trk_event_view *view, float cot_theta, uint32_t *hits,
                               uint32_t *count, uint32_t hit)
{
    const struct trk_space_point point = view->space_points[hit];
    uint32_t place = (*count)++;
    for (; place > 0; place--) {
        const struct trk_space_point before = view->space_points[hits[place - 1]];
        if (point.r_cm - before.r_cm + cot_theta * (point.z_cm - before.z_cm) >= 0)
            break;
        hits[place] = hits[place - 1];
    }
    hits[place] = hit;
}

TRK_INLINE void trk_add_fitted_hit(const struct trk_event_view *view, struct trk_followed *track,
                                   uint32_t hit)
{
    trk_insert_hit(view, track->cot_theta, track->fitted, &track->fitted_count, hit);
    trk_insert_hit(view, track->cot_theta, track->list.hits, &track->listed_count, hit);
    track->layers |= trk_layer_bit(view, hit);
}

TRK_INLINE bool trk_has_hit_on(const struct trk_event_view *view, const struct trk_followed *track,
                               uint32_t module)
{
    bool found = false;
    for (uint32_t i = 0; i < track->listed_count; i++)
        found |= view->hits[track->list.hits[i]].module == module;
    return found;
}

/* The prediction from the three fitted hits around this radius. */
TRK_INLINE struct trk_prediction trk_predict_at(const struct trk_event_view *view,
                                                const struct trk_followed *track, float r_cm)
{
    uint32_t middle = 1;
    while (middle + 2 < track->fitted_count && view->space_points[track->fitted[middle]].r_cm +
                                                       view->space_points[track->fitted[middle + 1]].r_cm <
                                                   2 * r_cm)
        middle++;
    return trk_predict_from(view, &track->fitted[middle - 1],
                            r_cm > view->space_points[track->fitted[middle]].r_cm, track->inverse_pt_per_gev);
}

enum {
    /* A road with more hits is too crowded to choose from, and is passed over. */
    TRK_MAX_ROAD_HITS = 32,
    TRK_MAX_HITS_PER_LAYER = 4,
};

struct trk_road_hits {
    uint32_t count;
    uint32_t hits[TRK_MAX_ROAD_HITS];
};

TRK_BLOCK_INLINE void trk_list_road_hits(const struct trk_event_view *view,
                                         const struct trk_prediction *prediction, uint32_t layer,
                                         struct trk_road_hits *found)
{
    const struct trk_road road = trk_road_through(view->params, prediction, layer);
    found->count = 0;
    if (!road.is_open)
        return;
    const struct trk_layer_grid grid = view->params->layer_grids[layer];
    const struct trk_window window = trk_window_around(&road, &grid);
    for (uint32_t step = 0; step < window.columns; step++) {
        const struct trk_hit_range range = trk_range_in(view, &grid, window, step);
        for (uint32_t i = range.first; i < range.first + range.count; i++) {
            if (!trk_is_on_road(&road, view->grid[i]))
                continue;
            if (found->count == TRK_MAX_ROAD_HITS) {
                found->count = 0;
                return;
            }
            found->hits[found->count++] = trk_hit_of(view->grid[i]);
        }
    }
}

/* The least chance below `most_chance`, among the hits on modules where the track has none. */
TRK_INLINE struct trk_found_hit trk_best_hit(const struct trk_event_view *view,
                                             const struct trk_followed *track,
                                             const struct trk_prediction *prediction,
                                             const struct trk_road_hits *road, float most_chance)
{
    struct trk_found_hit best = {TRK_NONE, most_chance};
    for (uint32_t i = 0; i < road->count; i++) {
        const uint32_t hit = road->hits[i];
        if (trk_has_hit_on(view, track, view->hits[hit].module))
            continue;
        const struct trk_found_hit found = {hit, trk_chance_of(view, prediction, hit)};
        if (found.chance < best.chance || (found.chance == best.chance && best.hit != TRK_NONE &&
                                           trk_hit_number(view, hit) < trk_hit_number(view, best.hit)))
            best = found;
    }
    return best;
}

/* `r_cm` is about where the track crosses the layer. */
TRK_BLOCK_INLINE void trk_visit_layer(const struct trk_event_view *view, struct trk_followed *track,
                                      uint32_t layer, float r_cm)
{
    /* A hit is expected in a layer that has none yet, but most crossings have no second one. */
    const float most_first_chance = 0, most_overlap_chance = -3;
    struct trk_prediction prediction = trk_predict_at(view, track, r_cm);
    struct trk_road_hits road;
    trk_list_road_hits(view, &prediction, layer, &road);
    for (int taken = track->layers >> layer & 1U; taken < TRK_MAX_HITS_PER_LAYER && taken < (int)road.count;
         taken++) {
        const struct trk_found_hit best = trk_best_hit(view, track, &prediction, &road,
                                                       taken == 0 ? most_first_chance : most_overlap_chance);
        if (best.hit == TRK_NONE || track->listed_count == TRK_MAX_LISTED_HITS)
            return;
        if (taken == 0) {
            trk_add_fitted_hit(view, track, best.hit);
            prediction = trk_predict_at(view, track, r_cm);
        } else {
            trk_insert_hit(view, track->cot_theta, track->list.hits, &track->listed_count, best.hit);
            track->overlap_chance += best.chance;
            track->overlap_radiation_lengths += view->params->layer_cuts[layer].radiation_lengths;
        }
    }
}

TRK_BLOCK_INLINE void trk_collect_hits(const struct trk_event_view *view, struct trk_followed *track)
{
    const struct trk_pixel_parameters *params = view->params;
    const struct trk_space_point first = view->space_points[track->fitted[0]];
    const struct trk_rz_line line =
        trk_rz_line_through(first, view->space_points[track->fitted[track->fitted_count - 1]]);
    const uint32_t layers = params->conditions.layer_count, start = trk_layer_of(first);
    for (uint32_t step = 0; step < layers; step++) {
        const uint32_t layer = start + step < layers ? start + step : layers - 1 - step;
        /* The line only picks the layers worth a closer look, so their bounds are taken wider. */
        const struct trk_rz_bounds bounds = params->layer_bounds[layer];
        const float inner_z_cm = line.z0_cm + line.slope * 0.9F * bounds.min_r_cm;
        const float outer_z_cm = line.z0_cm + line.slope * 1.15F * bounds.max_r_cm;
        if (trk_max(inner_z_cm, outer_z_cm) < bounds.min_z_cm ||
            trk_min(inner_z_cm, outer_z_cm) > bounds.max_z_cm)
            continue;
        const struct trk_rz_bounds ends = params->layer_ends[layer];
        trk_visit_layer(view, track, layer,
                        params->conditions.layers[layer].is_barrel
                            ? ends.min_r_cm
                            : (ends.min_z_cm - line.z0_cm) / line.slope);
    }
}

/* Turns bits for the fitted hits into bits for the listed ones. */
TRK_INLINE uint32_t trk_bits_in_list(const struct trk_followed *track, uint32_t bits)
{
    uint32_t listed = 0;
    for (; bits != 0; bits &= bits - 1)
        for (uint32_t i = 0; i < track->listed_count; i++)
            listed |= (uint32_t)(track->list.hits[i] == track->fitted[trk_lowest_bit(bits)]) << i;
    return listed;
}

TRK_BLOCK_INLINE void trk_follow_seed(const struct trk_event_view *view, struct trk_seed seed)
{
    const int seed_hits = seed.hits[TRK_MAX_SEED_HITS - 1] == TRK_NO_HIT ? 3 : TRK_MAX_SEED_HITS;
    const struct trk_reference reference =
        trk_reference_through(trk_fit_input_of(view, seed.hits, seed_hits, TRK_MAX_SEED_HITS));
    struct trk_followed track;
    track.layers = track.fitted_count = track.listed_count = 0;
    track.overlap_chance = track.overlap_radiation_lengths = 0;
    track.cot_theta = reference.cot_theta;
    track.inverse_pt_per_gev = reference.inverse_pt_per_gev;
    for (int i = 0; i < seed_hits; i++)
        trk_add_fitted_hit(view, &track, seed.hits[i]);
    trk_collect_hits(view, &track);
    for (int i = 0; i < seed_hits; i++) /* so that the second round does not pick it again */
        view->best_claims[seed.hits[i]] = 0;

    const uint32_t count = track.fitted_count;
    const struct trk_fit_input input = trk_fit_input_of(view, track.fitted, (int)count, TRK_MAX_LISTED_HITS);
    struct trk_path path = trk_path_of(view, track.fitted[0], track.fitted[count - 1], track.layers);
    path.middle_radiation_lengths += track.overlap_radiation_lengths * (float)(count - 2) / (float)count;
    struct trk_fitted fitted;
    trk_fit_track(input, &path, &fitted);
    fitted.terms[TRK_TERM_OVERLAP_HITS] = (float)(track.listed_count - count);
    fitted.terms[TRK_TERM_OVERLAP_FIT] = track.overlap_chance;
    fitted.merged_hits = trk_bits_in_list(&track, fitted.merged_hits);

    const uint32_t c = trk_add_candidate(input, &fitted,
                                         trk_score_of(view->params, fitted.terms, input.count, false), false);
    if (c == TRK_NONE)
        return;
    view->claims[c].tie_break = (uint32_t)seed.claim; /* seeds of one particle often end with the same hits */
    view->claims[c].listed_hits = (uint8_t)track.listed_count;
    for (uint32_t i = 0; i < track.listed_count; i++) {
        view->hit_lists[c].hits[i] = track.list.hits[i];
        if (view->claims[c].score < TRK_SURE_SCORE)
            view->best_claims[track.list.hits[i]] = 0;
    }
}
