/* Error records, as CMSSW gives them. */
#include <string.h>

#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(error_words, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

enum {
    FED = 1200,
    SKIPPED = 0, /* no record */
    UNUSED_LINK = 48,
};

/* The ideal cabling puts several modules on this FED, and leaves its last link free. */
static uint32_t det_id_on(uint32_t link, uint32_t roc)
{
    const struct trk_roc *chip = &fixture.conditions.feds[FED - TRK_FIRST_FED].rocs[link - 1][roc - 1];
    return chip->flags ? fixture.conditions.modules[chip->module].det_id : TRK_NO_DET_ID;
}

/* The first link of a module in this layer. */
static uint32_t link_in_layer(uint32_t layer)
{
    uint32_t link = 0;
    while (
        fixture.conditions.modules[fixture.conditions.feds[FED - TRK_FIRST_FED].rocs[link][0].module].layer !=
        layer)
        cr_assert_lt(++link, TRK_LINKS_PER_FED);
    return link + 1;
}

static struct event_result run_words(const uint32_t *words, size_t count)
{
    const struct fragment fragment = framed(FED, words, count);
    return run_ok(event_of(&fragment, 1));
}

static void expect_record(uint32_t word, uint32_t type, uint32_t det_id)
{
    const struct event_result result = run_words(&word, 1);
    cr_assert_eq(result.counts.pixels + result.counts.masked_pixels, 0, "0x%08X became a pixel", word);
    cr_assert_eq(result.counts.errors, type != SKIPPED, "0x%08X gave %u errors", word, result.counts.errors);
    const struct trk_fed_error expected = {word, det_id, FED, (uint16_t)type};
    cr_assert(type == SKIPPED || memcmp(result.errors, &expected, sizeof expected) == 0,
              "0x%08X gave type %u on 0x%08X, not %u on 0x%08X", word, result.errors[0].type,
              result.errors[0].det_id, type, det_id);
}

TestOnBothBackends(error_words, each_type_goes_to_the_module_on_its_link)
{
    fixture_start(backend);
    for (uint32_t layer = 0; layer < TRK_CMS_BARREL_LAYERS; layer++) {
        const uint32_t link = link_in_layer(layer);
        const uint32_t module = det_id_on(link, 1);
        expect_record(trk_word(link, 25, 0), 25, module);
        expect_record(trk_word(link, 26, 0), SKIPPED, 0);
        expect_record(trk_word(link, 27, 0), SKIPPED, 0);
        expect_record(trk_word(link, 28, 0x41), 28, module);
        expect_record(trk_word(link, 29, 1U << 20 | 0x703), 29, module);
        expect_record(trk_word(link, 29, 0x703), SKIPPED, 0);
        expect_record(trk_word(link, 31, 0x17), 31, module);
    }
}

TestOnBothBackends(error_words, a_tbm_trailer_error_goes_by_its_state)
{
    fixture_start(backend);
    const uint32_t link = link_in_layer(2);
    const uint32_t types[16] = {[1] = 40, [8] = 30};
    for (uint32_t state = 0; state < 16; state++)
        expect_record(trk_word(link, 30, state << 8 | 0x81), types[state], det_id_on(link, 1));
}

TestOnBothBackends(error_words, a_link_with_no_module_has_no_det_id)
{
    fixture_start(backend);
    cr_assert_eq(det_id_on(UNUSED_LINK, 1), TRK_NO_DET_ID);
    const uint32_t links[] = {0, UNUSED_LINK, 49, 63};
    for (size_t i = 0; i < TRK_COUNT_OF(links); i++) {
        expect_record(trk_word(links[i], 25, 0), SKIPPED, 0);
        expect_record(trk_word(links[i], 26, 0), SKIPPED, 0);
        expect_record(trk_word(links[i], 27, 0), SKIPPED, 0);
        expect_record(trk_word(links[i], 31, 0), 31, TRK_NO_DET_ID);
    }
}

TestOnBothBackends(error_words, a_time_out_is_one_record_for_its_two_words)
{
    fixture_start(backend);
    const uint32_t link = link_in_layer(3);
    const uint32_t words[] = {trk_word(link, 29, 1U << 20 | 0x101), trk_word(link, 29, 0x101)};
    const struct event_result result = run_words(words, 2);
    cr_assert(result.counts.errors == 1 && result.errors[0].word == words[0]);
    cr_assert_eq(result.errors[0].det_id, det_id_on(link, 1));
}

