/* A thread for each of the engine's lanes: takes a batch, runs it, and hands it to the outputs. */
#ifndef DAEMON_FLOW_LANES_H
#define DAEMON_FLOW_LANES_H

#include "output.h"

struct trk_lanes;

/* `outputs` must outlive them. */
struct trk_lanes *trk_lanes_start(struct trk_shared *shared, struct trk_output *const *outputs,
                                  struct trk_error *error);
/* No batch may be in flight. Takes NULL. */
void trk_lanes_stop(struct trk_lanes *lanes);

/* False, with the cause, if the engine has failed or a batch is stuck. `elapsed_ns` is the time since the
 * last call, less any for which the process was stopped. For one thread. */
bool trk_lanes_check(struct trk_lanes *lanes, uint64_t elapsed_ns, struct trk_error *error);

#endif
