#include "trackd/books.h"

#include <string.h>

const char *const trk_level_names[TRK_LEVEL_COUNT] = {"messages", "fragments", "events"};

const struct trk_drop_description trk_drop_reasons[TRK_DROP_REASON_COUNT] = {
    [TRK_DROP_MALFORMED] = {"malformed", TRK_LEVEL_MESSAGES, "does not decode"},
    [TRK_DROP_EXTRA_FRAMES] = {"extra_frames", TRK_LEVEL_MESSAGES, "has more than one ZeroMQ frame"},
    [TRK_DROP_WRONG_TYPE] = {"wrong_type", TRK_LEVEL_MESSAGES, "is neither raw data nor a boundary"},
    [TRK_DROP_WRONG_PIPELINE] = {"wrong_pipeline", TRK_LEVEL_MESSAGES, "is for another pipeline"},
    [TRK_DROP_STALE] = {"stale", TRK_LEVEL_FRAGMENTS, "belongs to a run that is over"},
    [TRK_DROP_LATE] = {"late", TRK_LEVEL_FRAGMENTS, "came after its event had gone on incomplete"},
    [TRK_DROP_DUPLICATE] = {"duplicate", TRK_LEVEL_FRAGMENTS, "had come before"},
    [TRK_DROP_UNKNOWN_SOURCE] = {"unknown_source", TRK_LEVEL_FRAGMENTS,
                                 "is from a source that is not in building.sources"},
    [TRK_DROP_PART_MISMATCH] = {"part_mismatch", TRK_LEVEL_FRAGMENTS,
                                "disagrees with an earlier part on the number of parts"},
    [TRK_DROP_OUTPUT_FULL] = {"output_full", TRK_LEVEL_EVENTS, "found no room on an output that drops"},
    [TRK_DROP_SHUTDOWN] = {"shutdown", TRK_LEVEL_EVENTS, "was still waiting when the drain ran out of time"},
    [TRK_DROP_PRESCALED] = {"prescaled", TRK_LEVEL_EVENTS, "was skipped by the prescale of every output"},
};

/* Programs that are already linked hold a copy of trk_drop_reasons, so that array cannot grow. */
static const struct trk_drop_description later_drop_reasons[TRK_KNOWN_DROP_REASONS] = {
    [TRK_DROP_FILTERED] = {"filtered", TRK_LEVEL_EVENTS, "was held back by the filter of every output"},
    [TRK_DROP_RETURNED] = {"returned", TRK_LEVEL_EVENTS,
                           "was left unconfirmed, for its sources to send again"},
};

_Static_assert(TRK_KNOWN_DROP_REASONS <= TRK_MAX_DROP_REASONS, "struct trk_full_books holds every reason");

const struct trk_drop_description *trk_describe_drop(uint32_t reason)
{
    static const struct trk_drop_description unknown = {"unknown", TRK_LEVEL_EVENTS,
                                                        "was dropped for a reason of a later version"};
    if (reason < TRK_DROP_REASON_COUNT)
        return &trk_drop_reasons[reason];
    return reason < TRK_KNOWN_DROP_REASONS && later_drop_reasons[reason].name ? &later_drop_reasons[reason]
                                                                              : &unknown;
}

bool trk_full_books_balance(const struct trk_full_books *books)
{
    for (int level = 0; level < TRK_LEVEL_COUNT; level++)
        if (books->in[level] != books->passed[level] + books->dropped[level])
            return false;
    return true;
}

void trk_full_summary_add(struct trk_full_summary *total, const struct trk_full_summary *part)
{
    for (int level = 0; level < TRK_LEVEL_COUNT; level++) {
        total->books.in[level] += part->books.in[level];
        total->books.passed[level] += part->books.passed[level];
        total->books.dropped[level] += part->books.dropped[level];
    }
    for (int reason = 0; reason < TRK_MAX_DROP_REASONS; reason++)
        total->books.dropped_for[reason] += part->books.dropped_for[reason];
    total->record.announced_fragments += part->record.announced_fragments;
    total->record.upstream_lost += part->record.upstream_lost;
    total->record.upstream_restarts += part->record.upstream_restarts;
    total->record.incomplete_events += part->record.incomplete_events;
    total->record.refused_events += part->record.refused_events;
    total->record.output_sent += part->record.output_sent;
    total->record.output_dropped += part->record.output_dropped;
}

