/* trackctl replay: sends a file as a readout would, with one source for each endpoint and without loss. */
#include <inttypes.h>
#include <stdlib.h>
#include <sysexits.h>

#include "daemon/base/settings.h"
#include "tools/cli/commands.h"
#include "tools/cli/progress.h"
#include "tools/cli/socket_flags.h"
#include "tools/files/output_file.h"
#include "tools/trackctl/replay/source_thread.h"

#define ALL_SHARES UINT32_MAX
#define MAX_DEFAULT_MEMORY_BYTES (UINT64_C(1) << 30) /* what an input maps by default */

struct request {
    const char *raw_path, *pipeline, *conditions, *part_size, *memory_size, *report_path;
    uint64_t event_count, first_event, section_events;
    uint32_t sources, share, source_id, slots, run, pack;
    double rate_hz, timeout_s;
    struct trk_socket_request sockets;
    uint64_t part_bytes, memory_bytes;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"RAW", NULL, TRK_OPTION_TEXT, AT(raw_path), TRK_RAW_FILE_HELP, .required = true},
    {"--pipeline", "NAME", TRK_OPTION_TEXT, AT(pipeline),
     .help = "What a file that is not a recording holds"},
    {"--conditions", "DIR", TRK_OPTION_TEXT, AT(conditions),
     .help = "For TrackML files: the description that numbers their modules"},
    {"--events", "N", TRK_OPTION_U64, AT(event_count),
     "Send this many, looping if need be; else the file once", .min = 1, .max = 1e15},
    {"--rate", "HZ", TRK_OPTION_NUMBER, AT(rate_hz), "Events a second in all; else as fast as they are taken",
     .min = 0, .max = 1e9},
    {"--first-event", "N", TRK_OPTION_U64, AT(first_event),
     "Number the events from here, not as the file does", .min = 1},
    {"--sources", "N", TRK_OPTION_U32, AT(sources), "Cut every event into N shares, one for each endpoint",
     .min = 1, .max = TRK_MAX_SOURCES},
    {"--share", "K", TRK_OPTION_U32, AT(share), "With --sources: play only share K (from 0), on one endpoint",
     .max = TRK_MAX_SOURCES - 1},
    {"--source-id", "ID", TRK_OPTION_U32, AT(source_id),
     "Id of the first endpoint or share; the others count on", "0", .max = UINT32_MAX - TRK_MAX_SOURCES},
    {"--slots", "N", TRK_OPTION_U32, AT(slots), "An event's slot is its number modulo N", "1", .min = 1,
     .max = TRK_MAX_PUBLISHER_SLOTS},
    {"--run", "R", TRK_OPTION_U32, AT(run), "Send a run with its boundaries, and print its counts", .min = 1},
    {"--section-events", "N", TRK_OPTION_U64, AT(section_events),
     "With --run: events in a luminosity section", .min = 1},
    {"--part-size", "SIZE", TRK_OPTION_TEXT, AT(part_size), "Cut larger events into parts of about this size",
     .default_text = "16MiB"},
    {"--pack", "N", TRK_OPTION_U32, AT(pack), "Events, or shares of events, in one message", "1", .min = 1,
     .max = TRK_MAX_PACK},
    {"--memory", "SIZE", TRK_OPTION_TEXT, AT(memory_size),
     .help = "For each endpoint: its shared memory, or what may be unconfirmed (default: 256MiB, half that "
             "from 4 sources on, and up to 1GiB for large events)"},
    {"--timeout", "S", TRK_OPTION_NUMBER, AT(timeout_s),
     "Longest wait for a daemon to subscribe or to confirm", "120", .min = 0.001, .max = 1e9},
    {"--report", "FILE", TRK_OPTION_TEXT, AT(report_path), .help = "Write the totals there as JSON"},
    {0},
};

struct replay {
    const struct request *request;
    struct trk_event_supply supply;
    struct trk_schedule schedule;
    uint32_t source_count;
    struct trk_source_thread sources[TRK_MAX_OPTION_REPEATS + 1]; /* ends with one that is never started */
};

