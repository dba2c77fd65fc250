/* FRD, the raw files of CMS's filter farm: an optional file header, then events. An event is a header with
 * its run, section, number and checksum, then FED fragments end to end. Only a fragment's trailer has its
 * length, so the fragments are found from the back. */
#include <inttypes.h>
#include <pthread.h>
#include <zlib.h>

#include "reco/pixel/cms/fed_format.h"
#include "tools/pixel/pixel_tools.h"
#include "trackd/pixel.h"

#define FILE_MAGIC "RAW_"

enum {
    FIRST_VERSION = 2,
    LAST_VERSION = 6,
    VERSION_2_FEDS = 1024,
    MAX_HEADER_WORDS = 4 + VERSION_2_FEDS,
    MAX_EVENT_MIB = 256,
    FED_IDS = 4096,
};

struct event_header {
    uint32_t version, run, lumi_section, checksum;
    uint64_t number;
    uint64_t header_bytes, payload_bytes, padding_bytes;
};

struct frd {
    bool has_file_header;
    uint64_t events_announced, events_seen; /* of the last file header, and since it */
    uint64_t offset;
    struct trk_buffer bytes, fed_list;
};

static uint32_t crc_tables[8][256];

static void make_crc_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 1; bit <= 64; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78U : 0);
            if (bit % 8 == 0)
                crc_tables[bit / 8 - 1][byte] = crc;
        }
    }
}

/* Castagnoli's CRC, eight bytes at a time. Table n gives the effect of a byte that n others follow. */
uint32_t trk_crc32c(struct trk_bytes bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_crc_tables);
    uint32_t crc = UINT32_MAX;
    size_t done = 0;
    for (uint64_t word; done + sizeof word <= bytes.size; done += sizeof word) {
        memcpy(&word, bytes.data + done, sizeof word);
        word ^= crc;
        crc = 0;
        for (int i = 0; i < 8; i++)
            crc ^= crc_tables[7 - i][word >> 8 * i & 0xFF];
    }
    for (; done < bytes.size; done++)
        crc = crc >> 8 ^ crc_tables[0][(crc ^ bytes.data[done]) & 0xFF];
    return ~crc;
}

static bool peek_event_header(struct trk_input_file *file, struct event_header *header,
                              struct trk_error *error)
{
    static const uint32_t words_of_version[LAST_VERSION + 1] = {[2] = MAX_HEADER_WORDS, 7, 8, 6, 6};
    uint32_t words[MAX_HEADER_WORDS] = {0};
    const struct trk_bytes start = trk_input_file_peek(file, sizeof words);
    memcpy(words, start.data, start.size);
    *header = (struct event_header){words[0] & 0xFFFF, words[1], words[2], .number = words[3]};
    if (start.size >= sizeof *words && (header->version < FIRST_VERSION || header->version > LAST_VERSION))
        return trk_fail(error, "an event header of version %u; the known ones are %d to %d", header->version,
                        FIRST_VERSION, LAST_VERSION);
    if (start.size < sizeof *words || start.size < words_of_version[header->version] * sizeof *words)
        return trk_fail(error, "%s", trk_input_file_shortfall(file));

    const uint32_t count = words_of_version[header->version];
    const uint32_t *sizes = &words[header->version == 4 ? 5 : 4];
    header->header_bytes = count * sizeof *words;
    header->number |= header->version == 4 ? (uint64_t)words[4] << 32 : 0;
    for (int i = 0; i < (header->version == 2 ? VERSION_2_FEDS : 1); i++)
        header->payload_bytes += sizes[i];
    header->padding_bytes = header->version == 3 || header->version == 4 ? sizes[1] : 0;
    header->checksum = words[count - 1];
    return header->payload_bytes + header->padding_bytes <= (uint64_t)MAX_EVENT_MIB << 20 ||
           trk_fail(error, "an event of %" PRIu64 " bytes, more than the limit of %d MiB",
                    header->payload_bytes + header->padding_bytes, MAX_EVENT_MIB);
}

static bool checksum_is_right(const struct event_header *header, struct trk_bytes payload)
{
    if (header->version >= 5)
        return trk_crc32c(payload) == header->checksum;
    return header->version == 2 || adler32_z(1, payload.data, payload.size) == header->checksum;
}

/* Lists the fragments in the payload's order. False if their lengths do not add up to it. */
static bool list_fragments(struct trk_bytes payload, struct trk_buffer *list)
{
    list->size = 0;
    for (size_t end = payload.size; end > 0;) {
        uint64_t word = 0;
        if (end >= sizeof word)
            memcpy(&word, payload.data + end - sizeof word, sizeof word);
        struct trk_fed_record record = {.bytes = trk_fed_trailer_length(word) * sizeof word};
        if (record.bytes < 2 * sizeof word || record.bytes > end)
            return false;
        end -= record.bytes;
        memcpy(&word, payload.data + end, sizeof word);
        record.fed_id = trk_fed_header_source(word);
        if (!trk_buffer_append(list, &record, sizeof record))
            return false;
    }
    struct trk_fed_record *records = (struct trk_fed_record *)list->data;
    for (size_t low = 0, high = list->size / sizeof *records; low + 1 < high; low++) {
        const struct trk_fed_record last = records[--high];
        records[high] = records[low];
        records[low] = last;
    }
    return true;
}

/* Without a file header, the first word could also be the fragment count of a raw.bin. There a FED id and a
 * size would take the places of the run and the section. If those are possible, the first event decides. */
