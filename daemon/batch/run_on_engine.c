#include "daemon/batch/run_on_engine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "daemon/base/log.h"
#include "daemon/base/thread.h"

#define GPU_STUCK_MS 20000
#define CPU_STUCK_MS 600000

struct worker {
    struct trk_workers *workers;
    uint32_t index;
    struct trk_thread thread;
    _Atomic uint64_t steps;                   /* odd while a batch runs */
    struct trk_pooled_batch *_Atomic running; /* whoever clears this counts its events */
    _Atomic bool failed;                      /* set after the error is written */
    struct trk_error error;
    /* For trk_workers_check. */
    uint64_t steps_at_check;
    uint64_t running_ns;
};

struct trk_workers {
    struct trk_batch_stage stage;
    uint32_t stuck_timeout_ms;
    _Atomic uint64_t events_done;
    pthread_mutex_t yield_lock;
    uint32_t count;
    bool has_given_up;
    struct worker each[];
};

static void dump_refused(const struct trk_batch_stage *stage, const struct trk_pooled_batch *pooled,
                         uint32_t index, const char *cause)
{
    const struct trk_batch_entry *entry = &pooled->entries[index];
    const struct trk_batch_event *event = &pooled->batch->events[index];

    TRK_WARN_SPARINGLY("event %" PRIu64 " is refused with status %u: %s", entry->metadata.number,
                       event->status, cause ? cause : "malformed data");
    uint8_t *saved = trk_dump_writer_reserve(stage->dump_writer, &entry->metadata, event->bytes);
    if (saved) {
        trk_batch_read_body(pooled->batch, index, saved);
        trk_dump_writer_commit(stage->dump_writer, saved);
    }
}

static void refuse_excess_user_sections(const struct trk_batch_stage *stage,
                                        const struct trk_pooled_batch *pooled, uint32_t index)
{
    struct trk_writer measure = {0};
    trk_write_user_sections(&measure, trk_batch_raw(pooled->batch, index));
    if (measure.size <= TRK_MAX_USER_BYTES)
        return;
    pooled->entries[index].refusal = pooled->batch->events[index].status = TRK_STATUS_TOO_LARGE;
    dump_refused(stage, pooled, index, "its user sections exceed 64 KiB");
}

static void gather_yields(struct trk_workers *workers, const struct trk_pooled_batch *pooled)
{
    const struct trk_sums_kind *sums = workers->stage.state->pipeline->sums;
    TRK_LOCK_SCOPE(&workers->yield_lock);
    for (uint32_t i = 0; i < pooled->batch->event_count; i++) {
        const struct trk_event_metadata *metadata = &pooled->entries[i].metadata;
        struct trk_section_yield *yield = &metadata->counters->counts.yield;
        if (yield->first_arrival_ns == 0 || metadata->arrival_ns < yield->first_arrival_ns)
            yield->first_arrival_ns = metadata->arrival_ns;
        yield->last_arrival_ns = MAX(yield->last_arrival_ns, metadata->arrival_ns);
        if (sums && !pooled->entries[i].refusal)
            sums->add(yield->sums, pooled->batch->events[i].products[0]);
    }
}

static void count_refused_and_incomplete(const struct trk_batch_stage *stage,
                                         const struct trk_pooled_batch *pooled)
{
    for (uint32_t i = 0; i < pooled->batch->event_count; i++) {
        const struct trk_batch_entry *entry = &pooled->entries[i];
        const struct trk_batch_event *event = &pooled->batch->events[i];
        refuse_excess_user_sections(stage, pooled, i);
        if (entry->metadata.flags & TRK_EVENT_INCOMPLETE)
            entry->metadata.counters->counts.incomplete_events++;
        if (entry->refusal || event->status != TRK_STATUS_OK)
            entry->metadata.counters->counts.refused_events++;
        if (!entry->refusal && event->status != TRK_STATUS_OK)
            dump_refused(stage, pooled, i,
                         event->cause ? stage->state->pipeline->cause_text(event->status, event->cause)
                                      : NULL);
    }
}

static void release_bodies(const struct trk_pooled_batch *pooled)
{
    for (uint32_t i = 0; i < pooled->batch->event_count; i++)
        if (pooled->entries[i].body)
            pooled->entries[i].release_body(pooled->entries[i].body);
}

static void recycle(void *batcher, void *pooled)
{
    trk_batcher_recycle(batcher, pooled);
}

/* Drops the events of a batch that will not be run, because the drain is out of time. */
static void drop_events(const struct trk_pooled_batch *pooled)
{
    release_bodies(pooled);
    for (uint32_t i = 0; i < pooled->batch->event_count; i++) {
        trk_origins_fail(pooled->entries[i].origins);
        trk_origins_release(pooled->entries[i].origins);
        trk_drop_event(&pooled->entries[i].metadata, TRK_DROP_SHUTDOWN);
    }
}

