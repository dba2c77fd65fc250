/* Threads, and waits on the monotonic clock. */
#ifndef DAEMON_BASE_THREAD_H
#define DAEMON_BASE_THREAD_H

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

/* For short critical sections: a waiter spins briefly before it sleeps. */
void trk_mutex_init(pthread_mutex_t *mutex);
void trk_condition_init(pthread_cond_t *condition);
void trk_condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline_ns);

/* A condition variable whose waiters can spin instead, which saves waking a core. */
struct trk_bell {
    pthread_cond_t condition;
    bool spins;
    _Atomic uint32_t rings;
};

void trk_bell_init(struct trk_bell *bell, bool spins);
void trk_bell_destroy(struct trk_bell *bell);
/* After a change that was made under the mutex. */
void trk_bell_ring(struct trk_bell *bell);
void trk_bell_ring_all(struct trk_bell *bell);
/* Like any wait on a condition, it may end early. UINT64_MAX is no deadline. */
void trk_bell_wait_until(struct trk_bell *bell, pthread_mutex_t *mutex, uint64_t deadline_ns);

void trk_sleep_until(uint64_t deadline_ns);
void trk_sleep_ns(uint64_t duration_ns);

#endif
