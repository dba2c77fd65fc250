/* trackctl bench: loads a sample and runs the parts that were asked for. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "tools/cli/commands.h"
#include "tools/files/output_file.h"
#include "tools/trackctl/bench/bench.h"
#include "tools/trackctl/replay/message_pool.h"

#define PART_NAMES "engine, stages, latency, sweep, sockets, socket-latency, shm, shm-latency"
#define AT(field) offsetof(struct bench_request, field)

static const struct trk_option options[] = {
    {"RAW", NULL, TRK_OPTION_TEXT, AT(raw_path), "A raw.bin or a recording to loop over", .required = true},
    {"--json", NULL, TRK_OPTION_FLAG, AT(json), .help = "Print one JSON object instead of the table"},
    {"--only", "PART", TRK_OPTION_TEXT_LIST, AT(only), .help = "Run only this part; may be repeated"},
    {"--skip", "PART", TRK_OPTION_TEXT_LIST, AT(skip), .help = "Leave this part out; may be repeated"},
    {"--events", "N", TRK_OPTION_U64, AT(sample_events), "Load at most this many events", "1000", .min = 1},
    {"--seconds", "S", TRK_OPTION_NUMBER, AT(seconds),
     "Length of one engine run; other engine parts scale with it", "1", .min = 0.001, .max = 3600},
    {"--repeats", "N", TRK_OPTION_U32, AT(repeats), "Runs behind each median", "3", .min = 1,
     .max = MAX_REPEATS},
    {"--segments", "N", TRK_OPTION_U32, AT(segments),
     "The engine reads each event in place, in N pieces, as from shared memory", .min = 1, .max = 256},
    {"--socket-seconds", "S", TRK_OPTION_NUMBER, AT(socket_seconds), "Length of one run through the sockets",
     "2", .min = 0.001, .max = 3600},
    {"--inputs", "N", TRK_OPTION_U32, AT(inputs),
     "Connections from replay to trackd (default: 4; 1 by shared memory)", .min = 1, .max = 32},
    {"--outputs", "N", TRK_OPTION_U32, AT(outputs),
     "Connections from trackd to tail (default: 2; 1 by shared memory)", .min = 1, .max = 16},
    {"--sources", "N", TRK_OPTION_U32, AT(sources), "Build each event from N sources, with a connection each",
     .min = 1, .max = 32},
    {"--pack", "N", TRK_OPTION_U32, AT(pack), "Events, or shares of events, in one message at full speed",
     "1", .min = 1, .max = TRK_MAX_PACK},
    {"--confirmed", NULL, TRK_OPTION_FLAG, AT(confirmed),
     .help = "Use confirmed delivery from replay to tail"},
    {"--rate", "HZ", TRK_OPTION_NUMBER, AT(rate_hz),
     "Load for socket-latency and shm-latency (default: 15000, or a third of the engine's rate if less)",
     .min = 0.001, .max = 1e9},
    {0},
};

static const struct part {
    const char *name;
    bool (*run)(struct bench *bench, struct trk_error *error);
} parts[] = {
    {"engine", bench_engine}, {"stages", bench_stages},           {"latency", bench_latency},
    {"sweep", bench_sweep},   {"sockets", bench_sockets},         {"socket-latency", bench_socket_latency},
    {"shm", bench_shm},       {"shm-latency", bench_shm_latency}, {0},
};

static bool has(const struct trk_text_list *list, const char *name)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], name) == 0)
            return true;
    return false;
}

static bool check_parts(const struct trk_text_list *list, struct trk_error *error)
{
    for (uint32_t i = 0; i < list->count; i++) {
        const struct part *part = parts;
        while (part->name && strcmp(part->name, list->items[i]) != 0)
            part++;
        if (!part->name)
            return trk_fail(error, "there is no part '%s'; the choices are " PART_NAMES, list->items[i]);
    }
    return true;
}

static bool is_wanted(const struct bench_request *request, const struct part *part)
{
    return (request->only.count == 0 || has(&request->only, part->name)) && !has(&request->skip, part->name);
}

static bool check_request(const struct bench_request *request, struct trk_error *error)
{
    if (!check_parts(&request->only, error) || !check_parts(&request->skip, error))
        return false;
    for (const struct part *part = parts; part->name; part++)
        if (is_wanted(request, part))
            return true;
    return trk_fail(error, "--skip leaves nothing to measure");
}

/* Opens the engine once, to resolve the defaults and AUTO on this machine, and reports them. */
static bool resolve_options(struct bench *bench, struct trk_error *error)
{
    const struct trk_engine_options wanted = trk_engine_flags_options(&bench->flags);
    struct trk_engine_handle handle;
    if (!trk_engine_handle_open(&handle, bench->pipeline, &bench->flags, &wanted, error))
        return false;
    bench->options = *trk_engine_effective_options(handle.engine);
    bench->options.device = wanted.device;

    struct report *report = &bench->report;
    report_heading(report, "Medians of repeated runs, with their range");
    report_text(report, "version", NULL, TRACKD_VERSION);
    report_text(report, "pipeline", "Pipeline", bench->pipeline->name);
    report_text(report, "backend", NULL, trk_backend_names[bench->options.backend]);
    report_text(report, "device", "Back end", trk_engine_description(handle.engine));
    report_number(report, "streams", "Streams or threads", bench->options.streams, "");
    report_number(report, "batch_events", "Batch size", bench->options.capacity.events, "events");
    report_number(report, "batch_bytes", NULL, (double)bench->options.capacity.input_bytes, "");
    report_number(report, "sample_events", "Sample", (double)bench->sample.event_count, "events");
    report_number(report, "sample_kb_per_event", "",
                  (double)bench->sample.bodies.size / (double)bench->sample.event_count / 1e3, "kB/event");
    report_number(report, "repeats", "Repeats", bench->request.repeats, "");
    trk_engine_handle_close(&handle);
    return true;
}

