/* trackctl tail: prints or saves a daemon's results, reports losses and checks that summaries balance. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "daemon/accounting/books_text.h"
#include "reco/base/clock.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"
#include "tools/files/output_file.h"
#include "tools/files/results.h"
#include "tools/pipelines/registry.h"
#include "tools/trackctl/tail/connection.h"
#include "tools/trackctl/tail/recorded.h"
#include "tools/trackctl/tail/totals.h"

enum {
    EXIT_LOST = 2,
    MAX_GAP_LINES = 20,
};

enum until {
    UNTIL_INTERRUPT,
    UNTIL_RUN_END,
    UNTIL_STREAM_END,
};

struct request {
    const char *recording_path, *csv_folder, *tables, *report_path, *memory_path;
    uint64_t event_count;
    uint32_t until, queue_messages;
    bool json, quiet, summaries;
    double timeout_s;
    struct trk_socket_request sockets;
};

#define AT(field) offsetof(struct request, field)

static const char *const until_names[] = {"interrupt", "run-end", "stream-end", NULL};

static const struct trk_option options[] = {
    {"FILE", NULL, TRK_OPTION_TEXT, AT(recording_path),
     .help = "A recording of results, in place of --endpoint"},
    {"--events", "N", TRK_OPTION_U64, AT(event_count),
     "Stop when this many have come or are known to be lost", .min = 1},
    {"--until", NULL, TRK_OPTION_CHOICE, AT(until),
     "Stop when every endpoint has ended a run, or has stopped", .choices = until_names},
    {"--timeout", "S", TRK_OPTION_NUMBER, AT(timeout_s), "Fail if nothing comes for this long", .min = 0.001},
    {"--csv", "DIR", TRK_OPTION_TEXT, AT(csv_folder), .help = "Write CSV files there instead of printing"},
    {"--tables", "LIST", TRK_OPTION_TEXT, AT(tables),
     .help = "With --csv: write only these, such as events,tracks"},
    {"--json", NULL, TRK_OPTION_FLAG, AT(json), .help = "Print each result whole, as one line of JSON"},
    {"--quiet", NULL, TRK_OPTION_FLAG, AT(quiet), .help = "Print no results"},
    {"--summaries", NULL, TRK_OPTION_FLAG, AT(summaries),
     .help = "Print summaries as JSON on standard output, not as text on standard error"},
    {"--report", "FILE", TRK_OPTION_TEXT, AT(report_path),
     .help = "Write the totals, the rate and the latencies there as JSON"},
    {"--remember", "FILE", TRK_OPTION_TEXT, AT(memory_path),
     .help = "With --confirmed: note there what has been written, so that a restarted tail drops it"},
    {"--queue", "N", TRK_OPTION_U32, AT(queue_messages),
     "Messages to hold for each endpoint while output is slow", "32768", .min = 1, .max = 1e9},
    {0},
};

struct tail {
    const struct request *request;
    struct trk_connection connection;
    struct trk_recorded recorded;
    bool failed;
    struct trk_error error;
    struct trk_csv *csv;
    const struct trk_pipeline_tools *tools;
    struct trk_progress progress;
    uint32_t gap_lines;
    uint32_t run;
    bool joined_late;
    bool has_ended_run[TRK_MAX_OPTION_REPEATS]; /* each endpoint */
    struct trk_totals totals;
};

static bool prints_results(const struct request *request)
{
    return !request->quiet && (request->json || !request->csv_folder);
}

static uint64_t events_accounted(const struct tail *tail)
{
    return tail->totals.events + tail->totals.lost;
}

static bool lacks_events(const struct tail *tail)
{
    return tail->request->event_count == 0 || events_accounted(tail) < tail->request->event_count;
}

static bool has_run_ended(const struct tail *tail)
{
    bool any = false;
    for (uint32_t i = 0; i < tail->request->sockets.endpoints.count; i++) {
        if (!tail->has_ended_run[i] &&
            trk_subscriber_state(tail->connection.subscriber, i) < TRK_ENDPOINT_ENDED)
            return false;
        any |= tail->has_ended_run[i];
    }
    return any;
}

