#include "daemon/service/data_path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/accounting/books_text.h"
#include "daemon/accounting/sources.h"
#include "daemon/base/log.h"
#include "daemon/base/thread.h"
#include "daemon/batch/run_on_engine.h"
#include "daemon/input/input.h"
#include "reco/base/clock.h"

/* A longer gap between ticks means that the process was stopped, which is no reason for anything to time out.
 */
#define LONGEST_TICK_NS (100 * TRK_NS_PER_MS)
#define SILENT_AFTER_NS (5 * TRK_NS_PER_S)
#define IDLE_AFTER_NS TRK_NS_PER_S
/* After the drain's timeout: how long running batches get, and how long the whole stop may take. */
#define LAST_BATCHES_NS (300 * TRK_NS_PER_MS)
#define LONGEST_OVERRUN_NS (2 * TRK_NS_PER_S)
#define SAVE_TIMEOUT_S 60

struct trk_data_path {
    struct trk_path_state state;
    struct trk_engine *engine;
    struct trk_context *context;
    struct trk_input_stage stage; /* also owns the parts that later stages use */
    const char *dump_folder;
    struct trk_output *outputs[TRK_MAX_OUTPUTS];
    struct trk_input *inputs[TRK_MAX_INPUTS];
    _Atomic uint32_t input_count; /* raised once all are open */
    struct trk_workers *workers;
    uint64_t tick_ns;
    uint64_t blocked_ns; /* the batcher's total at that tick */
    uint64_t drain_deadline_ns;
    uint64_t overrun_ns;
    _Atomic uint64_t healthy_ns; /* the last tick that found no thread silent */
    struct trk_log_limit summary_limit;
    void (*watch)(void *context, const struct trk_closed *closed);
    void *watch_context;
};

static bool create_parts(struct trk_data_path *path, const struct trk_setup *setup, struct trk_error *error)
{
    const struct trk_daemon_settings *settings = path->state.settings;
    path->stage.tracker = trk_section_tracker_create(settings, setup);
    path->stage.builder = trk_builder_create(settings, path->state.capacity.input_bytes);
    if (!path->stage.tracker || !path->stage.builder)
        return trk_fail(error, "no memory for the section tracker and the event builder");
    path->stage.batcher = trk_batcher_create(path->engine, &settings->batch, settings->busy_poll, error);
    if (!path->stage.batcher)
        return false;
    path->stage.dump_writer = trk_dump_writer_start(path->dump_folder, settings->faults.quota_bytes,
                                                    path->state.pipeline->wire_id, error);
    trk_keep_freed_memory();
    path->context = path->stage.dump_writer
                        ? trk_context_create(settings->input_count + settings->output_count, error)
                        : NULL;
    if (!path->context)
        return false;
    for (uint32_t i = 0; i < settings->output_count; i++)
        if (!trk_output_start(&path->outputs[i], &path->state, path->context, path->stage.tracker, i, error))
            return false;
    path->workers =
        trk_workers_start((struct trk_batch_stage){&path->state, path->engine, path->stage.batcher,
                                                   path->stage.dump_writer, path->outputs},
                          error);
    return path->workers != NULL;
}

struct trk_data_path *trk_data_path_create(const struct trk_daemon_settings *settings,
                                           const struct trk_pipeline *pipeline, struct trk_engine *engine,
                                           const struct trk_setup *setup, const char *dump_folder,
                                           struct trk_error *error)
{
    struct trk_data_path *path = trk_allocate(sizeof *path, "the data path", error);
    if (!path)
        return NULL;
    path->stage.state = &path->state;
    path->stage.engine = engine;
    trk_mutex_init(&path->stage.slots_lock);
    path->state = (struct trk_path_state){
        .settings = settings,
        .pipeline = pipeline,
        .capacity = trk_engine_effective_options(engine)->capacity,
        .incarnation = trk_wall_ns(),
        .started_ns = trk_monotonic_ns(),
    };
    path->engine = engine;
    path->dump_folder = dump_folder;
    path->healthy_ns = path->tick_ns = path->state.started_ns;
    path->summary_limit.burst = 500;
    if (create_parts(path, setup, error))
        return path;
    trk_data_path_destroy(path);
    return NULL;
}

