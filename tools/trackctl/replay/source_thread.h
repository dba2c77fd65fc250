/* One source of `trackctl replay`: a thread that sends its events, or its share of every event, on time. */
#pragma once

#include "daemon/base/thread.h"
#include "tools/trackctl/replay/message_pool.h"

/* The schedule that all source threads share. Events have indices from 0. */
struct trk_schedule {
    struct trk_event_supply *supply;
    uint32_t slots;
    double rate_hz;       /* 0 for as fast as they are taken */
    uint64_t first_event; /* 0 keeps the file's numbers */
    uint32_t run;
    uint64_t section_events; /* 0 for one section */
    uint64_t start_ns, start_wall_ns;
    const struct trk_source_thread *lockstep; /* the sources that each send a share of every event */
    uint32_t lockstep_count;
    _Atomic bool failed; /* some source thread has failed */
};

struct trk_source_thread {
    struct trk_schedule *schedule;
    uint32_t index, source_id;
    uint32_t section;
    struct trk_message_pool pool; /* with the publisher */
    struct trk_thread thread;
    _Atomic uint64_t events_sent;
    _Atomic bool done; /* set last; if not delivered, the pool or the publisher says why */
    bool delivered;
    uint64_t end_ns;
};

/* The thread's function; `argument` is a struct trk_source_thread. */
void *trk_source_thread_run(void *argument);
