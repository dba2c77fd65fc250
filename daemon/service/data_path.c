#include "daemon/service/data_path.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/accounting/books_text.h"
#include "daemon/accounting/sources.h"
#include "daemon/base/log.h"
#include "daemon/batch/fault.h"
#include "daemon/batch/workers.h"
#include "daemon/input/input.h"
#include "reco/base/clock.h"

/* A longer gap between ticks means that the process was stopped, which is no reason for anything to time out.
 */
#define LONGEST_TICK_NS (100 * TRK_NS_PER_MS)
#define SILENT_AFTER_NS (5 * TRK_NS_PER_S)
#define IDLE_AFTER_NS TRK_NS_PER_S

struct trk_data_path {
    struct trk_shared shared;
    const char *evidence_folder;
    struct trk_output *outputs[TRK_MAX_OUTPUTS];
    struct trk_input *inputs[TRK_MAX_INPUTS];
    _Atomic uint32_t input_count; /* raised once all are open */
    struct trk_workers *lanes;
    uint64_t tick_ns;
    uint64_t blocked_ns; /* the batcher's total at that tick */
    uint64_t drain_deadline_ns;
    struct trk_log_limit summary_limit;
};

static bool create_parts(struct trk_data_path *flow, const struct trk_setup *setup, struct trk_error *error)
{
    struct trk_shared *shared = &flow->shared;
    const struct trk_daemon_settings *settings = shared->settings;
    shared->ledger = trk_section_tracker_create(settings, setup);
    shared->builder = trk_builder_create(settings, shared->capacity.input_bytes);
    if (!shared->ledger || !shared->builder)
        return trk_fail(error, "no memory for the ledger and the event builder");
    shared->batcher = trk_batcher_create(shared->engine, &settings->batch, settings->busy_poll, error);
    if (!shared->batcher)
        return false;
    shared->saver = trk_dump_writer_start(flow->evidence_folder, settings->faults.quota_bytes,
                                          shared->pipeline->wire_id, error);
    shared->network =
        shared->saver ? trk_context_create(settings->input_count + settings->output_count, error) : NULL;
    if (!shared->network)
        return false;
    for (uint32_t i = 0; i < settings->output_count; i++)
        if (!trk_output_start(&flow->outputs[i], shared, i, error))
            return false;
    flow->lanes = trk_workers_start(shared, flow->outputs, error);
    return flow->lanes != NULL;
}

struct trk_data_path *trk_data_path_create(const struct trk_data_path_parts *parts, struct trk_error *error)
{
    struct trk_data_path *flow = calloc(1, sizeof *flow);
    if (!flow) {
        trk_fail(error, "no memory for the data path");
        return NULL;
    }
    flow->shared = (struct trk_shared){
        .settings = parts->settings,
        .pipeline = parts->pipeline,
        .engine = parts->engine,
        .capacity = trk_engine_effective_options(parts->engine)->capacity,
        .incarnation = trk_wall_ns(),
        .started_ns = trk_monotonic_ns(),
    };
    flow->evidence_folder = parts->evidence_folder;
    flow->tick_ns = flow->shared.started_ns;
    flow->summary_limit.burst = 500;
    if (create_parts(flow, parts->setup, error))
        return flow;
    trk_data_path_destroy(flow);
    return NULL;
}

bool trk_data_path_start(struct trk_data_path *flow, struct trk_error *error)
{
    uint32_t count = flow->shared.settings->input_count;
    for (uint32_t i = 0; i < count; i++) {
        flow->inputs[i] = trk_input_open(&flow->shared, i, error);
        if (!flow->inputs[i])
            return false;
    }
    flow->input_count = count;
    for (uint32_t i = 0; i < count; i++)
        if (!trk_input_start(flow->inputs[i], error))
            return false;
    return true;
}