static void abandon_batch(struct trk_batcher *batcher, struct trk_pooled_batch *pooled)
{
    drop_events(pooled);
    trk_batcher_computed(batcher, pooled);
    trk_batcher_recycle(batcher, pooled);
}

static bool run_batch(struct worker *worker, struct trk_pooled_batch *pooled)
{
    const struct trk_batch_stage *stage = &worker->workers->stage;
    worker->steps++;
    worker->running = pooled;
    if (!trk_engine_run(stage->engine, worker->index, pooled->setup, pooled->batch, &worker->error))
        return false;
    worker->steps++;
    if (!atomic_exchange(&worker->running, NULL))
        return true;
    trk_histogram_add(&stage->state->batch_time, pooled->batch->busy_ns);
    count_refused_and_incomplete(stage, pooled);
    gather_yields(worker->workers, pooled);
    release_bodies(pooled);
    trk_batcher_computed(stage->batcher, pooled);
    const uint32_t output_count = stage->state->settings->output_count;
    pooled->finished = (struct trk_finished_batch){
        pooled->batch,
        pooled->entries,
        pooled->setup,
        .first_ordinal = atomic_fetch_add(&worker->workers->events_done, pooled->batch->event_count),
        .outputs_left = output_count,
        .release = recycle,
        .pool = stage->batcher,
        .item = pooled};
    for (uint32_t i = 0; i < output_count; i++)
        trk_output_queue_batch(stage->outputs[i], &pooled->finished);
    return true;
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    const struct trk_batch_stage *stage = &worker->workers->stage;
    prctl(PR_SET_TIMERSLACK, 1000UL); /* the default 50 us is half of the batch timeout */
    for (struct trk_pooled_batch *pooled; !worker->failed && (pooled = trk_batcher_take(stage->batcher));)
        if (stage->state->phase == TRK_PHASE_ABANDONING)
            abandon_batch(stage->batcher, pooled);
        else
            worker->failed = !run_batch(worker, pooled);
    return NULL;
}

struct trk_workers *trk_workers_start(struct trk_batch_stage stage, struct trk_error *error)
{
    const struct trk_engine_options *options = trk_engine_effective_options(stage.engine);
    struct trk_workers *workers =
        trk_allocate(sizeof *workers + (options->streams + 1) * sizeof *workers->each, "the streams", error);
    if (!workers)
        return NULL;
    workers->stage = stage;
    trk_mutex_init(&workers->yield_lock);
    workers->count = options->streams;
    workers->stuck_timeout_ms = stage.state->settings->faults.stuck_timeout_ms;
    if (workers->stuck_timeout_ms == 0)
        workers->stuck_timeout_ms = options->backend == TRK_BACKEND_CUDA ? GPU_STUCK_MS : CPU_STUCK_MS;
    for (uint32_t i = 0; i < workers->count; i++) {
        workers->each[i].workers = workers;
        workers->each[i].index = i;
        if (!trk_thread_start(&workers->each[i].thread, "worker", run_worker, &workers->each[i], error)) {
            trk_workers_stop(workers);
            return NULL;
        }
    }
    return workers;
}

void trk_workers_give_up(struct trk_workers *workers)
{
    for (uint32_t i = 0; i < workers->count; i++) {
        const struct trk_pooled_batch *pooled = atomic_exchange(&workers->each[i].running, NULL);
        if (pooled)
            drop_events(pooled);
    }
    if (workers->has_given_up)
        return;
    /* One more worker drops the batches that wait for those streams. */
    workers->has_given_up = true;
    struct worker *spare = &workers->each[workers->count++];
    spare->workers = workers;
    spare->failed = !trk_thread_start(&spare->thread, "worker", run_worker, spare, &spare->error);
}

bool trk_workers_stop(struct trk_workers *workers)
{
    if (!workers)
        return true;
    trk_batcher_stop(workers->stage.batcher);
    bool any_is_stuck = false;
    for (uint32_t i = 0; i < workers->count; i++)
        if (workers->each[i].steps % 2 == 1)
            any_is_stuck = true;
        else
            trk_thread_join(&workers->each[i].thread);
    if (!any_is_stuck)
        free(workers);
    return !any_is_stuck;
}

bool trk_workers_check(struct trk_workers *workers, uint64_t elapsed_ns, struct trk_error *error)
{
    for (struct worker *worker = workers->each; worker < workers->each + workers->count; worker++) {
        if (worker->failed)
            return trk_fail(error, "stream %u has failed: %s", worker->index, worker->error.text);
        uint64_t steps = worker->steps;
        worker->running_ns =
            steps % 2 == 1 && steps == worker->steps_at_check ? worker->running_ns + elapsed_ns : 0;
        worker->steps_at_check = steps;
        if (worker->running_ns >= workers->stuck_timeout_ms * TRK_NS_PER_MS)
            return trk_fail(error, "stream %u is stuck: a batch has run for over %u ms", worker->index,
                            workers->stuck_timeout_ms);
    }
    return true;
}
