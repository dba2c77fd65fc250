/* Pages of versions 3 and 4. */
#include <stdlib.h>
#include <string.h>

#include "reco/base/input_file.h"
#include "reco/base/random.h"
#include "tests/reco/tpc/fixture.h"

TestSuite(tpc_link_pages, .timeout = 300);

struct page {
    uint8_t bytes[TRK_TPC_PAGE_BYTES];
};

/* Spelt out from the format, with bare headers. Region 2 of sector 7, endpoint 1, one orbit into the frame.
 * Card 9 has 40 and 7.5 ADC on channels 1 and 70, and card 17 has 1023.75 on channel 79, at crossing 20: bin
 * 448. Card 10 has 25 ADC on channel 8 at crossing 2100: bin 708. */
// clang-format off
static const struct page dense = {{
    7, 64, 0x56, 0x24, [10] = 128, 0, 22, [20] = 0xFF, 0xFF, 0xFF, 0xFF, [36] = 5, [48] = 2,
    [64] = 0x42, 0x01,                                  /* 2 cards, crossing 20 */
    [66] = 0x49, 0x01, 0x02, 0x40,                      /* card 9, groups 0 and 8 */
    [70] = 0xF1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80,       /* card 17, all groups */
    [81] = 0xA0, 0xE0, 0x01, 0xFF, 0x0F,
    [86] = 0x41, 0x83, 0x0A, 0x02, 0x01, 0x64, 0x00,    /* 1 card, crossing 2100 */
    [93] = 0xEE, 0xEE, 0xEE,                            /* padding, before the trigger word */
    [112] = 4, 4, 72, 0, 20, 0, 4, 0, 64, 0, 2, 0, 3, 0, 0, 0xFD,
}};
/* Its span is shorter, so the last sample is at crossing 2060: bin 703. */
static const struct page linked = {{
    6, 64, 0x55, 0x24, [10] = 192, 0, 21, [20] = 0xFF, 0xFF, 0xFF, 0xFF, [48] = 2,
    [64] = 3, 255, 72, 0, 20, 0, 4, 0, 1, 0, 3, 0, 0, 0, 0, 0xFD,
    [80] = 0xEE,                                        /* a word to skip */
    [96] = 0x02, [104] = 0x40, 0, 0x00, 0x10, 0, 9, 0, 0xFC, 0xA0, 0xE0, 0x01,
    [137] = 0x80, 0x00, 0x10, 0, 17, 0, 0xFC, 0xFF, 0x0F,
    [161] = 0x01, [170] = 0xF8, 0x17, 0, 10, 0, 0xFC, 0x64,
}};
// clang-format on

static uint32_t u16_at(const struct page *page, uint32_t offset)
{
    return page->bytes[offset] | (uint32_t)page->bytes[offset + 1] << 8;
}

static void put_u16(struct page *page, uint32_t offset, uint32_t value)
{
    memcpy(page->bytes + offset, &(uint16_t){(uint16_t)value}, 2);
}

static uint32_t trailer_of(const struct page *page)
{
    return u16_at(page, 10) - 16;
}

static bool runs_on(const struct page *page)
{
    return page->bytes[trailer_of(page) + 12] & 4;
}

/* Each page gets a section of its own, as if it had come in a part of its own. */
static struct trk_bytes run_pages(struct fixture *fixture, const struct page *pages, size_t count)
{
    fixture->body.size = 0;
    fixture_add_section(fixture, TRK_SECTION_TPC_FRAME, sizeof FIXTURE_FRAME, 1, &FIXTURE_FRAME);
    for (size_t i = 0; i < count; i++)
        fixture_add_section(fixture, TRK_SECTION_TPC_PAGES, sizeof *pages, 1, &pages[i]);
    return fixture_run(fixture)->products[0];
}

static struct trk_tpc_counts count_pages(struct fixture *fixture, const struct page *pages, size_t count)
{
    return trk_tpc_result_of(run_pages(fixture, pages, count)).counts;
}

static uint32_t faults_in(struct trk_tpc_counts counts)
{
    return counts.broken_pages + counts.stray_pages + counts.missing_pages + counts.lost_blocks;
}

