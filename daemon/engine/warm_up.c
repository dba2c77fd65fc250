/* Before data taking, runs built-in events on every stream and compares the results with the CPU's. */
#include <string.h>

#include "daemon/engine/internal.h"

enum {
    WARM_UP_EVENTS = 4
};

static bool fill(const struct trk_setup *setup, struct trk_batch *batch, struct trk_batch *expected,
                 struct trk_error *error)
{
    struct trk_buffer body = {0};
    bool ok = true;
    for (uint32_t seed = 1; ok && seed <= WARM_UP_EVENTS; seed++) {
        body.size = 0;
        ok = setup->pipeline->methods->warm_up_event(setup->parameters, seed, &body, error);
        if (ok && trk_batch_add(batch, trk_buffer_bytes(&body)))
            trk_batch_add(expected, trk_buffer_bytes(&body));
        if (ok && batch->event_count == 0)
            ok = trk_fail(error, "a batch is too small for the warm-up event of %zu bytes", body.size);
    }
    trk_buffer_free(&body);
    return ok;
}

static bool same_results(const struct trk_batch *batch, const struct trk_batch *expected)
{
    for (uint32_t i = 0; i < batch->event_count; i++)
        for (uint32_t product = 0; product < TRK_MAX_PRODUCTS; product++) {
            struct trk_bytes a = batch->events[i].products[product];
            struct trk_bytes b = expected->events[i].products[product];
            if (a.size != b.size || (a.size > 0 && memcmp(a.data, b.data, a.size) != 0))
                return false;
        }
    return true;
}

bool trk_engine_warm_up(struct trk_engine *engine, const struct trk_setup *setup, struct trk_error *error)
{
    struct trk_engine_options options = engine->options;
    options.backend = TRK_BACKEND_CPU;
    options.streams = 1;
    struct trk_run_context cpu_context = setup->context;
    cpu_context.loaded = NULL;

    struct trk_engine *cpu = trk_engine_create(engine->pipeline, &options, error);
    struct trk_batch *expected = cpu ? trk_batch_create(cpu, error) : NULL;
    struct trk_batch *batch = expected ? trk_batch_create(engine, error) : NULL;
    bool ok = batch && fill(setup, batch, expected, error) &&
              trk_engine_run_unmonitored(cpu, 0, &cpu_context, expected, error);
    for (uint32_t stream = 0; ok && stream < engine->options.streams; stream++) {
        ok = trk_engine_run_unmonitored(engine, stream, &setup->context, batch, error);
        if (ok && !same_results(batch, expected))
            ok = trk_fail(error, "the warm-up results of stream %u (%s) differ from the CPU's", stream,
                          engine->description);
    }
    trk_batch_destroy(batch);
    trk_batch_destroy(expected);
    trk_engine_destroy(cpu);
    return ok;
}
