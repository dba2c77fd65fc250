/* A set of luminosity section numbers, held as a few ranges. A run's sections are consecutive, so they take
 * one range, and a corrupt number takes another without affecting them. Start from {0}. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TRK_SECTION_RANGES 8

struct trk_section_set {
    uint32_t count;
    struct trk_section_range {
        uint32_t first, last;
    } ranges[TRK_SECTION_RANGES]; /* the one that grew last is at the end */
};

/* When it runs out of ranges, it forgets the shortest. */
void trk_section_set_add(struct trk_section_set *set, uint32_t number);
bool trk_section_set_covers(const struct trk_section_set *set, uint32_t first, uint32_t last);

static inline bool trk_section_set_has(const struct trk_section_set *set, uint32_t number)
{
    return trk_section_set_covers(set, number, number);
}
