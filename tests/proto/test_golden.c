/* The golden files are the released format. A failure here means that existing readers would break. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/proto/golden.h"
#include "trackd/books.h"
#include "trackd/pixel.h"
#include "trackd/recording.h"
#include "trackd/tpc.h"

#define EVENT_NUMBER 5000000001
#define EVENT_TIME_NS 1700000000000000001
#define SETTINGS_HASH 0xa1a2a3a4a5a6a7a8
#define CONDITIONS_HASH 0xb1b2b3b4b5b6b7b8
#define WRITE_ONE(type, record) trk_write_section(&writer, type, sizeof(record), 1, &(record))

static uint8_t written[1024];
static struct trk_writer writer = {written, sizeof written, 0};
static struct trk_buffer golden;
static uint16_t pipeline = TRK_PIPELINE_PIXEL;

static void free_golden(void)
{
    trk_buffer_free(&golden);
}

TestSuite(golden, .fini = free_golden, .timeout = 60);

static void begin_message(uint32_t type)
{
    trk_write_header(&writer, &(struct trk_header){.type = type,
                                                   .slot = 3,
                                                   .pipeline = pipeline,
                                                   .source_id = 7,
                                                   .incarnation = 0x1122334455667788,
                                                   .sequence = 41,
                                                   .run = 380001,
                                                   .lumi_section = 12,
                                                   .timestamp_ns = EVENT_TIME_NS + 1});
}

static void begin_event(uint64_t number, uint16_t part, uint16_t part_count, uint32_t flags)
{
    struct trk_event_record record = {.number = number,
                                      .timestamp_ns = EVENT_TIME_NS,
                                      .part = part,
                                      .part_count = part_count,
                                      .flags = flags};
    trk_write_event(&writer, &record, (struct trk_bytes){0});
}

static void begin_result(uint32_t type, uint32_t flags, uint16_t status, uint16_t cause)
{
    struct trk_result_record result = {
        .status = status, .cause = cause, .settings_hash = SETTINGS_HASH, .conditions_hash = CONDITIONS_HASH};
    begin_message(type);
    begin_event(EVENT_NUMBER, 0, 1, flags);
    WRITE_ONE(TRK_SECTION_RESULT, result);
}

/* Returns the golden message's payload. */
static struct trk_bytes assert_written_is(const char *name)
{
    struct trk_header header;
    struct trk_bytes payload;
    append_golden(&golden, name);
    cr_assert(trk_finish_message(&writer));
    cr_assert_eq(writer.size, golden.size);
    for (size_t i = 0; i < golden.size; i++)
        cr_assert_eq(written[i], golden.data[i], "%s differs at byte %zu", name, i);
    cr_assert_eq(trk_message_decode(trk_buffer_bytes(&golden), &header, &payload), TRK_DECODE_OK);
    return payload;
}

Test(golden, raw)
{
    const struct trk_fed_record feds[] = {{.fed_id = 1200, .bytes = 16}, {.fed_id = 1201, .bytes = 8}};
    const uint64_t words[] = {0x0102030405060708, 0x1112131415161718, 0x2122232425262728};
    begin_message(TRK_TYPE_RAW);
    begin_event(EVENT_NUMBER, 0, 1, 0);
    trk_write_section(&writer, TRK_SECTION_FED_LIST, sizeof *feds, 2, feds);
    trk_write_section(&writer, TRK_SECTION_FED_DATA, sizeof *words, 3, words);
    begin_event(EVENT_NUMBER + 1, 1, 2, 0);
    struct trk_bytes rest = assert_written_is("raw");

    struct trk_event event;
    cr_assert_eq(trk_next_event(&rest, &event), TRK_DECODE_OK);
    cr_assert(event.record.number == EVENT_NUMBER && event.body.size == 72);
    cr_assert_eq(trk_next_event(&rest, &event), TRK_DECODE_OK);
    cr_assert(event.record.part == 1 && event.body.size == 0);
    cr_assert_eq(trk_next_event(&rest, &event), TRK_DECODE_END);
}

Test(golden, digis_and_space_points)
{
    const struct trk_digi_record digi = {.module = 4000, .u = 513, .v = 1027, .charge_electrons = 8192};
    const struct trk_space_point_record point = {
        .hit = 70000, .module = 4000, .x_cm = 3, .y_cm = -4, .z_cm = 5};
    begin_message(TRK_TYPE_RAW);
    begin_event(EVENT_NUMBER, 0, 1, 0);
    WRITE_ONE(TRK_SECTION_DIGIS, digi);
    begin_event(EVENT_NUMBER + 1, 0, 1, 0);
    WRITE_ONE(TRK_SECTION_SPACE_POINTS, point);
    assert_written_is("records");
}

