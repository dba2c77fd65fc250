#include "daemon/monitor/page_data.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "reco/base/clock.h"

struct json {
    FILE *out;
    bool needs_comma;
};

/* `key` is NULL for the items of an array, here and below. */
static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        fputc(',', json->out);
    if (key)
        fprintf(json->out, "\"%s\":", key);
    json->needs_comma = true;
}

static void begin(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    fputc(bracket, json->out);
    json->needs_comma = false;
}

static void end(struct json *json, char bracket)
{
    fputc(bracket, json->out);
    json->needs_comma = true;
}

static void text(struct json *json, const char *key, const char *value)
{
    begin(json, key, '"');
    for (; value && *value; value++) {
        if (*value == '"' || *value == '\\' || (uint8_t)*value < ' ')
            fprintf(json->out, "\\u%04x", (unsigned)*value);
        else
            fputc(*value, json->out);
    }
    end(json, '"');
}

static void number(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->out, "%.*g", value == floor(value) ? 16 : 7, value);
    else
        fputs("null", json->out);
}

static void count(struct json *json, const char *key, uint64_t value)
{
    number(json, key, (double)value);
}

static void seconds(struct json *json, const char *key, uint64_t ns)
{
    number(json, key, (double)ns / TRK_NS_PER_S);
}

static void hash(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    fprintf(json->out, "\"%016" PRIx64 "\"", value);
}

static void print_state(struct json *json, const struct trk_daemon_stats *stats)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    text(json, "host", host);
    text(json, "version", TRACKD_VERSION);
    text(json, "state", trk_daemon_state_names[stats->state]);
    text(json, "pipeline", stats->pipeline);
    text(json, "engine", stats->engine);
    count(json, "node", stats->node_id);
    count(json, "run", stats->run);
    count(json, "section", stats->lumi_section);
    seconds(json, "uptime", stats->uptime_ns);
    hash(json, "settings", stats->settings_hash);
    hash(json, "conditions", stats->conditions_hash);
    count(json, "reloadPending", stats->reload_pending);
    count(json, "incomplete", stats->totals.record.incomplete_events);
    count(json, "refused", stats->totals.record.refused_events);
}

static void print_books(struct json *json, const struct trk_books *books)
{
    begin(json, "books", '[');
    for (int level = 0; level < TRK_LEVEL_COUNT; level++) {
        begin(json, NULL, '{');
        text(json, "level", trk_level_names[level]);
        count(json, "in", books->in[level]);
        count(json, "passed", books->passed[level]);
        count(json, "dropped", books->dropped[level]);
        end(json, '}');
    }
    end(json, ']');
    begin(json, "drops", '[');
    for (int reason = 0; reason < TRK_DROP_REASON_COUNT; reason++) {
        begin(json, NULL, '{');
        text(json, "level", trk_level_names[trk_drop_reasons[reason].level]);
        text(json, "reason", trk_drop_reasons[reason].name);
        count(json, "count", books->dropped_for[reason]);
        end(json, '}');
    }
    end(json, ']');
}

static void print_links(struct json *json, const struct trk_daemon_stats *stats)
{
    begin(json, "inputs", '[');
    for (const struct trk_input_stats *input = stats->inputs; input < stats->inputs + stats->input_count;
         input++) {
        begin(json, NULL, '{');
        text(json, "endpoint", input->endpoint);
        count(json, "peers", input->peers);
        count(json, "messages", input->messages);
        seconds(json, "age", input->age_ns);
        end(json, '}');
    }
    end(json, ']');
    begin(json, "sources", '[');
    for (uint32_t i = 0; i < stats->source_count; i++) {
        begin(json, NULL, '{');
        count(json, "id", stats->sources[i].id);
        count(json, "messages", stats->sources[i].messages);
        count(json, "lost", stats->sources[i].lost_messages);
        count(json, "restarts", stats->sources[i].restarts);
        seconds(json, "age", stats->sources[i].age_ns);
        end(json, '}');
    }
    end(json, ']');
    begin(json, "outputs", '[');
    for (uint32_t i = 0; i < stats->output_count; i++) {
        begin(json, NULL, '{');
        text(json, "endpoint", stats->outputs[i].endpoint);
        count(json, "events", stats->outputs[i].events);
        count(json, "dropped", stats->outputs[i].dropped_events);
        count(json, "queued", stats->outputs[i].queued_bytes);
        end(json, '}');
    }
    end(json, ']');
}

static void print_history(struct json *json, const struct trk_history *history)
{
    begin(json, "history", '[');
    for (uint32_t i = 0; i < history->count; i++) {
        const struct trk_history_point *point = &history->points[i];
        begin(json, NULL, '{');
        number(json, "uptime", point->uptime_s);
        number(json, "events", point->events_per_s);
        number(json, "drops", point->drops_per_s);
        number(json, "bytes", point->input_bytes_per_s);
        number(json, "busy", point->busy_fraction);
        number(json, "median", point->median_latency_s);
        number(json, "p99", point->p99_latency_s);
        end(json, '}');
    }
    end(json, ']');
}

static void print_series(struct json *json, const struct trk_series *series, const double *bins,
                         const double *baseline_bins)
{
    static const char *const kinds[] = {[TRK_SERIES_COUNTER] = "counter",
                                        [TRK_SERIES_GAUGE] = "gauge",
                                        [TRK_SERIES_HISTOGRAM] = "histogram",
                                        [TRK_SERIES_MAP] = "map"};
    bool recent = series->kind == TRK_SERIES_HISTOGRAM || series->kind == TRK_SERIES_MAP;
    begin(json, NULL, '{');
    text(json, "name", series->name);
    text(json, "help", series->help);
    text(json, "kind", kinds[series->kind]);
    number(json, "low", series->low);
    number(json, "high", series->high);
    begin(json, "bins", '[');
    for (uint32_t bin = 0; bin < series->bins; bin++)
        number(json, NULL, bins[bin] - (recent ? baseline_bins[bin] : 0));
    end(json, ']');
    begin(json, "labels", '[');
    for (uint32_t bin = 0; series->labels && bin < series->bins; bin++)
        text(json, NULL, series->labels[bin]);
    end(json, ']');
    begin(json, "panels", '[');
    for (uint32_t i = 0; i < series->panel_count; i++) {
        begin(json, NULL, '{');
        text(json, "title", series->panels[i].title);
        count(json, "first", series->panels[i].first_bin);
        count(json, "columns", series->panels[i].columns);
        count(json, "rows", series->panels[i].rows);
        end(json, '}');
    }
    end(json, ']');
    end(json, '}');
}

void trk_print_page_data(const struct trk_snapshot *snapshot, const struct trk_history *history,
                         const struct trk_baseline *baseline, FILE *out)
{
    const struct trk_daemon_stats *stats = &snapshot->stats;
    struct json json = {.out = out};
    begin(&json, NULL, '{');
    print_state(&json, stats);
    print_books(&json, &stats->totals.books);
    print_links(&json, stats);
    print_history(&json, history);
    count(&json, "recentEvents", stats->totals.books.in[TRK_LEVEL_EVENTS] - baseline->events);
    begin(&json, "series", '[');
    for (uint32_t i = 0; i < snapshot->pipeline->series_count; i++) {
        size_t first = trk_first_bin(snapshot->pipeline, i);
        print_series(&json, &snapshot->pipeline->series[i], snapshot->bins + first, baseline->bins + first);
    }
    end(&json, ']');
    end(&json, '}');
}