void trk_data_path_destroy(struct trk_data_path *flow)
{
    if (!flow)
        return;
    struct trk_shared *shared = &flow->shared;
    shared->phase = TRK_PHASE_ABANDONING;
    for (uint32_t i = 0; i < TRK_MAX_INPUTS; i++)
        trk_input_close(flow->inputs[i]);
    trk_workers_stop(flow->lanes);
    for (uint32_t i = 0; i < TRK_MAX_OUTPUTS; i++)
        trk_output_join(flow->outputs[i]);
    trk_context_destroy(shared->network);
    for (uint32_t i = 0; i < TRK_MAX_OUTPUTS; i++)
        trk_output_destroy(flow->outputs[i]);
    trk_dump_writer_stop(shared->saver);
    trk_batcher_destroy(shared->batcher);
    trk_builder_destroy(shared->builder);
    trk_section_tracker_destroy(shared->ledger);
    free(flow);
}

static void log_closed(struct trk_data_path *flow, const struct trk_closed *closed)
{
    if (closed->is_run) {
        trk_log_limited(&flow->summary_limit, closed->aborted ? LOG_WARNING : LOG_NOTICE, "run %u %s",
                        closed->run,
                        closed->aborted ? "is closed as aborted: no source ended it" : "has ended");
        return;
    }
    const struct trk_summary *summary = &closed->summary;
    const struct trk_books *books = &summary->books;
    bool troubled = books->dropped[TRK_LEVEL_MESSAGES] || books->dropped[TRK_LEVEL_FRAGMENTS] ||
                    books->dropped[TRK_LEVEL_EVENTS] > books->dropped_for[TRK_DROP_PRESCALED] ||
                    summary->record.upstream_lost || summary->record.incomplete_events ||
                    summary->record.announced_fragments > books->in[TRK_LEVEL_FRAGMENTS];
    char line[1024] = "";
    FILE *text = fmemopen(line, sizeof line - 1, "w");
    if (text) {
        trk_print_summary(text, closed->run, closed->lumi_section, summary);
        fclose(text);
    }
    trk_log_limited(&flow->summary_limit, troubled ? LOG_WARNING : LOG_INFO, "%s", line);
}

static void publish_closed(struct trk_data_path *flow)
{
    const uint32_t output_count = flow->shared.settings->output_count;
    for (;;) {
        struct trk_closed closed;
        for (uint32_t i = 0; i < output_count; i++)
            if (!trk_output_can_take_closed(flow->outputs[i]))
                return;
        if (!trk_section_tracker_take_closed(flow->shared.ledger, &closed))
            return;
        log_closed(flow, &closed);
        for (uint32_t i = 0; i < output_count; i++)
            trk_output_offer_closed(flow->outputs[i], &closed);
    }
}

/* True when all is done. */
static bool continue_drain(struct trk_data_path *flow)
{
    struct trk_shared *shared = &flow->shared;
    if (shared->phase == TRK_PHASE_DRAINING && flow->tick_ns >= flow->drain_deadline_ns) {
        trk_log(LOG_WARNING, "control.drain_timeout_ms has run out; dropping what is left");
        shared->phase = TRK_PHASE_ABANDONING;
    }
    if (shared->inputs_running > 0)
        return false;
    trk_section_tracker_shut(shared->ledger);
    publish_closed(flow);
    if (!trk_section_tracker_is_empty(shared->ledger))
        return false;
    bool finished = true;
    for (uint32_t i = 0; i < shared->settings->output_count; i++) {
        trk_output_finish(flow->outputs[i]);
        finished &= trk_output_is_finished(flow->outputs[i]);
    }
    return finished;
}

static bool has_silent_thread(const struct trk_data_path *flow, bool blocked)
{
    bool silent = false;
    for (uint32_t i = 0; !blocked && i < flow->input_count; i++)
        silent |= trk_age_ns(trk_input_heartbeat_ns(flow->inputs[i])) > SILENT_AFTER_NS;
    for (uint32_t i = 0; i < flow->shared.settings->output_count; i++)
        silent |= trk_age_ns(trk_output_heartbeat_ns(flow->outputs[i])) > SILENT_AFTER_NS;
    return silent;
}

