#ifndef DAEMON_MONITOR_METRICS_H
#define DAEMON_MONITOR_METRICS_H

#include <stdio.h>

#include "daemon/monitor/snapshot.h"

/* In the Prometheus text format 0.0.4. */
void trk_print_metrics(const struct trk_snapshot *snapshot, FILE *out);

#endif
