#include <string.h>

#include "reco/base/random.h"
#include "reco/pixel/cms/conditions.h"
#include "reco/pixel/cms/fed_format.h"
#include "reco/pixel/detector/sensor.h"
#include "reco/pixel/simulation/packer.h"
#include "tests/support/backends.h"
#include "trackd/pixel.h"

TestSuite(formats, .timeout = 120);

static struct trk_conditions conditions;
static const struct trk_sensor sensor = {.pixels = {TRK_MODULE_ROWS, TRK_MODULE_COLUMNS},
                                         .has_big_pixels = true};

static uint16_t crc_bit_by_bit(uint16_t crc, uint64_t word)
{
    for (int bit = 63; bit >= 0; bit--)
        crc = (uint16_t)(crc << 1 ^ ((crc >> 15 ^ word >> bit) & 1 ? 0x8005 : 0));
    return crc;
}

Test(formats, crc_is_that_of_the_polynomial)
{
    const uint64_t words[] = {0x510000010004B000, 0x000000006C231940, 0xA000000300000000};
    uint16_t crc = TRK_FED_CRC_START;
    for (size_t i = 0; i < TRK_COUNT_OF(words); i++)
        crc = trk_fed_crc_add(crc, words[i]);
    cr_assert_eq(crc, 0x5CD9);

    struct trk_random random = trk_random_start(1, 0);
    for (int i = 0; i < 1000; i++) {
        const uint64_t word = trk_random_bits(&random);
        cr_assert_eq(trk_fed_crc_add(crc, word), crc_bit_by_bit(crc, word));
        crc = crc_bit_by_bit(crc, word);
    }
}

Test(formats, big_pixels_are_two_pitches_long)
{
    for (int axis = 0; axis < 2; axis++) {
        int big = 0;
        for (int i = 0; i < sensor.pixels[axis]; i++) {
            cr_assert_eq(trk_pixel_edge(&sensor, axis, i + 1) - trk_pixel_edge(&sensor, axis, i),
                         1 + trk_pixel_is_big(&sensor, axis, i));
            big += trk_pixel_is_big(&sensor, axis, i);
        }
        cr_assert_eq(big, axis == 0 ? 2 : 16);
        cr_assert_eq(trk_sensor_half_pitches(&sensor, axis), axis == 0 ? 81 : 216);
    }
}

Test(formats, packer_gives_genuine_words)
{
    static const struct {
        struct trk_fired_pixel pixel;
        struct trk_fed_word word;
    } examples[] = {
        {{22, 134, 6, 64}, {1200, 0x6C231940}},
        {{144, 100, 50, 40}, {1248, 0xBC392A28}},
        {{148, 99, 85, 255}, {1200, 0x3C5029FF}},
        {{1244, 16, 25, 37}, {1296, 0x650D8025}},
    };
    struct trk_error error;
    cr_assert(trk_conditions_read(&conditions, require_test_data("cms-open-data/conditions"), &error), "%s",
              error.text);
    struct trk_packer *packer = trk_packer_create(&conditions);
    for (size_t i = 0; i < TRK_COUNT_OF(examples); i++) {
        const struct trk_fed_word word = trk_packer_encode(packer, examples[i].pixel);
        cr_assert_eq(word.fed_id, examples[i].word.fed_id);
        cr_assert_eq(word.word, examples[i].word.word, "example %zu gives 0x%08X", i, word.word);
    }
    trk_packer_destroy(packer);
}

Test(formats, packer_frames_and_pads_fragments)
{
    struct trk_error error;
    struct trk_buffer body = {0};
    trk_conditions_ideal(&conditions);
    struct trk_packer *packer = trk_packer_create(&conditions);
    trk_packer_add_word(packer, (struct trk_fed_word){1200, 0x6C231940});
    cr_assert(trk_packer_finish(packer, 0x1000001, &body, &error));

    struct trk_section list, data;
    struct trk_fed_record first;
    uint64_t words[3];
    cr_assert(trk_find_section(trk_buffer_bytes(&body), TRK_SECTION_FED_LIST, &list));
    cr_assert(trk_find_section(trk_buffer_bytes(&body), TRK_SECTION_FED_DATA, &data));
    cr_assert(list.record_count == 108 && data.record_count == 2 * 108 + 1);
    trk_section_read(&list, 0, &first, sizeof first);
    cr_assert(first.fed_id == 1200 && first.bytes == sizeof words);
    memcpy(words, data.records, sizeof words);
    const uint64_t crc =
        crc_bit_by_bit(crc_bit_by_bit(crc_bit_by_bit(0xFFFF, words[0]), words[1]), 0xA000000300000000);
    cr_assert_eq(words[0], 0x500000010004B000);
    cr_assert_eq(words[1], 0x6C231940);
    cr_assert_eq(words[2], 0xA000000300000000 | crc << 16);
    trk_buffer_free(&body);
    trk_packer_destroy(packer);
}
