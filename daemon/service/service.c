#include "daemon/service/service.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/accounting/books_text.h"
#include "daemon/base/log.h"
#include "daemon/control/control.h"
#include "daemon/monitor/monitor.h"
#include "daemon/service/farm_node.h"
#include "daemon/service/reloader.h"
#include "reco/base/clock.h"

enum {
    MAX_REQUESTS_A_TICK = 64
};

struct service {
    const struct trk_config *config;
    const char *config_path;
    struct trk_control_path control_path;
    char dump_folder[TRK_PATH_CHARS];
    int signals;
    struct trk_control *control;
    struct trk_engine *engine;
    struct trk_reloader reloader;
    bool wants_reload;
    struct trk_data_path *data_path;
    struct trk_monitor *monitor;
    struct trk_farm_node *farm; /* NULL outside a farm */
    bool reads_for_farm;        /* the reloader does */
    _Atomic bool draining;
    uint64_t watchdog_us; /* 0 without one */
    uint64_t next_watchdog_ns;
    _Atomic uint64_t reloads;
    _Atomic uint64_t refused_reloads;
    struct trk_daemon_stats stats;
};

/* Before any thread exists, so that all inherit the mask: a signal would interrupt libzmq's waits. */
static bool take_over_signals(struct service *service, struct trk_error *error)
{
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then just a full disk */
    service->signals = signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC);
    return service->signals >= 0 || trk_fail(error, "cannot receive signals: %s", strerror(errno));
}

static void choose_dump_folder(struct service *service)
{
    const struct {
        const char *start, *rest;
    } choices[] = {
        {service->config->daemon.faults.directory, ""},
        {getenv("STATE_DIRECTORY"), ""},
        {getenv("XDG_STATE_HOME"), "/trackd"},
        {getenv("HOME"), "/.local/state/trackd"},
        {"/var/lib/trackd", ""},
    };
    size_t i = 0;
    while (!choices[i].start || !*choices[i].start)
        i++;
    (void)snprintf(service->dump_folder, sizeof service->dump_folder, "%s%s", choices[i].start,
                   choices[i].rest);
}

static void read_stats(void *context, struct trk_daemon_stats *stats)
{
    struct service *service = context;
    trk_data_path_read_stats(service->data_path, stats);
    stats->reloads = service->reloads;
    stats->refused_reloads = service->refused_reloads;
    if (service->draining)
        stats->state = TRK_STATE_DRAINING;
    if (service->farm)
        trk_farm_node_read_stats(service->farm, stats);
}

static bool start_engine(struct service *service, struct trk_error *error)
{
    const struct trk_config *config = service->config;
    struct trk_engine_options options = trk_daemon_engine_options(&config->daemon, config->pipeline);
    service->engine = trk_engine_create(config->pipeline, &options, error);
    if (!service->engine)
        return false;
    options = *trk_engine_effective_options(service->engine);
    trk_log(LOG_INFO, "%s pipeline, back end %s; %u streams, batches of %u events", config->pipeline->name,
            trk_engine_description(service->engine), options.streams, options.capacity.events);
    return trk_engine_load(service->engine, service->reloader.loaded[0], error) &&
           trk_engine_warm_up(service->engine, service->reloader.loaded[0], error);
}

/* All but the inputs. */
static bool prepare(struct service *service, struct trk_error *error)
{
    const struct trk_daemon_settings *settings = &service->config->daemon;
    choose_dump_folder(service);
    trk_raise_descriptor_limit();
    if (!take_over_signals(service, error) || !trk_apply_cpus(settings, error) ||
        !trk_log_start_thread(error) ||
        !trk_control_path_to_serve(settings->control.socket, service->config_path, &service->control_path,
                                   error))
        return false;
    service->control = trk_control_open(service->control_path.text, error);
    if (!service->control || !start_engine(service, error))
        return false;
    service->data_path = trk_data_path_create(settings, service->config->pipeline, service->engine,
                                              service->reloader.loaded[0], service->dump_folder, error);
    if (!service->data_path)
        return false;
    if (settings->farm.slots > 0 &&
        !(service->farm = trk_farm_node_start(settings, service->data_path, read_stats, service, error)))
        return false;
    if (!settings->http.enabled)
        return true;
    const struct trk_monitor_source source = {read_stats, service, service->engine,
                                              service->config->pipeline};
    service->monitor = trk_monitor_start(&settings->http, &source, error);
    if (service->monitor)
        trk_log(LOG_INFO, "status page and metrics at %s", trk_monitor_url(service->monitor));
    return service->monitor != NULL;
}

static void begin_drain(struct service *service)
{
    if (service->draining)
        return;
    service->draining = true;
    sd_notifyf(
        0, "STOPPING=1\nSTATUS=Draining\nEXTEND_TIMEOUT_USEC=%" PRIu64,
        (service->config->daemon.control.drain_timeout_ms + (10 + TRK_LONGEST_HANDOVER_S) * UINT64_C(1000)) *
            1000);
    trk_log(LOG_NOTICE, "draining");
    if (service->farm)
        trk_farm_node_leave(service->farm);
    else
        trk_data_path_drain(service->data_path);
}

