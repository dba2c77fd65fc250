/* What the threads of the data path have in common. */
#ifndef DAEMON_BASE_SHARED_H
#define DAEMON_BASE_SHARED_H

#include "daemon/accounting/section_tracker.h"
#include "daemon/base/histogram.h"
#include "daemon/batch/batcher.h"
#include "daemon/dump/dump_writer.h"
#include "daemon/engine/engine.h"
#include "daemon/input/builder.h"
#include "daemon/net/socket.h"

enum trk_phase {
    TRK_PHASE_FLOWING,
    TRK_PHASE_DRAINING,   /* inputs take what has already arrived, and stop */
    TRK_PHASE_ABANDONING, /* the drain is out of time: what is left is dropped and counted */
};

struct trk_shared {
    const struct trk_daemon_settings *settings;
    const struct trk_pipeline *pipeline;
    struct trk_engine *engine;
    struct trk_batch_capacity capacity;
    uint64_t incarnation;
    uint64_t started_ns;
    struct trk_context *network;
    struct trk_section_tracker *ledger;
    struct trk_builder *builder;
    struct trk_batcher *batcher;
    struct trk_dump_writer *saver;
    _Atomic enum trk_phase phase;
    /* The clock of all timeouts on data. It stands still while the inputs wait for a batch, and while the
     * process is stopped. */
    _Atomic uint64_t clock_ns;
    _Atomic uint32_t inputs_running;
    _Atomic uint32_t inputs_receiving;
    struct trk_live_histogram batch_time;
    struct trk_live_histogram latency;
};

#endif
