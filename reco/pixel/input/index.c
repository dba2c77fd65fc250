#include "reco/pixel/input/index.h"

struct indexer {
    const struct trk_conditions *conditions;
    const uint8_t *batch_input;
    struct trk_event_input *input;
    uint32_t kinds;                 /* a bit for each enum trk_input_kind that has data */
    uint8_t place_of_fed[TRK_FEDS]; /* in the fragments, from 1 */
};

static void add_fragment(struct indexer *indexer, struct trk_fed_record record, const uint8_t *data)
{
    struct trk_event_input *input = indexer->input;
    const uint32_t fed = record.fed_id - TRK_FIRST_FED;
    if (record.bytes == 0)
        return;
    indexer->kinds |= 1U << TRK_INPUT_FRAGMENTS;
    if (fed >= TRK_FEDS || !indexer->conditions->feds[fed].listed) {
        input->ignored_fragments++;
    } else if (input->section_count > 0) {
        return; /* the event is refused */
    } else if (indexer->place_of_fed[fed] != 0) {
        /* Preferring either copy would make the result depend on their order. */
        input->fragments[indexer->place_of_fed[fed] - 1].length = 0;
    } else {
        input->fragments[input->fragment_count++] =
            (struct trk_fed_fragment){(uint32_t)((data - indexer->batch_input) / sizeof(uint64_t)),
                                      record.bytes / sizeof(uint64_t), record.fed_id};
        indexer->place_of_fed[fed] = (uint8_t)input->fragment_count;
    }
}

static bool add_fragments(struct indexer *indexer, const struct trk_section *list,
                          const struct trk_section *data)
{
    struct trk_fed_record record;
    if (list->record_bytes < sizeof record || data->record_bytes != sizeof(uint64_t))
        return false;
    const uint64_t data_bytes = data->record_count * sizeof(uint64_t);
    uint64_t used_bytes = 0;
    for (uint64_t i = 0; i < list->record_count; i++) {
        memcpy(&record, list->records + i * list->record_bytes, sizeof record);
        if (record.bytes % sizeof(uint64_t) != 0 || record.bytes > data_bytes - used_bytes)
            return false;
        add_fragment(indexer, record, data->records + used_bytes);
        used_bytes += record.bytes;
    }
    return used_bytes == data_bytes;
}

static bool add_records(struct indexer *indexer, const struct trk_section *section)
{
    struct trk_event_input *input = indexer->input;
    const bool is_digis = section->type == TRK_SECTION_DIGIS;
    if (section->record_bytes % sizeof(uint32_t) != 0 ||
        section->record_bytes <
            (is_digis ? sizeof(struct trk_digi_record) : sizeof(struct trk_space_point_record)))
        return false;
    if (section->record_count == 0)
        return true;
    input->kind = is_digis ? TRK_INPUT_DIGIS : TRK_INPUT_POINTS;
    indexer->kinds |= 1U << input->kind;
    input->words += (uint32_t)section->record_count;
    if (input->fragment_count == 0 && input->section_count++ < TRK_MAX_RECORD_SECTIONS)
        input->sections[input->section_count - 1] = (struct trk_record_section){
            (uint32_t)((section->records - indexer->batch_input) / sizeof(uint32_t)),
            section->record_bytes / sizeof(uint32_t), (uint32_t)section->record_count};
    return true;
}

static bool add_sections(struct indexer *indexer, struct trk_bytes body)
{
    struct trk_section section, list = {0};
    enum trk_decode decoded;
    while ((decoded = trk_next_section(&body, &section)) == TRK_DECODE_OK) {
        if (section.type == TRK_SECTION_FED_LIST) {
            if (list.records)
                return false;
            list = section;
        } else if (section.type == TRK_SECTION_FED_DATA) {
            if (!list.records || !add_fragments(indexer, &list, &section))
                return false;
            list.records = NULL;
        } else if ((section.type == TRK_SECTION_DIGIS || section.type == TRK_SECTION_SPACE_POINTS) &&
                   !add_records(indexer, &section)) {
            return false;
        }
    }
    return decoded == TRK_DECODE_END && !list.records;
}

static void refuse(struct trk_event_input *input, uint16_t status, uint16_t cause)
{
    input->status = status;
    input->cause = cause;
    input->kind = TRK_INPUT_FRAGMENTS;
    input->fragment_count = input->section_count = 0;
}

static void refuse_as_malformed(struct trk_event_input *input, uint16_t cause)
{
    refuse(input, TRK_STATUS_MALFORMED, cause);
    input->words = input->ignored_fragments = 0;
}

void trk_pixel_index_event(const struct trk_pixel_parameters *params, const struct trk_batch *batch,
                           uint32_t event, struct trk_event_input *input)
{
    struct indexer indexer = {.conditions = &params->conditions, .batch_input = batch->input, .input = input};
    memset(input, 0, offsetof(struct trk_event_input, fragments));
    input->offset = (uint32_t)(batch->events[event].offset / sizeof(uint64_t));
    if (!add_sections(&indexer, trk_batch_raw(batch, event)))
        refuse_as_malformed(input, 0);
    else if (indexer.kinds & (indexer.kinds - 1))
        refuse_as_malformed(input, TRK_MALFORMED_MIXED_INPUTS);
    else if (input->section_count > TRK_MAX_RECORD_SECTIONS)
        refuse_as_malformed(input, TRK_MALFORMED_SECTIONS);
    else if (input->ignored_fragments > 0 && input->fragment_count == 0)
        refuse(input, TRK_STATUS_MALFORMED, TRK_MALFORMED_NO_KNOWN_FED);
    for (uint32_t i = 0; i < input->fragment_count; i++)
        input->words += 2 * input->fragments[i].length;
    if (input->words > params->settings.limits.words)
        refuse(input, TRK_STATUS_OVER_LIMIT, TRK_LIMIT_WORDS);
}
