/* The engine interface, with the pixel pipeline behind it. */
#include <pthread.h>
#include <string.h>

#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(engine, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static struct trk_error error;

static const struct trk_pipeline *pixel(void)
{
    return trk_pipeline_named("pixel");
}

Test(engine, pipelines_are_found_by_name_and_by_wire_id)
{
    for (const struct trk_pipeline *const *pipeline = trk_pipelines; *pipeline; pipeline++)
        cr_assert(trk_pipeline_named((*pipeline)->name) == *pipeline &&
                  trk_pipeline_with_id((*pipeline)->wire_id) == *pipeline);
    cr_assert(trk_pipelines[0] == pixel() && !trk_pipeline_named("strips") && !trk_pipeline_with_id(0));
}

Test(engine, a_plan_fills_in_defaults_without_a_gpu)
{
    struct trk_engine_memory memory;
    struct trk_engine_options options = {.backend = TRK_BACKEND_CUDA, .products = ~1U};
    cr_assert(trk_engine_plan(pixel(), &options, &memory, &error), "%s", error.text);
    cr_assert(options.streams == pixel()->default_streams &&
              options.capacity.events == pixel()->default_capacity.events &&
              options.capacity.input_bytes == pixel()->default_capacity.input_bytes);
    cr_assert_eq(options.products, 7);
    cr_assert(memory.host_bytes_per_batch >= options.capacity.input_bytes &&
              memory.host_bytes_per_stream > 0);
}

static void expect_refused(struct trk_engine_options options, const char *reason)
{
    struct trk_engine_memory memory;
    cr_assert_null(trk_engine_create(pixel(), &options, &error));
    cr_assert_not_null(strstr(error.text, reason), "%s", error.text);
    cr_assert_not(trk_engine_plan(pixel(), &options, &memory, &error));
}

TestOnBothBackends(engine, a_batch_beyond_the_largest_is_refused)
{
    struct trk_engine_memory memory;
    struct trk_engine_options options = {
        .backend = backend, .streams = 1, .capacity = pixel()->largest_capacity};
    cr_assert(trk_engine_plan(pixel(), &options, &memory, &error), "%s", error.text);
    options.capacity.events++;
    expect_refused(options, "events, not");
    options.capacity.events--;
    options.capacity.input_bytes++;
    expect_refused(options, "bytes, not");
}

Test(engine, streams_that_do_not_fit_the_card_are_refused_with_the_number_that_would)
{
    require_gpu();
    cr_assert_null(trk_engine_create(
        pixel(), &(struct trk_engine_options){.backend = TRK_BACKEND_CUDA, .streams = 100000}, &error));
    cr_assert_not_null(strstr(error.text, "streams would"), "%s", error.text);
}

Test(engine, without_its_device_cuda_fails_and_auto_says_why_it_took_the_cpu)
{
    struct trk_engine_options options = {.backend = TRK_BACKEND_CUDA, .device = "999", .streams = 1};
    cr_assert_null(trk_engine_create(pixel(), &options, &error));
    const struct trk_error reason = error;
    options.backend = TRK_BACKEND_AUTO;
    fixture.engine = trk_engine_create(pixel(), &options, &error);
    cr_assert_not_null(fixture.engine, "%s", error.text);
    cr_assert_eq(trk_engine_effective_options(fixture.engine)->backend, TRK_BACKEND_CPU);
    cr_assert(strlen(reason.text) > 0 && strstr(trk_engine_description(fixture.engine), reason.text));
}

Test(engine, a_batch_is_full_by_events_or_by_bytes)
{
    static const uint8_t zeros[64];
    fixture.options.capacity = (struct trk_batch_capacity){3, sizeof zeros};
    fixture_start(TRK_BACKEND_CPU);
    cr_assert(trk_batch_add(fixture.batch, (struct trk_bytes){zeros, 32}));
    cr_assert_not(trk_batch_add(fixture.batch, (struct trk_bytes){zeros, 40}));
    cr_assert(trk_batch_add(fixture.batch, (struct trk_bytes){zeros, 32}));
    cr_assert(trk_batch_add(fixture.batch, (struct trk_bytes){NULL, 0}));
    cr_assert_not(trk_batch_add(fixture.batch, (struct trk_bytes){NULL, 0}));
    cr_assert_eq(fixture.batch->event_count, 3);
}

