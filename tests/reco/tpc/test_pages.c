#include <stdlib.h>
#include <string.h>

#include "tests/reco/tpc/fixture.h"

TestSuite(tpc_pages, .timeout = 300);

struct page {
    uint8_t bytes[TRK_TPC_PAGE_BYTES];
};

/* Spelt out from the format, so that the encoder cannot hide a fault of the decoder. Region 0 of sector 7,
 * endpoint 1 (rows 8 to 16), one orbit into the frame, crossing 20: time bin (3564 + 20) / 8 = 448. */
// clang-format off
static const struct page sample = {{
    7, 64, 0x4F, 0x23, 0, 3, 0, 0, 0x00, 0x20, 100, 0, 0, 0, 70, 0x10, [20] = 0xFF, 0xFF, 0xFF, 0xFF,
    [64] = 2, 3, 70, 0, 20, 0, 4, 0,               /* version 2, 3 bins, unit 70, crossing 20, 4 samples */
    [72] = 0x01, 0x81, 86, 0,                      /* rows 8 and 16 */
    [76] = 2, 10, 2, 69, 3, 0xA0, 0x00, 0x05, 0xFF, 0x0F, /* pads 10, 11 and 69: 40, 20 and 1023.75 ADC */
    [86] = 0,                                      /* no runs; then a byte of padding */
    [88] = 0x00, 0x80,                             /* an empty bin */
    [90] = 0x00, 0x81, 1, 75, 1, 0x1E, 0x00,       /* row 16, pad 75: 7.5 ADC */
}};
// clang-format on

static struct trk_tpc_result find_in_pages(struct fixture *fixture, const struct page *pages, uint32_t count)
{
    fixture_write(fixture, TRK_TPC_DIGITS);
    fixture_add_section(fixture, TRK_SECTION_TPC_PAGES, sizeof *pages, count, pages);
    return trk_tpc_result_of(fixture_run(fixture)->products[0]);
}

TestOnBothBackends(tpc_pages, a_page_spelt_out_byte_by_byte)
{
    const struct trk_tpc_cluster expected[] = {
        {448 * 64 | TRK_TPC_SINGLE << 24, 661, 0, 15, 40, 60},
        {448 * 64 | (TRK_TPC_SINGLE | TRK_TPC_EDGE) << 24, 69 * 64, 0, 0, 1023, 1024},
        {450 * 64 | (TRK_TPC_SINGLE | TRK_TPC_EDGE) << 24, 75 * 64, 0, 0, 7, 8},
    };
    struct fixture fixture = fixture_open(backend);
    struct page pages[2] = {sample, sample};
    pages[1].bytes[10] = 64; /* empty */
    struct trk_tpc_result result = find_in_pages(&fixture, pages, 2);
    cr_expect(result.counts.pages == 2 && result.counts.digits == 4 && result.counts.time_bins == 451);
    cr_assert(result.row_clusters[8] == 2 && result.row_clusters[16] == 1);
    cr_expect_arr_eq(result.clusters.records, expected, sizeof expected);

    /* The same as version 1, with a bare header of version 6: 40, 20, 1023 and 30 ADC in 10 bits. */
    pages[0].bytes[0] = 6;
    pages[0].bytes[5] = pages[0].bytes[9] = pages[0].bytes[14] = pages[0].bytes[15] = 0;
    pages[0].bytes[64] = 1;
    memcpy(&pages[0].bytes[81], (uint8_t[]){0x28, 0x50, 0xF0, 0x3F}, 4);
    result = find_in_pages(&fixture, pages, 1);
    cr_assert_eq(result.clusters.record_count, 3);
    const struct trk_tpc_cluster *found = (const struct trk_tpc_cluster *)result.clusters.records;
    cr_expect_arr_eq(found, expected, sizeof *expected);
    cr_expect(found[1].q_tot_adc == 1023 && found[2].q_tot_adc == 30);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_pages, a_faulty_page_is_dropped_whole_and_counted)
{
    static const struct {
        const char *name;
        uint32_t offset;
        uint8_t value;
        bool stray;
    } faults[] = {
        {"header version", 0, 5, false},
        {"header size", 1, 32, false},
        {"tag", 2, 0x40, false},
        {"detector", 5, 4, false},
        {"shorter than its header", 10, 63, false},
        {"shorter than its descriptor", 10, 70, false},
        {"cut within the samples", 10, 96, false},
        {"longer than a page", 11, 0x20, false},
        {"two units", 66, 71, false},
        {"endpoint", 2, 0x0F, false},
        {"records beyond the end", 65, 6, false},
        {"sample count", 70, 5, false},
        {"record of the other endpoint", 73, 0x01, false},
        {"row beyond the endpoint's", 91, 0x82, false},
        {"row that overlaps another", 74, 76, false},
        {"row beyond the page", 75, 0xFF, false},
        {"runs beyond the end", 92, 200, false},
        {"falling totals", 78, 4, false},
        {"pad beyond its row", 79, 70, false},
        {"before the frame", 20, 0xFD, true},
        {"after the longest frame", 23, 0x7F, true},
    };
    struct fixture fixture = fixture_open(backend);
    for (size_t i = 0; i < TRK_COUNT_OF(faults); i++) {
        struct page pages[2] = {sample, sample};
        pages[0].bytes[faults[i].offset] = faults[i].value;
        struct trk_tpc_counts counts = find_in_pages(&fixture, pages, 2).counts;
        cr_expect(counts.broken_pages == !faults[i].stray && counts.stray_pages == faults[i].stray, "%s",
                  faults[i].name);
        cr_expect(counts.pages == 1 && counts.digits == 4 && counts.repeated_digits == 0 &&
                      counts.clusters == 3,
                  "%s", faults[i].name);
    }
    struct page foreign = sample;
    foreign.bytes[3] = 80 / 2;
    foreign.bytes[66] = 80;
    cr_expect_eq(find_in_pages(&fixture, &foreign, 1).counts.stray_pages, 1);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_pages, other_versions_are_refused_by_name)
{
    static const struct {
        uint8_t tag, version_offset, version;
        enum trk_tpc_cause cause;
        const char *words;
    } cases[] = {
        {22, 84, 5, TRK_TPC_CAUSE_PAGE_VERSION_5, "version 5"},
        {15, 64, 9, TRK_TPC_CAUSE_PAGE_VERSION_UNKNOWN, "unknown version"},
    };
    struct fixture fixture = fixture_open(backend);
    for (size_t i = 0; i < TRK_COUNT_OF(cases); i++) {
        struct page pages[3] = {sample, sample, sample};
        pages[1].bytes[2] = 0x40 | cases[i].tag;
        pages[1].bytes[cases[i].version_offset] = cases[i].version;
        pages[1].bytes[99] = 0xFD;
        find_in_pages(&fixture, pages, 2);
        fixture_expect_refusal(&fixture, TRK_STATUS_UNSUPPORTED, cases[i].cause, cases[i].words);
        /* Among more pages that can be read, it is only damaged. */
        cr_expect_eq(find_in_pages(&fixture, pages, 3).counts.broken_pages, 1);
        cr_expect_eq(fixture.batch->events[0].status, TRK_STATUS_OK);
    }
    fixture_close(&fixture);
}

