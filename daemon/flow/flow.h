/* The data path as a whole.
 *
 *   inputs -> [builder] -> batcher -> lanes -> outputs
 *
 * It runs on threads of its own. One further thread drives it by ticks, and makes every call here but
 * trk_flow_read_stats. */
#ifndef DAEMON_FLOW_FLOW_H
#define DAEMON_FLOW_FLOW_H

#include "stats.h"

#define TRK_FLOW_TICK_MS 10

/* All of it must outlive the flow. */
struct trk_flow_parts {
    const struct trk_daemon_settings *settings;
    const struct trk_pipeline *pipeline;
    struct trk_engine *engine;
    const struct trk_setup *setup; /* loaded; needed until trk_flow_uses says otherwise */
    const char *evidence_folder;
};

struct trk_flow;

/* Allocates the batches and opens the outputs, but takes no data yet. */
struct trk_flow *trk_flow_create(const struct trk_flow_parts *parts, struct trk_error *error);
/* Opens the inputs. After a failure, drain the flow before destroying it. */
bool trk_flow_start(struct trk_flow *flow, struct trk_error *error);
/* It must be drained, or never have been started. Takes NULL. */
void trk_flow_destroy(struct trk_flow *flow);

enum trk_flow_health {
    TRK_FLOW_HEALTHY, /* working, idle or back-pressured */
    TRK_FLOW_SILENT,  /* a thread has not shown for some seconds that it lives */
    TRK_FLOW_DRAINED,
    /* The engine has failed or is stuck. The cause is logged and the input saved; the flow cannot be
     * destroyed, and the process must exit. */
    TRK_FLOW_FAULTED,
};

/* Advances the timeouts, and logs and publishes the summaries that are due. */
enum trk_flow_health trk_flow_tick(struct trk_flow *flow);
/* Starts to finish what has been accepted. */
void trk_flow_drain(struct trk_flow *flow);

/* True if it applies at once, false if from the next section on. */
bool trk_flow_switch_setup(struct trk_flow *flow, const struct trk_setup *setup);
bool trk_flow_uses(struct trk_flow *flow, const struct trk_setup *setup);

/* All but the counts of reloads. */
void trk_flow_read_stats(struct trk_flow *flow, struct trk_daemon_stats *stats);

#endif
