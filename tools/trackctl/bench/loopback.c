#include "tools/trackctl/bench/loopback.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/config/config.h"
#include "tools/files/output_file.h"

#define TIMEOUT_S 120.0

/* Each port stays bound until the last is picked, so that they all differ. */
static bool pick_free_ports(struct endpoint *endpoints, uint32_t count, struct trk_error *error)
{
    if (count == 0)
        return true;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = (holder >= 0 && bind(holder, (struct sockaddr *)&address, length) == 0 &&
               getsockname(holder, (struct sockaddr *)&address, &length) == 0) ||
              trk_fail(error, "cannot find a free port: %s", strerror(errno));
    (void)snprintf(endpoints->text, sizeof endpoints->text, "tcp://127.0.0.1:%u", ntohs(address.sin_port));
    ok = ok && pick_free_ports(endpoints + 1, count - 1, error);
    if (holder >= 0)
        close(holder);
    return ok;
}

static bool choose_endpoints(struct loopback *loopback, enum transport transport, struct trk_error *error)
{
    const uint32_t count = loopback->input_count + loopback->output_count;
    if (transport == TRANSPORT_TCP)
        return pick_free_ports(loopback->endpoints, count, error);
    for (uint32_t i = 0; i < count; i++)
        (void)snprintf(loopback->endpoints[i].text, sizeof loopback->endpoints[i].text, "shm:/%s/%u",
                       strrchr(loopback->folder, '/'), i);
    return true;
}

/* A configuration with the loopback endpoints, and defaults for everything else. */
static struct trk_config *loopback_config(const struct loopback *loopback, struct trk_error *error)
{
    const struct bench_request *request = &loopback->bench->request;
    char yaml[8192];
    FILE *file = fmemopen(yaml, sizeof yaml, "w");
    if (!file) {
        trk_fail(error, "out of memory");
        return NULL;
    }
    (void)fprintf(file, "%spipeline: %s\ninputs:\n", request->confirmed ? "delivery: confirmed\n" : "",
                  loopback->bench->pipeline->name);
    for (uint32_t i = 0; i < loopback->input_count; i++)
        (void)fprintf(file, "  - endpoint: %s\n", loopback->endpoints[i].text);
    (void)fputs("outputs:\n", file);
    for (uint32_t i = 0; i < loopback->output_count; i++)
        (void)fprintf(file, "  - {endpoint: '%s', group: results, overload: block}\n",
                      loopback->endpoints[loopback->input_count + i].text);
    (void)fprintf(file, "control: {socket: control}\nfaults: {directory: faults}\n");
    (void)fclose(file);
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/trackd.yaml", loopback->folder);
    return trk_config_parse(path, (const uint8_t *)yaml, strlen(yaml), TRK_CONFIG_FOR_DAEMON, error);
}

/* Copies the user's speed and physics settings, but no endpoint or path that could reach a running farm. */
static void take_tuning(struct trk_config *config, const struct trk_config *user)
{
    struct trk_daemon_settings *daemon = &config->daemon;
    memcpy(config->pipeline_settings, user->pipeline_settings, user->pipeline->settings_bytes);
    memcpy(daemon->cpus, user->daemon.cpus, sizeof daemon->cpus);
    daemon->cpu_count = user->daemon.cpu_count;
    daemon->gpu_wait = user->daemon.gpu_wait;
    daemon->busy_poll = user->daemon.busy_poll;
    daemon->batch = user->daemon.batch;
    daemon->building = user->daemon.building;
    daemon->http.enabled = user->daemon.http.enabled;
    for (uint32_t i = 0; user->daemon.output_count > 0 && i < daemon->output_count; i++) {
        daemon->outputs[i].select = user->daemon.outputs[0].select;
        daemon->outputs[i].select.min_tracks = 0; /* every event must come out */
    }
}