bool trk_data_path_start(struct trk_data_path *path, struct trk_error *error)
{
    uint32_t count = path->state.settings->input_count;
    for (uint32_t i = 0; i < count; i++) {
        path->inputs[i] = trk_input_open(&path->stage, path->context, i, error);
        if (!path->inputs[i])
            return false;
    }
    path->input_count = count;
    for (uint32_t i = 0; i < count; i++)
        if (!trk_input_start(path->inputs[i], error))
            return false;
    return true;
}

bool trk_data_path_destroy(struct trk_data_path *path)
{
    if (!path)
        return true;
    path->state.phase = TRK_PHASE_ABANDONING;
    for (uint32_t i = 0; i < TRK_MAX_INPUTS; i++)
        trk_input_close(path->inputs[i]);
    bool stopped = trk_workers_stop(path->workers);
    for (uint32_t i = 0; i < TRK_MAX_OUTPUTS; i++)
        trk_output_join(path->outputs[i]);
    trk_context_destroy(path->context);
    for (uint32_t i = 0; i < TRK_MAX_OUTPUTS; i++)
        free(path->outputs[i]);
    if (!trk_dump_writer_stop(path->stage.dump_writer) || !stopped)
        return false;
    trk_batcher_destroy(path->stage.batcher);
    trk_builder_destroy(path->stage.builder);
    for (uint32_t i = 0; i < TRK_MAX_INPUTS; i++)
        trk_input_free(path->inputs[i]);
    free(path->stage.tracker);
    free(path);
    return true;
}

static void log_closed(struct trk_data_path *path, const struct trk_closed *closed)
{
    if (closed->is_run) {
        trk_log_limited(&path->summary_limit, closed->aborted ? LOG_WARNING : LOG_NOTICE, "run %u %s",
                        closed->run,
                        closed->aborted ? "is closed as aborted: no source ended it" : "has ended");
        return;
    }
    const struct trk_full_summary *summary = &closed->summary;
    const struct trk_full_books *books = &summary->books;
    bool troubled = books->dropped[TRK_LEVEL_MESSAGES] || books->dropped[TRK_LEVEL_FRAGMENTS] ||
                    books->dropped[TRK_LEVEL_EVENTS] >
                        books->dropped_for[TRK_DROP_PRESCALED] + books->dropped_for[TRK_DROP_FILTERED] ||
                    summary->record.upstream_lost || summary->record.incomplete_events ||
                    summary->record.announced_fragments > books->in[TRK_LEVEL_FRAGMENTS];
    char line[1024] = "";
    FILE *text = fmemopen(line, sizeof line - 1, "w");
    if (text) {
        trk_print_summary(text, closed->run, closed->lumi_section, summary);
        fclose(text);
    }
    trk_log_limited(&path->summary_limit, troubled ? LOG_WARNING : LOG_INFO, "%s", line);
    const struct trk_sums_kind *sums = path->state.pipeline->sums;
    struct trk_error warning;
    if (sums && !sums->check(closed->yield.sums, &warning))
        TRK_WARN_SPARINGLY("run %u section %u: %s", closed->run, closed->lumi_section, warning.text);
}

static void publish_closed(struct trk_data_path *path)
{
    const uint32_t output_count = path->state.settings->output_count;
    for (;;) {
        struct trk_closed closed;
        for (uint32_t i = 0; i < output_count; i++)
            if (!trk_output_can_take_closed(path->outputs[i]))
                return;
        if (!trk_section_tracker_take_closed(path->stage.tracker, &closed))
            return;
        log_closed(path, &closed);
        if (path->watch)
            path->watch(path->watch_context, &closed);
        for (uint32_t i = 0; i < output_count; i++)
            trk_output_queue_closed(path->outputs[i], &closed);
    }
}

