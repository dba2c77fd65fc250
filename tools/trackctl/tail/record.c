/* trackctl record: saves the messages of a stream as they come. */
#include <inttypes.h>
#include <stdlib.h>

#include "daemon/base/thread.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"
#include "tools/files/output_file.h"
#include "tools/trackctl/tail/subscriber.h"
#include "trackd/recording.h"

enum {
    QUEUE_MESSAGES = 1024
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
    pthread_mutex_t lock; /* guards the fields below */
    struct trk_output_file file;
    struct trk_progress progress;
    uint64_t messages, events, lost;
};

static bool wants_more(const struct recorder *recorder)
{
    return !ferror(recorder->file.stream) &&
           (recorder->request->event_count == 0 || recorder->events < recorder->request->event_count);
}

static uint64_t count_events(const struct trk_delivery *delivery)
{
    uint64_t count = 0;
    struct trk_bytes rest = delivery->payload;
    struct trk_event event;
    while ((delivery->header.type == TRK_TYPE_RAW || delivery->header.type == TRK_TYPE_RESULTS) &&
           trk_next_event(&rest, &event) == TRK_DECODE_OK)
        count += event.record.part + 1 == event.record.part_count;
    return count;
}

static bool on_message(void *context, const struct trk_delivery *delivery)
{
    struct recorder *recorder = context;
    const struct trk_sequence *sequence = delivery->sequence;
    pthread_mutex_lock(&recorder->lock);
    bool wanted = wants_more(recorder);
    if (wanted && fwrite(delivery->message.data, delivery->message.size, 1, recorder->file.stream) == 1) {
        recorder->messages++;
        recorder->events += count_events(delivery);
        /* A daemon's boundaries count results, so trust a boundary's count only if raw data has come. */
        recorder->lost += delivery->boundary.kind == 0 || sequence->received > 0 ? delivery->lost : 0;
    }
    pthread_mutex_unlock(&recorder->lock);
    if (delivery->boundary.kind != TRK_BOUNDARY_STREAM_END)
        return wanted;
    /* Send a receipt only if we saw everything. A late recorder's would tell the source of a false loss. */
    if (!recorder->request->sockets.push_pull && sequence->received == sequence->next)
        trk_socket_send_receipt(delivery->socket, &delivery->header, sequence->received);
    return !delivery->ends_all;
}

static bool on_tick(void *context)
{
    struct recorder *recorder = context;
    uint64_t wanted = recorder->request->event_count;
    TRK_LOCK_SCOPE(&recorder->lock);
    fflush(recorder->file.stream);
    if (recorder->events > 0)
        trk_progress_update(&recorder->progress, recorder->events,
                            wanted > 0 ? (double)recorder->events / (double)wanted : -1);
    return wants_more(recorder);
}

int trk_command_record(int argc, char **argv)
{
    struct request request = {0};
    const struct trk_command_line line = {
        "Saves raw data or results as a recording, until the stream ends or Ctrl-C. `trackctl reco` and\n"
        "`trackctl replay` open a recording of raw data, even one that was cut short.",
        options, &request, trk_receiver_options, &request.sockets};
    struct recorder recorder = {
        .request = &request, .lock = PTHREAD_MUTEX_INITIALIZER, .progress = trk_progress_start("events")};
    struct trk_error error;
    int exit_code;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (!trk_output_open(&recorder.file, NULL, request.path, &error))
        return trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    const struct trk_recording_header header = trk_recording_header(trk_wall_ns());
    const struct trk_subscriber subscriber = {argv[0], &request.sockets,  QUEUE_MESSAGES, TRK_TYPE_RAW,
                                              false,   request.timeout_s, &recorder,      on_message,
                                              on_tick};
    uint64_t malformed = 0;
    bool ok = fwrite(&header, sizeof header, 1, recorder.file.stream) != 1 ||
              trk_subscriber_run(&subscriber, &malformed, &error);
    trk_progress_clear(&recorder.progress);
    fprintf(stderr,
            "recorded %" PRIu64 " messages with %" PRIu64 " events; %" PRIu64 " lost, %" PRIu64
            " malformed\n",
            recorder.messages, recorder.events, recorder.lost, malformed);
    ok &= trk_output_close(&recorder.file, &error);
    return ok ? EXIT_SUCCESS : trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
}
