#include "lanes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "log.h"
#include "thread.h"

#define GPU_STUCK_MS 20000
#define CPU_STUCK_MS 600000

struct lane {
    struct trk_lanes *lanes;
    uint32_t index;
    struct trk_thread thread;
    _Atomic uint64_t steps; /* odd while a batch runs */
    _Atomic bool failed;    /* set after the error is written */
    struct trk_error error;
    /* For trk_lanes_check. */
    uint64_t steps_at_check;
    uint64_t running_ns;
};

struct trk_lanes {
    struct trk_shared *shared;
    struct trk_output *const *outputs;
    uint32_t stuck_timeout_ms;
    _Atomic uint64_t events_done;
    uint32_t count;
    struct lane each[];
};

static void keep_refused(struct trk_shared *shared, const struct trk_seat *seat,
                         const struct trk_batch_event *event)
{
    const char *cause = event->cause ? shared->pipeline->cause_text(event->status, event->cause) : NULL;
    TRK_WARN_SPARINGLY("event %" PRIu64 " is refused with status %u: %s", seat->note.number, event->status,
                       cause ? cause : "malformed data");
    uint8_t *saved = trk_saver_reserve(shared->saver, &seat->note, seat->body.size);
    if (saved)
        trk_saver_commit(shared->saver, memcpy(saved, seat->body.data, seat->body.size));
}

static void book_verdicts(struct trk_shared *shared, const struct trk_pooled_batch *pooled)
{
    for (uint32_t i = 0; i < pooled->batch->event_count; i++) {
        const struct trk_seat *seat = &pooled->seats[i];
        const struct trk_batch_event *event = &pooled->batch->events[i];
        if (seat->note.flags & TRK_EVENT_INCOMPLETE)
            seat->note.account->counts.incomplete_events++;
        if (seat->too_large || event->status != TRK_STATUS_OK)
            seat->note.account->counts.refused_events++;
        if (!seat->too_large && event->status != TRK_STATUS_OK)
            keep_refused(shared, seat, event);
    }
}

static bool run_batch(struct lane *lane, struct trk_pooled_batch *pooled)
{
    struct trk_shared *shared = lane->lanes->shared;
    lane->steps++;
    if (!trk_engine_run(shared->engine, lane->index, pooled->setup, pooled->batch, &lane->error))
        return false;
    lane->steps++;
    trk_histogram_add(&shared->batch_time, pooled->batch->busy_ns);
    book_verdicts(shared, pooled);
    trk_batcher_computed(shared->batcher, pooled);
    pooled->first_ordinal = atomic_fetch_add(&lane->lanes->events_done, pooled->batch->event_count);
    pooled->outputs_left = shared->settings->output_count;
    for (uint32_t i = 0; i < shared->settings->output_count; i++)
        trk_output_offer_batch(lane->lanes->outputs[i], pooled);
    return true;
}

static void *run_lane(void *argument)
{
    struct lane *lane = argument;
    struct trk_shared *shared = lane->lanes->shared;
    prctl(PR_SET_TIMERSLACK, 1000UL); /* the usual 50 us are half of a batch's timer */
    for (struct trk_pooled_batch *pooled; !lane->failed && (pooled = trk_batcher_take(shared->batcher));)
        if (shared->phase == TRK_PHASE_ABANDONING)
            trk_abandon_batch(shared, pooled);
        else
            lane->failed = !run_batch(lane, pooled);
    return NULL;
}

struct trk_lanes *trk_lanes_start(struct trk_shared *shared, struct trk_output *const *outputs,
                                  struct trk_error *error)
{
    const struct trk_engine_options *options = trk_engine_effective_options(shared->engine);
    struct trk_lanes *lanes = calloc(1, sizeof *lanes + options->lanes * sizeof *lanes->each);
    if (!lanes) {
        trk_fail(error, "no memory for the streams");
        return NULL;
    }
    lanes->shared = shared;
    lanes->outputs = outputs;
    lanes->count = options->lanes;
    lanes->stuck_timeout_ms = shared->settings->faults.stuck_timeout_ms;
    if (lanes->stuck_timeout_ms == 0)
        lanes->stuck_timeout_ms = options->backend == TRK_BACKEND_CUDA ? GPU_STUCK_MS : CPU_STUCK_MS;
    for (uint32_t i = 0; i < lanes->count; i++) {
        lanes->each[i].lanes = lanes;
        lanes->each[i].index = i;
        if (!trk_thread_start(&lanes->each[i].thread, "lane", run_lane, &lanes->each[i], error)) {
            trk_lanes_stop(lanes);
            return NULL;
        }
    }
    return lanes;
}

void trk_lanes_stop(struct trk_lanes *lanes)
{
    if (!lanes)
        return;
    trk_batcher_stop(lanes->shared->batcher);
    for (uint32_t i = 0; i < lanes->count; i++)
        trk_thread_join(&lanes->each[i].thread);
    free(lanes);
}

bool trk_lanes_check(struct trk_lanes *lanes, uint64_t elapsed_ns, struct trk_error *error)
{
    for (struct lane *lane = lanes->each; lane < lanes->each + lanes->count; lane++) {
        if (lane->failed)
            return trk_fail(error, "stream %u has failed: %s", lane->index, lane->error.text);
        uint64_t steps = lane->steps;
        lane->running_ns =
            steps % 2 == 1 && steps == lane->steps_at_check ? lane->running_ns + elapsed_ns : 0;
        lane->steps_at_check = steps;
        if (lane->running_ns >= lanes->stuck_timeout_ms * TRK_NS_PER_MS)
            return trk_fail(error, "stream %u is stuck: a batch has run for over %u ms", lane->index,
                            lanes->stuck_timeout_ms);
    }
    return true;
}
