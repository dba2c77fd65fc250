/* The warm-up must pass on a sound engine, and catch a stream that computes wrongly. */
#include <string.h>

#include "reco/api/backend.h"
#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(warm_up, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static struct trk_error error;

static double sum_of_counters(void)
{
    const struct trk_pipeline *pixel = trk_pipeline_named("pixel");
    double sum = 0;
    for (uint32_t s = 0; s < pixel->series_count; s++) {
        double *bins = fixture_allocate(pixel->series[s].bins, sizeof *bins);
        trk_engine_read_series(fixture.engine, s, bins);
        for (uint32_t i = 0; pixel->series[s].kind != TRK_SERIES_GAUGE && i < pixel->series[s].bins; i++)
            sum += bins[i];
    }
    return sum;
}

TestOnBothBackends(warm_up, passes_unseen_by_the_monitor)
{
    fixture.options.streams = 2;
    fixture.options.capacity.events = 3; /* fewer than the warm-up has */
    fixture_start(backend);
    cr_assert(trk_engine_warm_up(fixture.engine, fixture.setup, &error), "%s", error.text);
    cr_assert_eq(sum_of_counters(), 0);
    run_ok(simulated_event(1, 1));
    cr_assert_gt(sum_of_counters(), 0);
}

Test(warm_up, says_when_a_batch_cannot_hold_its_event)
{
    fixture.options.capacity.input_bytes = 64;
    fixture_start(TRK_BACKEND_CPU);
    cr_assert_not(trk_engine_warm_up(fixture.engine, fixture.setup, &error));
    cr_assert_not_null(strstr(error.text, "a batch is too small"), "%s", error.text);
}

static const struct trk_backend *sound_backend;
static int runs_before_fault;

static bool run_with_a_flipped_bit(void *stream, const struct trk_run_context *context,
                                   struct trk_batch *batch, struct trk_error *run_error)
{
    const bool ok = sound_backend->run(stream, context, batch, run_error);
    if (ok && runs_before_fault-- == 0) {
        const struct trk_bytes hits = batch->events[batch->event_count - 1].products[1];
        ((uint8_t *)hits.data)[hits.size - 1] ^= 1U;
    }
    return ok;
}

Test(warm_up, names_the_stream_that_is_one_bit_off)
{
    struct trk_pipeline pipeline = *trk_pipeline_named("pixel");
    struct trk_pipeline_methods methods = *pipeline.methods;
    struct trk_backend faulty = *(sound_backend = methods.cpu);
    faulty.run = run_with_a_flipped_bit;
    methods.cpu = &faulty;
    pipeline.methods = &methods;
    runs_before_fault = 3; /* the reference, and streams 0 and 1 */

    fixture.options.backend = TRK_BACKEND_CPU;
    fixture.options.streams = 3;
    fixture.engine = trk_engine_create(&pipeline, &fixture.options, &error);
    fixture.setup = trk_setup_create(&pipeline, NULL, NULL, &error);
    cr_assert(fixture.engine && fixture.setup && trk_engine_load(fixture.engine, fixture.setup, &error), "%s",
              error.text);
    const bool passed = trk_engine_warm_up(fixture.engine, fixture.setup, &error);
    fixture_stop(); /* while the pipeline is alive */
    cr_assert_not(passed);
    cr_assert_str_eq(error.text, "the warm-up results of stream 2 (cpu) differ from the CPU's");
}