static void add_channel(struct fixture *fixture, uint32_t card, uint32_t channel, int32_t bin, float adc)
{
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    const uint32_t pad = fixture_map()->pads[1200 + 1200 + 80 * card + channel];
    uint32_t row = 0;
    while (geometry.row_first_pad[row + 1] <= pad)
        row++;
    fixture_add(fixture, row, pad - geometry.row_first_pad[row], bin, adc);
}

/* The pages must give what the fixture's digits give. */
static void expect_same(struct fixture *fixture, const struct page *pages, size_t count)
{
    const struct trk_tpc_result expected = fixture_find(fixture, TRK_TPC_DIGITS);
    const size_t bytes = expected.clusters.record_count * sizeof(struct trk_tpc_cluster);
    cr_assert_gt(bytes, 0);
    void *clusters = memcpy(malloc(bytes), expected.clusters.records, bytes);
    const struct trk_tpc_result found = trk_tpc_result_of(run_pages(fixture, pages, count));
    cr_assert(found.counts.pages == count && faults_in(found.counts) == 0,
              "%u pages, %u broken, %u blocks lost", found.counts.pages, found.counts.broken_pages,
              found.counts.lost_blocks);
    cr_assert(found.counts.digits == expected.counts.digits &&
              found.counts.time_bins == expected.counts.time_bins);
    cr_assert_arr_eq(found.row_clusters, expected.row_clusters, sizeof found.row_clusters);
    cr_assert_arr_eq(found.clusters.records, clusters, bytes);
    free(clusters);
}

static void add_spelt_out_digits(struct fixture *fixture, int32_t last_bin)
{
    fixture->digits.size = 0;
    add_channel(fixture, 9, 1, 448, 40);
    add_channel(fixture, 9, 70, 448, 7.5F);
    add_channel(fixture, 17, 79, 448, 1023.75F);
    add_channel(fixture, 10, 8, last_bin, 25);
}

TestOnBothBackends(tpc_link_pages, pages_spelt_out_byte_by_byte)
{
    struct fixture fixture = fixture_open_with_map(backend);
    add_spelt_out_digits(&fixture, 708);
    expect_same(&fixture, &dense, 1);
    add_spelt_out_digits(&fixture, 703);
    expect_same(&fixture, &linked, 1);
    fixture_close(&fixture);
}

/* The first page is filled with thousands of blocks without samples, up to `cut` bytes of the real one. */
static void cut_block(struct page pages[2], uint32_t cut)
{
    enum {
        END = 8176,
        BLOCK_BYTES = 22
    };
    pages[0] = pages[1] = dense;
    uint32_t offset = 64, blocks = 1;
    if (cut % 2) { /* a card whose mask is 0 */
        memcpy(pages[0].bytes + offset, (uint8_t[]){0x41, 0x01, 9, 0x01, 0}, 5);
        offset += 5;
        blocks++;
    }
    for (; offset < END - cut; offset += 2, blocks++)
        put_u16(&pages[0], offset, 20 << 4);
    memcpy(pages[0].bytes + offset, dense.bytes + 64, cut);
    memcpy(pages[0].bytes + END, (uint8_t[]){4, 0, 72, 0, 20, 0, 3, 0, 64, 0, 0, 0, 4, 0, 0, 0xFD}, 16);
    put_u16(&pages[0], END + 10, blocks);
    put_u16(&pages[0], 10, TRK_TPC_PAGE_BYTES);
    put_u16(&pages[0], 36, UINT16_MAX); /* the counter wraps */

    memcpy(pages[1].bytes + 64, dense.bytes + 64 + cut, 32 - cut);
    memcpy(pages[1].bytes + 112, (uint8_t[]){4, 0, 72, 0, 0x34, 8, 1, 0, 64 + BLOCK_BYTES - cut, 0, 1, 0, 1},
           13);
    put_u16(&pages[1], 36, 0);
}