static bool check_request(struct request *request, struct trk_error *error)
{
    const struct trk_setting part_size = {
        .type = TRK_SETTING_SIZE, .offset = AT(part_bytes), .min = 64, .max = 1e12};
    uint32_t endpoints = request->sockets.endpoints.count;
    if (!trk_setting_parse(&part_size, request->part_size, request, error))
        return trk_fail(error, "--part-size: %s", error->text);
    const struct trk_setting memory_size = {
        .type = TRK_SETTING_SIZE, .offset = AT(memory_bytes), .min = 65536, .max = 1e12};
    if (request->memory_size && !trk_setting_parse(&memory_size, request->memory_size, request, error))
        return trk_fail(error, "--memory: %s", error->text);
    if (request->share != ALL_SHARES && (request->share >= request->sources || endpoints != 1))
        return trk_fail(error, "--share K needs --sources above K, and one --endpoint");
    if (request->share == ALL_SHARES && request->sources > 0 && request->sources != endpoints)
        return trk_fail(error, "--sources %u needs %u endpoints, one for each source", request->sources,
                        request->sources);
    if (request->pack > 1 && request->slots > 1)
        return trk_fail(error, "--pack needs a single slot, as a message has one");
    return request->section_events == 0 || request->run > 0 ||
           trk_fail(error, "--section-events needs --run");
}

/* All parts of an event must be in shared memory at once, and several more events must be there to keep all
 * streams busy. */
static uint64_t choose_memory(const struct replay *replay)
{
    const struct request *request = replay->request;
    if (request->memory_bytes > 0)
        return request->memory_bytes;
    uint64_t bytes = 8 * replay->supply.events[0].body.size;
    bytes = bytes < TRK_DEFAULT_PUBLISHER_BYTES ? TRK_DEFAULT_PUBLISHER_BYTES : bytes;
    bytes /= request->sources >= 4 ? 2 : 1; /* not by their number, as shares differ in size */
    return bytes < MAX_DEFAULT_MEMORY_BYTES ? bytes : MAX_DEFAULT_MEMORY_BYTES;
}

static const char *failure_of(const struct trk_source_thread *source)
{
    const char *failure = trk_publisher_error(source->pool.publisher);
    return failure ? failure : "no memory for the messages";
}

static bool prepare_source(struct replay *replay, uint32_t index, struct trk_link_options link)
{
    const struct request *request = replay->request;
    const char *endpoint = request->sockets.endpoints.items[index];
    const uint32_t source_index = request->share == ALL_SHARES ? index : request->share;
    const struct trk_publisher_options publishing = {
        .link = link,
        .pipeline = trk_tools_pipeline(replay->supply.tools)->wire_id,
        .source_id = request->source_id + source_index,
        .slots = request->slots,
        .memory_bytes = choose_memory(replay),
        .timeout_s = request->timeout_s,
    };
    const bool shares = request->sources > 0;
    struct trk_source_thread *source = &replay->sources[index];
    source->schedule = &replay->schedule;
    source->index = index;
    source->source_id = publishing.source_id;
    source->pool.plan = (struct trk_message_pool_plan){
        .supply = &replay->supply,
        .first = shares ? 0 : source_index,
        .stride = shares ? 1 : replay->source_count,
        .share = shares ? source_index : 0,
        .share_count = shares ? request->sources : 1,
        .part_bytes = request->part_bytes,
        .pack = request->pack,
        .held_bytes = link.confirmed || trk_endpoint_shm_name(endpoint) ? publishing.memory_bytes : 0,
    };
    source->pool.publisher = trk_publisher_open(endpoint, &publishing);
    return !trk_publisher_error(source->pool.publisher) && trk_message_pool_fill(&source->pool);
}

static bool prepare(struct replay *replay, struct trk_error *error)
{
    const struct request *request = replay->request;
    replay->source_count = replay->supply.source_count = request->sockets.endpoints.count;
    replay->supply.path = request->raw_path;
    replay->supply.pipeline_name = request->pipeline;
    replay->supply.conditions_path = request->conditions;
    replay->supply.wanted = request->event_count;
    if (!trk_event_supply_open(&replay->supply, error))
        return false;
    replay->schedule = (struct trk_schedule){
        .supply = &replay->supply,
        .slots = request->slots,
        .rate_hz = request->rate_hz,
        .first_event = request->first_event,
        .run = request->run,
        .section_events = request->section_events,
        .lockstep = replay->sources,
        .lockstep_count = request->sources > 0 ? replay->source_count : 0,
    };
    const struct trk_link_options link = trk_prepare_link(&request->sockets);
    for (uint32_t i = 0; i < replay->source_count; i++)
        if (!prepare_source(replay, i, link))
            return trk_fail(error, "%s", failure_of(&replay->sources[i]));
    fprintf(stderr, "waiting for the daemon at %s%s\n", request->sockets.endpoints.items[0],
            replay->source_count > 1 ? " and the other endpoints" : "");
    for (uint32_t i = 0; i < replay->source_count; i++)
        if (!trk_publisher_await_daemons(replay->sources[i].pool.publisher))
            return trk_fail(error, "%s", failure_of(&replay->sources[i]));
    return true;
}

