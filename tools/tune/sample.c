#include "tools/tune/sample.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "reco/base/table.h"
#include "tools/pipelines/raw_file.h"
#include "tools/pixel/trackml_truth.h"

#define MOST_BODY_BYTES (32 << 20) /* more would not be used within the time */
#define MOST_VALUE 1e9

static bool take_truth(struct trk_tune_event *event, const struct trk_truth *truth, struct trk_error *error)
{
    bool ok = trk_truth_crossings(truth, &event->crossings);
    for (uint32_t i = 0; ok && i < truth->particle_count; i++) {
        const struct trk_true_particle *made = &truth->particles[i];
        const struct trk_tune_particle particle = {i, (float)made->pt_gev,
                                                   made->primary && fabs(made->eta) < truth->max_eta};
        ok = trk_buffer_append(&event->particles, &particle, sizeof particle);
    }
    return ok || trk_fail(error, "no memory for the truth");
}

bool trk_tune_simulate(struct trk_tune_sample *sample, struct trk_simulator *simulator,
                       const struct trk_event_recipe *recipe, uint64_t number, struct trk_error *error)
{
    struct trk_tune_event *event = &sample->events[sample->count++];
    event->number = number;
    if (!trk_simulate_event(simulator, recipe, number, &event->body, error))
        return false;
    const struct trk_truth truth = trk_simulator_truth(simulator);
    return take_truth(event, &truth, error);
}

static int by_number(const void *a, const void *b)
{
    const struct trk_tune_particle *left = a, *right = b;
    return (left->number > right->number) - (left->number < right->number);
}

static void sort_particles(struct trk_tune_event *event)
{
    if (event->particles.size > 0)
        qsort(event->particles.data, TRK_ITEM_COUNT(struct trk_tune_particle, event->particles),
              sizeof(struct trk_tune_particle), by_number);
}

static void append(struct trk_table *table, struct trk_buffer *list, const void *item, size_t bytes)
{
    if (!trk_buffer_append(list, item, bytes))
        trk_table_fail(table, 0, "no memory for the truth");
}

static void add_crossing(struct trk_table *table, uint32_t particle_column, struct trk_tune_event *event,
                         struct trk_truth_crossing crossing)
{
    const struct trk_tune_particle key = {.number = trk_table_unsigned(table, particle_column, UINT64_MAX)};
    const struct trk_tune_particle *all = TRK_ITEMS(struct trk_tune_particle, event->particles);
    const struct trk_tune_particle *found =
        all ? bsearch(&key, all, event->particles.size / sizeof key, sizeof key, by_number) : NULL;
    if (!found) {
        trk_table_fail(table, particle_column, "the event has no such particle");
        return;
    }
    crossing.particle = (uint32_t)(found - all);
    append(table, &event->crossings, &crossing, sizeof crossing);
}

static bool read_trackml_truth(struct trk_tune_event *event, const struct trk_raw_file *raw,
                               const struct trk_conditions *conditions, struct trk_error *error)
{
    struct trk_trackml_truth read = {0};
    if (trk_raw_source_hits(raw).size == 0)
        return trk_fail(error, "%s is not a TrackML file, so it needs --truth", trk_raw_path(raw));
    const bool ok =
        trk_trackml_truth_read(&read, trk_raw_path(raw), trk_raw_source_hits(raw), conditions, error) &&
        take_truth(event, &read.truth, error);
    trk_trackml_truth_free(&read);
    return ok;
}

/* The event of this row, or NULL if it was not read. `last` is that of the row before. */
static struct trk_tune_event *event_of_row(struct trk_tune_sample *sample, struct trk_table *table,
                                           struct trk_tune_event *last)
{
    const uint64_t number = trk_table_unsigned(table, 0, UINT64_MAX);
    if (last && last->number == number)
        return last;
    for (uint32_t i = 0; i < sample->count; i++)
        if (sample->events[i].number == number)
            return &sample->events[i];
    return NULL;
}