TestOnBothBackends(tpc_link_pages, a_block_may_be_cut_at_any_byte)
{
    struct fixture fixture = fixture_open_with_map(backend);
    add_spelt_out_digits(&fixture, 708);
    struct page pages[3];
    for (uint32_t cut = 1; cut < 22; cut++) {
        cut_block(pages, cut);
        pages[2] = pages[0];
        expect_same(&fixture, pages + cut % 2, 2);
    }
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_link_pages, pieces_that_do_not_fit_cost_only_their_block)
{
    struct fixture fixture = fixture_open_with_map(backend);
    struct page pages[3];
    cut_block(pages + 1, 9);
    pages[0] = pages[1];
    cut_block(pages + 1, 8);
    pages[1] = pages[2];
    struct trk_tpc_counts counts = count_pages(&fixture, pages, 2);
    cr_expect(counts.pages == 2 && counts.digits == 1 && counts.lost_blocks == 1 && faults_in(counts) == 1);

    /* A successor must be of the same stream and orbit. */
    static const uint32_t offsets[] = {2, 20, 36}, flips[] = {0x40, 1, 1};
    for (size_t i = 0; i < TRK_COUNT_OF(offsets); i++) {
        cut_block(pages, 8);
        pages[1].bytes[offsets[i]] ^= flips[i];
        counts = count_pages(&fixture, pages, 2);
        cr_expect(counts.pages == 2 && counts.digits == 1 && counts.lost_blocks > 0 &&
                  counts.missing_pages > 0);
    }

    /* A page that comes twice does no harm, unless its copies differ. */
    cut_block(pages, 8);
    pages[2] = pages[1];
    counts = count_pages(&fixture, pages, 3);
    cr_expect(counts.digits == 5 && counts.repeated_digits == 1 && faults_in(counts) == 0);
    pages[2].bytes[75] ^= 1;
    counts = count_pages(&fixture, pages, 3);
    cr_expect(counts.digits == 2 && counts.lost_blocks == 1);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_link_pages, a_faulty_page_is_dropped_whole_and_counted)
{
    static const struct {
        const char *name;
        const struct page *page;
        uint32_t offset;
        uint8_t value;
    } faults[] = {
        {"no room for a trailer", &dense, 10, 79},
        {"longer than a page", &dense, 11, 0x20},
        {"marker", &dense, 127, 0xFC},
        {"the trailer's unit", &dense, 114, 73},
        {"a card that the region lacks", &dense, 70, 0xF2},
        {"eleven cards", &dense, 64, 0x4B},
        {"too few samples", &dense, 118, 3},
        {"too many samples", &dense, 118, 5},
        {"too few blocks", &dense, 122, 1},
        {"blocks beyond the payload", &dense, 122, 3},
        {"first offset in the header", &dense, 120, 63},
        {"first offset beyond the payload", &dense, 120, 97},
        {"a block before the crossing", &dense, 116, 28},
        {"a block after the span", &dense, 113, 3},
        {"a short page that runs on", &dense, 124, 7},
        {"descriptor's marker", &linked, 79, 0},
        {"record's marker", &linked, 111, 0},
        {"record's length", &linked, 107, 0x20},
        {"record's card", &linked, 109, 18},
        {"record after the span", &linked, 65, 254},
        {"records beyond the end", &linked, 10, 191},
        {"words to skip", &linked, 73, 0xFF},
        {"sample count", &linked, 70, 5},
    };
    struct fixture fixture = fixture_open_with_map(backend);
    for (size_t i = 0; i < TRK_COUNT_OF(faults); i++) {
        struct page pages[2] = {*faults[i].page, *faults[i].page};
        pages[0].bytes[faults[i].offset] = faults[i].value;
        const struct trk_tpc_counts counts = count_pages(&fixture, pages, 2);
        cr_expect(counts.broken_pages == 1 && counts.pages == 1 && counts.digits == 4, "%s", faults[i].name);
    }
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_link_pages, a_frame_that_lost_all_its_pages_is_not_ok)
{
    struct fixture fixture = fixture_open_with_map(backend);
    struct page pages[2] = {dense, dense};
    pages[0].bytes[10] = 64; /* empty */
    cr_expect_eq(count_pages(&fixture, pages, 1).pages, 1);
    cr_expect_eq(fixture.batch->events[0].status, TRK_STATUS_OK);
    static const uint32_t offsets[] = {0, 23, 127}; /* broken, stray, broken */
    for (size_t i = 0; i < TRK_COUNT_OF(offsets); i++) {
        pages[1] = dense;
        pages[1].bytes[offsets[i]] ^= 0x40;
        cr_expect_eq(faults_in(count_pages(&fixture, pages, 2)), 1);
        fixture_expect_refusal(&fixture, TRK_STATUS_MALFORMED, TRK_TPC_CAUSE_PAGES_LOST, "no page");
    }
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_link_pages, without_a_map_the_cause_says_what_to_set)
{
    struct fixture fixture = fixture_open(backend);
    run_pages(&fixture, &dense, 1);
    fixture_expect_refusal(&fixture, TRK_STATUS_UNSUPPORTED, TRK_TPC_CAUSE_PAGE_VERSION_4,
                           "set tpc.channel_map");
    run_pages(&fixture, &linked, 1);
    fixture_expect_refusal(&fixture, TRK_STATUS_UNSUPPORTED, TRK_TPC_CAUSE_PAGE_VERSION_3,
                           "set tpc.channel_map");
    fixture_close(&fixture);
}