#define GOOD_PLACE (5U << 16 | 40U << 8 | BRIGHT) /* valid in both encodings */

TestOnBothBackends(error_words, an_invalid_link_is_error_35)
{
    fixture_start(backend);
    expect_record(trk_word(0, 1, GOOD_PLACE), 35, TRK_NO_DET_ID);
    for (uint32_t link = TRK_LINKS_PER_FED + 1; link < 64; link++)
        expect_record(trk_word(link, 1, GOOD_PLACE), 35, TRK_NO_DET_ID);
}

TestOnBothBackends(error_words, a_roc_beyond_its_link_is_error_36)
{
    fixture_start(backend);
    expect_record(trk_word(UNUSED_LINK, 1, GOOD_PLACE), 36, TRK_NO_DET_ID);
    const uint32_t rocs_per_link[] = {2, 4, 8};
    for (uint32_t layer = 0; layer < TRK_COUNT_OF(rocs_per_link); layer++) {
        const uint32_t link = link_in_layer(layer) + (layer == 2); /* there, the module's last link */
        const uint32_t last_good = trk_word(link, rocs_per_link[layer], GOOD_PLACE);
        cr_assert_eq(run_words(&last_good, 1).counts.hits, 1);
        expect_record(trk_word(link, 0, GOOD_PLACE), 36, det_id_on(link, 1));
        for (uint32_t roc = rocs_per_link[layer] + 1; roc < 25; roc++)
            expect_record(trk_word(link, roc, GOOD_PLACE), 36, det_id_on(link, 1));
    }
}

TestOnBothBackends(error_words, an_address_beyond_the_chip_is_error_37)
{
    fixture_start(backend);
    const uint32_t inner = link_in_layer(0);
    const uint32_t outer = link_in_layer(2);
    expect_record(trk_word(inner, 2, 52U << 15 | BRIGHT), 37, det_id_on(inner, 2));
    expect_record(trk_word(inner, 2, 80U << 8 | BRIGHT), 37, det_id_on(inner, 2));
    expect_record(trk_word(outer, 8, 26U << 16 | 2U << 8 | BRIGHT), 37, det_id_on(outer, 8));
    expect_record(trk_word(outer, 8, 1U << 8 | BRIGHT), 37, det_id_on(outer, 8));
    expect_record(trk_word(outer, 8, 162U << 8 | BRIGHT), 37, det_id_on(outer, 8));
    const uint32_t last_valid[] = {trk_word(inner, 2, 51U << 15 | 79U << 8 | BRIGHT),
                                   trk_word(outer, 8, 25U << 16 | 161U << 8 | BRIGHT),
                                   trk_word(outer, 8, 2U << 8 | BRIGHT)};
    const struct event_result result = run_words(last_valid, 3);
    cr_assert(result.counts.hits == 3 && result.counts.errors == 0);
}

TestOnBothBackends(error_words, none_is_carried_to_the_next_event)
{
    fixture_start(backend);
    const uint32_t pixel = trk_word(1, 1, GOOD_PLACE);
    const uint32_t faulty[] = {trk_word(1, 31, 0), trk_word(2, 28, 1), pixel};
    const struct event_result first = run_words(&pixel, 1);
    cr_assert_eq(first.counts.errors, 0);
    cr_assert_eq(run_words(faulty, 3).counts.errors, 2);
    const struct event_result third = run_words(&pixel, 1);
    expect_same_bytes(&first, &third);
}

TestOnBothBackends(error_words, a_flood_is_kept_whole_and_sorted)
{
    enum {
        COUNT = 50000
    };
    const uint32_t types[] = {28, 31};
    fixture_start(backend);
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint32_t fed_id = FED + trk_random_below(&fixture.random, 3);
        const uint32_t detail = trk_random_below(&fixture.random, 256);
        trk_packer_add_word(fixture.packer,
                            (struct trk_fed_word){fed_id, trk_word(1 + i % 9, types[i % 2], detail)});
    }
    const struct event_result result = run_ok(packed_event());
    cr_assert_eq(result.counts.errors, COUNT);
    for (uint64_t i = 0, last = 0; i < COUNT; i++) {
        const struct trk_fed_error *error = &result.errors[i];
        const uint64_t key = (uint64_t)error->fed_id << 48 | (uint64_t)error->type << 32 | error->word;
        if (key < last)
            cr_assert_fail("record %u is out of order", (unsigned)i);
        last = key;
    }
}
