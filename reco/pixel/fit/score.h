/* A track's score is roughly twice the log of the odds that its hits are a chance alignment, so a track that
 * scores 0 is as likely fake as real. Each term is a penalty for one sign of a fake; docs/physics.md says how
 * the weights were found. The terms are capped, so that one merged or broken cluster cannot lose a real
 * track. */
#pragma once

#include "reco/pixel/fit/broken_line.h"

/* For each hit beyond the third. */
#define TRK_SCORE_PER_HIT (-11.0F)

/* Penalises a cluster whose charge or size suggests a slow particle, or one at another angle. */
TRK_INLINE float trk_cluster_score(const struct trk_conditions *conditions, const struct trk_fit_hit *hit,
                                   struct trk_incidence incidence)
{
    const float electrons_per_cm = 770000; /* most probable for a fast particle in silicon */
    const float fast_electrons = electrons_per_cm * hit->thickness_cm * incidence.path_factor;
    float score = 1.3F * trk_clamp(trk_rough_log(hit->charge_electrons / fast_electrons) - 0.1F, 0, 1.5F);

    /* In eighths of a pitch. A size exceeds the length that it samples by about 5. */
    float length[2];
    TRK_UNROLL
    for (int axis = 0; axis < 2; axis++)
        length[axis] = 8 * fabsf(hit->thickness_cm * incidence.slope[axis] - hit->lorentz_width_cm[axis]) /
                       conditions->pitch_cm[axis];
    const float excess_x = hit->size_x - length[0], excess_y = hit->size_y - length[1];
    const float cut_by_edge = 1.5F;
    score +=
        hit->size_x < 0 ? cut_by_edge : trk_clamp(1 - excess_x, 0, 4) + 0.2F * trk_clamp(excess_x - 6, 0, 18);
    /* Long clusters break at dead pixels, so their being short says less. */
    score += hit->size_y < 0 ? cut_by_edge
                             : 0.9F * trk_clamp((2 - excess_y) * 24 / (24 + length[1]), 0, 12) +
                                   0.2F * trk_clamp(excess_y - 6, 0, 18);
    return score;
}

/* A bit for each layer that the track passes through, well inside its edges. */
TRK_INLINE uint32_t trk_layers_crossed(const struct trk_pixel_parameters *params,
                                       const struct trk_fitted *track)
{
    const float margin_cm = 0.8F;
    uint32_t layers = 0;
    TRK_UNROLL
    for (int layer = 0; layer < TRK_LAYERS; layer++) {
        const struct trk_rz_bounds bounds = params->layer_bounds[layer];
        bool crossed;
        if (layer < TRK_BARREL_LAYERS) {
            const float z_cm = track->zip_cm + track->cot_theta * 0.5F * (bounds.min_r_cm + bounds.max_r_cm);
            crossed = (z_cm > bounds.min_z_cm + margin_cm) & (z_cm < bounds.max_z_cm - margin_cm);
        } else { /* on the disk, dz lies between the two radii times cot theta */
            const float dz_cm = 0.5F * (bounds.min_z_cm + bounds.max_z_cm) - track->zip_cm;
            crossed = (dz_cm - (bounds.min_r_cm + margin_cm) * track->cot_theta) *
                          (dz_cm - (bounds.max_r_cm - margin_cm) * track->cot_theta) <
                      0;
        }
        layers |= (uint32_t)crossed << layer;
    }
    return layers;
}

/* All but the terms for the vertex and for shared hits, which are not known yet. */
TRK_INLINE float trk_track_score(const struct trk_event_view *view, struct trk_fit_input input, int n,
                                 const struct trk_fitted *track, const struct trk_incidence *incidences)
{
    const struct trk_conditions *conditions = &view->params->conditions;
    float score = -21 + TRK_SCORE_PER_HIT * (float)(n - 3) + 0.55F * track->chi2_per_dof * (float)(2 * n - 5);
    uint32_t layers_hit = 0;
    TRK_FOR_HITS (i, 0, n) {
        const struct trk_fit_hit hit = trk_hit_to_fit(input, i);
        score += trk_cluster_score(conditions, &hit, incidences[i]);
        layers_hit |= 1U << hit.layer;
    }

    /* Chance hits are commonest in a crowded event, and in the innermost layer. */
    const uint32_t missed = trk_layers_crossed(view->params, track) & ~layers_hit;
    const uint32_t penalties = (missed != 0) + ((missed & (missed - 1)) != 0) + (layers_hit & 1U);
    const float crowding = trk_rough_log(trk_max((float)view->state->counts.hits / 15000, 0.1F));
    score += TRK_SCORE_PENALTY * ((float)penalties + crowding);

    /* Longer tracks are not asked to be prompt: a b-jet trigger needs those that are not. */
    if (n == 3)
        score += 0.47F * trk_min(trk_square(track->tip_cm) / track->circle_covariance[3], 16);
    return score;
}
