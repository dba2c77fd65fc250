#include "daemon/delivery/copier.h"

#include <assert.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/thread.h"

enum {
    PIECE_BYTES = 256 << 10,
    BYTES_WORTH_A_THREAD = 768 << 10, /* less is copied in about the time that a thread takes to wake */
    MAX_PIECES = 1024,
};

struct piece {
    uint8_t *to;
    struct trk_bytes from;
};

struct trk_copier {
    struct piece pieces[MAX_PIECES];
    uint32_t added;
    uint64_t added_bytes;
    uint32_t thread_count;
    struct trk_thread threads[TRK_MAX_COPY_THREADS];
    _Atomic uint32_t unfinished;

    pthread_mutex_t lock; /* of what follows */
    struct trk_condition has_work;
    uint32_t untaken; /* the first pieces */
    bool stopping;
};

/* Under the lock, which it gives up while it copies. */
static void copy_untaken(struct trk_copier *copier)
{
    while (copier->untaken > 0) {
        const struct piece piece = copier->pieces[--copier->untaken];
        pthread_mutex_unlock(&copier->lock);
        memcpy(piece.to, piece.from.data, piece.from.size);
        copier->unfinished--;
        pthread_mutex_lock(&copier->lock);
    }
}

static void *run_thread(void *argument)
{
    struct trk_copier *copier = argument;
    TRK_LOCK_SCOPE(&copier->lock);
    for (copy_untaken(copier); !copier->stopping; copy_untaken(copier))
        trk_condition_wait_until(&copier->has_work, &copier->lock, UINT64_MAX);
    return NULL;
}

struct trk_copier *trk_copier_create(uint32_t thread_count, struct trk_error *error)
{
    assert(thread_count <= TRK_MAX_COPY_THREADS);
    struct trk_copier *copier = trk_allocate(sizeof *copier, "copying results", error);
    if (!copier)
        return NULL;
    trk_mutex_init(&copier->lock);
    trk_condition_init(&copier->has_work, false);
    for (; copier->thread_count < thread_count; copier->thread_count++)
        if (!trk_thread_start(&copier->threads[copier->thread_count], "copier", run_thread, copier, error)) {
            trk_copier_destroy(copier);
            return NULL;
        }
    return copier;
}

void trk_copier_destroy(struct trk_copier *copier)
{
    if (!copier)
        return;
    pthread_mutex_lock(&copier->lock);
    copier->stopping = true;
    pthread_mutex_unlock(&copier->lock);
    trk_condition_notify_all(&copier->has_work);
    for (uint32_t i = 0; i < copier->thread_count; i++)
        trk_thread_join(&copier->threads[i]);
    free(copier);
}

void trk_copier_add(struct trk_copier *copier, uint8_t *to, struct trk_bytes from)
{
    for (size_t at = 0; at < from.size; at += PIECE_BYTES) {
        if (copier->added == MAX_PIECES)
            trk_copier_run(copier);
        const size_t bytes = from.size - at < PIECE_BYTES ? from.size - at : PIECE_BYTES;
        uint8_t *place = to + at;
        copier->pieces[copier->added++] = (struct piece){place, {from.data + at, bytes}};
        copier->added_bytes += bytes;
    }
}

void trk_copier_run(struct trk_copier *copier)
{
    pthread_mutex_lock(&copier->lock);
    copier->unfinished = copier->added;
    copier->untaken = copier->added;
    pthread_mutex_unlock(&copier->lock);
    for (uint64_t i = 0; i < copier->thread_count && i < copier->added_bytes / BYTES_WORTH_A_THREAD; i++)
        trk_condition_notify(&copier->has_work);
    pthread_mutex_lock(&copier->lock);
    copy_untaken(copier);
    pthread_mutex_unlock(&copier->lock);
    while (copier->unfinished > 0) /* each thread has at most one piece left */
        sched_yield();
    copier->added = 0;
    copier->added_bytes = 0;
}
