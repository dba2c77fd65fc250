/* The events that `replay` plays, by their index from 0. A small file is held in memory and looped there. A
 * large one is read as the sources need it, and opened again for each pass. Any thread may call it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "tools/cli/options.h"
#include "tools/pipelines/raw_file.h"

#define TRK_SUPPLY_EVENTS 65536 /* the most that are held */

/* Set the first group, and the rest to zero. */
struct trk_event_supply {
    const char *path, *pipeline_name, *conditions_path;
    uint64_t wanted; /* 0 for the file once */
    uint32_t source_count;

    const struct trk_pipeline_tools *tools;
    bool is_whole;          /* all the file's events are held, and nothing changes any more */
    uint64_t file_events;   /* known after the first pass */
    _Atomic uint64_t total; /* UINT64_MAX until it is known */
    bool is_damaged;
    struct trk_error damage;

    pthread_mutex_t lock;
    struct trk_raw_file *raw;
    uint64_t first, end, bytes;                 /* of the events that are held */
    uint64_t pass_start;                        /* the index at which the file was last opened */
    uint64_t lowest_number, highest_number;     /* in the file */
    uint64_t cursors[TRK_MAX_OPTION_REPEATS];   /* each source has finished with the events before this */
    struct trk_event events[TRK_SUPPLY_EVENTS]; /* wrapping round */
};

/* A file with no event is an error. Close it even on failure. */
bool trk_event_supply_open(struct trk_event_supply *supply, struct trk_error *error);
void trk_event_supply_close(struct trk_event_supply *supply);

enum trk_supplied {
    TRK_SUPPLIED,
    TRK_SUPPLY_LATER, /* a slower source has to catch up first */
    TRK_SUPPLY_END,
};

/* The source has finished with the events before `cursor`. The event's body is valid until its cursor passes
 * it. Each pass adds the file's span of event numbers to them. */
enum trk_supplied trk_event_supply_get(struct trk_event_supply *supply, uint32_t source, uint64_t cursor,
                                       uint64_t index, struct trk_event *event);
/* The source needs no more events. */
void trk_event_supply_leave(struct trk_event_supply *supply, uint32_t source);
