/* Threads, and waits on the monotonic clock. On Linux, mutexes and conditions need not be destroyed. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "reco/base/clock.h"
#include "reco/base/error.h"

/* Start from {0}. */
struct trk_thread {
    pthread_t handle;
    bool started;
};

/* `name` shows in top and in profilers, and has at most 15 characters. */
bool trk_thread_start(struct trk_thread *thread, const char *name, void *(*run)(void *), void *argument,
                      struct trk_error *error);
/* Does nothing if it is not running. */
void trk_thread_join(struct trk_thread *thread);
/* Likewise, but returns false, and leaves it running, if it has not ended in that time. */
bool trk_thread_join_within(struct trk_thread *thread, uint64_t timeout_ns);

/* For short critical sections: a waiter spins briefly before it sleeps. */
void trk_mutex_init(pthread_mutex_t *mutex);

static inline void trk_mutex_unlock(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex until the end of the enclosing block. */
#define TRK_LOCK_SCOPE(mutex)                                                                                \
    __attribute__((cleanup(trk_mutex_unlock), unused)) pthread_mutex_t *const held_mutex =                   \
        (pthread_mutex_lock(mutex), (mutex))

/* A condition variable whose waiters can spin instead, which saves waking a core. */
struct trk_condition {
    pthread_cond_t handle;
    bool spins;
    _Atomic uint32_t notifications;
};

void trk_condition_init(struct trk_condition *condition, bool spins);
/* After a change that was made under the mutex. */
void trk_condition_notify(struct trk_condition *condition);
void trk_condition_notify_all(struct trk_condition *condition);
/* Like any wait on a condition, it may end early. UINT64_MAX is no deadline. */
void trk_condition_wait_until(struct trk_condition *condition, pthread_mutex_t *mutex, uint64_t deadline_ns);

void trk_sleep_until(uint64_t deadline_ns);
void trk_sleep_ns(uint64_t duration_ns);
