/* trackctl show: reconstructs one event and draws it. */
#include <inttypes.h>
#include <stdlib.h>
#include <sysexits.h>

#include "tools/cli/commands.h"
#include "tools/cli/engine_handle.h"
#include "tools/files/output_file.h"
#include "tools/files/results.h"
#include "tools/pipelines/raw_file.h"

struct request {
    const char *raw_path, *svg_path;
    uint64_t event_number;
};

#define FIRST_EVENT UINT64_MAX
#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"RAW", NULL, TRK_OPTION_TEXT, AT(raw_path), TRK_RAW_FILE_HELP, .required = true},
    {"--event", "N", TRK_OPTION_U64, AT(event_number),
     .help = "The event's number (default: the file's first)"},
    {"--out", "FILE", TRK_OPTION_TEXT, AT(svg_path), .help = "The SVG file (default: standard output)"},
    {0},
};

static bool find_event(struct trk_raw_file *raw, const struct request *request, struct trk_event *event,
                       struct trk_error *error)
{
    uint64_t passed = 0;
    enum trk_read status;
    for (; (status = trk_raw_next(raw, event, error)) == TRK_READ_EVENT; passed++)
        if (request->event_number == FIRST_EVENT || request->event_number == event->record.number)
            return true;
    if (status == TRK_READ_END && passed == 0)
        return trk_fail(error, "%s holds no event", request->raw_path);
    if (status == TRK_READ_END)
        return trk_fail(error, "%s has no event %" PRIu64 " among its %" PRIu64, request->raw_path,
                        request->event_number, passed);
    return false;
}

static bool write_picture(const struct request *request, const struct trk_pipeline_tools *tools,
                          const struct trk_setup *setup, uint64_t event_number,
                          const struct trk_batch_event *result, struct trk_error *error)
{
    struct trk_output_file file = {0};
    if (request->svg_path && !(trk_output_spares_input(NULL, request->svg_path, request->raw_path, error) &&
                               trk_output_open(&file, NULL, request->svg_path, error)))
        return false;
    tools->draw(file.stream ? file.stream : stdout, trk_setup_parameters(setup), event_number,
                result->products);
    if (result->status != TRK_STATUS_OK)
        trk_complain("show", 0, "warning: the event has the status %s", trk_status_name(result->status));
    return trk_output_close(&file, error);
}

static bool show(struct trk_raw_file *raw, const struct request *request,
                 const struct trk_engine_flags *flags, struct trk_error *error)
{
    const struct trk_pipeline_tools *tools = trk_raw_tools(raw);
    const struct trk_pipeline *pipeline = trk_tools_pipeline(tools);
    struct trk_engine_options engine_options = trk_engine_flags_options(flags);
    engine_options.streams = engine_options.capacity.events = 1;
    engine_options.products = (1U << pipeline->product_count) - 1;
    struct trk_event event;
    struct trk_engine_handle handle;
    trk_raw_set_conditions(raw, flags->conditions);
    if (!tools->draw)
        return trk_fail(error, "events of the %s pipeline cannot be drawn", tools->name);
    if (!find_event(raw, request, &event, error) ||
        !trk_engine_handle_open(&handle, pipeline, flags, &engine_options, error))
        return false;
    struct trk_batch *batch = handle.batches[0];
    const bool ok =
        (trk_batch_add(batch, event.body) ||
         trk_fail(error, "the event's %zu bytes do not fit a batch; raise --batch-mib", event.body.size)) &&
        trk_engine_run(handle.engine, 0, handle.setup, batch, error) &&
        write_picture(request, tools, handle.setup, event.record.number, &batch->events[0], error);
    trk_engine_handle_close(&handle);
    return ok && trk_raw_was_sound(raw, error);
}

int trk_command_show(int argc, char **argv)
{
    struct request request = {.event_number = FIRST_EVENT};
    struct trk_engine_flags flags = {.backend = TRK_BACKEND_UNSET};
    const struct trk_command_line line = {
        "Reconstructs one event and draws its hits, tracks and vertices as SVG, in x-y and r-z.", options,
        &request, trk_engine_flag_options, &flags};
    int exit_code = EXIT_SUCCESS;
    struct trk_error error;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (!trk_engine_flags_resolve(&flags, &error))
        return trk_complain(argv[0], EX_CONFIG, "%s", error.text);
    struct trk_raw_file *raw = trk_raw_open(request.raw_path, flags.pipeline, &error);
    if (!raw || !show(raw, &request, &flags, &error))
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    trk_raw_close(raw);
    free(flags.config);
    return exit_code;
}
