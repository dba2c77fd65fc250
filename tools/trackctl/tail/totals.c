#include "tools/trackctl/tail/totals.h"

#include <inttypes.h>

/* Each field's name is also its released JSON key. */
#define FOR_EACH_COUNT(X)                                                                                    \
    X(events)                                                                                                \
    X(lost)                                                                                                  \
    X(incomplete)                                                                                            \
    X(refused) X(bytes) X(lost_other) X(malformed) X(summaries) X(unbalanced) X(crashes) X(repeats)

static double seconds(const struct trk_totals *totals)
{
    return (double)(totals->last_ns - totals->first_ns) * 1e-9;
}

/* The first event only starts the clock. */
static double events_per_s(const struct trk_totals *totals)
{
    return seconds(totals) > 0 ? (double)(totals->events - 1) / seconds(totals) : 0;
}

void trk_totals_print(FILE *file, const struct trk_totals *totals, bool confirmed, bool is_live)
{
    const struct trk_latencies *latencies = &totals->latencies;
    fprintf(file, "received %" PRIu64 " events", totals->events);
    if (is_live) /* how fast a file is read says nothing about the run */
        fprintf(file, " in %.3f s, %.1f events/s", seconds(totals), events_per_s(totals));
    fprintf(file, "; %" PRIu64 " lost, %" PRIu64 " incomplete, %" PRIu64 " refused\n", totals->lost,
            totals->incomplete, totals->refused);
    if (latencies->count > 0)
        fprintf(file, "latency from the source: median %.3f ms, 99th percentile %.3f ms, longest %.3f ms\n",
                trk_latencies_quantile_ms(latencies, 0.5), trk_latencies_quantile_ms(latencies, 0.99),
                trk_latencies_quantile_ms(latencies, 1));
    if (totals->lost_other > 0 || totals->malformed > 0)
        fprintf(file, "other messages: %" PRIu64 " lost, %" PRIu64 " malformed\n", totals->lost_other,
                totals->malformed);
    if (confirmed && (totals->crashes > 0 || totals->repeats > 0))
        fprintf(file, "%" PRIu64 " crashes of a node; %" PRIu64 " results came again, and were dropped\n",
                totals->crashes, totals->repeats);
    if (!confirmed && totals->repeats > 0)
        fprintf(file, "%" PRIu64 " results came twice; check that no two nodes take the same slot\n",
                totals->repeats);
    if (!confirmed && totals->crashes > 0)
        fprintf(file, "crashes of a node, whose losses are not counted here: %" PRIu64 "\n", totals->crashes);
    if (totals->summaries > 0)
        fprintf(file, "%" PRIu64 " of %" PRIu64 " summaries balance\n",
                totals->summaries - totals->unbalanced, totals->summaries);
}

json_t *trk_totals_json(const struct trk_totals *totals)
{
    const struct trk_latencies *latencies = &totals->latencies;
    json_t *object =
        json_pack("{sfsfsfsfsfsf}", "seconds", seconds(totals), "events_per_s", events_per_s(totals),
                  "latency_p50_ms", trk_latencies_quantile_ms(latencies, 0.5), "latency_p99_ms",
                  trk_latencies_quantile_ms(latencies, 0.99), "latency_p999_ms",
                  trk_latencies_quantile_ms(latencies, 0.999), "latency_max_ms",
                  trk_latencies_quantile_ms(latencies, 1));
#define SET(count) json_object_set_new(object, #count, json_integer((json_int_t)totals->count));
    FOR_EACH_COUNT(SET)
    return object;
}
