/* A set of a farm's slots. Start from {0}. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define TRK_MAX_FARM_SLOTS 1024

struct trk_slot_set {
    uint64_t bits[TRK_MAX_FARM_SLOTS / 64];
};

/* Both take any number, as slots come from the network. */
static inline bool trk_slot_set_has(const struct trk_slot_set *set, uint64_t slot)
{
    return slot < TRK_MAX_FARM_SLOTS && set->bits[slot / 64] >> slot % 64 & 1;
}

static inline void trk_slot_set_put(struct trk_slot_set *set, uint64_t slot, bool has)
{
    if (slot < TRK_MAX_FARM_SLOTS && trk_slot_set_has(set, slot) != has)
        set->bits[slot / 64] ^= UINT64_C(1) << slot % 64;
}

static inline uint32_t trk_slot_set_count(const struct trk_slot_set *set)
{
    uint32_t count = 0;
    for (size_t i = 0; i < TRK_MAX_FARM_SLOTS / 64; i++)
        count += (uint32_t)__builtin_popcountll(set->bits[i]);
    return count;
}

static inline bool trk_slot_sets_equal(const struct trk_slot_set *a, const struct trk_slot_set *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}
