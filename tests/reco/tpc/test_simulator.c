/* The simulator, and the cluster finder's performance on what it makes. */
#include <stdlib.h>
#include <string.h>

#include "tests/reco/tpc/fixture.h"
#include "tools/tpc/digitizer.h"
#include "tools/tpc/tools.h"

TestSuite(tpc_simulator, .timeout = 300);

enum {
    SLOTS = 120,
    SLOT_BINS = 20,
    TRACKS_IN_SLOT = 4,
    TRACK_SPACING_PADS = 14,
    REGION_ROWS = 12,
    BORDER_ROWS = 2, /* left out: no charge diffuses into them from one side */
    HITS = SLOTS * TRACKS_IN_SLOT * (REGION_ROWS - 2 * BORDER_ROWS),
};

#define SHAPING_DELAY_BINS 0.98

struct performance {
    double found, extra_clusters, digits, median_q_max, median_q_tot, pad_error, time_error;
};

struct hit {
    uint32_t row;
    double pad, bin;
};

/* Tracks along x, far enough apart not to touch. */
static void shoot_tracks(struct fixture *fixture, uint32_t first_row, double drift_cm, struct hit *hits)
{
    struct trk_random random = trk_random_start(1, first_row);
    struct trk_tpc_digitizer *digitizer =
        trk_tpc_digitizer_create(FIXTURE_SECTOR, trk_random_start(2, 0), &fixture->digits);
    cr_assert(digitizer);
    double pad_width_cm = trk_tpc_row_shape(digitizer, first_row)->pad_width_cm;
    for (int track = 0; track < SLOTS * TRACKS_IN_SLOT; track++) {
        int slot = track / TRACKS_IN_SLOT;
        struct trk_tpc_sim_hit sim_hit = {
            .y_cm = ((track % TRACKS_IN_SLOT - 1.5) * TRACK_SPACING_PADS + trk_random_unit(&random)) *
                    pad_width_cm,
            .drift_cm = drift_cm,
            .start_bin = slot * SLOT_BINS + trk_random_unit(&random),
            .ionisation = 1,
        };
        cr_assert(trk_tpc_digitizer_advance(digitizer, sim_hit.start_bin));
        for (uint32_t i = 0; i < REGION_ROWS; i++) {
            sim_hit.row = first_row + i;
            trk_tpc_digitizer_ionise(digitizer, &sim_hit);
            if (i >= BORDER_ROWS && i < REGION_ROWS - BORDER_ROWS)
                *hits++ = (struct hit){sim_hit.row, trk_tpc_true_pad(digitizer, &sim_hit),
                                       trk_tpc_true_bin(&sim_hit) + SHAPING_DELAY_BINS};
        }
    }
    cr_assert(trk_tpc_digitizer_finish(digitizer, SLOTS * SLOT_BINS + 500));
    trk_tpc_digitizer_destroy(digitizer);
}

