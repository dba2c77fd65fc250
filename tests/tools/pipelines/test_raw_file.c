#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "tests/tools/trackctl/trackctl.h"
#include "tools/pipelines/raw_file.h"
#include "trackd/pixel.h"
#include "trackd/recording.h"

static uint8_t bytes[1 << 24];
static size_t size;
static struct trk_error error;

static void start_recording(void)
{
    const struct trk_recording_header header = trk_recording_header(1);
    memcpy(bytes, &header, sizeof header);
    size = sizeof header;
}

TestSuite(raw_file, .init = start_recording, .timeout = 300);

/* Its body is one section that holds `tag`. */
static void record(struct trk_header header, struct trk_event_record event, uint64_t tag)
{
    struct trk_writer writer = {.data = bytes + size, .capacity = sizeof bytes - size};
    header.type = header.type ? header.type : TRK_TYPE_RAW;
    header.pipeline = header.pipeline ? header.pipeline : TRK_PIPELINE_PIXEL;
    event.part_count += event.part_count == 0;
    trk_write_header(&writer, &header);
    trk_write_event(&writer, &event, (struct trk_bytes){0});
    trk_write_section(&writer, 0x1FF, sizeof tag, 1, &tag);
    cr_assert(trk_finish_message(&writer));
    size += writer.size;
}

static void record_whole(uint64_t number)
{
    record((struct trk_header){0}, (struct trk_event_record){.number = number}, number);
}

static struct trk_raw_file *open_file(const char *pipeline)
{
    return trk_raw_open(scratch_write("file", bytes, size), pipeline, &error);
}

/* `tags` has a digit for each piece, in order. */
static struct trk_event expect_event(struct trk_raw_file *raw, uint64_t number, uint64_t tags)
{
    struct trk_event event;
    cr_assert_eq(trk_raw_next(raw, &event, &error), TRK_READ_EVENT, "%s", error.text);
    uint64_t seen = 0;
    struct trk_bytes rest = event.body;
    for (struct trk_section section; trk_next_section(&rest, &section) == TRK_DECODE_OK;) {
        uint64_t tag = 0;
        trk_section_read(&section, 0, &tag, sizeof tag);
        seen = 10 * seen + tag;
    }
    cr_assert(event.record.number == number && seen == tags, "event %d has %d", (int)event.record.number,
              (int)seen);
    return event;
}

static void expect_last(struct trk_raw_file *raw, enum trk_read status)
{
    struct trk_event event;
    cr_assert_eq(trk_raw_next(raw, &event, &error), status);
    trk_raw_close(raw);
}

Test(raw_file, a_recording_s_sources_and_parts_are_joined)
{
    record((struct trk_header){.source_id = 9, .run = 4}, (struct trk_event_record){70, 0, 1, 2, 0}, 3);
    record((struct trk_header){.type = TRK_TYPE_RESULTS, .run = 4}, (struct trk_event_record){.number = 70},
           9);
    record((struct trk_header){.source_id = 1, .run = 5}, (struct trk_event_record){70, 0, 1, 2, 0}, 4);
    record((struct trk_header){.source_id = 1, .run = 4}, (struct trk_event_record){.number = 70}, 1);
    record((struct trk_header){.source_id = 9, .run = 4}, (struct trk_event_record){70, 0, 0, 2, 0}, 2);
    record((struct trk_header){.source_id = 1, .run = 4}, (struct trk_event_record){.number = 70}, 5);
    struct trk_raw_file *raw = open_file(NULL);
    cr_assert_eq(expect_event(raw, 70, 123).record.flags, 0);
    cr_assert_eq(expect_event(raw, 70, 4).record.flags, TRK_EVENT_INCOMPLETE);
    cr_assert_eq(trk_raw_header(raw)->run, 5);
    expect_event(raw, 70, 5);
    expect_last(raw, TRK_READ_END);
}

