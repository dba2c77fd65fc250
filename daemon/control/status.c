#include "daemon/control/control.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "daemon/accounting/books_text.h"

/* Rounded to milliseconds. */
static double seconds(uint64_t duration_ns)
{
    return round((double)duration_ns / 1e6) / 1e3;
}

static uint64_t count_of(const struct trk_duration_histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; i < TRK_DURATION_BUCKETS; i++)
        count += histogram->counts[i];
    return count;
}

static double mean_ms(const struct trk_duration_histogram *histogram)
{
    uint64_t count = count_of(histogram);
    return count > 0 ? round((double)histogram->sum_ns / (double)count / 100) / 1e4 : 0;
}

static void print_sockets(FILE *file, const struct trk_daemon_stats *stats)
{
    for (const struct trk_input_stats *input = stats->inputs; input < stats->inputs + stats->input_count;
         input++)
        fprintf(file,
                "input      %s: %" PRIu64 " peers, %" PRIu64 " messages, silent for %.1f s, %" PRIu64
                " disconnects, %" PRIu64 " resets\n",
                input->endpoint, input->peers, input->messages, seconds(input->age_ns), input->disconnects,
                input->resets);
    for (const struct trk_source_stats *source = stats->sources;
         source < stats->sources + stats->source_count; source++)
        fprintf(file,
                "source     %u: %" PRIu64 " messages, %" PRIu64 " lost upstream, %" PRIu64
                " restarts, silent for %.1f s\n",
                source->id, source->messages, source->lost_messages, source->restarts,
                seconds(source->age_ns));
    for (const struct trk_output_stats *output = stats->outputs;
         output < stats->outputs + stats->output_count; output++)
        fprintf(file,
                "output     %s: %" PRIu64 " events, %" PRIu64 " dropped, %" PRIu64
                " bytes queued, blocked for %.1f s, %" PRIu64 " readers\n",
                output->endpoint, output->events, output->dropped_events, output->queued_bytes,
                seconds(output->blocked_ns), output->readers);
    for (const struct trk_output_stats *output = stats->outputs;
         output < stats->outputs + stats->output_count; output++)
        if (output->undelivered_events > 0)
            fprintf(file, "lost       %" PRIu64 " results that were passed on to %s, but never read\n",
                    output->undelivered_events, output->endpoint);
        else if (output->unheard_events > 0)
            fprintf(file, "unread     %" PRIu64 " results were published on %s with no subscriber\n",
                    output->unheard_events, output->endpoint);
}

void trk_print_status(FILE *file, const struct trk_daemon_stats *stats, const char *page_url)
{
    fprintf(file, "state      %s; node %u, process %d, up for %.0f s\n", trk_daemon_state_names[stats->state],
            stats->node_id, getpid(), seconds(stats->uptime_ns));
    fprintf(file, "engine     %s pipeline, %u streams, %s\n", stats->pipeline, stats->streams, stats->engine);
    fprintf(file,
            "setup      settings %016" PRIx64 ", conditions %016" PRIx64 "%s; %" PRIu64 " reloads, %" PRIu64
            " refused\n",
            stats->settings_hash, stats->conditions_hash,
            stats->reload_pending ? " from the next section on" : "", stats->reloads, stats->refused_reloads);
    if (stats->farm.is_configured)
        fprintf(file, "farm       %s; %u nodes; holds %u of %u slots; etcd %s\n",
                stats->farm.is_member ? "member" : "not a member", stats->farm.nodes, stats->farm.held_slots,
                stats->farm.slots, stats->farm.reaches_etcd ? "answers" : "does not answer");
    if (stats->run == 0)
        fputs("run        none", file);
    else
        fprintf(file, "run        %u, section %u", stats->run, stats->lumi_section);
    fprintf(file, "; %" PRIu64 " sections closed, %" PRIu64 " by deadline; %" PRIu64 " runs aborted\n",
            stats->sections_closed, stats->sections_closed_by_deadline, stats->runs_aborted);
    for (enum trk_level level = 0; level < TRK_LEVEL_COUNT; level++) {
        fputs(level == 0 ? "books      " : "           ", file);
        trk_print_balance(file, &stats->totals.books, level);
        fputc('\n', file);
    }
    fprintf(file,
            "           %" PRIu64 " events incomplete, %" PRIu64 " refused; %" PRIu64 " saved, %" PRIu64
            " not saved\n",
            stats->totals.record.incomplete_events, stats->totals.record.refused_events,
            stats->saved_messages, stats->unsaved_messages);
    fprintf(file, "building   %" PRIu64 " events, %" PRIu64 " bytes\n", stats->building_events,
            stats->building_bytes);
    fprintf(file,
            "batches    %u: %u free, %u waiting, %u running, %u publishing; inputs blocked for %.1f s\n",
            stats->batches, stats->free_batches, stats->waiting_batches, stats->running_batches,
            stats->publishing_batches, seconds(stats->blocked_ns));
    fprintf(file, "mean times %.3f ms from input to output, %.3f ms for a batch in the engine\n",
            mean_ms(&stats->latency), mean_ms(&stats->batch_time));
    print_sockets(file, stats);
    if (*page_url)
        fprintf(file, "page       %s\n", page_url);
}

