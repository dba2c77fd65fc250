#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/reco/tpc/reference.h"
#include "tests/support/scratch.h"

TestSuite(tpc_clusters, .timeout = 300);

Test(tpc_clusters, the_pad_plane_adds_up)
{
    static const uint32_t region_pads[] = {1200, 1200, 1440, 1440, 1440, 1440, 1600, 1600, 1600, 1600};
    static const uint16_t first_rows[] = {0, 17, 32, 48, 63, 81, 97, 113, 127, 140, TRK_TPC_ROWS};
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    cr_assert_arr_eq(geometry.region_first_row, first_rows, sizeof first_rows);
    for (uint32_t region = 0; region < TRK_TPC_REGIONS; region++)
        cr_expect_eq(geometry.row_first_pad[first_rows[region + 1]] -
                         geometry.row_first_pad[first_rows[region]],
                     region_pads[region]);
    cr_expect_eq(geometry.row_first_pad[TRK_TPC_ROWS], TRK_TPC_PADS);
    cr_expect_eq(trk_tpc_row_pads(&geometry, TRK_TPC_ROWS - 1), TRK_TPC_MAX_ROW_PADS);
}

/* A tie; a shared column; suppression, an edge and the cut. */
TestOnBothBackends(tpc_clusters, worked_examples_give_their_bytes)
{
    static const struct {
        int32_t bin;
        uint32_t first_pad;
        float charges[11];
    } lines[] = {
        {99, 9, {4, 10, 5}},
        {100, 9, {12, 40, 40, 6}},
        {101, 9, {5, 18.25F, 9}},
        {102, 10, {4}},
        {200, 21, {12, 6, 10}},
        {201, 20, {15, 60, 21.25F, 45, 9}},
        {202, 21, {20, 9, 14}},
        {300, 1, {8}},
        {301, 0, {5, 30, 12, [7] = 5, [10] = 5}},
        {302, 1, {20, 7}},
        {303, 1, {24}},
        {304, 0, {[1] = 6, [7] = 7}},
    };
    static const uint8_t expected[][12] = {
        {0x09, 0x19, 0x00, 0x00, 0x93, 0x02, 0x15, 0x18, 0x28, 0x00, 0x99, 0x00},
        {0x44, 0x32, 0x00, 0x03, 0xba, 0x05, 0x12, 0x11, 0x2d, 0x00, 0x60, 0x00},
        {0x45, 0x32, 0x00, 0x03, 0x42, 0x05, 0x12, 0x10, 0x3c, 0x00, 0x7d, 0x00},
        {0x68, 0x4b, 0x00, 0x04, 0x40, 0x00, 0x1d, 0x0f, 0x1e, 0x00, 0x6a, 0x00},
        {0x00, 0x4c, 0x00, 0x08, 0xc0, 0x01, 0x00, 0x00, 0x07, 0x00, 0x07, 0x00},
    };
    struct fixture fixture = fixture_open(backend);
    for (size_t i = 0; i < TRK_COUNT_OF(lines); i++)
        for (uint32_t k = 0; k < TRK_COUNT_OF(lines[i].charges); k++)
            if (lines[i].charges[k] > 0)
                fixture_add(&fixture, 0, lines[i].first_pad + k, lines[i].bin, lines[i].charges[k]);
    const enum trk_tpc_format formats[] = {TRK_TPC_DIGITS, TRK_TPC_PAGES_V2};
    for (size_t i = 0; i < TRK_COUNT_OF(formats); i++) {
        struct trk_tpc_result result = fixture_find(&fixture, formats[i]);
        cr_assert_eq(result.row_clusters[0], 5, "%u clusters", result.row_clusters[0]);
        cr_expect_arr_eq(result.clusters.records, expected, sizeof expected);
        cr_expect(result.counts.peaks == 8 && result.counts.surviving_peaks == 6);
        cr_expect(result.counts.sector == FIXTURE_SECTOR && result.counts.time_bins == 305);
    }
    fixture_close(&fixture);
}

struct map_kind {
    double occupancy;
    float largest_adc, step_adc; /* few levels make ties */
    int32_t first_bin, bins;
};

/* Both ends of the sector, both sides of an endpoint's and of a region's border. Pad 5 is always busy. */
static void draw_map(struct fixture *fixture, struct map_kind kind, long seed)
{
    static const uint32_t rows[] = {0, 7, 8, 62, 63, 151};
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    srand48(seed);
    fixture->digits.size = 0;
    for (size_t i = 0; i < TRK_COUNT_OF(rows); i++)
        for (uint32_t pad = 0; pad < trk_tpc_row_pads(&geometry, rows[i]); pad++)
            for (int32_t bin = 0; bin < kind.bins; bin++) {
                float charge =
                    floorf((float)pow(drand48(), 2) * kind.largest_adc / kind.step_adc) * kind.step_adc;
                if (pad == 5 || drand48() < kind.occupancy)
                    fixture_add(fixture, rows[i], pad, kind.first_bin + bin, charge + (float)(pad == 5));
            }
}