Test(raw_file, pieces_are_joined_within_a_window_and_a_later_one_is_a_failure)
{
    cr_assert_not_null(freopen(scratch_path("warnings"), "w", stderr));
    for (uint64_t others = 65534; others <= 65535; others++) {
        const bool is_late = others == 65535;
        start_recording();
        for (uint64_t number = 1; number <= 1 + others; number++)
            record_whole(number);
        record((struct trk_header){.source_id = 1}, (struct trk_event_record){.number = 1}, 2);
        struct trk_raw_file *raw = open_file(NULL);
        expect_event(raw, 1, is_late ? 1 : 12);
        for (uint64_t number = 2; number <= 1 + others; number++)
            expect_event(raw, number, number);
        if (is_late)
            cr_assert_eq(expect_event(raw, 1, 2).record.flags, TRK_EVENT_INCOMPLETE);
        expect_last(raw, is_late ? TRK_READ_FAILED : TRK_READ_END);
    }
    expect_text(error.text, "events damaged or lost: 1;");
}

Test(raw_file, no_flipped_bit_of_a_length_passes_for_a_file_cut_short)
{
    record_whole(1);
    const size_t second = size;
    record_whole(2);
    const size_t section = size - sizeof(uint64_t) - sizeof(struct trk_section_header);
    record_whole(3);
    const struct {
        size_t offset, bytes;
    } lengths[] = {
        {offsetof(struct trk_recording_header, header_bytes), 4},
        {second + offsetof(struct trk_header, header_bytes), 2},
        {second + offsetof(struct trk_header, payload_bytes), 8},
        {section + offsetof(struct trk_section_header, record_bytes), 12},
    };
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
        for (size_t bit = 0; bit < 8 * lengths[i].bytes; bit++) {
            struct trk_sample sample;
            bytes[lengths[i].offset + bit / 8] ^= 1U << bit % 8;
            if (trk_sample_load(&sample, scratch_write("file", bytes, size), NULL, NULL, 0, &error))
                cr_assert_eq(sample.event_count, 3, "bit %zu of length %zu", bit, i);
            trk_sample_free(&sample);
            bytes[lengths[i].offset + bit / 8] ^= 1U << bit % 8;
        }
}

Test(raw_file, files_of_other_programs_are_named)
{
    static const char root[] = "root\0\0\xF4\x30";
    static const char streamer[] = "\1\x10\x27\1\0\13";
    cr_assert_null(trk_raw_open(scratch_write("a", root, sizeof root), NULL, &error));
    expect_text(error.text, "a: this is a ROOT file");
    cr_assert_null(trk_raw_open(scratch_write("b", streamer, sizeof streamer), NULL, &error));
    expect_text(error.text, "streamer file");
    cr_assert_null(trk_raw_open(scratch_write("c", "PK\3\4....", 8), "tpc", &error));
    expect_text(error.text, "Unpack it first");
    record((struct trk_header){.type = TRK_TYPE_RESULTS}, (struct trk_event_record){.number = 1}, 1);
    cr_assert_null(open_file(NULL));
    expect_text(error.text, "holds results");
}

Test(raw_file, a_gzip_file_is_unpacked_and_one_cut_short_fails)
{
    record_whole(1);
    gzFile packed = gzopen(scratch_path("packed"), "wb");
    cr_assert(gzwrite(packed, bytes, size) == (int)size && gzclose(packed) == Z_OK);
    const struct trk_bytes whole = scratch_read("packed");
    for (size_t cut = 0; cut <= 1; cut++) {
        struct trk_raw_file *raw =
            trk_raw_open(scratch_write("file", whole.data, whole.size - cut), NULL, &error);
        expect_event(raw, 1, 1);
        expect_last(raw, cut ? TRK_READ_FAILED : TRK_READ_END);
    }
    expect_text(error.text, "gzip data are damaged or cut short");
}

