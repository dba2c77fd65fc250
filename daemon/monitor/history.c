#include "daemon/monitor/snapshot.h"

#include <math.h>
#include <string.h>

#include "reco/base/clock.h"

/* Of the events between two readings, interpolated within its bucket. */
static double quantile_s(const struct trk_duration_histogram *before,
                         const struct trk_duration_histogram *after, double fraction)
{
    double rank = 0;
    for (int bucket = 0; bucket < TRK_DURATION_BUCKETS; bucket++)
        rank += fraction * (double)(after->counts[bucket] - before->counts[bucket]);
    if (rank == 0)
        return NAN;
    double low_ns = 0;
    for (int bucket = 0; bucket < TRK_DURATION_BUCKETS - 1; bucket++) {
        double count = (double)(after->counts[bucket] - before->counts[bucket]);
        double high_ns = (double)trk_duration_bounds_ns[bucket];
        if (rank <= count)
            return (low_ns + (high_ns - low_ns) * rank / count) / TRK_NS_PER_S;
        rank -= count;
        low_ns = high_ns;
    }
    return low_ns / TRK_NS_PER_S;
}

static struct trk_history_totals totals_of(const struct trk_daemon_stats *stats)
{
    struct trk_history_totals totals = {.uptime_ns = stats->uptime_ns,
                                        .events = stats->totals.books.passed[TRK_LEVEL_EVENTS],
                                        .busy_ns = stats->engine_busy_ns,
                                        .latency = stats->latency};
    for (int reason = 0; reason < TRK_KNOWN_DROP_REASONS; reason++)
        if (reason != TRK_DROP_PRESCALED && reason != TRK_DROP_FILTERED) /* those are no loss */
            totals.drops += stats->totals.books.dropped_for[reason];
    for (uint32_t i = 0; i < stats->input_count; i++)
        totals.input_bytes += stats->inputs[i].bytes;
    return totals;
}

void trk_history_add(struct trk_history *history, const struct trk_daemon_stats *stats)
{
    struct trk_history_totals now = totals_of(stats);
    const struct trk_history_totals *last = &history->last;
    if (now.uptime_ns <= last->uptime_ns)
        return;
    if (history->count == TRK_HISTORY_POINTS)
        memmove(history->points, history->points + 1, --history->count * sizeof *history->points);
    double elapsed_s = (double)(now.uptime_ns - last->uptime_ns) / TRK_NS_PER_S;
    history->points[history->count++] = (struct trk_history_point){
        .uptime_s = (double)now.uptime_ns / TRK_NS_PER_S,
        .events_per_s = (double)(now.events - last->events) / elapsed_s,
        .drops_per_s = (double)(now.drops - last->drops) / elapsed_s,
        .input_bytes_per_s = (double)(now.input_bytes - last->input_bytes) / elapsed_s,
        .busy_fraction = fmin(1, (double)(now.busy_ns - last->busy_ns) / TRK_NS_PER_S / elapsed_s),
        .median_latency_s = quantile_s(&last->latency, &now.latency, 0.5),
        .p99_latency_s = quantile_s(&last->latency, &now.latency, 0.99),
    };
    history->last = now;
}
