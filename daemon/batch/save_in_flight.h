/* What the daemon leaves behind when the engine fails. */
#ifndef DAEMON_BATCH_SAVE_IN_FLIGHT_H
#define DAEMON_BATCH_SAVE_IN_FLIGHT_H

#include "daemon/batch/batcher.h"

/* Stops the batches, logs the numbers of the events that have no result, and saves them as a recording. */
void trk_save_in_flight(struct trk_batcher *batcher, const struct trk_path_state *state, const char *folder);

#endif
