#include "tools/validation/score_files.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tools/validation/event_table.h"

enum {
    MAX_TRACK_HITS = 128
};

/* The truth's files come first. */
enum file {
    PARTICLES,
    CROSSINGS,
    COLLISIONS,
    HITS,
    TRACKS,
    VERTICES,
    FILES
};

struct track_record {
    struct trk_scored_track track;
    uint32_t hit_count, hits[MAX_TRACK_HITS];
};

/* Reads the cells of a row in the order of its list of columns. */
struct cursor {
    struct trk_table *table;
    uint32_t column;
};

static uint32_t next_count(struct cursor *row)
{
    return (uint32_t)trk_table_unsigned(row->table, ++row->column, UINT32_MAX);
}

static double next_number(struct cursor *row)
{
    return trk_table_number(row->table, ++row->column, -DBL_MAX, DBL_MAX);
}

/* A fit may give "inf" or "nan", such as for the pT of a straight track. */
static double next_fitted(struct cursor *row)
{
    if (!trk_table_has(row->table, row->column + 1))
        return next_number(row);
    return trk_table_measurement(row->table, ++row->column);
}

static struct trk_perigee next_perigee(struct cursor *row, double (*next)(struct cursor *))
{
    struct trk_perigee perigee;
    perigee.pt_gev = next(row);
    perigee.eta = next(row);
    perigee.phi_rad = next(row);
    perigee.charge = next(row);
    perigee.tip_cm = next(row);
    perigee.zip_cm = next(row);
    return perigee;
}

#define COLUMN(text)                                                                                         \
    {                                                                                                        \
        .name = (text)                                                                                       \
    }
#define PERIGEE_COLUMNS                                                                                      \
    COLUMN("pt"), COLUMN("eta"), COLUMN("phi"), COLUMN("charge"), COLUMN("tip"), COLUMN("zip")

static const struct trk_column particle_columns[] = {COLUMN("event"),  COLUMN("particle"), COLUMN("primary"),
                                                     COLUMN("layers"), PERIGEE_COLUMNS,    {0}};

static bool parse_particle(struct trk_table *table, struct trk_buffer *records)
{
    struct cursor row = {table, 0};
    struct trk_truth_particle particle = {.number = next_count(&row)};
    particle.primary = (uint32_t)trk_table_unsigned(table, ++row.column, 1);
    particle.layer_count = next_count(&row);
    particle.perigee = next_perigee(&row, next_number);
    return trk_buffer_append(records, &particle, sizeof particle);
}

static const struct trk_column crossing_columns[] = {
    COLUMN("event"), COLUMN("particle"), COLUMN("module"), COLUMN("x_min"),
    COLUMN("x_max"), COLUMN("y_min"),    COLUMN("y_max"),  {0}};

/* Leaves the particle's number in place of its index. */
static bool parse_crossing(struct trk_table *table, struct trk_buffer *records)
{
    struct cursor row = {table, 0};
    struct trk_truth_crossing crossing = {.particle = next_count(&row)};
    crossing.module = next_count(&row);
    for (int axis = 0; axis < 2; axis++) {
        crossing.low_cm[axis] = next_number(&row);
        crossing.high_cm[axis] = next_number(&row);
    }
    return trk_buffer_append(records, &crossing, sizeof crossing);
}

static const struct trk_column collision_columns[] = {
    COLUMN("event"), COLUMN("z"), COLUMN("reconstructable"), {"max_eta", true}, {0}};

static bool parse_collision(struct trk_table *table, struct trk_buffer *records)
{
    struct cursor row = {table, 0};
    struct trk_truth_collision collision = {.z_cm = next_number(&row)};
    collision.reconstructable = next_count(&row);
    collision.max_eta = trk_table_has(table, row.column + 1) ? next_number(&row) : 0;
    return trk_buffer_append(records, &collision, sizeof collision);
}

static const struct trk_column hit_columns[] = {COLUMN("event"),   COLUMN("hit"),     COLUMN("module"),
                                                COLUMN("x_local"), COLUMN("y_local"), {0}};

static bool parse_hit(struct trk_table *table, struct trk_buffer *records)
{
    struct cursor row = {table, 0};
    struct trk_local_hit hit = {.number = next_count(&row)};
    hit.module = next_count(&row);
    for (int axis = 0; axis < 2; axis++)
        hit.position_cm[axis] = next_number(&row);
    return trk_buffer_append(records, &hit, sizeof hit);
}