static int compare_doubles(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

struct match {
    uint32_t count;
    struct trk_tpc_cluster largest;
    double pad_error, time_error;
};

static struct match match_hit(const struct trk_tpc_result *result, struct hit hit)
{
    const struct trk_tpc_cluster *cluster = (const struct trk_tpc_cluster *)result->clusters.records;
    for (uint32_t row = 0; row < hit.row; row++)
        cluster += result->row_clusters[row];
    struct match match = {0};
    for (uint32_t i = 0; i < result->row_clusters[hit.row]; i++, cluster++) {
        double pad_error = cluster->pad / 64.0 - hit.pad;
        double time_error = TRK_TPC_CLUSTER_TIME(*cluster) / 64.0 - hit.bin;
        if (fabs(pad_error) > TRACK_SPACING_PADS / 2.0 || fabs(time_error) > SLOT_BINS / 2.0)
            continue;
        match.count++;
        if (cluster->q_tot_adc > match.largest.q_tot_adc)
            match = (struct match){match.count, *cluster, pad_error, time_error};
    }
    return match;
}

static struct performance measure(struct fixture *fixture, uint32_t first_row, double drift_cm)
{
    static struct hit hits[HITS];
    static double q_max[HITS];
    static double q_tot[HITS];
    fixture->digits.size = 0;
    shoot_tracks(fixture, first_row, drift_cm, hits);
    const struct trk_tpc_result result = fixture_find(fixture, TRK_TPC_DIGITS);
    struct performance sums = {0};
    size_t found = 0;
    for (size_t i = 0; i < HITS; i++) {
        struct match match = match_hit(&result, hits[i]);
        if (match.count == 0)
            continue;
        q_max[found] = match.largest.q_max_adc;
        q_tot[found++] = match.largest.q_tot_adc;
        sums.extra_clusters += match.count - 1;
        sums.pad_error += match.pad_error * match.pad_error;
        sums.time_error += match.time_error * match.time_error;
    }
    struct trk_tpc_digits digits = trk_tpc_digits_in(&fixture->digits);
    for (size_t i = 0; i < digits.count; i++)
        sums.digits += digits.items[i].row >= hits[0].row && digits.items[i].row <= hits[HITS - 1].row;
    return (struct performance){(double)found / HITS,
                                sums.extra_clusters / HITS,
                                sums.digits / HITS,
                                median(q_max, found),
                                median(q_tot, found),
                                sqrt(sums.pad_error / (double)found),
                                sqrt(sums.time_error / (double)found)};
}

static bool within(double found, double expected, double share)
{
    return fabs(found - expected) <= share * expected;
}

/* The expected figures are from another implementation of the same model, for 3,000 tracks each. */
TestOnBothBackends(tpc_simulator, isolated_tracks_are_found_as_the_model_predicts)
{
    static const struct {
        uint32_t first_row;
        double drift_cm;
        struct performance expected;
    } cases[] = {
        {0, 30, {0.98, 0.00, 3.2, 32, 57, 0.19, 0.14}},
        {0, 125, {0.98, 0.01, 4.8, 24, 57, 0.32, 0.24}},
        {0, 240, {0.98, 0.08, 5.6, 19, 49, 0.50, 0.38}},
        {140, 125, {1.00, 0.00, 5.7, 53, 123, 0.15, 0.16}},
    };
    struct fixture fixture = fixture_open(backend);
    for (size_t i = 0; i < TRK_COUNT_OF(cases); i++) {
        struct performance found = measure(&fixture, cases[i].first_row, cases[i].drift_cm);
        struct performance due = cases[i].expected;
        cr_log_info("row %u, %.0f cm: found %.3f, extra %.3f, digits %.2f, q %.0f %.0f, errors %.3f %.3f",
                    cases[i].first_row, cases[i].drift_cm, found.found, found.extra_clusters, found.digits,
                    found.median_q_max, found.median_q_tot, found.pad_error, found.time_error);
        cr_expect(fabs(found.found - due.found) <= 0.015 &&
                      fabs(found.extra_clusters - due.extra_clusters) <= 0.02,
                  "case %zu", i);
        cr_expect(within(found.digits, due.digits, 0.06) &&
                      within(found.median_q_max, due.median_q_max, 0.08) &&
                      within(found.median_q_tot, due.median_q_tot, 0.08),
                  "case %zu", i);
        cr_expect(within(found.pad_error, due.pad_error, 0.1) &&
                      within(found.time_error, due.time_error, 0.1),
                  "case %zu", i);
    }
    fixture_close(&fixture);
}

static void simulate(struct fixture *fixture, uint64_t seed, struct trk_tpc_simulator_options options)
{
    struct trk_error error;
    void *simulator = trk_tpc_simulator_open(&(struct trk_simulation){seed, .options = &options}, &error);
    fixture->body.size = 0;
    cr_assert(simulator && trk_tpc_simulator_next(simulator, 2, &fixture->body, &error) &&
                  trk_tpc_simulator_close(simulator, &error),
              "%s", error.text);
}

TestOnBothBackends(tpc_simulator, a_frame_has_its_occupancy_and_the_same_clusters_as_pages)
{
    struct fixture fixture = fixture_open(backend);
    struct trk_tpc_simulator_options options = {.occupancy = 0.08, .orbits = 1, .sector = 35};
    simulate(&fixture, 1, options);
    struct trk_tpc_result result = trk_tpc_result_of(fixture_run(&fixture)->products[0]);
    const struct trk_tpc_counts counts = result.counts;
    cr_expect(counts.sector == 35 && counts.time_bins == 445 && counts.repeated_digits == 0);
    cr_expect(within(counts.digits, 0.08 * 445 * TRK_TPC_PADS, 0.15), "%u digits", counts.digits);
    cr_expect(within(counts.digits, 8.0 * counts.clusters, 0.15), "%u clusters", counts.clusters);
    struct trk_buffer clusters = {0};
    cr_assert(trk_buffer_append(&clusters, result.clusters.records,
                                counts.clusters * sizeof(struct trk_tpc_cluster)));

    options.format = TRK_TPC_PAGES_V2;
    simulate(&fixture, 1, options);
    result = trk_tpc_result_of(fixture_run(&fixture)->products[0]);
    cr_assert(result.counts.pages > 0 && result.counts.digits == counts.digits &&
              result.counts.clusters == counts.clusters);
    cr_expect_arr_eq(result.clusters.records, clusters.data, clusters.size);
    trk_buffer_free(&clusters);
    fixture_close(&fixture);
}
