/* The single-precision broken line against dense least squares. */
#include "tests/reco/pixel/fit/reference_fit.h"

TestSuite(fit, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static void expect_plain_fit(const struct trk_hit *hits, const struct trk_track *track)
{
    const struct plain_fit plain = fit_plainly(hits, track);
    const double values[] = {plain.values[0] + remainder(track->phi_rad - plain.values[0], 2 * M_PI),
                             track->tip_cm, track->q_over_pt_per_gev, track->cot_theta, track->zip_cm};
    const float *covariance = track->circle_covariance;
    for (int i = 0; i < 5; i++) {
        const double sigmas = (values[i] - plain.values[i]) / sqrt(plain.covariance[i][i]);
        if (!(fabs(sigmas) < 0.01))
            cr_assert_fail("parameter %d of a track of %u hits is off by %g of its error", i,
                           track->hit_count, sigmas);
        covariance = i == 3 ? track->line_covariance : covariance;
        for (int j = i; j < (i < 3 ? 3 : 5); j++, covariance++)
            if (!(fabs(*covariance - plain.covariance[i][j]) <
                  0.005 * sqrt(plain.covariance[i][i] * plain.covariance[j][j])))
                cr_assert_fail("covariance %d, %d is %g, not %g", i, j, *covariance, plain.covariance[i][j]);
    }
    const double chi2 = (double)track->chi2_per_dof * (2 * track->hit_count - 5);
    if (!(fabs(chi2 - plain.chi2) < 0.01 + 0.005 * plain.chi2))
        cr_assert_fail("chi-squared is %g, not %g", chi2, plain.chi2);
}

TestOnBothBackends(fit, is_that_of_dense_least_squares)
{
    fixture.settings.min_quality = 0;
    fixture.settings.fit.merging_pt_gev = 1000; /* the reference knows no merged clusters */
    fixture.settings.doublets.max_z0_cm = fixture.settings.quadruplets.max_zip_cm = 20;
    fixture_start(backend);
    for (int i = 0; i < 60; i++) { /* six hits, and nearly no curvature */
        shoot(-19, 5, asinh(4.15), 0.1 * i, 1);
        shoot(3, 1000, 0.08 * i - 2.4, 0.7 * i, -1);
    }
    const struct trk_bytes bodies[] = {packed_event(), simulated_event(40, 1)};
    const struct event_result *results = run_batch(bodies, TRK_COUNT_OF(bodies));
    uint32_t by_hit_count[TRK_TRACK_MAX_HITS + 1] = {0};
    for (const struct event_result *result = results; result < results + TRK_COUNT_OF(bodies); result++)
        for (uint32_t i = 0; i < result->counts.tracks; i++) {
            expect_plain_fit(result->hits, &result->tracks[i]);
            by_hit_count[result->tracks[i].hit_count]++;
        }
    cr_assert(by_hit_count[3] > 100 && by_hit_count[4] > 100 && by_hit_count[5] > 10 && by_hit_count[6] > 0);
}
