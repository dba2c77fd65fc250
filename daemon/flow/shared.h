/* What the threads of the data path have in common. */
#ifndef DAEMON_FLOW_SHARED_H
#define DAEMON_FLOW_SHARED_H

#include "batcher.h"
#include "builder.h"
#include "histogram.h"
#include "ledger.h"
#include "link/link.h"
#include "saver.h"

enum trk_phase {
    TRK_PHASE_FLOWING,
    TRK_PHASE_DRAINING,   /* inputs take what has already arrived, and stop */
    TRK_PHASE_ABANDONING, /* the drain is out of time: what is left is dropped and counted */
};

struct trk_shared {
    const struct trk_daemon_settings *settings;
    const struct trk_pipeline *pipeline;
    struct trk_engine *engine;
    struct trk_batch_shape shape;
    uint64_t incarnation;
    uint64_t started_ns;
    struct trk_network *network;
    struct trk_ledger *ledger;
    struct trk_builder *builder;
    struct trk_batcher *batcher;
    struct trk_saver *saver;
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
