/* trackctl reco: runs the daemon's engine on a file. Each stream reads a batch, runs it and writes the
 * results in the order of reading. So the output keeps the input's order, with one batch a stream in memory.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sysexits.h>

#include "daemon/base/thread.h"
#include "tools/cli/commands.h"
#include "tools/cli/engine_handle.h"
#include "tools/cli/progress.h"
#include "tools/files/output_file.h"
#include "tools/files/results.h"
#include "tools/pipelines/raw_file.h"
#include "tools/trackctl/calibrate.h"

struct request {
    const char *raw_path, *csv_folder, *tables, *submission_path;
    uint64_t max_events;
    char **calibration; /* where to put it, or NULL */
};

#define SUBMISSION_HEADER "event_id,hit_id,track_id\n"
#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"RAW", NULL, TRK_OPTION_TEXT, AT(raw_path), TRK_RAW_FILE_HELP, .required = true},
    {"--csv", "DIR", TRK_OPTION_TEXT, AT(csv_folder), .help = "Where the CSV files go"},
    {"--tables", "LIST", TRK_OPTION_TEXT, AT(tables), .help = "Write only these, such as events,tracks"},
    {"--submission", "FILE", TRK_OPTION_TEXT, AT(submission_path),
     .help = "For TrackML's files: write the tracks as a submission to that challenge"},
    {"--events", "N", TRK_OPTION_U64, AT(max_events), "Stop after this many events", .min = 1},
    {0},
};

/* The event metadata that a batch does not store. */
struct metadata {
    struct trk_header header;
    struct trk_event_record record;
    bool too_large;                /* the batch has an empty event in its place */
    struct trk_buffer source_hits; /* for a submission; empty if memory ran out */
};

struct reco {
    const struct request *request;
    const struct trk_pipeline_tools *tools;
    struct trk_engine_handle handle;

    pthread_mutex_t reading;
    struct trk_raw_file *raw;
    struct trk_event held; /* read, but not yet in a batch */
    bool holding;
    enum trk_read state;
    struct trk_error read_error;
    uint64_t events_read, next_turn;

    pthread_mutex_t writing;
    pthread_cond_t turn_passed;
    struct trk_csv *csv;
    struct trk_output_file submission;
    double sums[TRK_MAX_SUMS];
    uint64_t turn;
    bool failed;
    struct trk_progress progress;
    uint64_t events_written, events_not_ok, first_not_ok, input_faults, events_incomplete;
    struct trk_result_record first_refusal;
};

static bool hold_event(struct reco *reco)
{
    if (reco->holding || reco->state != TRK_READ_EVENT)
        return reco->holding;
    const bool enough = reco->request->max_events > 0 && reco->events_read == reco->request->max_events;
    reco->state = enough ? TRK_READ_END : trk_raw_next(reco->raw, &reco->held, &reco->read_error);
    reco->holding = reco->state == TRK_READ_EVENT;
    reco->events_read += reco->holding;
    return reco->holding;
}

/* Returns the batch's turn to write. */
static uint64_t fill_batch(struct reco *reco, struct trk_batch *batch, struct metadata *metadata,
                           double *fraction)
{
    TRK_LOCK_SCOPE(&reco->reading);
    batch->event_count = 0;
    while (batch->event_count < batch->capacity.events && hold_event(reco)) {
        const bool too_large = reco->held.body.size > batch->capacity.input_bytes;
        if (!trk_batch_add(batch, too_large ? (struct trk_bytes){0} : reco->held.body))
            break;
        struct metadata *added = &metadata[batch->event_count - 1];
        *added =
            (struct metadata){*trk_raw_header(reco->raw), reco->held.record, too_large, added->source_hits};
        added->header.source_id = 0; /* no node has made these results */
        added->source_hits.size = 0;
        const struct trk_bytes source_hits = trk_raw_source_hits(reco->raw);
        if (reco->submission.stream && source_hits.size > 0)
            trk_buffer_append(&added->source_hits, source_hits.data, source_hits.size);
        reco->holding = false;
    }
    *fraction = trk_raw_fraction(reco->raw);
    return reco->next_turn++;
}

static bool write_event(struct reco *reco, const struct trk_batch_event *result, struct metadata metadata,
                        struct trk_error *error)
{
    const struct trk_pipeline *pipeline = trk_tools_pipeline(reco->tools);
    const struct {
        struct trk_section_header header;
        struct trk_result_record record;
    } refusal = {{TRK_SECTION_RESULT, sizeof refusal.record, 1},
                 trk_setup_result(reco->handle.setup, TRK_STATUS_TOO_LARGE)};
    const struct trk_bytes refusal_body = {(const uint8_t *)&refusal, sizeof refusal};

