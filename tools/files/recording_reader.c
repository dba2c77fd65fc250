#include "tools/files/recording_reader.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#include "tools/files/message_file.h"
#include "trackd/recording.h"

enum {
    /* An event waits for further pieces until this many events, or bytes of later ones, are waiting. */
    WINDOW_EVENTS = 1 << 16,
    WINDOW_BYTES = 256 << 20,
    /* The numbers of this many events are kept, so that a piece that comes after the window is noticed. */
    REMEMBERED_EVENTS = 1 << 20,
    MAX_LOOKUP_STEPS = 64, /* bounds the time for a file in which one number repeats without end */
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
    struct trk_message_file messages;
    uint16_t pipeline;
    uint64_t other_messages; /* that are neither raw events nor boundaries */
    enum trk_read state;

    uint64_t passed_on, newest; /* the events after the first, up to the second, are waiting */
    size_t waiting_bytes;
    struct waiting_event window[WINDOW_EVENTS];            /* a ring, by serial number */
    struct remembered_event remembered[REMEMBERED_EVENTS]; /* likewise */
    uint64_t buckets[REMEMBERED_EVENTS];                   /* the newest serial number with each hash */
};

static enum trk_read read_raw_message(struct recording_reader *reader)
{
    do {
        enum trk_read status = trk_message_file_next(&reader->messages);
        if (status != TRK_READ_EVENT)
            return status;
        reader->other_messages +=
            reader->messages.header.type != TRK_TYPE_RAW && reader->messages.header.type != TRK_TYPE_BOUNDARY;
    } while (reader->messages.header.type != TRK_TYPE_RAW);
    if (reader->pipeline != 0 && reader->pipeline != reader->messages.header.pipeline)
        return trk_message_file_fail(&reader->messages,
                                     "this message is for another pipeline than those before it");
    reader->pipeline = reader->messages.header.pipeline;
    return TRK_READ_EVENT;
}

static bool is_recording(struct trk_input_file *file)
{
    return trk_file_starts_with(file, TRK_RECORDING_MAGIC);
}

static bool open_recording(struct trk_file_reader *file_reader, struct trk_error *error)
{
    struct recording_reader *reader = file_reader->state;
    reader->messages.file = &file_reader->file;
    reader->state = trk_message_file_start(&reader->messages);
    if (reader->state == TRK_READ_EVENT)
        reader->state = read_raw_message(reader);
    file_reader->header.pipeline = reader->pipeline;
    if (reader->state == TRK_READ_END && reader->other_messages > 0)
        return trk_fail(error, TRK_HOLDS_RESULTS);
    return reader->state != TRK_READ_FAILED || trk_fail(error, "%s", reader->messages.fault.text);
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
    trk_buffer_free(&reader->messages.message);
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
    const uint32_t run = reader->messages.header.run;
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
            (struct waiting_event){.header = reader->messages.header, .record = *record, .is_late = is_late};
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
    enum trk_decode decoded = trk_next_event(&reader->messages.payload, &event);
    if (decoded == TRK_DECODE_END)
        return read_raw_message(reader);
    if (decoded != TRK_DECODE_OK)
        return trk_message_file_fail(&reader->messages, trk_decode_text(decoded));

    struct piece piece = {reader->messages.header.source_id, event.record.part, event.record.part_count, 0,
                          event.body.size};
    struct waiting_event *waiting = event_for(reader, &event.record, &piece);
    waiting->record.flags |= event.record.flags;
    piece.offset = waiting->bodies.size;
    if (!trk_buffer_append(&waiting->bodies, event.body.data, event.body.size))
        return trk_message_file_fail(&reader->messages, "out of memory");
    reader->waiting_bytes += event.body.size;
    return trk_buffer_append(&waiting->pieces, &piece, sizeof piece)
               ? TRK_READ_EVENT
               : trk_message_file_fail(&reader->messages, "out of memory");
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
        if (reader->messages.cut_short && reader->state == TRK_READ_END)
            warnx("warning: %s is cut short; it was read up to its last whole message",
                  reader->messages.file->path);
        *error = reader->messages.fault;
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