static const struct trk_column track_columns[] = {COLUMN("event"),
                                                  PERIGEE_COLUMNS,
                                                  COLUMN("qoverpt_error"),
                                                  COLUMN("phi_error"),
                                                  COLUMN("cot_theta_error"),
                                                  COLUMN("tip_error"),
                                                  COLUMN("zip_error"),
                                                  COLUMN("hits"),
                                                  {0}};

static bool parse_hit_list(struct trk_table *table, uint32_t column, struct track_record *record)
{
    for (const char *text = trk_table_text(table, column); *text;) {
        char *end = NULL;
        const unsigned long long hit = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || hit > UINT32_MAX)
            return trk_table_fail(table, column, "expected hit numbers with spaces between them");
        if (record->hit_count == MAX_TRACK_HITS)
            return trk_table_fail(table, column, "a track may have at most %d hits", MAX_TRACK_HITS);
        record->hits[record->hit_count++] = (uint32_t)hit;
        for (text = end; isspace((unsigned char)*text);)
            text++;
    }
    return true;
}

static bool parse_track(struct trk_table *table, struct trk_buffer *records)
{
    struct cursor row = {table, 0};
    struct track_record record = {.track.perigee = next_perigee(&row, next_fitted)};
    for (int i = 0; i < TRK_PULLS; i++)
        record.track.errors[i] = next_fitted(&row);
    parse_hit_list(table, row.column + 1, &record);
    return trk_buffer_append(records, &record, sizeof record);
}

static const struct trk_column vertex_columns[] = {COLUMN("event"), COLUMN("z"), COLUMN("z_error"), {0}};

static bool parse_vertex(struct trk_table *table, struct trk_buffer *records)
{
    struct cursor row = {table, 0};
    struct trk_scored_vertex vertex = {.z_cm = next_fitted(&row)};
    vertex.z_error_cm = next_fitted(&row);
    return trk_buffer_append(records, &vertex, sizeof vertex);
}

static const struct trk_event_table_format formats[FILES] = {
    [PARTICLES] = {"particles.csv", particle_columns, parse_particle},
    [CROSSINGS] = {"crossings.csv", crossing_columns, parse_crossing},
    [COLLISIONS] = {"collisions.csv", collision_columns, parse_collision},
    [HITS] = {"hits.csv", hit_columns, parse_hit},
    [TRACKS] = {"tracks.csv", track_columns, parse_track},
    [VERTICES] = {"vertices.csv", vertex_columns, parse_vertex},
};

struct event {
    uint64_t number;
    struct trk_event_table tables[FILES];
    struct trk_buffer owners, matched_tracks;
};

/* The two arguments that stand for an array: its first record, and their number. */
#define RECORDS(buffer, type) (struct type *)(buffer).data, (buffer).size / sizeof(struct type)