static bool wants_more(const struct tail *tail)
{
    const struct trk_subscriber *subscriber = tail->connection.subscriber;
    const enum until until = tail->request->until;
    return !tail->failed && lacks_events(tail) && !trk_interrupted() && !trk_subscriber_error(subscriber) &&
           !(until != UNTIL_INTERRUPT && trk_subscriber_is_done(subscriber)) &&
           !(until == UNTIL_RUN_END && has_run_ended(tail));
}

static const char *endpoint_of(const struct tail *tail, const struct trk_message *message)
{
    return tail->request->recording_path ? tail->request->recording_path
                                         : tail->request->sockets.endpoints.items[message->endpoint];
}

static bool write_result(struct tail *tail, const struct trk_header *header, const struct trk_event *event)
{
    const struct request *request = tail->request;
    if (!tail->tools)
        tail->tools = trk_tools_with_id(header->pipeline, &tail->error);
    if (!tail->tools)
        return false;
    if (trk_tools_pipeline(tail->tools)->wire_id != header->pipeline)
        return trk_fail(&tail->error, "results of more than one pipeline have come");
    if (prints_results(request))
        (request->json ? trk_result_write_json : trk_result_write_text)(stdout, tail->tools, header, event);
    if (request->csv_folder && !tail->csv)
        tail->csv = trk_csv_open(tail->tools, request->csv_folder, request->tables, &tail->error);
    return !request->csv_folder || (tail->csv && trk_csv_write(tail->csv, header, event, &tail->error));
}

static void count_result(struct trk_totals *totals, const struct trk_event *event, uint64_t now_wall_ns)
{
    totals->last_ns = trk_monotonic_ns();
    totals->first_ns = totals->events++ == 0 ? totals->last_ns : totals->first_ns;
    totals->bytes += event->body.size;
    totals->incomplete += (event->record.flags & TRK_EVENT_INCOMPLETE) != 0;
    totals->refused += trk_result_of(event->body).status != TRK_STATUS_OK;
    if (event->record.timestamp_ns > 0 && event->record.timestamp_ns <= now_wall_ns)
        trk_latencies_add(&totals->latencies, now_wall_ns - event->record.timestamp_ns);
}

static void handle_events(struct tail *tail, const struct trk_message *message)
{
    const struct request *request = tail->request;
    const uint64_t now_wall_ns = request->recording_path ? 0 : trk_wall_ns(); /* a file has no latency */
    struct trk_bytes rest = message->payload;
    for (struct trk_event event; lacks_events(tail) && trk_next_event(&rest, &event) == TRK_DECODE_OK;) {
        if (message->header.type == TRK_TYPE_RESULTS)
            count_result(&tail->totals, &event, now_wall_ns);
        if (request->csv_folder || prints_results(request))
            tail->failed = tail->failed || !write_result(tail, &message->header, &event);
    }
}

static bool may_print_gap(struct tail *tail)
{
    trk_progress_clear(&tail->progress);
    return tail->gap_lines++ < MAX_GAP_LINES;
}

static void report_loss(struct tail *tail, const struct trk_message *message, bool of_results, uint64_t lost)
{
    *(of_results ? &tail->totals.lost : &tail->totals.lost_other) += lost;
    if (lost > 0 && may_print_gap(tail))
        fprintf(stderr, "gap: %" PRIu64 " %s of node %u were lost at %s%s\n", lost,
                of_results ? "results" : "other messages", message->header.source_id,
                endpoint_of(tail, message),
                tail->gap_lines == MAX_GAP_LINES ? "; further gaps are only counted" : "");
}

