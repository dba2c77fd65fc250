/* Frames that are odd, broken or at a limit, and the pipeline's place in the engine. */
#include <float.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "reco/tpc/event/frame_view.h"
#include "reco/tpc/output/monitor.h"
#include "reco/tpc/pipeline.h"
#include "tests/reco/tpc/fixture.h"
#include "tests/support/scratch.h"

TestSuite(tpc_frames, .timeout = 300);

static struct trk_tpc_cluster only_cluster(const struct trk_tpc_result *result)
{
    struct trk_tpc_cursor cursor = {0};
    cr_assert_eq(result->clusters.record_count, 1);
    cr_assert(trk_tpc_next_cluster(result, &cursor));
    return cursor.cluster;
}

TestOnBothBackends(tpc_frames, an_empty_frame_has_no_clusters_even_after_a_full_one)
{
    struct fixture fixture = fixture_open(backend);
    fixture_add(&fixture, 1, 1, 1, 50);
    cr_expect_eq(fixture_find(&fixture, TRK_TPC_DIGITS).counts.clusters, 1);
    fixture.digits.size = 0;
    struct trk_tpc_result result = fixture_find(&fixture, TRK_TPC_DIGITS);
    cr_expect_arr_eq(&result.counts, &(struct trk_tpc_counts){.sector = FIXTURE_SECTOR},
                     sizeof result.counts);
    cr_expect_eq(result.clusters.record_count, 0);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_frames, bad_digits_are_dropped_and_counted)
{
    struct fixture fixture = fixture_open(backend);
    fixture_add(&fixture, 0, 65, 10, FLT_MAX);
    fixture_add(&fixture, 0, 66, 10, 50);
    fixture_add(&fixture, TRK_TPC_ROWS, 0, 10, 50);
    fixture_add(&fixture, 255, 255, 10, 50);
    fixture_add(&fixture, 1, 1, 10, 50);
    ((struct trk_tpc_digit *)fixture.digits.data)[4].readout_unit += TRK_TPC_REGIONS;
    const int32_t bad_bins[] = {-1, INT32_MIN, TRK_TPC_MAX_BINS, INT32_MAX};
    const float bad_charges[] = {NAN, INFINITY, -INFINITY, -0.5F};
    for (size_t i = 0; i < 4; i++) {
        fixture_add(&fixture, 0, 30, bad_bins[i], 50);
        fixture_add(&fixture, 0, 64, 10, bad_charges[i]);
    }
    struct trk_tpc_result result = fixture_find(&fixture, TRK_TPC_DIGITS);
    const struct trk_tpc_counts expected = {
        FIXTURE_SECTOR,       .time_bins = 11,        .digits = 1, .bad_address_digits = 4,
        .bad_time_digits = 4, .bad_charge_digits = 4, .peaks = 1,  .surviving_peaks = 1,
        .clusters = 1};
    cr_expect_arr_eq(&result.counts, &expected, sizeof expected);
    cr_expect_eq(only_cluster(&result).q_max_adc, 1023);

    double bins[5];
    trk_engine_read_series(fixture.engine, TRK_TPC_SERIES_DIGITS, bins);
    cr_expect(bins[0] == 1 && bins[1] == 0 && bins[2] == 4 && bins[3] == 4 && bins[4] == 4);
    trk_engine_read_series(fixture.engine, TRK_TPC_SERIES_CLUSTERS, bins);
    cr_expect(bins[0] == 1);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_frames, of_repeated_digits_the_largest_stays)
{
    struct fixture fixture = fixture_open(backend);
    struct trk_tpc_settings settings = default_settings();
    settings.fragment_bins = 32; /* bin 20 is in two fragments and in the search for noisy pads */
    fixture_configure(&fixture, &settings, NULL);
    for (uint32_t i = 0; i < 10000; i++)
        fixture_add(&fixture, 9, 30, 20, (float)(i * 37 % 501));
    fixture_add(&fixture, 9, 30, 100, 0);
    struct trk_tpc_result result = fixture_find(&fixture, TRK_TPC_DIGITS);
    cr_expect(result.counts.digits == 10001 && result.counts.repeated_digits == 9999);
    cr_expect_eq(only_cluster(&result).q_tot_adc, 500);
    fixture_close(&fixture);
}

/* Backwards in time, in sections of uneven length, with longer records, a repeated frame record and a section
 * of a later protocol. */
static void write_in_pieces(struct fixture *fixture)
{
    struct trk_tpc_digits digits = trk_tpc_digits_in(&fixture->digits);
    struct {
        struct trk_tpc_digit digit;
        uint32_t later_field;
    } piece[7];
    fixture->body.size = 0;
    for (size_t left = digits.count, count = 0; left > 0; count = (count + 1) % TRK_COUNT_OF(piece)) {
        size_t taken = 0;
        for (; taken < count && left > 0; taken++) {
            piece[taken].digit = digits.items[--left];
            piece[taken].later_field = UINT32_MAX;
        }
        fixture_add_section(fixture, TRK_SECTION_TPC_DIGITS, sizeof *piece, taken, piece);
        fixture_add_section(fixture, TRK_SECTION_TPC_FRAME, sizeof FIXTURE_FRAME, 1, &FIXTURE_FRAME);
        fixture_add_section(fixture, 0x2FF, 3, 1, "new");
    }
}

