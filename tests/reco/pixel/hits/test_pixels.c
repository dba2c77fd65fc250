/* Repeated, masked and saturated pixels, and modules fuller than any limit of the CMS code. */
#include <stdlib.h>

#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(pixels, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static void fire_block(uint32_t module, uint32_t rows, uint32_t columns, uint32_t step)
{
    for (uint32_t column = 0; column < columns; column += step)
        for (uint32_t row = 0; row < rows; row += step)
            fire(module, row, column, BRIGHT);
}

static void expect_charge(const struct trk_hit *hit, uint32_t pixels, uint32_t adc)
{
    const int64_t expected = (int64_t)pixels * electrons_for(hit->module, 0, 0, adc);
    cr_assert_leq(llabs(hit->charge_electrons - expected), pixels, "%u electrons, not %lld",
                  hit->charge_electrons, (long long)expected);
}

TestOnBothBackends(pixels, one_that_packs_to_zero_is_still_a_pixel)
{
    fixture_start(backend);
    fire(0, 0, 0, 0);
    fire(0, 1, 1, BRIGHT);
    const struct event_result result = run_ok(packed_event());
    cr_assert(result.counts.pixels == 2 && result.counts.clusters == 1 && result.counts.hits == 1);
    cr_assert_leq(abs((int)(result.hits[0].charge_electrons - 100 - electrons_for(0, 1, 1, BRIGHT))), 1);
    cr_assert(result.hits[0].size_x < 0 && result.hits[0].size_y < 0, "it touches both edges");
}

TestOnBothBackends(pixels, charge_saturates_at_65535)
{
    fixture.conditions.gains.codes[B3][20][0].gain = 253;
    fixture_start(backend);
    fire(B3, 10, 20, 255);
    fire(B3, 11, 20, 255);
    cr_assert_eq(run_ok(packed_event()).hits[0].charge_electrons, 2 * 65535);
}

TestOnBothBackends(pixels, the_charge_cut_depends_on_the_layer)
{
    fixture_start(backend);
    const uint32_t modules[] = {B1, B2, DISK};
    for (size_t i = 0; i < TRK_COUNT_OF(modules); i++) {
        uint32_t adc = 0;
        while (electrons_for(modules[i], 0, 0, adc) <= (i == 0 ? 2000 : 4000))
            adc++;
        fire(modules[i], 10, 10, adc - 1);
        fire(modules[i], 20, 20, adc);
        const struct event_result result = run_ok(packed_event());
        cr_assert(result.counts.clusters == 2 && result.counts.hits == 1);
        expect_charge(&result.hits[0], 1, adc);
    }
}

TestOnBothBackends(pixels, a_cluster_at_the_cut_is_a_hit)
{
    fixture_start(backend);
    fire(B3, 10, 10, BRIGHT);
    const struct trk_bytes body = packed_event();
    fixture.settings.other_layers.cluster_cut_electrons = run_ok(body).hits[0].charge_electrons;
    fixture_reload();
    cr_assert_eq(run_ok(body).counts.hits, 1);
    fixture.settings.other_layers.cluster_cut_electrons++;
    fixture_reload();
    cr_assert_eq(run_ok(body).counts.hits, 0);
}

TestOnBothBackends(pixels, a_gap_of_one_column_is_closed_only_where_clusters_are_long)
{
    fixture_start(backend);
    const uint32_t modules[] = {B1, DISK};
    for (uint32_t gap = 1; gap <= 2; gap++)
        for (size_t i = 0; i < TRK_COUNT_OF(modules); i++) {
            fire(modules[i], 10, 10, BRIGHT);
            fire(modules[i], 10, 11 + gap, BRIGHT);
            fire(modules[i], 10, 12 + 2 * gap, BRIGHT);
            cr_assert_eq(run_ok(packed_event()).counts.hits, gap == 1 && modules[i] == B1 ? 1 : 3);
        }
}