TestOnBothBackends(engine, a_run_makes_what_was_asked_for_and_leaves_the_input)
{
    fixture.options.products = 1U << 2;
    fixture.options.time_stages = true;
    fixture_start(backend);
    cr_assert(trk_engine_run(fixture.engine, 0, fixture.setup, fixture.batch, &error), "an empty batch: %s",
              error.text);
    const struct trk_bytes body = simulated_event(2, 1);
    cr_assert(trk_batch_add(fixture.batch, body) &&
              trk_engine_run(fixture.engine, 0, fixture.setup, fixture.batch, &error));
    const struct trk_bytes *products = fixture.batch->events[0].products;
    cr_assert(products[0].size > 0 && products[1].size == 0 && products[2].size > 0);
    cr_assert_arr_eq(fixture.batch->input, body.data, body.size);
    cr_assert(fixture.batch->stage_count > 1 && fixture.batch->busy_ns > 0);
}

static void expect_made_by(const struct event_result *outcome, const struct trk_setup *setup)
{
    const struct trk_result_record expected = trk_setup_result(setup, TRK_STATUS_OK);
    struct trk_section section;
    cr_assert(trk_find_section(outcome->products[0], TRK_SECTION_RESULT, &section));
    cr_assert_arr_eq(section.records, &expected, sizeof expected);
}

/* Keeps the fixture's setup alive, and gives the fixture a new one from its settings and conditions. */
static struct trk_setup *replace_setup(void)
{
    struct trk_setup *setup = fixture.setup;
    fixture.setup = NULL;
    fixture_reload();
    return setup;
}

TestOnBothBackends(engine, setups_may_change_from_batch_to_batch)
{
    struct trk_setup *setups[3];
    struct event_result first[3];
    fixture_start(backend);
    const struct trk_bytes body = simulated_event(5, 1);
    fixture.settings.min_hits = 4;
    setups[0] = replace_setup();
    fixture.conditions.beam.position_cm[2] += 1;
    setups[1] = replace_setup();
    setups[2] = fixture.setup;
    for (int i = 0; i < 6; i++) {
        fixture.setup = setups[i % 3];
        const struct event_result outcome = run_ok(body);
        expect_made_by(&outcome, fixture.setup);
        first[i % 3] = i < 3 ? outcome : first[i % 3];
        expect_same_bytes(&outcome, &first[i % 3]);
    }
    cr_assert_lt(first[1].counts.tracks, first[0].counts.tracks);
    cr_assert_float_eq(first[2].vertices[0].z_cm, first[1].vertices[0].z_cm - 1, 0.005);

    struct trk_result_record hashes[3];
    for (int i = 0; i < 3; i++)
        hashes[i] = trk_setup_result(setups[i], TRK_STATUS_OK);
    cr_assert(hashes[0].settings_hash != hashes[1].settings_hash &&
              hashes[1].settings_hash == hashes[2].settings_hash);
    cr_assert(hashes[0].conditions_hash == hashes[1].conditions_hash &&
              hashes[1].conditions_hash != hashes[2].conditions_hash);
    trk_setup_destroy(setups[0]);
    trk_setup_destroy(setups[1]);
}

struct driver {
    const struct trk_setup *setup;
    struct trk_batch *batch;
    bool ok;
};

static void *drive_stream_1(void *opaque)
{
    struct driver *driver = opaque;
    struct trk_error own_error;
    driver->ok = true;
    for (int i = 0; driver->ok && i < 20; i++)
        driver->ok = trk_engine_run(fixture.engine, 1, driver->setup, driver->batch, &own_error);
    return NULL;
}

TestOnBothBackends(engine, a_setup_is_loaded_and_used_while_another_stream_runs)
{
    fixture.options.streams = 2;
    fixture_start(backend);
    const struct trk_bytes body = simulated_event(10, 1);
    const struct event_result expected = run_ok(body);
    struct trk_setup *old_setup = fixture.setup;
    struct driver driver = {old_setup, trk_batch_create(fixture.engine, &error), false};
    pthread_t thread;
    cr_assert(driver.batch && trk_batch_add(driver.batch, body) &&
              pthread_create(&thread, NULL, drive_stream_1, &driver) == 0);
    fixture.settings.min_hits = 4;
    replace_setup();
    const struct event_result changed = run_ok(body);
    cr_assert(pthread_join(thread, NULL) == 0 && driver.ok);
    const struct event_result meanwhile = result_of(&driver.batch->events[0]);
    expect_same_bytes(&meanwhile, &expected);
    cr_assert_lt(changed.counts.tracks, expected.counts.tracks);
    trk_batch_destroy(driver.batch);
    trk_setup_destroy(old_setup);
}