static bool run_parts(struct bench *bench, struct trk_error *error)
{
    const struct bench_request *request = &bench->request;
    if (!trk_sample_load(&bench->sample, request->raw_path, bench->flags.pipeline, bench->flags.conditions,
                         request->sample_events, error))
        return false;
    bench->pipeline = trk_tools_pipeline(bench->sample.tools);
    if (!resolve_options(bench, error))
        return false;
    bool ok = true;
    for (const struct part *part = parts; ok && part->name; part++)
        if (is_wanted(request, part))
            ok = part->run(bench, error) || trk_fail(error, "%s: %s", part->name, error->text);
    report_number(&bench->report, "events_not_ok", NULL, (double)bench->events_not_ok, "");
    if (request->json)
        ok &= trk_put_json(stdout, json_incref(bench->report.object), JSON_INDENT(2), error);
    (void)fflush(stdout);
    if (bench->events_not_ok > 0)
        trk_complain("bench", 0,
                     "warning: %" PRIu64
                     " of the events that were run had a status other than ok, so the rates "
                     "are not those of full reconstruction; 'trackctl reco' gives the causes",
                     bench->events_not_ok);
    return ok;
}

int trk_command_bench(int argc, char **argv)
{
    struct bench bench = {.flags = {.backend = TRK_BACKEND_UNSET}};
    const struct trk_command_line line = {
        "Measures throughput, latency and memory on this machine, and recommends settings.\n"
        "The parts are " PART_NAMES ".\n"
        "The last four start replay, trackd and tail, joined over loopback TCP or by shared memory.",
        options, &bench.request, trk_engine_flag_options, &bench.flags};
    int exit_code = EXIT_SUCCESS;
    struct trk_error error;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (!check_request(&bench.request, &error))
        return trk_complain(argv[0], EX_USAGE, "%s", error.text);
    if (!trk_engine_flags_resolve(&bench.flags, &error))
        return trk_complain(argv[0], EX_CONFIG, "%s", error.text);
    bench.report.object = bench.request.json ? json_object() : NULL;
    if (!run_parts(&bench, &error))
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    json_decref(bench.report.object);
    trk_sample_free(&bench.sample);
    free(bench.flags.config);
    return exit_code;
}
