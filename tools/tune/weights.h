/* Learns the weights of the three scores from events that were reconstructed with their loose tracks. */
#pragma once

#include "reco/base/random.h"
#include "tools/tune/trial.h"

enum trk_score {
    TRK_THREE_LAYERS,
    TRK_MORE_LAYERS,
    TRK_SEEDS,
    TRK_SCORES
};

/* Start from {0}. */
struct trk_lessons {
    struct trk_buffer examples[TRK_SCORES]; /* struct trk_example */
    struct trk_random random;
    bool has_clusters, out_of_memory;
    bool is_simulated; /* the user's events may not cover the length of the beam */
};

/* The weights to start from, which follow from the likelihood of a track. Those on clusters are left alone
 * unless the events have clusters to learn them from. */
void trk_guess_weights(struct trk_pixel_settings *settings, bool has_clusters, bool has_seeds);

/* Adds the trial's last event. */
void trk_add_lessons(struct trk_lessons *lessons, const struct trk_trial *trial);

/* Sets the weights, and frees the lessons. */
bool trk_learn_weights(struct trk_pixel_settings *settings, struct trk_lessons *lessons, bool with_network,
                       struct trk_error *error);