Test(raw_file, a_recording_cut_anywhere_opens_up_to_its_last_whole_message)
{
    record_whole(1);
    const size_t whole = size;
    record_whole(2);
    cr_assert_not_null(freopen(scratch_path("warnings"), "w", stderr));
    const size_t cuts = size - whole - 1;
    while (--size > whole) {
        struct trk_raw_file *raw = open_file(NULL);
        expect_event(raw, 1, 1);
        expect_last(raw, TRK_READ_END);
    }
    cr_assert_eq(fflush(stderr), 0);
    cr_assert_eq(count_of(scratch_text("warnings"), "is cut short"), cuts);
}

Test(raw_file, a_corrupt_recording_fails_after_its_good_events)
{
    record_whole(1);
    const size_t offset = size;
    record_whole(2);
    bytes[offset + offsetof(struct trk_header, magic)] ^= 1;
    struct trk_raw_file *raw = open_file(NULL);
    expect_event(raw, 1, 1);
    expect_last(raw, TRK_READ_FAILED);
    expect_text(error.text, "file: at byte 168: not a trackd message");
    bytes[offsetof(struct trk_recording_header, version)] = 2;
    cr_assert_null(open_file(NULL));
    expect_text(error.text, "unknown recording version");
}

Test(raw_file, a_recording_names_its_pipeline)
{
    record((struct trk_header){.pipeline = TRK_PIPELINE_TPC}, (struct trk_event_record){.number = 1}, 1);
    record_whole(2);
    cr_assert_null(open_file("pixel"));
    expect_text(error.text, "for the tpc pipeline, not pixel");
    struct trk_raw_file *raw = open_file(NULL);
    cr_assert_str_eq(trk_raw_tools(raw)->name, "tpc");
    expect_event(raw, 1, 1);
    expect_last(raw, TRK_READ_FAILED);
    expect_text(error.text, "another pipeline");
}

Test(raw_file, raw_bin_becomes_sections_even_from_a_pipe)
{
    const uint32_t words[] = {0, 2, 1200, 8, 0xA, 0xB, 7, 0};
    const uint32_t second[] = {TRK_SECTION_FED_LIST, 8, 2, 0, 1200, 8,  7, 0,
                               TRK_SECTION_FED_DATA, 8, 1, 0, 0xA,  0xB};
    int ends[2];
    char path[64];
    cr_assert(pipe(ends) == 0 && write(ends[1], words, sizeof words) == sizeof words && close(ends[1]) == 0);
    (void)snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    struct trk_sample sample;
    cr_assert(trk_sample_load(&sample, path, NULL, NULL, 0, &error), "%s", error.text);
    cr_assert(sample.event_count == 2 && sample.events[1].record.number == 2);
    cr_assert_eq(sample.events[1].body.size, sizeof second);
    cr_assert_arr_eq(sample.events[1].body.data, second, sizeof second);
    trk_sample_free(&sample);
}

Test(raw_file, faults_of_raw_bin_are_named)
{
    static const struct {
        uint32_t words[4];
        size_t bytes;
        const char *fault;
    } files[] = {
        {{0, 1}, 6, "event 2: the file ends too soon"},
        {{1, 1200, 12}, 16, "fragment 1 of 1: FED 1200 has 12 bytes, which is not a multiple of 8"},
        {{1, 1200, 256 << 20}, 16, "should have 268435456 bytes, but the file ends too soon"},
        {{1, 1200, (256 << 20) + 8}, 16, "an event may have at most 256 MiB"},
        {{65536}, 4, "fragment 1 of 65536"},
        {{0, 65537}, 8, "it claims 65537 fragments"},
        {{65537}, 4, "this is no raw.bin"},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        struct trk_sample sample;
        cr_assert_not(trk_sample_load(&sample, scratch_write("file", files[i].words, files[i].bytes), NULL,
                                      NULL, 0, &error));
        expect_text(error.text, files[i].fault);
    }
}
