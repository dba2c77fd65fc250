#include "tools/files/recording_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/files/stream_read.h"
#include "trackd/recording.h"

/* An event waits for further pieces until this many later events, or bytes of them, have been read. */
enum {
    WINDOW_EVENTS = 1024,
    WINDOW_BYTES = 256 << 20,
};

struct piece {
    uint32_t source_id;
    uint16_t part, part_count;
    size_t offset, bytes;
};

struct waiting_event {
    struct trk_header header;
    struct trk_event_record record;
    struct trk_buffer pieces, bodies;
};

struct trk_recording_reader {
    FILE *stream;
    uint64_t offset; /* of the next message */
    uint16_t pipeline;
    struct trk_buffer message;
    struct trk_header header;
    struct trk_bytes payload; /* the unread rest of the message */
    enum trk_read state;
    struct trk_error fault;
    bool cut_short;
    struct waiting_event window[WINDOW_EVENTS]; /* a ring */
    size_t oldest, count, bytes;
};

static enum trk_read fail_at_offset(struct trk_recording_reader *reader, const char *why)
{
    trk_fail(&reader->fault, "at byte %" PRIu64 ": %s", reader->offset, why);
    return TRK_READ_FAILED;
}

/* Reads on until `message` has this many bytes. */
static enum trk_read fill(struct trk_recording_reader *reader, uint64_t bytes)
{
    struct trk_buffer *message = &reader->message;
    enum trk_read status = trk_stream_read(reader->stream, bytes > message->size ? bytes - message->size : 0,
                                           message, &reader->fault);
    reader->cut_short = status == TRK_READ_END && message->size > 0;
    return status;
}

static enum trk_read read_file_header(struct trk_recording_reader *reader)
{
    struct trk_recording_header header = {.header_bytes = sizeof header};
    enum trk_recording_outcome decoded = TRK_RECORDING_CUT_SHORT;
    while (decoded == TRK_RECORDING_CUT_SHORT) {
        enum trk_read status = fill(reader, header.header_bytes);
        if (status != TRK_READ_EVENT)
            return status;
        struct trk_bytes bytes = trk_buffer_bytes(&reader->message);
        decoded = trk_recording_open(&bytes, &header);
    }
    if (decoded != TRK_RECORDING_OK)
        return fail_at_offset(reader, trk_recording_text(decoded));
    return TRK_READ_EVENT;
}

static enum trk_read read_message(struct trk_recording_reader *reader)
{
    struct trk_header *header = &reader->header;
    reader->offset += reader->message.size;
    reader->message.size = 0;
    enum trk_read status = fill(reader, sizeof *header);
    if (status != TRK_READ_EVENT)
        return status;
    memcpy(header, reader->message.data, sizeof *header);
    if (header->magic == TRK_WIRE_MAGIC && header->payload_bytes < INT64_MAX)
        status = fill(reader, header->header_bytes + header->payload_bytes);
    if (status != TRK_READ_EVENT)
        return status;
    enum trk_decode decoded =
        trk_message_decode(trk_buffer_bytes(&reader->message), header, &reader->payload);
    return decoded == TRK_DECODE_OK ? TRK_READ_EVENT : fail_at_offset(reader, trk_decode_text(decoded));
}

static enum trk_read read_raw_message(struct trk_recording_reader *reader)
{
    do {
        enum trk_read status = read_message(reader);
        if (status != TRK_READ_EVENT)
            return status;
    } while (reader->header.type != TRK_TYPE_RAW);
    if (reader->pipeline != 0 && reader->pipeline != reader->header.pipeline)
        return fail_at_offset(reader, "this message is for another pipeline than those before it");
    reader->pipeline = reader->header.pipeline;
    return TRK_READ_EVENT;
}

struct trk_recording_reader *trk_recording_reader_open(FILE *stream, struct trk_error *error)
{
    struct trk_recording_reader *reader = trk_allocate(sizeof *reader, "the recording", error);
    if (!reader)
        return NULL;
    reader->stream = stream;
    reader->state = read_file_header(reader);
    if (reader->state == TRK_READ_EVENT)
        reader->state = read_raw_message(reader);
    if (reader->state != TRK_READ_FAILED)
        return reader;
    *error = reader->fault;
    trk_recording_reader_close(reader);
    return NULL;
}

static struct waiting_event *waiting_at(struct trk_recording_reader *reader, size_t position)
{
    return &reader->window[(reader->oldest + position) % WINDOW_EVENTS];
}

