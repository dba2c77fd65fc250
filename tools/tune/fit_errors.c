#include "tools/tune/fit_errors.h"

#include <stdlib.h>

#include "reco/pixel/fit/seeds.h"

#define TAIL_DOF 10 /* of the Student's t that stands for the tails */

enum {
    MOST_TRACKS = 4000,
    MOST_STEPS = 12,
};

struct likelihood {
    struct trk_pixel_parameters *params;
    const struct trk_conditions *described;
    struct trk_event_view view; /* with the true tracks' hits */
    const struct trk_true_track *tracks;
    size_t track_count;
};

static void set_material(const struct likelihood *likelihood)
{
    struct trk_conditions *conditions = &likelihood->params->conditions;
    const struct trk_fit_settings *fit = &likelihood->params->settings.fit;
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        struct trk_module *module = &conditions->modules[m];
        if (likelihood->described->modules[m].radiation_lengths == 0)
            likelihood->params->layer_cuts[module->layer].radiation_lengths = module->radiation_lengths =
                conditions->layers[module->layer].is_barrel ? fit->barrel_radiation_lengths
                                                            : fit->disk_radiation_lengths;
    }
}

static struct trk_fit_input input_of(const struct likelihood *likelihood, size_t t, uint32_t *hits)
{
    const struct trk_true_track *track = &likelihood->tracks[t];
    for (uint32_t i = 0; i < track->hit_count; i++)
        hits[i] = track->first_hit + i;
    return trk_fit_input_of(&likelihood->view, hits, (int)track->hit_count, TRK_MAX_LISTED_HITS);
}

/* Minus twice the log of the likelihood. */
static double misfit(const struct likelihood *likelihood)
{
    double sum = 0;
    set_material(likelihood);
    for (size_t t = 0; t < likelihood->track_count; t++) {
        uint32_t hits[TRK_MAX_LISTED_HITS] = {0};
        const struct trk_fit_input input = input_of(likelihood, t, hits);
        const struct trk_fitted fitted = trk_fit_ntuplet(input);
        const double value =
            (2.0 * input.count - 5 + TAIL_DOF) * log1p(fitted.terms[TRK_TERM_CHI2] / (double)TAIL_DOF) +
            fitted.terms[TRK_TERM_WINDOW];
        sum += isfinite(value) ? value : 0;
    }
    return sum;
}

struct unknown {
    float *value;
    float least, most;
};

/* Multiplies one value by the factor for as long as that helps. */
static double descend(const struct likelihood *likelihood, struct unknown unknown, float factor, double best)
{
    const double least_gain = 1;
    for (int step = 0; step < MOST_STEPS; step++) {
        const float before = *unknown.value;
        *unknown.value = trk_rounded(trk_clamp(before * factor, unknown.least, unknown.most));
        const double after = misfit(likelihood);
        if (after > best - least_gain) {
            *unknown.value = before;
            break;
        }
        best = after;
    }
    return best;
}

static void fit_errors(const struct likelihood *likelihood)
{
    struct trk_fit_settings *fit = &likelihood->params->settings.fit;
    const struct unknown unknowns[] = {
        {&fit->barrel_radiation_lengths, 1e-4F, 1}, {&fit->disk_radiation_lengths, 1e-4F, 1},
        {&fit->extra_error_x_cm, 5e-5F, 1},         {&fit->extra_error_y_cm, 5e-5F, 1},
        {&fit->hit_error_scale, 0.3F, 100},         {&fit->extra_error_per_length, 1e-3F, 1},
    };
    const float factors[] = {1.5F, 1.25F, 1.12F, 1.06F};
    double best = misfit(likelihood);
    for (size_t pass = 0; pass < TRK_COUNT_OF(factors); pass++)
        for (size_t i = 0; i < TRK_COUNT_OF(unknowns); i++) {
            const double raised = descend(likelihood, unknowns[i], factors[pass], best);
            best = raised < best ? raised : descend(likelihood, unknowns[i], 1 / factors[pass], best);
        }
}

/* Leaves the scale alone if the hits are space points. */
static bool fit_charge(const struct likelihood *likelihood)
{
    const double share_below_peak = 0.3; /* of a Landau distribution */
    struct trk_buffer log_charges = {0};
    bool ok = true;
    for (size_t t = 0; t < likelihood->track_count; t++) {
        uint32_t hits[TRK_MAX_LISTED_HITS] = {0};
        const struct trk_fit_input input = input_of(likelihood, t, hits);
        const struct trk_reference reference = trk_reference_through(input);
        const struct trk_fit_hit hit = trk_hit_to_fit(input, 1);
        const float log_charge = trk_measure(&likelihood->view, &reference, &hit).log_charge;
        ok = ok && (hit.size_x == 0 || trk_buffer_append(&log_charges, &log_charge, sizeof log_charge));
    }
    float *scale = &likelihood->params->settings.fit.electrons_per_cm;
    *scale = trk_rounded(trk_clamp(*scale * expf(trk_quantile(&log_charges, share_below_peak)), 1, 1e9F));
    trk_buffer_free(&log_charges);
    return ok;
}

/* A fifth of what a fast particle leaves in the thinnest sensor, unless the cuts are lower already. */
static void lower_charge_cuts(struct trk_pixel_settings *settings, const struct trk_conditions *conditions)
{
    float least_cm = FLT_MAX;
    for (uint32_t m = 0; m < conditions->module_count; m++)
        least_cm = trk_min(least_cm, conditions->modules[m].thickness_cm);
    const uint32_t cut = (uint32_t)trk_rounded(fmin(0.2 * least_cm * settings->fit.electrons_per_cm, 1e6));
    settings->layer_1.cluster_cut_electrons = trk_min_u32(settings->layer_1.cluster_cut_electrons, cut);
    settings->other_layers.cluster_cut_electrons =
        trk_min_u32(settings->other_layers.cluster_cut_electrons, cut);
}

bool trk_tune_fit(struct trk_pixel_settings *settings, const struct trk_conditions *described,
                  const struct trk_event_view *view, const struct trk_true_tracks *tracks,
                  struct trk_error *error)
{
    struct likelihood likelihood = {
        trk_allocate(sizeof *view->params, "the conditions", error), described, *view,
        TRK_ITEMS(struct trk_true_track, tracks->tracks),
        trk_min_u32((uint32_t)TRK_ITEM_COUNT(struct trk_true_track, tracks->tracks), MOST_TRACKS)};
    if (!likelihood.params)
        return false;
    *likelihood.params = *view->params;
    likelihood.view.params = likelihood.params;
    likelihood.view.hits = TRK_ITEMS(struct trk_hit, tracks->hits);
    likelihood.view.space_points = TRK_ITEMS(struct trk_space_point, tracks->points);
    const bool ok = fit_charge(&likelihood) || trk_fail(error, "no memory for the charges");
    fit_errors(&likelihood);
    settings->fit = likelihood.params->settings.fit;
    lower_charge_cuts(settings, described);
    free(likelihood.params);
    return ok;
}
