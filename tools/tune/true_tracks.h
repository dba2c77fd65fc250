/* The hits of real particles, one in each layer, from which the search windows and the fit's errors follow.
 */
#pragma once

#include "tools/tune/trial.h"

/* Its hits lie together, by rising radius. */
struct trk_true_track {
    uint32_t first_hit, hit_count;
    float tip_cm; /* of the circle through the first three */
};

/* Start from {0}. */
struct trk_true_tracks {
    struct trk_buffer tracks; /* struct trk_true_track */
    struct trk_buffer hits;   /* struct trk_hit */
    struct trk_buffer points; /* struct trk_space_point */
};

/* Adds the last event's particles above this pT that have hits in three layers. */
bool trk_add_true_tracks(struct trk_true_tracks *all, const struct trk_trial *trial, float min_pt_gev,
                         struct trk_error *error);
void trk_true_tracks_free(struct trk_true_tracks *all);

/* Sorts a buffer of floats, and returns the value that this share of them does not exceed; 0 if there are
 * none. */
float trk_quantile(struct trk_buffer *values, double share);

/* To three digits, so that the settings read well. */
float trk_rounded(double value);
