/* A track's score is roughly twice the log of the odds that its hits are a chance alignment, so a track that
 * scores 0 is as likely fake as real. Each term is a penalty for one sign of a fake; docs/physics.md says how
 * the weights were found. The terms are capped, so that one merged or broken cluster cannot lose a real
 * track. */
#pragma once

#include "reco/pixel/fit/broken_line.h"

/* For each hit beyond the third. */
#define TRK_SCORE_PER_HIT (-11.0F)

/* Penalises a cluster whose charge or size suggests a slow particle, or one at another angle. */
TRK_INLINE float trk_cluster_score(const struct trk_fit_hit *hit, struct trk_incidence incidence)
{
    const float electrons_per_cm = 770000; /* most probable for a fast particle in silicon */
    const float fast_electrons = electrons_per_cm * hit->thickness_cm * incidence.path_factor;
    float score = 1.3F * trk_clamp(trk_rough_log(hit->charge_electrons / fast_electrons) - 0.1F, 0, 1.5F);

    /* In eighths of a pitch. A size exceeds the length that it samples by about 5. */
    float length[2];
    TRK_UNROLL
    for (int axis = 0; axis < 2; axis++)
        length[axis] = 8 * fabsf(hit->thickness_cm * incidence.slope[axis] - hit->lorentz_width_cm[axis]) /
                       hit->pitch_cm[axis];
    const float excess_x = hit->size_x - length[0], excess_y = hit->size_y - length[1];
    const float cut_by_edge = 1.5F;
    score +=
        hit->size_x < 0 ? cut_by_edge : trk_clamp(1 - excess_x, 0, 4) + 0.2F * trk_clamp(excess_x - 6, 0, 18);
    /* Long clusters break at dead pixels, so their being short says less. */
    score += hit->size_y < 0 ? cut_by_edge
                             : 0.9F * trk_clamp((2 - excess_y) * 24 / (24 + length[1]), 0, 12) +
                                   0.2F * trk_clamp(excess_y - 6, 0, 18);
    const float typical = 1.5F; /* for a space point, which has no cluster */
    return hit->size_x == 0 ? typical : score;
}

/* The terms for the hits and the fit. The CPU computes them for several tracks at once. */
TRK_INLINE float trk_fit_score(struct trk_fit_input input, int n, const struct trk_fitted *track,
                               const struct trk_incidence *incidences)
{
    float score = -21 + TRK_SCORE_PER_HIT * (float)(n - 3) + 0.55F * track->chi2_per_dof * (float)(2 * n - 5);
    TRK_FOR_HITS (i, 0, n) {
        const struct trk_fit_hit hit = trk_hit_to_fit(input, i);
        score += trk_cluster_score(&hit, incidences[i]);
    }
    return score;
}

/* Whether the track passes through the layer, well inside its edges. */
TRK_INLINE bool trk_crosses_layer(const struct trk_pixel_parameters *params, uint32_t layer,
                                  const struct trk_fitted *track)
{
    const float margin_cm = 0.8F;
    const struct trk_rz_bounds bounds = params->layer_bounds[layer];
    if (params->conditions.layers[layer].is_barrel) {
        const float z_cm = track->zip_cm + track->cot_theta * trk_layer_r_cm(params, layer);
        return (z_cm > bounds.min_z_cm + margin_cm) & (z_cm < bounds.max_z_cm - margin_cm);
    }
    /* On the disk, dz lies between the two radii times cot theta. */
    const float dz_cm = trk_layer_z_cm(params, layer) - track->zip_cm;
    return (dz_cm - (bounds.min_r_cm + margin_cm) * track->cot_theta) *
               (dz_cm - (bounds.max_r_cm - margin_cm) * track->cot_theta) <
           0;
}

/* Adds to trk_fit_score, which is in track->score. The terms for the vertex and for shared hits come later.
 */
TRK_INLINE float trk_track_score(const struct trk_event_view *view, struct trk_fit_input input, int n,
                                 const struct trk_fitted *track)
{
    const struct trk_pixel_parameters *params = view->params;
    float score = track->score;
    uint64_t layers_hit = 0, missed = 0;
    TRK_FOR_HITS (i, 0, n)
        layers_hit |= UINT64_C(1) << trk_hit_to_fit(input, i).layer;
    for (uint32_t layer = 0; layer < params->conditions.layer_count; layer++)
        missed |= (uint64_t)trk_crosses_layer(params, layer, track) << layer;
    missed &= ~layers_hit;

    /* Chance hits are commonest in a crowded event, and in the innermost layer. */
    const uint32_t penalties =
        (missed != 0) + ((missed & (missed - 1)) != 0) + ((layers_hit & params->innermost_layers) != 0);
    const float crowding = trk_rough_log(trk_max((float)trk_tracked_hits(view) / 15000, 0.1F));
    score += TRK_SCORE_PENALTY * ((float)penalties + crowding);

    /* Longer tracks are not asked to be prompt: a b-jet trigger needs those that are not. */
    if (n == 3)
        score += 0.47F * trk_min(trk_square(track->tip_cm) / track->circle_covariance[3], 16);
    return score;
}
