/* Events that stopped or misled the tracking and vertexing of the CMS code. */
#include <string.h>

#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(tracks, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

TestOnBothBackends(tracks, hits_in_one_layer_make_no_tracks)
{
    fixture_start(backend);
    const uint32_t layers[] = {B1, B4, DISK};
    for (size_t i = 0; i < TRK_COUNT_OF(layers); i++) {
        for (uint32_t module = 0; module < 96; module++)
            fire(layers[i] + module, module, 4 * module, BRIGHT);
        const struct trk_pixel_counts counts = run_ok(packed_event()).counts;
        cr_assert(counts.hits == 96 && counts.ntuplets + counts.tracks + counts.vertices == 0);
    }
}

TestOnBothBackends(tracks, both_charges_are_treated_alike)
{
    fixture_start(backend);
    uint32_t found[2] = {0};
    for (int i = 0; i < 80; i++) {
        const int charge = i % 2 * 2 - 1;
        const struct trk_sim_track sim_track = shoot(1, 0.8, 0.3, 0.0785 * i, charge);
        const struct event_result result = run_ok(packed_event());
        const struct trk_track *track = track_on(&result, &sim_track);
        found[i % 2] += track && fabs(track->q_over_pt_per_gev - charge / 0.8) < 0.2;
    }
    cr_assert(found[0] >= 36 && found[1] >= 36, "%u and %u of 40", found[0], found[1]);
}

TestOnBothBackends(tracks, hit_numbers_go_beyond_16_bits)
{
    enum {
        PARTICLES = 20
    };
    struct trk_sim_track sim_tracks[PARTICLES];
    fixture_start(backend);
    for (uint32_t module = B4; module < DISK; module++)
        for (uint32_t i = 0; i < 136; i++)
            fire(module, 10 + 18 * (i % 8), 10 + 24 * (i / 8), BRIGHT);
    for (int i = 0; i < PARTICLES; i++)
        sim_tracks[i] = shoot(0, 3, -2.2, 0.3 * i, 1);
    const struct event_result result = run_ok(packed_event());
    cr_assert_gt(result.counts.hits, 136 * (DISK - B4));
    int found = 0;
    for (int i = 0; i < PARTICLES; i++) {
        const struct trk_track *track = track_on(&result, &sim_tracks[i]);
        found += track && track->hits[track->hit_count - 1] > UINT16_MAX;
    }
    cr_assert_geq(found, PARTICLES - 2, "%d found", found);
}

TestOnBothBackends(tracks, more_than_32768_ntuplets_lose_no_track)
{
    fixture_start(backend);
    for (int jet = 0; jet < 12; jet++)
        for (int i = 0; i < 80; i++) {
            const double eta = 0.2 + 0.01 * trk_random_gaussian(&fixture.random);
            shoot(1, 50, eta, jet / 2.0 + 0.03 * trk_random_gaussian(&fixture.random), 1);
        }
    const struct trk_sim_track last = shoot(1, 3, -2.2, -1, 1);
    const struct event_result result = run_ok(packed_event());
    cr_assert_gt(result.counts.ntuplets, 32768, "only %u n-tuplets", result.counts.ntuplets);
    cr_assert_not_null(track_on(&result, &last));
}

/* One module of each barrel layer near the positive x axis, and those opposite them. */
static const uint32_t on_x_axis[2][TRK_CMS_BARREL_LAYERS] = {{B1 + 4, B2 + 4, B3 + 4, B4 + 4},
                                                             {B1 + 52, B2 + 116, B3 + 180, B4 + 260}};

/* Puts them on that axis exactly, with no Lorentz drift. */
static void align_with_x_axis(void)
{
    for (int i = 0; i < 2 * TRK_CMS_BARREL_LAYERS; i++) {
        struct trk_module *module = &fixture.conditions.modules[on_x_axis[i % 2][i / 2]];
        const float radius_cm = hypotf(module->centre_cm[0], module->centre_cm[1]);
        const float sign = i % 2 ? -1 : 1;
        const float axes[3][3] = {{0, -sign, 0}, {0, 0, -1}, {sign, 0, 0}};
        memcpy(module->axes, axes, sizeof axes);
        module->centre_cm[0] = sign * radius_cm;
        module->centre_cm[1] = module->origin_cm[0] = 0;
        module->origin_cm[2] = -radius_cm;
        module->lorentz_shift_cm[0] = module->lorentz_width_cm[0] = 0;
    }
}

