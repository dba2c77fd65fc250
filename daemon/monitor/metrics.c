/* Runs, sections and detector elements are never labels: each value would be a new series for ever. */
#include "daemon/monitor/snapshot.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "reco/base/clock.h"

/* A metric that is one field of a struct of statistics. The name says the rest: it ends in _total if it is a
 * counter, and holds _seconds if the field counts nanoseconds. */
struct metric {
    const char *name;
    size_t offset, bytes;
    const char *help;
};

#define FIELD(type, field) offsetof(struct type, field), sizeof((struct type *)0)->field
#define DAEMON(field) FIELD(trk_daemon_stats, field)
#define INPUT(field) FIELD(trk_input_stats, field)
#define SOURCE(field) FIELD(trk_source_stats, field)
#define OUTPUT(field) FIELD(trk_output_stats, field)

static const struct metric daemon_metrics[] = {
    {"uptime_seconds", DAEMON(uptime_ns), "Time since the start"},
    {"run", DAEMON(run), "The current run, or 0"},
    {"lumi_section", DAEMON(lumi_section), "The current luminosity section"},
    {"sections_closed_total", DAEMON(sections_closed), "Luminosity sections closed"},
    {"sections_timed_out_total", DAEMON(sections_closed_by_deadline),
     "Sections closed by deadline, not by count"},
    {"runs_aborted_total", DAEMON(runs_aborted), "Runs that no source ended"},
    {"stale_boundaries_total", DAEMON(stale_boundaries), "Boundaries of runs or sections that were over"},
    {"announced_fragments_total", DAEMON(totals.record.announced_fragments),
     "Fragments that the sources' boundaries say were sent"},
    {"incomplete_events_total", DAEMON(totals.record.incomplete_events),
     "Events that lacked a source or part"},
    {"refused_events_total", DAEMON(totals.record.refused_events), "Results with a status other than OK"},
    {"saved_messages_total", DAEMON(saved_messages), "Refused messages written to disk"},
    {"unsaved_messages_total", DAEMON(unsaved_messages), "Refused messages beyond the quota or the disk"},
    {"reloads_total", DAEMON(reloads), "Configurations accepted by a reload"},
    {"refused_reloads_total", DAEMON(refused_reloads), "Configurations refused by a reload"},
    {"building_events", DAEMON(building_events), "Events that wait for sources or parts"},
    {"building_bytes", DAEMON(building_bytes), "Bytes that those events hold"},
    {"blocked_seconds_total", DAEMON(blocked_ns), "Time that the inputs waited for a free batch"},
    {"streams", DAEMON(streams), "CUDA streams or CPU threads"},
    {"engine_busy_seconds_total", DAEMON(engine_busy_ns),
     "Time with a batch on the GPU, or on the CPU back end"},
    {0},
};

static const struct metric input_metrics[] = {
    {"input_peers", INPUT(peers), "Peers connected"},
    {"input_messages_total", INPUT(messages), "Messages received"},
    {"input_bytes_total", INPUT(bytes), "Bytes received"},
    {"input_disconnects_total", INPUT(disconnects), "Links lost"},
    {"input_resets_total", INPUT(resets), "Links redialled after an oversize message or a refused handshake"},
    {"input_age_seconds", INPUT(age_ns), "Time since the input's last message"},
    {0},
};

static const struct metric farm_metrics[] = {
    {"farm_member", DAEMON(farm.is_member), "1 if the node was in its farm when it last reached etcd"},
    {"farm_etcd_up", DAEMON(farm.reaches_etcd), "1 if etcd has answered the last requests"},
    {"farm_etcd_failures_total", DAEMON(farm.failed_polls), "Rounds of requests to etcd that failed"},
    {"farm_nodes", DAEMON(farm.nodes), "Nodes in the farm"},
    {"farm_slots", DAEMON(farm.slots), "Slots of the whole farm"},
    {"farm_held_slots", DAEMON(farm.held_slots), "Slots that this node holds"},
    {0},
};

static const struct metric source_metrics[] = {
    {"source_messages_total", SOURCE(messages), "Messages received from a source"},
    {"source_lost_messages_total", SOURCE(lost_messages),
     "Messages lost upstream, by their sequence numbers"},
    {"source_restarts_total", SOURCE(restarts), "Restarts of a source"},
    {"source_age_seconds", SOURCE(age_ns), "Time since the source's last message"},
    {0},
};

