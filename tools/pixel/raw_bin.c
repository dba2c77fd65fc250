#include <errno.h>
#include <string.h>

#include "tools/files/results.h"
#include "tools/files/stream_read.h"
#include "tools/pixel/pixel_tools.h"
#include "trackd/pixel.h"

enum {
    MAX_FRAGMENTS = 65536, /* FED ids have 12 bits, so only a file of another kind comes near this */
};

static bool read_exactly(FILE *file, void *data, size_t bytes, struct trk_error *error)
{
    if (fread(data, 1, bytes, file) == bytes)
        return true;
    return trk_fail(error, "%s", ferror(file) ? strerror(errno) : "the file ends too soon");
}

static bool read_fragment(FILE *file, struct trk_buffer *list, struct trk_buffer *data,
                          struct trk_error *error)
{
    struct trk_fed_record record;
    if (!read_exactly(file, &record, sizeof record, error))
        return false;
    if (record.bytes % sizeof(uint64_t) != 0)
        return trk_fail(error, "FED %u has %u bytes, which is not a multiple of 8", record.fed_id,
                        record.bytes);
    if (trk_stream_read(file, record.bytes, data, error) != TRK_READ_EVENT)
        return trk_fail(error, "FED %u should have %u bytes, but %s", record.fed_id, record.bytes,
                        error->text);
    return trk_buffer_append(list, &record, sizeof record) || trk_fail(error, "out of memory");
}

static bool read_event(FILE *file, struct trk_buffer *body, struct trk_error *error)
{
    uint32_t count;
    if (!read_exactly(file, &count, sizeof count, error))
        return false;
    if (count > MAX_FRAGMENTS)
        return trk_fail(error, "it claims %u fragments, more than the limit of %d; is this a raw.bin?", count,
                        MAX_FRAGMENTS);
    struct trk_buffer list = {0};
    struct trk_buffer data = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++)
        ok = read_fragment(file, &list, &data, error) ||
             trk_fail(error, "fragment %u of %u: %s", i + 1, count, error->text);
    if (ok && !(trk_buffer_append_section(body, TRK_SECTION_FED_LIST, sizeof(struct trk_fed_record), count,
                                          list.data) &&
                trk_buffer_append_section(body, TRK_SECTION_FED_DATA, sizeof(uint64_t),
                                          data.size / sizeof(uint64_t), data.data)))
        ok = trk_fail(error, "out of memory");
    trk_buffer_free(&list);
    trk_buffer_free(&data);
    return ok;
}

enum trk_read trk_raw_bin_read(FILE *file, struct trk_buffer *body, struct trk_error *error)
{
    int first = fgetc(file);
    if (first == EOF && !ferror(file))
        return TRK_READ_END;
    (void)ungetc(first, file);
    return read_event(file, body, error) ? TRK_READ_EVENT : TRK_READ_FAILED;
}

void trk_raw_bin_write(FILE *file, struct trk_bytes body)
{
    const struct trk_section list = trk_section_or_empty(body, TRK_SECTION_FED_LIST);
    const struct trk_section data = trk_section_or_empty(body, TRK_SECTION_FED_DATA);
    uint32_t count = (uint32_t)list.record_count;
    (void)fwrite(&count, sizeof count, 1, file);
    struct trk_fed_record record;
    for (uint64_t i = 0, offset = 0; trk_section_read(&list, i, &record, sizeof record); i++) {
        (void)fwrite(&record, sizeof record, 1, file);
        (void)fwrite(data.records + offset, 1, record.bytes, file);
        offset += record.bytes;
    }
}
