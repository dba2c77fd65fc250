/* The seeds' weights are fitted to all n-tuplets. Those of tracks are fitted to the winners of ambiguity
 * resolution, so that a score of 0 means even odds for a track that would be published. The winners depend on
 * the weights, which is why they are learnt more than once. */
#include "tools/tune/weights.h"

#include "reco/pixel/fit/seeds.h"
#include "tools/tune/network.h"

#define FAKE_SEEDS_FITTED 0.1 /* their share */

static const struct trk_prior guesses[TRK_TERM_COUNT] = {
    [TRK_TERM_CONSTANT] = {25, 30, false},      [TRK_TERM_LAYERS] = {0, 5, false},
    [TRK_TERM_CHI2] = {0.1, 0.3, true},         [TRK_TERM_LOG_CHI2] = {1.5, 1, true},
    [TRK_TERM_WINDOW] = {0.7, 0.3, true},       [TRK_TERM_HIT_DENSITY] = {0.7, 0.3, true},
    [TRK_TERM_EVENT_HITS] = {0, 0.5, false},    [TRK_TERM_INNERMOST] = {0, 2, false},
    [TRK_TERM_BARRELS] = {0, 1, false},         [TRK_TERM_SLOPE] = {0, 1, false},
    [TRK_TERM_FIRST_RADIUS] = {0, 1, false},    [TRK_TERM_LAST_RADIUS] = {0, 1, false},
    [TRK_TERM_ZIP] = {0, 0.1, false},           [TRK_TERM_INVERSE_PT] = {0, 1, false},
    [TRK_TERM_LOG_INVERSE_PT] = {0, 1, false},  [TRK_TERM_TIP] = {0.2, 0.3, true},
    [TRK_TERM_LOG_TIP] = {1, 1, true},          [TRK_TERM_TIP_ERROR] = {0, 1, false},
    [TRK_TERM_INNER_HOLES] = {4, 2, true},      [TRK_TERM_MIDDLE_HOLES] = {4, 2, true},
    [TRK_TERM_OUTER_HOLES] = {4, 2, true},      [TRK_TERM_OVERLAP_HITS] = {-1, 1, false},
    [TRK_TERM_OVERLAP_FIT] = {0.5, 0.3, true},  [TRK_TERM_CLUSTERS] = {-1.5, 2, false},
    [TRK_TERM_RAISED_CHARGE] = {1, 3, true},    [TRK_TERM_HIGH_CHARGE] = {1, 1, true},
    [TRK_TERM_LOW_CHARGE] = {1, 1, true},       [TRK_TERM_LENGTH] = {0, 1, false},
    [TRK_TERM_SHORT_X] = {1, 0.5, true},        [TRK_TERM_LONG_X] = {0.2, 0.5, true},
    [TRK_TERM_SHORT_Y] = {1, 0.5, true},        [TRK_TERM_LONG_Y] = {0.2, 0.5, true},
    [TRK_TERM_EXCESS_Y] = {0, 0.3, false},      [TRK_TERM_EDGES] = {1, 1, false},
    [TRK_TERM_MERGED] = {2, 1, false},          [TRK_TERM_LEAST_CHARGE] = {0, 3, false},
    [TRK_TERM_NO_COLLISION] = {1.3, 0.3, true}, [TRK_TERM_SHARED_HITS] = {4, 2, true},
};

static float *weights_of(struct trk_pixel_settings *settings, enum trk_score score)
{
    if (score == TRK_SEEDS)
        return settings->following.seed_weights;
    return score == TRK_THREE_LAYERS ? settings->three_hit_tracks.weights : settings->quadruplets.weights;
}

static bool is_on_clusters(int term)
{
    return term >= TRK_TERM_CLUSTERS && term <= TRK_TERM_LEAST_CHARGE;
}

static void set_priors(struct trk_prior *priors, const float *weights, enum trk_score score,
                       bool has_clusters)
{
    const struct trk_prior unused = {0};
    for (int term = 0; term < TRK_TERM_COUNT; term++)
        priors[term] =
            is_on_clusters(term) && !has_clusters ? (struct trk_prior){.mean = weights[term]} : guesses[term];
    if (score != TRK_THREE_LAYERS)
        priors[TRK_TERM_NO_COLLISION] = unused;
    if (score == TRK_SEEDS)
        priors[TRK_TERM_OVERLAP_HITS] = priors[TRK_TERM_OVERLAP_FIT] = priors[TRK_TERM_SHARED_HITS] = unused;
    if (score ==
        TRK_MORE_LAYERS) /* they are not asked to be prompt: a b-jet trigger needs those that are not */
        priors[TRK_TERM_TIP] = priors[TRK_TERM_LOG_TIP] = unused;
}

void trk_guess_weights(struct trk_pixel_settings *settings, bool has_clusters, bool has_seeds)
{
    settings->three_hit_tracks.network_count = 0;
    for (enum trk_score score = 0; score < (has_seeds ? TRK_SCORES : TRK_SEEDS); score++) {
        struct trk_prior priors[TRK_TERM_COUNT];
        float *weights = weights_of(settings, score);
        set_priors(priors, weights, score, has_clusters);
        for (int term = 0; term < TRK_TERM_COUNT; term++)
            weights[term] = (float)priors[term].mean;
    }
}