/* True when all is done. */
static bool continue_drain(struct trk_data_path *path)
{
    if (path->state.phase == TRK_PHASE_DRAINING && path->tick_ns >= path->drain_deadline_ns) {
        trk_log(LOG_WARNING, "control.drain_timeout_ms has run out; dropping what is left");
        path->state.phase = TRK_PHASE_ABANDONING;
    }
    if (path->tick_ns >= path->drain_deadline_ns + LAST_BATCHES_NS)
        trk_workers_give_up(path->workers);
    if (path->stage.inputs_running > 0)
        return false;
    trk_section_tracker_shut(path->stage.tracker);
    publish_closed(path);
    if (!trk_section_tracker_is_empty(path->stage.tracker))
        return false;
    bool finished = true;
    for (uint32_t i = 0; i < path->state.settings->output_count; i++)
        finished &= trk_output_finish(path->outputs[i]);
    return finished;
}

static bool has_silent_thread(const struct trk_data_path *path, bool blocked)
{
    bool silent = false;
    for (uint32_t i = 0; !blocked && i < path->input_count; i++)
        silent |= trk_age_ns(trk_input_heartbeat_ns(path->inputs[i])) > SILENT_AFTER_NS;
    for (uint32_t i = 0; i < path->state.settings->output_count; i++)
        silent |= trk_age_ns(trk_output_heartbeat_ns(path->outputs[i])) > SILENT_AFTER_NS;
    return silent;
}

enum trk_data_path_health trk_data_path_tick(struct trk_data_path *path)
{
    bool blocked;
    uint64_t blocked_ns = trk_batcher_blocked_ns(path->stage.batcher, &blocked) - path->blocked_ns;
    uint64_t elapsed_ns = trk_monotonic_ns() - path->tick_ns;
    path->blocked_ns += blocked_ns;
    path->tick_ns += elapsed_ns;
    elapsed_ns = elapsed_ns < LONGEST_TICK_NS ? elapsed_ns : LONGEST_TICK_NS;
    path->state.clock_ns += elapsed_ns > blocked_ns ? elapsed_ns - blocked_ns : 0;

    struct trk_error error;
    path->overrun_ns += path->state.phase == TRK_PHASE_ABANDONING ? elapsed_ns : 0;
    if (!trk_workers_check(path->workers, elapsed_ns, &error) ||
        (path->overrun_ns > LONGEST_OVERRUN_NS && !trk_fail(&error, "the drain is stuck"))) {
        trk_log(LOG_ERR, "%s", error.text);
        alarm(SAVE_TIMEOUT_S); /* ends the process if the disk hangs too */
        trk_save_in_flight(path->stage.batcher, &path->state, path->dump_folder);
        return TRK_DATA_PATH_FAULTED;
    }
    uint64_t peers = 0;
    for (uint32_t i = 0; i < path->input_count; i++)
        peers += trk_input_peers(path->inputs[i]);
    trk_builder_set_peers(path->stage.builder, peers, path->state.clock_ns);
    trk_section_tracker_tick(path->stage.tracker, path->state.clock_ns);
    publish_closed(path);
    if (path->state.phase != TRK_PHASE_RUNNING && continue_drain(path))
        return TRK_DATA_PATH_DRAINED;
    trk_context_release_memory(path->context, path->state.clock_ns);
    if (has_silent_thread(path, blocked || blocked_ns > 0))
        return TRK_DATA_PATH_SILENT;
    path->healthy_ns = path->tick_ns;
    return TRK_DATA_PATH_HEALTHY;
}

void trk_data_path_drain(struct trk_data_path *path)
{
    if (path->state.phase != TRK_PHASE_RUNNING)
        return;
    path->drain_deadline_ns =
        trk_monotonic_ns() + path->state.settings->control.drain_timeout_ms * TRK_NS_PER_MS;
    path->state.phase = TRK_PHASE_DRAINING;
    trk_builder_start_drain(path->stage.builder);
    trk_batcher_flush(path->stage.batcher);
}

