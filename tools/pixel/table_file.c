#include "tools/pixel/table_file.h"

#include <inttypes.h>

#include "tools/files/results.h"
#include "tools/pixel/trackml.h"

enum {
    MAX_EVENT_MIB = 256,
    REMEMBERED_EVENTS = 1000003, /* a prime, so that numbers with a stride spread out */
};

enum layout {
    DIGIS,
    POINTS,
    TRACKML_HITS,
    TRACKML_CELLS,
};

enum column {
    EVENT,
    RUN,
    LUMI_SECTION,
    MODULE,
    U,
    V,
    CHARGE,
    HIT = U,
    X,
    Y,
    Z,
};

static const struct trk_column digi_columns[] = {
    {.name = "event"}, {"run", true}, {"lumi_section", true}, {.name = "module"},
    {.name = "u"},     {.name = "v"}, {.name = "charge"},     {0}};
static const struct trk_column point_columns[] = {
    {.name = "event"},  {"run", true},    {"lumi_section", true},
    {.name = "module"}, {.name = "hit"},  {.name = "x_cm"},
    {.name = "y_cm"},   {.name = "z_cm"}, {0}};

struct event_key {
    uint64_t number;
    uint32_t run;
    bool is_set;
};

struct table_file {
    struct trk_table *table;
    struct trk_error table_error;
    uint32_t layout;
    bool has_row; /* the table is at a row that no event has taken yet */
    bool has_ended;
    struct trk_buffer records;
    struct event_key earlier_events[REMEMBERED_EVENTS];
};

/* The binary formats have a zero among their first four bytes. Text has none, or starts with UTF-16's mark.
 */
static bool is_text(struct trk_input_file *file)
{
    const struct trk_bytes start = trk_input_file_peek(file, 4);
    return trk_file_starts_with(file, "\xFF\xFE") || trk_file_starts_with(file, "\xFE\xFF") ||
           (start.size == 4 && !memchr(start.data, 0, start.size));
}

static bool open_table(struct trk_file_reader *reader, struct trk_error *error)
{
    static const struct trk_column *const layouts[] = {[DIGIS] = digi_columns,
                                                       [POINTS] = point_columns,
                                                       [TRACKML_HITS] = trk_trackml_hit_columns,
                                                       [TRACKML_CELLS] = trk_trackml_cell_columns,
                                                       NULL};
    struct table_file *file = reader->state;
    file->table = trk_table_read(&reader->file, layouts, &file->layout, &file->table_error);
    if (!file->table)
        return trk_fail(error, "%s", file->table_error.text);
    trk_table_skip_bad_rows(file->table);
    return true;
}

static struct event_key read_key(struct trk_table *table)
{
    struct event_key key = {trk_table_unsigned(table, EVENT, UINT64_MAX), .is_set = true};
    if (trk_table_has(table, RUN))
        key.run = (uint32_t)trk_table_unsigned(table, RUN, UINT32_MAX);
    return key;
}

static bool is_same(struct event_key a, struct event_key b)
{
    return a.number == b.number && a.run == b.run && a.is_set == b.is_set;
}

/* False if memory ran out. */
static bool append_row(struct table_file *file)
{
    struct trk_table *table = file->table;
    const uint16_t module = trk_table_address(table, MODULE);
    if (file->layout == DIGIS) {
        struct trk_digi_record digi = {module, .u = trk_table_address(table, U)};
        digi.v = trk_table_address(table, V);
        digi.charge_electrons = (float)trk_table_measurement(table, CHARGE);
        return !trk_table_ok(table) || trk_buffer_append(&file->records, &digi, sizeof digi);
    }
    struct trk_space_point_record point = {(uint32_t)trk_table_unsigned(table, HIT, TRK_NO_HIT - 1),
                                           .module = module};
    point.x_cm = (float)trk_table_measurement(table, X);
    point.y_cm = (float)trk_table_measurement(table, Y);
    point.z_cm = (float)trk_table_measurement(table, Z);
    return !trk_table_ok(table) || trk_buffer_append(&file->records, &point, sizeof point);
}

static enum trk_read refuse_event(struct trk_file_reader *reader, const char *cause)
{
    struct table_file *file = reader->state;
    trk_fail(&file->table_error, "%s:%" PRIu64 ": event %" PRIu64 " %s", reader->file.path,
             trk_table_line(file->table), reader->record.number, cause);
    return TRK_READ_FAILED;
}

