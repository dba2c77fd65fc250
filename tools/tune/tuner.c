#include "tools/tune/tuner.h"

#include <stdlib.h>

#include "reco/pixel/description/load.h"
#include "reco/pixel/detector/hit_rules.h"
#include "tools/cli/progress.h"
#include "tools/tune/fit_errors.h"
#include "tools/tune/weights.h"
#include "tools/tune/windows.h"

#define STIFF_PT_GEV 0.9F

enum {
    LEARNING_CROSSINGS = 3000000, /* of sensors, by all simulated particles */
    WINDOW_CROSSINGS = 1000000,   /* enough if the weights come from given events */
    TESTING_CROSSINGS = 300000,
    PILOT_PRIMARIES = 3000,
    TRIPLETS_PER_PASS = 2500000, /* a pass over the events ends after this many; the last gets more */
    MOST_WINDOW_ATTEMPTS = 10,
    LEARNING_PASSES = 3,
    STEPS = 3 + LEARNING_PASSES,
};

struct tuner {
    const struct trk_tune_request *request;
    struct trk_pixel_settings *settings, trial_settings;
    struct trk_conditions described;
    struct trk_tune_sample learning, testing, given;
    struct trk_trial trial;
    struct trk_search_aim aim;
    struct trk_progress progress;
    double primaries; /* of a typical event */
    int step;
    bool has_clusters; /* in the events that the weights are learnt from */
};

static void start_step(struct tuner *tuner, const char *name)
{
    trk_progress_clear(&tuner->progress);
    (void)fprintf(stderr, "[%d/%d] %s\n", ++tuner->step, STEPS, name);
    tuner->progress = trk_progress_start("events");
}

/* The user's events, if there are any, are nearer to the truth than ours. */
static struct trk_tune_sample *best_sample(struct tuner *tuner)
{
    return tuner->given.count > 0 ? &tuner->given : &tuner->learning;
}

/* The request counts all particles that leave a hit, and many of those are secondaries. */
static bool count_primaries(struct tuner *tuner, struct trk_simulator *simulator, struct trk_error *error)
{
    const struct trk_event_recipe recipe = {.format = TRK_FORMAT_POINTS, .particles = PILOT_PRIMARIES};
    struct trk_buffer body = {0};
    const bool ok = trk_simulate_event(simulator, &recipe, 0, &body, error);
    trk_buffer_free(&body);
    if (!ok)
        return false;
    const struct trk_truth truth = trk_simulator_truth(simulator);
    uint32_t seen = 0;
    for (uint32_t i = 0; i < truth.particle_count; i++)
        seen += truth.particles[i].sim_hit_count > 0;
    tuner->primaries =
        tuner->request->particles * (double)PILOT_PRIMARIES / fmax(seen, PILOT_PRIMARIES / 4.0);
    return true;
}

/* The events to learn from vary in size, so that the score learns how fakes grow with it. */
static bool simulate(struct tuner *tuner, struct trk_simulator *simulator, struct trk_tune_sample *sample,
                     struct trk_error *error)
{
    const double sizes[] = {1, 0.3, 1, 0.6};
    const bool learning = sample == &tuner->learning;
    const size_t most = !learning                ? TESTING_CROSSINGS
                        : tuner->given.count > 0 ? WINDOW_CROSSINGS
                                                 : LEARNING_CROSSINGS;
    struct trk_event_recipe recipe = {.format = tuner->request->format, .max_tip_cm = tuner->aim.max_tip_cm};
    for (size_t crossings = 0; crossings < most && sample->count < TRK_MAX_TUNE_EVENTS;) {
        recipe.particles =
            (uint32_t)ceil(tuner->primaries * (learning ? sizes[sample->count % TRK_COUNT_OF(sizes)] : 1));
        if (!trk_tune_simulate(sample, simulator, &recipe, 1 + tuner->learning.count + tuner->testing.count,
                               error))
            return false;
        const struct trk_tune_event *event = &sample->events[sample->count - 1];
        /* Particles that miss the detector take time too. */
        crossings += trk_max_u32((uint32_t)TRK_ITEM_COUNT(struct trk_truth_crossing, event->crossings),
                                 recipe.particles);
        trk_progress_update(&tuner->progress, sample->count, fmin((double)crossings / (double)most, 1));
    }
    return true;
}

