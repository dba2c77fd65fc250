/* Seeded random numbers for simulations and tests: the SplitMix64 of Steele, Lea and Flood. */
#pragma once

#include <math.h>
#include <stdint.h>

struct trk_random {
    uint64_t state;
};

static inline uint64_t trk_random_bits(struct trk_random *random)
{
    uint64_t bits = random->state += 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return bits ^ bits >> 31;
}

/* Each pair gives its own sequence, so that an event depends on the seed and its number alone. */
static inline struct trk_random trk_random_start(uint64_t seed, uint64_t stream)
{
    struct trk_random random = {seed};
    random.state = trk_random_bits(&random) + stream;
    random.state = trk_random_bits(&random);
    return random;
}

/* From 0 to count - 1. */
static inline uint32_t trk_random_below(struct trk_random *random, uint32_t count)
{
    return (uint32_t)((trk_random_bits(random) >> 32) * count >> 32);
}

/* Between 0 and 1, and never either. */
static inline double trk_random_unit(struct trk_random *random)
{
    return ((double)(trk_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

static inline double trk_random_between(struct trk_random *random, double low, double high)
{
    return low + (high - low) * trk_random_unit(random);
}

/* With a mean of 1. */
static inline double trk_random_exponential(struct trk_random *random)
{
    return -log(trk_random_unit(random));
}

/* With a mean of 0 and a width of 1. */
static inline double trk_random_gaussian(struct trk_random *random)
{
    double radius = sqrt(2 * trk_random_exponential(random));
    return radius * cos(2 * M_PI * trk_random_unit(random));
}

/* Takes time in proportion to the mean. */
static inline uint32_t trk_random_poisson(struct trk_random *random, double mean)
{
    uint32_t count = 0;
    for (; (mean -= trk_random_exponential(random)) > 0; count++) {
    }
    return count;
}