Test(golden, results)
{
    const struct trk_pixel_counts counts = {.words = 101,
                                            .pixels = 102,
                                            .repeated_pixels = 103,
                                            .masked_pixels = 104,
                                            .errors = 105,
                                            .ignored_fragments = 106,
                                            .clusters = 107,
                                            .hits = 108,
                                            .links = 109,
                                            .ntuplets = 110,
                                            .tracks = 111,
                                            .vertices = 112,
                                            .most_neighbours = 113,
                                            .hit_triples = 114,
                                            .most_links = 115,
                                            .candidates = 116};
    const struct trk_track track = {.phi_rad = 0.5F,
                                    .tip_cm = -1.F / 64,
                                    .q_over_pt_per_gev = -0.25F,
                                    .cot_theta = 0.75F,
                                    .zip_cm = -1.25F,
                                    .circle_covariance = {1, 2, 3, 4, 5, 6},
                                    .line_covariance = {7, 8, 9},
                                    .chi2_per_dof = 1.5F,
                                    .vertex = -1,
                                    .quality = TRK_QUALITY_HIGH_PURITY,
                                    .hit_count = 4,
                                    .hits = {10, 20, 30, 40, TRK_NO_HIT, TRK_NO_HIT}};
    const struct trk_vertex vertex = {
        .z_cm = -1.5F, .z_error_cm = 1.F / 128, .sum_pt2_gev2 = 40, .chi2 = 2.5F, .track_count = 9};
    const uint32_t missing_source = 2;
    begin_result(TRK_TYPE_RESULTS, TRK_EVENT_INCOMPLETE, TRK_STATUS_OK, 0);
    WRITE_ONE(TRK_SECTION_PIXEL_COUNTS, counts);
    WRITE_ONE(TRK_SECTION_TRACKS, track);
    WRITE_ONE(TRK_SECTION_VERTICES, vertex);
    WRITE_ONE(TRK_SECTION_MISSING_SOURCES, missing_source);
    assert_written_is("results");
}

Test(golden, hits)
{
    const struct trk_hit hit = {.x_local_cm = 0.25F,
                                .y_local_cm = -0.5F,
                                .x_error_cm = 1.F / 512,
                                .y_error_cm = 1.F / 256,
                                .x_cm = 3,
                                .y_cm = -4,
                                .z_cm = 5,
                                .charge_electrons = 21000,
                                .size_x = 16,
                                .size_y = -24,
                                .module = 1855};
    begin_result(TRK_TYPE_HITS, 0, TRK_STATUS_OK, 0);
    WRITE_ONE(TRK_SECTION_HITS, hit);
    assert_written_is("hits");
}

Test(golden, errors)
{
    const struct trk_fed_error error = {
        .word = 0xdeadbeef, .det_id = 0x12101004, .fed_id = 1200, .type = TRK_FED_ERROR_PIXEL_ADDRESS};
    begin_result(TRK_TYPE_ERRORS, 0, TRK_STATUS_OVER_LIMIT, TRK_LIMIT_HITS);
    WRITE_ONE(TRK_SECTION_FED_ERRORS, error);
    assert_written_is("errors");
}

Test(golden, boundary)
{
    const struct trk_boundary_record boundary = {
        .kind = TRK_BOUNDARY_SECTION_END, .events = 100, .fragments = 102, .next_sequence = 500};
    begin_message(TRK_TYPE_BOUNDARY);
    trk_write_boundary(&writer, &boundary);
    struct trk_boundary_record read;
    cr_assert(trk_read_boundary(assert_written_is("boundary"), &read));
    cr_assert_arr_eq(&read, &boundary, sizeof read);
}

Test(golden, summary)
{
    const struct trk_summary summary = {
        .record = {.closed_by = TRK_CLOSED_BY_DEADLINE,
                   .flags = TRK_SUMMARY_SUPPLEMENT,
                   .announced_fragments = 103,
                   .upstream_lost = 1,
                   .upstream_restarts = 2,
                   .incomplete_events = 3,
                   .refused_events = 4,
                   .output_sent = 94,
                   .output_dropped = 6},
        .books = {.in = {107, 102, 100},
                  .passed = {102, 102, 94},
                  .dropped = {5, 0, 6},
                  .dropped_for = {[TRK_DROP_MALFORMED] = 5, [TRK_DROP_OUTPUT_FULL] = 6}}};
    begin_message(TRK_TYPE_SUMMARY);
    trk_write_summary(&writer, &summary);
    struct trk_summary read;
    cr_assert(trk_read_summary(assert_written_is("summary"), &read));
    cr_assert_arr_eq(&read, &summary, sizeof read);
    cr_assert(trk_books_balance(&read.books));
}

