#include "daemon/batch/workers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "daemon/base/log.h"
#include "daemon/base/thread.h"

#define GPU_STUCK_MS 20000
#define CPU_STUCK_MS 600000

struct worker {
    struct trk_workers *workers;
    uint32_t index;
    struct trk_thread thread;
    _Atomic uint64_t steps; /* odd while a batch runs */
    _Atomic bool failed;    /* set after the error is written */
    struct trk_error error;
    /* For trk_workers_check. */
    uint64_t steps_at_check;
    uint64_t running_ns;
};

struct trk_workers {
    struct trk_shared *shared;
    struct trk_output *const *outputs;
    uint32_t stuck_timeout_ms;
    _Atomic uint64_t events_done;
    uint32_t count;
    struct worker each[];
};

static void keep_refused(struct trk_shared *shared, const struct trk_batch_entry *seat,
                         const struct trk_batch_event *event)
{
    const char *cause = event->cause ? shared->pipeline->cause_text(event->status, event->cause) : NULL;
    TRK_WARN_SPARINGLY("event %" PRIu64 " is refused with status %u: %s", seat->note.number, event->status,
                       cause ? cause : "malformed data");
    uint8_t *saved = trk_dump_writer_reserve(shared->saver, &seat->note, seat->body.size);
    if (saved)
        trk_dump_writer_commit(shared->saver, memcpy(saved, seat->body.data, seat->body.size));
}

static void book_verdicts(struct trk_shared *shared, const struct trk_pooled_batch *pooled)
{
    for (uint32_t i = 0; i < pooled->batch->event_count; i++) {
        const struct trk_batch_entry *seat = &pooled->seats[i];
        const struct trk_batch_event *event = &pooled->batch->events[i];
        if (seat->note.flags & TRK_EVENT_INCOMPLETE)
            seat->note.account->counts.incomplete_events++;
        if (seat->too_large || event->status != TRK_STATUS_OK)
            seat->note.account->counts.refused_events++;
        if (!seat->too_large && event->status != TRK_STATUS_OK)
            keep_refused(shared, seat, event);
    }
}

static bool run_batch(struct worker *worker, struct trk_pooled_batch *pooled)
{
    struct trk_shared *shared = worker->workers->shared;
    worker->steps++;
    if (!trk_engine_run(shared->engine, worker->index, pooled->setup, pooled->batch, &worker->error))
        return false;
    worker->steps++;
    trk_histogram_add(&shared->batch_time, pooled->batch->busy_ns);
    book_verdicts(shared, pooled);
    trk_batcher_computed(shared->batcher, pooled);
    pooled->first_ordinal = atomic_fetch_add(&worker->workers->events_done, pooled->batch->event_count);
    pooled->outputs_left = shared->settings->output_count;
    for (uint32_t i = 0; i < shared->settings->output_count; i++)
        trk_output_offer_batch(worker->workers->outputs[i], pooled);
    return true;
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    struct trk_shared *shared = worker->workers->shared;
    prctl(PR_SET_TIMERSLACK, 1000UL); /* the usual 50 us are half of a batch's timer */
    for (struct trk_pooled_batch *pooled; !worker->failed && (pooled = trk_batcher_take(shared->batcher));)
        if (shared->phase == TRK_PHASE_ABANDONING)
            trk_abandon_batch(shared, pooled);
        else
            worker->failed = !run_batch(worker, pooled);
    return NULL;
}

struct trk_workers *trk_workers_start(struct trk_shared *shared, struct trk_output *const *outputs,
                                      struct trk_error *error)
{
    const struct trk_engine_options *options = trk_engine_effective_options(shared->engine);
    struct trk_workers *workers = calloc(1, sizeof *workers + options->streams * sizeof *workers->each);
    if (!workers) {
        trk_fail(error, "no memory for the streams");
        return NULL;
    }
    workers->shared = shared;
    workers->outputs = outputs;
    workers->count = options->streams;
    workers->stuck_timeout_ms = shared->settings->faults.stuck_timeout_ms;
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

void trk_workers_stop(struct trk_workers *workers)
{
    if (!workers)
        return;
    trk_batcher_stop(workers->shared->batcher);
    for (uint32_t i = 0; i < workers->count; i++)
        trk_thread_join(&workers->each[i].thread);
    free(workers);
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