static enum trk_read read_rows(struct trk_file_reader *reader)
{
    struct table_file *file = reader->state;
    struct trk_table *table = file->table;
    struct event_key *event = NULL;
    for (; file->has_row || trk_table_next(table); file->has_row = false) {
        const struct event_key key = read_key(table);
        if (!trk_table_ok(table))
            continue;
        file->has_row = event && !is_same(key, *event);
        if (file->has_row)
            return TRK_READ_EVENT;
        if (!event) {
            event = &file->earlier_events[key.number % REMEMBERED_EVENTS];
            reader->record.number = key.number;
            if (is_same(*event, key))
                return refuse_event(reader, "came before; sort the file, so that its rows stand together");
            *event = key;
            reader->header.run = key.run;
            reader->header.lumi_section =
                trk_table_has(table, LUMI_SECTION) ? trk_table_unsigned(table, LUMI_SECTION, UINT32_MAX) : 0;
        }
        if (!append_row(file) || file->records.size > (size_t)MAX_EVENT_MIB << 20)
            return refuse_event(reader, "exceeds the memory, or 256 MiB");
    }
    file->has_ended = true;
    return !trk_table_ok(table) ? TRK_READ_FAILED : event ? TRK_READ_EVENT : TRK_READ_END;
}

static enum trk_read read_trackml(struct trk_file_reader *reader)
{
    struct table_file *file = reader->state;
    file->has_ended = true;
    return trk_trackml_read_event(reader, file->table, file->layout == TRACKML_CELLS, &file->records,
                                  &file->table_error)
               ? TRK_READ_EVENT
               : TRK_READ_FAILED;
}

static enum trk_read next_event(struct trk_file_reader *reader, struct trk_error *error)
{
    struct table_file *file = reader->state;
    if (file->has_ended)
        return TRK_READ_END;
    file->records.size = 0;
    const uint64_t skipped_in_all = reader->rows_skipped;
    const uint64_t skipped_here = trk_table_skipped(file->table);
    const enum trk_read status = file->layout >= TRACKML_HITS ? read_trackml(reader) : read_rows(reader);
    reader->rows_skipped += trk_table_skipped(file->table) - skipped_here;
    if (reader->rows_skipped > skipped_in_all)
        reader->record.flags |= TRK_EVENT_INCOMPLETE;
    if (status == TRK_READ_FAILED)
        trk_fail(error, "%s", file->table_error.text);

    const bool of_digis = file->layout == DIGIS || file->layout == TRACKML_CELLS;
    const uint32_t bytes = of_digis ? sizeof(struct trk_digi_record) : sizeof(struct trk_space_point_record);
    if (status != TRK_READ_EVENT ||
        trk_buffer_append_section(&reader->body, of_digis ? TRK_SECTION_DIGIS : TRK_SECTION_SPACE_POINTS,
                                  bytes, file->records.size / bytes, file->records.data))
        return status;
    trk_fail(error, "out of memory");
    return TRK_READ_FAILED;
}

static void close_table(void *state)
{
    struct table_file *file = state;
    trk_table_close(file->table);
    trk_buffer_free(&file->records);
}

const struct trk_file_format trk_table_format = {is_text, .state_bytes = sizeof(struct table_file),
                                                 open_table, next_event, close_table};

bool trk_table_file_create(struct trk_output_file *file, const char *folder, bool of_points,
                           struct trk_error *error)
{
    if (!trk_output_open(file, folder, of_points ? "points.csv" : "digis.csv", error))
        return false;
    (void)fputs(of_points ? "event,hit,module,x_cm,y_cm,z_cm\n" : "event,module,u,v,charge\n", file->stream);
    return true;
}

bool trk_table_file_write(const struct trk_output_file *file, uint64_t event_number, struct trk_bytes body,
                          struct trk_error *error)
{
    const struct trk_section digis = trk_section_or_empty(body, TRK_SECTION_DIGIS);
    const struct trk_section points = trk_section_or_empty(body, TRK_SECTION_SPACE_POINTS);
    struct trk_digi_record digi;
    struct trk_space_point_record point;
    for (uint64_t i = 0; trk_section_read(&digis, i, &digi, sizeof digi); i++) {
        struct trk_row row = trk_csv_row(file->stream, event_number);
        trk_row_integer(&row, digi.module);
        trk_row_integer(&row, digi.u);
        trk_row_integer(&row, digi.v);
        trk_row_float(&row, digi.charge_electrons);
        trk_row_end(&row);
    }
    for (uint64_t i = 0; trk_section_read(&points, i, &point, sizeof point); i++) {
        struct trk_row row = trk_csv_row(file->stream, event_number);
        trk_row_integer(&row, point.hit);
        trk_row_integer(&row, point.module);
        trk_row_float(&row, point.x_cm);
        trk_row_float(&row, point.y_cm);
        trk_row_float(&row, point.z_cm);
        trk_row_end(&row);
    }
    return trk_output_check(file, error);
}
