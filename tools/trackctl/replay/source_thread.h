/* One source of `trackctl replay`: a thread that sends its events, or its share of every event, on time. */
#pragma once

#include "daemon/base/thread.h"
#include "tools/trackctl/replay/message_pool.h"
#include "tools/trackctl/replay/source_socket.h"

/* The schedule that all source threads share. Events have indices from 0. */
struct trk_schedule {
    uint64_t event_count;
    double rate_hz;       /* 0 for as fast as they are taken */
    uint64_t first_event; /* 0 keeps the file's numbers */
    uint64_t number_span; /* added to the file's event numbers on each pass */
    uint32_t run;
    uint64_t section_events; /* 0 for one section */
    uint64_t start_ns, start_wall_ns;
    const struct trk_source_thread *lockstep; /* the sources that each send a share of every event */
    uint32_t lockstep_count;
    _Atomic bool failed; /* some source thread has failed */
};

struct trk_source_thread {
    struct trk_schedule *schedule;
    struct trk_message_pool pool;
    struct trk_source_socket socket;
    struct trk_thread thread;
    _Atomic uint64_t events_sent;
    _Atomic bool done; /* set last; if not delivered, the socket has the error */
    bool delivered;
    uint64_t bytes_sent;
    uint64_t end_ns;
};

/* The thread's function; `argument` is a struct trk_source_thread. */
void *trk_source_thread_run(void *argument);
