/* Everything that is shown about one moment. */
#ifndef DAEMON_MONITOR_SNAPSHOT_H
#define DAEMON_MONITOR_SNAPSHOT_H

#include "daemon/base/stats.h"

struct trk_snapshot {
    struct trk_daemon_stats stats;
    const struct trk_pipeline *pipeline;
    double *bins; /* of all the pipeline's series, end to end */
};

/* Where a series starts in `bins`; series_count gives their whole length. */
static inline size_t trk_first_bin(const struct trk_pipeline *pipeline, uint32_t series)
{
    size_t bins = 0;
    for (uint32_t i = 0; i < series; i++)
        bins += pipeline->series[i].bins;
    return bins;
}

#endif