static bool read_particles(struct trk_tune_sample *sample, const char *folder, struct trk_error *error)
{
    static const struct trk_column columns[] = {
        {.name = "event"}, {.name = "particle"}, {.name = "pt"}, {"primary", true}, {0}};
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/particles.csv", folder);
    struct trk_table *table = trk_table_open(path, columns, error);
    for (struct trk_tune_event *event = NULL; trk_table_next(table);) {
        if (!(event = event_of_row(sample, table, event)))
            continue;
        struct trk_tune_particle particle = {.number = trk_table_unsigned(table, 1, UINT64_MAX)};
        particle.pt_gev = (float)trk_table_number(table, 2, 0, MOST_VALUE);
        particle.counts = !trk_table_has(table, 3) || trk_table_unsigned(table, 3, 1) == 1;
        append(table, &event->particles, &particle, sizeof particle);
    }
    for (uint32_t i = 0; i < sample->count; i++)
        sort_particles(&sample->events[i]);
    return trk_table_close(table);
}

static bool read_crossings(struct trk_tune_sample *sample, const char *folder, struct trk_error *error)
{
    static const struct trk_column columns[] = {
        {.name = "event"}, {.name = "particle"}, {.name = "module"}, {.name = "x_min"},
        {.name = "x_max"}, {.name = "y_min"},    {.name = "y_max"},  {0}};
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/crossings.csv", folder);
    struct trk_table *table = trk_table_open(path, columns, error);
    for (struct trk_tune_event *event = NULL; trk_table_next(table);) {
        if (!(event = event_of_row(sample, table, event)))
            continue;
        struct trk_truth_crossing crossing = {.module =
                                                  (uint32_t)trk_table_unsigned(table, 2, TRK_MAX_MODULES)};
        for (uint32_t axis = 0; axis < 2; axis++) {
            crossing.low_cm[axis] = trk_table_number(table, 3 + 2 * axis, -MOST_VALUE, MOST_VALUE);
            crossing.high_cm[axis] = trk_table_number(table, 4 + 2 * axis, -MOST_VALUE, MOST_VALUE);
        }
        add_crossing(table, 1, event, crossing);
    }
    return trk_table_close(table);
}

/* With `conditions`, it also reads TrackML's truth. */
static bool read_events(struct trk_tune_sample *sample, struct trk_raw_file *raw,
                        const struct trk_conditions *conditions, struct trk_error *error)
{
    for (size_t bytes = 0; sample->count < TRK_MAX_TUNE_EVENTS && bytes < MOST_BODY_BYTES;) {
        struct trk_event read;
        const enum trk_read status = trk_raw_next(raw, &read, error);
        if (status != TRK_READ_EVENT)
            return status == TRK_READ_END;
        struct trk_tune_event *event = &sample->events[sample->count++];
        event->number = read.record.number;
        bytes += read.body.size;
        if (read.body.size > 0 && !trk_buffer_append(&event->body, read.body.data, read.body.size))
            return trk_fail(error, "no memory for the events");
        if (conditions && !read_trackml_truth(event, raw, conditions, error))
            return false;
    }
    return trk_raw_was_sound(raw, error);
}

bool trk_tune_read(struct trk_tune_sample *sample, const char *data_path, const char *truth_folder,
                   const char *conditions_path, const struct trk_conditions *conditions,
                   struct trk_error *error)
{
    struct trk_raw_file *raw = trk_raw_open(data_path, "pixel", error);
    if (!raw)
        return false;
    trk_raw_set_conditions(raw, conditions_path);
    const bool ok = read_events(sample, raw, truth_folder ? NULL : conditions, error);
    trk_raw_close(raw);
    if (!ok || (truth_folder && !(read_particles(sample, truth_folder, error) &&
                                  read_crossings(sample, truth_folder, error))))
        return false;
    for (uint32_t i = 0; truth_folder && i < sample->count; i++)
        if (sample->events[i].crossings.size == 0 && sample->events[i].particles.size == 0)
            return trk_fail(error, "%s has no truth for event %" PRIu64, truth_folder,
                            sample->events[i].number);
    return sample->count > 0 || trk_fail(error, "%s holds no event", data_path);
}

void trk_tune_sample_free(struct trk_tune_sample *sample)
{
    for (; sample->count > 0; sample->count--) {
        struct trk_tune_event *event = &sample->events[sample->count - 1];
        trk_buffer_free(&event->body);
        trk_buffer_free(&event->particles);
        trk_buffer_free(&event->crossings);
    }
}
