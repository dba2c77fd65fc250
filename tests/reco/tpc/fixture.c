#include "tests/reco/tpc/fixture.h"

#include <stdlib.h>
#include <string.h>

#include "reco/tpc/pipeline.h"
#include "tests/support/scratch.h"

struct trk_tpc_settings default_settings(void)
{
    struct trk_tpc_settings settings;
    trk_settings_defaults(trk_tpc_setting_table, &settings, sizeof settings);
    return settings;
}

const struct trk_tpc_channel_map *fixture_map(void)
{
    static struct trk_tpc_channel_map map;
    if (map.pads[1] == 0)
        trk_tpc_simulated_channel_map(&map);
    return &map;
}

struct trk_tpc_settings settings_with_map(void)
{
    struct trk_tpc_settings settings = default_settings();
    snprintf(settings.channel_map, sizeof settings.channel_map, "%s", scratch_path("channel-map.csv"));
    FILE *file = fopen(settings.channel_map, "w");
    cr_assert(file);
    trk_tpc_channel_map_write(fixture_map(), file);
    cr_assert_eq(fclose(file), 0);
    return settings;
}

struct fixture fixture_open_with_map(enum trk_backend_kind backend)
{
    struct fixture fixture = fixture_open(backend);
    const struct trk_tpc_settings settings = settings_with_map();
    fixture_configure(&fixture, &settings, NULL);
    return fixture;
}

struct fixture fixture_open(enum trk_backend_kind backend)
{
    struct trk_error error;
    struct trk_engine_options options = {
        .backend = backend, .streams = 1, .capacity = {FIXTURE_EVENTS, FIXTURE_INPUT_BYTES}};
    struct fixture fixture = {.engine = trk_engine_create(&trk_tpc_pipeline, &options, &error)};
    cr_assert(fixture.engine, "%s", error.text);
    fixture.batch = trk_batch_create(fixture.engine, &error);
    cr_assert(fixture.batch, "%s", error.text);
    fixture_configure(&fixture, NULL, NULL);
    return fixture;
}

void fixture_configure(struct fixture *fixture, const struct trk_tpc_settings *settings,
                       const char *gains_path)
{
    struct trk_error error;
    trk_setup_destroy(fixture->setup);
    fixture->setup = trk_setup_create(&trk_tpc_pipeline, settings, gains_path, &error);
    cr_assert(fixture->setup && trk_engine_load(fixture->engine, fixture->setup, &error), "%s", error.text);
}

void fixture_close(struct fixture *fixture)
{
    trk_buffer_free(&fixture->digits);
    trk_buffer_free(&fixture->body);
    trk_batch_destroy(fixture->batch);
    trk_setup_destroy(fixture->setup);
    trk_engine_destroy(fixture->engine);
}

void fixture_add(struct fixture *fixture, uint32_t row, uint32_t pad, int32_t bin, float charge_adc)
{
    struct trk_tpc_digit digit = {bin, charge_adc, FIXTURE_SECTOR * TRK_TPC_REGIONS, (uint8_t)row,
                                  (uint8_t)pad};
    if (!trk_buffer_append(&fixture->digits, &digit, sizeof digit))
        cr_assert_fail("no memory");
}

void fixture_add_section(struct fixture *fixture, uint32_t type, uint32_t record_bytes, uint64_t count,
                         const void *records)
{
    if (!trk_buffer_append_section(&fixture->body, type, record_bytes, count, records))
        cr_assert_fail("no memory");
}

static int compare_places(const void *left, const void *right)
{
    const struct trk_tpc_digit *a = left;
    const struct trk_tpc_digit *b = right;
    return a->time_bin != b->time_bin ? a->time_bin - b->time_bin : (a->row - b->row) * 256 + a->pad - b->pad;
}

void fixture_write(struct fixture *fixture, enum trk_tpc_format format)
{
    struct trk_error error;
    struct trk_tpc_digits digits = trk_tpc_digits_in(&fixture->digits);
    if (format != TRK_TPC_DIGITS && digits.count > 0)
        qsort(fixture->digits.data, digits.count, sizeof *digits.items, compare_places);
    fixture->body.size = 0;
    cr_assert(trk_tpc_write_frame(&fixture->body, FIXTURE_FRAME, digits, format, fixture_map(), &error), "%s",
              error.text);
}

const struct trk_batch_event *fixture_run(struct fixture *fixture)
{
    struct trk_error error;
    fixture->batch->event_count = 0;
    cr_assert(trk_batch_add(fixture->batch, trk_buffer_bytes(&fixture->body)));
    cr_assert(trk_engine_run(fixture->engine, 0, fixture->setup, fixture->batch, &error), "%s", error.text);
    return &fixture->batch->events[0];
}

struct trk_tpc_result fixture_find(struct fixture *fixture, enum trk_tpc_format format)
{
    fixture_write(fixture, format);
    const struct trk_batch_event *event = fixture_run(fixture);
    cr_assert_eq(event->status, TRK_STATUS_OK, "status %u, cause %u", event->status, event->cause);
    return trk_tpc_result_of(event->products[0]);
}

void fixture_expect_refusal(struct fixture *fixture, enum trk_status status, enum trk_tpc_cause cause,
                            const char *words)
{
    const struct trk_batch_event *event = fixture_run(fixture);
    struct trk_section section;
    struct trk_result_record record;
    cr_assert(trk_find_section(event->products[0], TRK_SECTION_RESULT, &section) &&
              trk_section_read(&section, 0, &record, sizeof record));
    cr_expect(event->status == status && event->cause == cause, "status %u, cause %u; expected '%s'",
              event->status, event->cause, words);
    cr_expect(record.status == status && record.cause == cause);
    cr_expect(strstr(trk_tpc_pipeline.cause_text(record.status, record.cause), words), "%s", words);
    cr_expect_eq(trk_tpc_result_of(event->products[0]).clusters.record_count, 0);
}