static bool take_engine(struct trk_daemon_settings *daemon, const struct bench *bench,
                        struct trk_error *error)
{
    const struct trk_engine_options *options = &bench->options;
    daemon->backend = options->backend;
    daemon->streams = options->streams;
    daemon->batch.events = options->capacity.events;
    daemon->batch.bytes = options->capacity.input_bytes;
    daemon->building.source_count = bench->request.sources > 1 ? bench->request.sources : 0;
    for (uint32_t i = 0; i < daemon->building.source_count; i++)
        daemon->building.sources[i] = i;
    (void)snprintf(daemon->device, sizeof daemon->device, "%s", options->device ? options->device : "");
    char path[PATH_MAX] = "";
    if (bench->flags.conditions && !realpath(bench->flags.conditions, path))
        return trk_fail(error, "%s: %s", bench->flags.conditions, strerror(errno));
    return snprintf(daemon->conditions, sizeof daemon->conditions, "%s", path) <
               (int)sizeof daemon->conditions ||
           trk_fail(error, "the path of the conditions is too long");
}

static bool start_daemon(struct loopback *loopback, bool single_events, struct trk_error *error)
{
    const struct bench *bench = loopback->bench;
    struct trk_config *config = loopback_config(loopback, error);
    if (!config)
        return false;
    if (bench->flags.config)
        take_tuning(config, bench->flags.config);
    struct trk_output_file file = {0};
    bool ok = take_engine(&config->daemon, bench, error) &&
              trk_output_open(&file, loopback->folder, "trackd.yaml", error);
    if (single_events)
        config->daemon.batch.events = 1;
    if (ok)
        trk_config_print(config, file.stream);
    free(config);

    struct command command = {0};
    command_add_program(&command, "trackd");
    command_add(&command, "--config");
    command_add(&command, "%s", file.path);
    return ok && trk_output_close(&file, error) &&
           subprocess_start(&loopback->daemon, "trackd", &command, loopback->folder, error) &&
           subprocess_await_text(&loopback->daemon, "ready; ", TIMEOUT_S, error);
}

