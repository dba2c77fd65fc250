#include "daemon/monitor/snapshot.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "reco/base/clock.h"

/* Whole numbers keep all their digits. JSON has no NaN or infinity, so those become null. */
static json_t *number(double value)
{
    if (value == floor(value) && fabs(value) < 0x1p63)
        return json_integer((json_int_t)value);
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *seconds(uint64_t duration_ns)
{
    return number((double)duration_ns / TRK_NS_PER_S);
}

/* Adds an empty array to the object, which owns it. */
static json_t *add_array(json_t *object, const char *key)
{
    json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

/* json_pack's "I" reads 64 bits, so narrower numbers are cast. */
static json_t *state_json(const struct trk_daemon_stats *stats)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    return json_pack("{so? ss ss ss ss sI sI sI so so so si sI sI}", "host", json_string(host), "version",
                     TRACKD_VERSION, "state", trk_daemon_state_names[stats->state], "pipeline",
                     stats->pipeline, "engine", stats->engine, "node", (json_int_t)stats->node_id, "run",
                     (json_int_t)stats->run, "section", (json_int_t)stats->lumi_section, "uptime",
                     seconds(stats->uptime_ns), "settings", json_sprintf("%016" PRIx64, stats->settings_hash),
                     "conditions", json_sprintf("%016" PRIx64, stats->conditions_hash), "reloadPending",
                     stats->reload_pending, "incomplete", stats->totals.record.incomplete_events, "refused",
                     stats->totals.record.refused_events);
}

static void add_books(json_t *page, const struct trk_full_books *books)
{
    json_t *levels = add_array(page, "books");
    for (int i = 0; i < TRK_LEVEL_COUNT; i++)
        json_array_append_new(levels,
                              json_pack("{ss sI sI sI}", "level", trk_level_names[i], "in", books->in[i],
                                        "passed", books->passed[i], "dropped", books->dropped[i]));
    json_t *drops = add_array(page, "drops");
    for (int i = 0; i < TRK_KNOWN_DROP_REASONS; i++)
        json_array_append_new(drops, json_pack("{ss ss sI}", "level",
                                               trk_level_names[trk_describe_drop(i)->level], "reason",
                                               trk_describe_drop(i)->name, "count", books->dropped_for[i]));
}

static void add_sockets(json_t *page, const struct trk_daemon_stats *stats)
{
    json_t *inputs = add_array(page, "inputs");
    for (const struct trk_input_stats *in = stats->inputs; in < stats->inputs + stats->input_count; in++)
        json_array_append_new(inputs, json_pack("{ss sI sI so}", "endpoint", in->endpoint, "peers", in->peers,
                                                "messages", in->messages, "age", seconds(in->age_ns)));
    json_t *sources = add_array(page, "sources");
    for (const struct trk_source_stats *s = stats->sources; s < stats->sources + stats->source_count; s++)
        json_array_append_new(sources, json_pack("{sI sI sI sI so}", "id", (json_int_t)s->id, "messages",
                                                 s->messages, "lost", s->lost_messages, "restarts",
                                                 s->restarts, "age", seconds(s->age_ns)));
    json_t *outputs = add_array(page, "outputs");
    for (const struct trk_output_stats *o = stats->outputs; o < stats->outputs + stats->output_count; o++)
        json_array_append_new(outputs,
                              json_pack("{ss sI sI sI}", "endpoint", o->endpoint, "events", o->events,
                                        "dropped", o->dropped_events, "queued", o->queued_bytes));
}

static json_t *point_json(const struct trk_history_point *point)
{
    return json_pack("{so so so so so so so}", "uptime", number(point->uptime_s), "events",
                     number(point->events_per_s), "drops", number(point->drops_per_s), "bytes",
                     number(point->input_bytes_per_s), "busy", number(point->busy_fraction), "median",
                     number(point->median_latency_s), "p99", number(point->p99_latency_s));
}

static json_t *series_json(const struct trk_series *series, const double *bins, const double *baseline_bins)
{
    static const char *const kinds[] = {
        [TRK_SERIES_COUNTER] = "counter", [TRK_SERIES_GAUGE] = "gauge", [TRK_SERIES_HISTOGRAM] = "histogram"};
    bool recent = series->kind == TRK_SERIES_HISTOGRAM;
    json_t *object =
        json_pack("{ss ss ss so so}", "name", series->name, "help", series->help ? series->help : "", "kind",
                  kinds[series->kind], "low", number(series->low), "high", number(series->high));
    json_t *values = add_array(object, "bins");
    json_t *labels = add_array(object, "labels");

    for (uint32_t bin = 0; bin < series->bins; bin++)
        json_array_append_new(values, number(bins[bin] - (recent ? baseline_bins[bin] : 0)));
    for (uint32_t bin = 0; series->labels && bin < series->bins; bin++)
        json_array_append_new(labels, json_string(series->labels[bin] ? series->labels[bin] : ""));
    return object;
}

/* Each module is [number, layer, ring, state, hits, expected hits]. */
static void add_map(json_t *page, const struct trk_module_map *map)
{
    json_t *modules = add_array(page, "modules");
    for (const struct trk_mapped_module *m = map->modules; m < map->modules + map->count; m++)
        json_array_append_new(
            modules, json_pack("[i o? i s I I]", m->number, json_string(map->layer_names[m->layer]), m->ring,
                               trk_module_state_names[m->state], m->hits, m->expected_hits));
    json_object_set_new(page, "mapEvents", number((double)map->events));
}

void trk_print_page_data(const struct trk_snapshot *snapshot, const struct trk_history *history,
                         const struct trk_baseline *baseline, FILE *out)
{
    const struct trk_full_books *books = &snapshot->stats.totals.books;
    json_t *page = state_json(&snapshot->stats);
    add_books(page, books);
    add_sockets(page, &snapshot->stats);
    json_t *points = add_array(page, "history");
    for (uint32_t i = 0; i < history->count; i++)
        json_array_append_new(points, point_json(&history->points[i]));
    add_map(page, &snapshot->map);
    json_t *series = add_array(page, "series");
    for (uint32_t i = 0; i < snapshot->pipeline->series_count; i++) {
        size_t first = trk_first_bin(snapshot->pipeline, i);
        json_array_append_new(series, series_json(&snapshot->pipeline->series[i], snapshot->bins + first,
                                                  baseline->bins + first));
    }
    json_dumpf(page, out, JSON_COMPACT | JSON_REAL_PRECISION(7));
    json_decref(page);
}