/* Settings that stop after the hits, and keep even the faintest. */
static bool use_hits_only(struct tuner *tuner, struct trk_error *error)
{
    struct trk_pixel_settings *settings = &tuner->trial_settings;
    *settings = *tuner->settings;
    settings->limits.tracking_hits = settings->layer_1.cluster_cut_electrons =
        settings->other_layers.cluster_cut_electrons = 0;
    return trk_trial_use(&tuner->trial, settings, error);
}

static bool prepare_events(struct tuner *tuner, struct trk_error *error)
{
    const struct trk_tune_request *request = tuner->request;
    start_step(tuner, "Simulating events");
    if (!trk_conditions_load(&tuner->described, request->conditions_path, error) ||
        !use_hits_only(tuner, error) || !trk_override_conditions(&tuner->described, tuner->settings, error) ||
        (request->data_path && !trk_tune_read(&tuner->given, request->data_path, request->truth_folder,
                                              request->conditions_path, &tuner->described, error)))
        return false;
    struct trk_simulator *simulator = trk_simulator_create(&tuner->described, request->seed);
    const bool ok = (simulator || trk_fail(error, "no memory for the simulator")) &&
                    count_primaries(tuner, simulator, error) &&
                    simulate(tuner, simulator, &tuner->learning, error) &&
                    (tuner->given.count > 0 || simulate(tuner, simulator, &tuner->testing, error));
    trk_simulator_destroy(simulator);
    if (!ok || !trk_trial_run(&tuner->trial, &best_sample(tuner)->events[0], error))
        return false;
    tuner->has_clusters = tuner->trial.hit_count > 0 && tuner->trial.view->hits[0].size_x != 0;
    return true;
}

static bool collect(struct tuner *tuner, struct trk_tune_sample *sample, struct trk_true_tracks *tracks,
                    struct trk_error *error)
{
    for (uint32_t i = 0; i < sample->count; i++) {
        if (!trk_trial_run(&tuner->trial, &sample->events[i], error) ||
            !trk_add_true_tracks(tracks, &tuner->trial, tuner->aim.min_pt_gev, error))
            return false;
        if (tuner->trial.hit_count > tuner->settings->limits.tracking_hits)
            return trk_fail(
                error, "an event has %u hits, and tracks are sought in at most %u; ask for fewer particles",
                tuner->trial.hit_count, tuner->settings->limits.tracking_hits);
        trk_progress_update(&tuner->progress, i + 1, (i + 1.0) / sample->count);
    }
    return true;
}

/* The windows take in the simulated tracks too, since a few given events may not cover the beam's length. */
static bool derive_search(struct tuner *tuner, struct trk_error *error)
{
    struct trk_true_tracks tracks = {0};
    const struct trk_event_view *view = tuner->trial.view;
    const bool ok = use_hits_only(tuner, error) && collect(tuner, best_sample(tuner), &tracks, error) &&
                    (tuner->given.count == 0 || tracks.tracks.size > 0 ||
                     trk_fail(error, "no particle of the truth has hits in three layers; are the events and "
                                     "the truth of this detector?")) &&
                    trk_tune_fit(tuner->settings, &tuner->described, view, &tracks, error) &&
                    (tuner->given.count == 0 || collect(tuner, &tuner->learning, &tracks, error)) &&
                    trk_tune_windows(tuner->settings, view->params, &tracks, tuner->aim, error);
    trk_true_tracks_free(&tracks);
    return ok;
}

/* Leaves room for events that are half as large again. */
static bool is_within_limits(const struct trk_trial *trial)
{
    const struct trk_pixel_limits *limits = &trial->view->params->settings.limits;
    const struct trk_pixel_counts *counts = &trial->view->state->counts;
    return trk_trial_is_complete(trial) && counts->links <= limits->links / 2 &&
           counts->ntuplets <= limits->ntuplets / 2 && counts->hit_triples <= limits->hit_triples / 2;
}

static bool tune_search(struct tuner *tuner, struct trk_error *error)
{
    for (int attempt = 0; attempt < MOST_WINDOW_ATTEMPTS; attempt++) {
        if (!derive_search(tuner, error) || !trk_trial_use(&tuner->trial, tuner->settings, error) ||
            !trk_trial_run(&tuner->trial, &tuner->learning.events[0], error))
            return false;
        if (is_within_limits(&tuner->trial))
            return true;
        trk_progress_clear(&tuner->progress);
        (void)fprintf(stderr, "      %.3g GeV gives too many triplets for events of this size\n",
                      tuner->aim.min_pt_gev);
        tuner->aim.min_pt_gev = trk_rounded(1.25 * tuner->aim.min_pt_gev);
    }
    return trk_fail(
        error, "these events are too crowded for the limits; ask for fewer particles, or a lower --max-tip");
}

