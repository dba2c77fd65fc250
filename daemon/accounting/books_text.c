#include "daemon/accounting/books_text.h"

#include <inttypes.h>

void trk_print_balance(FILE *file, const struct trk_full_books *books, enum trk_level level)
{
    uint64_t unnamed = books->dropped[level];
    fprintf(file, "%s %" PRIu64 " = %" PRIu64 " passed", trk_level_names[level], books->in[level],
            books->passed[level]);
    for (int reason = 0; reason < TRK_KNOWN_DROP_REASONS; reason++)
        if (trk_describe_drop(reason)->level == level && books->dropped_for[reason] > 0) {
            fprintf(file, " + %" PRIu64 " %s", books->dropped_for[reason], trk_describe_drop(reason)->name);
            unnamed -= books->dropped_for[reason];
        }
    if (unnamed > 0)
        fprintf(file, " + %" PRIu64 " dropped for other reasons", unnamed);
    uint64_t settled = books->passed[level] + books->dropped[level];
    if (books->in[level] > settled)
        fprintf(file, " + %" PRIu64 " in flight", books->in[level] - settled);
}

static void print_if_any(FILE *file, uint64_t count, const char *what)
{
    if (count > 0)
        fprintf(file, "; %" PRIu64 " %s", count, what);
}

void trk_print_summary(FILE *file, uint32_t run, uint32_t lumi_section,
                       const struct trk_full_summary *summary)
{
    const struct trk_summary_record *record = &summary->record;
    if (run == 0)
        fputs("outside a run", file);
    else
        fprintf(file, "run %u section %u%s closed by %s", run, lumi_section,
                record->flags & TRK_SUMMARY_SUPPLEMENT ? " (supplement)" : "",
                trk_closing_name(record->closed_by));
    for (enum trk_level level = 0; level < TRK_LEVEL_COUNT; level++) {
        fputs(level == 0 ? ": " : "; ", file);
        trk_print_balance(file, &summary->books, level);
    }
    print_if_any(file, record->announced_fragments, "fragments announced");
    print_if_any(file, record->upstream_lost, "messages lost upstream");
    print_if_any(file, record->upstream_restarts, "source restarts");
    print_if_any(file, record->incomplete_events, "incomplete events");
    print_if_any(file, record->refused_events, "refused events");
}

/* Jansson's integers are signed, and a summary from the wire may hold any 64-bit count. */
static json_t *count_json(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static void set_level_count(json_t *object, int level, const char *suffix, uint64_t count)
{
    char key[64];
    (void)snprintf(key, sizeof key, "%s_%s", trk_level_names[level], suffix);
    json_object_set_new(object, key, count_json(count));
}

json_t *trk_summary_json(const struct trk_full_summary *summary)
{
    const struct trk_summary_record *record = &summary->record;
    json_t *object = json_object();
    for (int level = 0; level < TRK_LEVEL_COUNT; level++) {
        set_level_count(object, level, "in", summary->books.in[level]);
        set_level_count(object, level, "passed", summary->books.passed[level]);
        set_level_count(object, level, "dropped", summary->books.dropped[level]);
    }
    json_t *drops = json_object();
    for (int reason = 0; reason < TRK_KNOWN_DROP_REASONS; reason++)
        json_object_set_new(drops, trk_describe_drop(reason)->name,
                            count_json(summary->books.dropped_for[reason]));
    json_object_set_new(object, "drops", drops);
    json_object_set_new(object, "announced_fragments", count_json(record->announced_fragments));
    json_object_set_new(object, "upstream_lost", count_json(record->upstream_lost));
    json_object_set_new(object, "upstream_restarts", count_json(record->upstream_restarts));
    json_object_set_new(object, "incomplete_events", count_json(record->incomplete_events));
    json_object_set_new(object, "refused_events", count_json(record->refused_events));
    return object;
}
