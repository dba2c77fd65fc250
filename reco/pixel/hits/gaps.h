/* Radiation damage breaks long clusters: a column within them stays below the threshold. Two particles can
 * also leave a gap of one column between them, but seldom do. So gaps are closed only in a module that has
 * many in this event.
 *
 * A piece begins with a digi that has no neighbour of lower key. It has a gap if a digi two columns before
 * it would be one. */
#pragma once

#include "reco/pixel/detector/parameters.h"

struct trk_gap_counts {
    uint32_t pieces, gaps;
};

TRK_INLINE bool trk_is_damaged(const struct trk_pixel_parameters *params, struct trk_gap_counts counts)
{
    return (float)counts.gaps > params->settings.clusters.max_healthy_gap_share * (float)counts.pieces;
}
