/* trackctl reco: the daemon's engine on a file. Each stream reads a batch, runs it, and writes its results
 * when its turn comes, so the files keep the input's order and memory holds one batch a stream. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sysexits.h>

#include "tools/cli/commands.h"
#include "tools/cli/engine_handle.h"
#include "tools/cli/progress.h"
#include "tools/files/raw_file.h"
#include "tools/files/results.h"

struct request {
    const char *raw_path, *csv_folder, *tables;
    uint64_t max_events;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"RAW", NULL, TRK_OPTION_TEXT, AT(raw_path), "A raw.bin or a recording", .required = true},
    {"--csv", "DIR", TRK_OPTION_TEXT, AT(csv_folder), "Where the CSV files go", .required = true},
    {"--tables", "LIST", TRK_OPTION_TEXT, AT(tables), .help = "Write only these, such as events,tracks"},
    {"--events", "N", TRK_OPTION_U64, AT(max_events), "Stop after this many events", .min = 1},
    {0},
};

/* What a batch does not keep of its events. */
struct label {
    struct trk_header header;
    struct trk_event_record record;
    bool too_large; /* an empty event holds its place */
};

struct job {
    const struct request *request;
    const struct trk_pipeline_tools *tools;
    struct trk_engine_handle workshop;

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
    uint64_t turn;
    bool failed;
    struct trk_progress progress;
    uint64_t events_written, events_not_ok, first_not_ok, input_faults;
    struct trk_result_record first_verdict;
};

static bool hold_event(struct job *job)
{
    if (job->holding || job->state != TRK_READ_EVENT)
        return job->holding;
    const bool enough = job->request->max_events > 0 && job->events_read == job->request->max_events;
    job->state = enough ? TRK_READ_END : trk_raw_next(job->raw, &job->held, &job->read_error);
    job->holding = job->state == TRK_READ_EVENT;
    job->events_read += job->holding;
    return job->holding;
}

/* Returns the batch's turn to write. */
static uint64_t fill_batch(struct job *job, struct trk_batch *batch, struct label *labels, double *fraction)
{
    pthread_mutex_lock(&job->reading);
    batch->event_count = 0;
    while (batch->event_count < batch->capacity.events && hold_event(job)) {
        const bool too_large = job->held.body.size > batch->capacity.input_bytes;
        if (!trk_batch_add(batch, too_large ? (struct trk_bytes){0} : job->held.body))
            break;
        labels[batch->event_count - 1] =
            (struct label){*trk_raw_header(job->raw), job->held.record, too_large};
        job->holding = false;
    }
    *fraction = trk_raw_fraction(job->raw);
    const uint64_t turn = job->next_turn++;
    pthread_mutex_unlock(&job->reading);
    return turn;
}

static bool write_event(struct job *job, const struct trk_batch_event *result, struct label label,
                        struct trk_error *error)
{
    const struct trk_pipeline *pipeline = trk_tools_pipeline(job->tools);
    const struct {
        struct trk_section_header header;
        struct trk_result_record record;
    } refusal = {{TRK_SECTION_RESULT, sizeof refusal.record, 1},
                 trk_setup_result(job->workshop.setup, TRK_STATUS_TOO_LARGE)};
    const struct trk_bytes refusal_body = {(const uint8_t *)&refusal, sizeof refusal};

    const struct trk_result_record verdict =
        label.too_large ? refusal.record : trk_result_of(result->products[0]);
    if (verdict.status != TRK_STATUS_OK && job->events_not_ok++ == 0) {
        job->first_not_ok = label.record.number;
        job->first_verdict = verdict;
    }
    job->events_written++;
    job->input_faults += job->tools->count_faults(result->products[0]);
    for (uint32_t product = 0; product < pipeline->product_count; product++) {
        const struct trk_event event = {label.record,
                                        label.too_large ? refusal_body : result->products[product]};
        label.header.type = pipeline->products[product].message_type;
        if (!trk_csv_write(job->csv, &label.header, &event, error))
            return false;
    }
    return true;
}

