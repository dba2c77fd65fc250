/* Layer pairs that make no sense, and the example configurations. */
#include <stdio.h>
#include <string.h>

#include "daemon/config/config.h"
#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(settings, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

Test(settings, a_bad_layer_pair_is_refused_by_name)
{
    const char *const cases[][2] = {
        {"{inner: B2, outer: B1}", "B1 does not lie outside B2"},
        {"{inner: B3, outer: B3}", "B3 does not lie outside B3"},
        {"{inner: D1+, outer: B4}", "B4 does not lie outside D1+"},
        {"{inner: D1+, outer: D2-}", "D2- does not lie outside D1+"},
        {"{inner: D1-, outer: D2+}", "D2+ does not lie outside D1-"},
        {"{inner: B1, outer: B5}", "B5"},
        {"{inner: B1}", "outer"},
        {"{inner: B1, outer: B2, min_inner_z_cm: 1, max_inner_z_cm: 0}",
         "min_inner_z_cm is above max_inner_z_cm"},
        {"{inner: B1, outer: D1-}, {inner: B1, outer: D1-}", "the layer pair B1, D1- is there twice"},
    };
    for (size_t i = 0; i < TRK_COUNT_OF(cases); i++) {
        char text[200];
        struct trk_error error;
        const int size = snprintf(text, sizeof text, "pixel: {doublets: {layer_pairs: [%s]}}\n", cases[i][0]);
        struct trk_config *config =
            trk_config_parse("/f.yaml", (const uint8_t *)text, size, TRK_CONFIG_FOR_TOOL, &error);
        cr_assert_null(config ? trk_setup_create(config->pipeline, config->pipeline_settings, NULL, &error)
                              : NULL,
                       "%s", text);
        cr_expect(
            strstr(error.text, config ? "pixel.doublets.layer_pairs[0]" : "/f.yaml:1: pixel.doublets") &&
                strstr(error.text, cases[i][1]),
            "%s", error.text);
        free(config);
    }
}

Test(settings, a_setup_checks_layer_pairs_that_came_from_no_file)
{
    struct trk_error error;
    fixture.settings.doublets.layer_pairs[1] = fixture.settings.doublets.layer_pairs[0];
    cr_assert_null(trk_setup_create(trk_pipeline_named("pixel"), &fixture.settings, NULL, &error));
    cr_assert_str_eq(error.text, "the layer pair B1, B2 is there twice");
}

static void take_settings(const char *path)
{
    struct trk_error error;
    struct trk_config *config = trk_config_read(path, TRK_CONFIG_FOR_DAEMON, &error);
    cr_assert_not_null(config, "%s", error.text);
    fixture.settings = *(const struct trk_pixel_settings *)config->pipeline_settings;
    free(config);
    fixture_reload();
}

static uint32_t count_tracks(const struct event_result *result, enum trk_quality quality)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < result->counts.tracks; i++)
        count += result->tracks[i].quality == quality;
    return count;
}

TestOnBothBackends(settings, the_examples_select_what_they_say)
{
    fixture_start(backend);
    const struct trk_bytes body = simulated_event(30, 1);
    const struct event_result *usual = run_batch(&body, 1);
    cr_assert(count_tracks(usual, TRK_QUALITY_TIGHT) > 0 && count_tracks(usual, TRK_QUALITY_LOOSE) == 0);

    take_settings("config/quadruplets.yaml");
    cr_assert_eq(run_batch(&body, 1)->counts.tracks, count_tracks(usual, TRK_QUALITY_HIGH_PURITY));

    take_settings("config/peer-selection.yaml");
    cr_assert_eq(fixture.settings.doublets.layer_pair_count, 19);
    cr_assert_gt(count_tracks(run_batch(&body, 1), TRK_QUALITY_LOOSE), 0);
}
