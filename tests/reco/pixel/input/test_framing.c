/* Events and fragments whose framing is empty, odd or broken. */
#include <string.h>

#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(framing, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static struct fragment one_pixel(uint32_t module)
{
    const struct trk_fed_word word = word_for(module, 10, 20, BRIGHT);
    return framed(word.fed_id, &word.word, 1);
}

/* Beside a good fragment of another FED, which must not suffer. */
static struct event_result run_with_neighbour(struct fragment fragment)
{
    const struct fragment both[] = {fragment, one_pixel(DISK)};
    const struct event_result result = run_ok(event_of(both, 2));
    cr_assert(result.counts.hits > 0 && result.hits[result.counts.hits - 1].module == DISK);
    return result;
}

static void expect_fragment_error(struct fragment fragment, uint32_t type, uint64_t word, bool still_read)
{
    const struct event_result result = run_with_neighbour(fragment);
    cr_assert_eq(result.counts.errors, 1, "%u errors instead of one of type %u", result.counts.errors, type);
    cr_assert_eq(result.errors[0].type, type, "type %u instead of %u", result.errors[0].type, type);
    cr_assert_eq(result.errors[0].fed_id, fragment.fed_id);
    cr_assert_eq(result.errors[0].det_id, TRK_NO_DET_ID);
    cr_assert(word == 0 || result.errors[0].word == word);
    cr_assert_eq(result.counts.hits, 1U + still_read);
}

static void expect_read_cleanly(struct fragment fragment)
{
    const struct event_result result = run_with_neighbour(fragment);
    cr_assert(result.counts.hits == 2 && result.counts.errors == 0);
}

TestOnBothBackends(framing, empty_events_give_empty_results)
{
    fixture_start(backend);
    const struct fragment no_bytes = {.fed_id = 1200};
    const struct trk_bytes bodies[] = {{0}, event_of(NULL, 0), event_of(&no_bytes, 1), packed_event()};
    for (size_t i = 0; i < TRK_COUNT_OF(bodies); i++) {
        const struct trk_pixel_counts counts = run_ok(bodies[i]).counts;
        cr_assert_eq(counts.pixels + counts.errors + counts.hits + counts.tracks + counts.vertices, 0);
    }
}

TestOnBothBackends(framing, foreign_feds_are_counted_and_not_read)
{
    fixture_start(backend);
    const uint32_t ids[] = {0, 40, 1199, 1210, 1349, 1350, 4096, 0x10000 + 1200, UINT32_MAX};
    for (size_t i = 0; i < TRK_COUNT_OF(ids); i++) {
        const uint32_t word = word_for(B1, 10, 20, BRIGHT).word;
        const struct event_result result = run_with_neighbour(framed(ids[i], &word, 1));
        cr_assert(result.counts.hits == 1 && result.counts.ignored_fragments == 1 &&
                      result.counts.errors == 0,
                  "FED %u", ids[i]);
    }
}

TestOnBothBackends(framing, a_wrong_source_id_is_error_32)
{
    fixture_start(backend);
    struct fragment fragment = one_pixel(B1);
    fragment.words[0] = trk_fed_header(fragment.fed_id + 1, 1);
    expect_fragment_error(fragment, 32, fragment.words[0], true);
}

TestOnBothBackends(framing, a_first_word_without_its_marker_is_the_only_header)
{
    fixture_start(backend);
    struct fragment fragment = one_pixel(B1);
    fragment.words[0] = (fragment.words[0] & UINT64_MAX >> 4) | TRK_FED_MORE_BIT;
    expect_read_cleanly(fragment);
}

TestOnBothBackends(framing, a_trailer_without_its_marker_is_error_33)
{
    fixture_start(backend);
    struct fragment fragment = one_pixel(B1);
    fragment.words[2] ^= 1ULL << 60;
    expect_fragment_error(fragment, 33, fragment.words[2], true);
}

TestOnBothBackends(framing, a_wrong_length_is_error_34)
{
    fixture_start(backend);
    struct fragment fragment = one_pixel(B1);
    fragment.words[2] = trk_fed_trailer(TRK_FED_24_BITS, 0);
    expect_fragment_error(fragment, 34, fragment.words[2], true);
}

