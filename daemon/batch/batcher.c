#include "daemon/batch/batcher.h"

#include <assert.h>
#include <stdlib.h>

#include "daemon/base/thread.h"

/* trk_pooled_batch.reserved, from the low end: 8-byte words, events, the seal, and a generation that keeps a
 * slow thread from reserving in a batch that has since been opened for another setup. */
#define WORDS UINT64_C(0xffffffff)
#define ONE_EVENT (UINT64_C(1) << 32)
#define SEALED (UINT64_C(1) << 48)
#define ONE_GENERATION (UINT64_C(1) << 49)

/* trk_pooled_batch.copied reaches this when the batch is sealed and the last copy is done, in either order.
 */
#define ALL_COPIED (1U << 20)

#define FREEZE_TIMEOUT_NS TRK_NS_PER_S
#define KEEP_ALIVE_EVERY_NS (5 * TRK_NS_PER_MS)

enum {
    SPARE_BATCHES = 4 /* filling, waiting, and two publishing */
};

/* Time during which a count was above zero. */
struct stopwatch {
    uint32_t count;
    uint64_t since_ns;
    uint64_t total_ns;
};

struct trk_batcher {
    _Atomic(struct trk_pooled_batch *) open;
    struct trk_batch_capacity capacity;
    uint64_t timeout_ns;
    pthread_mutex_t lock;
    struct trk_condition has_work;
    struct trk_condition has_free;
    STAILQ_HEAD(, trk_pooled_batch) free; /* a stack, as the batch freed last may still be in the cache */
    STAILQ_HEAD(, trk_pooled_batch) waiting;
    struct stopwatch blocked;
    struct stopwatch busy;
    bool stopped;
    bool frozen;
    uint32_t pool_size;
    struct trk_pooled_batch pool[];
};

static uint64_t stopwatch_read(const struct stopwatch *timer)
{
    return timer->total_ns + (timer->count > 0 ? trk_monotonic_ns() - timer->since_ns : 0);
}

static void stopwatch_enter(struct stopwatch *timer)
{
    if (timer->count++ == 0)
        timer->since_ns = trk_monotonic_ns();
}

static void stopwatch_leave(struct stopwatch *timer)
{
    if (timer->count == 1)
        timer->total_ns = stopwatch_read(timer);
    timer->count--;
}

uint32_t trk_batcher_pool_size(const struct trk_batch_settings *settings, uint32_t streams)
{
    return settings->pool > 0 ? settings->pool : streams + SPARE_BATCHES;
}

struct trk_batcher *trk_batcher_create(struct trk_engine *engine, const struct trk_batch_settings *settings,
                                       bool busy_poll, struct trk_error *error)
{
    const struct trk_engine_options *options = trk_engine_effective_options(engine);
    assert(options->capacity.events <= UINT16_MAX &&
           options->capacity.input_bytes / TRK_WIRE_ALIGNMENT <= WORDS);
    uint32_t pool_size = trk_batcher_pool_size(settings, options->streams);
    struct trk_batcher *batcher = calloc(1, sizeof *batcher + pool_size * sizeof *batcher->pool);
    trk_fail(error, "no memory for the batches");
    if (!batcher)
        return NULL;
    batcher->capacity = options->capacity;
    batcher->timeout_ns = settings->timeout_us * UINT64_C(1000);
    batcher->pool_size = pool_size;
    trk_mutex_init(&batcher->lock);
    trk_condition_init(&batcher->has_work, busy_poll);
    trk_condition_init(&batcher->has_free, false);
    STAILQ_INIT(&batcher->free);
    STAILQ_INIT(&batcher->waiting);
    for (struct trk_pooled_batch *pooled = batcher->pool; pooled < batcher->pool + pool_size; pooled++) {
        pooled->reserved = SEALED;
        pooled->entries = calloc(batcher->capacity.events, sizeof *pooled->entries);
        pooled->batch = pooled->entries ? trk_batch_create(engine, error) : NULL;
        if (!pooled->batch) {
            trk_batcher_destroy(batcher);
            return NULL;
        }
        STAILQ_INSERT_HEAD(&batcher->free, pooled, in_queue);
    }
    return batcher;
}

void trk_batcher_destroy(struct trk_batcher *batcher)
{
    if (!batcher)
        return;
    for (uint32_t i = 0; i < batcher->pool_size; i++) {
        assert(batcher->pool[i].state == TRK_BATCH_FREE);
        trk_batch_destroy(batcher->pool[i].batch);
        free(batcher->pool[i].entries);
    }
    free(batcher);
}

static uint32_t events_of(uint64_t reserved)
{
    return (uint16_t)(reserved / ONE_EVENT);
}

/* Under the lock. */
static void queue_for_workers(struct trk_batcher *batcher, struct trk_pooled_batch *pooled)
{
    pooled->batch->event_count = pooled->event_count;
    pooled->state = TRK_BATCH_WAITING;
    STAILQ_INSERT_TAIL(&batcher->waiting, pooled, in_queue);
}

