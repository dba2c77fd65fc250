/* Modules that are noisy in one event, or masked for good. */
#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(noise, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

/* Lone pixels in a lattice. */
static void fire_hits(uint32_t module, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        fire(module, i % 80 * 2, i / 80 * 3, BRIGHT);
}

static uint32_t noisy_modules_of(const struct event_result *result)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < result->counts.errors; i++)
        count += result->errors[i].type == TRK_FED_ERROR_NOISY_MODULE;
    return count;
}

static const uint32_t noisy[] = {B1 + 3, B1 + 4, B1 + 12, B2 + 3, B2 + 11, B3 + 3, DISK + 5};

static struct trk_bytes event_with_noise(void)
{
    fixture.random = trk_random_start(2, 0);
    shoot_vertex(0, 300, 2);
    for (size_t i = 0; i < TRK_COUNT_OF(noisy); i++)
        fire_hits(noisy[i], 9000);
    return packed_event();
}

TestOnBothBackends(noise, costs_no_more_than_masking_its_modules_and_is_reported)
{
    fixture.settings.limits.tracking_hits = 5000;
    fixture_start(backend);
    const struct trk_bytes body = event_with_noise();
    const struct event_result result = *run_batch(&body, 1);
    cr_assert(result.status == TRK_STATUS_OK && result.counts.hits > 60000);
    cr_assert_eq(noisy_modules_of(&result), TRK_COUNT_OF(noisy));
    for (size_t i = 0; i < TRK_COUNT_OF(noisy); i++) {
        cr_expect(result.errors[i].word >> 32 == noisy[i] && (uint32_t)result.errors[i].word > 8000);
        fixture.settings.masked_modules[fixture.settings.masked_module_count++] = noisy[i];
    }
    fixture_reload();
    const struct event_result masked = run_ok(body);
    cr_assert(masked.counts.errors == 0 && masked.counts.masked_pixels >= 63000);
    cr_assert_gt(masked.counts.tracks, 270);
    cr_assert_eq(result.counts.tracks, masked.counts.tracks);
}

TestOnBothBackends(noise, is_judged_against_the_rest_of_the_layer)
{
    fixture_start(backend);
    const struct {
        uint32_t hits, others, step, expected;
    } cases[] = {{199, 0, 1, 0}, {200, 0, 1, 1}, {800, 100, 1, 0}, {1200, 100, 1, 1}, {600, 300, 5, 0}};
    for (size_t i = 0; i < TRK_COUNT_OF(cases); i++) {
        fire_hits(B1, cases[i].hits);
        for (uint32_t module = B1 + 1; module < B2; module += cases[i].step)
            fire_hits(module, cases[i].others);
        const struct event_result result = run_ok(packed_event());
        cr_expect_eq(noisy_modules_of(&result), cases[i].expected, "case %zu", i);
    }
}