static const struct metric output_metrics[] = {
    {"output_events_total", OUTPUT(events), "Events sent"},
    {"output_readers", OUTPUT(readers), "Readers that are connected"},
    {"output_unheard_events_total", OUTPUT(unheard_events),
     "Results published while nobody subscribed to them"},
    {"output_bytes_total", OUTPUT(bytes), "Bytes sent"},
    {"output_dropped_events_total", OUTPUT(dropped_events), "Events that found no room on the output"},
    {"output_queued_bytes", OUTPUT(queued_bytes), "Bytes that wait to be sent"},
    {"output_blocked_seconds_total", OUTPUT(blocked_ns), "Time that the output waited for its reader"},
    {0},
};

static void print_head(const char *name, const char *help, FILE *out)
{
    const char *suffix = strrchr(name, '_');
    fprintf(out, "# HELP trackd_%s %s\n# TYPE trackd_%s %s\n", name, help, name,
            suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

static void print_label(const char *name, const char *value, FILE *out)
{
    fprintf(out, "%s=\"", name);
    for (; value && *value; value++) {
        if (strchr("\\\"\n", *value))
            fputc('\\', out);
        fputc(*value == '\n' ? 'n' : *value, out);
    }
    fputc('"', out);
}

/* A sample with at most one label. */
static void print_sample(const char *name, const char *label_name, const char *label, double value, FILE *out)
{
    fprintf(out, "trackd_%s", name);
    if (label_name) {
        fputc('{', out);
        print_label(label_name, label, out);
        fputc('}', out);
    }
    if (isnan(value))
        fputs(" NaN\n", out);
    else
        fprintf(out, " %.15g\n", value);
}

static double field_value(const struct metric *metric, const void *stats)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)stats + metric->offset, metric->bytes); /* little-endian, as the wire is */
    return (double)value / (strstr(metric->name, "_seconds") ? TRK_NS_PER_S : 1);
}

/* The index keeps apart two sockets with the same wildcard endpoint. */
static void print_socket_sample(const struct metric *metric, const char *kind, uint32_t index,
                                const char *endpoint, const void *stats, FILE *out)
{
    fprintf(out, "trackd_%s{%s=\"%u\",", metric->name, kind, index);
    print_label("endpoint", endpoint, out);
    fprintf(out, "} %.15g\n", field_value(metric, stats));
}

static void print_plain_fields(const struct metric *metric, const struct trk_daemon_stats *stats, FILE *out)
{
    for (; metric->name; metric++) {
        print_head(metric->name, metric->help, out);
        print_sample(metric->name, NULL, NULL, field_value(metric, stats), out);
    }
}

static void print_fields(const struct trk_daemon_stats *stats, FILE *out)
{
    print_plain_fields(daemon_metrics, stats, out);
    if (stats->farm.is_configured)
        print_plain_fields(farm_metrics, stats, out);
    for (const struct metric *metric = input_metrics; metric->name; metric++) {
        print_head(metric->name, metric->help, out);
        for (uint32_t i = 0; i < stats->input_count; i++)
            print_socket_sample(metric, "input", i, stats->inputs[i].endpoint, &stats->inputs[i], out);
    }
    for (const struct metric *metric = source_metrics; metric->name; metric++) {
        print_head(metric->name, metric->help, out);
        for (uint32_t i = 0; i < stats->source_count; i++)
            fprintf(out, "trackd_%s{source=\"%u\"} %.15g\n", metric->name, stats->sources[i].id,
                    field_value(metric, &stats->sources[i]));
    }
    for (const struct metric *metric = output_metrics; metric->name; metric++) {
        print_head(metric->name, metric->help, out);
        for (uint32_t i = 0; i < stats->output_count; i++)
            print_socket_sample(metric, "output", i, stats->outputs[i].endpoint, &stats->outputs[i], out);
    }
}