static void drop_oldest(struct trk_recording_reader *reader)
{
    struct waiting_event *oldest = waiting_at(reader, 0);
    reader->bytes -= oldest->bodies.size;
    trk_buffer_free(&oldest->pieces);
    trk_buffer_free(&oldest->bodies);
    reader->oldest++;
    reader->count--;
}

void trk_recording_reader_close(struct trk_recording_reader *reader)
{
    if (!reader)
        return;
    while (reader->count > 0)
        drop_oldest(reader);
    trk_buffer_free(&reader->message);
    free(reader);
}

uint16_t trk_recording_reader_pipeline(const struct trk_recording_reader *reader)
{
    return reader->pipeline;
}

bool trk_recording_reader_cut_short(const struct trk_recording_reader *reader)
{
    return reader->cut_short;
}

static int by_source_and_part(const void *a, const void *b)
{
    const struct piece *left = a;
    const struct piece *right = b;
    if (left->source_id != right->source_id)
        return left->source_id < right->source_id ? -1 : 1;
    return left->part - right->part;
}

/* A repeated source and part does not belong: it starts another event with the same number. */
static bool belongs(const struct waiting_event *waiting, uint32_t run, uint64_t number,
                    const struct piece *piece)
{
    if (waiting->header.run != run || waiting->record.number != number)
        return false;
    const struct piece *pieces = (const struct piece *)waiting->pieces.data;
    for (size_t i = 0; i < waiting->pieces.size / sizeof *pieces; i++)
        if (by_source_and_part(&pieces[i], piece) == 0)
            return false;
    return true;
}

static enum trk_read take_piece(struct trk_recording_reader *reader)
{
    struct trk_event event;
    enum trk_decode decoded = trk_next_event(&reader->payload, &event);
    if (decoded == TRK_DECODE_END)
        return read_raw_message(reader);
    if (decoded != TRK_DECODE_OK)
        return fail_at_offset(reader, trk_decode_text(decoded));

    struct piece piece = {reader->header.source_id, event.record.part, event.record.part_count, 0,
                          event.body.size};
    size_t position = 0;
    while (position < reader->count &&
           !belongs(waiting_at(reader, position), reader->header.run, event.record.number, &piece))
        position++;
    struct waiting_event *waiting = waiting_at(reader, position);
    if (position == reader->count) {
        *waiting = (struct waiting_event){.header = reader->header, .record = event.record};
        reader->count++;
    }
    waiting->record.flags |= event.record.flags;
    piece.offset = waiting->bodies.size;
    if (!trk_buffer_append(&waiting->bodies, event.body.data, event.body.size))
        return fail_at_offset(reader, "out of memory");
    reader->bytes += event.body.size;
    return trk_buffer_append(&waiting->pieces, &piece, sizeof piece)
               ? TRK_READ_EVENT
               : fail_at_offset(reader, "out of memory");
}

static bool join(struct waiting_event *waiting, struct trk_event *event, struct trk_buffer *body)
{
    struct piece *pieces = (struct piece *)waiting->pieces.data;
    const size_t count = waiting->pieces.size / sizeof *pieces;
    size_t expected = 0;
    if (count == 0)
        return false;
    qsort(pieces, count, sizeof *pieces, by_source_and_part);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || pieces[i].source_id != pieces[i - 1].source_id)
            expected += pieces[i].part_count;
        if (!trk_buffer_append(body, waiting->bodies.data + pieces[i].offset, pieces[i].bytes))
            return false;
    }
    *event = (struct trk_event){waiting->record, trk_buffer_bytes(body)};
    event->record.part = 0;
    event->record.part_count = 1;
    event->record.flags |= count < expected ? TRK_EVENT_INCOMPLETE : 0;
    return true;
}

enum trk_read trk_recording_reader_next(struct trk_recording_reader *reader, struct trk_header *header,
                                        struct trk_event *event, struct trk_buffer *body,
                                        struct trk_error *error)
{
    while (reader->state == TRK_READ_EVENT && reader->count < WINDOW_EVENTS &&
           reader->bytes - waiting_at(reader, 0)->bodies.size < WINDOW_BYTES)
        reader->state = take_piece(reader);
    if (reader->count == 0) {
        *error = reader->fault;
        return reader->state;
    }
    *header = waiting_at(reader, 0)->header;
    bool ok = join(waiting_at(reader, 0), event, body) || trk_fail(error, "out of memory");
    drop_oldest(reader);
    return ok ? TRK_READ_EVENT : TRK_READ_FAILED;
}
