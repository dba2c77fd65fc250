/* The pool of batches, and the one that is being filled.
 *
 *   free -> filling -> waiting -> running -> publishing -> free
 *
 * Input threads reserve room in the open batch with one compare-and-swap and copy in parallel; the lock is
 * taken only when a batch changes state. A batch closes when it is full, when an event needs another setup,
 * or when a stream is idle and the timer has run out. So batches are small while the engine keeps up and grow
 * with load. */
#pragma once

#include <sys/queue.h>

#include "daemon/engine/engine.h"
#include "daemon/output/output.h"

enum trk_batch_state {
    TRK_BATCH_FREE,
    TRK_BATCH_FILLING,
    TRK_BATCH_WAITING,
    TRK_BATCH_RUNNING,
    TRK_BATCH_PUBLISHING,
};

struct trk_pooled_batch {
    struct trk_batch *batch;
    struct trk_batch_entry *entries;
    _Atomic(const struct trk_setup *) setup;
    struct trk_finished_batch finished; /* set by the worker that ran it */
                                        /* The batcher's own. */
    _Atomic uint64_t reserved;
    _Atomic uint32_t copied;
    uint32_t event_count;
    enum trk_batch_state state;
    uint64_t opened_ns;
    STAILQ_ENTRY(trk_pooled_batch) in_queue;
};

struct trk_batcher;

/* How many batches these settings ask for. */
uint32_t trk_batcher_pool_size(const struct trk_batch_settings *settings, uint32_t streams);

struct trk_batcher *trk_batcher_create(struct trk_engine *engine, const struct trk_batch_settings *settings,
                                       bool busy_poll, struct trk_error *error);
void trk_batcher_destroy(struct trk_batcher *batcher);

struct trk_reservation {
    struct trk_pooled_batch *pooled;
    struct trk_batch_entry *entry;
    struct trk_batch_event *event;
    uint8_t *room;
};

/* What a thread does now and then while it waits. */
struct trk_waiter {
    void (*keep_alive)(void *context);
    void *context;
};

/* Waits for a free batch if need be. `bytes` is a multiple of 8 and fits an empty batch. The caller fills the
 * room, or gives the event its segments, and commits. `waiter` may be NULL. */
struct trk_reservation trk_batcher_reserve(struct trk_batcher *batcher,
                                           const struct trk_event_metadata *metadata, uint64_t bytes,
                                           const struct trk_waiter *waiter);
void trk_batcher_commit(struct trk_batcher *batcher, struct trk_reservation reservation);

/* For streams: waits for a batch to run; NULL once the batcher has been stopped. */
struct trk_pooled_batch *trk_batcher_take(struct trk_batcher *batcher);
void trk_batcher_computed(struct trk_batcher *batcher, struct trk_pooled_batch *pooled);
void trk_batcher_recycle(struct trk_batcher *batcher, struct trk_pooled_batch *pooled);

/* From now on the open batch does not wait for its timer. */
void trk_batcher_flush(struct trk_batcher *batcher);
void trk_batcher_stop(struct trk_batcher *batcher);

/* After a fault, stops opening and handing out batches. Calls `visit` on each batch that has no results yet;
 * its entries and input stay unchanged. */
void trk_batcher_freeze(struct trk_batcher *batcher,
                        void (*visit)(void *context, const struct trk_pooled_batch *pooled), void *context);

/* Whether every event that was committed has been through the engine; and whether a batch is free. */
bool trk_batcher_is_idle(struct trk_batcher *batcher, bool *has_free);

/* How long inputs have waited for a free batch, in all; and whether one does now. */
uint64_t trk_batcher_blocked_ns(struct trk_batcher *batcher, bool *blocked);
void trk_batcher_read_stats(struct trk_batcher *batcher, struct trk_daemon_stats *stats);
