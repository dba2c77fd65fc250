/* A thread for each of the engine's workers: takes a batch, runs it, and hands it to the outputs. */
#ifndef DAEMON_BATCH_WORKERS_H
#define DAEMON_BATCH_WORKERS_H

#include "daemon/output/output.h"

struct trk_workers;

/* `outputs` must outlive them. */
struct trk_workers *trk_workers_start(struct trk_shared *shared, struct trk_output *const *outputs,
                                      struct trk_error *error);
/* No batch may be in flight. Takes NULL. */
void trk_workers_stop(struct trk_workers *workers);

/* False, with the cause, if the engine has failed or a batch is stuck. `elapsed_ns` is the time since the
 * last call, less any for which the process was stopped. For one thread. */
bool trk_workers_check(struct trk_workers *workers, uint64_t elapsed_ns, struct trk_error *error);

#endif