TestOnBothBackends(framing, the_crc_modified_bit_drops_the_fragment)
{
    fixture_start(backend);
    struct fragment fragment = one_pixel(B1);
    fragment.words[2] |= TRK_FED_CRC_MODIFIED_BIT;
    expect_fragment_error(fragment, 39, fragment.words[2], false);
}

TestOnBothBackends(framing, the_crc_is_not_checked_by_default)
{
    fixture_start(backend);
    struct fragment fragment = one_pixel(B1);
    fragment.words[2] ^= 1U << 16;
    expect_read_cleanly(fragment);
}

TestOnBothBackends(framing, a_checked_crc_catches_any_flipped_bit)
{
    fixture.settings.unpacking.check_crc = true;
    fixture_start(backend);
    size_t count = 0;
    const struct trk_bytes body = simulated_event(10, 1);
    struct fragment *fragments = fragments_of(body, &count);
    cr_assert_eq(run_ok(body).counts.errors, 0);
    for (size_t i = 0; i < count; i++)
        fragments[i].words[1 + trk_random_below(&fixture.random, fragments[i].count - 2)] ^= 1ULL
                                                                                             << (16 + i % 16);
    const struct event_result result = run_ok(event_of(fragments, count));
    cr_assert(result.counts.pixels == 0 && result.counts.errors == count);
    for (size_t i = 0; i < count; i++)
        cr_assert(result.errors[i].type == 39 && result.errors[i].fed_id == fragments[i].fed_id);
}

TestOnBothBackends(framing, the_receivers_flags_are_no_part_of_the_crc)
{
    fixture.settings.unpacking.check_crc = true;
    fixture_start(backend);
    struct fragment fragment = one_pixel(B1);
    fragment.words[2] |= 3U << 14;
    expect_read_cleanly(fragment);
}

TestOnBothBackends(framing, a_fed_of_another_trigger_is_error_43)
{
    fixture_start(backend);
    size_t count = 0;
    struct fragment *fragments = fragments_of(simulated_event(3, 0xFFFFFF), &count);
    for (size_t ahead = 1; ahead < count; ahead++) {
        fragments[ahead - 1].words[0] = trk_fed_header(fragments[ahead - 1].fed_id, 0);
        const struct event_result result = run_ok(event_of(fragments, count));
        const bool ahead_wins = 2 * ahead >= count; /* the lower number wins a tie */
        cr_assert_eq(result.counts.errors, ahead_wins ? count - ahead : ahead);
        const struct fragment *first = &fragments[ahead_wins ? ahead : 0];
        cr_assert(result.errors->type == 43 && result.errors->fed_id == first->fed_id &&
                  result.errors->word == first->words[0]);
    }
}

TestOnBothBackends(framing, an_event_of_unknown_feds_alone_is_malformed)
{
    fixture_start(backend);
    const struct fragment fragments[] = {framed(3, NULL, 0), framed(4, NULL, 0)};
    const struct event_result result = run_body(event_of(fragments, 2));
    cr_assert(result.status == TRK_STATUS_MALFORMED && result.cause == TRK_MALFORMED_NO_KNOWN_FED);
    cr_assert_eq(result.counts.ignored_fragments, 2);
}

TestOnBothBackends(framing, several_headers_and_trailers_are_not_payload)
{
    fixture_start(backend);
    const struct fragment plain = one_pixel(B1);
    uint64_t words[] = {plain.words[0] | TRK_FED_MORE_BIT, plain.words[0], plain.words[1],
                        trk_fed_trailer(5, 0), trk_fed_trailer(5, 0) | TRK_FED_MORE_BIT};
    expect_read_cleanly((struct fragment){plain.fed_id, TRK_COUNT_OF(words), words});
}