TestOnBothBackends(pixels, gaps_are_closed_only_in_a_module_that_has_many)
{
    fixture_start(backend);
    for (uint32_t module = B1; module < B1 + 2; module++)
        for (uint32_t row = 2; row < 122; row += 4) { /* 30 clusters, of which 3 or 4 are broken */
            fire(module, row, 10, BRIGHT);
            fire(module, row + 1, row < 14 + 4 * module ? 12 : 11, BRIGHT);
        }
    const struct trk_bytes body = packed_event();
    const struct event_result *result = run_batch(&body, 1);
    cr_assert_eq(result->counts.hits, 33 + 30);
    cr_assert(result->hits[32].module == B1 && result->hits[33].module == B1 + 1);
}

TestOnBothBackends(pixels, every_copy_of_a_repeat_is_dropped_wherever_it_stands)
{
    enum {
        PIXELS = 5
    };
    fixture_start(backend);
    for (uint32_t repeated = 0; repeated < PIXELS; repeated += PIXELS - 1)
        for (uint32_t place = 0; place <= PIXELS; place++) {
            for (uint32_t i = 0; i <= PIXELS; i++) {
                if (i == place)
                    fire(B2, 30, 40 + repeated, 0);
                if (i < PIXELS)
                    fire(B2, 30, 40 + i, BRIGHT);
            }
            const struct event_result result = run_ok(packed_event());
            cr_assert(result.counts.pixels == PIXELS - 1 && result.counts.repeated_pixels == 2);
            cr_assert_eq(result.counts.hits, 1);
            expect_charge(&result.hits[0], PIXELS - 1, BRIGHT);
        }
}

TestOnBothBackends(pixels, a_dropped_repeat_joins_nothing)
{
    fixture.settings.clusters.join_gaps_from_pixels = 1000;
    fixture_start(backend);
    fire(B2, 30, 40, BRIGHT);
    fire(B2, 30, 42, BRIGHT);
    for (uint32_t copy = 0; copy < 70000; copy++)
        fire(B2, 30, 41, copy % 256);
    const struct event_result result = run_ok(packed_event());
    cr_assert(result.counts.hits == 2 && result.counts.pixels == 2 && result.counts.repeated_pixels == 70000);
}

TestOnBothBackends(pixels, a_module_of_repeats_has_no_clusters)
{
    fixture_start(backend);
    for (int copy = 0; copy < 3; copy++)
        fire_block(B2, 20, 20, 1);
    fire(B2 + 1, 0, 0, BRIGHT);
    const struct event_result result = run_ok(packed_event());
    cr_assert(result.counts.repeated_pixels == 1200 && result.counts.clusters == 1);
    cr_assert_eq(result.hits[0].module, B2 + 1);
}

static void mark_module_bad(uint32_t module)
{
    for (uint32_t fed = 0; fed < TRK_FEDS; fed++)
        for (uint32_t slot = 0; slot < TRK_LINKS_PER_FED * TRK_ROCS_PER_LINK; slot++) {
            struct trk_roc *roc = &fixture.conditions.feds[fed].rocs[slot / 8][slot % 8];
            if (roc->flags && roc->module == module)
                roc->flags |= TRK_ROC_BAD;
        }
}

TestOnBothBackends(pixels, masked_ones_cost_their_neighbours_nothing)
{
    const uint16_t *on_one_fed = fixture.conditions.feds[0].modules;
    mark_module_bad(on_one_fed[0]);
    fixture_start(backend);
    fire_block(on_one_fed[0], 160, 200, 1);
    fire_block(on_one_fed[1], 15, 15, 3);
    const struct event_result result = run_ok(packed_event());
    cr_assert(result.counts.masked_pixels == 32000 && result.counts.errors == 0);
    cr_assert(result.counts.hits == 25 && result.hits[0].module == on_one_fed[1]);
}

TestOnBothBackends(pixels, dead_and_noisy_columns_are_masked)
{
    fixture.conditions.gains.codes[DISK][7][0].pedestal = 255;
    fixture.conditions.gains.codes[DISK][9][1].pedestal = 254;
    fixture_start(backend);
    for (uint32_t column = 7; column <= 9; column += 2) {
        fire(DISK, 79, column, BRIGHT);
        fire(DISK, 80, column, BRIGHT);
    }
    const struct event_result result = run_ok(packed_event());
    cr_assert(result.counts.masked_pixels == 2 && result.counts.hits == 2);
    cr_assert(result.hits[0].x_local_cm > 0 && result.hits[1].x_local_cm < 0);
}

