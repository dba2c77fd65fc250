/* A track's score is twice the log of the odds that its hits are a chance alignment, so a track that scores 0
 * is as likely fake as real. It is a weighted sum of the terms in detector/score_terms.h, and `trackctl tune`
 * finds the weights. The terms on clusters are capped, so that one odd cluster cannot lose a real track. */
#pragma once

#include "reco/pixel/fit/measurement.h"
#include "reco/pixel/fit/path.h"

/* The first fields are those of struct trk_track. Every field is 32 bits wide. */
struct trk_fitted {
    float phi_rad, tip_cm, q_over_pt_per_gev, cot_theta, zip_cm;
    float circle_covariance[6], line_covariance[3];
    float chi2_per_dof;
    float terms[TRK_OWN_TERMS];
    uint32_t merged_hits; /* a bit for each fitted hit */
};

/* A cluster whose charge or size does not suit the track comes from a slow particle, or one at another angle.
 */
TRK_INLINE void trk_add_cluster_terms(struct trk_fitted *track, const struct trk_fit_hit *hit,
                                      const struct trk_measurement *m, bool is_first)
{
    float *terms = track->terms;
    const float cluster = trk_min(fabsf(hit->size_x), 1); /* a space point has none */
    const float single = cluster - cluster * m->merged;
    const float log_charge = single * trk_clamp(m->log_charge, -1.5F, 1.5F);
    terms[TRK_TERM_CLUSTERS] += cluster;
    terms[TRK_TERM_MERGED] += cluster - single;
    terms[TRK_TERM_RAISED_CHARGE] += trk_clamp(log_charge, 0, 0.3F);
    terms[TRK_TERM_HIGH_CHARGE] += trk_max(log_charge - 0.3F, 0);
    terms[TRK_TERM_LEAST_CHARGE] = is_first ? log_charge : trk_min(log_charge, terms[TRK_TERM_LEAST_CHARGE]);
    terms[TRK_TERM_LOW_CHARGE] += trk_max(-log_charge - 0.15F, 0);

    const float *length = m->length;
    const float excess_x = hit->size_x - length[0], excess_y = hit->size_y - length[1];
    const float whole_x = trk_clamp(hit->size_x, 0, 1), whole_y = trk_clamp(hit->size_y, 0, 1);
    terms[TRK_TERM_LENGTH] += whole_y * trk_rough_log(1 + 0.125F * length[1]);
    terms[TRK_TERM_EDGES] += 2 * cluster - whole_x - whole_y;
    terms[TRK_TERM_SHORT_X] += whole_x * trk_clamp(1 - excess_x, 0, 4);
    terms[TRK_TERM_LONG_X] += whole_x * single * trk_clamp(excess_x - 6, 0, 18);
    /* Long clusters break at dead pixels, so their being short says less. */
    terms[TRK_TERM_SHORT_Y] += whole_y * trk_clamp((2 - excess_y) * 24 / (24 + length[1]), 0, 12);
    terms[TRK_TERM_EXCESS_Y] += whole_y * single * trk_clamp(excess_y, 0, 12);
    terms[TRK_TERM_LONG_Y] += whole_y * single * trk_clamp(excess_y - 6, 0, 18);
}

TRK_INLINE void trk_add_hit_terms(struct trk_fitted *track, const struct trk_fit_hit *hit,
                                  const struct trk_measurement *m, bool is_first)
{
    track->terms[TRK_TERM_WINDOW] += trk_rough_log(m->variance_cm2[0] * m->variance_cm2[1]);
    track->terms[TRK_TERM_HIT_DENSITY] += 2 * trk_rough_log(m->hits_per_cm2);
    trk_add_cluster_terms(track, hit, m, is_first);
}

/* Call it after the fit, with the terms of the hits summed. */
TRK_INLINE void trk_add_track_terms(struct trk_fitted *track, struct trk_fit_input input,
                                    const struct trk_reference *reference, const struct trk_path *path,
                                    float dof)
{
    float *terms = track->terms;
    const float tip_chi2 = trk_square(track->tip_cm) / track->circle_covariance[3];
    terms[TRK_TERM_CONSTANT] = 1;
    terms[TRK_TERM_LEAST_CHARGE] = trk_max(terms[TRK_TERM_LEAST_CHARGE], 0);
    terms[TRK_TERM_LAYERS] = (float)(input.count - 3);
    terms[TRK_TERM_CHI2] = dof * track->chi2_per_dof;
    terms[TRK_TERM_LOG_CHI2] = dof * trk_rough_log(1 + track->chi2_per_dof);
    terms[TRK_TERM_EVENT_HITS] =
        trk_rough_log(trk_max((float)trk_tracked_hits(input.view) * (1.0F / 15000), 0.1F));
    terms[TRK_TERM_INNERMOST] = path->innermost_hits;
    terms[TRK_TERM_BARRELS] = path->barrel_hits;
    terms[TRK_TERM_SLOPE] = trk_rough_log(reference->secant_squared);
    const struct trk_fit_hit first = trk_hit_to_fit(input, 0), last = trk_hit_to_fit(input, input.count - 1);
    terms[TRK_TERM_FIRST_RADIUS] = 0.5F * trk_rough_log(trk_square(first.x_cm) + trk_square(first.y_cm));
    terms[TRK_TERM_LAST_RADIUS] = 0.5F * trk_rough_log(trk_square(last.x_cm) + trk_square(last.y_cm));
    terms[TRK_TERM_ZIP] = trk_min(trk_square(track->zip_cm * input.view->params->per_beam_length_cm), 16);
    terms[TRK_TERM_INVERSE_PT] = reference->inverse_pt_per_gev;
    terms[TRK_TERM_LOG_INVERSE_PT] = trk_rough_log(reference->inverse_pt_per_gev);
    terms[TRK_TERM_TIP] = trk_min(tip_chi2, 16);
    terms[TRK_TERM_LOG_TIP] = trk_rough_log(1 + tip_chi2);
    terms[TRK_TERM_TIP_ERROR] = trk_rough_log(1e4F * track->circle_covariance[3]);
    TRK_UNROLL
    for (int part = 0; part < 3; part++)
        terms[TRK_TERM_INNER_HOLES + part] = trk_min(path->holes[part], 2);
}

TRK_INLINE float trk_weighted_sum(const float *terms, const float *weights)
{
    float score = 0;
    TRK_UNROLL
    for (int term = 0; term < TRK_OWN_TERMS; term++)
        score += weights[term] * terms[term];
    return score;
}

/* A network that is not used is all zeros. */
TRK_INLINE float trk_score_of(const struct trk_pixel_parameters *params, const float *terms, int hit_count,
                              bool as_seed)
{
    if (as_seed)
        return trk_weighted_sum(terms, params->settings.following.seed_weights);
    const struct trk_track_cuts *cuts = trk_cuts_for(params, (uint32_t)hit_count);
    return trk_weighted_sum(terms, cuts->weights) +
           (hit_count == 3 ? trk_network_correction(&cuts->network, terms) : 0);
}
