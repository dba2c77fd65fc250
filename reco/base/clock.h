#pragma once

#include <stdint.h>
#include <time.h>

#define TRK_NS_PER_S 1000000000ULL
#define TRK_NS_PER_MS 1000000ULL

static inline uint64_t trk_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * TRK_NS_PER_S + (uint64_t)now.tv_nsec;
}

/* For durations and deadlines. */
static inline uint64_t trk_monotonic_ns(void)
{
    return trk_clock_ns(CLOCK_MONOTONIC);
}

/* For timestamps on the wire. */
static inline uint64_t trk_wall_ns(void)
{
    return trk_clock_ns(CLOCK_REALTIME);
}
