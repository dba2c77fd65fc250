/* The CSV files of results.h: events.csv, which every pipeline has, and the pipeline's own tables. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "tools/files/output_file.h"
#include "tools/files/results.h"

enum {
    MAX_TABLES = 8
};

static const char events_table[] = "events";

struct trk_csv {
    const struct trk_pipeline_tools *tools;
    struct trk_output_file events;
    struct trk_output_file files[MAX_TABLES]; /* as tools->tables; those not asked for stay closed */
};

static bool starts_with_name(const char *list, const char *name)
{
    return strcspn(list, ",") == strlen(name) && strncmp(list, name, strlen(name)) == 0;
}

/* Returns the rest of a list with commas after its first name; NULL after the last. */
static const char *next_name(const char *list)
{
    const char *comma = strchr(list, ',');
    return comma ? comma + 1 : NULL;
}

static bool is_listed(const char *list, const char *name)
{
    for (const char *rest = list; rest; rest = next_name(rest))
        if (starts_with_name(rest, name))
            return true;
    return list == NULL;
}

static bool check_names(const struct trk_csv_table *tables, const char *list, struct trk_error *error)
{
    for (; list; list = next_name(list)) {
        bool known = starts_with_name(list, events_table);
        for (const struct trk_csv_table *table = tables; table->name; table++)
            known = known || starts_with_name(list, table->name);
        if (!known) {
            trk_fail(error, "there is no table '%.*s'; the choices are %s", (int)strcspn(list, ","), list,
                     events_table);
            for (const struct trk_csv_table *table = tables; table->name; table++)
                trk_fail(error, "%s, %s", error->text, table->name);
            return false;
        }
    }
    return true;
}

static bool open_table(struct trk_output_file *file, const char *folder, const char *name,
                       const char *columns, struct trk_error *error)
{
    char file_name[NAME_MAX];
    (void)snprintf(file_name, sizeof file_name, "%s.csv", name);
    if (!trk_output_open(file, folder, file_name, error))
        return false;
    (void)fprintf(file->stream, "%s\n", columns);
    return true;
}

static bool may_replace(const char *folder, const char *name, const char *input_path, bool has_events,
                        struct trk_error *error)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s.csv", folder, name);
    if (!has_events && access(path, F_OK) == 0)
        return trk_fail(error, "%s holds no event, so the results in %s are left as they are", input_path,
                        folder);
    return trk_output_spares_input(NULL, path, input_path, error);
}

bool trk_csv_check_folder(const struct trk_pipeline_tools *tools, const char *folder, const char *table_names,
                          const char *input_path, bool has_events, struct trk_error *error)
{
    for (const struct trk_csv_table *table = tools->tables; table->name; table++)
        if (is_listed(table_names, table->name) &&
            !may_replace(folder, table->name, input_path, has_events, error))
            return false;
    return !is_listed(table_names, events_table) ||
           may_replace(folder, events_table, input_path, has_events, error);
}

struct trk_csv *trk_csv_open(const struct trk_pipeline_tools *tools, const char *folder,
                             const char *table_names, struct trk_error *error)
{
    if (!check_names(tools->tables, table_names, error) || !trk_make_folder(folder, error))
        return NULL;
    struct trk_csv *csv = trk_allocate(sizeof *csv, "the CSV files", error);
    if (!csv)
        return NULL;
    csv->tools = tools;
    char columns[1024];
    (void)snprintf(columns, sizeof columns,
                   "event,run,lumi_section,status,cause,incomplete,hash,%s,node_id%s%s", tools->count_columns,
                   tools->put_event ? "," : "", tools->put_event ? tools->event_columns : "");
    bool ok = !is_listed(table_names, events_table) ||
              open_table(&csv->events, folder, events_table, columns, error);
    for (size_t i = 0; ok && tools->tables[i].name; i++) {
        const struct trk_csv_table *table = &tools->tables[i];
        assert(i < MAX_TABLES);
        if (is_listed(table_names, table->name))
            ok = open_table(&csv->files[i], folder, table->name, table->columns, error);
    }
    if (ok)
        return csv;
    struct trk_error ignored;
    trk_csv_close(csv, &ignored);
    return NULL;
}

bool trk_tables_want(const struct trk_pipeline_tools *tools, const char *table_names, uint32_t message_type)
{
    for (const struct trk_csv_table *table = tools->tables; table->name; table++)
        if (table->message_type == message_type && is_listed(table_names, table->name))
            return true;
    return message_type == TRK_TYPE_RESULTS && is_listed(table_names, events_table);
}

static void write_event_row(const struct trk_csv *csv, const struct trk_header *header,
                            const struct trk_event *event)
{
    FILE *file = csv->events.stream;
    struct trk_result_record result = trk_result_of(event->body);
    const char *cause = trk_cause_text(csv->tools, result);
    const char *quote = strchr(cause, ',') ? "\"" : "";
    (void)fprintf(file, "%" PRIu64 ",%u,%u,%s,%s%s%s,%d,%016" PRIx64, event->record.number, header->run,
                  header->lumi_section, trk_status_name(result.status), quote, cause, quote,
                  (event->record.flags & TRK_EVENT_INCOMPLETE) != 0,
                  (uint64_t)XXH3_64bits(event->body.data, event->body.size));
    struct trk_row row = {.file = file};
    trk_put_counts(&row, csv->tools, event->body);
    trk_row_integer(&row, header->source_id);
    if (csv->tools->put_event)
        csv->tools->put_event(&row, event->body);
    trk_row_end(&row);
}

bool trk_csv_write(struct trk_csv *csv, const struct trk_header *header, const struct trk_event *event,
                   struct trk_error *error)
{
    if (csv->events.stream && header->type == TRK_TYPE_RESULTS) {
        write_event_row(csv, header, event);
        if (!trk_output_check(&csv->events, error))
            return false;
    }
    for (size_t i = 0; csv->tools->tables[i].name; i++)
        if (csv->files[i].stream && csv->tools->tables[i].message_type == header->type) {
            csv->tools->write_rows(csv->files[i].stream, i, event->record.number, event->body);
            if (!trk_output_check(&csv->files[i], error))
                return false;
        }
    return true;
}

static bool flush_table(const struct trk_output_file *file, struct trk_error *error)
{
    return !file->stream || fflush(file->stream) == 0 || trk_output_check(file, error);
}

bool trk_csv_flush(struct trk_csv *csv, struct trk_error *error)
{
    for (size_t i = 0; i < MAX_TABLES; i++)
        if (!flush_table(&csv->files[i], error))
            return false;
    return flush_table(&csv->events, error);
}

bool trk_csv_close(struct trk_csv *csv, struct trk_error *error)
{
    if (!csv)
        return true;
    bool ok = trk_output_close(&csv->events, error);
    for (size_t i = 0; i < MAX_TABLES; i++)
        ok = trk_output_close(&csv->files[i], error) && ok;
    free(csv);
    return ok;
}