static void conclude_reload(struct service *service, const struct trk_setup *setup, struct trk_error *answer)
{
    if (setup) {
        struct trk_result_record hashes = trk_setup_result(setup, TRK_STATUS_OK);
        (void)snprintf(answer->text, sizeof answer->text,
                       "reloaded: settings %016" PRIx64 ", conditions %016" PRIx64 ", %s",
                       hashes.settings_hash, hashes.conditions_hash,
                       trk_section_tracker_switch_setup(trk_data_path_tracker(service->data_path), setup)
                           ? "in effect now"
                           : "in effect from the next section");
    } else {
        trk_fail(answer, "reload refused, the old configuration stays: %s", answer->text);
    }
    if (!service->draining)
        sd_notify(0, "READY=1");
    if (service->farm)
        trk_farm_node_forget_setup(service->farm);
    ++*(setup ? &service->reloads : &service->refused_reloads);
    trk_log(setup ? LOG_NOTICE : LOG_ERR, "%s", answer->text);
    trk_control_answer(service->control, TRK_REQUEST_RELOAD, setup != NULL, answer->text);
}

static void conclude_farm_reading(struct service *service, const struct trk_setup *setup, const char *refusal)
{
    service->reads_for_farm = false;
    service->refused_reloads += !setup;
    trk_farm_node_offer_setup(service->farm, setup, refusal);
}

/* Requests that come while the files are being read are merged into one more reload. */
static void continue_reloads(struct service *service)
{
    struct trk_error answer = {"the daemon is draining"};
    const struct trk_setup *setup;
    if (service->draining) { /* no setup is retired now, as an abandoned batch may still run on it */
        if (service->reads_for_farm) {
            trk_reloader_cancel(&service->reloader);
            conclude_farm_reading(service, NULL, answer.text);
        }
        if (!service->wants_reload && !service->reloader.reading)
            return;
        service->wants_reload = false;
        trk_reloader_cancel(&service->reloader);
        trk_control_begin_reload(service->control);
        conclude_reload(service, NULL, &answer);
        return;
    }
    trk_reloader_retire(&service->reloader, trk_data_path_tracker(service->data_path));
    if (trk_reloader_finish(&service->reloader, service->engine, &setup, &answer)) {
        if (service->reads_for_farm)
            conclude_farm_reading(service, setup, answer.text);
        else
            conclude_reload(service, setup, &answer);
    }
    if (service->wants_reload && trk_reloader_start(&service->reloader)) {
        if (service->reads_for_farm)
            conclude_farm_reading(service, NULL, "its files seem to hang, and a local reload has taken over");
        service->wants_reload = false;
        trk_control_begin_reload(service->control);
        sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, trk_monotonic_ns() / 1000);
    }
    if (service->farm && !service->reloader.reading && trk_farm_node_wants_setup(service->farm))
        service->reads_for_farm = trk_reloader_start(&service->reloader);
}

/* With the snapshot in service->stats. */
static void answer_with_status(struct service *service, enum trk_request request, bool ok)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (file) {
        (request == TRK_REQUEST_STATUS_JSON ? trk_print_status_json : trk_print_status)(
            file, &service->stats, service->monitor ? trk_monitor_url(service->monitor) : "");
        fclose(file);
    }
    trk_control_answer(service->control, request, ok && text, text ? text : "out of memory");
    free(text);
}

static void serve_request(struct service *service, enum trk_request request)
{
    if (request == TRK_REQUEST_RELOAD) {
        service->wants_reload = true;
    } else if (request == TRK_REQUEST_DRAIN) {
        begin_drain(service);
    } else if (request == TRK_REQUEST_CALIBRATION) {
        struct trk_error error;
        char *text = trk_engine_calibration(service->engine, &error);
        trk_control_answer(service->control, request, text != NULL, text ? text : error.text);
        free(text);
    } else {
        read_stats(service, &service->stats);
        answer_with_status(service, request, true);
    }
}

/* Only a few at a time, so that no flood of them holds up the ticks. */
static void serve_requests(struct service *service)
{
    struct signalfd_siginfo received;
    enum trk_request request;
    for (int i = 0; i < MAX_REQUESTS_A_TICK && read(service->signals, &received, sizeof received) > 0; i++)
        serve_request(service, received.ssi_signo == SIGHUP ? TRK_REQUEST_RELOAD : TRK_REQUEST_DRAIN);
    for (int i = 0; i < MAX_REQUESTS_A_TICK && trk_control_next(service->control, &request); i++)
        serve_request(service, request);
    continue_reloads(service);
}

static void notify_watchdog(struct service *service)
{
    if (service->watchdog_us == 0 || trk_monotonic_ns() < service->next_watchdog_ns)
        return;
    service->next_watchdog_ns = trk_monotonic_ns() + service->watchdog_us * 1000 / 4;
    sd_notify(0, "WATCHDOG=1");
}

