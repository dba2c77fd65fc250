/* What the daemon leaves behind when the engine fails. */
#ifndef DAEMON_BATCH_FAULT_H
#define DAEMON_BATCH_FAULT_H

#include "daemon/base/shared.h"

/* Stops the batches, logs the numbers of the events that have no result, and saves them as a recording. */
void trk_save_in_flight(struct trk_shared *shared, const char *folder);

#endif
