/* trackctl tail: prints or saves a daemon's results, reports losses and checks that summaries balance. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "daemon/accounting/books_text.h"
#include "daemon/base/thread.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"
#include "tools/files/output_file.h"
#include "tools/files/results.h"
#include "tools/pipelines/registry.h"
#include "tools/trackctl/tail/subscriber.h"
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
    const char *csv_folder, *tables, *report_path;
    uint64_t event_count;
    uint32_t until, queue_messages;
    bool json, quiet, summaries;
    double timeout_s;
    struct trk_socket_request sockets;
};

#define AT(field) offsetof(struct request, field)

static const char *const until_names[] = {"interrupt", "run-end", "stream-end", NULL};

static const struct trk_option options[] = {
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
    {"--queue", "N", TRK_OPTION_U32, AT(queue_messages),
     "Messages to hold for each endpoint while output is slow", "32768", .min = 1, .max = 1e9},
    {0},
};

struct tail {
    const struct request *request;
    _Atomic uint64_t events_accounted; /* received or lost */
    _Atomic bool failed;

    pthread_mutex_t lock; /* guards all output and the fields below */
    struct trk_error error;
    struct trk_csv *csv;
    const struct trk_pipeline_tools *tools;
    struct trk_progress progress;
    uint32_t gap_lines;
    uint32_t run;
    bool joined_late;

    struct trk_totals totals[]; /* one for each endpoint's thread */
};

static bool prints_results(const struct request *request)
{
    return !request->quiet && (request->json || !request->csv_folder);
}

static bool wants_more(const struct tail *tail)
{
    return !tail->failed &&
           (tail->request->event_count == 0 || tail->events_accounted < tail->request->event_count);
}

