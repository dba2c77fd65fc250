/* One source of `trackctl replay`: a thread that sends its events, or its share of every event, on time. */
#ifndef TOOLS_TRACKCTL_STREAM_PLAYER_H
#define TOOLS_TRACKCTL_STREAM_PLAYER_H

#include "flow/thread.h"
#include "magazine.h"
#include "outlet.h"

/* What all players follow. Events have indices from 0. */
struct trk_schedule {
    uint64_t event_count;
    double rate_hz;       /* 0 for as fast as they are taken */
    uint64_t first_event; /* 0 keeps the file's numbers */
    uint64_t number_span; /* by which the file's numbers rise on each pass */
    uint32_t run;
    uint64_t section_events; /* 0 for one section */
    uint64_t start_ns, start_wall_ns;
    const struct trk_player *in_step; /* those that share every event */
    uint32_t in_step_count;
    _Atomic bool abandoned; /* a player has failed */
};

struct trk_player {
    struct trk_schedule *schedule;
    struct trk_magazine magazine;
    struct trk_outlet outlet;
    struct trk_thread thread;
    _Atomic uint64_t events_sent;
    _Atomic bool done; /* set after the rest; if not delivered, the outlet has the error */
    bool delivered;
    uint64_t bytes_sent;
    uint64_t end_ns;
};

/* A thread's function. */
void *trk_play(void *argument);

#endif
