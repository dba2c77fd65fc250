/* A track from a beam at (x, y) has tip = x sin(phi) - y cos(phi). Least squares give x and y; repeating them
 * with Cauchy weights on the last residuals takes out tracks from decays. z is the mean of the vertices. */
#include "reco/pixel/output/beam_fit.h"

#include <math.h>
#include <sys/param.h>

#define MIN_HITS                                                                                             \
    4 /* three-hit tracks are selected for pointing at the configured beam, which biases the fit */
#define MIN_PT_GEV 0.9F
#define MIN_VERTEX_TRACKS 5
#define BEAM_WIDTH_CM 0.002F
#define CAUCHY_SIGMAS 2.5
#define PASSES 5
#define MIN_AZIMUTH_SPREAD 0.05 /* the determinant of the normal matrix, over that for a full circle */

void trk_beam_fit_add_track(struct trk_beam_fit *fit, const struct trk_beam_spot *beam,
                            const struct trk_track *track)
{
    if (track->hit_count < MIN_HITS || fabsf(track->q_over_pt_per_gev) * MIN_PT_GEV > 1)
        return;
    float sin_phi = sinf(track->phi_rad);
    float cos_phi = cosf(track->phi_rad);
    fit->tracks[fit->track_count++ % TRK_BEAM_FIT_SAMPLES] = (struct trk_beam_track){
        .sin_phi = sin_phi,
        .cos_phi = cos_phi,
        .tip_cm = track->tip_cm + beam->position_cm[0] * sin_phi - beam->position_cm[1] * cos_phi,
        .variance_cm2 = fabsf(track->circle_covariance[3]) + BEAM_WIDTH_CM * BEAM_WIDTH_CM,
    };
}

void trk_beam_fit_add_vertex(struct trk_beam_fit *fit, const struct trk_beam_spot *beam,
                             const struct trk_vertex *vertex)
{
    if (vertex->track_count >= MIN_VERTEX_TRACKS)
        fit->vertex_z_cm[fit->vertex_count++ % TRK_BEAM_FIT_SAMPLES] = vertex->z_cm + beam->position_cm[2];
}

static void refit(const struct trk_beam_track *tracks, uint64_t count, bool robust, double position_cm[2])
{
    double ss = 0, sc = 0, cc = 0, st = 0, ct = 0;
    for (const struct trk_beam_track *track = tracks; track < tracks + count; track++) {
        double s = track->sin_phi;
        double c = -track->cos_phi;
        double residual = robust ? track->tip_cm - position_cm[0] * s - position_cm[1] * c : 0;
        double weight = 1 / (track->variance_cm2 + residual * residual / (CAUCHY_SIGMAS * CAUCHY_SIGMAS));
        ss += weight * s * s;
        sc += weight * s * c;
        cc += weight * c * c;
        st += weight * s * track->tip_cm;
        ct += weight * c * track->tip_cm;
    }
    double determinant = ss * cc - sc * sc;
    bool fixed =
        count >= TRK_BEAM_FIT_MIN_SAMPLES && 4 * determinant > MIN_AZIMUTH_SPREAD * (ss + cc) * (ss + cc);
    position_cm[0] = fixed ? (st * cc - ct * sc) / determinant : NAN;
    position_cm[1] = fixed ? (ct * ss - st * sc) / determinant : NAN;
}

void trk_beam_fit_solve(const struct trk_beam_fit *fit, double position_cm[3])
{
    for (int pass = 0; pass < PASSES; pass++)
        refit(fit->tracks, MIN(fit->track_count, TRK_BEAM_FIT_SAMPLES), pass > 0, position_cm);
    uint64_t count = MIN(fit->vertex_count, TRK_BEAM_FIT_SAMPLES);
    double sum_cm = 0;
    for (uint64_t i = 0; i < count; i++)
        sum_cm += fit->vertex_z_cm[i];
    position_cm[2] = count >= TRK_BEAM_FIT_MIN_SAMPLES ? sum_cm / (double)count : NAN;
}