    const struct trk_result_record record =
        metadata.too_large ? refusal.record : trk_result_of(result->products[0]);
    if (record.status != TRK_STATUS_OK && reco->events_not_ok++ == 0) {
        reco->first_not_ok = metadata.record.number;
        reco->first_refusal = record;
    }
    reco->events_written++;
    reco->events_incomplete += (metadata.record.flags & TRK_EVENT_INCOMPLETE) != 0;
    reco->input_faults += reco->tools->count_faults(result->products[0]);
    if (pipeline->sums && !metadata.too_large)
        pipeline->sums->add(reco->sums, result->products[0]);
    if (reco->submission.stream && metadata.source_hits.size == 0)
        return trk_fail(error, "event %" PRIu64 " has no hits of TrackML's, which a submission needs",
                        metadata.record.number);
    if (reco->submission.stream &&
        !reco->tools->write_submission(reco->submission.stream, metadata.record.number,
                                       trk_buffer_bytes(&metadata.source_hits), result->products, error))
        return false;
    for (uint32_t product = 0; reco->csv && product < pipeline->product_count; product++) {
        const struct trk_event event = {metadata.record,
                                        metadata.too_large ? refusal_body : result->products[product]};
        metadata.header.type = pipeline->products[product].message_type;
        if (!trk_csv_write(reco->csv, &metadata.header, &event, error))
            return false;
    }
    return true;
}

static bool run_stream(void *context, uint32_t stream, struct trk_error *error)
{
    struct reco *reco = context;
    struct trk_batch *batch = reco->handle.batches[stream];
    struct metadata *metadata = calloc(batch->capacity.events, sizeof *metadata);
    if (!metadata)
        return trk_fail(error, "out of memory");
    bool ok = true;
    for (bool more = true; more;) {
        double fraction = 0;
        const uint64_t turn = fill_batch(reco, batch, metadata, &fraction);
        ok = batch->event_count == 0 ||
             trk_engine_run(reco->handle.engine, stream, reco->handle.setup, batch, error);
        pthread_mutex_lock(&reco->writing);
        while (reco->turn != turn)
            pthread_cond_wait(&reco->turn_passed, &reco->writing);
        for (uint32_t i = 0; ok && !reco->failed && i < batch->event_count; i++)
            ok = write_event(reco, &batch->events[i], metadata[i], error);
        trk_progress_update(&reco->progress, reco->events_written, fraction);
        reco->failed = reco->failed || !ok;
        more = !reco->failed && batch->event_count > 0;
        reco->turn++;
        pthread_cond_broadcast(&reco->turn_passed);
        pthread_mutex_unlock(&reco->writing);
    }
    for (uint32_t i = 0; i < batch->capacity.events; i++)
        trk_buffer_free(&metadata[i].source_hits);
    free(metadata);
    return ok;
}

static void report(const struct reco *reco)
{
    const struct request *request = reco->request;
    const struct trk_sums_kind *sums = trk_tools_pipeline(reco->tools)->sums;
    struct trk_error warning;
    printf("Reconstructed %" PRIu64 " events into %s; back end: %s\n", reco->events_written,
           request->csv_folder ? request->csv_folder : request->submission_path,
           trk_engine_description(reco->handle.engine));
    if (sums && !sums->check(reco->sums, &warning))
        trk_complain("reco", 0, "warning: %s", warning.text);
    if (reco->input_faults > 0)
        trk_complain("reco", 0,
                     "warning: %s: %" PRIu64 "; if that is many, check --conditions and --pipeline",
                     reco->tools->fault_name, reco->input_faults);
    if (reco->events_incomplete > 0)
        trk_complain("reco", 0, "warning: %" PRIu64 " of %" PRIu64 " events are incomplete",
                     reco->events_incomplete, reco->events_written);
    if (reco->events_not_ok == 0)
        return;
    const char *cause = trk_cause_text(reco->tools, reco->first_refusal);
    trk_complain("reco", 0,
                 "warning: %" PRIu64 " of %" PRIu64
                 " events have a status other than ok; the first is event %" PRIu64 ": %s%s%s",
                 reco->events_not_ok, reco->events_written, reco->first_not_ok,
                 trk_status_name(reco->first_refusal.status), *cause ? ", " : "", cause);
}

static bool open_engine(struct reco *reco, const struct trk_engine_flags *flags, struct trk_error *error)
{
    const struct trk_pipeline *pipeline = trk_tools_pipeline(reco->tools);
    struct trk_engine_options engine_options = trk_engine_flags_options(flags);
    for (uint32_t product = 0; product < pipeline->product_count; product++)
        if (reco->request->submission_path ||
            (reco->request->csv_folder &&
             trk_tables_want(reco->tools, reco->request->tables, pipeline->products[product].message_type)))
            engine_options.products |= 1U << product;
    return trk_engine_handle_open(&reco->handle, pipeline, flags, &engine_options, error);
}

