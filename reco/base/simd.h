/* Structures of arrays (SoA) for TRK_SIMD_WIDTH items. A loop over their lanes compiles to vector
 * instructions if it touches only such arrays and has no inner loop left after unrolling. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "reco/base/portable.h"

#define TRK_SIMD_WIDTH 8 /* trk_passed_lanes and trk_list_lanes are written for this number */

/* The pragma stops the compiler from unrolling the loop before it can vectorise it. */
#define TRK_FOR_LANES(lane) _Pragma("GCC unroll 1") for (size_t lane = 0; (lane) < TRK_SIMD_WIDTH; (lane)++)

/* -1 in each lane that passed a test, else 0. */
struct trk_simd_mask {
    int32_t lanes[TRK_SIMD_WIDTH];
} __attribute__((aligned(32)));

/* A bit for each lane that has passed. */
TRK_INLINE uint32_t trk_passed_lanes(const struct trk_simd_mask *mask)
{
#ifdef __SSE2__
    const __m128i *halves = (const __m128i *)mask->lanes;
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(halves[0], halves[1]), _mm_setzero_si128()));
#else
    uint32_t bits = 0;
    for (uint32_t lane = 0; lane < TRK_SIMD_WIDTH; lane++)
        bits |= (uint32_t)mask->lanes[lane] & 1U << lane;
    return bits;
#endif
}

TRK_INLINE uint32_t trk_first_lanes(uint32_t count)
{
    return (1U << (count < TRK_SIMD_WIDTH ? count : TRK_SIMD_WIDTH)) - 1;
}

/* Appends first + lane to `list` for each set bit, without branching, and returns their number. It may write
 * up to TRK_SIMD_WIDTH entries. */
TRK_INLINE uint32_t trk_list_lanes(uint32_t *list, uint32_t first, uint32_t bits)
{
    typedef uint32_t four_lanes __attribute__((vector_size(16)));
    static const four_lanes set_bits[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                            {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                            {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    const four_lanes low = first + set_bits[bits & 0xFU], high = first + 4 + set_bits[bits >> 4];
    memcpy(list, &low, sizeof low);
    memcpy(list + __builtin_popcount(bits & 0xFU), &high, sizeof high);
    return (uint32_t)__builtin_popcount(bits);
}

/* For a struct whose fields are all 32 bits wide: `struct NAME_soa`, NAME_get and NAME_put. */
#define TRK_DEFINE_SOA(name)                                                                                 \
    static_assert(sizeof(struct name) % sizeof(uint32_t) == 0, "whole words");                               \
    union name##_words {                                                                                     \
        struct name item;                                                                                    \
        uint32_t words[sizeof(struct name) / sizeof(uint32_t)];                                              \
    };                                                                                                       \
    struct name##_soa {                                                                                      \
        uint32_t words[sizeof(struct name) / sizeof(uint32_t)][TRK_SIMD_WIDTH];                              \
    };                                                                                                       \
    TRK_INLINE struct name name##_get(const struct name##_soa *soa, size_t lane)                             \
    {                                                                                                        \
        union name##_words one;                                                                              \
        TRK_UNROLL                                                                                           \
        for (size_t w = 0; w < TRK_COUNT_OF(one.words); w++)                                                 \
            one.words[w] = soa->words[w][lane];                                                              \
        return one.item;                                                                                     \
    }                                                                                                        \
    __attribute__((unused))                                                                                  \
    TRK_INLINE void name##_put(struct name##_soa *soa, size_t lane, struct name item)                        \
    {                                                                                                        \
        const union name##_words one = {item};                                                               \
        TRK_UNROLL                                                                                           \
        for (size_t w = 0; w < TRK_COUNT_OF(one.words); w++)                                                 \
            soa->words[w][lane] = one.words[w];                                                              \
    }
