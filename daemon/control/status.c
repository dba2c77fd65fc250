#include "daemon/control/status.h"

#include <inttypes.h>
#include <unistd.h>

#include "daemon/accounting/books_text.h"

static double seconds(uint64_t duration_ns)
{
    return (double)duration_ns * 1e-9;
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
    return count_of(histogram) > 0 ? seconds(histogram->sum_ns) * 1e3 / (double)count_of(histogram) : 0;
}

static void print_links(FILE *file, const struct trk_daemon_stats *stats)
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
                " bytes queued, blocked for %.1f s\n",
                output->endpoint, output->events, output->dropped_events, output->queued_bytes,
                seconds(output->blocked_ns));
    for (const struct trk_output_stats *output = stats->outputs;
         output < stats->outputs + stats->output_count; output++)
        if (output->undelivered_events > 0)
            fprintf(file, "lost       %" PRIu64 " results that were passed on to %s, but never read\n",
                    output->undelivered_events, output->endpoint);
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
    print_links(file, stats);
    if (*page_url)
        fprintf(file, "page       %s\n", page_url);
}

static void print_text(FILE *file, const char *name, const char *text)
{
    fprintf(file, "\"%s\":\"", name);
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            fprintf(file, "\\u%04x", *text);
        else
            fputc(*text, file);
    fputs("\",", file);
}

static void print_count(FILE *file, const char *name, uint64_t count)
{
    fprintf(file, "\"%s\":%" PRIu64 ",", name, count);
}

static void print_links_json(FILE *file, const struct trk_daemon_stats *stats)
{
    fputs("\"inputs\":[", file);
    for (const struct trk_input_stats *input = stats->inputs; input < stats->inputs + stats->input_count;
         input++) {
        fputs(input == stats->inputs ? "{" : ",{", file);
        print_text(file, "endpoint", input->endpoint);
        print_count(file, "peers", input->peers);
        print_count(file, "messages", input->messages);
        print_count(file, "bytes", input->bytes);
        print_count(file, "disconnects", input->disconnects);
        print_count(file, "resets", input->resets);
        fprintf(file, "\"age_s\":%.3f}", seconds(input->age_ns));
    }
    fputs("],\"sources\":[", file);
    for (const struct trk_source_stats *source = stats->sources;
         source < stats->sources + stats->source_count; source++) {
        fputs(source == stats->sources ? "{" : ",{", file);
        print_count(file, "id", source->id);
        print_count(file, "messages", source->messages);
        print_count(file, "lost_messages", source->lost_messages);
        print_count(file, "restarts", source->restarts);
        fprintf(file, "\"age_s\":%.3f}", seconds(source->age_ns));
    }
    fputs("],\"outputs\":[", file);
    for (const struct trk_output_stats *output = stats->outputs;
         output < stats->outputs + stats->output_count; output++) {
        fputs(output == stats->outputs ? "{" : ",{", file);
        print_text(file, "endpoint", output->endpoint);
        print_count(file, "events", output->events);
        print_count(file, "bytes", output->bytes);
        print_count(file, "dropped_events", output->dropped_events);
        print_count(file, "queued_bytes", output->queued_bytes);
        fprintf(file, "\"blocked_s\":%.3f}", seconds(output->blocked_ns));
    }
    fputc(']', file);
}

void trk_print_status_json(FILE *file, const struct trk_daemon_stats *stats, const char *page_url)
{
    fputc('{', file);
    print_text(file, "state", trk_daemon_state_names[stats->state]);
    print_count(file, "node_id", stats->node_id);
    print_count(file, "pid", (uint64_t)getpid());
    print_text(file, "pipeline", stats->pipeline);
    print_text(file, "engine", stats->engine);
    print_count(file, "streams", stats->streams);
    print_text(file, "page", page_url);
    fprintf(file, "\"uptime_s\":%.3f,\"blocked_s\":%.3f,\"engine_busy_s\":%.3f,", seconds(stats->uptime_ns),
            seconds(stats->blocked_ns), seconds(stats->engine_busy_ns));
    fprintf(file,
            "\"settings_hash\":\"%016" PRIx64 "\",\"conditions_hash\":\"%016" PRIx64
            "\",\"reload_pending\":%s,",
            stats->settings_hash, stats->conditions_hash, stats->reload_pending ? "true" : "false");
    print_count(file, "reloads", stats->reloads);
    print_count(file, "refused_reloads", stats->refused_reloads);
    print_count(file, "run", stats->run);
    print_count(file, "lumi_section", stats->lumi_section);
    print_count(file, "sections_closed", stats->sections_closed);
    print_count(file, "sections_closed_by_deadline", stats->sections_closed_by_deadline);
    print_count(file, "runs_aborted", stats->runs_aborted);
    print_count(file, "stale_boundaries", stats->stale_boundaries);
    print_count(file, "saved_messages", stats->saved_messages);
    print_count(file, "unsaved_messages", stats->unsaved_messages);
    print_count(file, "building_events", stats->building_events);
    print_count(file, "building_bytes", stats->building_bytes);
    print_count(file, "batches", stats->batches);
    print_count(file, "free_batches", stats->free_batches);
    print_count(file, "batches_run", count_of(&stats->batch_time));
    fprintf(file, "\"batch_mean_ms\":%.4f,\"latency_mean_ms\":%.4f,", mean_ms(&stats->batch_time),
            mean_ms(&stats->latency));
    trk_print_summary_json(file, &stats->totals);
    fputc(',', file);
    print_links_json(file, stats);
    fputs("}\n", file);
}
