/* trackctl record: saves the messages of a stream as they come. */
#include <inttypes.h>
#include <stdlib.h>
#include <sysexits.h>

#include "reco/base/clock.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"
#include "tools/files/output_file.h"
#include "tools/trackctl/tail/connection.h"
#include "trackd/recording.h"

enum {
    EXIT_LOST = 2
};

struct request {
    const char *path;
    uint64_t event_count;
    double timeout_s;
    struct trk_socket_request sockets;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"FILE", NULL, TRK_OPTION_TEXT, AT(path), "The recording to write", .required = true},
    {"--events", "N", TRK_OPTION_U64, AT(event_count),
     "Stop after this many; each source's share counts as one", .min = 1},
    {"--timeout", "S", TRK_OPTION_NUMBER, AT(timeout_s), "Fail if nothing comes for this long", .min = 0.001},
    {0},
};

struct recorder {
    const struct request *request;
    struct trk_connection connection;
    struct trk_output_file file;
    struct trk_progress progress;
    uint64_t messages, events;
};

static bool wants_more(const struct recorder *recorder)
{
    return !ferror(recorder->file.stream) && !trk_subscriber_is_done(recorder->connection.subscriber) &&
           (recorder->request->event_count == 0 || recorder->events < recorder->request->event_count);
}

static uint64_t count_events(const struct trk_message *message)
{
    uint64_t count = 0;
    struct trk_bytes rest = message->payload;
    struct trk_event event;
    while ((message->header.type == TRK_TYPE_RAW || message->header.type == TRK_TYPE_RESULTS) &&
           trk_next_event(&rest, &event) == TRK_DECODE_OK)
        count += event.record.part + 1 == event.record.part_count;
    return count;
}

/* Asking for the next message confirms the last, or gives its source a receipt. So a message that leads to
 * either is flushed first, and after a failed write nothing more is asked for. */
static void save_stream(struct recorder *recorder)
{
    FILE *file = recorder->file.stream;
    const uint64_t wanted = recorder->request->event_count;
    const struct trk_recording_header header = trk_recording_header(trk_wall_ns());
    (void)fwrite(&header, sizeof header, 1, file);
    while (wants_more(recorder)) {
        struct trk_message message = {0};
        bool is_tick;
        if (trk_connection_receive(&recorder->connection, &message, &is_tick) &&
            fwrite(message.bytes.data, message.bytes.size, 1, file) == 1) {
            recorder->messages++;
            recorder->events += count_events(&message);
        }
        if (is_tick || message.boundary.kind == TRK_BOUNDARY_STREAM_END ||
            recorder->request->sockets.link.confirmed)
            fflush(file);
        if (is_tick && recorder->events > 0)
            trk_progress_update(&recorder->progress, recorder->events,
                                wanted > 0 ? (double)recorder->events / (double)wanted : -1);
    }
    trk_progress_clear(&recorder->progress);
}

/* The file is made last, so that a mistyped endpoint leaves an earlier recording alone. */
static int record(struct recorder *recorder)
{
    const struct request *request = recorder->request;
    const struct trk_subscriber_options subscribing = {.takes_raw = true, .timeout_s = request->timeout_s};
    struct trk_error error;
    if (!trk_connection_open(&recorder->connection, "record", &request->sockets, subscribing, &error) ||
        !trk_output_open(&recorder->file, NULL, request->path, &error))
        return trk_complain("record", EXIT_FAILURE, "%s", error.text);
    save_stream(recorder);
    struct trk_subscriber *subscriber = recorder->connection.subscriber;
    const struct trk_subscriber_counts *counts = trk_subscriber_counts(subscriber);
    fprintf(stderr,
            "recorded %" PRIu64 " messages with %" PRIu64 " events; %" PRIu64 " lost, %" PRIu64
            " malformed\n",
            recorder->messages, recorder->events, counts->lost + counts->lost_other, counts->malformed);
    if (!trk_output_close(&recorder->file, &error))
        return trk_complain("record", EXIT_FAILURE, "%s", error.text);
    int failure = trk_subscriber_error(subscriber) ? EXIT_FAILURE : EXIT_LOST;
    return trk_subscriber_finish(subscriber)
               ? EXIT_SUCCESS
               : trk_complain("record", failure, "%s", trk_subscriber_error(subscriber));
}

int trk_command_record(int argc, char **argv)
{
    struct request request = {0};
    const struct trk_command_line line = {
        "Saves raw data or results as a recording, until the stream ends or Ctrl-C. `trackctl reco` and\n"
        "`trackctl replay` open a recording of raw data, even one that was cut short; `tail` and `show`\n"
        "open one of results. Exits 2 after a loss.",
        options, &request, trk_receiver_options, &request.sockets};
    struct recorder recorder = {.request = &request, .progress = trk_progress_start("events")};
    int exit_code;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (request.sockets.endpoints.count == 0)
        return trk_complain(argv[0], EX_USAGE, "--endpoint E is required");
    exit_code = record(&recorder);
    trk_subscriber_close(recorder.connection.subscriber);
    return exit_code;
}
