/* A kind of file that holds raw events. tools/pipelines/raw_file.c picks one by the file's first bytes, and
 * names the file in its errors. */
#pragma once

#include <string.h>

#include "reco/base/input_file.h"

enum trk_read {
    TRK_READ_EVENT,
    TRK_READ_END,
    TRK_READ_FAILED,
    TRK_READ_DAMAGED, /* from a format alone: the error says what was lost, and reading goes on */
};

struct trk_file_reader {
    struct trk_input_file file;
    const char *conditions_path; /* NULL for the built-in ones */
    void *state;                 /* the format's own; zeroed at first */
    void *cache;                 /* what a format keeps from one file to the next; one block of the heap */
    uint64_t rows_skipped;       /* of tables, in all files so far; each format adds its own */

    /* The event that `next` reads. Beforehand the body is empty, and the record has the event's place in the
     * file as its number, from 1. A format that knows the run, section or number sets them. */
    struct trk_header header;
    struct trk_event_record record;
    struct trk_buffer body;
    /* Where a file groups its digis into hits, as TrackML does: those hits, for write_submission. */
    struct trk_buffer source_hits;
};

struct trk_file_format {
    /* May only peek. NULL takes any file. */
    bool (*recognises)(struct trk_input_file *file);
    /* For a format that is known but not read: what it is, and what to do. The members below are unused. */
    const char *refusal;

    size_t state_bytes;
    bool (*open)(struct trk_file_reader *reader, struct trk_error *error); /* optional */
    enum trk_read (*next)(struct trk_file_reader *reader, struct trk_error *error);
    void (*close)(void *state); /* optional; frees what the state points to, also if `open` failed */
};

static inline bool trk_file_starts_with(struct trk_input_file *file, const char *magic)
{
    const struct trk_bytes start = trk_input_file_peek(file, strlen(magic));
    return start.size == strlen(magic) && memcmp(start.data, magic, start.size) == 0;
}
