/* Functions that give the same bits on every processor, unlike those of libm and CUDA: they use only
 * IEEE addition, multiplication, division and square root. */
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include "reco/base/portable.h"

#define TRK_PI 3.14159265358979F

TRK_INLINE float trk_square(float x)
{
    return x * x;
}

/* Both return b if either is NaN. */
TRK_INLINE float trk_min(float a, float b)
{
    return a < b ? a : b;
}

TRK_INLINE float trk_max(float a, float b)
{
    return a > b ? a : b;
}

TRK_INLINE uint32_t trk_min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

TRK_INLINE uint32_t trk_max_u32(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

/* NaN gives `low`. */
TRK_INLINE float trk_clamp(float x, float low, float high)
{
    return trk_min(trk_max(x, low), high);
}

TRK_INLINE bool trk_is_finite(float x)
{
    return fabsf(x) <= FLT_MAX;
}

TRK_INLINE uint32_t trk_float_bits(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

TRK_INLINE uint32_t trk_count_bits(uint64_t bits)
{
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#else
    return (uint32_t)__builtin_popcountll(bits);
#endif
}

/* The place of the lowest bit that is set. There must be one. */
TRK_INLINE uint32_t trk_lowest_bit(uint64_t bits)
{
#ifdef __CUDA_ARCH__
    return __ffsll(bits) - 1;
#else
    return (uint32_t)__builtin_ctzll(bits);
#endif
}

/* Unsigned numbers in the order of the floats. */
TRK_INLINE uint32_t trk_float_order(float x)
{
    uint32_t bits = trk_float_bits(x);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

TRK_INLINE float trk_dot(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Within 4e-7 of atan2; 0 at the origin. Folds the angle into +-pi/8, where the series is short. */
TRK_INLINE float trk_atan2(float y, float x)
{
    const float small = trk_min(fabsf(x), fabsf(y)), large = trk_max(fabsf(x), fabsf(y));
    const bool near_diagonal = small > 0.41421356F * large;
    const float t =
        (near_diagonal ? small - large : small) / trk_max(near_diagonal ? small + large : large, FLT_MIN);
    const float u = t * t;
    const float tail = 1.0F / 9 - u * (1.0F / 11 - u * (1.0F / 13 - u * (1.0F / 15)));
    float angle = t - t * u * (1.0F / 3 - u * (1.0F / 5 - u * (1.0F / 7 - u * tail)));
    angle = near_diagonal ? angle + TRK_PI / 4 : angle;
    angle = fabsf(y) > fabsf(x) ? TRK_PI / 2 - angle : angle;
    angle = x < 0 ? TRK_PI - angle : angle;
    return y < 0 ? -angle : angle;
}

/* asin(x) / x, within 3e-5 for |x| up to 0.5: the ratio of an arc to its chord. */
TRK_INLINE float trk_arc_over_chord(float half_angle_sine)
{
    const float u = half_angle_sine * half_angle_sine;
    return 1 + u * (1.0F / 6 + u * (3.0F / 40 + u * (15.0F / 336 + u * (105.0F / 3456))));
}

/* Within 0.006 of the natural logarithm of a positive, normal number: enough for scattering and scores. */
TRK_INLINE float trk_rough_log(float x)
{
    const uint32_t bits = trk_float_bits(x);
    const float fraction = (float)(bits & 0x7FFFFFU) * (1.0F / 0x800000);
    const float exponent = (float)((int32_t)(bits >> 23) - 127);
    return 0.69314718F * (exponent + fraction + 0.3466F * fraction * (1 - fraction));
}
