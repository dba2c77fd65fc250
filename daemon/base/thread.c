#include "daemon/base/thread.h"

#include <string.h>

bool trk_thread_start(struct trk_thread *thread, const char *name, void *(*run)(void *), void *argument,
                      struct trk_error *error)
{
    int failure = pthread_create(&thread->handle, NULL, run, argument);
    if (failure)
        return trk_fail(error, "cannot start the %s thread: %s", name, strerror(failure));
    pthread_setname_np(thread->handle, name);
    thread->started = true;
    return true;
}

void trk_thread_join(struct trk_thread *thread)
{
    if (thread->started)
        pthread_join(thread->handle, NULL);
    thread->started = false;
}

void trk_mutex_init(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void trk_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static struct timespec timespec_of(uint64_t time_ns)
{
    return (struct timespec){(time_t)(time_ns / TRK_NS_PER_S), (long)(time_ns % TRK_NS_PER_S)};
}

void trk_condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    if (deadline_ns == UINT64_MAX)
        pthread_cond_wait(condition, mutex);
    else
        pthread_cond_timedwait(condition, mutex, &deadline);
}

void trk_bell_init(struct trk_bell *bell, bool spins)
{
    trk_condition_init(&bell->condition);
    bell->spins = spins;
}

void trk_bell_destroy(struct trk_bell *bell)
{
    pthread_cond_destroy(&bell->condition);
}

void trk_bell_ring(struct trk_bell *bell)
{
    bell->rings++;
    pthread_cond_signal(&bell->condition);
}

void trk_bell_ring_all(struct trk_bell *bell)
{
    bell->rings++;
    pthread_cond_broadcast(&bell->condition);
}

void trk_bell_wait_until(struct trk_bell *bell, pthread_mutex_t *mutex, uint64_t deadline_ns)
{
    if (!bell->spins) {
        trk_condition_wait_until(&bell->condition, mutex, deadline_ns);
        return;
    }
    uint32_t rings = bell->rings;
    pthread_mutex_unlock(mutex);
    while (bell->rings == rings && trk_monotonic_ns() < deadline_ns) {
    }
    pthread_mutex_lock(mutex);
}

void trk_sleep_until(uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
}

void trk_sleep_ns(uint64_t duration_ns)
{
    trk_sleep_until(trk_monotonic_ns() + duration_ns);
}