static void add_yield(json_t *line, const struct trk_message *message)
{
    const struct trk_section section = trk_section_or_empty(message->payload, TRK_SECTION_PERIOD);
    struct trk_period_record period;
    if (trk_section_read(&section, 0, &period, sizeof period))
        json_object_update_new(line,
                               json_pack("{sI sI}", "start_ns", period.start_ns, "end_ns", period.end_ns));
    struct trk_error ignored;
    const struct trk_pipeline_tools *tools = trk_tools_with_id(message->header.pipeline, &ignored);
    if (tools && tools->summary_json)
        json_object_update_new(line, tools->summary_json(message->payload));
}

static void print_summary(const struct request *request, const struct trk_message *message,
                          const struct trk_full_summary *summary, bool balances)
{
    const struct trk_header *header = &message->header;
    const struct trk_summary_record *record = &summary->record;
    if (request->summaries) {
        json_t *line = json_pack(
            "{ss sI sI sI ss sb sb sI sI}", "product", "summary", "node_id", (json_int_t)header->source_id,
            "run", (json_int_t)header->run, "lumi_section", (json_int_t)header->lumi_section, "closed_by",
            trk_closing_name(record->closed_by), "supplement", (record->flags & TRK_SUMMARY_SUPPLEMENT) != 0,
            "balanced", balances, "output_sent", (json_int_t)record->output_sent, "output_dropped",
            (json_int_t)record->output_dropped);
        json_object_update_new(line, trk_summary_json(summary));
        add_yield(line, message);
        json_dumpf(line, stdout, JSON_COMPACT);
        json_decref(line);
        putchar('\n');
    }
    if (!request->summaries || !balances) {
        fprintf(stderr, "%snode %u, ", balances ? "" : "the books do not balance: ", header->source_id);
        trk_print_summary(stderr, header->run, header->lumi_section, summary);
        fputc('\n', stderr);
    }
}

static void handle_summary(struct tail *tail, const struct trk_message *message)
{
    struct trk_full_summary summary;
    bool balances =
        trk_read_full_summary(message->payload, &summary) && trk_full_books_balance(&summary.books) &&
        summary.record.output_sent + summary.record.output_dropped <= summary.books.in[TRK_LEVEL_EVENTS];
    tail->totals.summaries++;
    tail->totals.unbalanced += !balances;
    trk_progress_clear(&tail->progress);
    print_summary(tail->request, message, &summary, balances);
    if (tail->request->sockets.link.push_pull && !tail->request->sockets.link.confirmed)
        report_loss(tail, message, true, summary.record.output_dropped);
}

static void handle_boundary(struct tail *tail, const struct trk_message *message)
{
    const struct trk_header *header = &message->header;
    uint16_t kind = message->boundary.kind;
    trk_progress_clear(&tail->progress);
    /* Results from before we subscribed are not counted as lost, but the user should know that they exist. */
    if (message->missed > 0 && !tail->joined_late)
        fprintf(stderr, "joined late: node %u had already published %" PRIu64 " results at %s\n",
                header->source_id, message->missed, endpoint_of(tail, message));
    tail->joined_late |= message->missed > 0;
    if (kind == TRK_BOUNDARY_HEARTBEAT && header->run != 0 && header->run != tail->run)
        fprintf(stderr, "node %u is in run %u, section %u\n", header->source_id, header->run,
                header->lumi_section);
    if (kind == TRK_BOUNDARY_RUN_END)
        fprintf(stderr, "node %u: run %u %s\n", header->source_id, header->run,
                message->boundary.flags & TRK_BOUNDARY_ABORTED ? "was aborted" : "has ended");
    if (kind == TRK_BOUNDARY_STREAM_END)
        fprintf(stderr, "node %u has stopped\n", header->source_id);
    tail->run = header->run != 0 ? header->run : tail->run;
    tail->has_ended_run[message->endpoint] |= kind == TRK_BOUNDARY_RUN_END;
}