TestOnBothBackends(framing, no_room_for_header_and_trailer_is_error_41)
{
    fixture_start(backend);
    const uint64_t header = trk_fed_header(1200, 1);
    const uint64_t more = TRK_FED_MORE_BIT;
    uint64_t lone[] = {header};
    uint64_t all_headers[] = {header | more, trk_fed_trailer(2, 0)};
    uint64_t all_trailers[] = {header, trk_fed_trailer(2, 0) | more};
    uint64_t intersection[] = {header | more, header | more, trk_fed_trailer(4, 0) | more,
                               trk_fed_trailer(4, 0) | more};
    expect_fragment_error((struct fragment){1200, 1, lone}, 41, 0, false);
    expect_fragment_error((struct fragment){1200, 2, all_headers}, 41, 0, false);
    expect_fragment_error((struct fragment){1200, 2, all_trailers}, 41, 0, false);
    expect_fragment_error((struct fragment){1200, 4, intersection}, 41, 0, false);
}

TestOnBothBackends(framing, filler_is_skipped_wherever_it_stands)
{
    fixture_start(backend);
    const struct trk_fed_word pixel = word_for(B1, 10, 20, BRIGHT);
    const uint32_t payload[] = {0, 0, 0, pixel.word, 0, 0};
    expect_read_cleanly(framed(pixel.fed_id, payload, TRK_COUNT_OF(payload)));
}

TestOnBothBackends(framing, every_copy_of_a_repeated_fed_is_dropped)
{
    fixture_start(backend);
    const uint32_t other = word_for(B1, 50, 50, BRIGHT).word;
    const struct fragment first = one_pixel(B1);
    const struct fragment second = framed(first.fed_id, &other, 1);
    const struct fragment one_way[] = {first, one_pixel(DISK), second};
    const struct fragment other_way[] = {second, first, one_pixel(DISK)};
    const struct event_result a = run_ok(event_of(one_way, 3));
    const struct event_result b = run_ok(event_of(other_way, 3));
    cr_assert(a.counts.hits == 1 && a.hits[0].module == DISK && a.counts.errors > 0);
    for (uint32_t i = 0; i < a.counts.errors; i++)
        cr_assert(a.errors[i].type == 42 && a.errors[i].fed_id == first.fed_id);
    expect_same_bytes(&a, &b);
}

TestOnBothBackends(framing, an_empty_copy_of_a_fed_is_no_repeat)
{
    fixture_start(backend);
    const struct fragment full = one_pixel(B1);
    const struct fragment copies[] = {{.fed_id = full.fed_id}, full, {.fed_id = full.fed_id}};
    const struct event_result result = run_ok(event_of(copies, 3));
    cr_assert(result.counts.hits == 1 && result.counts.errors == 0);
}

static uint16_t status_with(struct trk_bytes good, size_t offset, uint32_t value)
{
    uint8_t *data = memcpy(fixture_allocate(good.size, 1), good.data, good.size);
    memcpy(data + offset, &value, sizeof value);
    return run_body((struct trk_bytes){data, good.size}).status;
}

TestOnBothBackends(framing, sections_that_contradict_each_other_are_malformed)
{
    fixture_start(backend);
    const struct fragment fragment = one_pixel(B1);
    const struct trk_bytes good = event_of(&fragment, 1);
    const size_t list = 0;
    const size_t size = sizeof(struct trk_section_header) + offsetof(struct trk_fed_record, bytes);
    const size_t data = sizeof(struct trk_section_header) + sizeof(struct trk_fed_record);
    const size_t count = offsetof(struct trk_section_header, record_count);
    cr_assert_eq(status_with(good, size, 24), TRK_STATUS_OK);
    cr_assert_eq(status_with(good, size, 16), TRK_STATUS_MALFORMED);
    cr_assert_eq(status_with(good, size, 20), TRK_STATUS_MALFORMED);
    cr_assert_eq(status_with(good, size, 32), TRK_STATUS_MALFORMED);
    cr_assert_eq(status_with(good, size, UINT32_MAX - 7), TRK_STATUS_MALFORMED);
    cr_assert_eq(status_with(good, list, 0x1FF), TRK_STATUS_MALFORMED, "data without a list");
    cr_assert_eq(status_with(good, data, 0x1FF), TRK_STATUS_MALFORMED, "a list without data");
    cr_assert_eq(status_with(good, list + count, 1000), TRK_STATUS_MALFORMED);
    cr_assert_eq(status_with(good, data + count, 4), TRK_STATUS_MALFORMED);
    cr_assert_eq(run_ok(good).counts.hits, 1);
}