/* An event is several files, and the path could be any of them. */
static bool may_replace_with_submission(const char *path, struct trk_error *error)
{
    struct stat status;
    struct trk_input_file file = {0};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    const bool is_submission =
        trk_input_file_open(&file, path, error) && trk_file_starts_with(&file, SUBMISSION_HEADER);
    trk_input_file_close(&file);
    return is_submission || trk_fail(error, "%s exists and is no submission, so it is left as it is", path);
}

static bool check_outputs(const struct reco *reco, struct trk_error *error)
{
    const struct request *request = reco->request;
    if (request->submission_path && trk_raw_source_hits(reco->raw).size == 0)
        return trk_fail(error, "--submission needs TrackML's hits or cells, and %s has none",
                        request->raw_path);
    return (!request->submission_path || may_replace_with_submission(request->submission_path, error)) &&
           (!request->csv_folder || trk_csv_check_folder(reco->tools, request->csv_folder, request->tables,
                                                         request->raw_path, reco->holding, error));
}

static bool open_outputs(struct reco *reco, struct trk_error *error)
{
    const struct request *request = reco->request;
    if ((request->csv_folder &&
         !(reco->csv = trk_csv_open(reco->tools, request->csv_folder, request->tables, error))) ||
        (request->submission_path &&
         !trk_output_open(&reco->submission, NULL, request->submission_path, error)))
        return false;
    if (request->submission_path)
        (void)fputs(SUBMISSION_HEADER, reco->submission.stream);
    return true;
}

static bool reconstruct(const struct request *request, const struct trk_engine_flags *flags,
                        struct trk_error *error)
{
    struct reco reco = {.request = request,
                        .reading = PTHREAD_MUTEX_INITIALIZER,
                        .writing = PTHREAD_MUTEX_INITIALIZER,
                        .turn_passed = PTHREAD_COND_INITIALIZER,
                        .raw = trk_raw_open(request->raw_path, flags->pipeline, error)};
    if (!reco.raw)
        return false;
    trk_raw_set_conditions(reco.raw, flags->conditions);
    reco.tools = trk_raw_tools(reco.raw);
    /* Earlier results are replaced only once the input and the engine have proved usable. */
    bool ok =
        (hold_event(&reco) || reco.state == TRK_READ_END || trk_fail(error, "%s", reco.read_error.text)) &&
        check_outputs(&reco, error) && open_engine(&reco, flags, error) && open_outputs(&reco, error);
    reco.progress = trk_progress_start("events");
    ok = ok && trk_engine_handle_run(&reco.handle, run_stream, &reco, error);
    trk_progress_clear(&reco.progress);
    struct trk_error later;
    ok = trk_csv_close(reco.csv, ok ? error : &later) && ok;
    ok = trk_output_close(&reco.submission, ok ? error : &later) && ok;
    if (ok && !request->calibration)
        report(&reco);
    ok = ok && (reco.state == TRK_READ_FAILED ? trk_fail(error, "%s", reco.read_error.text)
                                              : trk_raw_was_sound(reco.raw, error));
    if (ok && request->calibration)
        ok = (*request->calibration = trk_engine_calibration(reco.handle.engine, error)) != NULL;
    trk_engine_handle_close(&reco.handle);
    trk_raw_close(reco.raw);
    return ok;
}

char *trk_calibration_of_file(const char *raw_path, uint64_t max_events, const struct trk_engine_flags *flags,
                              struct trk_error *error)
{
    char *text = NULL;
    reconstruct(&(struct request){raw_path, .max_events = max_events, .calibration = &text}, flags, error);
    return text;
}

int trk_command_reco(int argc, char **argv)
{
    struct request request = {0};
    struct trk_engine_flags flags = {.backend = TRK_BACKEND_UNSET};
    const struct trk_command_line line = {
        "Reconstructs the events of a file with the daemon's engine, and writes the results as CSV files.\n"
        "events.csv gives each event's status, and a hash of its result for comparing runs.",
        options, &request, trk_engine_flag_options, &flags};
    int exit_code = EXIT_SUCCESS;
    struct trk_error error;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (!request.csv_folder && !request.submission_path)
        return trk_complain(argv[0], EX_USAGE, "--csv DIR is required, or --submission in its place");
    if (!trk_engine_flags_resolve(&flags, &error))
        return trk_complain(argv[0], EX_CONFIG, "%s", error.text);
    if (!reconstruct(&request, &flags, &error))
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    free(flags.config);
    return exit_code;
}
