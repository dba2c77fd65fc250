/* What `tune` leaves behind: the figures to expect, and the configuration. */
#pragma once

#include <stdio.h>

#include "tools/tune/trial.h"

/* Start from {0}. Of each pair, the first is for all above `min_pt_gev`, and the second for the stiff ones.
 */
struct trk_tune_figures {
    float min_pt_gev[2];
    uint64_t particles[2], found[2], tracks[2], fakes[2];
    uint64_t events, events_over_limit, hits, duplicates;
};

/* Adds the trial's last event. */
bool trk_add_figures(struct trk_tune_figures *figures, const struct trk_trial *trial,
                     struct trk_error *error);
/* Each line starts with `prefix`. */
void trk_print_figures(FILE *file, const char *prefix, const char *sample_name,
                       const struct trk_tune_figures *figures);

/* Writes the keys under `pixel` that differ from the defaults. */
bool trk_print_tuned(FILE *file, const struct trk_pixel_settings *settings, struct trk_error *error);
