#include "daemon/accounting/section_set.h"

#include <string.h>

static void remove_range(struct trk_section_set *set, uint32_t index)
{
    memmove(&set->ranges[index], &set->ranges[index + 1], (--set->count - index) * sizeof *set->ranges);
}

static uint32_t shortest_range(const struct trk_section_set *set)
{
    uint32_t shortest = 0;
    for (uint32_t i = 1; i < set->count; i++)
        if (set->ranges[i].last - set->ranges[i].first <
            set->ranges[shortest].last - set->ranges[shortest].first)
            shortest = i;
    return shortest;
}

void trk_section_set_add(struct trk_section_set *set, uint32_t number)
{
    struct trk_section_range joined = {number, number};
    for (uint32_t i = set->count; i-- > 0;) {
        const struct trk_section_range range = set->ranges[i];
        if (range.first > number + UINT64_C(1) || range.last + UINT64_C(1) < number)
            continue;
        joined.first = range.first < joined.first ? range.first : joined.first;
        joined.last = range.last > joined.last ? range.last : joined.last;
        remove_range(set, i);
    }
    if (set->count == TRK_SECTION_RANGES)
        remove_range(set, shortest_range(set));
    set->ranges[set->count++] = joined;
}

bool trk_section_set_covers(const struct trk_section_set *set, uint32_t first, uint32_t last)
{
    for (uint32_t i = 0; i < set->count; i++)
        if (set->ranges[i].first <= first && last <= set->ranges[i].last)
            return true;
    return false;
}
