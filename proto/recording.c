#include "trackd/recording.h"

#include <string.h>

const char *trk_recording_text(enum trk_recording_outcome outcome)
{
    switch (outcome) {
    case TRK_RECORDING_OK:
        return "well formed";
    case TRK_RECORDING_END:
        return "nothing more to read";
    case TRK_RECORDING_CUT_SHORT:
        return "the recording is cut short";
    case TRK_RECORDING_BAD_MAGIC:
        return "not a trackd recording";
    case TRK_RECORDING_BAD_VERSION:
        return "unknown recording version";
    case TRK_RECORDING_CORRUPT:
        return "the recording is corrupt";
    }
    return "unknown outcome";
}

struct trk_recording_header trk_recording_header(uint64_t created_ns)
{
    struct trk_recording_header header = {
        .version = TRK_RECORDING_VERSION, .header_bytes = sizeof header, .created_ns = created_ns};
    memcpy(header.magic, TRK_RECORDING_MAGIC, sizeof header.magic);
    return header;
}

enum trk_recording_outcome trk_recording_open(struct trk_bytes *rest, struct trk_recording_header *header)
{
    if (rest->size < sizeof header->magic ||
        memcmp(rest->data, TRK_RECORDING_MAGIC, sizeof header->magic) != 0)
        return TRK_RECORDING_BAD_MAGIC;
    if (rest->size < sizeof *header)
        return TRK_RECORDING_CUT_SHORT;
    memcpy(header, rest->data, sizeof *header);
    if (header->version != TRK_RECORDING_VERSION)
        return TRK_RECORDING_BAD_VERSION;
    if (header->header_bytes < sizeof *header || header->header_bytes % TRK_WIRE_ALIGNMENT != 0)
        return TRK_RECORDING_CORRUPT;
    if (header->header_bytes > rest->size)
        return TRK_RECORDING_CUT_SHORT;
    *rest = (struct trk_bytes){rest->data + header->header_bytes, rest->size - header->header_bytes};
    return TRK_RECORDING_OK;
}

enum trk_recording_outcome trk_recording_next(struct trk_bytes *rest, struct trk_bytes *message)
{
    struct trk_header header;
    struct trk_bytes payload;
    if (rest->size == 0)
        return TRK_RECORDING_END;
    if (rest->size < sizeof header)
        return TRK_RECORDING_CUT_SHORT;
    memcpy(&header, rest->data, sizeof header);
    if (header.magic != TRK_WIRE_MAGIC)
        return TRK_RECORDING_CORRUPT;
    if (header.header_bytes > rest->size || header.payload_bytes > rest->size - header.header_bytes)
        return TRK_RECORDING_CUT_SHORT;
    *message = (struct trk_bytes){rest->data, header.header_bytes + header.payload_bytes};
    if (trk_message_decode(*message, &header, &payload) != TRK_DECODE_OK)
        return TRK_RECORDING_CORRUPT;
    *rest = (struct trk_bytes){rest->data + message->size, rest->size - message->size};
    return TRK_RECORDING_OK;
}
