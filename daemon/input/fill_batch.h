/* Puts events into batches. Raw data from a socket is copied here, once; that in shared memory stays where it
 * is. For input threads. */
#pragma once

#include "daemon/accounting/section_tracker.h"
#include "daemon/base/path_state.h"
#include "daemon/batch/batcher.h"
#include "daemon/dump/dump_writer.h"
#include "daemon/input/event_builder.h"

/* What all input threads work with. */
struct trk_input_stage {
    const struct trk_path_state *state;
    struct trk_engine *engine;
    struct trk_section_tracker *tracker;
    struct trk_builder *builder;
    struct trk_batcher *batcher;
    struct trk_dump_writer *dump_writer;
    pthread_mutex_t slots_lock;
    struct trk_slot_set slots; /* of a farm, to subscribe to */
    _Atomic uint64_t slot_changes;
    _Atomic uint32_t inputs_running;   /* threads that have not ended */
    _Atomic uint32_t inputs_receiving; /* those of them whose socket is still open */
    _Atomic bool has_trial;            /* one thread runs a suspected event alone, and the others add none */
};

/* Counts one fragment. A whole event goes straight into a batch, anything else to the builder. Waits while
 * there is no room. */
void trk_fill_with_fragment(struct trk_input_stage *stage, const struct trk_incoming_fragment *incoming,
                            const struct trk_waiter *waiter);

/* Copies one event that the builder has finished; false if there is none. */
bool trk_fill_with_built_event(struct trk_input_stage *stage, const struct trk_waiter *waiter);

/* For a thread that must wait: copies a finished event if there is one, or else sleeps briefly. */
void trk_fill_while_waiting(struct trk_input_stage *stage, const struct trk_waiter *waiter);
