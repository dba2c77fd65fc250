#include "tools/files/message_file.h"

#include <inttypes.h>

#include "trackd/recording.h"

enum {
    MAX_MESSAGE_GIB = 4
};

enum trk_read trk_message_file_fail(struct trk_message_file *reader, const char *why)
{
    trk_fail(&reader->fault, "at byte %" PRIu64 ": %s", reader->offset, why);
    return TRK_READ_FAILED;
}

/* Reads on until `message` has this many bytes. */
static enum trk_read fill(struct trk_message_file *reader, uint64_t bytes)
{
    struct trk_buffer *message = &reader->message;
    if (bytes > message->size)
        trk_input_file_append(reader->file, bytes - message->size, message);
    if (message->size >= bytes)
        return TRK_READ_EVENT;
    if (reader->file->failure)
        return trk_message_file_fail(reader, reader->file->failure);
    reader->cut_short = message->size > 0;
    return TRK_READ_END;
}

/* Later versions may have longer headers. If one holds the start of a message, its length is damaged. */
static bool covers_a_message(const struct trk_message_file *reader, size_t known_bytes)
{
    const uint32_t magic = TRK_WIRE_MAGIC;
    return memmem(reader->message.data + known_bytes, reader->message.size - known_bytes, &magic,
                  sizeof magic);
}

enum trk_read trk_message_file_start(struct trk_message_file *reader)
{
    struct trk_recording_header header = {.header_bytes = sizeof header};
    enum trk_recording_outcome decoded = TRK_RECORDING_CUT_SHORT;
    while (decoded == TRK_RECORDING_CUT_SHORT && header.header_bytes <= UINT16_MAX) {
        enum trk_read status = fill(reader, header.header_bytes);
        if (status == TRK_READ_END && reader->message.size > sizeof header)
            break;
        if (status != TRK_READ_EVENT)
            return status;
        struct trk_bytes bytes = trk_buffer_bytes(&reader->message);
        decoded = trk_recording_open(&bytes, &header);
    }
    if (decoded == TRK_RECORDING_CUT_SHORT ||
        (decoded == TRK_RECORDING_OK && covers_a_message(reader, sizeof header)))
        return trk_message_file_fail(reader, "the length of the recording's header is damaged");
    return decoded == TRK_RECORDING_OK ? TRK_READ_EVENT
                                       : trk_message_file_fail(reader, trk_recording_text(decoded));
}

/* Reads one section at a time, and only if it fits the message. So one damaged length is noticed at once,
 * and is not taken for a file that was cut short. */
static enum trk_read read_sections(struct trk_message_file *reader, uint64_t message_bytes)
{
    const struct trk_buffer *message = &reader->message;
    enum trk_read status = fill(reader, reader->header.header_bytes);
    if (covers_a_message(reader, sizeof reader->header) ||
        (status == TRK_READ_END && message->size > sizeof reader->header))
        return trk_message_file_fail(reader, trk_decode_text(TRK_DECODE_BAD_HEADER_LENGTH));
    while (status == TRK_READ_EVENT && message->size < message_bytes) {
        struct trk_section_header section;
        const size_t start = message->size;
        status = fill(reader, start + sizeof section);
        if (status != TRK_READ_EVENT)
            return status;
        memcpy(&section, message->data + start, sizeof section);
        /* The next message's header fails here too: read as a section, it has over 2^32 records. */
        if (section.record_count > UINT32_MAX ||
            trk_section_bytes(section.record_bytes, section.record_count) > message_bytes - start)
            return trk_message_file_fail(reader,
                                         "the length of this message disagrees with those of its sections");
        status = fill(reader, start + trk_section_bytes(section.record_bytes, section.record_count));
    }
    return status;
}

enum trk_read trk_message_file_next(struct trk_message_file *reader)
{
    struct trk_header *header = &reader->header;
    reader->offset += reader->message.size;
    reader->message.size = 0;
    enum trk_read status = fill(reader, sizeof *header);
    if (status != TRK_READ_EVENT)
        return status;
    enum trk_decode decoded =
        trk_message_decode(trk_buffer_bytes(&reader->message), header, &reader->payload);
    if (decoded == TRK_DECODE_BAD_MAGIC || decoded == TRK_DECODE_BAD_VERSION)
        return trk_message_file_fail(reader, trk_decode_text(decoded));
    if (header->payload_bytes > (uint64_t)MAX_MESSAGE_GIB << 30 ||
        (header->payload_bytes | header->header_bytes) % TRK_WIRE_ALIGNMENT != 0)
        return trk_message_file_fail(reader, "the length of this message is over 4 GiB, or no multiple of 8");
    status = read_sections(reader, header->header_bytes + header->payload_bytes);
    if (status != TRK_READ_EVENT)
        return status;
    decoded = trk_message_decode(trk_buffer_bytes(&reader->message), header, &reader->payload);
    return decoded == TRK_DECODE_OK ? TRK_READ_EVENT
                                    : trk_message_file_fail(reader, trk_decode_text(decoded));
}

bool trk_message_file_open(struct trk_message_file *reader, struct trk_input_file *file, const char *path,
                           struct trk_error *error)
{
    reader->file = file;
    if (!trk_input_file_open(file, path, error))
        return false;
    if (!trk_file_starts_with(file, TRK_RECORDING_MAGIC))
        return trk_fail(error, "%s is not a recording", path);
    return trk_message_file_start(reader) != TRK_READ_FAILED ||
           trk_fail(error, "%s: %s", path, reader->fault.text);
}

void trk_message_file_close(struct trk_message_file *reader)
{
    if (reader->file)
        trk_input_file_close(reader->file);
    trk_buffer_free(&reader->message);
}
