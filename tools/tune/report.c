#include "tools/tune/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/config/printer.h"

bool trk_add_figures(struct trk_tune_figures *figures, const struct trk_trial *trial, struct trk_error *error)
{
    const struct trk_event_view *view = trial->view;
    const struct trk_tune_particle *particles = TRK_ITEMS(struct trk_tune_particle, trial->event->particles);
    const size_t particle_count = TRK_ITEM_COUNT(struct trk_tune_particle, trial->event->particles);
    bool *found = trk_allocate(particle_count + 1, "the truth", error);
    if (!found)
        return false;
    figures->events++;
    figures->events_over_limit += !trk_trial_is_complete(trial);
    figures->hits += trial->hit_count;
    for (uint32_t t = 0; t < view->state->counts.tracks; t++) {
        const uint32_t c = view->order[t], particle = trk_particle_of(trial, c);
        for (int i = 0; i < 2; i++) {
            const bool counts =
                i == 0 || fabsf(view->candidates[c].q_over_pt_per_gev) * figures->min_pt_gev[i] <= 1;
            figures->tracks[i] += counts;
            figures->fakes[i] += counts && particle == TRK_NONE;
        }
        if (particle != TRK_NONE) {
            figures->duplicates += found[particle];
            found[particle] = true;
        }
    }
    for (size_t p = 0; p < particle_count; p++)
        for (int i = 0; i < 2; i++) {
            const bool counts = particles[p].counts && particles[p].pt_gev >= figures->min_pt_gev[i] &&
                                trk_count_bits(trial->layers[p]) >= 3;
            figures->particles[i] += counts;
            figures->found[i] += counts && found[p];
        }
    free(found);
    return true;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole > 0 ? 100 * (double)part / (double)whole : 0;
}

void trk_print_figures(FILE *file, const char *prefix, const char *sample_name,
                       const struct trk_tune_figures *f)
{
    if (f->events == 0)
        return;
    (void)fprintf(file, "%sIn %s (%" PRIu64 ", of %" PRIu64 " hits each):\n", prefix, sample_name, f->events,
                  f->hits / f->events);
    for (int i = 0; i < 2; i++)
        (void)fprintf(
            file, "%s  efficiency above %.3g GeV: %.1f%% of %" PRIu64 " particles that cross three layers\n",
            prefix, f->min_pt_gev[i], percent(f->found[i], f->particles[i]), f->particles[i]);
    (void)fprintf(file, "%s  fakes: %.1f%% of all tracks, %.1f%% above %.3g GeV; duplicates: %.2f%%\n",
                  prefix, percent(f->fakes[0], f->tracks[0]), percent(f->fakes[1], f->tracks[1]),
                  f->min_pt_gev[1], percent(f->duplicates, f->tracks[0]));
    if (f->events_over_limit > 0)
        (void)fprintf(file, "%s  over a limit, and so without tracks: %" PRIu64 " events\n", prefix,
                      f->events_over_limit);
}

static void print_changes(FILE *file, const struct trk_setting *table, const char *values,
                          const char *defaults, int indent)
{
    for (const struct trk_setting *setting = table; setting->key; setting++) {
        if (trk_setting_equal(setting, values, defaults))
            continue;
        (void)fprintf(file, "%*s", indent, "");
        /* Weights only make sense together, so they are written whole. */
        if (setting->type != TRK_SETTING_GROUP || strstr(setting->key, "weights")) {
            trk_print_setting(setting, values, indent, file);
            continue;
        }
        (void)fprintf(file, "%s:\n", setting->key);
        print_changes(file, setting->members, values + setting->offset, defaults + setting->offset,
                      indent + 2);
    }
}

bool trk_print_tuned(FILE *file, const struct trk_pixel_settings *settings, struct trk_error *error)
{
    char *defaults = trk_allocate(sizeof *settings, "the settings", error);
    if (!defaults)
        return false;
    trk_settings_defaults(trk_pixel_setting_table, defaults, sizeof *settings);
    (void)fputs("pixel:\n", file);
    print_changes(file, trk_pixel_setting_table, (const char *)settings, defaults, 2);
    free(defaults);
    return true;
}
