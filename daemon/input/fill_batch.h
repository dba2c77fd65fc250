/* The one copy of the raw data: from the messages that it came in to a batch. For input threads. */
#pragma once

#include "daemon/accounting/section_tracker.h"
#include "daemon/base/path_state.h"
#include "daemon/batch/batcher.h"
#include "daemon/dump/dump_writer.h"
#include "daemon/input/event_builder.h"

/* What all input threads work with. */
struct trk_input_stage {
    const struct trk_path_state *state;
    struct trk_section_tracker *tracker;
    struct trk_builder *builder;
    struct trk_batcher *batcher;
    struct trk_dump_writer *dump_writer;
    _Atomic uint32_t inputs_running;   /* threads that have not ended */
    _Atomic uint32_t inputs_receiving; /* those of them whose socket is still open */
};

/* Counts one fragment. A whole event goes straight into a batch, anything else to the builder. Waits while
 * there is no room, and keeps `heartbeat_ns` up to date. */
void trk_fill_with_fragment(struct trk_input_stage *stage, const struct trk_incoming_fragment *incoming,
                            _Atomic uint64_t *heartbeat_ns);

/* Copies one event that the builder has finished; false if there is none. */
bool trk_fill_with_built_event(struct trk_input_stage *stage);

/* For a thread that must wait: copies a finished event if there is one, or else sleeps briefly. Updates the
 * heartbeat, so that the watchdog does not fire. */
void trk_fill_while_waiting(struct trk_input_stage *stage, _Atomic uint64_t *heartbeat_ns);