static void add_example(struct trk_lessons *lessons, struct trk_buffer *examples,
                        const struct trk_example *example)
{
    lessons->out_of_memory |= !trk_buffer_append(examples, example, sizeof *example);
}

/* Examples that the present weights get right by far say little, so few of them are kept, and count for more.
 * Each is also added without its clusters, so that the weights serve for space points too. */
static void add_if_telling(struct trk_lessons *lessons, struct trk_buffer *examples,
                           struct trk_example example, const float *weights)
{
    const double margin = (example.is_fake ? 1 : -1) * trk_score_of_example(&example, weights);
    const double share = fmin(fmax(exp((4 - margin) / 5), 0.03), 1);
    if (!isfinite(margin) || trk_random_unit(&lessons->random) >= share)
        return;
    example.count /= (float)share;
    add_example(lessons, examples, &example);
    if (example.terms[TRK_TERM_CLUSTERS] == 0 || trk_random_unit(&lessons->random) >= 0.2)
        return;
    lessons->has_clusters = true;
    for (int term = 0; term < TRK_TERM_COUNT; term++)
        example.terms[term] = is_on_clusters(term) ? 0 : example.terms[term];
    add_example(lessons, examples, &example);
}

static void add_seed(struct trk_lessons *lessons, const struct trk_trial *trial, const struct trk_seed *seed)
{
    const struct trk_pixel_settings *settings = &trial->view->params->settings;
    const uint32_t count = seed->hits[TRK_MAX_SEED_HITS - 1] == TRK_NO_HIT ? 3 : TRK_MAX_SEED_HITS;
    const bool is_fake = trk_majority_of(trial, seed->hits, count).hits < count;
    if (is_fake && trk_random_unit(&lessons->random) >= FAKE_SEEDS_FITTED)
        return;
    const struct trk_fitted fitted =
        trk_fit_ntuplet(trk_fit_input_of(trial->view, seed->hits, (int)count, TRK_MAX_LISTED_HITS));
    struct trk_example example = {.count = is_fake ? 1 / FAKE_SEEDS_FITTED : 1, .is_fake = is_fake};
    memcpy(example.terms, fitted.terms, sizeof fitted.terms);
    if (trk_fit_is_acceptable(&fitted, &settings->quadruplets))
        add_if_telling(lessons, &lessons->examples[TRK_SEEDS], example, settings->following.seed_weights);
}

static void add_track(struct trk_lessons *lessons, const struct trk_trial *trial, uint32_t c)
{
    const struct trk_event_view *view = trial->view;
    const struct trk_hit_claim claim = view->claims[c];
    const struct trk_track *track = &view->candidates[c];
    const struct trk_track_cuts *cuts = trk_cuts_for(view->params, claim.hit_count);
    if (trk_square(track->tip_cm) > trk_square(cuts->max_tight_tip_sigmas) * track->circle_covariance[3])
        return;
    struct trk_example example = {.count = 1, .is_fake = trk_particle_of(trial, c) == TRK_NONE};
    memcpy(example.terms, view->terms[c], TRK_OWN_TERMS * sizeof(float));
    example.terms[TRK_TERM_NO_COLLISION] = claim.hit_count == 3 ? view->terms[c][TRK_TERM_NO_COLLISION] : 0;
    example.terms[TRK_TERM_SHARED_HITS] = claim.shared_hits;
    add_if_telling(lessons, &lessons->examples[claim.hit_count == 3 ? TRK_THREE_LAYERS : TRK_MORE_LAYERS],
                   example, cuts->weights);
}

void trk_add_lessons(struct trk_lessons *lessons, const struct trk_trial *trial)
{
    const struct trk_event_view *view = trial->view;
    for (uint32_t i = 0; view->params->follows_tracks && i < trk_short_ntuplet_count(view); i++)
        add_seed(lessons, trial, &view->ntuplets[i].seed);
    for (uint32_t t = 0; t < view->state->counts.tracks; t++)
        add_track(lessons, trial, view->order[t]);
}

bool trk_learn_weights(struct trk_pixel_settings *settings, struct trk_lessons *lessons, bool with_network,
                       struct trk_error *error)
{
    for (enum trk_score score = 0; score < TRK_SCORES; score++) {
        struct trk_prior priors[TRK_TERM_COUNT];
        float *weights = weights_of(settings, score);
        if (lessons->examples[score].size == 0)
            continue;
        set_priors(priors, weights, score, lessons->has_clusters);
        if (!lessons->is_simulated)
            priors[TRK_TERM_ZIP].width = 0;
        trk_regress(&lessons->examples[score], priors, weights);
        for (int term = 0; term < TRK_TERM_COUNT; term++) /* adding 0 removes the sign of a zero */
            weights[term] = roundf(100 * trk_clamp(weights[term], -1000, 1000)) / 100 + 0.0F;
        struct trk_track_cuts *cuts = &settings->three_hit_tracks;
        if (with_network && lessons->is_simulated && score == TRK_THREE_LAYERS &&
            trk_train_network(&lessons->examples[score], weights, &lessons->random, &cuts->network))
            cuts->network_count = sizeof cuts->network / sizeof(float);
        trk_buffer_free(&lessons->examples[score]);
    }
    return !lessons->out_of_memory || trk_fail(error, "no memory to learn the weights");
}
