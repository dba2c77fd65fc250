/* Doublets and links the slow way: every pair of hits, in double precision. */
#pragma once

#include "tests/reco/pixel/fixture/fixture.h"

/* A link that is within rounding of a cut is possible but not certain. */
struct triplet_count {
    uint32_t certain, possible;
};

/* With the fixture's settings and conditions. */
struct triplet_count count_triplets_plainly(const struct trk_hit *hits, uint32_t hit_count);
