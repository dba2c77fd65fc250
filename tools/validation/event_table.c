#include "tools/validation/event_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Consecutive rows of one event, in the temporary file. */
struct span {
    uint64_t event, offset, bytes;
};

static int by_event_and_offset(const void *a, const void *b)
{
    const struct span *left = a, *right = b;
    if (left->event != right->event)
        return left->event > right->event ? 1 : -1;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

static bool fail_temporary_file(const struct trk_event_table *table, struct trk_error *error)
{
    return trk_fail(error, "cannot keep the rows of %s in a temporary file: %s", table->path,
                    strerror(errno));
}

static bool fail_memory(const struct trk_event_table *table, struct trk_error *error)
{
    return trk_fail(error, "no memory for the rows of %s", table->path);
}

/* Moves the one row in `records` to the temporary file. */
static bool store_row(struct trk_event_table *table, uint64_t event, struct trk_error *error)
{
    const size_t bytes = table->records.size;
    table->records.size = 0;
    if (fwrite(table->records.data, 1, bytes, table->parsed) != bytes)
        return fail_temporary_file(table, error);
    struct span *last = table->spans.size ? (struct span *)(table->spans.data + table->spans.size) - 1 : NULL;
    if (last && last->event == event) {
        last->bytes += bytes;
        return true;
    }
    const struct span span = {event, last ? last->offset + last->bytes : 0, bytes};
    return trk_buffer_append(&table->spans, &span, sizeof span) || fail_memory(table, error);
}

bool trk_event_table_open(struct trk_event_table *table, const char *folder,
                          const struct trk_event_table_format *format, struct trk_error *error)
{
    if (snprintf(table->path, sizeof table->path, "%s/%s", folder, format->file_name) >=
        (int)sizeof table->path)
        return trk_fail(error, "the path of %s is too long", format->file_name);
    table->parsed = tmpfile();
    if (!table->parsed)
        return fail_temporary_file(table, error);
    struct trk_table *rows = trk_table_open(table->path, format->columns, error);
    bool ok = true;
    while (ok && trk_table_next(rows)) {
        const uint64_t event = trk_table_unsigned(rows, 0, TRK_NO_MORE_EVENTS - 1);
        ok = (format->parse(rows, &table->records) || fail_memory(table, error)) && trk_table_ok(rows) &&
             store_row(table, event, error);
    }
    if (!trk_table_close(rows) || !ok)
        return false;
    if (table->spans.size > 0)
        qsort(table->spans.data, table->spans.size / sizeof(struct span), sizeof(struct span),
              by_event_and_offset);
    return fflush(table->parsed) == 0 || fail_temporary_file(table, error);
}

uint64_t trk_event_table_peek(const struct trk_event_table *table)
{
    const struct span *spans = (const struct span *)table->spans.data;
    return table->next_span < table->spans.size / sizeof *spans ? spans[table->next_span].event
                                                                : TRK_NO_MORE_EVENTS;
}

bool trk_event_table_read(struct trk_event_table *table, uint64_t event, struct trk_error *error)
{
    table->records.size = 0;
    for (; trk_event_table_peek(table) == event; table->next_span++) {
        const struct span *span = (const struct span *)table->spans.data + table->next_span;
        void *records = trk_buffer_extend(&table->records, span->bytes);
        if (!records)
            return fail_memory(table, error);
        if (fseeko(table->parsed, (off_t)span->offset, SEEK_SET) != 0 ||
            fread(records, 1, span->bytes, table->parsed) != span->bytes)
            return fail_temporary_file(table, error);
    }
    return true;
}

void trk_event_table_close(struct trk_event_table *table)
{
    if (table->parsed)
        (void)fclose(table->parsed);
    trk_buffer_free(&table->records);
    trk_buffer_free(&table->spans);
}