static void expect_for_any_fragment(struct fixture *fixture, struct trk_tpc_settings settings,
                                    const char *name)
{
    static const uint32_t lengths[] = {TRK_TPC_MIN_FRAGMENT_BINS, 47, 81, 250, TRK_TPC_MAX_FRAGMENT_BINS};
    struct reference expected = reference_find(trk_tpc_digits_in(&fixture->digits), &settings, NULL);
    cr_assert_gt(expected.counts.clusters, 100, "%s", name);
    for (size_t i = 0; i < TRK_COUNT_OF(lengths); i++) {
        char case_name[64];
        (void)snprintf(case_name, sizeof case_name, "%s, fragments of %u", name, lengths[i]);
        settings.fragment_bins = lengths[i];
        fixture_configure(fixture, &settings, NULL);
        struct trk_tpc_result result = fixture_find(fixture, TRK_TPC_DIGITS);
        expect_as_reference(&result, &expected, case_name);
        cr_expect_eq(result.counts.repeated_digits, 0);
    }
    trk_buffer_free(&expected.clusters);
}

TestOnBothBackends(tpc_clusters, random_maps_match_the_reference_for_any_fragment_length)
{
    static const struct {
        const char *name;
        struct map_kind kind;
    } cases[] = {
        {"sparse", {0.03, 100, 0.25F, 0, 300}},
        {"typical", {0.3, 80, 0.01F, 0, 300}},
        {"ties", {0.8, 40, 8, 0, 260}},
        {"full and saturated", {1, 1500, 1, 0, 130}},
        {"faint", {0.7, 7, 0.0625F, 37, 220}},
        {"across the longest fragment's end", {0.4, 200, 1, TRK_TPC_MAX_FRAGMENT_BINS - 60, 120}},
    };
    struct fixture fixture = fixture_open(backend);
    for (size_t i = 0; i < TRK_COUNT_OF(cases); i++) {
        draw_map(&fixture, cases[i].kind, (long)i);
        expect_for_any_fragment(&fixture, default_settings(), cases[i].name);
    }
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_clusters, every_threshold_is_a_setting)
{
    const struct trk_tpc_settings settings = {
        .max_clusters = TRK_TPC_MAX_CLUSTERS,
        .peak_adc = 6.3F,
        .dip_adc = 2.5F,
        .dip_per_255 = 120,
        .q_tot_adc = 12,
        .single_pad_adc = 20,
        .single_bin_adc = 30.1F,
        .noisy_pads = {.window_bins = 100, .busy_per_mille = 300, .run_bins = 5, .signal_adc = 58.01F},
    };
    struct fixture fixture = fixture_open(backend);
    draw_map(&fixture, (struct map_kind){0.25, 60, 0.01F, 0, 200}, 1);
    expect_for_any_fragment(&fixture, settings, "own thresholds");
    fixture_close(&fixture);
}

/* Here a float has steps of 1/64 bin, and a careless rounding shows. */
TestOnBothBackends(tpc_clusters, the_last_bins_of_the_longest_frame)
{
    struct fixture fixture = fixture_open(backend);
    struct trk_tpc_settings settings = default_settings();
    draw_map(&fixture, (struct map_kind){0.4, 90, 0.25F, TRK_TPC_MAX_BINS - 100, 100}, 2);
    struct reference expected = reference_find(trk_tpc_digits_in(&fixture.digits), &settings, NULL);
    settings.fragment_bins = 64;
    settings.noisy_pads.window_bins = 0;
    fixture_configure(&fixture, &settings, NULL);
    struct trk_tpc_result result = fixture_find(&fixture, TRK_TPC_DIGITS);
    expect_as_reference(&result, &expected, "digits");
    result = fixture_find(&fixture, TRK_TPC_PAGES_V2);
    expect_as_reference(&result, &expected, "pages");
    cr_expect_eq(result.counts.time_bins, TRK_TPC_MAX_BINS);
    trk_buffer_free(&expected.clusters);
    fixture_close(&fixture);
}