/* Particles and hits both start with their number. */
static int by_number(const void *a, const void *b)
{
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static bool sort_by_number(struct event *event, enum file file, size_t record_bytes, struct trk_error *error)
{
    const struct trk_buffer *records = &event->tables[file].records;
    if (records->size > 0)
        qsort(records->data, records->size / record_bytes, record_bytes, by_number);
    for (size_t at = record_bytes; at < records->size; at += record_bytes)
        if (by_number(records->data + at - record_bytes, records->data + at) == 0)
            return trk_fail(error, "%s has %s %u of event %" PRIu64 " twice", event->tables[file].path,
                            formats[file].columns[1].name, *(const uint32_t *)(records->data + at),
                            event->number);
    return true;
}

/* Finds the particle or hit that a row of `user` names. */
static bool find_index(const struct event *event, enum file file, size_t record_bytes, enum file user,
                       uint32_t number, uint32_t *index, struct trk_error *error)
{
    const struct trk_buffer *records = &event->tables[file].records;
    const uint8_t *found =
        records->size ? bsearch(&number, records->data, records->size / record_bytes, record_bytes, by_number)
                      : NULL;
    if (!found)
        return trk_fail(error, "%s names %s %u of event %" PRIu64 ", which is not in %s",
                        event->tables[user].path, formats[file].columns[1].name, number, event->number,
                        event->tables[file].path);
    *index = (uint32_t)((size_t)(found - records->data) / record_bytes);
    return true;
}

static bool fail_memory(const struct event *event, struct trk_error *error)
{
    return trk_fail(error, "no memory for event %" PRIu64, event->number);
}

static bool find_owners(struct event *event, struct trk_truth_crossing *crossings, size_t count,
                        struct trk_error *error)
{
    if (!sort_by_number(event, PARTICLES, sizeof(struct trk_truth_particle), error) ||
        !sort_by_number(event, HITS, sizeof(struct trk_local_hit), error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!find_index(event, PARTICLES, sizeof(struct trk_truth_particle), CROSSINGS, crossings[i].particle,
                        &crossings[i].particle, error))
            return false;
    return trk_find_hit_owners(RECORDS(event->tables[HITS].records, trk_local_hit), crossings, count,
                               &event->owners) ||
           fail_memory(event, error);
}

static bool match_tracks(struct event *event, const struct track_record *records, size_t count,
                         struct trk_error *error)
{
    const struct trk_truth_particle *particles = (const void *)event->tables[PARTICLES].records.data;
    event->matched_tracks.size = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t h = 0, index = 0; h < records[i].hit_count; h++)
            if (!find_index(event, HITS, sizeof(struct trk_local_hit), TRACKS, records[i].hits[h], &index,
                            error))
                return false;
        struct trk_scored_track track = records[i].track;
        track.particle = trk_match_track(&event->owners, particles, records[i].hits, records[i].hit_count,
                                         track.perigee.charge / track.perigee.pt_gev);
        if (!trk_buffer_append(&event->matched_tracks, &track, sizeof track))
            return fail_memory(event, error);
    }
    return true;
}

static bool score_event(struct event *event, struct trk_scores *scores, struct trk_error *error)
{
    struct trk_event_table *tables = event->tables;
    for (int i = 0; i < FILES; i++)
        if (!trk_event_table_read(&tables[i], event->number, error))
            return false;
    const bool has_collisions = tables[COLLISIONS].records.size > 0;
    if (!has_collisions && (tables[VERTICES].records.size > 0 ||
                            (tables[TRACKS].records.size > 0 && tables[PARTICLES].records.size == 0)))
        return trk_fail(error, "the results have event %" PRIu64 ", which is not in %s", event->number,
                        tables[COLLISIONS].path);
    if (has_collisions && scores->max_eta == 0)
        scores->max_eta = ((const struct trk_truth_collision *)tables[COLLISIONS].records.data)->max_eta;
    if (!find_owners(event, RECORDS(tables[CROSSINGS].records, trk_truth_crossing), error) ||
        !match_tracks(event, RECORDS(tables[TRACKS].records, track_record), error))
        return false;
    return (trk_score_tracks(scores, RECORDS(tables[PARTICLES].records, trk_truth_particle),
                             RECORDS(event->matched_tracks, trk_scored_track)) &&
            trk_score_vertices(scores, RECORDS(tables[COLLISIONS].records, trk_truth_collision),
                               RECORDS(tables[VERTICES].records, trk_scored_vertex))) ||
           fail_memory(event, error);
}

static bool next_event(struct event *event)
{
    event->number = TRK_NO_MORE_EVENTS;
    for (int i = 0; i < FILES; i++)
        if (trk_event_table_peek(&event->tables[i]) < event->number)
            event->number = trk_event_table_peek(&event->tables[i]);
    return event->number != TRK_NO_MORE_EVENTS;
}

bool trk_score_files(const char *truth_folder, const char *results_folder, struct trk_scores *scores,
                     struct trk_error *error)
{
    struct event event = {0};
    bool ok = true;
    for (int i = 0; ok && i < FILES; i++)
        ok = trk_event_table_open(&event.tables[i], i < HITS ? truth_folder : results_folder, &formats[i],
                                  error);
    while (ok && next_event(&event))
        ok = score_event(&event, scores, error);
    for (int i = 0; i < FILES; i++)
        trk_event_table_close(&event.tables[i]);
    trk_buffer_free(&event.owners);
    trk_buffer_free(&event.matched_tracks);
    return ok;
}
