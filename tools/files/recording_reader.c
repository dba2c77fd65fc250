#include "tools/files/recording_reader.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#include "trackd/recording.h"

enum {
    /* An event waits for further pieces until this many events, or bytes of later ones, are waiting. */
    WINDOW_EVENTS = 1 << 16,
    WINDOW_BYTES = 256 << 20,
    /* The numbers of this many events are kept, so that a piece that comes after the window is noticed. */
    REMEMBERED_EVENTS = 1 << 20,
    MAX_LOOKUP_STEPS = 64, /* bounds the time for a file in which one number repeats without end */
    MAX_MESSAGE_GIB = 4,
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
    bool is_late; /* the event was passed on before these pieces came */
};

/* Events get serial numbers from 1, in the order of their first pieces. */
struct remembered_event {
    uint64_t number;
    uint64_t previous; /* the serial number of the last event before it in its bucket, or 0 */
    uint64_t sources;  /* a bit for each source id modulo 64 */
    uint32_t run;
};

struct recording_reader {
    struct trk_input_file *file;
    uint64_t offset; /* of the message */
    uint16_t pipeline;
    uint64_t other_messages; /* that are neither raw events nor boundaries */
    struct trk_buffer message;
    struct trk_header header;
    struct trk_bytes payload; /* the unread rest of the message */
    enum trk_read state;
    struct trk_error fault;
    bool cut_short;

    uint64_t passed_on, newest; /* the events after the first, up to the second, are waiting */
    size_t waiting_bytes;
    struct waiting_event window[WINDOW_EVENTS];            /* a ring, by serial number */
    struct remembered_event remembered[REMEMBERED_EVENTS]; /* likewise */
    uint64_t buckets[REMEMBERED_EVENTS];                   /* the newest serial number with each hash */
};

static enum trk_read fail_at_offset(struct recording_reader *reader, const char *why)
{
    trk_fail(&reader->fault, "at byte %" PRIu64 ": %s", reader->offset, why);
    return TRK_READ_FAILED;
}

/* Reads on until `message` has this many bytes. */
static enum trk_read fill(struct recording_reader *reader, uint64_t bytes)
{
    struct trk_buffer *message = &reader->message;
    if (bytes > message->size)
        trk_input_file_append(reader->file, bytes - message->size, message);
    if (message->size >= bytes)
        return TRK_READ_EVENT;
    if (reader->file->failure)
        return fail_at_offset(reader, reader->file->failure);
    reader->cut_short = message->size > 0;
    return TRK_READ_END;
}

/* Later versions may have longer headers. If one holds the start of a message, its length is damaged. */
static bool covers_a_message(const struct recording_reader *reader, size_t known_bytes)
{
    const uint32_t magic = TRK_WIRE_MAGIC;
    return memmem(reader->message.data + known_bytes, reader->message.size - known_bytes, &magic,
                  sizeof magic);
}

static enum trk_read read_file_header(struct recording_reader *reader)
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
        return fail_at_offset(reader, "the length of the recording's header is damaged");
    return decoded == TRK_RECORDING_OK ? TRK_READ_EVENT : fail_at_offset(reader, trk_recording_text(decoded));
}

/* Reads one section at a time, and only if it fits the message. So one damaged length is noticed at once,
 * and is not taken for a file that was cut short. */
static enum trk_read read_sections(struct recording_reader *reader, uint64_t message_bytes)
{
    const struct trk_buffer *message = &reader->message;
    enum trk_read status = fill(reader, reader->header.header_bytes);
    if (covers_a_message(reader, sizeof reader->header) ||
        (status == TRK_READ_END && message->size > sizeof reader->header))
        return fail_at_offset(reader, trk_decode_text(TRK_DECODE_BAD_HEADER_LENGTH));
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
            return fail_at_offset(reader, "the length of this message disagrees with those of its sections");
        status = fill(reader, start + trk_section_bytes(section.record_bytes, section.record_count));
    }
    return status;
}