static bool learn(struct tuner *tuner, int pass, struct trk_error *error)
{
    struct trk_tune_sample *sample = best_sample(tuner);
    struct trk_lessons lessons = {.random = trk_random_start(tuner->request->seed, 0),
                                  .is_simulated = tuner->given.count == 0};
    tuner->trial_settings = *tuner->settings;
    tuner->trial_settings.min_quality = 0;
    tuner->trial_settings.following.max_seed_score += pass == 0 ? 20 : 0; /* the guess is not calibrated */
    bool ok = trk_trial_use(&tuner->trial, &tuner->trial_settings, error);
    const bool is_last = pass == LEARNING_PASSES - 1;
    const uint32_t most_triplets = is_last ? 4 * TRIPLETS_PER_PASS : TRIPLETS_PER_PASS;
    uint32_t complete = 0;
    for (uint32_t i = 0, triplets = 0; ok && i < sample->count && triplets < most_triplets; i++) {
        ok = trk_trial_run(&tuner->trial, &sample->events[i], error);
        triplets += tuner->trial.view->state->counts.links;
        if (ok && trk_trial_is_complete(&tuner->trial)) {
            trk_add_lessons(&lessons, &tuner->trial);
            complete++;
        }
        trk_progress_update(&tuner->progress, i + 1, (i + 1.0) / sample->count);
    }
    return trk_learn_weights(tuner->settings, &lessons, is_last, error) && ok &&
           (complete > 0 || trk_fail(error, "every event is over a limit"));
}

static bool test(struct tuner *tuner, struct trk_tune_sample *sample, struct trk_tune_figures *figures,
                 struct trk_error *error)
{
    figures->min_pt_gev[0] = tuner->aim.min_pt_gev;
    figures->min_pt_gev[1] = tuner->aim.min_pt_gev < STIFF_PT_GEV ? STIFF_PT_GEV : 2 * tuner->aim.min_pt_gev;
    for (uint32_t i = 0, triplets = 0; i < sample->count && triplets < TRIPLETS_PER_PASS; i++) {
        if (!trk_trial_run(&tuner->trial, &sample->events[i], error) ||
            !trk_add_figures(figures, &tuner->trial, error))
            return false;
        triplets += tuner->trial.view->state->counts.links;
        trk_progress_update(&tuner->progress, i + 1, (i + 1.0) / sample->count);
    }
    return true;
}

static bool run_steps(struct tuner *tuner, struct trk_tune_result *result, struct trk_error *error)
{
    struct trk_pixel_settings *settings = tuner->settings;
    if (!trk_trial_open(&tuner->trial, tuner->request->conditions_path, error) ||
        !prepare_events(tuner, error))
        return false;
    start_step(tuner, tuner->request->weights_only ? "Keeping the windows and errors"
                                                   : "Deriving layer pairs, windows and errors");
    if (!tuner->request->weights_only && !tune_search(tuner, error))
        return false;
    trk_guess_weights(settings, tuner->has_clusters, tuner->trial.view->params->follows_tracks);
    settings->three_hit_tracks.max_tight_score = settings->quadruplets.max_tight_score =
        trk_rounded(2 * log(1 / tuner->request->fake_cost));
    for (int pass = 0; pass < LEARNING_PASSES; pass++) {
        start_step(tuner, pass == 0 ? "Learning the score's weights"
                                    : "Learning them again, from the tracks that they give");
        if (!learn(tuner, pass, error))
            return false;
    }
    start_step(tuner, "Testing");
    result->is_simulated = tuner->given.count == 0;
    return trk_trial_use(&tuner->trial, settings, error) &&
           test(tuner, result->is_simulated ? &tuner->testing : &tuner->given, &result->figures, error);
}

bool trk_tune(const struct trk_tune_request *request, struct trk_tune_result *result, struct trk_error *error)
{
    struct tuner *tuner = trk_allocate(sizeof *tuner, "tuning", error);
    if (!tuner)
        return false;
    tuner->request = request;
    tuner->settings = &result->settings;
    tuner->aim = (struct trk_search_aim){(float)request->min_pt_gev, (float)request->max_tip_cm};
    const bool ok = run_steps(tuner, result, error);
    trk_progress_clear(&tuner->progress);
    trk_trial_close(&tuner->trial);
    trk_tune_sample_free(&tuner->learning);
    trk_tune_sample_free(&tuner->testing);
    trk_tune_sample_free(&tuner->given);
    free(tuner);
    return ok;
}