const char *trk_closing_name(uint16_t closed_by)
{
    switch (closed_by) {
    case TRK_CLOSED_BY_COUNT:
        return "count";
    case TRK_CLOSED_BY_DEADLINE:
        return "deadline";
    case TRK_CLOSED_BY_SHUTDOWN:
        return "shutdown";
    case TRK_CLOSED_BY_RELOAD:
        return "reload";
    default:
        return "unknown";
    }
}

void trk_write_boundary(struct trk_writer *writer, const struct trk_boundary_record *boundary)
{
    trk_write_section(writer, TRK_SECTION_BOUNDARY, sizeof *boundary, 1, boundary);
}

void trk_write_full_summary(struct trk_writer *writer, const struct trk_full_summary *summary)
{
    const struct trk_full_books *books = &summary->books;
    struct trk_balance_record balances[TRK_LEVEL_COUNT];
    for (uint32_t level = 0; level < TRK_LEVEL_COUNT; level++)
        balances[level] = (struct trk_balance_record){level, 0, books->in[level], books->passed[level]};
    struct trk_drop_record drops[TRK_MAX_DROP_REASONS];
    uint32_t drop_count = 0;
    for (uint32_t reason = 0; reason < TRK_MAX_DROP_REASONS; reason++)
        if (books->dropped_for[reason] > 0)
            drops[drop_count++] = (struct trk_drop_record){trk_describe_drop(reason)->level, reason,
                                                           books->dropped_for[reason]};
    trk_write_section(writer, TRK_SECTION_SUMMARY, sizeof summary->record, 1, &summary->record);
    trk_write_section(writer, TRK_SECTION_BALANCES, sizeof *balances, TRK_LEVEL_COUNT, balances);
    trk_write_section(writer, TRK_SECTION_DROPS, sizeof *drops, drop_count, drops);
}

bool trk_read_boundary(struct trk_bytes payload, struct trk_boundary_record *boundary)
{
    struct trk_section section;
    return trk_find_section(payload, TRK_SECTION_BOUNDARY, &section) &&
           trk_section_read(&section, 0, boundary, sizeof *boundary);
}

bool trk_read_full_summary(struct trk_bytes payload, struct trk_full_summary *summary)
{
    struct trk_section head;
    struct trk_section balances;
    struct trk_section drops;
    *summary = (struct trk_full_summary){0};
    if (!trk_find_section(payload, TRK_SECTION_SUMMARY, &head) ||
        !trk_find_section(payload, TRK_SECTION_BALANCES, &balances) ||
        !trk_find_section(payload, TRK_SECTION_DROPS, &drops))
        return false;
    struct trk_full_books *books = &summary->books;
    struct trk_balance_record balance;
    for (uint64_t i = 0; trk_section_read(&balances, i, &balance, sizeof balance); i++)
        if (balance.level < TRK_LEVEL_COUNT) {
            books->in[balance.level] += balance.in;
            books->passed[balance.level] += balance.passed;
        }
    struct trk_drop_record drop;
    for (uint64_t i = 0; trk_section_read(&drops, i, &drop, sizeof drop); i++) {
        if (drop.level < TRK_LEVEL_COUNT)
            books->dropped[drop.level] += drop.count;
        if (drop.reason < TRK_MAX_DROP_REASONS)
            books->dropped_for[drop.reason] += drop.count;
    }
    return trk_section_read(&head, 0, &summary->record, sizeof summary->record);
}

/* A struct trk_summary is the start of a struct trk_full_summary, so these four only copy. */
static struct trk_full_summary widened(const struct trk_summary *summary)
{
    struct trk_full_summary full = {0};
    memcpy(&full, summary, sizeof *summary);
    return full;
}

bool trk_books_balance(const struct trk_books *books)
{
    struct trk_full_summary full = widened(&(struct trk_summary){.books = *books});
    return trk_full_books_balance(&full.books);
}

void trk_summary_add(struct trk_summary *total, const struct trk_summary *part)
{
    struct trk_full_summary full_total = widened(total);
    struct trk_full_summary full_part = widened(part);
    trk_full_summary_add(&full_total, &full_part);
    memcpy(total, &full_total, sizeof *total);
}

void trk_write_summary(struct trk_writer *writer, const struct trk_summary *summary)
{
    struct trk_full_summary full = widened(summary);
    trk_write_full_summary(writer, &full);
}

bool trk_read_summary(struct trk_bytes payload, struct trk_summary *summary)
{
    struct trk_full_summary full;
    bool found = trk_read_full_summary(payload, &full);
    memcpy(summary, &full, sizeof *summary);
    return found;
}