/* Under the lock. */
static void seal_open_batch(struct trk_batcher *batcher)
{
    struct trk_pooled_batch *pooled = atomic_exchange(&batcher->open, NULL);
    if (!pooled)
        return;
    pooled->event_count = events_of(atomic_fetch_or(&pooled->reserved, SEALED));
    if (atomic_fetch_add(&pooled->copied, ALL_COPIED - pooled->event_count) == pooled->event_count)
        queue_for_workers(batcher, pooled);
}

/* Under the lock. The caller's event is the first, so an open batch is never empty. */
static struct trk_pooled_batch *open_batch(struct trk_batcher *batcher, const struct trk_setup *setup,
                                           uint64_t words)
{
    struct trk_pooled_batch *pooled = STAILQ_FIRST(&batcher->free);
    STAILQ_REMOVE_HEAD(&batcher->free, in_queue);
    pooled->state = TRK_BATCH_FILLING;
    pooled->opened_ns = trk_monotonic_ns();
    pooled->setup = setup;
    pooled->copied = 0;
    pooled->reserved = (pooled->reserved / ONE_GENERATION + 1) * ONE_GENERATION + ONE_EVENT + words;
    batcher->open = pooled;
    return pooled;
}

/* On success, *before is what had been reserved before this event. */
static struct trk_pooled_batch *try_reserve(struct trk_batcher *batcher, const struct trk_setup *setup,
                                            uint64_t words, uint64_t *before)
{
    struct trk_pooled_batch *pooled = batcher->open;
    if (!pooled)
        return NULL;
    *before = pooled->reserved;
    while (!(*before & SEALED) && pooled->setup == setup && events_of(*before) < batcher->capacity.events &&
           (*before & WORDS) + words <= batcher->capacity.input_bytes / TRK_WIRE_ALIGNMENT)
        if (atomic_compare_exchange_weak(&pooled->reserved, before, *before + ONE_EVENT + words))
            return pooled;
    return NULL;
}

static struct trk_pooled_batch *reserve_in_next_batch(struct trk_batcher *batcher,
                                                      const struct trk_setup *setup, uint64_t words,
                                                      uint64_t *before, const struct trk_waiter *waiter)
{
    struct trk_pooled_batch *pooled;
    pthread_mutex_lock(&batcher->lock);
    while (!(pooled = try_reserve(batcher, setup, words, before))) {
        seal_open_batch(batcher);
        if (!STAILQ_EMPTY(&batcher->free) && !batcher->frozen) {
            pooled = open_batch(batcher, setup, words);
            *before = 0;
            break;
        }
        trk_condition_notify(&batcher->has_work);
        stopwatch_enter(&batcher->blocked);
        trk_condition_wait_until(&batcher->has_free, &batcher->lock,
                                 trk_monotonic_ns() + KEEP_ALIVE_EVERY_NS);
        if (waiter && STAILQ_EMPTY(&batcher->free)) {
            pthread_mutex_unlock(&batcher->lock);
            waiter->keep_alive(waiter->context);
            pthread_mutex_lock(&batcher->lock);
        }
        stopwatch_leave(&batcher->blocked);
    }
    pthread_mutex_unlock(&batcher->lock);
    trk_condition_notify(&batcher->has_work); /* an idle worker must start waiting for the batch timeout */
    return pooled;
}

struct trk_reservation trk_batcher_reserve(struct trk_batcher *batcher,
                                           const struct trk_event_metadata *metadata, uint64_t bytes,
                                           const struct trk_waiter *waiter)
{
    assert(bytes % TRK_WIRE_ALIGNMENT == 0 && bytes <= batcher->capacity.input_bytes);
    uint64_t before = 0;
    struct trk_pooled_batch *pooled =
        try_reserve(batcher, metadata->counters->setup, bytes / TRK_WIRE_ALIGNMENT, &before);
    if (!pooled)
        pooled = reserve_in_next_batch(batcher, metadata->counters->setup, bytes / TRK_WIRE_ALIGNMENT,
                                       &before, waiter);
    uint32_t index = events_of(before);
    uint64_t offset = (before & WORDS) * TRK_WIRE_ALIGNMENT;
    struct trk_reservation reservation = {pooled, &pooled->entries[index], &pooled->batch->events[index],
                                          pooled->batch->input + offset};
    *reservation.event = (struct trk_batch_event){.offset = offset, .bytes = bytes};
    *reservation.entry = (struct trk_batch_entry){.metadata = *metadata};
    return reservation;
}

void trk_batcher_commit(struct trk_batcher *batcher, struct trk_reservation reservation)
{
    struct trk_pooled_batch *pooled = reservation.pooled;
    bool fills_it = reservation.entry == &pooled->entries[batcher->capacity.events - 1];
    if (fills_it) {
        pthread_mutex_lock(&batcher->lock);
        if (batcher->open == pooled)
            seal_open_batch(batcher);
        pthread_mutex_unlock(&batcher->lock);
    }
    /* This addition publishes the copy to whoever queues the batch. */
    if (++pooled->copied == ALL_COPIED) {
        pthread_mutex_lock(&batcher->lock);
        queue_for_workers(batcher, pooled);
        pthread_mutex_unlock(&batcher->lock);
        trk_condition_notify(&batcher->has_work);
    }
}