static bool is_frd(struct trk_input_file *file)
{
    struct event_header header;
    if (trk_file_starts_with(file, FILE_MAGIC "0"))
        return true;
    if (!peek_event_header(file, &header, &(struct trk_error){0}) ||
        trk_input_file_peek(file, 4).data[3] != 0)
        return false;
    if (header.run >= FED_IDS || header.lumi_section % sizeof(uint64_t) != 0)
        return true;
    const struct trk_bytes event = trk_input_file_peek(file, header.header_bytes + header.payload_bytes);
    const struct trk_bytes payload = {event.data + header.header_bytes, event.size - header.header_bytes};
    struct trk_buffer list = {0};
    const bool is_sound =
        payload.size > 0 && payload.size == header.payload_bytes &&
        (header.version == 2 ? list_fragments(payload, &list) : checksum_is_right(&header, payload));
    trk_buffer_free(&list);
    return is_sound;
}

static bool read_bytes(struct trk_file_reader *reader, uint64_t bytes, struct trk_error *error)
{
    struct frd *frd = reader->state;
    frd->bytes.size = 0;
    if (trk_input_file_append(&reader->file, bytes, &frd->bytes) < bytes)
        return trk_fail(error, "%s", trk_input_file_shortfall(&reader->file));
    frd->offset += bytes;
    return true;
}

static bool read_file_header(struct trk_file_reader *reader, struct trk_error *error)
{
    struct frd *frd = reader->state;
    struct {
        char magic[8];
        uint16_t header_bytes, version_1_events;
        uint32_t version_2_events;
    } header;
    const struct trk_bytes start = trk_input_file_peek(&reader->file, sizeof header);
    if (start.size < sizeof header)
        return trk_fail(error, "%s", trk_input_file_shortfall(&reader->file));
    memcpy(&header, start.data, sizeof header);
    const bool is_first_version = memcmp(header.magic, FILE_MAGIC "0001", sizeof header.magic) == 0;
    if (!is_first_version && memcmp(header.magic, FILE_MAGIC "0002", sizeof header.magic) != 0)
        return trk_fail(error, "a file header of an unknown version; the known ones are 1 and 2");
    if (header.header_bytes < (is_first_version ? 24 : 32))
        return trk_fail(error, "a file header of only %u bytes", header.header_bytes);
    frd->has_file_header = true;
    frd->events_announced = is_first_version ? header.version_1_events : header.version_2_events;
    frd->events_seen = 0;
    return read_bytes(reader, header.header_bytes, error);
}

static bool all_events_came(const struct frd *frd, struct trk_error *error)
{
    return !frd->has_file_header || frd->events_seen == frd->events_announced ||
           trk_fail(error, "the file header announces %" PRIu64 " events, but %" PRIu64 " follow it",
                    frd->events_announced, frd->events_seen);
}

static enum trk_read read_event(struct trk_file_reader *reader, struct trk_error *error)
{
    struct frd *frd = reader->state;
    struct event_header header;
    /* Files that were joined with cat have further file headers. */
    while (trk_file_starts_with(&reader->file, FILE_MAGIC))
        if (!all_events_came(frd, error) || !read_file_header(reader, error))
            return TRK_READ_FAILED;
    if (trk_input_file_ended(&reader->file))
        return all_events_came(frd, error) ? TRK_READ_END : TRK_READ_FAILED;
    if (!peek_event_header(&reader->file, &header, error) ||
        !read_bytes(reader, header.header_bytes + header.payload_bytes + header.padding_bytes, error))
        return TRK_READ_FAILED;
    frd->events_seen++;
    reader->header.run = header.run;
    reader->header.lumi_section = header.lumi_section;
    reader->record.number = header.number;

    const struct trk_bytes payload = {frd->bytes.data + header.header_bytes, header.payload_bytes};
    const bool checksum_holds = checksum_is_right(&header, payload);
    if (!checksum_holds || !list_fragments(payload, &frd->fed_list)) {
        trk_fail(error, "run %u, section %u, event %" PRIu64 " is left out: %s", header.run,
                 header.lumi_section, header.number,
                 checksum_holds ? "the lengths of its fragments do not add up" : "its checksum is wrong");
        return TRK_READ_DAMAGED;
    }
    return trk_append_fed_sections(&reader->body, trk_buffer_bytes(&frd->fed_list), payload, error)
               ? TRK_READ_EVENT
               : TRK_READ_FAILED;
}

static enum trk_read next_event(struct trk_file_reader *reader, struct trk_error *error)
{
    const enum trk_read status = read_event(reader, error);
    if (status == TRK_READ_FAILED)
        trk_fail(error, "FRD file, at byte %" PRIu64 ": %s", ((struct frd *)reader->state)->offset,
                 error->text);
    return status;
}

static void close_frd(void *state)
{
    struct frd *frd = state;
    trk_buffer_free(&frd->bytes);
    trk_buffer_free(&frd->fed_list);
}

const struct trk_file_format trk_frd_format = {is_frd, .state_bytes = sizeof(struct frd), .next = next_event,
                                               .close = close_frd};

/* A streamer file opens with a message of code 1, its size in four bytes, and a version. In a raw.bin that
 * size would make an impossible count of fragments. */
static bool is_streamer_file(struct trk_input_file *file)
{
    const struct trk_bytes start = trk_input_file_peek(file, 64);
    return start.size > 5 && start.data[0] == 1 &&
           ((start.data[2] | start.data[3]) != 0 || memmem(start.data, start.size, "CMSSW_", 6));
}

const struct trk_file_format trk_streamer_format = {
    is_streamer_file, .refusal =
                          "this looks like a CMS streamer file, which trackctl does not read. Repack it "
                          "with CMSSW, and convert the result to FRD files with convertToRaw"};