/* Random digits in the first `rows`, about an orbit's end. The caller frees the pages. */
static struct page *encode_random(struct fixture *fixture, enum trk_tpc_format version, uint32_t rows,
                                  int32_t bins, uint32_t per_mille, size_t *count)
{
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    struct trk_random random = trk_random_start(per_mille, 0);
    fixture->digits.size = 0;
    for (int32_t bin = 446 - bins / 2; bin < 446 + bins / 2; bin++)
        for (uint32_t row = 0; row < rows; row++)
            for (uint32_t pad = 0; pad < trk_tpc_row_pads(&geometry, row); pad++)
                if (trk_random_below(&random, 1000) < per_mille)
                    fixture_add(fixture, row, pad, bin, (float)trk_random_below(&random, 4096) / 4);
    struct trk_buffer pages = {0};
    cr_assert(trk_tpc_encode_pages(&pages, FIXTURE_FRAME, trk_tpc_digits_in(&fixture->digits), version,
                                   fixture_map()));
    *count = pages.size / sizeof(struct page);
    return (struct page *)pages.data;
}

TestOnBothBackends(tpc_link_pages, shuffled_pages_give_what_digits_give)
{
    static const uint32_t per_mille[] = {1, 10, 150, 1000}, bins[] = {880, 600, 80, 16};
    struct fixture fixture = fixture_open(backend);
    struct trk_tpc_settings settings = settings_with_map();
    settings.fragment_bins = 60;
    fixture_configure(&fixture, &settings, NULL);
    struct trk_random random = trk_random_start(1, 0);
    for (uint32_t i = 0; i < 2 * TRK_COUNT_OF(bins); i++) {
        size_t count;
        struct page *pages = encode_random(&fixture, TRK_TPC_PAGES_V3 + i % 2, TRK_TPC_ROWS,
                                           (int32_t)bins[i / 2], per_mille[i / 2], &count);
        for (uint32_t left = (uint32_t)count; left > 1; left--) {
            struct page *other = &pages[trk_random_below(&random, left)], last = pages[left - 1];
            memmove(&pages[left - 1], other, sizeof last);
            *other = last;
        }
        expect_same(&fixture, pages, count);
        free(pages);
    }
    fixture_close(&fixture);
}

/* With every pad fired, each block of region 0 has the samples of its endpoint's 8 or 7 cards. */
TestOnBothBackends(tpc_link_pages, a_lost_page_costs_only_the_blocks_that_it_touches)
{
    struct fixture fixture = fixture_open_with_map(backend);
    size_t count;
    struct page *pages = encode_random(&fixture, TRK_TPC_PAGES_V4, 17, 60, 1000, &count);
    cr_assert_geq(count, 16);
    for (size_t i = 0; i < count; i++) {
        const struct page page = pages[i];
        const bool has_tail = u16_at(&page, trailer_of(&page) + 8) > 64;
        cr_assert(has_tail || runs_on(&page));
        const uint32_t left =
            60 * 1200 - u16_at(&page, trailer_of(&page) + 6) - has_tail * (page.bytes[2] & 0x40 ? 560 : 640);
        const uint32_t lost_blocks = has_tail + runs_on(&page);

        pages[i].bytes[trailer_of(&page) + 15] = 0;
        struct trk_tpc_counts counts = count_pages(&fixture, pages, count);
        cr_expect(counts.digits == left && counts.broken_pages == 1 && counts.missing_pages == 0 &&
                      counts.lost_blocks == lost_blocks,
                  "page %zu broken", i);

        pages[i] = pages[count - 1];
        counts = count_pages(&fixture, pages, count - 1);
        cr_expect(counts.digits == left && counts.broken_pages == 0 && counts.missing_pages == 1 &&
                      counts.lost_blocks == lost_blocks,
                  "page %zu missing", i);
        pages[i] = page;
    }
    free(pages);

    /* Where no block runs on, the page counters show the gap. */
    pages = encode_random(&fixture, TRK_TPC_PAGES_V3, 17, 60, 1000, &count);
    size_t second = 0;
    while (u16_at(&pages[second], 36) != 1)
        second++;
    pages[second] = pages[count - 1];
    cr_expect_eq(count_pages(&fixture, pages, count - 1).missing_pages, 1);
    free(pages);
    fixture_close(&fixture);
}

