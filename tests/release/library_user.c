/* Calls every function of libtrackd-proto and prints the answers.  Usage: library_user RECORDING...
 * test_programs.py compiles it against the last release's headers, so it may use nothing newer. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <trackd/books.h>
#include <trackd/pixel.h>
#include <trackd/recording.h>

enum {
    CANARY = 0xA5,
    CANARY_BYTES = 256,
};

/* The library gets these blocks for every struct. A struct that has grown overwrites or reads the canary. */
static void *guarded(size_t bytes)
{
    uint8_t *block = calloc(1, bytes + CANARY_BYTES);
    if (!block)
        errx(1, "out of memory");
    memset(block + bytes, CANARY, CANARY_BYTES);
    return block;
}

static void check_and_free(void *block, size_t bytes, const char *name)
{
    for (size_t i = bytes; i < bytes + CANARY_BYTES; i++)
        if (((const uint8_t *)block)[i] != CANARY)
            errx(1, "the library wrote past the end of %s", name);
    free(block);
}

#define NEW(type, name) struct type *name = guarded(sizeof(struct type)) /* NOLINT: declares `name` */
#define FREE(name) check_and_free(name, sizeof *(name), #name)

static void show(const char *label, int answer, const void *data, size_t bytes)
{
    printf("%s %d ", label, answer);
    for (size_t i = 0; i < bytes; i++)
        printf("%02x", ((const uint8_t *)data)[i]);
    putchar('\n');
}

static void show_names(void)
{
    for (int i = TRK_DECODE_OK; i <= TRK_DECODE_BAD_EVENT; i++)
        puts(trk_decode_text((enum trk_decode)i));
    for (int i = TRK_RECORDING_OK; i <= TRK_RECORDING_CORRUPT; i++)
        puts(trk_recording_text((enum trk_recording_outcome)i));
    for (int i = 0; i <= TRK_CLOSED_BY_RELOAD; i++)
        puts(trk_closing_name((uint16_t)i));
    for (int i = 0; i < TRK_LEVEL_COUNT; i++)
        puts(trk_level_names[i]);
    for (int i = 0; i < TRK_DROP_REASON_COUNT; i++)
        printf("%s %d\n", trk_drop_reasons[i].name, (int)trk_drop_reasons[i].level);
}

/* Shows an event's sections and tracks, and writes it again section by section. */
static void copy_event(const struct trk_event *event, struct trk_writer *writer)
{
    NEW(trk_section, section);
    NEW(trk_track, track);
    show("event", (int)event->body.size, &event->record, sizeof event->record);
    trk_write_event(writer, &event->record, (struct trk_bytes){0});
    for (struct trk_bytes rest = event->body; trk_next_section(&rest, section) == TRK_DECODE_OK;) {
        printf("section %u %zu\n", section->type,
               trk_section_bytes(section->record_bytes, section->record_count));
        trk_write_section(writer, section->type, section->record_bytes, section->record_count,
                          section->records);
    }
    if (trk_find_section(event->body, TRK_SECTION_TRACKS, section))
        for (uint64_t i = 0; trk_section_read(section, i, track, sizeof *track); i++)
            show("track", (int)i, track, sizeof *track);
    FREE(track);
    FREE(section);
}

static void copy_message(struct trk_bytes message, struct trk_summary *total)
{
    NEW(trk_header, header);
    NEW(trk_bytes, payload);
    NEW(trk_event, event);
    NEW(trk_boundary_record, boundary);
    NEW(trk_summary, summary);
    NEW(trk_writer, writer);
    *writer = (struct trk_writer){guarded(message.size), message.size, 0};
    message.size--;
    printf("truncated %d\n", (int)trk_message_decode(message, header, payload));
    message.size++;
    show("header", (int)trk_message_decode(message, header, payload), header, sizeof *header);
    trk_write_header(writer, header);
    if (trk_read_boundary(*payload, boundary)) {
        show("boundary", 1, boundary, sizeof *boundary);
        trk_write_boundary(writer, boundary);
    } else if (trk_read_summary(*payload, summary)) {
        show("summary", trk_books_balance(&summary->books), summary, sizeof *summary);
        trk_summary_add(total, summary);
        trk_write_summary(writer, summary);
    }
    while (trk_next_event(payload, event) == TRK_DECODE_OK)
        copy_event(event, writer);
    show("copy", trk_finish_message(writer), writer->data, writer->capacity);
    trk_write_bytes(writer, message);
    printf("overfull %d %zu\n", trk_finish_message(writer), writer->size);
    check_and_free(writer->data, message.size, "the writer's buffer");
    FREE(writer);
    FREE(summary);
    FREE(boundary);
    FREE(event);
    FREE(payload);
    FREE(header);
}

static void read_recording(const char *path, struct trk_summary *total)
{
    static uint8_t contents[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file)
        err(1, "%s", path);
    NEW(trk_recording_header, header);
    NEW(trk_bytes, rest);
    NEW(trk_bytes, message);
    *rest = (struct trk_bytes){contents, fread(contents, 1, sizeof contents, file)};
    (void)fclose(file);
    show("recording", (int)trk_recording_open(rest, header), header, sizeof *header);
    while (trk_recording_next(rest, message) == TRK_RECORDING_OK)
        copy_message(*message, total);
    if (rest->size > 0)
        errx(1, "%s was not read to its end", path);
    *header = trk_recording_header(1);
    show("new recording", 0, header, sizeof *header);
    FREE(message);
    FREE(rest);
    FREE(header);
}

int main(int argc, char **argv)
{
    NEW(trk_summary, total);
    NEW(trk_writer, writer);
    show_names();
    for (int i = 1; i < argc; i++)
        read_recording(argv[i], total);
    /* The recordings have no drops, so add some of every reason. */
    for (int reason = 0; reason < TRK_DROP_REASON_COUNT; reason++) {
        total->books.dropped_for[reason] = (uint64_t)reason + 1;
        total->books.dropped[trk_drop_reasons[reason].level] += (uint64_t)reason + 1;
    }
    uint8_t buffer[TRK_NOTICE_BYTES];
    *writer = (struct trk_writer){buffer, sizeof buffer, 0};
    trk_write_header(writer, &(struct trk_header){.type = TRK_TYPE_SUMMARY});
    trk_write_summary(writer, total);
    if (!trk_finish_message(writer))
        errx(1, "a summary no longer fits in TRK_NOTICE_BYTES");
    copy_message((struct trk_bytes){buffer, writer->size}, total);
    show("total", trk_books_balance(&total->books), total, sizeof *total);
    FREE(writer);
    FREE(total);
}
