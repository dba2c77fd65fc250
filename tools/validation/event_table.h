/* A CSV file with an `event` column, read back one event at a time and in rising order of event number.
 *
 * The file may be in any order, as `trackctl tail --csv` writes events when they arrive. So its rows are
 * parsed once into a temporary file, and only the place of each event stays in memory. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "reco/base/buffer.h"
#include "reco/base/table.h"

#define TRK_NO_MORE_EVENTS UINT64_MAX

struct trk_event_table_format {
    const char *file_name;
    const struct trk_column *columns; /* the first is "event" */
    /* Appends the current row's record. False if memory ran out; a bad cell fails the table instead. */
    bool (*parse)(struct trk_table *table, struct trk_buffer *records);
};

/* Start from {0}. */
struct trk_event_table {
    char path[PATH_MAX];
    struct trk_buffer records; /* of the event that was read last */
    FILE *parsed;
    struct trk_buffer spans;
    size_t next_span;
};

bool trk_event_table_open(struct trk_event_table *table, const char *folder,
                          const struct trk_event_table_format *format, struct trk_error *error);
/* The lowest event number that has not been read, or TRK_NO_MORE_EVENTS. */
uint64_t trk_event_table_peek(const struct trk_event_table *table);
/* Fills `records`, with nothing if the file lacks the event. `event` must not exceed what peek returns. */
bool trk_event_table_read(struct trk_event_table *table, uint64_t event, struct trk_error *error);
void trk_event_table_close(struct trk_event_table *table);