static bool work(void *context, uint32_t stream, struct trk_error *error)
{
    struct job *job = context;
    struct trk_batch *batch = job->workshop.batches[stream];
    struct label *labels = calloc(batch->capacity.events, sizeof *labels);
    if (!labels)
        return trk_fail(error, "out of memory");
    bool ok = true;
    for (bool more = true; more;) {
        double fraction = 0;
        const uint64_t turn = fill_batch(job, batch, labels, &fraction);
        ok = batch->event_count == 0 ||
             trk_engine_run(job->workshop.engine, stream, job->workshop.setup, batch, error);
        pthread_mutex_lock(&job->writing);
        while (job->turn != turn)
            pthread_cond_wait(&job->turn_passed, &job->writing);
        for (uint32_t i = 0; ok && !job->failed && i < batch->event_count; i++)
            ok = write_event(job, &batch->events[i], labels[i], error);
        trk_progress_update(&job->progress, job->events_written, fraction);
        job->failed = job->failed || !ok;
        more = !job->failed && batch->event_count > 0;
        job->turn++;
        pthread_cond_broadcast(&job->turn_passed);
        pthread_mutex_unlock(&job->writing);
    }
    free(labels);
    return ok;
}

static void report(const struct job *job)
{
    printf("Reconstructed %" PRIu64 " events into %s; back end: %s\n", job->events_written,
           job->request->csv_folder, trk_engine_description(job->workshop.engine));
    if (job->input_faults > 0)
        trk_complain("reco", 0,
                     "warning: %s: %" PRIu64 "; if that is many, check --conditions and --pipeline",
                     job->tools->fault_name, job->input_faults);
    if (job->events_not_ok == 0)
        return;
    const char *cause = trk_cause_text(job->tools, job->first_verdict);
    trk_complain("reco", 0,
                 "warning: %" PRIu64 " of %" PRIu64
                 " events have a status other than ok; the first is event %" PRIu64 ": %s%s%s",
                 job->events_not_ok, job->events_written, job->first_not_ok,
                 trk_status_name(job->first_verdict.status), *cause ? ", " : "", cause);
}

static bool open_engine(struct job *job, const struct trk_engine_flags *flags, struct trk_error *error)
{
    const struct trk_pipeline *pipeline = trk_tools_pipeline(job->tools);
    struct trk_engine_options engine_options = trk_engine_flags_options(flags);
    for (uint32_t product = 0; product < pipeline->product_count; product++)
        if (trk_tables_want(job->tools, job->request->tables, pipeline->products[product].message_type))
            engine_options.products |= 1U << product;
    return trk_engine_handle_open(&job->workshop, pipeline, flags, &engine_options, error);
}

static bool reconstruct(const struct request *request, const struct trk_engine_flags *flags,
                        struct trk_error *error)
{
    struct job job = {.request = request,
                      .reading = PTHREAD_MUTEX_INITIALIZER,
                      .writing = PTHREAD_MUTEX_INITIALIZER,
                      .turn_passed = PTHREAD_COND_INITIALIZER,
                      .raw = trk_raw_open(request->raw_path, flags->pipeline, error)};
    if (!job.raw)
        return false;
    job.tools = trk_raw_tools(job.raw);
    /* Earlier results are replaced only once the input and the engine have proved usable. */
    bool ok = (hold_event(&job) || job.state == TRK_READ_END || trk_fail(error, "%s", job.read_error.text)) &&
              open_engine(&job, flags, error);
    job.csv = ok ? trk_csv_open(job.tools, request->csv_folder, request->tables, error) : NULL;
    job.progress = trk_progress_start("events");
    ok = job.csv && trk_engine_handle_run(&job.workshop, work, &job, error);
    trk_progress_clear(&job.progress);
    struct trk_error later;
    ok = trk_csv_close(job.csv, ok ? error : &later) && ok;
    if (ok)
        report(&job);
    trk_engine_handle_close(&job.workshop);
    trk_raw_close(job.raw);
    return ok && (job.state != TRK_READ_FAILED || trk_fail(error, "%s", job.read_error.text));
}

int trk_command_reco(int argc, char **argv)
{
    struct request request = {0};
    struct trk_engine_flags flags = TRK_ENGINE_FLAGS_UNSET;
    const struct trk_command_line line = {
        "Reconstructs the events of a file with the daemon's engine, and writes the results as CSV files.\n"
        "events.csv gives each event's status, and a hash of its result for comparing runs.",
        options, &request, trk_engine_flag_options, &flags};
    int exit_code = EXIT_SUCCESS;
    struct trk_error error;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (!trk_engine_flags_resolve(&flags, &error))
        return trk_complain(argv[0], EX_CONFIG, "%s", error.text);
    if (!reconstruct(&request, &flags, &error))
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    trk_engine_flags_free(&flags);
    return exit_code;
}