/* json_pack's "I" reads 64 bits, so narrower numbers are cast. No counter comes near 2^63. */
static json_t *sockets_json(const struct trk_daemon_stats *stats)
{
    json_t *inputs = json_array();
    json_t *sources = json_array();
    json_t *outputs = json_array();
    for (const struct trk_input_stats *in = stats->inputs; in < stats->inputs + stats->input_count; in++)
        json_array_append_new(inputs, json_pack("{ss sI sI sI sI sI sf}", "endpoint", in->endpoint, "peers",
                                                in->peers, "messages", in->messages, "bytes", in->bytes,
                                                "disconnects", in->disconnects, "resets", in->resets, "age_s",
                                                seconds(in->age_ns)));
    for (const struct trk_source_stats *s = stats->sources; s < stats->sources + stats->source_count; s++)
        json_array_append_new(sources, json_pack("{sI sI sI sI sf}", "id", (json_int_t)s->id, "messages",
                                                 s->messages, "lost_messages", s->lost_messages, "restarts",
                                                 s->restarts, "age_s", seconds(s->age_ns)));
    for (const struct trk_output_stats *o = stats->outputs; o < stats->outputs + stats->output_count; o++)
        json_array_append_new(outputs,
                              json_pack("{ss sI sI sI sI sf sI sI}", "endpoint", o->endpoint, "events",
                                        o->events, "bytes", o->bytes, "dropped_events", o->dropped_events,
                                        "queued_bytes", o->queued_bytes, "blocked_s", seconds(o->blocked_ns),
                                        "readers", o->readers, "unheard_events", o->unheard_events));
    return json_pack("{so so so}", "inputs", inputs, "sources", sources, "outputs", outputs);
}

void trk_print_status_json(FILE *file, const struct trk_daemon_stats *stats, const char *page_url)
{
    json_t *status = json_pack(
        "{ss sI si ss ss si ss sf sf sf}", "state", trk_daemon_state_names[stats->state], "node_id",
        (json_int_t)stats->node_id, "pid", getpid(), "pipeline", stats->pipeline, "engine", stats->engine,
        "streams", stats->streams, "page", page_url, "uptime_s", seconds(stats->uptime_ns), "blocked_s",
        seconds(stats->blocked_ns), "engine_busy_s", seconds(stats->engine_busy_ns));
    json_t *setup = json_pack(
        "{so so sb sI sI}", "settings_hash", json_sprintf("%016" PRIx64, stats->settings_hash),
        "conditions_hash", json_sprintf("%016" PRIx64, stats->conditions_hash), "reload_pending",
        stats->reload_pending, "reloads", stats->reloads, "refused_reloads", stats->refused_reloads);
    json_t *runs =
        json_pack("{sI sI sI sI sI sI}", "run", (json_int_t)stats->run, "lumi_section",
                  (json_int_t)stats->lumi_section, "sections_closed", stats->sections_closed,
                  "sections_closed_by_deadline", stats->sections_closed_by_deadline, "runs_aborted",
                  stats->runs_aborted, "stale_boundaries", stats->stale_boundaries);
    json_t *stages =
        json_pack("{sI sI sI sI si si sI sf sf}", "saved_messages", stats->saved_messages, "unsaved_messages",
                  stats->unsaved_messages, "building_events", stats->building_events, "building_bytes",
                  stats->building_bytes, "batches", stats->batches, "free_batches", stats->free_batches,
                  "batches_run", count_of(&stats->batch_time), "batch_mean_ms", mean_ms(&stats->batch_time),
                  "latency_mean_ms", mean_ms(&stats->latency));
    json_t *parts[] = {setup, runs, stages, trk_summary_json(&stats->totals), sockets_json(stats)};
    for (size_t i = 0; i < sizeof parts / sizeof(json_t *); i++)
        json_object_update_new(status, parts[i]);
    if (stats->farm.is_configured)
        json_object_set_new(status, "farm",
                            json_pack("{sb sb si si si}", "member", stats->farm.is_member, "etcd_up",
                                      stats->farm.reaches_etcd, "nodes", stats->farm.nodes, "slots",
                                      stats->farm.slots, "held_slots", stats->farm.held_slots));
    json_dumpf(status, file, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(status);
    fputc('\n', file);
}
