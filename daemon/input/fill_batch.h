/* The one copy of the raw data: from the messages that it came in to a batch. For input threads. */
#ifndef DAEMON_INPUT_FILL_BATCH_H
#define DAEMON_INPUT_FILL_BATCH_H

#include "daemon/base/shared.h"

/* Books one fragment and sends it on its way: straight into a batch if it is a whole event, else to the
 * builder. Waits while there is no room, keeping the thread's `beat_ns` fresh. */
void trk_fill_with_fragment(struct trk_shared *shared, const struct trk_incoming_fragment *offer,
                            _Atomic uint64_t *beat_ns);

/* Copies one event that the builder has finished; false if there is none. */
bool trk_fill_with_built_event(struct trk_shared *shared);

/* For a thread that has to wait for the others: does some of their work if there is any, else sleeps briefly.
 * Such a wait is healthy. */
void trk_fill_help(struct trk_shared *shared, _Atomic uint64_t *beat_ns);

#endif