struct trk_section_tracker *trk_data_path_tracker(const struct trk_data_path *path)
{
    return path->stage.tracker;
}

static enum trk_daemon_state state_of(struct trk_data_path *path, const struct trk_daemon_stats *stats)
{
    bool blocked;
    trk_batcher_blocked_ns(path->stage.batcher, &blocked);
    if (path->state.phase != TRK_PHASE_RUNNING)
        return TRK_STATE_DRAINING;
    if (stats->input_count == 0)
        return TRK_STATE_STARTING;
    if (blocked)
        return TRK_STATE_BLOCKED;
    bool active = stats->free_batches < stats->batches || stats->building_events > 0;
    for (uint32_t i = 0; i < stats->input_count; i++)
        active |= stats->inputs[i].messages > 0 && stats->inputs[i].age_ns < IDLE_AFTER_NS;
    return active ? TRK_STATE_RUNNING : TRK_STATE_IDLE;
}

void trk_data_path_read_stats(struct trk_data_path *path, struct trk_daemon_stats *stats)
{
    const struct trk_daemon_settings *settings = path->state.settings;
    memset(stats, 0, sizeof *stats);
    stats->uptime_ns = trk_age_ns(path->state.started_ns);
    stats->node_id = settings->node_id;
    stats->pipeline = path->state.pipeline->name;
    stats->engine = trk_engine_description(path->engine);
    stats->streams = trk_engine_effective_options(path->engine)->streams;
    stats->batch_time = trk_histogram_read(&path->state.batch_time);
    stats->latency = trk_histogram_read(&path->state.latency);
    trk_section_tracker_read_stats(path->stage.tracker, stats);
    trk_builder_read_stats(path->stage.builder, stats);
    trk_batcher_read_stats(path->stage.batcher, stats);
    trk_dump_writer_read_stats(path->stage.dump_writer, stats);
    for (uint32_t i = 0; i < settings->building.source_count; i++)
        stats->sources[stats->source_count++] =
            (struct trk_source_stats){.id = settings->building.sources[i], .age_ns = stats->uptime_ns};
    for (uint32_t i = 0; i < path->input_count; i++)
        trk_input_read_stats(path->inputs[i], stats);
    for (uint32_t i = 0; i < settings->output_count; i++)
        trk_output_read_stats(path->outputs[i], stats);
    stats->is_stalled = trk_age_ns(path->healthy_ns) > SILENT_AFTER_NS;
    stats->state = state_of(path, stats);
}

void trk_data_path_hold_slots(struct trk_data_path *path, const struct trk_slot_set *slots)
{
    trk_input_stage_hold_slots(&path->stage, slots);
}

bool trk_data_path_holds_slots(const struct trk_data_path *path)
{
    bool holds = true;
    for (uint32_t i = 0; i < path->input_count; i++)
        holds &= trk_input_holds_slots(path->inputs[i]);
    return holds;
}

bool trk_data_path_is_connected(const struct trk_data_path *path)
{
    bool is_connected = true;
    for (uint32_t i = 0; i < path->input_count; i++)
        is_connected &= trk_input_peers(path->inputs[i]) > 0;
    return is_connected;
}

uint64_t trk_data_path_oldest_unconfirmed_ns(const struct trk_data_path *path)
{
    uint64_t oldest_ns = UINT64_MAX;
    for (uint32_t i = 0; i < path->input_count; i++) {
        const uint64_t input_ns = trk_input_oldest_unconfirmed_ns(path->inputs[i]);
        oldest_ns = MIN(oldest_ns, input_ns);
    }
    return oldest_ns;
}

void trk_data_path_watch(struct trk_data_path *path,
                         void (*watch)(void *context, const struct trk_closed *closed), void *context)
{
    path->watch = watch;
    path->watch_context = context;
}
