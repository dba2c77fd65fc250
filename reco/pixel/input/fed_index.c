#include "reco/pixel/input/fed_index.h"

struct indexer {
    const struct trk_conditions *conditions;
    const uint8_t *batch_input;
    struct trk_event_input *input;
    uint8_t place_of_fed[TRK_FEDS]; /* in the fragments, from 1 */
};

static void add_fragment(struct indexer *indexer, struct trk_fed_record record, const uint8_t *data)
{
    struct trk_event_input *input = indexer->input;
    const uint32_t fed = record.fed_id - TRK_FIRST_FED;
    if (record.bytes == 0)
        return;
    if (fed >= TRK_FEDS || !indexer->conditions->feds[fed].listed) {
        input->ignored_fragments++;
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
        }
    }
    return decoded == TRK_DECODE_END && !list.records;
}

void trk_pixel_index_event(const struct trk_pixel_parameters *params, const struct trk_batch *batch,
                           uint32_t event, struct trk_event_input *input)
{
    struct indexer indexer = {&params->conditions, batch->input, input, {0}};
    input->offset = (uint32_t)(batch->events[event].offset / sizeof(uint64_t));
    input->status = input->cause = 0;
    input->words = input->ignored_fragments = input->fragment_count = 0;
    const struct trk_bytes body = {batch->input + batch->events[event].offset, batch->events[event].bytes};
    if (!add_sections(&indexer, body)) {
        input->status = TRK_STATUS_MALFORMED;
        input->ignored_fragments = input->fragment_count = 0;
    }
    for (uint32_t i = 0; i < input->fragment_count; i++)
        input->words += 2 * input->fragments[i].length;
    if (input->words > params->settings.limits.words) {
        input->status = TRK_STATUS_OVER_LIMIT;
        input->cause = TRK_LIMIT_WORDS;
        input->fragment_count = 0;
    }
}