TestOnBothBackends(pixels, a_module_is_clustered_up_to_all_its_pixels)
{
    fixture_start(backend);
    const uint32_t columns[] = {26, 48, TRK_MODULE_COLUMNS}; /* 4,160, 7,680 and 66,560 pixels */
    for (size_t i = 0; i < TRK_COUNT_OF(columns); i++) {
        fire_block(B1 + 3, TRK_MODULE_ROWS, columns[i], 1);
        const struct event_result result = run_ok(packed_event());
        cr_assert(result.counts.pixels == TRK_MODULE_ROWS * columns[i] && result.counts.hits == 1);
        expect_charge(&result.hits[0], result.counts.pixels, BRIGHT);
    }
}

TestOnBothBackends(pixels, a_full_module_of_saturated_pixels_does_not_wrap)
{
    for (uint32_t column = 0; column < TRK_MODULE_COLUMNS; column++)
        fixture.conditions.gains.codes[B2][column][0].gain =
            fixture.conditions.gains.codes[B2][column][1].gain = 253;
    fixture_start(backend);
    for (uint32_t i = 0; i < TRK_MODULE_ROWS * TRK_MODULE_COLUMNS; i++)
        fire(B2, i % TRK_MODULE_ROWS, i / TRK_MODULE_ROWS, 255);
    const struct event_result result = run_ok(packed_event());
    cr_assert_eq(result.counts.hits, 1);
    /* The true sum is 2^32 and a little. */
    cr_assert_geq(result.hits[0].charge_electrons, 1U << 31, "%u electrons", result.hits[0].charge_electrons);
}

TestOnBothBackends(pixels, a_module_holds_any_number_of_clusters)
{
    fixture_start(backend);
    const uint32_t columns[] = {28, 74, TRK_MODULE_COLUMNS}; /* 1,120, 2,960 and 16,640 clusters */
    for (size_t i = 0; i < TRK_COUNT_OF(columns); i++) {
        fire_block(DISK, TRK_MODULE_ROWS, columns[i], 2);
        const struct event_result result = run_ok(packed_event());
        cr_assert(result.counts.clusters == 40 * columns[i] && result.counts.hits == 40 * columns[i]);
    }
}

TestOnBothBackends(pixels, a_winding_cluster_is_one)
{
    fixture_start(backend);
    for (uint32_t column = TRK_MODULE_COLUMNS; column-- > 0;)
        for (uint32_t row = 0; row < TRK_MODULE_ROWS; row++)
            if (column % 2 == 0 || row == (column % 4 == 1 ? 0 : TRK_MODULE_ROWS - 1))
                fire(B4, row, column, BRIGHT);
    cr_assert_eq(run_ok(packed_event()).counts.clusters, 1);
}

TestOnBothBackends(pixels, a_module_that_comes_in_runs_is_clustered_once)
{
    fixture_start(backend);
    const uint16_t *on_one_fed = fixture.conditions.feds[0].modules;
    for (uint32_t column = 50; column < 54; column++)
        for (int i = 0; i < 3; i++)
            fire(on_one_fed[i], 79 + column % 2, column, BRIGHT);
    const struct event_result result = run_ok(packed_event());
    cr_assert_eq(result.counts.hits, 3);
    for (int i = 0; i < 3; i++) {
        cr_assert_eq(result.hits[i].module, on_one_fed[i]);
        expect_charge(&result.hits[i], 4, BRIGHT);
    }
}

TestOnBothBackends(pixels, more_than_300000_words_are_all_read)
{
    fixture_start(backend);
    for (uint32_t module = 0; module < TRK_CMS_MODULES; module++)
        fire_block(module, 14, 14, 1);
    const struct event_result result = run_ok(packed_event());
    cr_assert(result.counts.pixels == 196 * TRK_CMS_MODULES && result.counts.hits == TRK_CMS_MODULES);
}
