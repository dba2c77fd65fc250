/* Every decoder checks every length. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "tests/proto/golden.h"
#include "trackd/recording.h"

enum {
    FIRST_SECTION = sizeof(struct trk_header),
    EVENT_RECORD = FIRST_SECTION + sizeof(struct trk_section_header),
    SECOND_SECTION = EVENT_RECORD + sizeof(struct trk_event_record),
};

static struct trk_buffer golden;

static void free_golden(void)
{
    trk_buffer_free(&golden);
}

TestSuite(lengths, .fini = free_golden, .timeout = 60);

/* From an odd address, at the very end of an allocation, so that the sanitizers see any stray read. */
static enum trk_decode decode_with_patch(size_t size, size_t offset, uint64_t value, size_t value_bytes)
{
    uint8_t *block = malloc(size + 1);
    cr_assert_not_null(block);
    memcpy(block + 1, golden.data, size);
    if (offset + value_bytes <= size)
        memcpy(block + 1 + offset, &value, value_bytes);
    struct trk_header header;
    struct trk_bytes payload;
    enum trk_decode outcome = trk_message_decode((struct trk_bytes){block + 1, size}, &header, &payload);
    free(block);
    return outcome;
}

Test(lengths, each_fault_has_its_outcome)
{
    static const struct {
        size_t offset, bytes;
        uint64_t value;
        enum trk_decode outcome;
    } faults[] = {
        {0, 0, 0, TRK_DECODE_OK},
        {offsetof(struct trk_header, magic), 1, 'X', TRK_DECODE_BAD_MAGIC},
        {offsetof(struct trk_header, version), 2, 2, TRK_DECODE_BAD_VERSION},
        {offsetof(struct trk_header, header_bytes), 2, 56, TRK_DECODE_BAD_HEADER_LENGTH},
        {offsetof(struct trk_header, header_bytes), 2, 68, TRK_DECODE_BAD_HEADER_LENGTH},
        {offsetof(struct trk_header, header_bytes), 2, 4096, TRK_DECODE_BAD_HEADER_LENGTH},
        {offsetof(struct trk_header, payload_bytes), 8, 0, TRK_DECODE_BAD_PAYLOAD_LENGTH},
        {offsetof(struct trk_header, payload_bytes), 8, UINT64_MAX, TRK_DECODE_BAD_PAYLOAD_LENGTH},
        {FIRST_SECTION + 4, 4, 16, TRK_DECODE_BAD_EVENT},
        {FIRST_SECTION + 8, 8, 0, TRK_DECODE_BAD_EVENT},
        {FIRST_SECTION + 8, 8, 2, TRK_DECODE_BAD_EVENT},
        {EVENT_RECORD + offsetof(struct trk_event_record, part), 2, 1, TRK_DECODE_BAD_EVENT},
        {SECOND_SECTION + 4, 4, 0, TRK_DECODE_BAD_SECTION_LENGTH},
        {SECOND_SECTION + 4, 4, UINT32_MAX, TRK_DECODE_BAD_SECTION_LENGTH},
        {SECOND_SECTION + 8, 8, (1ULL << 61) + 2,
         TRK_DECODE_BAD_SECTION_LENGTH}, /* times 8 wraps round to 16 */
    };
    append_golden(&golden, "raw");
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        cr_expect_eq(decode_with_patch(golden.size, faults[i].offset, faults[i].value, faults[i].bytes),
                     faults[i].outcome, "fault %zu", i);
}

Test(lengths, a_message_may_only_end_between_sections)
{
    append_golden(&golden, "raw");
    for (size_t size = 0; size < golden.size; size++) {
        bool between = size == FIRST_SECTION || size == SECOND_SECTION || size == 136 || size == 176;
        cr_expect_neq(decode_with_patch(size, 0, 0, 0), TRK_DECODE_OK, "%zu bytes", size);
        enum trk_decode restated =
            decode_with_patch(size, offsetof(struct trk_header, payload_bytes), size - FIRST_SECTION, 8);
        cr_expect_eq(restated == TRK_DECODE_OK, between, "%zu bytes, restated", size);
    }
}

Test(lengths, a_writer_measures_what_does_not_fit_and_writes_none_of_it)
{
    uint8_t room[FIRST_SECTION + 24];
    const uint32_t records[3] = {1, 2, 3};
    memset(room, 0xAA, sizeof room);
    struct trk_writer writer = {room, FIRST_SECTION + 20, 0};
    trk_write_header(&writer, &(struct trk_header){.type = TRK_TYPE_RAW});
    trk_write_section(&writer, TRK_SECTION_MISSING_SOURCES, sizeof *records, 3, records);
    cr_assert_not(trk_finish_message(&writer));
    cr_assert_eq(writer.size, FIRST_SECTION + 32);
    cr_assert_eq(room[FIRST_SECTION + 20], 0xAA);
}

Test(lengths, a_recording_cut_anywhere_gives_its_whole_messages)
{
    append_golden(&golden, "recording");
    size_t header_end = golden.size;
    append_golden(&golden, "raw");
    size_t first_end = golden.size;
    append_golden(&golden, "extended");
    for (size_t size = 0; size <= golden.size; size++) {
        struct trk_bytes rest = {golden.data, size};
        struct trk_bytes message;
        struct trk_recording_header header;
        enum trk_recording_outcome outcome = trk_recording_open(&rest, &header);
        cr_assert_eq(outcome == TRK_RECORDING_OK, size >= header_end);
        if (outcome != TRK_RECORDING_OK)
            continue;
        int messages = 0;
        while ((outcome = trk_recording_next(&rest, &message)) == TRK_RECORDING_OK)
            messages++;
        bool between = size == header_end || size == first_end || size == golden.size;
        cr_assert_eq(messages, (size >= first_end) + (size == golden.size));
        cr_assert_eq(outcome, between ? TRK_RECORDING_END : TRK_RECORDING_CUT_SHORT);
    }
}