Test(golden, a_later_drop_reason_balances_for_a_reader_that_does_not_know_it)
{
    const struct trk_full_summary sent = {
        .books = {.in = {0, 0, 7}, .dropped = {0, 0, 7}, .dropped_for = {[TRK_DROP_FILTERED] = 7}}};
    uint8_t buffer[TRK_NOTICE_BYTES];
    struct trk_writer sections = {buffer, sizeof buffer, 0};
    trk_write_full_summary(&sections, &sent);
    struct trk_full_summary full;
    struct trk_summary first_twelve;
    cr_assert(trk_read_full_summary((struct trk_bytes){buffer, sections.size}, &full));
    cr_assert(trk_read_summary((struct trk_bytes){buffer, sections.size}, &first_twelve));
    cr_assert_arr_eq(&full, &sent, sizeof full);
    cr_assert(first_twelve.books.dropped[TRK_LEVEL_EVENTS] == 7 && trk_books_balance(&first_twelve.books));
    cr_assert_str_eq(trk_describe_drop(TRK_DROP_FILTERED)->name, "filtered");
    cr_assert_str_eq(trk_describe_drop(TRK_MAX_DROP_REASONS)->name, "unknown");
}

Test(golden, recording)
{
    struct trk_recording_header header = trk_recording_header(EVENT_TIME_NS + 2);
    header.settings_hash = SETTINGS_HASH;
    header.conditions_hash = CONDITIONS_HASH;
    append_golden(&golden, "recording");
    cr_assert_eq(golden.size, sizeof header);
    cr_assert_arr_eq(golden.data, &header, sizeof header);
}

Test(golden, a_reader_skips_what_it_does_not_know)
{
    struct trk_header header;
    struct trk_bytes rest;
    struct trk_event event;
    struct trk_section section;
    append_golden(&golden, "extended");
    cr_assert_eq(trk_message_decode(trk_buffer_bytes(&golden), &header, &rest), TRK_DECODE_OK);
    cr_assert_eq(trk_next_event(&rest, &event), TRK_DECODE_OK);
    cr_assert_eq(event.record.number, EVENT_NUMBER);

    struct trk_vertex vertex;
    cr_assert(trk_find_section(event.body, TRK_SECTION_VERTICES, &section));
    cr_assert(trk_section_read(&section, 1, &vertex, sizeof vertex));
    cr_assert(vertex.z_cm == 2.5F && vertex.track_count == 9);
    cr_assert_not(trk_section_read(&section, 2, &vertex, sizeof vertex));

    struct trk_pixel_counts counts;
    memset(&counts, 0xFF, sizeof counts);
    cr_assert(trk_find_section(event.body, TRK_SECTION_PIXEL_COUNTS, &section));
    cr_assert(trk_section_read(&section, 0, &counts, sizeof counts));
    cr_assert(counts.pixels == 102 && counts.repeated_pixels == 0 && counts.candidates == 0);
    cr_assert_not(trk_find_section(event.body, TRK_SECTION_TRACKS, &section));
}

Test(golden, tpc_raw)
{
    const struct trk_tpc_frame frame = {.sector = 35, .first_orbit = 4096};
    const struct trk_tpc_digit digit = {
        .time_bin = 100, .charge_adc = 18.25F, .readout_unit = 351, .row = 17, .pad = 11};
    pipeline = TRK_PIPELINE_TPC;
    begin_message(TRK_TYPE_RAW);
    begin_event(EVENT_NUMBER, 0, 1, 0);
    WRITE_ONE(TRK_SECTION_TPC_FRAME, frame);
    WRITE_ONE(TRK_SECTION_TPC_DIGITS, digit);
    assert_written_is("tpc_raw");
}

Test(golden, tpc_results)
{
    const struct trk_tpc_counts counts = {.sector = 1,
                                          .time_bins = 2,
                                          .digits = 3,
                                          .repeated_digits = 4,
                                          .bad_address_digits = 5,
                                          .bad_time_digits = 6,
                                          .bad_charge_digits = 7,
                                          .pages = 8,
                                          .broken_pages = 9,
                                          .stray_pages = 10,
                                          .noisy_pads = 11,
                                          .peaks = 12,
                                          .surviving_peaks = 13,
                                          .clusters = 14,
                                          .missing_pages = 15,
                                          .lost_blocks = 16};
    const uint32_t rows[] = {0, 1};
    const struct trk_tpc_cluster cluster = {
        .time_and_flags = 12869 | (TRK_TPC_SPLIT_IN_PAD | TRK_TPC_SPLIT_IN_TIME) << TRK_TPC_TIME_BITS,
        .pad = 1346,
        .sigma_time = 18,
        .sigma_pad = 16,
        .q_max_adc = 60,
        .q_tot_adc = 125};
    pipeline = TRK_PIPELINE_TPC;
    begin_result(TRK_TYPE_RESULTS, 0, TRK_STATUS_OK, 0);
    WRITE_ONE(TRK_SECTION_TPC_COUNTS, counts);
    trk_write_section(&writer, TRK_SECTION_TPC_ROWS, sizeof *rows, 2, rows);
    WRITE_ONE(TRK_SECTION_TPC_CLUSTERS, cluster);
    assert_written_is("tpc_results");
}