TestOnBothBackends(tpc_frames, order_and_sections_change_no_byte)
{
    struct fixture fixture = fixture_open(backend);
    struct trk_tpc_settings settings = default_settings();
    settings.fragment_bins = 50;
    fixture_configure(&fixture, &settings, NULL);
    for (uint32_t i = 0; i < 6000; i++)
        fixture_add(&fixture, 40, i * 31 % 89, (int32_t)(i / 30), (float)(i * i % 97));
    cr_assert_gt(fixture_find(&fixture, TRK_TPC_DIGITS).counts.clusters, 100);
    struct trk_buffer expected = {0};
    struct trk_bytes result = fixture.batch->events[0].products[0];
    cr_assert(trk_buffer_append(&expected, result.data, result.size));
    write_in_pieces(&fixture);
    result = fixture_run(&fixture)->products[0];
    cr_assert_eq(result.size, expected.size);
    cr_expect_arr_eq(result.data, expected.data, expected.size);
    trk_buffer_free(&expected);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_frames, contradictions_are_refused)
{
    static const uint8_t zeros[16];
    const struct {
        uint32_t type, record_bytes, count;
        enum trk_tpc_cause cause;
        const char *words;
    } additions[] = {
        {TRK_SECTION_TPC_FRAME, 8, 1, TRK_TPC_CAUSE_FRAMES_DIFFER, "differ"},
        {TRK_SECTION_TPC_FRAME, 4, 1, TRK_TPC_CAUSE_RECORD_SIZE, "wrong size"},
        {TRK_SECTION_TPC_FRAME, 8, 0, TRK_TPC_CAUSE_RECORD_SIZE, "wrong size"},
        {TRK_SECTION_TPC_DIGITS, 8, 1, TRK_TPC_CAUSE_RECORD_SIZE, "wrong size"},
        {TRK_SECTION_TPC_DIGITS, 13, 1, TRK_TPC_CAUSE_RECORD_SIZE, "wrong size"},
        {TRK_SECTION_TPC_PAGES, 16, 1, TRK_TPC_CAUSE_RECORD_SIZE, "wrong size"},
    };
    struct fixture fixture = fixture_open(backend);
    fixture_expect_refusal(&fixture, TRK_STATUS_MALFORMED, TRK_TPC_CAUSE_NO_FRAME, "no TPC_FRAME");
    fixture_add_section(&fixture, TRK_SECTION_TPC_FRAME, 8, 1,
                        &(struct trk_tpc_frame){.sector = TRK_TPC_SECTORS});
    fixture_expect_refusal(&fixture, TRK_STATUS_MALFORMED, TRK_TPC_CAUSE_SECTOR, "sector");
    fixture_add(&fixture, 1, 1, 1, 50);
    for (size_t i = 0; i < TRK_COUNT_OF(additions); i++) {
        fixture_write(&fixture, TRK_TPC_DIGITS);
        fixture_add_section(&fixture, additions[i].type, additions[i].record_bytes, additions[i].count,
                            zeros);
        fixture_expect_refusal(&fixture, TRK_STATUS_MALFORMED, additions[i].cause, additions[i].words);
    }
    fixture_write(&fixture, TRK_TPC_DIGITS);
    fixture.body.size -= TRK_WIRE_ALIGNMENT;
    fixture_expect_refusal(&fixture, TRK_STATUS_MALFORMED, TRK_TPC_CAUSE_SECTION_LENGTH, "past the end");
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_frames, sections_at_the_limit_and_one_beyond)
{
    const struct trk_tpc_digit digit = {3, 50, FIXTURE_SECTOR * TRK_TPC_REGIONS, 0, 9};
    struct fixture fixture = fixture_open(backend);
    fixture_write(&fixture, TRK_TPC_DIGITS);
    for (uint32_t i = 0; i < TRK_TPC_MAX_SECTIONS; i++)
        fixture_add_section(&fixture, TRK_SECTION_TPC_DIGITS, sizeof digit, 1, &digit);
    cr_expect_eq(trk_tpc_result_of(fixture_run(&fixture)->products[0]).counts.digits, TRK_TPC_MAX_SECTIONS);
    fixture_add_section(&fixture, TRK_SECTION_TPC_DIGITS, sizeof digit, 1, &digit);
    fixture_expect_refusal(&fixture, TRK_STATUS_OVER_LIMIT, TRK_TPC_CAUSE_SECTIONS, "too many sections");
    fixture_close(&fixture);
}

/* Each is a cluster of its own. */
static void add_lone_digits(struct fixture *fixture, uint32_t count)
{
    fixture->digits.size = 0;
    for (uint32_t i = 0; i < count; i++)
        fixture_add(fixture, i / 33 % TRK_TPC_ROWS, i % 33 * 2, (int32_t)(i / 33 / TRK_TPC_ROWS * 2), 20);
}

