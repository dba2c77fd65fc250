/* What the threads of the data path have in common. */
#ifndef DAEMON_BASE_PATH_STATE_H
#define DAEMON_BASE_PATH_STATE_H

#include "daemon/base/histogram.h"

enum trk_phase {
    TRK_PHASE_RUNNING,
    TRK_PHASE_DRAINING,   /* inputs take what has already arrived, and stop */
    TRK_PHASE_ABANDONING, /* the drain is out of time: what is left is dropped and counted */
};

struct trk_path_state {
    const struct trk_daemon_settings *settings;
    const struct trk_pipeline *pipeline;
    struct trk_batch_capacity capacity;
    uint64_t incarnation;
    uint64_t started_ns;
    _Atomic enum trk_phase phase;
    /* Timeouts on data use this clock. It pauses while the inputs wait for a batch or the process is stopped.
     */
    _Atomic uint64_t clock_ns;
    struct trk_live_histogram batch_time;
    struct trk_live_histogram latency;
};

#endif
