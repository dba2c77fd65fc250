/* trackctl show: reconstructs one event and draws it. */
#include <inttypes.h>
#include <stdlib.h>
#include <sysexits.h>

#include "daemon/config/config.h"
#include "tools/cli/commands.h"
#include "tools/cli/engine_handle.h"
#include "tools/files/message_file.h"
#include "tools/files/output_file.h"
#include "tools/files/recording_reader.h"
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
                          const struct trk_bytes *products, struct trk_error *error)
{
    struct trk_output_file file = {0};
    if (request->svg_path && !(trk_output_spares_input(NULL, request->svg_path, request->raw_path, error) &&
                               trk_output_open(&file, NULL, request->svg_path, error)))
        return false;
    tools->draw(file.stream ? file.stream : stdout, trk_setup_parameters(setup), event_number, products);
    const uint16_t status = trk_result_of(products[0]).status;
    if (status != TRK_STATUS_OK)
        trk_complain("show", 0, "warning: the event has the status %s", trk_status_name(status));
    return trk_output_close(&file, error);
}

static bool can_draw(const struct trk_pipeline_tools *tools, struct trk_error *error)
{
    return tools->draw || trk_fail(error, "events of the %s pipeline cannot be drawn", tools->name);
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
    if (!can_draw(tools, error) || !find_event(raw, request, &event, error) ||
        !trk_engine_handle_open(&handle, pipeline, flags, &engine_options, error))
        return false;
    struct trk_batch *batch = handle.batches[0];
    const bool ok =
        (trk_batch_add(batch, event.body) ||
         trk_fail(error, "the event's %zu bytes do not fit a batch; raise --batch-mib", event.body.size)) &&
        trk_engine_run(handle.engine, 0, handle.setup, batch, error) &&
        write_picture(request, tools, handle.setup, event.record.number, batch->events[0].products, error);
    trk_engine_handle_close(&handle);
    return ok && trk_raw_was_sound(raw, error);
}

/* An event's hits come before its result, though perhaps with other events between. */
static bool find_results(struct trk_message_file *messages, const struct request *request,
                         struct trk_event *event, struct trk_buffer *hits, struct trk_error *error)
{
    uint64_t wanted = request->event_number;
    enum trk_read status;
    while ((status = trk_message_file_next(messages)) == TRK_READ_EVENT) {
        const uint32_t type = messages->header.type;
        while ((type == TRK_TYPE_RESULTS || type == TRK_TYPE_HITS) &&
               trk_next_event(&messages->payload, event) == TRK_DECODE_OK) {
            wanted = wanted == FIRST_EVENT ? event->record.number : wanted;
            if (event->record.number != wanted)
                continue;
            if (type == TRK_TYPE_RESULTS)
                return true;
            hits->size = 0;
            if (!trk_buffer_append(hits, event->body.data, event->body.size))
                return trk_fail(error, "out of memory");
        }
    }
    return status == TRK_READ_FAILED ? trk_fail(error, "%s: %s", request->raw_path, messages->fault.text)
                                     : trk_fail(error, "%s%s has no result of that event", request->raw_path,
                                                messages->cut_short ? " is cut short, and" : "");
}

static bool show_recorded(const struct request *request, const struct trk_engine_flags *flags,
                          struct trk_error *error)
{
    struct trk_input_file file = {0};
    struct trk_message_file messages = {0};
    struct trk_event event = {0};
    struct trk_buffer hits = {0};
    const struct trk_pipeline_tools *tools =
        trk_message_file_open(&messages, &file, request->raw_path, error) &&
                find_results(&messages, request, &event, &hits, error)
            ? trk_tools_with_id(messages.header.pipeline, error)
            : NULL;
    const struct trk_pipeline *pipeline = tools ? trk_tools_pipeline(tools) : NULL;
    const void *settings =
        flags->config && flags->config->pipeline == pipeline ? flags->config->pipeline_settings : NULL;
    struct trk_setup *setup = tools && can_draw(tools, error)
                                  ? trk_setup_create(pipeline, settings, flags->conditions, error)
                                  : NULL;
    if (setup &&
        trk_setup_result(setup, TRK_STATUS_OK).conditions_hash != trk_result_of(event.body).conditions_hash)
        trk_complain("show", 0,
                     "warning: the result was made with other conditions than those drawn; see --conditions");
    const struct trk_bytes products[TRK_MAX_PRODUCTS] = {event.body, trk_buffer_bytes(&hits)};
    const bool ok = setup && write_picture(request, tools, setup, event.record.number, products, error);
    trk_setup_destroy(setup);
    trk_buffer_free(&hits);
    trk_message_file_close(&messages);
    return ok;
}

int trk_command_show(int argc, char **argv)
{
    struct request request = {.event_number = FIRST_EVENT};
    struct trk_engine_flags flags = {.backend = TRK_BACKEND_UNSET};
    const struct trk_command_line line = {"Reconstructs one event, or takes it from a recording of results, "
                                          "and draws its hits, tracks and\nvertices as SVG, in x-y and r-z.",
                                          options, &request, trk_engine_flag_options, &flags};
    int exit_code = EXIT_SUCCESS;
    struct trk_error error;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (request.svg_path && flags.config_path &&
        !trk_output_spares_input(NULL, request.svg_path, flags.config_path, &error))
        return trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    if (!trk_engine_flags_resolve(&flags, &error))
        return trk_complain(argv[0], EX_CONFIG, "%s", error.text);
    struct trk_raw_file *raw = trk_raw_open(request.raw_path, flags.pipeline, &error);
    if (!(raw ? show(raw, &request, &flags, &error)
              : strstr(error.text, TRK_HOLDS_RESULTS) && show_recorded(&request, &flags, &error)))
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    trk_raw_close(raw);
    free(flags.config);
    return exit_code;
}
