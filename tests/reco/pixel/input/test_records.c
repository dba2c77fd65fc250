/* Events that come as digis or as space points. */
#include <stdio.h>

#include "tests/reco/pixel/fixture/fixture.h"
#include "tests/support/scratch.h"

TestSuite(records, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

#define DIGIS(array, count) event_of_records(TRK_SECTION_DIGIS, sizeof *(array), count, array)
#define POINTS(array, count) event_of_records(TRK_SECTION_SPACE_POINTS, sizeof *(array), count, array)

/* Three layers of one module each, at x = 3, 6 and 9 cm, with u along y and v along z. */
static void start_with_sensors(enum trk_backend_kind backend, uint32_t pixels_u, uint32_t pixels_v)
{
    const char yaml[] = "field_tesla: 2\nmodules: modules.csv\n";
    char table[1000] = "module,layer,x_cm,y_cm,z_cm,u_x,u_y,u_z,v_x,v_y,v_z,pixels_u,pixels_v,pitch_u_cm,"
                       "pitch_v_cm,thickness_cm,shift_u_cm\n";
    for (int m = 0; m < 3; m++)
        snprintf(table + strlen(table), sizeof table - strlen(table),
                 "%d,L%d,%d,0,0,0,1,0,0,0,1,%u,%u,0.001,0.002,0.03,0.01\n", m, m, 3 + 3 * m, pixels_u,
                 pixels_v);
    scratch_write("detector.yaml", yaml, strlen(yaml));
    scratch_write("modules.csv", table, strlen(table));
    fixture.description = scratch_folder();
    fixture_start(backend);
}

TestOnBothBackends(records, the_corners_of_any_sensor_are_hits_in_their_place)
{
    const uint16_t sizes[][2] = {{65535, 65535}, {65535, 3}, {3, 65534}, {256, 512}, {255, 511}, {1023, 4}};
    for (size_t s = 0; s < TRK_COUNT_OF(sizes); s++) {
        const uint16_t last_u = sizes[s][0] - 1, last_v = sizes[s][1] - 1;
        struct trk_digi_record digis[12];
        for (uint16_t i = 0; i < 12; i++)
            digis[11 - i] =
                (struct trk_digi_record){i / 4, i % 2 * last_u, i / 2 % 2 * last_v, 0, 5000.0F + (float)i};
        fixture.settings.clusters.join_gaps_from_pixels = last_v > 2 ? 0 : 1e5F;
        start_with_sensors(backend, sizes[s][0], sizes[s][1]);
        const struct event_result result = run_ok(DIGIS(digis, 12));
        cr_assert_eq(result.counts.hits, 12, "%u by %u", sizes[s][0], sizes[s][1]);
        for (uint32_t i = 0; i < 12; i++) {
            const struct trk_hit *hit = &result.hits[i];
            cr_assert(hit->module == i / 4 && hit->charge_electrons == 5000 + i);
            cr_assert_float_eq(hit->y_cm, 0.01 + (i % 2 ? 0.0005 : -0.0005) * last_u, 1e-4);
            cr_assert_float_eq(hit->z_cm, (i / 2 % 2 ? 0.001 : -0.001) * last_v, 1e-4);
        }
        fixture_stop();
    }
}

enum {
    SIDE = 90
};

/* Clears the cluster at a pixel, and returns its charge. */
static uint32_t flood(uint32_t electrons[SIDE][SIDE], int u, int v)
{
    if (u < 0 || u >= SIDE || v < 0 || v >= SIDE || electrons[v][u] == 0)
        return 0;
    uint32_t sum = electrons[v][u];
    electrons[v][u] = 0;
    for (int i = 0; i < 9; i++)
        sum += flood(electrons, u + i % 3 - 1, v + i / 3 - 1);
    return sum;
}

TestOnBothBackends(records, digis_make_the_clusters_of_a_flood_fill)
{
    fixture.settings.layer_1.cluster_cut_electrons = fixture.settings.other_layers.cluster_cut_electrons = 0;
    fixture.settings.clusters.max_healthy_gap_share = 1; /* no gaps are joined */
    start_with_sensors(backend, SIDE, SIDE);
    for (uint32_t count = 100; count < 30000; count *= 2) {
        static uint32_t electrons[3][SIDE][SIDE];
        struct trk_digi_record *digis = fixture_allocate(count, sizeof *digis);
        uint32_t pixels = 0, hits = 0;
        for (struct trk_digi_record *digi = digis; digi < digis + count; digi++) {
            *digi = (struct trk_digi_record){trk_random_below(&fixture.random, 3),
                                             trk_random_below(&fixture.random, SIDE),
                                             trk_random_below(&fixture.random, SIDE), 0,
                                             (float)(1 + trk_random_below(&fixture.random, 99999))};
            pixels += electrons[digi->module][digi->v][digi->u] == 0;
            electrons[digi->module][digi->v][digi->u] += (uint32_t)digi->charge_electrons;
        }
        const struct trk_bytes bodies[] = {DIGIS(digis, count),
                                           joined(DIGIS(digis + 33, count - 33), DIGIS(digis, 33))};
        const struct event_result *results = run_batch(bodies, 2);
        expect_same_bytes(&results[0], &results[1]);
        for (int i = 0; i < 3 * SIDE * SIDE; i++) {
            const uint32_t sum = flood(electrons[i / SIDE / SIDE], i % SIDE, i / SIDE % SIDE);
            if (sum > 0 && (hits == results->counts.hits || results->hits[hits++].charge_electrons != sum))
                cr_assert_fail("hit %u of %u digis", hits, count);
        }
        cr_assert(results->counts.hits == hits && results->counts.pixels == pixels &&
                  results->counts.repeated_pixels == count - pixels);
    }
}

TestOnBothBackends(records, a_million_digis_may_be_one_pixel_and_more_are_over_the_limit)
{
    struct trk_digi_record *digis = fixture_allocate(TRK_MAX_WORDS + 1, sizeof *digis);
    for (uint32_t i = 0; i <= TRK_MAX_WORDS; i++)
        digis[i] = (struct trk_digi_record){B3, 5, 5, 0, 4096}; /* their sum is 2^32 */
    fixture_start(backend);
    const struct event_result result = run_ok(DIGIS(digis, TRK_MAX_WORDS));
    cr_assert(result.counts.pixels == 1 && result.counts.hits == 1 &&
              result.hits->charge_electrons == 1U << 31);
    cr_assert_eq(run_body(DIGIS(digis, TRK_MAX_WORDS + 1)).cause, TRK_LIMIT_WORDS);
}

static void expect_error(const struct trk_fed_error *error, uint16_t type, uint64_t module, uint32_t detail)
{
    cr_expect(error->type == type && error->fed_id == 0 && error->word == (module << 32 | detail),
              "type %u, word %llx", error->type, (unsigned long long)error->word);
    cr_expect_eq(error->det_id,
                 module < TRK_CMS_MODULES ? fixture.conditions.modules[module].det_id : TRK_NO_DET_ID);
}

TestOnBothBackends(records, a_bad_digi_is_reported_and_costs_only_itself)
{
    const struct trk_digi_record digis[] = {{7, 159, 415, 0, 9000}, {TRK_CMS_MODULES, 1, 2, 0, 9000},
                                            {7, 159, 416, 0, 9000}, {7, 160, 415, 0, 9000},
                                            {7, 158, 413, 0, NAN},  {7, 158, 414, 0, INFINITY},
                                            {7, 158, 415, 0, -1},   {8, 3, 3, 0, 9000}};
    fixture.settings.masked_modules[fixture.settings.masked_module_count++] = 8;
    fixture_start(backend);
    const struct event_result result = run_ok(DIGIS(digis, 8));
    cr_assert(result.counts.hits == 1 && result.counts.errors == 6 && result.counts.masked_pixels == 1);
    cr_assert_arr_eq(result.hits, run_ok(DIGIS(digis, 1)).hits, sizeof *result.hits);
    const uint16_t types[] = {44, 45, 45, 46, 46, 46};
    for (int i = 1; i <= 6; i++)
        expect_error(&result.errors[i - 1], types[i - 1], digis[i].module, digis[i].u << 16 | digis[i].v);
}

/* The hits in reverse, numbered from 1000000 in steps of 7. There is room for as many more. */
static struct trk_space_point_record *points_of(const struct event_result *result)
{
    const uint32_t count = result->counts.hits;
    struct trk_space_point_record *points = fixture_allocate(2 * (size_t)count, sizeof *points);
    for (uint32_t i = 0; i < count; i++) {
        const struct trk_hit *hit = &result->hits[i];
        points[count - 1 - i] =
            (struct trk_space_point_record){1000000 + 7 * i, hit->module, hit->x_cm, hit->y_cm, hit->z_cm};
    }
    return points;
}

TestOnBothBackends(records, space_points_give_tracks_that_name_them_by_their_numbers)
{
    fixture_start(backend);
    shoot_vertex(1, 41, 3);
    const struct trk_bytes fragments = packed_event();
    const struct event_result clustered = run_ok(fragments);
    const struct trk_space_point_record *points = points_of(&clustered);
    for (uint32_t count = clustered.counts.hits - 1; count <= clustered.counts.hits; count++) {
        const struct trk_bytes bodies[] = {POINTS(points + clustered.counts.hits - count, count), fragments};
        const struct event_result *results = run_batch(bodies, 2);
        expect_same_bytes(&results[1], &clustered);
        cr_assert(results->counts.hits == count && results->counts.tracks >= 39 &&
                  results->counts.vertices == 1);
        for (uint32_t i = 0; i < count; i++) {
            cr_assert(results->hit_numbers[i] == 1000000 + 7 * i &&
                      results->hits[i].z_cm == clustered.hits[i].z_cm);
            cr_assert_float_eq(results->hits[i].x_local_cm, clustered.hits[i].x_local_cm, 1e-4);
        }
        for (const struct trk_track *track = results->tracks;
             track < results->tracks + results->counts.tracks; track++)
            for (int i = 0; i < track->hit_count; i++) {
                const struct trk_hit *hit = &clustered.hits[(track->hits[i] - 1000000) / 7];
                cr_assert_float_eq(remainderf(atan2f(hit->y_cm, hit->x_cm) - track->phi_rad, 2 * M_PI), 0,
                                   0.05);
            }
    }
}

TestOnBothBackends(records, a_bad_space_point_is_reported_and_costs_only_itself)
{
    const struct trk_space_point_record points[] = {
        {5, 0, 3, 0.01F, 0},      {5, 0, 3, 0, 0},         {5, 0, 3, 0, 0},          {6, UINT32_MAX, 3, 0, 0},
        {7, 0, 6, 0, 0},          {8, 0, 3, 0, 1},         {9, 0, 3, 3e38F, -3e38F}, {10, 0, NAN, 0, 0},
        {11, 0, 3, 0, -INFINITY}, {TRK_NO_HIT, 0, 3, 0, 0}};
    start_with_sensors(backend, 100, 100);
    const struct event_result result = run_ok(POINTS(points, 10));
    cr_assert(result.counts.hits == 3 && result.counts.errors == 7 && result.hits[2].y_cm == 0.01F);
    const uint16_t types[] = {44, 45, 45, 45, 46, 46, 46};
    for (int i = 0; i < 7; i++)
        cr_expect(result.errors[i].type == types[i] &&
                  result.errors[i].word == ((uint64_t)points[3 + i].module << 32 | points[3 + i].hit));
}

TestOnBothBackends(records, too_many_space_points_are_over_the_limit)
{
    const struct trk_space_point_record points[] = {{1, 0, 3, 0, 0}, {2, 1, 6, 0, 0}, {3, 2, 9, 0, 0}};
    fixture.settings.limits.hits = 2;
    start_with_sensors(backend, 100, 100);
    cr_assert_eq(run_ok(POINTS(points, 2)).counts.hits, 2);
    cr_assert_eq(run_body(POINTS(points, 3)).cause, TRK_LIMIT_HITS);
}

static void expect_malformed(struct trk_bytes body, uint16_t cause)
{
    const struct event_result result = run_body(body);
    cr_expect(result.status == TRK_STATUS_MALFORMED && result.cause == cause && result.counts.hits == 0);
}

TestOnBothBackends(records, may_grow_and_come_in_150_sections_of_one_kind)
{
    const struct trk_digi_record digis[4] = {{7, 1, 1, 0, 9000}, {7, 5, 5, 0, 9000}, {7, 9, 9, 0, 9000}};
    const struct trk_space_point_record point = {0};
    fixture_start(backend);
    cr_assert_eq(run_ok(event_of_records(TRK_SECTION_DIGIS, 2 * sizeof *digis, 2, digis)).counts.hits, 2);
    expect_malformed(event_of_records(TRK_SECTION_DIGIS, 8, 2, digis), 0);
    expect_malformed(event_of_records(TRK_SECTION_DIGIS, 14, 2, digis), 0);
    struct trk_bytes body = POINTS(&point, 0);
    for (int i = 0; i < 150; i++)
        body = joined(body, DIGIS(digis, 1));
    cr_assert_eq(run_ok(body).hits->charge_electrons, 150 * 9000);
    expect_malformed(joined(body, DIGIS(digis, 1)), TRK_MALFORMED_SECTIONS);
    const struct trk_bytes fragments = simulated_event(1, 1);
    expect_malformed(joined(body, fragments), TRK_MALFORMED_MIXED_INPUTS);
    expect_malformed(joined(fragments, body), TRK_MALFORMED_MIXED_INPUTS);
    expect_malformed(joined(POINTS(&point, 1), DIGIS(digis, 1)), TRK_MALFORMED_MIXED_INPUTS);
}
