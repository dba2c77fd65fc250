/* Reconstructs events with trial settings on the CPU, and shows the workspace beside the truth. */
#pragma once

#include "daemon/engine/engine.h"
#include "reco/pixel/event/event_view.h"
#include "tools/tune/sample.h"

struct trk_trial {
    const char *conditions_path;
    struct trk_engine *engine;
    struct trk_setup *setup;
    struct trk_batch *batch;
    struct trk_event_view *view; /* of the last event, as is all below */
    const struct trk_tune_event *event;
    uint32_t hit_count;
    struct trk_buffer owners; /* struct trk_hit_owner, by the hit's index in the view */
    uint32_t *first_owners;   /* by hit, and one more */
    uint64_t *layers;         /* by particle: a bit for each layer in which it has a hit */
};

/* Close it also if this fails. */
bool trk_trial_open(struct trk_trial *trial, const char *conditions_path, struct trk_error *error);
void trk_trial_close(struct trk_trial *trial);

bool trk_trial_use(struct trk_trial *trial, const struct trk_pixel_settings *settings,
                   struct trk_error *error);
bool trk_trial_run(struct trk_trial *trial, struct trk_tune_event *event, struct trk_error *error);
/* Whether the last event passed no limit. */
bool trk_trial_is_complete(const struct trk_trial *trial);

/* The particle that owns most of these hits. */
struct trk_majority {
    uint32_t particle, hits;
};

struct trk_majority trk_majority_of(const struct trk_trial *trial, const uint32_t *hits, uint32_t count);

/* The particle that a candidate matches by the rule of `trackctl score`, or TRK_NONE. */
uint32_t trk_particle_of(const struct trk_trial *trial, uint32_t candidate);