static uint64_t events_sent(const struct replay *replay)
{
    uint64_t sent = 0;
    for (uint32_t i = 0; i < replay->source_count; i++)
        sent += replay->sources[i].events_sent;
    return replay->request->sources > 0 && replay->source_count > 1 ? sent / replay->source_count : sent;
}

static bool run_sources(struct replay *replay, struct trk_error *error)
{
    bool ok = true;
    replay->schedule.start_wall_ns = trk_wall_ns();
    replay->schedule.start_ns = trk_monotonic_ns();
    for (uint32_t i = 0; ok && i < replay->source_count; i++)
        ok = trk_thread_start(&replay->sources[i].thread, "source", trk_source_thread_run,
                              &replay->sources[i], error);
    if (!ok)
        replay->schedule.failed = true;
    struct trk_progress progress = trk_progress_start("events");
    for (struct trk_source_thread *source = replay->sources; source->thread.started; source++) {
        for (; !source->done; trk_sleep_ns(10 * TRK_NS_PER_MS))
            trk_progress_update(&progress, events_sent(replay),
                                replay->supply.total == UINT64_MAX
                                    ? -1
                                    : (double)events_sent(replay) / (double)replay->supply.total);
        trk_thread_join(&source->thread);
    }
    trk_progress_clear(&progress);
    return ok;
}

static int report(const struct replay *replay)
{
    uint64_t bytes = 0;
    uint64_t resent = 0;
    uint64_t end_ns = 0;
    bool delivered = true;
    for (const struct trk_source_thread *source = replay->sources;
         source < replay->sources + replay->source_count; source++) {
        bytes += source->pool.sent_bytes;
        resent += trk_publisher_resent(source->pool.publisher);
        end_ns = source->end_ns > end_ns ? source->end_ns : end_ns;
        delivered &= source->delivered;
        if (!source->delivered)
            trk_complain("replay", EXIT_FAILURE, "%s", failure_of(source));
    }
    const struct trk_link_options *link = &replay->request->sockets.link;
    uint64_t events = events_sent(replay);
    double seconds = (double)(end_ns - replay->schedule.start_ns) * 1e-9;
    fprintf(stderr, "sent %" PRIu64 " events in %.3f s, %.1f events/s, %.2f GB/s%s\n", events, seconds,
            (double)events / seconds, (double)bytes / seconds * 1e-9,
            !delivered        ? ""
            : link->confirmed ? "; all are confirmed"
            : link->push_pull ? ""
                              : "; the daemon has them all");
    if (resent > 0)
        fprintf(stderr, "%" PRIu64 " messages had to be sent again\n", resent);
    struct trk_output_file file = {0};
    struct trk_error error;
    if (replay->request->report_path &&
        !(trk_output_open(&file, NULL, replay->request->report_path, &error) &&
          trk_put_json(file.stream,
                       json_pack("{sIsIsfsfsbsI}", "events", (json_int_t)events, "bytes", (json_int_t)bytes,
                                 "seconds", seconds, "events_per_s", (double)events / seconds, "delivered",
                                 delivered, "resent", (json_int_t)resent),
                       JSON_COMPACT, &error) &&
          trk_output_close(&file, &error)))
        return trk_complain("replay", EXIT_FAILURE, "%s", error.text);
    if (replay->supply.is_damaged)
        return trk_complain("replay", EXIT_FAILURE, "%s", replay->supply.damage.text);
    return delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}

int trk_command_replay(int argc, char **argv)
{
    struct request request = {.share = ALL_SHARES};
    const struct trk_command_line line = {
        "Sends the events of a file to a daemon: waits for its subscription, sends no faster than it takes\n"
        "them, and exits when it has confirmed them all. Events are dealt over the endpoints.",
        options, &request, trk_sender_options, &request.sockets};
    struct trk_error error;
    int exit_code;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (!check_request(&request, &error))
        return trk_complain(argv[0], EX_USAGE, "%s", error.text);
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay)
        return trk_complain(argv[0], EXIT_FAILURE, "out of memory");
    replay->request = &request;
    exit_code = prepare(replay, &error) && run_sources(replay, &error)
                    ? report(replay)
                    : trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    for (uint32_t i = 0; i < replay->source_count; i++) {
        trk_message_pool_free(&replay->sources[i].pool);
        trk_publisher_close(replay->sources[i].pool.publisher);
    }
    trk_event_supply_close(&replay->supply);
    free(replay);
    return exit_code;
}