static void print_state(const struct trk_daemon_stats *stats, FILE *out)
{
    print_head("info", "Always 1; the labels say what runs", out);
    fprintf(out, "trackd_info{version=\"%s\",node=\"%u\",pipeline=\"%s\",", TRACKD_VERSION, stats->node_id,
            stats->pipeline);
    print_label("engine", stats->engine, out);
    fprintf(out, ",settings=\"%016" PRIx64 "\",conditions=\"%016" PRIx64 "\"} 1\n", stats->settings_hash,
            stats->conditions_hash);

    print_head("state", "1 for the state that the daemon is in", out);
    for (unsigned state = 0; state < TRK_STATE_COUNT; state++)
        print_sample("state", "state", trk_daemon_state_names[state], state == stats->state, out);

    print_head("batches", "Batches of the pool, by what they are doing", out);
    uint32_t placed =
        stats->free_batches + stats->waiting_batches + stats->running_batches + stats->publishing_batches;
    print_sample("batches", "queue", "free", stats->free_batches, out);
    print_sample("batches", "queue", "filling", stats->batches > placed ? stats->batches - placed : 0, out);
    print_sample("batches", "queue", "waiting", stats->waiting_batches, out);
    print_sample("batches", "queue", "running", stats->running_batches, out);
    print_sample("batches", "queue", "publishing", stats->publishing_batches, out);
}

static void print_books(const struct trk_full_books *books, FILE *out)
{
    print_head("received_total", "Messages, fragments and events that came in", out);
    for (int level = 0; level < TRK_LEVEL_COUNT; level++)
        print_sample("received_total", "level", trk_level_names[level], (double)books->in[level], out);
    print_head("passed_total", "Messages, fragments and events that were passed on", out);
    for (int level = 0; level < TRK_LEVEL_COUNT; level++)
        print_sample("passed_total", "level", trk_level_names[level], (double)books->passed[level], out);
    print_head("dropped_total", "Messages, fragments and events that were dropped", out);
    for (int reason = 0; reason < TRK_KNOWN_DROP_REASONS; reason++)
        fprintf(out, "trackd_dropped_total{level=\"%s\",reason=\"%s\"} %" PRIu64 "\n",
                trk_level_names[trk_describe_drop(reason)->level], trk_describe_drop(reason)->name,
                books->dropped_for[reason]);
}

static void print_histogram(const char *name, const char *help,
                            const struct trk_duration_histogram *histogram, FILE *out)
{
    fprintf(out, "# HELP trackd_%s %s\n# TYPE trackd_%s histogram\n", name, help, name);
    uint64_t count = 0;
    for (int bucket = 0; bucket < TRK_DURATION_BUCKETS; bucket++) {
        char bound[32] = "+Inf";
        if (bucket < TRK_DURATION_BUCKETS - 1)
            snprintf(bound, sizeof bound, "%g", (double)trk_duration_bounds_ns[bucket] / TRK_NS_PER_S);
        count += histogram->counts[bucket];
        fprintf(out, "trackd_%s_bucket{le=\"%s\"} %" PRIu64 "\n", name, bound, count);
    }
    fprintf(out, "trackd_%s_sum %.15g\ntrackd_%s_count %" PRIu64 "\n", name,
            (double)histogram->sum_ns / TRK_NS_PER_S, name, count);
}

/* Histograms have too many bins for a farm's database; they are for the status page. */
static void print_series(const struct trk_snapshot *snapshot, uint32_t index, FILE *out)
{
    const struct trk_series *series = &snapshot->pipeline->series[index];
    const double *bins = snapshot->bins + trk_first_bin(snapshot->pipeline, index);
    if (series->kind != TRK_SERIES_COUNTER && series->kind != TRK_SERIES_GAUGE)
        return;
    char name[128];
    snprintf(name, sizeof name, "%s_%s%s", snapshot->pipeline->name, series->name,
             series->kind == TRK_SERIES_COUNTER ? "_total" : "");
    print_head(name, series->help, out);
    for (uint32_t bin = 0; bin < series->bins; bin++)
        print_sample(name, series->label_name, series->labels ? series->labels[bin] : NULL, bins[bin], out);
}

void trk_print_metrics(const struct trk_snapshot *snapshot, FILE *out)
{
    const struct trk_daemon_stats *stats = &snapshot->stats;
    print_state(stats, out);
    print_books(&stats->totals.books, out);
    print_histogram("latency_seconds", "From an event's first fragment to its last output", &stats->latency,
                    out);
    print_histogram("batch_seconds", "Time of a batch in the engine", &stats->batch_time, out);
    print_fields(stats, out);
    for (uint32_t i = 0; i < snapshot->pipeline->series_count; i++)
        print_series(snapshot, i, out);
}