static void handle_message(struct tail *tail, const struct trk_message *message)
{
    const struct trk_header *header = &message->header;
    if (message->follows_crash && may_print_gap(tail))
        fprintf(stderr,
                "%snode %u at %s has restarted without ending its stream, or two nodes have this id\n",
                tail->request->sockets.link.confirmed ? "" : "gap: ", header->source_id,
                endpoint_of(tail, message));
    report_loss(tail, message, header->type == TRK_TYPE_RESULTS || header->type == TRK_TYPE_BOUNDARY,
                message->lost);
    if (header->type == TRK_TYPE_BOUNDARY)
        handle_boundary(tail, message);
    else if (header->type == TRK_TYPE_SUMMARY)
        handle_summary(tail, message);
    else if (header->type != TRK_TYPE_RAW)
        handle_events(tail, message);
}

static void flush_results(struct tail *tail)
{
    if (!tail->failed && fflush(stdout) != 0)
        tail->failed = !trk_fail(&tail->error, "cannot write to standard output: %s", strerror(errno));
    tail->failed = tail->failed || (tail->csv && !trk_csv_flush(tail->csv, &tail->error));
}

static void follow_stream(struct tail *tail)
{
    const uint64_t wanted = tail->request->event_count;
    struct trk_message message;
    while (wants_more(tail)) {
        bool is_tick;
        if (trk_connection_receive(&tail->connection, &message, &is_tick))
            handle_message(tail, &message);
        /* The next call confirms the message, so it must have left this process. */
        if (is_tick || tail->request->sockets.link.confirmed)
            flush_results(tail);
        if (is_tick && !prints_results(tail->request) && events_accounted(tail) > 0)
            trk_progress_update(&tail->progress, events_accounted(tail),
                                wanted > 0 ? (double)events_accounted(tail) / (double)wanted : -1);
    }
    flush_results(tail);
    trk_progress_clear(&tail->progress);
    const char *failure = trk_subscriber_error(tail->connection.subscriber);
    tail->failed = tail->failed || (failure && !trk_fail(&tail->error, "%s", failure));
    if (!tail->failed)
        trk_subscriber_finish(tail->connection.subscriber);
    const struct trk_subscriber_counts *counts = trk_subscriber_counts(tail->connection.subscriber);
    tail->totals.malformed = counts->malformed;
    tail->totals.crashes = counts->crashes;
    tail->totals.repeats = counts->repeats;
}

/* The first message has been read already. */
static void follow_recording(struct tail *tail, struct trk_message message, enum trk_read status)
{
    while (status == TRK_READ_EVENT && !tail->failed) {
        tail->totals.crashes += message.follows_crash && !tail->recorded.feed.socket.confirmed;
        tail->totals.repeats += message.is_repeat;
        handle_message(tail, &message);
        if (!prints_results(tail->request))
            trk_progress_update(&tail->progress, events_accounted(tail),
                                trk_input_file_fraction(&tail->recorded.file));
        if (!lacks_events(tail) || (tail->request->until == UNTIL_RUN_END && tail->has_ended_run[0]))
            break;
        if (!tail->failed)
            status = trk_recorded_next(&tail->recorded, &message, &tail->error);
    }
    flush_results(tail);
    trk_progress_clear(&tail->progress);
    tail->failed |= status == TRK_READ_FAILED;
    if (status == TRK_READ_END && events_accounted(tail) < tail->request->event_count)
        tail->failed = !trk_fail(&tail->error, "%s has only %" PRIu64 " events",
                                 tail->request->recording_path, events_accounted(tail));
}