struct trk_pooled_batch *trk_batcher_take(struct trk_batcher *batcher)
{
    pthread_mutex_lock(&batcher->lock);
    while (!batcher->stopped && (STAILQ_EMPTY(&batcher->waiting) || batcher->frozen)) {
        const struct trk_pooled_batch *open = batcher->open;
        if (!open)
            trk_condition_wait_until(&batcher->has_work, &batcher->lock, UINT64_MAX);
        else if (trk_monotonic_ns() < open->opened_ns + batcher->timeout_ns)
            trk_condition_wait_until(&batcher->has_work, &batcher->lock,
                                     open->opened_ns + batcher->timeout_ns);
        else
            seal_open_batch(batcher);
    }
    struct trk_pooled_batch *pooled = batcher->stopped ? NULL : STAILQ_FIRST(&batcher->waiting);
    if (pooled) {
        STAILQ_REMOVE_HEAD(&batcher->waiting, in_queue);
        pooled->state = TRK_BATCH_RUNNING;
        stopwatch_enter(&batcher->busy);
    }
    bool work_is_left = !STAILQ_EMPTY(&batcher->waiting) || batcher->open;
    pthread_mutex_unlock(&batcher->lock);
    if (work_is_left)
        trk_condition_notify(&batcher->has_work);
    return pooled;
}

void trk_batcher_computed(struct trk_batcher *batcher, struct trk_pooled_batch *pooled)
{
    TRK_LOCK_SCOPE(&batcher->lock);
    assert(pooled->state == TRK_BATCH_RUNNING);
    pooled->state = TRK_BATCH_PUBLISHING;
    stopwatch_leave(&batcher->busy);
}

void trk_batcher_recycle(struct trk_batcher *batcher, struct trk_pooled_batch *pooled)
{
    pthread_mutex_lock(&batcher->lock);
    assert(pooled->state == TRK_BATCH_PUBLISHING);
    pooled->state = TRK_BATCH_FREE;
    STAILQ_INSERT_HEAD(&batcher->free, pooled, in_queue);
    pthread_mutex_unlock(&batcher->lock);
    trk_condition_notify_all(&batcher->has_free);
}

void trk_batcher_flush(struct trk_batcher *batcher)
{
    TRK_LOCK_SCOPE(&batcher->lock);
    batcher->timeout_ns = 0;
    trk_condition_notify_all(&batcher->has_work);
}

void trk_batcher_stop(struct trk_batcher *batcher)
{
    TRK_LOCK_SCOPE(&batcher->lock);
    batcher->stopped = true;
    trk_condition_notify_all(&batcher->has_work);
}

/* Under the lock. */
static uint32_t count_in_state(const struct trk_batcher *batcher, enum trk_batch_state state)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < batcher->pool_size; i++)
        count += batcher->pool[i].state == state;
    return count;
}

void trk_batcher_freeze(struct trk_batcher *batcher,
                        void (*visit)(void *context, const struct trk_pooled_batch *pooled), void *context)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + FREEZE_TIMEOUT_NS;
    TRK_LOCK_SCOPE(&batcher->lock);
    batcher->frozen = true;
    seal_open_batch(batcher);
    while (count_in_state(batcher, TRK_BATCH_FILLING) > 0 && trk_monotonic_ns() < deadline_ns)
        trk_condition_wait_until(&batcher->has_work, &batcher->lock, trk_monotonic_ns() + TRK_NS_PER_MS);
    for (enum trk_batch_state state = TRK_BATCH_RUNNING; state >= TRK_BATCH_WAITING; state--)
        for (uint32_t i = 0; i < batcher->pool_size; i++)
            if (batcher->pool[i].state == state)
                visit(context, &batcher->pool[i]);
}

bool trk_batcher_is_idle(struct trk_batcher *batcher, bool *has_free)
{
    TRK_LOCK_SCOPE(&batcher->lock);
    *has_free = !STAILQ_EMPTY(&batcher->free);
    return count_in_state(batcher, TRK_BATCH_FREE) + count_in_state(batcher, TRK_BATCH_PUBLISHING) ==
           batcher->pool_size;
}

uint64_t trk_batcher_blocked_ns(struct trk_batcher *batcher, bool *blocked)
{
    TRK_LOCK_SCOPE(&batcher->lock);
    uint64_t blocked_ns = stopwatch_read(&batcher->blocked);
    *blocked = batcher->blocked.count > 0;
    return blocked_ns;
}

void trk_batcher_read_stats(struct trk_batcher *batcher, struct trk_daemon_stats *stats)
{
    TRK_LOCK_SCOPE(&batcher->lock);
    stats->batches = batcher->pool_size;
    stats->free_batches = count_in_state(batcher, TRK_BATCH_FREE);
    stats->waiting_batches = count_in_state(batcher, TRK_BATCH_WAITING);
    stats->running_batches = count_in_state(batcher, TRK_BATCH_RUNNING);
    stats->publishing_batches = count_in_state(batcher, TRK_BATCH_PUBLISHING);
    stats->blocked_ns = stopwatch_read(&batcher->blocked);
    stats->engine_busy_ns = stopwatch_read(&batcher->busy);
}
