/* Vertices in every kind of event, with the default settings. */
#include "reco/pixel/event/event_view.h"
#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(vertices, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

TestOnBothBackends(vertices, collisions_300_um_apart_are_two_vertices_and_one_is_not_split)
{
    enum {
        TRIALS = 20
    };
    int separated = 0, whole = 0;
    fixture_start(backend);
    for (int trial = 0; trial < TRIALS; trial++) {
        const double z_cm = trk_random_between(&fixture.random, -5, 5);
        shoot_vertex(z_cm, 20, 3);
        shoot_vertex(z_cm + 0.03, 15, 2);
        const struct event_result two = run_ok(packed_event());
        separated += two.counts.vertices == 2 && fabs(two.vertices[0].z_cm - z_cm) < 0.008 &&
                     fabs(two.vertices[1].z_cm - z_cm - 0.03) < 0.008;
        shoot_vertex(z_cm, 35, 2);
        whole += run_ok(packed_event()).counts.vertices == 1;
    }
    cr_assert(separated >= TRIALS - 2 && whole >= TRIALS - 2, "%d separated, %d whole", separated, whole);
}

/* On the GPU this also compares the bytes with the CPU's. */
static struct event_result run_packed(void)
{
    const struct trk_bytes body = packed_event();
    return *run_batch(&body, 1);
}

static void shoot_from(const double start_cm[3], int count, double least_pt_gev, double max_eta)
{
    struct trk_random random =
        trk_random_start(trk_random_bits(&fixture.random), 0); /* the hits draw from the other */
    for (int i = 0; i < count; i++) {
        const double pt_gev = least_pt_gev / trk_random_between(&random, 0.2, 1);
        const double eta = trk_random_between(&random, -max_eta, max_eta);
        const double phi_rad = trk_random_between(&random, -M_PI, M_PI);
        struct trk_sim_track sim_track;
        trk_digitizer_add_particle(fixture.digitizer,
                                   trk_helix_from(start_cm, pt_gev, eta, phi_rad, i % 2 * 2 - 1),
                                   &fixture.random, &sim_track);
    }
}

/* Collisions 1 cm apart, at whole centimetres. */
static void shoot_collisions(double x_cm, double y_cm, int count)
{
    for (int v = 0; v < count; v++)
        shoot_from((const double[]){x_cm, y_cm, v - 5}, 12, 0.8, 2);
}

static uint32_t count_in_place(const struct event_result *result)
{
    uint32_t count = 0;
    for (uint32_t v = 0; v < result->counts.vertices; v++)
        count += fabs(remainder(result->vertices[v].z_cm, 1)) < 0.03;
    return count;
}

TestOnBothBackends(vertices, any_one_layer_may_be_off)
{
    static struct trk_gain_code healthy[sizeof fixture.conditions.gains.codes / sizeof(struct trk_gain_code)];
    memcpy(healthy, fixture.conditions.gains.codes, sizeof healthy);
    const uint32_t first_modules[] = {B1, B2, B3, B4, DISK};
    fixture_start(backend);
    for (int layer = 0; layer < 4; layer++) {
        shoot_collisions(0, 0, 10);
        const struct trk_bytes body = packed_event();
        switch_off_modules(first_modules[layer], first_modules[layer + 1]);
        fixture_reload();
        const struct event_result *result = run_batch(&body, 1);
        cr_assert(count_in_place(result) == 10 && result->counts.vertices <= 11,
                  "layer %d: %u in place of %u", layer + 1, count_in_place(result), result->counts.vertices);
        memcpy(fixture.conditions.gains.codes, healthy, sizeof healthy);
    }
}

TestOnBothBackends(vertices, two_tracks_of_three_hits_make_a_vertex_and_one_does_not)
{
    uint32_t pairs = 0, found = 0;
    switch_off_modules(B4, DISK);
    fixture_start(backend);
    for (int trial = 0; trial < 30; trial++) {
        shoot_from((const double[]){0, 0, 2}, 2, 1, 1);
        const struct event_result two = run_ok(packed_event());
        pairs += two.counts.tracks == 2;
        found += count_in_place(&two);
        shoot_from((const double[]){0, 0, 2}, 1, 1, 1);
        cr_assert_eq(run_ok(packed_event()).counts.vertices, 0);
    }
    cr_assert(pairs >= 20 && found >= pairs - 2, "%u of %u", found, pairs);
}

TestOnBothBackends(vertices, an_ion_collision_is_one_vertex_and_hides_no_pile_up)
{
    fixture_start(backend);
    shoot_from((const double[]){0, 0, 6}, 7000, 0.2, 2.5);
    shoot_collisions(0, 0, 10);
    const struct event_result result = run_packed();
    cr_assert_float_eq(result.vertices[0].z_cm, 6, 0.002);
    cr_assert(result.counts.tracks > 2200 && result.vertices[0].track_count > 0.8 * result.counts.tracks &&
                  count_in_place(&result) == 11 && result.counts.vertices <= 12,
              "%u of %u tracks; %u in place of %u", result.vertices[0].track_count, result.counts.tracks,
              count_in_place(&result), result.counts.vertices);
}

TestOnBothBackends(vertices, a_beam_that_has_moved_leaves_them_whole)
{
    fixture_start(backend);
    const double offsets_cm[] = {0, 0.02, 0.08};
    float sums_gev2[3] = {0};
    for (int i = 0; i < 3; i++) {
        fixture.random = trk_random_start(1, 0);
        shoot_from((const double[]){0.6 * offsets_cm[i], -0.8 * offsets_cm[i], 7}, 60, 4, 2);
        shoot_collisions(0.6 * offsets_cm[i], -0.8 * offsets_cm[i], 10);
        const struct event_result result = run_packed();
        cr_assert(count_in_place(&result) == 11 && result.counts.vertices <= 12, "%g cm: %u in place of %u",
                  offsets_cm[i], count_in_place(&result), result.counts.vertices);
        uint32_t named = 0;
        for (uint32_t t = 0; t < result.counts.tracks; t++)
            named += result.tracks[t].vertex >= 0;
        cr_assert_gt(named, 0.97 * result.counts.tracks);
        sums_gev2[i] = result.vertices[0].sum_pt2_gev2;
        cr_assert_gt(sums_gev2[i], 0.6 * sums_gev2[0], "%g cm: %g of %g", offsets_cm[i], sums_gev2[i],
                     sums_gev2[0]);
    }
}

TestOnBothBackends(vertices, of_too_many_collisions_the_clearest_are_kept)
{
    enum {
        COLLISIONS = TRK_MAX_VERTICES * 9 / 8
    };
    const double first_z_cm = -11.5, spacing_cm = 23.0 / COLLISIONS;
    fixture_start(backend);
    for (int v = 0; v < COLLISIONS; v++)
        for (int i = 0; i < 4; i++)
            shoot(first_z_cm + v * spacing_cm, 10, trk_random_between(&fixture.random, -0.7, 0.7),
                  trk_random_between(&fixture.random, -M_PI, M_PI), i % 2 * 2 - 1);
    const struct event_result result = run_packed();
    uint32_t in_place = 0;
    for (uint32_t v = 0; v < result.counts.vertices; v++)
        in_place += fabs(remainder(result.vertices[v].z_cm - first_z_cm, spacing_cm)) < 0.005;
    cr_assert(in_place > 640 && result.counts.vertices <= TRK_MAX_VERTICES, "%u of %u", in_place,
              result.counts.vertices);
}