enum trk_data_path_health trk_data_path_tick(struct trk_data_path *flow)
{
    struct trk_shared *shared = &flow->shared;
    bool blocked;
    uint64_t blocked_ns = trk_batcher_blocked_ns(shared->batcher, &blocked) - flow->blocked_ns;
    uint64_t elapsed_ns = trk_monotonic_ns() - flow->tick_ns;
    flow->blocked_ns += blocked_ns;
    flow->tick_ns += elapsed_ns;
    elapsed_ns = elapsed_ns < LONGEST_TICK_NS ? elapsed_ns : LONGEST_TICK_NS;
    shared->clock_ns += elapsed_ns > blocked_ns ? elapsed_ns - blocked_ns : 0;

    struct trk_error error;
    if (!trk_workers_check(flow->lanes, elapsed_ns, &error)) {
        trk_log(LOG_ERR, "%s", error.text);
        trk_save_in_flight(shared, flow->evidence_folder);
        return TRK_DATA_PATH_FAULTED;
    }
    trk_section_tracker_tick(shared->ledger, shared->clock_ns);
    publish_closed(flow);
    if (shared->phase != TRK_PHASE_FLOWING && continue_drain(flow))
        return TRK_DATA_PATH_DRAINED;
    return has_silent_thread(flow, blocked || blocked_ns > 0) ? TRK_DATA_PATH_SILENT : TRK_DATA_PATH_HEALTHY;
}

void trk_data_path_drain(struct trk_data_path *flow)
{
    if (flow->shared.phase != TRK_PHASE_FLOWING)
        return;
    flow->drain_deadline_ns =
        trk_monotonic_ns() + flow->shared.settings->control.drain_timeout_ms * TRK_NS_PER_MS;
    flow->shared.phase = TRK_PHASE_DRAINING;
    trk_builder_hurry(flow->shared.builder);
    trk_batcher_flush(flow->shared.batcher);
}

bool trk_data_path_switch_setup(struct trk_data_path *flow, const struct trk_setup *setup)
{
    return trk_section_tracker_switch_setup(flow->shared.ledger, setup);
}

bool trk_data_path_uses(struct trk_data_path *flow, const struct trk_setup *setup)
{
    return trk_section_tracker_uses(flow->shared.ledger, setup);
}

static enum trk_daemon_state state_of(struct trk_data_path *flow, const struct trk_daemon_stats *stats)
{
    bool blocked;
    trk_batcher_blocked_ns(flow->shared.batcher, &blocked);
    if (flow->shared.phase != TRK_PHASE_FLOWING)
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

void trk_data_path_read_stats(struct trk_data_path *flow, struct trk_daemon_stats *stats)
{
    struct trk_shared *shared = &flow->shared;
    const struct trk_daemon_settings *settings = shared->settings;
    memset(stats, 0, sizeof *stats);
    stats->uptime_ns = trk_age_ns(shared->started_ns);
    stats->node_id = settings->node_id;
    stats->pipeline = shared->pipeline->name;
    stats->engine = trk_engine_description(shared->engine);
    stats->streams = trk_engine_effective_options(shared->engine)->streams;
    stats->batch_time = trk_histogram_read(&shared->batch_time);
    stats->latency = trk_histogram_read(&shared->latency);
    trk_section_tracker_read_stats(shared->ledger, stats);
    trk_builder_read_stats(shared->builder, stats);
    trk_batcher_read_stats(shared->batcher, stats);
    trk_dump_writer_read_stats(shared->saver, stats);
    for (uint32_t i = 0; i < settings->building.source_count; i++)
        stats->sources[stats->source_count++] =
            (struct trk_source_stats){.id = settings->building.sources[i], .age_ns = stats->uptime_ns};
    for (uint32_t i = 0; i < flow->input_count; i++)
        trk_input_read_stats(flow->inputs[i], stats);
    for (uint32_t i = 0; i < settings->output_count; i++)
        trk_output_read_stats(flow->outputs[i], stats);
    stats->state = state_of(flow, stats);
}