static void fire_straight_line(const uint32_t *modules, uint32_t row)
{
    for (int i = 0; i < TRK_CMS_BARREL_LAYERS; i++) {
        fire(modules[i], row, 200, 90);
        fire(modules[i], row + 1, 200, 90);
    }
}

TestOnBothBackends(tracks, hits_exactly_in_line_are_fitted)
{
    align_with_x_axis();
    fixture.settings.min_quality = 0;
    fixture_start(backend);
    for (uint32_t row = 78; row <= 79; row++) { /* beside the beam, then through it */
        fire_straight_line(on_x_axis[0], row);
        const struct event_result result = run_ok(packed_event());
        cr_assert(result.counts.hits == 4 && result.hits[0].z_cm == result.hits[3].z_cm);
        cr_assert_float_eq(result.hits[0].y_cm, result.hits[3].y_cm, 1e-7);
        cr_assert(result.counts.tracks == 1 && result.tracks[0].hit_count == 4, "row %u", row);
        cr_assert_float_eq(result.tracks[0].q_over_pt_per_gev, 0, 1e-3);
        cr_assert_float_eq(result.tracks[0].tip_cm, -result.hits[0].y_cm, 1e-4);
        cr_assert_float_eq(result.tracks[0].zip_cm, result.hits[0].z_cm, 1e-4);
    }
}

/* Only a particle from far along the beam crosses three barrel layers and three disks. */
TestOnBothBackends(tracks, a_chain_of_six_hits_is_fitted)
{
    fixture.settings.doublets.max_z0_cm = fixture.settings.quadruplets.max_zip_cm = 20;
    fixture_start(backend);
    int fitted = 0;
    for (int i = 0; i < 60; i++) {
        const struct trk_sim_track sim_track = shoot(-19, 5, asinh(4.15), 0.1 * i, 1);
        const struct event_result result = run_ok(packed_event());
        const struct trk_track *track = track_on(&result, &sim_track);
        if (!track || track->hit_count < 6)
            continue;
        fitted++;
        cr_assert_float_eq(track->zip_cm, -19, 0.1);
        cr_assert_float_eq(track->q_over_pt_per_gev, 0.2, 0.1);
    }
    cr_assert_gt(fitted, 0);
}

TestOnBothBackends(tracks, a_vertex_of_tracks_that_agree_exactly_has_a_finite_error)
{
    align_with_x_axis();
    fixture.settings.vertices.min_tracks = 2;
    fixture_start(backend);
    fire_straight_line(on_x_axis[0], 79);
    fire_straight_line(on_x_axis[1], 79);
    const struct event_result result = run_ok(packed_event());
    cr_assert_eq(result.counts.tracks, 2);
    cr_assert_float_eq(result.tracks[0].zip_cm, result.tracks[1].zip_cm, 1e-6);
    cr_assert(result.counts.vertices == 1 && result.tracks[0].vertex == 0 && result.tracks[1].vertex == 0);
    cr_assert(result.vertices[0].z_error_cm > 1e-4F && result.vertices[0].z_error_cm < 0.05F);
}

TestOnBothBackends(tracks, close_vertices_are_told_apart)
{
    fixture_start(backend);
    shoot_vertex(2, 30, 5);
    shoot_vertex(2.06, 30, 4);
    const struct event_result result = run_ok(packed_event());
    cr_assert_eq(result.counts.vertices, 2, "%u vertices", result.counts.vertices);
    cr_assert_float_eq(result.vertices[0].z_cm, 2, 0.005);
    cr_assert_float_eq(result.vertices[1].z_cm, 2.06, 0.005);
}

TestOnBothBackends(tracks, vertices_of_more_than_512_tracks_are_told_apart)
{
    fixture_start(backend);
    shoot_vertex(2, 800, 5);
    shoot_vertex(2.06, 800, 4);
    const struct event_result result = run_ok(packed_event());
    cr_assert_geq(result.counts.vertices, 2);
    cr_assert(result.vertices[0].track_count > 512 && result.vertices[1].track_count > 512,
              "%u and %u tracks", result.vertices[0].track_count, result.vertices[1].track_count);
    cr_assert_float_eq(fabsf(result.vertices[0].z_cm - result.vertices[1].z_cm), 0.06, 0.005);
}
