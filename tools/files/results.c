#include "tools/files/results.h"

#include <assert.h>
#include <inttypes.h>

#include "reco/base/portable.h"

struct trk_section trk_section_or_empty(struct trk_bytes body, uint32_t type)
{
    struct trk_section section;
    return trk_find_section(body, type, &section) ? section : (struct trk_section){0};
}

struct trk_result_record trk_result_of(struct trk_bytes body)
{
    const struct trk_section section = trk_section_or_empty(body, TRK_SECTION_RESULT);
    struct trk_result_record result = {.status = TRK_STATUS_MALFORMED};
    trk_section_read(&section, 0, &result, sizeof result);
    return result;
}

const char *trk_status_name(uint16_t status)
{
    static const char *const names[] = {
        [TRK_STATUS_OK] = "ok",
        [TRK_STATUS_MALFORMED] = "malformed",
        [TRK_STATUS_TOO_LARGE] = "too_large",
        [TRK_STATUS_OVER_LIMIT] = "over_limit",
        [TRK_STATUS_UNSUPPORTED] = "unsupported",
        [TRK_STATUS_SET_ASIDE] = "set_aside",
    };
    return status < TRK_COUNT_OF(names) ? names[status] : "unknown";
}

const char *trk_cause_text(const struct trk_pipeline_tools *tools, struct trk_result_record result)
{
    const char *text =
        result.cause == 0 ? NULL : trk_tools_pipeline(tools)->cause_text(result.status, result.cause);
    return text ? text : "";
}

static const char *product_name(const struct trk_pipeline_tools *tools, uint32_t message_type)
{
    const struct trk_pipeline *pipeline = trk_tools_pipeline(tools);
    for (uint32_t i = 0; i < pipeline->product_count; i++)
        if (pipeline->products[i].message_type == message_type)
            return pipeline->products[i].name;
    return "unknown";
}

static void write_missing_sources(FILE *file, struct trk_bytes body)
{
    const struct trk_section section = trk_section_or_empty(body, TRK_SECTION_MISSING_SOURCES);
    uint32_t source;
    for (uint64_t i = 0; trk_section_read(&section, i, &source, sizeof source); i++)
        (void)fprintf(file, i == 0 ? "%u" : ",%u", source);
}

void trk_put_counts(struct trk_row *row, const struct trk_pipeline_tools *tools, struct trk_bytes body)
{
    const struct trk_section section = trk_section_or_empty(body, tools->counts_section);
    uint32_t counts[64] = {0};
    assert(tools->counts_bytes <= sizeof counts);
    trk_section_read(&section, 0, counts, tools->counts_bytes);
    for (size_t i = 0; i < tools->counts_bytes / sizeof *counts; i++)
        trk_row_integer(row, counts[i]);
}

void trk_result_write_json(FILE *file, const struct trk_pipeline_tools *tools,
                           const struct trk_header *header, const struct trk_event *event)
{
    struct trk_result_record result = trk_result_of(event->body);
    (void)fprintf(file,
                  "{\"product\":\"%s\",\"pipeline\":\"%s\",\"run\":%u,\"lumi_section\":%u,\"event\":%" PRIu64
                  ",\"status\":\"%s\",\"cause\":\"%s\",\"settings_hash\":\"%016" PRIx64
                  "\",\"conditions_hash\":\"%016" PRIx64 "\",\"incomplete\":%s,\"missing_sources\":[",
                  product_name(tools, header->type), tools->name, header->run, header->lumi_section,
                  event->record.number, trk_status_name(result.status), trk_cause_text(tools, result),
                  result.settings_hash, result.conditions_hash,
                  event->record.flags & TRK_EVENT_INCOMPLETE ? "true" : "false");
    write_missing_sources(file, event->body);
    (void)fprintf(file, "],\"node_id\":%u", header->source_id);
    if (header->type == TRK_TYPE_RESULTS) {
        (void)fputs(",\"counts\":", file);
        struct trk_row row = trk_json_row(file, tools->count_columns);
        trk_put_counts(&row, tools, event->body);
        trk_row_end(&row);
    }
    if (header->type == TRK_TYPE_RESULTS && tools->put_event)
        tools->put_event(&(struct trk_row){.file = file, .columns = tools->event_columns}, event->body);
    tools->write_json(file, header->type, event->body);
    (void)fputs("}\n", file);
}

void trk_result_write_text(FILE *file, const struct trk_pipeline_tools *tools,
                           const struct trk_header *header, const struct trk_event *event)
{
    struct trk_result_record result = trk_result_of(event->body);
    const char *cause = trk_cause_text(tools, result);
    if (header->run != 0)
        (void)fprintf(file, "run %u section %u ", header->run, header->lumi_section);
    (void)fprintf(file, "event %" PRIu64 ": ", event->record.number);
    if (event->record.flags & TRK_EVENT_INCOMPLETE) {
        (void)fputs("incomplete (missing sources: ", file);
        write_missing_sources(file, event->body);
        (void)fputs("); ", file);
    }
    if (result.status != TRK_STATUS_OK)
        (void)fprintf(file, *cause ? "%s (%s); " : "%s%s; ", trk_status_name(result.status), cause);
    tools->write_text(file, header->type, event->body);
    (void)fputc('\n', file);
}
