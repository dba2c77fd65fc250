#include <stdio.h>
#include <zlib.h>

#include "reco/pixel/cms/fed_format.h"
#include "tests/tools/trackctl/trackctl.h"
#include "tools/pipelines/raw_file.h"
#include "tools/pixel/pixel_tools.h"
#include "trackd/pixel.h"

/* These could also be the FED id and the size that a raw.bin starts with. */
enum {
    RUN = 1200,
    SECTION = 16
};

static struct trk_buffer file;
static struct trk_error error;

static void start(void)
{
    cr_assert_not_null(freopen(scratch_path("warnings"), "w", stderr));
}

static void finish(void)
{
    trk_buffer_free(&file);
}

TestSuite(frd_file, .init = start, .fini = finish, .timeout = 300);

static void put(uint32_t word)
{
    cr_assert(trk_buffer_append(&file, &word, sizeof word));
}

static void put_file_header(int version, uint32_t events)
{
    trk_buffer_append(&file, version == 1 ? "RAW_0001" : "RAW_0002", 8);
    put(version == 1 ? 24 | events << 16 : 32);
    put(version == 1 ? SECTION : events);
    for (int i = 0; i < 2 * version; i++)
        put(0);
}

/* It has the FEDs 7 and 900, of three and two words; `last_length` is what the last trailer says. */
static void put_event(uint32_t version, uint32_t number, uint32_t last_length)
{
    const uint64_t payload[] = {trk_fed_header(7, number), 42, trk_fed_trailer(3, 0),
                                trk_fed_header(900, number), trk_fed_trailer(last_length, 0)};
    const struct trk_bytes bytes = {(const uint8_t *)payload, sizeof payload};
    const bool is_padded = version == 3 || version == 4;
    put(version == 6 ? 0x10006 : version);
    put(RUN);
    put(SECTION);
    put(number);
    for (uint32_t fed = 0; version == 2 && fed < 1024; fed++)
        put(24 * (fed == 7) + 16 * (fed == 900));
    if (version == 4)
        put(1); /* the high half of the number */
    if (version > 2)
        put(sizeof payload);
    if (is_padded)
        put(4);
    if (version > 2)
        put(is_padded ? adler32(1, bytes.data, bytes.size) : trk_crc32c(bytes));
    trk_buffer_append(&file, payload, sizeof payload);
    if (is_padded)
        put(0);
}

/* Reads the file, and expects these events, up to a 0, and then this status. */
static void expect_events(const uint64_t *numbers, enum trk_read last)
{
    struct trk_raw_file *raw = trk_raw_open(scratch_write("file", file.data, file.size), NULL, &error);
    struct trk_event event;
    cr_assert_not_null(raw, "%s", error.text);
    for (; *numbers; numbers++) {
        static const struct trk_fed_record expected[] = {{7, 24}, {900, 16}};
        struct trk_section list;
        cr_assert_eq(trk_raw_next(raw, &event, &error), TRK_READ_EVENT, "%s", error.text);
        cr_assert(event.record.number == *numbers && trk_raw_header(raw)->run == RUN &&
                  trk_raw_header(raw)->lumi_section == SECTION);
        cr_assert(trk_find_section(event.body, TRK_SECTION_FED_LIST, &list) && list.record_count == 2);
        cr_assert_arr_eq(list.records, expected, sizeof expected);
    }
    cr_assert_eq(trk_raw_next(raw, &event, &error), last, "%s", error.text);
    trk_raw_close(raw);
}

Test(frd_file, the_checksum_is_castagnoli_s)
{
    cr_assert_eq(trk_crc32c((struct trk_bytes){(const uint8_t *)"123456789", 9}), 0xE3069283);
}

Test(frd_file, every_version_is_read_with_and_without_a_file_header)
{
    for (int file_version = 0; file_version <= 2; file_version++)
        for (uint32_t version = 2; version <= 6; version++) {
            const uint64_t high = version == 4 ? 1ULL << 32 : 0;
            file.size = 0;
            if (file_version > 0)
                put_file_header(file_version, 2);
            put_event(version, 70, 2);
            put_event(version, 9, 2);
            expect_events((uint64_t[]){high + 70, high + 9, 0}, TRK_READ_END);
        }
}

Test(frd_file, joined_files_are_read_and_an_empty_one_is_sound)
{
    put_file_header(2, 0);
    expect_events((uint64_t[]){0}, TRK_READ_END);
    put_file_header(1, 1);
    put_event(5, 3, 2);
    put_file_header(2, 1);
    put_event(6, 4, 2);
    expect_events((uint64_t[]){3, 4, 0}, TRK_READ_END);
}

Test(frd_file, a_damaged_event_costs_only_itself_and_the_file_fails)
{
    put_event(6, 1, 2);
    put_event(6, 2, 2);
    file.data[file.size - 30] ^= 1;
    put_event(6, 3, 6);
    put_event(6, 4, 2);
    expect_events((uint64_t[]){1, 4, 0}, TRK_READ_FAILED);
    expect_text(error.text, "events damaged or lost: 2; events read: 2");
    cr_assert_eq(fflush(stderr), 0);
    expect_text(scratch_text("warnings"), "run 1200, section 16, event 2 is left out: its checksum is wrong");
    expect_text(scratch_text("warnings"), "event 3 is left out: the lengths of its fragments do not add up");
}

Test(frd_file, a_file_cut_anywhere_fails)
{
    put_file_header(2, 2);
    put_event(6, 1, 2);
    const size_t whole = file.size;
    put_event(6, 2, 2);
    while (file.size-- > whole) {
        expect_events((uint64_t[]){1, 0}, TRK_READ_FAILED);
        expect_text(error.text,
                    file.size > whole ? "at byte 96: the file ends too soon" : "announces 2 events");
    }
}

Test(frd_file, an_event_over_the_limit_is_refused)
{
    put_file_header(2, 1);
    put_event(6, 1, 2);
    memcpy(file.data + 32 + 16, &(uint32_t){(256 << 20) + 1}, 4);
    expect_events((uint64_t[]){0}, TRK_READ_FAILED);
    expect_text(error.text, "more than the limit of 256 MiB");
}