static enum trk_read read_message(struct recording_reader *reader)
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
        return fail_at_offset(reader, trk_decode_text(decoded));
    if (header->payload_bytes > (uint64_t)MAX_MESSAGE_GIB << 30 ||
        (header->payload_bytes | header->header_bytes) % TRK_WIRE_ALIGNMENT != 0)
        return fail_at_offset(reader, "the length of this message is over 4 GiB, or no multiple of 8");
    status = read_sections(reader, header->header_bytes + header->payload_bytes);
    if (status != TRK_READ_EVENT)
        return status;
    decoded = trk_message_decode(trk_buffer_bytes(&reader->message), header, &reader->payload);
    return decoded == TRK_DECODE_OK ? TRK_READ_EVENT : fail_at_offset(reader, trk_decode_text(decoded));
}

static enum trk_read read_raw_message(struct recording_reader *reader)
{
    do {
        enum trk_read status = read_message(reader);
        if (status != TRK_READ_EVENT)
            return status;
        reader->other_messages +=
            reader->header.type != TRK_TYPE_RAW && reader->header.type != TRK_TYPE_BOUNDARY;
    } while (reader->header.type != TRK_TYPE_RAW);
    if (reader->pipeline != 0 && reader->pipeline != reader->header.pipeline)
        return fail_at_offset(reader, "this message is for another pipeline than those before it");
    reader->pipeline = reader->header.pipeline;
    return TRK_READ_EVENT;
}

static bool is_recording(struct trk_input_file *file)
{
    return trk_file_starts_with(file, TRK_RECORDING_MAGIC);
}

static bool open_recording(struct trk_file_reader *file_reader, struct trk_error *error)
{
    struct recording_reader *reader = file_reader->state;
    reader->file = &file_reader->file;
    reader->state = read_file_header(reader);
    if (reader->state == TRK_READ_EVENT)
        reader->state = read_raw_message(reader);
    file_reader->header.pipeline = reader->pipeline;
    if (reader->state == TRK_READ_END && reader->other_messages > 0)
        return trk_fail(error, "this recording holds results, and no raw event");
    return reader->state != TRK_READ_FAILED || trk_fail(error, "%s", reader->fault.text);
}

static struct waiting_event *oldest_waiting(struct recording_reader *reader)
{
    return &reader->window[(reader->passed_on + 1) % WINDOW_EVENTS];
}

static void drop_oldest(struct recording_reader *reader)
{
    struct waiting_event *oldest = oldest_waiting(reader);
    reader->waiting_bytes -= oldest->bodies.size;
    trk_buffer_free(&oldest->pieces);
    trk_buffer_free(&oldest->bodies);
    reader->passed_on++;
}

static void close_recording(void *state)
{
    struct recording_reader *reader = state;
    while (reader->passed_on < reader->newest)
        drop_oldest(reader);
    trk_buffer_free(&reader->message);
}

static int by_source_and_part(const void *a, const void *b)
{
    const struct piece *left = a;
    const struct piece *right = b;
    if (left->source_id != right->source_id)
        return left->source_id < right->source_id ? -1 : 1;
    return left->part - right->part;
}

static bool has_piece(const struct waiting_event *waiting, const struct piece *piece)
{
    const struct piece *pieces = (const struct piece *)waiting->pieces.data;
    for (size_t i = 0; i < waiting->pieces.size / sizeof *pieces; i++)
        if (by_source_and_part(&pieces[i], piece) == 0)
            return true;
    return false;
}

