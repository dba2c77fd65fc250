#include "trackd/codec.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are copied as they lie in memory");

const char *trk_decode_text(enum trk_decode outcome)
{
    switch (outcome) {
    case TRK_DECODE_OK:
        return "well formed";
    case TRK_DECODE_END:
        return "nothing more to read";
    case TRK_DECODE_SHORT_HEADER:
        return "shorter than a message header";
    case TRK_DECODE_BAD_MAGIC:
        return "not a trackd message (wrong magic number)";
    case TRK_DECODE_BAD_VERSION:
        return "unknown protocol version";
    case TRK_DECODE_BAD_HEADER_LENGTH:
        return "impossible header length";
    case TRK_DECODE_BAD_PAYLOAD_LENGTH:
        return "the payload length is not that of the message";
    case TRK_DECODE_BAD_SECTION_LENGTH:
        return "a section runs past the end, or has records of no size";
    case TRK_DECODE_BAD_EVENT:
        return "an event section is not one whole record with a valid part number";
    }
    return "unknown outcome";
}

/* Another process may be writing to a message in shared memory. The barrier keeps the compiler from reading a
 * length from there again after it has been checked. */
static inline void read_once(void *copy, const void *original, size_t bytes)
{
    memcpy(copy, original, bytes);
    __asm__ volatile("" ::: "memory");
}

static void skip(struct trk_bytes *rest, size_t bytes)
{
    rest->data += bytes;
    rest->size -= bytes;
}

size_t trk_section_bytes(uint32_t record_bytes, uint64_t record_count)
{
    size_t units = (record_bytes * record_count + TRK_WIRE_ALIGNMENT - 1) / TRK_WIRE_ALIGNMENT;
    return sizeof(struct trk_section_header) + units * TRK_WIRE_ALIGNMENT;
}

enum trk_decode trk_next_section(struct trk_bytes *rest, struct trk_section *section)
{
    struct trk_section_header header;
    if (rest->size == 0)
        return TRK_DECODE_END;
    if (rest->size < sizeof header)
        return TRK_DECODE_BAD_SECTION_LENGTH;
    read_once(&header, rest->data, sizeof header);
    if (header.record_bytes == 0 || header.record_count > rest->size / header.record_bytes)
        return TRK_DECODE_BAD_SECTION_LENGTH;
    size_t bytes = trk_section_bytes(header.record_bytes, header.record_count);
    if (bytes > rest->size)
        return TRK_DECODE_BAD_SECTION_LENGTH;
    *section = (struct trk_section){header.type, header.record_bytes, header.record_count,
                                    rest->data + sizeof header};
    skip(rest, bytes);
    return TRK_DECODE_OK;
}

bool trk_section_read(const struct trk_section *section, uint64_t index, void *record, size_t record_bytes)
{
    if (index >= section->record_count)
        return false;
    size_t common_bytes = record_bytes < section->record_bytes ? record_bytes : section->record_bytes;
    memcpy(record, section->records + index * section->record_bytes, common_bytes);
    memset((uint8_t *)record + common_bytes, 0, record_bytes - common_bytes);
    return true;
}

bool trk_find_section(struct trk_bytes sections, uint32_t type, struct trk_section *section)
{
    while (trk_next_section(&sections, section) == TRK_DECODE_OK)
        if (section->type == type)
            return true;
    return false;
}

enum trk_decode trk_next_event(struct trk_bytes *rest, struct trk_event *event)
{
    struct trk_section section;
    enum trk_decode outcome;
    do {
        outcome = trk_next_section(rest, &section);
        if (outcome != TRK_DECODE_OK)
            return outcome;
    } while (section.type != TRK_SECTION_EVENT);
    if (section.record_count != 1 || section.record_bytes < sizeof event->record)
        return TRK_DECODE_BAD_EVENT;
    read_once(&event->record, section.records, sizeof event->record);
    if (event->record.part >= event->record.part_count)
        return TRK_DECODE_BAD_EVENT;

    event->body.data = rest->data;
    struct trk_bytes ahead = *rest;
    while ((outcome = trk_next_section(&ahead, &section)) == TRK_DECODE_OK &&
           section.type != TRK_SECTION_EVENT)
        *rest = ahead;
    event->body.size = (size_t)(rest->data - event->body.data);
    return outcome == TRK_DECODE_END ? TRK_DECODE_OK : outcome;
}

enum trk_decode trk_message_decode(struct trk_bytes message, struct trk_header *header,
                                   struct trk_bytes *payload)
{
    if (message.size < sizeof *header)
        return TRK_DECODE_SHORT_HEADER;
    read_once(header, message.data, sizeof *header);
    if (header->magic != TRK_WIRE_MAGIC)
        return TRK_DECODE_BAD_MAGIC;
    if (header->version != TRK_WIRE_VERSION)
        return TRK_DECODE_BAD_VERSION;
    if (header->header_bytes < sizeof *header || header->header_bytes > message.size ||
        header->header_bytes % TRK_WIRE_ALIGNMENT != 0)
        return TRK_DECODE_BAD_HEADER_LENGTH;
    skip(&message, header->header_bytes);
    if (header->payload_bytes != message.size)
        return TRK_DECODE_BAD_PAYLOAD_LENGTH;
    *payload = message;

    struct trk_event event;
    enum trk_decode outcome;
    do
        outcome = trk_next_event(&message, &event);
    while (outcome == TRK_DECODE_OK);
    return outcome == TRK_DECODE_END ? TRK_DECODE_OK : outcome;
}

static void append(struct trk_writer *writer, const void *data, size_t bytes)
{
    if (bytes > 0 && writer->size <= writer->capacity && bytes <= writer->capacity - writer->size)
        memcpy(writer->data + writer->size, data, bytes);
    writer->size += bytes;
}

void trk_write_bytes(struct trk_writer *writer, struct trk_bytes bytes)
{
    append(writer, bytes.data, bytes.size);
}

void trk_write_header(struct trk_writer *writer, const struct trk_header *header)
{
    struct trk_header complete = *header;
    complete.magic = TRK_WIRE_MAGIC;
    complete.version = TRK_WIRE_VERSION;
    complete.header_bytes = sizeof complete;
    complete.payload_bytes = 0;
    writer->size = 0;
    append(writer, &complete, sizeof complete);
}

void trk_write_section(struct trk_writer *writer, uint32_t type, uint32_t record_bytes, uint64_t record_count,
                       const void *records)
{
    static const uint8_t padding[TRK_WIRE_ALIGNMENT];
    struct trk_section_header header = {type, record_bytes, record_count};
    size_t end = writer->size + trk_section_bytes(record_bytes, record_count);
    append(writer, &header, sizeof header);
    append(writer, records, record_bytes * record_count);
    append(writer, padding, end - writer->size);
}

void trk_write_event(struct trk_writer *writer, const struct trk_event_record *record, struct trk_bytes body)
{
    trk_write_section(writer, TRK_SECTION_EVENT, sizeof *record, 1, record);
    trk_write_bytes(writer, body);
}

bool trk_finish_message(struct trk_writer *writer)
{
    if (writer->size > writer->capacity || writer->size < sizeof(struct trk_header))
        return false;
    uint64_t payload_bytes = writer->size - sizeof(struct trk_header);
    memcpy(writer->data + offsetof(struct trk_header, payload_bytes), &payload_bytes, sizeof payload_bytes);
    return true;
}
