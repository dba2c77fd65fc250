/* Reads the truth of a TrackML event, and gives it the form of the simulator's. */
#pragma once

#include "tools/pixel/simulator.h"

/* Start from {0}. It may be used for one event after another. */
struct trk_trackml_truth {
    struct trk_truth truth;
    struct trk_buffer collisions, particles, sim_hits;
};

/* Reads the files of particles and of truth beside `event_path`. That and `source_hits` are trk_raw_path and
 * trk_raw_source_hits. A sim hit lies at its measured position, and has no direction. */
bool trk_trackml_truth_read(struct trk_trackml_truth *result, const char *event_path,
                            struct trk_bytes source_hits, const struct trk_conditions *conditions,
                            struct trk_error *error);
void trk_trackml_truth_free(struct trk_trackml_truth *result);
