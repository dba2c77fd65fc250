#ifndef RECO_PIXEL_SCORE_H
#define RECO_PIXEL_SCORE_H

#include "pixel/fit.h"

TRK_INLINE float trk_track_score(const struct trk_work *work, const struct trk_track *track,
                                 const struct trk_incidence *incidences)
{
    (void)work;
    (void)incidences;
    return track->chi2_per_dof * (float)(2 * track->hit_count - 5);
}

TRK_INLINE float trk_origin_score(const struct trk_work *work, const struct trk_track *track,
                                  const struct trk_vertex *vertex)
{
    (void)work;
    return trk_square(track->tip_cm) / track->circle_covariance[3] +
           (vertex ? trk_min(16, trk_square(track->zip_cm - vertex->z_cm) / track->line_covariance[2]) : 16);
}

#endif
