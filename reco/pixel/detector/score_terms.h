/* The terms of a track's score, which fit/score.h computes. */
#pragma once

#include "reco/base/exact_math.h"

/* Each has its name, its key, its default weights, and its help. The weights are for seeds, for tracks of
 * three layers, and for longer ones. tools/validation/learn_weights.py writes them. */
// clang-format off
#define TRK_SCORE_TERMS(X) \
    X(CONSTANT, "constant", "22.38", "27.45", "12.64", "1 for every track.") \
    X(LAYERS, "layers", "8.1", "0", "2.44", "Fitted hits beyond the third.") \
    X(CHI2, "chi2", "0.2", "0.33", "0.03", "The fit's chi-squared.") \
    X(LOG_CHI2, "log_chi2", "1.88", "1.32", "1.68", "ndof x log(1 + chi-squared / ndof), for the tails of scattering.") \
    X(WINDOW, "window", "0.97", "1.31", "0.67", "Twice the log of the volume in which chance hits fit as well.") \
    X(HIT_DENSITY, "hit_density", "0.41", "0.41", "0.61", "Twice the sum of the logs of its modules' hit densities.") \
    X(EVENT_HITS, "event_hits", "1.11", "2.18", "0.42", "The log of the event's hits over 15,000.") \
    X(INNERMOST, "innermost", "-1.56", "-0.81", "-0.21", "1 with a hit in the innermost layer.") \
    X(BARRELS, "barrels", "-0.97", "-2.19", "-1.38", "Fitted hits in barrel layers.") \
    X(SLOPE, "slope", "-1.22", "-1.6", "-2.04", "log(1 + cot^2 theta).") \
    X(FIRST_RADIUS, "first_radius", "-0.34", "1.3", "-0.78", "The log of its first hit's radius in cm.") \
    X(LAST_RADIUS, "last_radius", "-9.87", "-12.56", "-5.23", "The same for its last hit.") \
    X(ZIP, "zip", "0.56", "-0.3", "0.59", "(zip / the beam's length)^2, up to 16.") \
    X(INVERSE_PT, "inverse_pt", "3.65", "0.11", "2.22", "1 / pT, per GeV.") \
    X(LOG_INVERSE_PT, "log_inverse_pt", "-4.3", "-2.42", "-3.67", "Its log.") \
    X(TIP, "tip", "0.35", "0.19", "0", "(tip / its error)^2, up to 16.") \
    X(LOG_TIP, "log_tip", "1.34", "1.26", "0", "log(1 + (tip / its error)^2).") \
    X(TIP_ERROR, "tip_error", "0.34", "0.51", "0.04", "Twice the log of the tip's error over 100 um.") \
    X(INNER_HOLES, "inner_holes", "0.34", "1.97", "4.82", "Live layers crossed before the first hit, up to 2.") \
    X(MIDDLE_HOLES, "middle_holes", "1.81", "4.82", "6.48", "The same between its hits.") \
    X(OUTER_HOLES, "outer_holes", "0", "3.42", "3.07", "The same after the last hit.") \
    X(OVERLAP_HITS, "overlap_hits", "0", "-1", "-1", "Further hits in a layer, where modules overlap.") \
    X(OVERLAP_FIT, "overlap_fit", "0", "0.5", "0.5", "Twice the log of the odds that those are chance hits.") \
    X(CLUSTERS, "clusters", "-1.99", "-2.36", "-2.49", "Fitted hits that are clusters. The next eleven terms sum over them.") \
    X(RAISED_CHARGE, "raised_charge", "3.49", "4.82", "5.26", "The log of the charge over a fast particle's, from 0 to 0.3.") \
    X(HIGH_CHARGE, "high_charge", "0.12", "0.46", "0", "What that log has beyond 0.3.") \
    X(LOW_CHARGE, "low_charge", "0", "1.32", "0", "What it lacks of -0.15.") \
    X(LENGTH, "length", "-0.56", "-0.61", "-0.4", "log(1 + the length in pitches that the track predicts in local y).") \
    X(SHORT_X, "short_x", "0.87", "1.09", "1.07", "Eighths of a pitch by which a cluster is too short in local x.") \
    X(LONG_X, "long_x", "0.21", "0.27", "0.25", "The same, too long.") \
    X(SHORT_Y, "short_y", "1.11", "1.21", "1.19", "Too short in local y.") \
    X(LONG_Y, "long_y", "0.21", "0.15", "0.2", "Too long in local y.") \
    X(EXCESS_Y, "excess_y", "0.04", "0.09", "0.03", "Its size in local y less the predicted length, from 0 to 12.") \
    X(EDGES, "edges", "1.6", "1.88", "2.05", "Axes along which a cluster touches the sensor's edge.") \
    X(MERGED, "merged", "4.21", "4.35", "4.29", "Clusters of a stiff track that have the charge of two particles.") \
    X(LEAST_CHARGE, "least_charge", "-3.79", "-5.48", "-7.7", "The least of the clusters' logs of charge, if above 0.") \
    X(NO_COLLISION, "no_collision", "0", "1.93", "0", "Three layers only: 0 among many long tracks in z, 8 far from any.") \
    X(SHARED_HITS, "shared_hits", "0", "5.62", "7.92", "Hits that better tracks hold, other than merged clusters.")
// clang-format on

enum trk_score_term {
#define TRK_TERM_NAME(name, ...) TRK_TERM_##name,
    TRK_SCORE_TERMS(TRK_TERM_NAME)
#undef TRK_TERM_NAME
    TRK_TERM_COUNT,
    /* The terms from here on depend on other tracks, so selection adds them. Their weights are not negative.
     */
    TRK_OWN_TERMS = TRK_TERM_NO_COLLISION,
};

#define TRK_NETWORK_UNITS 8
#define TRK_MOST_CORRECTION 8.0F

/* A neural network with one hidden layer. It corrects the score for the ways in which terms act together. */
struct trk_score_network {
    float inputs[TRK_OWN_TERMS][TRK_NETWORK_UNITS], outputs[TRK_NETWORK_UNITS];
} __attribute__((aligned(16)));

/* The bound keeps a track that is unlike any in the training from getting a wild score. */
TRK_INLINE float trk_network_correction(const struct trk_score_network *network, const float *terms)
{
    float units[TRK_NETWORK_UNITS] = {0}, sum = 0;
    TRK_UNROLL
    for (int term = 0; term < TRK_OWN_TERMS; term++) {
        TRK_UNROLL
        for (int unit = 0; unit < TRK_NETWORK_UNITS; unit++)
            units[unit] += network->inputs[term][unit] * terms[term];
    }
    TRK_UNROLL
    for (int unit = 0; unit < TRK_NETWORK_UNITS; unit++)
        sum += network->outputs[unit] * trk_max(units[unit], 0);
    return trk_clamp(sum, -TRK_MOST_CORRECTION, TRK_MOST_CORRECTION);
}
