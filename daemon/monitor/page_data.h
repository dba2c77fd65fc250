#ifndef DAEMON_MONITOR_PAGE_DATA_H
#define DAEMON_MONITOR_PAGE_DATA_H

#include <stdio.h>

#include "daemon/monitor/history.h"
#include "daemon/monitor/snapshot.h"

/* The series at an earlier moment. */
struct trk_baseline {
    uint64_t uptime_ns, events;
    double *bins;
};

/* The JSON that page/page.js draws. Histograms and maps count from the baseline. */
void trk_print_page_data(const struct trk_snapshot *snapshot, const struct trk_history *history,
                         const struct trk_baseline *baseline, FILE *out);

#endif
