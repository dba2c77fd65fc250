/* The last few incarnations of one source. After a restart, messages of the old incarnation may still be
 * queued, and come in turns with the new one's. Start from {0}. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TRK_REMEMBERED_INCARNATIONS 8

struct trk_incarnations {
    uint64_t seen[TRK_REMEMBERED_INCARNATIONS];
    uint64_t count;
};

/* Returns its place, for callers that keep more about each. A new one takes the place of the oldest, and sets
 * *restarted unless it is the very first. */
static inline uint32_t trk_incarnations_find(struct trk_incarnations *known, uint64_t incarnation,
                                             bool *restarted)
{
    *restarted = false;
    for (uint32_t place = 0; place < known->count && place < TRK_REMEMBERED_INCARNATIONS; place++)
        if (known->seen[place] == incarnation)
            return place;
    *restarted = known->count > 0;
    uint32_t place = (uint32_t)(known->count++ % TRK_REMEMBERED_INCARNATIONS);
    known->seen[place] = incarnation;
    return place;
}