TestOnBothBackends(tpc_frames, a_frame_beyond_the_cluster_limit_spares_its_neighbours)
{
    enum {
        LIMIT = 100001
    }; /* two such results overflow the batch's own output */
    const uint32_t counts[FIXTURE_EVENTS] = {LIMIT, LIMIT + 1, LIMIT, 1};
    struct fixture fixture = fixture_open(backend);
    struct trk_tpc_settings settings = default_settings();
    settings.max_clusters = LIMIT;
    fixture_configure(&fixture, &settings, NULL);
    for (uint32_t i = 0; i < FIXTURE_EVENTS; i++) {
        add_lone_digits(&fixture, counts[i]);
        fixture_write(&fixture, TRK_TPC_DIGITS);
        cr_assert(trk_batch_add(fixture.batch, trk_buffer_bytes(&fixture.body)));
    }
    struct trk_error error;
    cr_assert(trk_engine_run(fixture.engine, 0, fixture.setup, fixture.batch, &error), "%s", error.text);
    const struct trk_batch_event *events = fixture.batch->events;
    for (uint32_t i = 0; i < FIXTURE_EVENTS; i++) {
        struct trk_tpc_result result = trk_tpc_result_of(events[i].products[0]);
        cr_expect_eq(events[i].status, i == 1 ? TRK_STATUS_OVER_LIMIT : TRK_STATUS_OK);
        cr_expect_eq(result.counts.clusters, counts[i]);
        cr_expect_eq(result.clusters.record_count, i == 1 ? 0 : counts[i]);
    }
    cr_expect_eq(events[1].cause, TRK_TPC_CAUSE_CLUSTERS);
    cr_expect_gt(fixture.batch->store->overflow_buffers[2].size, 0);
    cr_expect_arr_eq(events[0].products[0].data, events[2].products[0].data, events[0].products[0].size);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_frames, the_warm_up_passes_and_reaches_every_stage)
{
    struct trk_error error;
    struct fixture fixture = fixture_open(backend);
    cr_expect_eq(trk_pipeline_named("tpc"), &trk_tpc_pipeline);
    cr_assert(trk_engine_warm_up(fixture.engine, fixture.setup, &error), "%s", error.text);
    uint32_t pages = 0;
    const struct trk_tpc_settings settings = settings_with_map();
    fixture_configure(&fixture, &settings, NULL);
    void *parameters = trk_tpc_parameters_create(&settings, NULL, &(uint64_t){0}, &error);
    for (uint32_t seed = 0; seed <= TRK_TPC_PAGES_V4; seed++) {
        fixture.body.size = 0;
        cr_assert(trk_tpc_warm_up_event(parameters, seed, &fixture.body, &error), "%s", error.text);
        struct trk_tpc_counts counts = trk_tpc_result_of(fixture_run(&fixture)->products[0]).counts;
        cr_expect(counts.noisy_pads > 0 && counts.peaks > counts.surviving_peaks &&
                  counts.surviving_peaks > counts.clusters && counts.clusters > 0);
        pages += counts.pages;
    }
    cr_expect_gt(pages, 0);
    free(parameters);
    fixture_close(&fixture);
}

Test(tpc_frames, a_bad_gains_file_is_named_with_its_line_and_fault)
{
    static const char *const cases[][2] = {
        {"", ":1: expected a header such as sector,row,pad,gain"},
        {"0,0,0,1\n", ":1: expected a header"},
        {"sector,row,pad,gain\n0,0,1\n", ":2: column gain: the value is missing"},
        {"sector,row,pad,gain\n0,0,0,1,5\n", ":2: 5 cells, but the header has 4"},
        {"sector,row,pad,gain\n36,0,0,1\n", ":2: column sector: 36 is not from 0 to 35"},
        {"sector,row,pad,gain\n0,1.5,0,1\n", ":2: column row: 1.5 is not a whole number"},
        {"sector,row,pad,gain\n0,0,66,1\n", ":2: column pad: 66 is not from 0 to 65"},
        {"sector,row,pad,gain\n0,0,0,2.01\n", ":2: column gain: 2.01 is not from 0 to 2"},
        {"sector,row,pad,gain\n0,0,0,nan\n", ":2: column gain: 'nan' is not a number"},
        {"sector,row,pad,gain\n0,0,0,1\n\n0,0,0,1\n", ":4: column pad: this pad already has a gain"},
    };
    struct trk_error error;
    for (size_t i = 0; i < TRK_COUNT_OF(cases); i++) {
        const char *path = scratch_write("gains.csv", cases[i][0], strlen(cases[i][0]));
        cr_expect_null(trk_setup_create(&trk_tpc_pipeline, NULL, path, &error));
        cr_expect(strstr(error.text, path) && strstr(error.text, cases[i][1]), "%s", error.text);
        unlink(path);
        cr_expect_null(trk_setup_create(&trk_tpc_pipeline, NULL, path, &error));
        cr_expect(strstr(error.text, "No such file"), "%s", error.text);
    }
    cr_expect_null(trk_setup_create(&trk_tpc_pipeline, NULL, "/", &error));
    cr_expect(strstr(error.text, "is a folder"), "%s", error.text);
}