TestOnBothBackends(tpc_link_pages, damaged_pages_are_all_accounted_for_as_on_the_cpu)
{
    struct fixture fixture = fixture_open_with_map(backend), cpu = fixture_open_with_map(TRK_BACKEND_CPU);
    struct trk_random random = trk_random_start(2, 0);
    for (uint32_t round = 0; round < 12; round++) {
        size_t count;
        struct page *pages =
            encode_random(&fixture, TRK_TPC_PAGES_V3 + round % 2, 48, 200, 20 + 30 * round, &count);
        for (size_t i = 0; i < count; i++) {
            const uint32_t used = u16_at(&pages[i], 10), places[] = {used, 100, 32},
                           kind = trk_random_below(&random, 3);
            const uint32_t place = trk_random_below(&random, places[kind]);
            pages[i].bytes[kind == 2 ? used - 1 - place : place] ^= 1U << trk_random_below(&random, 8);
        }
        const struct trk_bytes found = run_pages(&fixture, pages, count),
                               expected = run_pages(&cpu, pages, count);
        const struct trk_tpc_counts counts = trk_tpc_result_of(found).counts;
        cr_expect_eq(counts.pages + counts.broken_pages + counts.stray_pages, count);
        cr_expect(counts.clusters > 0 && counts.broken_pages > 0);
        cr_assert_eq(found.size, expected.size);
        cr_expect_arr_eq(found.data, expected.data, found.size);
        free(pages);
    }
    fixture_close(&cpu);
    fixture_close(&fixture);
}

static struct trk_buffer read_test_data(const char *folder, const char *name)
{
    char relative[64];
    snprintf(relative, sizeof relative, "alice-tpc/%s/%s", folder, name);
    struct trk_input_file file;
    struct trk_error error;
    struct trk_buffer content = {0};
    cr_assert(trk_input_file_open(&file, require_test_data(relative), &error), "%s", error.text);
    trk_input_file_append(&file, UINT64_MAX, &content);
    trk_input_file_close(&file);
    return content;
}

/* So the simulator's pages are as hard to decode as real ones. */
Test(tpc_link_pages, the_encoder_makes_the_payloads_of_o2)
{
    enum {
        AT_FRAME = 160,
        AT_PAGES = 184
    };
    struct trk_tpc_channel_map map;
    struct trk_error error;
    cr_assert(trk_tpc_channel_map_read(&map, require_test_data("alice-tpc/channel-map.csv"), &error));
    for (const char *const *folder = (const char *[]){"shapes", "busy", "long", NULL}; *folder; folder++) {
        struct trk_buffer digits = read_test_data(*folder, "digits.bin"), ours = {0};
        struct trk_buffer theirs = read_test_data(*folder, "pages-v4.rec");
        cr_assert(trk_tpc_encode_pages(&ours, *(struct trk_tpc_frame *)(theirs.data + AT_FRAME),
                                       trk_tpc_digits_in(&digits), TRK_TPC_PAGES_V4, &map));
        for (const struct page *page = (struct page *)ours.data; page->bytes < ours.data + ours.size;
             page++) {
            size_t at = AT_PAGES;
            while (at < theirs.size &&
                   memcmp(theirs.data + at + 64, page->bytes + 64, sizeof *page - 64) != 0)
                at += sizeof *page;
            cr_expect_lt(at, theirs.size, "%s", *folder);
        }
        trk_buffer_free(&digits);
        trk_buffer_free(&ours);
        trk_buffer_free(&theirs);
    }
}
