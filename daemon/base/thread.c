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

static struct timespec timespec_of(uint64_t time_ns)
{
    return (struct timespec){(time_t)(time_ns / TRK_NS_PER_S), (long)(time_ns % TRK_NS_PER_S)};
}

bool trk_thread_join_within(struct trk_thread *thread, uint64_t timeout_ns)
{
    const struct timespec deadline = timespec_of(trk_wall_ns() + timeout_ns);
    thread->started = thread->started && pthread_timedjoin_np(thread->handle, NULL, &deadline) != 0;
    return !thread->started;
}

void trk_condition_init(struct trk_condition *condition, bool spins)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition->handle, &attributes);
    pthread_condattr_destroy(&attributes);
    condition->spins = spins;
}

void trk_condition_notify(struct trk_condition *condition)
{
    condition->notifications++;
    pthread_cond_signal(&condition->handle);
}

void trk_condition_notify_all(struct trk_condition *condition)
{
    condition->notifications++;
    pthread_cond_broadcast(&condition->handle);
}

void trk_condition_wait_until(struct trk_condition *condition, pthread_mutex_t *mutex, uint64_t deadline_ns)
{
    if (!condition->spins) {
        struct timespec deadline = timespec_of(deadline_ns);
        if (deadline_ns == UINT64_MAX)
            pthread_cond_wait(&condition->handle, mutex);
        else
            pthread_cond_timedwait(&condition->handle, mutex, &deadline);
        return;
    }
    uint32_t notifications = condition->notifications;
    pthread_mutex_unlock(mutex);
    while (condition->notifications == notifications && trk_monotonic_ns() < deadline_ns) {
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