static int conclude(struct tail *tail, struct trk_output_file *report)
{
    const struct trk_totals *totals = &tail->totals;
    const bool confirmed = tail->request->sockets.link.confirmed;
    struct trk_error ignored;
    bool ok = !tail->failed;
    ok &= trk_csv_close(tail->csv, ok ? &tail->error : &ignored);
    if (ok || totals->events > 0)
        trk_totals_print(stderr, totals, confirmed, !tail->request->recording_path);
    if (report->stream)
        ok &= trk_put_json(report->stream, trk_totals_json(totals), JSON_COMPACT, &tail->error);
    if (!trk_output_close(report, &tail->error) || !ok)
        return trk_complain("tail", EXIT_FAILURE, "%s", tail->error.text);
    if (totals->unbalanced > 0)
        return trk_complain("tail", EXIT_FAILURE, "the books do not balance");
    bool is_harmed = totals->lost > 0 || totals->lost_other > 0 || totals->malformed > 0 ||
                     (!confirmed && (totals->crashes > 0 || totals->repeats > 0));
    return is_harmed ? EXIT_LOST : EXIT_SUCCESS;
}

/* What an earlier tail has confirmed never comes again, so its tables are the only copy. */
static bool spares_confirmed_results(const struct request *request, struct trk_error *error)
{
    DIR *folder = request->memory_path && request->csv_folder ? opendir(request->csv_folder) : NULL;
    bool has_table = false;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        has_table |= fnmatch("*.csv", entry->d_name, 0) == 0;
    if (folder)
        closedir(folder);
    return !has_table ||
           trk_fail(error, "%s has tables already; with --remember, each start needs a new folder",
                    request->csv_folder);
}

/* The files are made last, so that a mistyped endpoint leaves earlier ones alone. */
static int run_tail(struct tail *tail)
{
    const struct request *request = tail->request;
    const struct trk_subscriber_options subscribing = {.queue_messages = request->queue_messages,
                                                       .timeout_s = request->timeout_s,
                                                       .memory_file = request->memory_path};
    struct trk_output_file report = {0};
    const char *path = request->recording_path;
    struct trk_message first = {0};
    enum trk_read status = TRK_READ_FAILED;
    if (path && trk_recorded_open(&tail->recorded, path, request->sockets.link.push_pull, &tail->error) &&
        (!request->report_path || trk_output_spares_input(NULL, request->report_path, path, &tail->error)))
        status = trk_recorded_next(&tail->recorded, &first, &tail->error);
    if (!spares_confirmed_results(request, &tail->error) ||
        (path ? status == TRK_READ_FAILED
              : !trk_connection_open(&tail->connection, "tail", &request->sockets, subscribing,
                                     &tail->error)) ||
        (request->csv_folder && !trk_make_folder(request->csv_folder, &tail->error)) ||
        (request->report_path && !trk_output_open(&report, NULL, request->report_path, &tail->error)))
        return trk_complain("tail", EXIT_FAILURE, "%s", tail->error.text);
    if (path)
        follow_recording(tail, first, status);
    else
        follow_stream(tail);
    return conclude(tail, &report);
}

int trk_command_tail(int argc, char **argv)
{
    struct request request = {0};
    const struct trk_command_line line = {
        "Subscribes to results and prints or saves them; says on standard error when it is connected, and\n"
        "at the end gives the rate and the latency. Exits 1 if a summary does not balance; 2 after gaps,\n"
        "repeats or a node's crash, which --confirmed makes harmless.",
        options, &request, trk_receiver_options, &request.sockets};
    int exit_code;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if ((request.recording_path != NULL) == (request.sockets.endpoints.count > 0) ||
        (request.recording_path && strstr(request.recording_path, "://")))
        return trk_complain(argv[0], EX_USAGE, "--endpoint E is required, or a recording in its place");
    if (request.tables && !request.csv_folder)
        return trk_complain(argv[0], EX_USAGE, "--tables needs --csv");
    if (request.memory_path && !request.sockets.link.confirmed)
        return trk_complain(argv[0], EX_USAGE, "--remember needs --confirmed");
    struct tail *tail = calloc(1, sizeof *tail);
    if (!tail)
        return trk_complain(argv[0], EXIT_FAILURE, "out of memory");
    tail->request = &request;
    tail->progress = trk_progress_start("events");
    exit_code = run_tail(tail);
    trk_subscriber_close(tail->connection.subscriber);
    trk_recorded_close(&tail->recorded);
    free(tail);
    return exit_code;
}
