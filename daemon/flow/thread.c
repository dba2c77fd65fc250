#include "thread.h"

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
    // NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp): callers loop
    pthread_cond_timedwait(condition, mutex, &deadline);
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