/* Returns the oldest waiting event of this run and number that lacks the piece, or else starts a new one. */
static struct waiting_event *event_for(struct recording_reader *reader, const struct trk_event_record *record,
                                       const struct piece *piece)
{
    const uint32_t run = reader->header.run;
    const uint64_t source_bit = 1ULL << piece->source_id % 64;
    /* Numbers that follow each other get buckets that do, so a short file touches little memory. */
    const uint64_t scatter =
        (record->number / REMEMBERED_EVENTS + ((uint64_t)run << 32)) * 0x9E3779B97F4A7C15;
    uint64_t *bucket = &reader->buckets[(record->number + (scatter >> 40)) % REMEMBERED_EVENTS];
    uint64_t found = 0;
    bool is_late = false;
    uint64_t serial = *bucket;
    for (int step = 0; step < MAX_LOOKUP_STEPS && serial > 0 && serial + REMEMBERED_EVENTS > reader->newest;
         step++) {
        const struct remembered_event *known = &reader->remembered[serial % REMEMBERED_EVENTS];
        if (known->number == record->number && known->run == run) {
            if (serial <= reader->passed_on)
                is_late |= !(known->sources & source_bit);
            else if (!has_piece(&reader->window[serial % WINDOW_EVENTS], piece))
                found = serial;
        }
        serial = known->previous;
    }
    if (found == 0) {
        found = ++reader->newest;
        reader->window[found % WINDOW_EVENTS] =
            (struct waiting_event){.header = reader->header, .record = *record, .is_late = is_late};
        reader->remembered[found % REMEMBERED_EVENTS] =
            (struct remembered_event){.number = record->number, .previous = *bucket, .run = run};
        *bucket = found;
    }
    reader->remembered[found % REMEMBERED_EVENTS].sources |= source_bit;
    return &reader->window[found % WINDOW_EVENTS];
}

static enum trk_read take_piece(struct recording_reader *reader)
{
    struct trk_event event;
    enum trk_decode decoded = trk_next_event(&reader->payload, &event);
    if (decoded == TRK_DECODE_END)
        return read_raw_message(reader);
    if (decoded != TRK_DECODE_OK)
        return fail_at_offset(reader, trk_decode_text(decoded));

    struct piece piece = {reader->header.source_id, event.record.part, event.record.part_count, 0,
                          event.body.size};
    struct waiting_event *waiting = event_for(reader, &event.record, &piece);
    waiting->record.flags |= event.record.flags;
    piece.offset = waiting->bodies.size;
    if (!trk_buffer_append(&waiting->bodies, event.body.data, event.body.size))
        return fail_at_offset(reader, "out of memory");
    reader->waiting_bytes += event.body.size;
    return trk_buffer_append(&waiting->pieces, &piece, sizeof piece)
               ? TRK_READ_EVENT
               : fail_at_offset(reader, "out of memory");
}

static bool join(struct waiting_event *waiting, struct trk_file_reader *joined)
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
        if (!trk_buffer_append(&joined->body, waiting->bodies.data + pieces[i].offset, pieces[i].bytes))
            return false;
    }
    joined->header = waiting->header;
    joined->record = waiting->record;
    joined->record.part = 0;
    joined->record.part_count = 1;
    joined->record.flags |= count < expected ? TRK_EVENT_INCOMPLETE : 0;
    return true;
}

static enum trk_read next_event(struct trk_file_reader *file_reader, struct trk_error *error)
{
    struct recording_reader *reader = file_reader->state;
    struct waiting_event *oldest = oldest_waiting(reader);
    while (reader->state == TRK_READ_EVENT && reader->newest - reader->passed_on < WINDOW_EVENTS &&
           reader->waiting_bytes - oldest->bodies.size < WINDOW_BYTES)
        reader->state = take_piece(reader);
    if (reader->passed_on == reader->newest) {
        if (reader->cut_short && reader->state == TRK_READ_END)
            warnx("warning: %s is cut short; it was read up to its last whole message", reader->file->path);
        *error = reader->fault;
        return reader->state;
    }
    if (oldest->is_late) {
        oldest->is_late = false;
        oldest->record.flags |= TRK_EVENT_INCOMPLETE;
        trk_fail(error, "the shares of event %" PRIu64 " lie too far apart to be joined",
                 oldest->record.number);
        return TRK_READ_DAMAGED;
    }
    const bool ok = join(oldest, file_reader) || trk_fail(error, "out of memory");
    drop_oldest(reader);
    return ok ? TRK_READ_EVENT : TRK_READ_FAILED;
}

const struct trk_file_format trk_recording_format = {is_recording,
                                                     .state_bytes = sizeof(struct recording_reader),
                                                     open_recording, next_event, close_recording};
