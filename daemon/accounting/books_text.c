#include "daemon/accounting/books_text.h"

#include <inttypes.h>

void trk_print_balance(FILE *file, const struct trk_books *books, enum trk_level level)
{
    uint64_t unnamed = books->dropped[level];
    fprintf(file, "%s %" PRIu64 " = %" PRIu64 " passed", trk_level_names[level], books->in[level],
            books->passed[level]);
    for (int reason = 0; reason < TRK_DROP_REASON_COUNT; reason++)
        if (trk_drop_reasons[reason].level == level && books->dropped_for[reason] > 0) {
            fprintf(file, " + %" PRIu64 " %s", books->dropped_for[reason], trk_drop_reasons[reason].name);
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

void trk_print_summary(FILE *file, uint32_t run, uint32_t lumi_section, const struct trk_summary *summary)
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

void trk_print_summary_json(FILE *file, const struct trk_summary *summary)
{
    const struct trk_books *books = &summary->books;
    const struct trk_summary_record *record = &summary->record;
    for (int level = 0; level < TRK_LEVEL_COUNT; level++) {
        const char *name = trk_level_names[level];
        fprintf(file, "\"%s_in\":%" PRIu64 ",\"%s_passed\":%" PRIu64 ",\"%s_dropped\":%" PRIu64 ",", name,
                books->in[level], name, books->passed[level], name, books->dropped[level]);
    }
    for (int reason = 0; reason < TRK_DROP_REASON_COUNT; reason++)
        fprintf(file, "%s\"%s\":%" PRIu64, reason == 0 ? "\"drops\":{" : ",", trk_drop_reasons[reason].name,
                books->dropped_for[reason]);
    fprintf(file,
            "},\"announced_fragments\":%" PRIu64 ",\"upstream_lost\":%" PRIu64
            ",\"upstream_restarts\":%" PRIu64 ",\"incomplete_events\":%" PRIu64
            ",\"refused_events\":%" PRIu64,
            record->announced_fragments, record->upstream_lost, record->upstream_restarts,
            record->incomplete_events, record->refused_events);
}
