#include "tests/reco/tpc/fixture.h"

#include <stdlib.h>
#include <string.h>

#include "reco/tpc/pipeline.h"

struct trk_tpc_settings default_settings(void)
{
    struct trk_tpc_settings settings;
    trk_settings_defaults(trk_tpc_setting_table, &settings, sizeof settings);
    return settings;
}

struct rig rig_open(enum trk_backend_kind backend)
{
    struct trk_error error;
    struct trk_engine_options options = {
        .backend = backend, .streams = 1, .capacity = {RIG_EVENTS, RIG_INPUT_BYTES}};
    struct rig rig = {.engine = trk_engine_create(&trk_tpc_pipeline, &options, &error)};
    cr_assert(rig.engine, "%s", error.text);
    rig.batch = trk_batch_create(rig.engine, &error);
    cr_assert(rig.batch, "%s", error.text);
    rig_configure(&rig, NULL, NULL);
    return rig;
}

void rig_configure(struct rig *rig, const struct trk_tpc_settings *settings, const char *gains_path)
{
    struct trk_error error;
    trk_setup_destroy(rig->setup);
    rig->setup = trk_setup_create(&trk_tpc_pipeline, settings, gains_path, &error);
    cr_assert(rig->setup && trk_engine_load(rig->engine, rig->setup, &error), "%s", error.text);
}

void rig_close(struct rig *rig)
{
    trk_buffer_free(&rig->digits);
    trk_buffer_free(&rig->body);
    trk_batch_destroy(rig->batch);
    trk_setup_destroy(rig->setup);
    trk_engine_destroy(rig->engine);
}

void rig_add(struct rig *rig, uint32_t row, uint32_t pad, int32_t bin, float charge_adc)
{
    struct trk_tpc_digit digit = {bin, charge_adc, RIG_SECTOR * TRK_TPC_REGIONS, (uint8_t)row, (uint8_t)pad};
    if (!trk_buffer_append(&rig->digits, &digit, sizeof digit))
        cr_assert_fail("no memory");
}

void rig_add_section(struct rig *rig, uint32_t type, uint32_t record_bytes, uint64_t count,
                     const void *records)
{
    if (!trk_buffer_append_section(&rig->body, type, record_bytes, count, records))
        cr_assert_fail("no memory");
}

static int compare_places(const void *left, const void *right)
{
    const struct trk_tpc_digit *a = left;
    const struct trk_tpc_digit *b = right;
    return a->time_bin != b->time_bin ? a->time_bin - b->time_bin : (a->row - b->row) * 256 + a->pad - b->pad;
}

void rig_write(struct rig *rig, enum trk_tpc_format format)
{
    struct trk_error error;
    struct trk_tpc_digits digits = trk_tpc_digits_in(&rig->digits);
    if (format != TRK_TPC_DIGITS && digits.count > 0)
        qsort(rig->digits.data, digits.count, sizeof *digits.items, compare_places);
    rig->body.size = 0;
    cr_assert(trk_tpc_write_frame(&rig->body, RIG_FRAME, digits, format, &error), "%s", error.text);
}

const struct trk_batch_event *rig_run(struct rig *rig)
{
    struct trk_error error;
    rig->batch->event_count = 0;
    cr_assert(trk_batch_add(rig->batch, trk_buffer_bytes(&rig->body)));
    cr_assert(trk_engine_run(rig->engine, 0, rig->setup, rig->batch, &error), "%s", error.text);
    return &rig->batch->events[0];
}

struct trk_tpc_result rig_find(struct rig *rig, enum trk_tpc_format format)
{
    rig_write(rig, format);
    const struct trk_batch_event *event = rig_run(rig);
    cr_assert_eq(event->status, TRK_STATUS_OK, "status %u, cause %u", event->status, event->cause);
    return trk_tpc_result_of(event->products[0]);
}

void rig_expect_refusal(struct rig *rig, enum trk_status status, enum trk_tpc_cause cause, const char *words)
{
    const struct trk_batch_event *event = rig_run(rig);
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
