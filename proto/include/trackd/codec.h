/* Reads and writes messages. Nothing here allocates, and no input needs to be aligned. */
#ifndef TRACKD_CODEC_H
#define TRACKD_CODEC_H

#include <stdbool.h>
#include <stddef.h>

#include "trackd/wire.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A view of bytes that the caller owns. */
struct trk_bytes {
    const uint8_t *data;
    size_t size;
};

enum trk_decode {
    TRK_DECODE_OK = 0,
    TRK_DECODE_END, /* no more sections or events; not a fault */
    TRK_DECODE_SHORT_HEADER,
    TRK_DECODE_BAD_MAGIC,
    TRK_DECODE_BAD_VERSION,
    TRK_DECODE_BAD_HEADER_LENGTH,
    TRK_DECODE_BAD_PAYLOAD_LENGTH,
    TRK_DECODE_BAD_SECTION_LENGTH,
    TRK_DECODE_BAD_EVENT,
};

struct trk_section {
    uint32_t type;
    uint32_t record_bytes;
    uint64_t record_count;
    const uint8_t *records;
};

struct trk_event {
    struct trk_event_record record;
    struct trk_bytes body; /* whole sections */
};

const char *trk_decode_text(enum trk_decode outcome);

/* Checks the header and the length of every section, so that walking the payload cannot fail afterwards. */
enum trk_decode trk_message_decode(struct trk_bytes message, struct trk_header *header,
                                   struct trk_bytes *payload);

/* Each takes one item off the front of *rest. trk_next_event skips sections that precede the first event. */
enum trk_decode trk_next_section(struct trk_bytes *rest, struct trk_section *section);
enum trk_decode trk_next_event(struct trk_bytes *rest, struct trk_event *event);

bool trk_find_section(struct trk_bytes sections, uint32_t type, struct trk_section *section);

/* Copies one record: fields that the reader does not know are skipped, those the writer lacked are zero.
 * False if there is no such record. */
bool trk_section_read(const struct trk_section *section, uint64_t index, void *record, size_t record_bytes);

/* Appends to the caller's buffer. Past `capacity` nothing is written but `size` still grows, so a writer
 * without a buffer measures a message. */
struct trk_writer {
    uint8_t *data;
    size_t capacity;
    size_t size;
};

/* Starts a message at the front of the buffer; sets magic, version and both lengths itself. */
void trk_write_header(struct trk_writer *writer, const struct trk_header *header);
void trk_write_section(struct trk_writer *writer, uint32_t type, uint32_t record_bytes, uint64_t record_count,
                       const void *records);
/* An EVENT section, then the body, which is made of whole sections. */
void trk_write_event(struct trk_writer *writer, const struct trk_event_record *record, struct trk_bytes body);
void trk_write_bytes(struct trk_writer *writer, struct trk_bytes bytes);
/* Stores the payload length in the header. False if the message did not fit. */
bool trk_finish_message(struct trk_writer *writer);

/* Bytes that a section takes, header and padding included. */
size_t trk_section_bytes(uint32_t record_bytes, uint64_t record_count);

#ifdef __cplusplus
}
#endif
#endif