/* False after a fault. */
static bool run_until_drained(struct service *service)
{
    for (;;) {
        struct pollfd wakers[] = {{service->signals, POLLIN, 0},
                                  {trk_control_descriptor(service->control), POLLIN, 0}};
        poll(wakers, sizeof wakers / sizeof *wakers, TRK_DATA_PATH_TICK_MS);
        serve_requests(service);
        enum trk_data_path_health health = trk_data_path_tick(service->data_path);
        if (service->farm && health != TRK_DATA_PATH_FAULTED &&
            trk_farm_node_tick(service->farm, health == TRK_DATA_PATH_HEALTHY))
            begin_drain(service);
        if (health == TRK_DATA_PATH_DRAINED || health == TRK_DATA_PATH_FAULTED)
            return health == TRK_DATA_PATH_DRAINED;
        if (health == TRK_DATA_PATH_HEALTHY)
            notify_watchdog(service);
    }
}

static void report_drained(struct service *service)
{
    read_stats(service, &service->stats);
    const struct trk_full_books *books = &service->stats.totals.books;
    uint64_t undelivered = 0;
    uint64_t unheard = UINT64_MAX; /* on the output that had the fewest */
    for (uint32_t i = 0; i < service->stats.output_count; i++) {
        undelivered += service->stats.outputs[i].undelivered_events;
        unheard = MIN(unheard, service->stats.outputs[i].unheard_events);
    }
    char unheard_text[64] = "";
    if (unheard > 0)
        (void)snprintf(unheard_text, sizeof unheard_text, "; %" PRIu64 " were published with no subscriber",
                       unheard);
    bool lossless = books->dropped_for[TRK_DROP_SHUTDOWN] == 0 && undelivered == 0;
    for (uint32_t i = 0; i < service->stats.input_count; i++)
        lossless &= !service->stats.inputs[i].was_cut_off;
    char line[256];
    (void)snprintf(line, sizeof line,
                   "stopped: %" PRIu64 " events in, %" PRIu64 " passed on, %" PRIu64 " dropped; %" PRIu64
                   " results were never read%s",
                   books->in[TRK_LEVEL_EVENTS], books->passed[TRK_LEVEL_EVENTS],
                   books->dropped[TRK_LEVEL_EVENTS], undelivered, unheard_text);
    trk_log(lossless && unheard == 0 ? LOG_NOTICE : LOG_WARNING, "%s", line);
    if (service->farm)
        trk_farm_node_finish(service->farm, lossless, line);
    trk_log_flush();
    answer_with_status(service, TRK_REQUEST_DRAIN, lossless);
}

/* Open sections will get no summary, so log the totals instead. */
static void report_fault(struct service *service)
{
    read_stats(service, &service->stats);
    for (enum trk_level level = 0; level < TRK_LEVEL_COUNT; level++) {
        char line[512] = "";
        FILE *text = fmemopen(line, sizeof line - 1, "w");
        if (text) {
            trk_print_balance(text, &service->stats.totals.books, level);
            fclose(text);
        }
        trk_log(LOG_ERR, "from the start to run %u section %u: %s", service->stats.run,
                service->stats.lumi_section, line);
    }
}

static enum trk_ending_cause run(struct service *service)
{
    struct trk_error error;
    bool prepared = prepare(service, &error);
    bool started = prepared && trk_data_path_start(service->data_path, &error);
    if (started) {
        if (sd_watchdog_enabled(0, &service->watchdog_us) <= 0)
            service->watchdog_us = 0;
        sd_notifyf(0, "READY=1\nSTATUS=Running on %s", trk_engine_description(service->engine));
        trk_log(LOG_NOTICE, "ready; control socket %s", service->control_path.text);
    } else {
        trk_log(LOG_ERR, "%s", error.text);
        if (!prepared)
            return TRK_ENDED_UNSTARTED;
        begin_drain(service);
    }
    if (!run_until_drained(service)) {
        report_fault(service);
        return TRK_ENDED_FAULTED;
    }
    report_drained(service);
    return started ? TRK_ENDED_DRAINED : TRK_ENDED_UNSTARTED;
}

struct trk_ending trk_serve(const struct trk_config *config, const char *config_path, struct trk_setup *setup)
{
    static struct service service; /* stuck threads use it until the process is gone */
    service.config = config;
    service.config_path = config_path;
    service.reloader =
        (struct trk_reloader){.path = config_path, .running = config, .loaded = {setup}, .count = 1};
    struct trk_ending ending = {run(&service), .has_stuck_threads = true};
    if (ending.cause != TRK_ENDED_FAULTED) {
        trk_monitor_stop(service.monitor);
        ending.has_stuck_threads = !trk_data_path_destroy(service.data_path) || trk_reloader_has_threads();
    }
    if (!ending.has_stuck_threads) {
        trk_reloader_retire(&service.reloader, NULL);
        trk_engine_destroy(service.engine);
    }
    trk_log_flush();
    trk_control_close(service.control);
    if (ending.cause != TRK_ENDED_FAULTED &&
        service.farm) { /* last, so that the node can be started again at once */
        trk_farm_node_stop(service.farm);
        trk_log_flush();
    }
    return ending;
}