static void lock_output(struct tail *tail)
{
    pthread_mutex_lock(&tail->lock);
    trk_progress_clear(&tail->progress);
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

static void handle_events(struct tail *tail, const struct trk_delivery *delivery)
{
    const struct request *request = tail->request;
    const uint64_t now_wall_ns = trk_wall_ns();
    struct trk_bytes rest = delivery->payload;
    for (struct trk_event event; trk_next_event(&rest, &event) == TRK_DECODE_OK;) {
        if (delivery->header.type == TRK_TYPE_RESULTS) {
            if (tail->events_accounted++ >= request->event_count && request->event_count > 0)
                return;
            count_result(&tail->totals[delivery->endpoint], &event, now_wall_ns);
        }
        if (request->csv_folder || prints_results(request)) {
            TRK_LOCK_SCOPE(&tail->lock);
            tail->failed = tail->failed || !write_result(tail, &delivery->header, &event);
        }
    }
}

static void report_loss(struct tail *tail, const struct trk_delivery *delivery, uint32_t type, uint64_t lost)
{
    struct trk_totals *totals = &tail->totals[delivery->endpoint];
    if (lost == 0)
        return;
    *(type == TRK_TYPE_RESULTS ? &totals->lost : &totals->lost_other) += lost;
    tail->events_accounted += type == TRK_TYPE_RESULTS ? lost : 0;
    lock_output(tail);
    if (tail->gap_lines++ < MAX_GAP_LINES)
        fprintf(stderr, "gap: %" PRIu64 " %s of node %u were lost at %s%s\n", lost,
                type == TRK_TYPE_RESULTS ? "results" : "other messages", delivery->header.source_id,
                delivery->socket->endpoint,
                tail->gap_lines == MAX_GAP_LINES ? "; further gaps are only counted" : "");
    pthread_mutex_unlock(&tail->lock);
}

static void report_crash(struct tail *tail, const struct trk_delivery *delivery)
{
    tail->totals[delivery->endpoint].crashes++;
    lock_output(tail);
    if (tail->gap_lines++ < MAX_GAP_LINES)
        fprintf(stderr,
                "gap: node %u at %s has restarted without ending its stream, or two nodes have this id\n",
                delivery->header.source_id, delivery->socket->endpoint);
    pthread_mutex_unlock(&tail->lock);
}

static void print_summary(const struct request *request, const struct trk_header *header,
                          const struct trk_full_summary *summary, bool balances)
{
    const struct trk_summary_record *record = &summary->record;
    if (request->summaries) {
        json_t *line = json_pack(
            "{ss sI sI sI ss sb sb sI sI}", "product", "summary", "node_id", (json_int_t)header->source_id,
            "run", (json_int_t)header->run, "lumi_section", (json_int_t)header->lumi_section, "closed_by",
            trk_closing_name(record->closed_by), "supplement", (record->flags & TRK_SUMMARY_SUPPLEMENT) != 0,
            "balanced", balances, "output_sent", (json_int_t)record->output_sent, "output_dropped",
            (json_int_t)record->output_dropped);
        json_object_update_new(line, trk_summary_json(summary));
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

static void handle_summary(struct tail *tail, const struct trk_delivery *delivery)
{
    struct trk_totals *totals = &tail->totals[delivery->endpoint];
    struct trk_full_summary summary;
    bool balances =
        trk_read_full_summary(delivery->payload, &summary) && trk_full_books_balance(&summary.books) &&
        summary.record.output_sent + summary.record.output_dropped <= summary.books.in[TRK_LEVEL_EVENTS];
    totals->summaries++;
    totals->unbalanced += !balances;
    lock_output(tail);
    print_summary(tail->request, &delivery->header, &summary, balances);
    pthread_mutex_unlock(&tail->lock);
    if (tail->request->sockets.push_pull)
        report_loss(tail, delivery, TRK_TYPE_RESULTS, summary.record.output_dropped);
}

/* Results from before we subscribed are not counted as lost, but the user should know that they exist. */
static void report_late_start(struct tail *tail, const struct trk_delivery *delivery)
{
    const struct trk_sequence *results = delivery->sequence;
    if (tail->joined_late || tail->request->sockets.push_pull || results->from_start ||
        results->received > 0 || results->next == 0)
        return;
    tail->joined_late = true;
    fprintf(stderr, "joined late: node %u had already published %" PRIu64 " results at %s\n",
            delivery->header.source_id, results->next, delivery->socket->endpoint);
}

/* Returns false at the boundary that --until waits for. */
static bool handle_boundary(struct tail *tail, const struct trk_delivery *delivery)
{
    const struct trk_header *header = &delivery->header;
    uint16_t kind = delivery->boundary.kind;
    lock_output(tail);
    report_late_start(tail, delivery);
    if (kind == TRK_BOUNDARY_HEARTBEAT && header->run != 0 && header->run != tail->run)
        fprintf(stderr, "node %u is in run %u, section %u\n", header->source_id, header->run,
                header->lumi_section);
    if (kind == TRK_BOUNDARY_RUN_END)
        fprintf(stderr, "node %u: run %u %s\n", header->source_id, header->run,
                delivery->boundary.flags & TRK_BOUNDARY_ABORTED ? "was aborted" : "has ended");
    if (kind == TRK_BOUNDARY_STREAM_END)
        fprintf(stderr, "node %u has stopped\n", header->source_id);
    tail->run = header->run != 0 ? header->run : tail->run;
    pthread_mutex_unlock(&tail->lock);
    return !(kind == TRK_BOUNDARY_RUN_END && tail->request->until == UNTIL_RUN_END) &&
           !(delivery->ends_all && tail->request->until != UNTIL_INTERRUPT);
}

static bool on_message(void *context, const struct trk_delivery *delivery)
{
    struct tail *tail = context;
    if (delivery->crashed)
        report_crash(tail, delivery);
    report_loss(tail, delivery, delivery->sequence->type, delivery->lost);
    if (delivery->header.type == TRK_TYPE_BOUNDARY)
        return handle_boundary(tail, delivery) && wants_more(tail);
    if (delivery->header.type == TRK_TYPE_SUMMARY)
        handle_summary(tail, delivery);
    else if (delivery->header.type != TRK_TYPE_RAW)
        handle_events(tail, delivery);
    return wants_more(tail);
}

static bool on_tick(void *context)
{
    struct tail *tail = context;
    uint64_t wanted = tail->request->event_count;
    TRK_LOCK_SCOPE(&tail->lock);
    if (!tail->failed && fflush(stdout) != 0)
        tail->failed = !trk_fail(&tail->error, "cannot write to standard output: %s", strerror(errno));
    if (!prints_results(tail->request) && tail->events_accounted > 0)
        trk_progress_update(&tail->progress, tail->events_accounted,
                            wanted > 0 ? (double)tail->events_accounted / (double)wanted : -1);
    return wants_more(tail);
}

static int receive(struct tail *tail, struct trk_output_file *report)
{
    const struct request *request = tail->request;
    const struct trk_subscriber subscriber = {.command = "tail",
                                              .sockets = &request->sockets,
                                              .queue_messages = request->queue_messages,
                                              .data_type = TRK_TYPE_RESULTS,
                                              .await_message = true,
                                              .timeout_s = request->timeout_s,
                                              .context = tail,
                                              .on_message = on_message,
                                              .on_tick = on_tick};
    struct trk_totals *total = &tail->totals[0];
    struct trk_error error;
    uint64_t malformed = 0;
    bool ok = trk_subscriber_run(&subscriber, &malformed, &error);
    trk_progress_clear(&tail->progress);
    if (tail->failed)
        ok = trk_fail(&error, "%s", tail->error.text);
    ok &= trk_csv_close(tail->csv, ok ? &error : &tail->error);
    for (uint32_t i = 1; i < request->sockets.endpoints.count; i++)
        trk_totals_merge(total, &tail->totals[i]);
    total->malformed = malformed;
    if (ok || total->events > 0)
        trk_totals_print(stderr, total);
    if (report->stream)
        ok &= trk_put_json(report->stream, trk_totals_json(total), JSON_COMPACT, &error);
    if (!trk_output_close(report, &error) || !ok)
        return trk_complain("tail", EXIT_FAILURE, "%s", error.text);
    if (total->unbalanced > 0)
        return trk_complain("tail", EXIT_FAILURE, "the books do not balance");
    return total->lost > 0 || total->lost_other > 0 || total->crashes > 0 ? EXIT_LOST : EXIT_SUCCESS;
}

int trk_command_tail(int argc, char **argv)
{
    struct request request = {0};
    const struct trk_command_line line = {
        "Subscribes to results and prints or saves them; says on standard error when it is connected, and "
        "at\n"
        "the end gives the rate and the latency. Exits 1 if a summary does not balance, 2 after gaps\n"
        "or a node's crash.",
        options, &request, trk_receiver_options, &request.sockets};
    struct trk_output_file report = {0};
    struct trk_error error;
    int exit_code;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (request.tables && !request.csv_folder)
        return trk_complain(argv[0], EX_USAGE, "--tables needs --csv");
    if ((request.csv_folder && !trk_make_folder(request.csv_folder, &error)) ||
        (request.report_path && !trk_output_open(&report, NULL, request.report_path, &error)))
        return trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    struct tail *tail = calloc(1, sizeof *tail + request.sockets.endpoints.count * sizeof *tail->totals);
    if (!tail)
        return trk_complain(argv[0], EXIT_FAILURE, "out of memory");
    tail->request = &request;
    tail->progress = trk_progress_start("events");
    pthread_mutex_init(&tail->lock, NULL);
    exit_code = receive(tail, &report);
    free(tail);
    return exit_code;
}