/* As many peaks as a tile can hold, with equal times and nearly equal keys to sort. */
TestOnBothBackends(tpc_clusters, the_densest_lattice_of_peaks)
{
    struct fixture fixture = fixture_open(backend);
    for (int32_t bin = 0; bin < 200; bin += 2)
        for (uint32_t pad = 0; pad < TRK_TPC_MAX_ROW_PADS; pad += 2) {
            fixture_add(&fixture, 150, pad, bin, 20);
            fixture_add(&fixture, 151, pad + 1, bin + 1, 20);
        }
    expect_for_any_fragment(&fixture, default_settings(), "lattice");
    cr_expect_eq(fixture_find(&fixture, TRK_TPC_DIGITS).counts.clusters, 100 * TRK_TPC_MAX_ROW_PADS);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_clusters, pages_give_the_clusters_of_their_digits)
{
    struct fixture fixture = fixture_open(backend);
    const struct trk_tpc_settings settings = default_settings();
    for (enum trk_tpc_format version = TRK_TPC_PAGES_V1; version <= TRK_TPC_PAGES_V2; version++) {
        /* Over several orbits, with full pages and with pages of the longest span. */
        struct map_kind kind = {version == TRK_TPC_PAGES_V1 ? 0.5 : 0.01, 1023,
                                version == TRK_TPC_PAGES_V1 ? 1 : 0.25F, 300, 700};
        draw_map(&fixture, kind, version);
        struct reference expected = reference_find(trk_tpc_digits_in(&fixture.digits), &settings, NULL);
        struct trk_tpc_result result = fixture_find(&fixture, version);
        expect_as_reference(&result, &expected, "pages");
        cr_expect_eq(result.counts.digits, trk_tpc_digits_in(&fixture.digits).count);
        cr_expect(result.counts.pages > 10 && result.counts.broken_pages == 0 &&
                  result.counts.stray_pages == 0);
        trk_buffer_free(&expected.clusters);
    }
    fixture_close(&fixture);
}

static void add_run(struct fixture *fixture, uint32_t pad, int32_t first_bin, int32_t count, int32_t step)
{
    for (int32_t i = 0; i < count; i++)
        fixture_add(fixture, 3, pad, first_bin + i * step, 9);
}

TestOnBothBackends(tpc_clusters, noisy_pads_at_each_limit_and_one_short)
{
    struct fixture fixture = fixture_open(backend);
    add_run(&fixture, 0, 900, 200, 1); /* noisy */
    add_run(&fixture, 5, 900, 199, 1);
    add_run(&fixture, 10, 1, 2000, 2); /* noisy: the last is bin 3999 */
    add_run(&fixture, 15, 2, 2000, 2);
    add_run(&fixture, 20, 3801, 200, 1);
    add_run(&fixture, 25, 0, 300, 1); /* noisy */
    fixture_add(&fixture, 3, 25, 3000, 699.95F);
    add_run(&fixture, 30, 0, 300, 1);
    fixture_add(&fixture, 3, 30, 3000, 700);
    fixture_add(&fixture, 3, 0, 4200, 800); /* beyond the window, so lost with its pad */
    struct trk_tpc_settings settings = default_settings();
    struct reference expected = reference_find(trk_tpc_digits_in(&fixture.digits), &settings, NULL);
    cr_expect_eq(expected.counts.noisy_pads, 3);
    for (settings.fragment_bins = 1000; settings.fragment_bins <= 4000; settings.fragment_bins += 3000) {
        fixture_configure(&fixture, &settings, NULL);
        struct trk_tpc_result result = fixture_find(&fixture, TRK_TPC_DIGITS);
        expect_as_reference(&result, &expected, "noisy pads");
        for (struct trk_tpc_cursor cursor = {0}; trk_tpc_next_cluster(&result, &cursor);)
            if (cursor.cluster.pad == 0 || cursor.cluster.pad == 10 * 64 || cursor.cluster.pad == 25 * 64)
                cr_assert_fail("a cluster on the noisy pad %u", cursor.cluster.pad / 64);
    }
    trk_buffer_free(&expected.clusters);
    fixture_close(&fixture);
}

/* 0, 0.3 and 2, as 16 bits store them. */
static float test_gain(uint32_t row, uint32_t pad)
{
    const float gains[] = {0, 2 * 9830.0F / 65534, 2};
    return row == 62 && pad >= 20 && pad <= 22 ? gains[pad - 20] : 1;
}

TestOnBothBackends(tpc_clusters, gains_apply_to_their_own_pad_and_sector)
{
    struct fixture fixture = fixture_open(backend);
    const struct trk_tpc_settings settings = default_settings();
    uint64_t plain_hash = trk_setup_result(fixture.setup, TRK_STATUS_OK).conditions_hash;
    const char text[] = "\xEF\xBB\xBFsector,row,pad,gain\r\n7,62,20,0 # dead\r\n\r\n"
                        "7, 62, 21, 0.3\r\n8,62,23,0.5\r\n7,62,22,2";
    fixture_configure(&fixture, &settings, scratch_write("gains.csv", text, sizeof text - 1));
    cr_expect_neq(trk_setup_result(fixture.setup, TRK_STATUS_OK).conditions_hash, plain_hash);
    draw_map(&fixture, (struct map_kind){0.5, 900, 0.25F, 0, 150}, 3);
    struct reference expected = reference_find(trk_tpc_digits_in(&fixture.digits), &settings, test_gain);
    struct trk_tpc_result result = fixture_find(&fixture, TRK_TPC_DIGITS);
    expect_as_reference(&result, &expected, "digits");
    result = fixture_find(&fixture, TRK_TPC_PAGES_V2);
    expect_as_reference(&result, &expected, "pages");
    trk_buffer_free(&expected.clusters);
    fixture_close(&fixture);
}
