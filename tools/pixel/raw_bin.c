/* raw.bin holds, for each event, a count of fragments and then each one's FED id, size and bytes. */
#include <inttypes.h>

#include "tools/files/results.h"
#include "tools/pixel/pixel_tools.h"
#include "trackd/pixel.h"

enum {
    MAX_FRAGMENTS = 65536, /* FED ids have 12 bits, so only a file of another kind comes near this */
    MAX_EVENT_MIB = 256,
};

struct raw_bin {
    struct trk_buffer list, data;
};

bool trk_append_fed_sections(struct trk_buffer *body, struct trk_bytes list, struct trk_bytes data,
                             struct trk_error *error)
{
    return (trk_buffer_append_section(body, TRK_SECTION_FED_LIST, sizeof(struct trk_fed_record),
                                      list.size / sizeof(struct trk_fed_record), list.data) &&
            trk_buffer_append_section(body, TRK_SECTION_FED_DATA, sizeof(uint64_t),
                                      data.size / sizeof(uint64_t), data.data)) ||
           trk_fail(error, "out of memory");
}

static bool read_exactly(struct trk_input_file *file, void *data, size_t bytes, struct trk_error *error)
{
    return trk_input_file_read(file, data, bytes) == bytes ||
           trk_fail(error, "%s", trk_input_file_shortfall(file));
}

static bool read_fragment(struct trk_input_file *file, struct raw_bin *event, struct trk_error *error)
{
    struct trk_fed_record record;
    if (!read_exactly(file, &record, sizeof record, error))
        return false;
    if (record.bytes % sizeof(uint64_t) != 0)
        return trk_fail(error, "FED %u has %u bytes, which is not a multiple of 8", record.fed_id,
                        record.bytes);
    if (event->data.size + record.bytes > (size_t)MAX_EVENT_MIB << 20)
        return trk_fail(error, "FED %u claims %u bytes, and an event may have at most %d MiB", record.fed_id,
                        record.bytes, MAX_EVENT_MIB);
    if (trk_input_file_append(file, record.bytes, &event->data) < record.bytes)
        return trk_fail(error, "FED %u should have %u bytes, but %s", record.fed_id, record.bytes,
                        trk_input_file_shortfall(file));
    return trk_buffer_append(&event->list, &record, sizeof record) || trk_fail(error, "out of memory");
}

static bool read_event(struct trk_file_reader *reader, struct trk_error *error)
{
    struct raw_bin *event = reader->state;
    uint32_t count;
    if (!read_exactly(&reader->file, &count, sizeof count, error))
        return false;
    if (count > MAX_FRAGMENTS && reader->record.number == 1)
        return trk_fail(error,
                        "this is no raw.bin, FRD file, table or recording; see 'trackctl reco --help'");
    if (count > MAX_FRAGMENTS)
        return trk_fail(error, "it claims %u fragments, more than the limit of %d", count, MAX_FRAGMENTS);
    event->list.size = event->data.size = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!read_fragment(&reader->file, event, error))
            return trk_fail(error, "fragment %u of %u: %s", i + 1, count, error->text);
    return trk_append_fed_sections(&reader->body, trk_buffer_bytes(&event->list),
                                   trk_buffer_bytes(&event->data), error);
}

static enum trk_read next_event(struct trk_file_reader *reader, struct trk_error *error)
{
    if (trk_input_file_ended(&reader->file))
        return TRK_READ_END;
    if (read_event(reader, error))
        return TRK_READ_EVENT;
    trk_fail(error, "event %" PRIu64 ": %s", reader->record.number, error->text);
    return TRK_READ_FAILED;
}

static void close_raw_bin(void *state)
{
    struct raw_bin *event = state;
    trk_buffer_free(&event->list);
    trk_buffer_free(&event->data);
}

const struct trk_file_format trk_raw_bin_format = {
    .state_bytes = sizeof(struct raw_bin), .next = next_event, .close = close_raw_bin};

bool trk_raw_bin_write(FILE *file, struct trk_bytes body)
{
    const struct trk_section list = trk_section_or_empty(body, TRK_SECTION_FED_LIST);
    const struct trk_section data = trk_section_or_empty(body, TRK_SECTION_FED_DATA);
    if (list.type != TRK_SECTION_FED_LIST)
        return false;
    uint32_t count = (uint32_t)list.record_count;
    (void)fwrite(&count, sizeof count, 1, file);
    struct trk_fed_record record;
    for (uint64_t i = 0, offset = 0; trk_section_read(&list, i, &record, sizeof record); i++) {
        (void)fwrite(&record, sizeof record, 1, file);
        (void)fwrite(data.records + offset, 1, record.bytes, file);
        offset += record.bytes;
    }
    return true;
}
