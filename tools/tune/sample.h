/* The events that `tune` learns from, in memory and with their truth: simulated ones, or the user's own. */
#pragma once

#include "tools/pixel/simulator.h"
#include "tools/validation/match.h"

struct trk_tune_particle {
    uint64_t number;
    float pt_gev;
    bool counts; /* towards the efficiency, if it is stiff enough and has hits in three layers */
};

struct trk_tune_event {
    uint64_t number;
    struct trk_buffer body;
    struct trk_buffer particles; /* struct trk_tune_particle */
    struct trk_buffer crossings; /* struct trk_truth_crossing */
};

#define TRK_MAX_TUNE_EVENTS 1000

/* Start from {0}. */
struct trk_tune_sample {
    uint32_t count;
    struct trk_tune_event events[TRK_MAX_TUNE_EVENTS];
};

#define TRK_ITEMS(type, buffer) ((type *)(buffer).data)
#define TRK_ITEM_COUNT(type, buffer) ((buffer).size / sizeof(type))

/* Adds one event. The sample must have room. */
bool trk_tune_simulate(struct trk_tune_sample *sample, struct trk_simulator *simulator,
                       const struct trk_event_recipe *recipe, uint64_t number, struct trk_error *error);

/* Reads the first events of a file. The folder has their truth as `simulate` writes it. It is NULL for
 * TrackML's files, whose truth lies beside them. */
bool trk_tune_read(struct trk_tune_sample *sample, const char *data_path, const char *truth_folder,
                   const char *conditions_path, const struct trk_conditions *conditions,
                   struct trk_error *error);

void trk_tune_sample_free(struct trk_tune_sample *sample);