/* Leaves the bytes that name the version alone, so that the frame is not refused. */
static void write_damaged_pages(struct fixture *fixture, uint32_t count)
{
    srand48(1);
    fixture_write(fixture, TRK_TPC_DIGITS);
    for (uint32_t i = 0; i < count; i++) {
        struct page page = sample;
        for (uint32_t k = 0; k <= i % 3; k++)
            page.bytes[65 + lrand48() % 35] ^= (uint8_t)(1U << lrand48() % 8);
        page.bytes[69] &= 3;
        fixture_add_section(fixture, TRK_SECTION_TPC_PAGES, sizeof page, 1, &page);
    }
}

TestOnBothBackends(tpc_pages, damaged_pages_are_all_accounted_for_as_on_the_cpu)
{
    enum {
        PAGES = 900
    };
    struct fixture fixture = fixture_open(backend);
    struct fixture cpu = fixture_open(TRK_BACKEND_CPU);
    write_damaged_pages(&fixture, PAGES);
    write_damaged_pages(&cpu, PAGES);
    struct trk_bytes found = fixture_run(&fixture)->products[0];
    struct trk_bytes expected = fixture_run(&cpu)->products[0];
    struct trk_tpc_counts counts = trk_tpc_result_of(found).counts;
    cr_expect_eq(counts.pages + counts.broken_pages + counts.stray_pages, PAGES);
    cr_expect(counts.pages > 100 && counts.broken_pages > 100);
    cr_assert_eq(found.size, expected.size);
    cr_expect_arr_eq(found.data, expected.data, found.size);
    fixture_close(&cpu);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_pages, every_pad_fired)
{
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    struct fixture fixture = fixture_open(backend);
    for (int32_t bin = 0; bin < 8; bin++)
        for (uint32_t row = 0; row < TRK_TPC_ROWS; row++)
            for (uint32_t pad = 0; pad < trk_tpc_row_pads(&geometry, row); pad++)
                fixture_add(&fixture, row, pad, bin, 2000);
    struct trk_tpc_counts counts = fixture_find(&fixture, TRK_TPC_PAGES_V2).counts;
    cr_expect(counts.digits == 8 * TRK_TPC_PADS && counts.repeated_digits == 0);
    cr_expect_eq(counts.clusters, TRK_TPC_ROWS); /* a plateau peaks in its last corner */
    fixture_close(&fixture);
}
