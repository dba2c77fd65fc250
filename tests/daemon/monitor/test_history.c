#include <criterion/criterion.h>
#include <math.h>

#include "daemon/monitor/snapshot.h"
#include "reco/base/clock.h"

static struct trk_history history;
static struct trk_daemon_stats stats;

TestSuite(history, .timeout = 120);

Test(history, a_point_describes_its_own_interval)
{
    stats.uptime_ns = TRK_NS_PER_S;
    stats.totals.books.passed[TRK_LEVEL_EVENTS] = stats.latency.counts[0] = 5000;
    trk_history_add(&history, &stats);

    stats.uptime_ns += 2 * TRK_NS_PER_S;
    stats.engine_busy_ns += TRK_NS_PER_S / 2;
    stats.totals.books.passed[TRK_LEVEL_EVENTS] += 100;
    stats.totals.books.dropped_for[TRK_DROP_LATE] += 6;
    stats.totals.books.dropped_for[TRK_DROP_PRESCALED] += 1000;
    stats.latency.counts[1] += 80;
    stats.latency.counts[TRK_DURATION_BUCKETS - 1] += 20;
    trk_history_add(&history, &stats);
    const struct trk_history_point *point = &history.points[1];
    cr_expect(point->events_per_s == 50 && point->drops_per_s == 3 && point->busy_fraction == 0.25);
    double bucket_ns = (double)(trk_duration_bounds_ns[1] - trk_duration_bounds_ns[0]);
    cr_expect_float_eq(point->median_latency_s * 1e9, trk_duration_bounds_ns[0] + bucket_ns * 50 / 80, 1);
    cr_expect_float_eq(point->p99_latency_s * 1e9, trk_duration_bounds_ns[TRK_DURATION_BUCKETS - 2], 1);

    stats.uptime_ns += TRK_NS_PER_S;
    trk_history_add(&history, &stats);
    cr_expect(history.points[2].events_per_s == 0 && isnan(history.points[2].p99_latency_s));
}

Test(history, keeps_the_latest_points)
{
    for (int second = 1; second <= TRK_HISTORY_POINTS + 1; second++) {
        stats.uptime_ns = second * TRK_NS_PER_S;
        trk_history_add(&history, &stats);
        trk_history_add(&history, &stats); /* no time has passed, so no point */
    }
    cr_assert_eq(history.count, TRK_HISTORY_POINTS);
    cr_assert_eq(history.points[0].uptime_s, 2);
    cr_assert_eq(history.points[TRK_HISTORY_POINTS - 1].uptime_s, TRK_HISTORY_POINTS + 1);
}
