/* No value that the configuration accepts may give an unsound result. */
#include <string.h>

#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(extreme_settings, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

/* False if the settings are refused as a whole, which is a fair answer too. */
static bool try_settings(struct trk_bytes body)
{
    struct trk_error error;
    struct trk_setup *usual = fixture.setup;
    struct trk_setup *changed =
        trk_setup_create(trk_pipeline_named("pixel"), &fixture.settings, NULL, &error);
    if (!changed)
        return false;
    cr_assert(trk_engine_load(fixture.engine, changed, &error), "%s", error.text);
    fixture.setup = changed;
    run_body(body);
    fixture.setup = usual;
    trk_setup_destroy(changed);
    return true;
}

/* Returns how many values ran. Of a list it changes the first item. */
static int try_extremes(const struct trk_setting *table, uint8_t *values, struct trk_bytes body)
{
    int tried = 0;
    for (const struct trk_setting *setting = table; setting->key; setting++) {
        uint8_t *field = values + setting->offset;
        if (setting->members)
            tried += try_extremes(setting->members, field, body);
        if (setting->type != TRK_SETTING_U32 && setting->type != TRK_SETTING_FLOAT)
            continue;
        uint32_t usual;
        memcpy(&usual, field, sizeof usual);
        for (int end = 0; end < 2; end++) {
            const double extreme = end ? setting->max : setting->min;
            if (setting->type == TRK_SETTING_U32)
                memcpy(field, &(uint32_t){(uint32_t)extreme}, sizeof usual);
            else
                memcpy(field, &(float){(float)extreme}, sizeof usual);
            tried += try_settings(body);
        }
        memcpy(field, &usual, sizeof usual);
    }
    return tried;
}

TestOnBothBackends(extreme_settings, each_number_at_both_ends_of_its_range)
{
    fixture_start(backend);
    for (int i = 0; i < 24; i++)
        shoot(i % 2, 1 + i, 0.2 * (i - 12), 0.02 * i, 1);
    const struct trk_bytes body = packed_event();
    cr_assert_gt(run_ok(body).counts.vertices, 0);
    cr_assert_gt(try_extremes(trk_pixel_setting_table, (uint8_t *)&fixture.settings, body), 60);
}
