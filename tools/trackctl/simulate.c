/* trackctl simulate: writes simulated raw events, and their truth. */
#include <inttypes.h>
#include <stdlib.h>
#include <sysexits.h>

#include "daemon/dump/dump_file.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"
#include "tools/files/output_file.h"
#include "tools/pipelines/registry.h"
#include "trackd/recording.h"

struct request {
    uint64_t events, seed;
    const char *folder, *pipeline, *conditions;
    bool no_truth;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"--events", "N", TRK_OPTION_U64, AT(events), "How many events to make", .min = 1, .required = true},
    {"--out", "DIR", TRK_OPTION_TEXT, AT(folder), "Where raw.bin and the truth files go", .required = true},
    {"--seed", "N", TRK_OPTION_U64, AT(seed), "The same seed and options give the same events",
     .default_text = "1"},
    {"--pipeline", "NAME", TRK_OPTION_TEXT, AT(pipeline),
     .help = "The detector (default: pixel); with --help, shows its options"},
    {"--conditions", "DIR", TRK_OPTION_TEXT, AT(conditions),
     .help = "The conditions (default: the built-in ones)"},
    {"--no-truth", NULL, TRK_OPTION_FLAG, AT(no_truth), .help = "Write raw.bin alone"},
    {0},
};

static void write_message(FILE *file, const struct trk_pipeline_tools *tools, uint64_t number,
                          struct trk_bytes body)
{
    const struct trk_recording_header header = trk_recording_header(0); /* no time, so that runs repeat */
    if (number == 1)
        (void)fwrite(&header, sizeof header, 1, file);
    /* The body may be hundreds of megabytes, so it is not copied into a message. */
    struct trk_event_head front = trk_event_head(&(struct trk_event_metadata){.number = number},
                                                 trk_tools_pipeline(tools)->wire_id, body.size);
    front.header.sequence = number - 1;
    if (fwrite(&front, sizeof front, 1, file) == 1 && body.size > 0)
        (void)fwrite(body.data, 1, body.size, file);
}

static bool write_events(const struct request *request, const struct trk_pipeline_tools *tools,
                         void *simulator, const struct trk_output_file *raw, struct trk_error *error)
{
    struct trk_progress progress = trk_progress_start("events");
    struct trk_buffer body = {0};
    bool ok = true;
    for (uint64_t number = 1; ok && number <= request->events; number++) {
        body.size = 0;
        ok = tools->simulator.next(simulator, number, &body, error);
        if (ok && !(tools->write_bare && tools->write_bare(raw->stream, trk_buffer_bytes(&body))))
            write_message(raw->stream, tools, number, trk_buffer_bytes(&body));
        ok = ok && trk_output_check(raw, error);
        trk_progress_update(&progress, number, (double)number / (double)request->events);
    }
    trk_progress_clear(&progress);
    trk_buffer_free(&body);
    return ok;
}

static bool simulate(const struct request *request, const struct trk_pipeline_tools *tools,
                     const void *pipeline_options, struct trk_error *error)
{
    const struct trk_simulation simulation = {request->seed, request->conditions,
                                              request->no_truth ? NULL : request->folder, pipeline_options,
                                              request->folder};
    void *simulator =
        trk_make_folder(request->folder, error) ? tools->simulator.open(&simulation, error) : NULL;
    if (!simulator)
        return false;
    struct trk_output_file raw = {0};
    struct trk_error later; /* the first failure is the one to report */
    bool ok = trk_output_open(&raw, request->folder, "raw.bin", error) &&
              write_events(request, tools, simulator, &raw, error);
    ok = trk_output_close(&raw, ok ? error : &later) && ok;
    ok = tools->simulator.close(simulator, ok ? error : &later) && ok;
    if (ok)
        printf("Simulated %" PRIu64 " %s events into %s\n", request->events, tools->name, raw.path);
    return ok;
}

int trk_command_simulate(int argc, char **argv)
{
    struct trk_error error;
    const struct trk_pipeline_tools *tools =
        trk_tools_named(trk_peek_option("--pipeline", argc, argv), &error);
    if (!tools)
        return trk_complain(argv[0], EX_USAGE, "%s", error.text);
    struct request request = {0};
    const struct trk_command_line line = {
        "Simulates raw events into DIR/raw.bin, with their truth in CSV files beside it.", options, &request,
        tools->simulator.options, calloc(1, tools->simulator.options_bytes)};
    if (!line.more_values)
        return trk_complain(argv[0], EXIT_FAILURE, "out of memory");
    int exit_code = EXIT_SUCCESS;
    if (trk_parse_options(&line, argc, argv, &exit_code) &&
        !simulate(&request, tools, line.more_values, &error))
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    free(line.more_values);
    return exit_code;
}