bool loopback_open(struct loopback *loopback, const struct bench *bench, enum transport transport,
                   bool single_events, struct trk_error *error)
{
    const struct bench_request *request = &bench->request;
    const char *temporary = getenv("TMPDIR");
    /* One TCP connection carries no more than a core can copy. */
    const uint32_t inputs = request->inputs > 0 ? request->inputs : transport == TRANSPORT_TCP ? 4 : 1;
    const uint32_t outputs = request->outputs > 0 ? request->outputs : transport == TRANSPORT_TCP ? 2 : 1;
    *loopback = (struct loopback){.bench = bench,
                                  .input_count = request->sources > 1 ? request->sources : inputs,
                                  .output_count = outputs};
    (void)snprintf(loopback->folder, sizeof loopback->folder, "%s/trackd-bench-XXXXXX",
                   temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(loopback->folder))
        return trk_fail(error, "cannot make %s: %s", loopback->folder, strerror(errno));
    if (choose_endpoints(loopback, transport, error) && start_daemon(loopback, single_events, error))
        return true;
    loopback_close(loopback);
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void loopback_close(struct loopback *loopback)
{
    subprocess_stop(&loopback->daemon);
    nftw(loopback->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void add_common(struct command *command, const char *subcommand, const struct loopback *loopback,
                       uint32_t first_endpoint, uint32_t endpoint_count, uint64_t events)
{
    command_add_program(command, "trackctl");
    command_add(command, "%s", subcommand);
    command_add(command, "--events=%" PRIu64, events);
    for (uint32_t i = 0; i < endpoint_count; i++)
        command_add(command, "--endpoint=%s", loopback->endpoints[first_endpoint + i].text);
    if (loopback->bench->request.confirmed)
        command_add(command, "--confirmed");
}

static bool start_tail(const struct loopback *loopback, struct subprocess *tail, uint64_t events,
                       const char *report_path, struct trk_error *error)
{
    struct command command = {0};
    add_common(&command, "tail", loopback, loopback->input_count, loopback->output_count, events);
    command_add(&command, "--quiet");
    if (loopback->bench->flags.config && loopback->bench->flags.config->daemon.busy_poll)
        command_add(&command, "--busy-poll");
    command_add(&command, "--report=%s", report_path);
    return subprocess_start(tail, "tail", &command, loopback->folder, error) &&
           subprocess_await_text(tail, "connected", TIMEOUT_S, error);
}

static bool start_replay(const struct loopback *loopback, struct subprocess *replay, uint64_t events,
                         double rate_hz, struct trk_error *error)
{
    const struct bench *bench = loopback->bench;
    struct command command = {0};
    add_common(&command, "replay", loopback, 0, loopback->input_count, events);
    command_add(&command, "--pipeline=%s", bench->pipeline->name);
    if (bench->flags.conditions)
        command_add(&command, "--conditions=%s", bench->flags.conditions);
    if (rate_hz > 0)
        command_add(&command, "--rate=%.9g", rate_hz);
    else
        command_add(&command, "--pack=%u", bench->request.pack);
    if (bench->request.sources > 1)
        command_add(&command, "--sources=%u", bench->request.sources);
    command_add(&command, "--");
    command_add(&command, "%s", bench->request.raw_path);
    return subprocess_start(replay, "replay", &command, loopback->folder, error);
}

bool loopback_run(struct loopback *loopback, uint64_t events, double rate_hz, double expected_s,
                  struct loopback_result *result, struct trk_error *error)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/tail.json", loopback->folder);
    struct subprocess tail = {0};
    struct subprocess replay = {0};
    const bool ok = start_tail(loopback, &tail, events, path, error) &&
                    start_replay(loopback, &replay, events, rate_hz, error) &&
                    subprocess_await_exit(&replay, &loopback->daemon, TIMEOUT_S + 10 * expected_s, error) &&
                    subprocess_await_exit(&tail, &loopback->daemon, TIMEOUT_S, error);
    subprocess_stop(&replay);
    subprocess_stop(&tail);
    if (!ok)
        return false;
    double received = 0;
    json_t *report = json_load_file(path, 0, NULL);
    const int unpacked = json_unpack(report, "{sFsFsFsFsF}", "events", &received, "events_per_s",
                                     &result->events_per_s, "seconds", &result->seconds, "latency_p50_ms",
                                     &result->p50_ms, "latency_p99_ms", &result->p99_ms);
    json_decref(report);
    if (unpacked != 0)
        return trk_fail(error, "cannot read the report of tail");
    return received == (double)events ||
           trk_fail(error, "tail received %.0f of %" PRIu64 " events", received, events);
}

bool loopback_daemon_latency_ms(struct loopback *loopback, double *mean_ms, struct trk_error *error)
{
    struct command command = {0};
    struct subprocess status = {0};
    command_add_program(&command, "trackctl");
    command_add(&command, "status");
    command_add(&command, "--json");
    command_add(&command, "--config=%s/trackd.yaml", loopback->folder);
    const bool ok = subprocess_start(&status, "status", &command, loopback->folder, error) &&
                    subprocess_await_exit(&status, &loopback->daemon, TIMEOUT_S, error);
    subprocess_stop(&status);
    json_t *report = json_load_file(status.log_path, 0, NULL);
    const int unpacked = json_unpack(report, "{sF}", "latency_mean_ms", mean_ms);
    json_decref(report);
    return ok && (unpacked == 0 || trk_fail(error, "cannot read the status of trackd"));
}

double loopback_daemon_peak_mib(const struct loopback *loopback)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/status", loopback->daemon.pid);
    FILE *file = fopen(path, "re");
    double peak_kib = NAN;
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            peak_kib = strtod(line + strlen("VmHWM:"), NULL);
    if (file)
        (void)fclose(file);
    return peak_kib / 1024;
}
