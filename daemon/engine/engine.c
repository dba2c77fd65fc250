/* Chooses a back end, opens its streams and runs batches on them. */
#include <assert.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/engine/internal.h"
#include "gpu/backends.h"
#include "reco/base/clock.h"

static uint32_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : 1;
}

static bool complete_options(const struct trk_pipeline *pipeline, struct trk_engine_options *options,
                             struct trk_error *error)
{
    bool on_cpu = options->backend == TRK_BACKEND_CPU;
    struct trk_batch_capacity *capacity = &options->capacity;
    if (options->streams == 0)
        options->streams = on_cpu ? usable_cores() : pipeline->default_streams;
    if (capacity->events == 0)
        capacity->events = on_cpu ? pipeline->methods->cpu_batch_events : pipeline->default_capacity.events;
    if (capacity->input_bytes == 0)
        capacity->input_bytes = pipeline->default_capacity.input_bytes;
    options->products = (options->products | 1U) & ((1U << pipeline->product_count) - 1);

    if (capacity->events > pipeline->largest_capacity.events)
        return trk_fail(error, "a batch of the %s pipeline holds at most %u events, not %u", pipeline->name,
                        pipeline->largest_capacity.events, capacity->events);
    if (capacity->input_bytes > pipeline->largest_capacity.input_bytes)
        return trk_fail(error, "a batch of the %s pipeline holds at most %" PRIu64 " bytes, not %" PRIu64,
                        pipeline->name, pipeline->largest_capacity.input_bytes, capacity->input_bytes);
    return true;
}

bool trk_engine_plan(const struct trk_pipeline *pipeline, struct trk_engine_options *options,
                     struct trk_engine_memory *memory, struct trk_error *error)
{
    const struct trk_backend *cuda = trk_cuda_backend(pipeline->wire_id);
    if (!cuda && options->backend == TRK_BACKEND_AUTO)
        options->backend = TRK_BACKEND_CPU;
    if (!complete_options(pipeline, options, error))
        return false;
    /* A build without CUDA can still check a GPU node's options, though not size its device memory. */
    const struct trk_backend *backend =
        cuda && options->backend != TRK_BACKEND_CPU ? cuda : pipeline->methods->cpu;
    uint64_t output_bytes = 0;
    *memory = (struct trk_engine_memory){0};
    backend->plan(options, memory, &output_bytes);
    memory->host_bytes_per_batch = options->capacity.input_bytes + output_bytes;
    return true;
}

static bool choose_backend(struct trk_engine *engine, struct trk_error *error)
{
    struct trk_engine_options *options = &engine->options;
    char *description = engine->description;
    const size_t room = sizeof engine->description;
    (void)snprintf(description, room, "cpu");
    if (options->backend != TRK_BACKEND_CPU) {
        engine->backend = trk_cuda_backend(engine->pipeline->wire_id);
        if (trk_device_open(&engine->device, options->device, error) &&
            (engine->backend ||
             trk_fail(error, "the %s pipeline has no CUDA back end", engine->pipeline->name))) {
            options->backend = TRK_BACKEND_CUDA;
            (void)snprintf(description, room, "cuda on %s", engine->device.description);
            return true;
        }
        if (options->backend == TRK_BACKEND_CUDA)
            return false;
        (void)snprintf(description, room, "cpu (%s)", error->text);
    }
    options->backend = TRK_BACKEND_CPU;
    engine->backend = engine->pipeline->methods->cpu;
    return true;
}

static bool check_device_memory(const struct trk_engine *engine, uint64_t stream_bytes,
                                struct trk_error *error)
{
    const uint64_t reserve_bytes = 64U << 20; /* for the conditions */
    uint64_t free_bytes = engine->device.free_bytes;
    uint32_t streams = engine->options.streams;
    if (stream_bytes == 0 || streams * stream_bytes + reserve_bytes <= free_bytes)
        return true;
    uint64_t fitting = free_bytes > reserve_bytes ? (free_bytes - reserve_bytes) / stream_bytes : 0;
    return trk_fail(error,
                    "%u streams of %" PRIu64 " MiB each do not fit the %" PRIu64 " MiB free on %s; %" PRIu64
                    " streams would",
                    streams, stream_bytes >> 20, free_bytes >> 20, engine->device.description, fitting);
}

static bool open_streams(struct trk_engine *engine, struct trk_error *error)
{
    struct trk_engine_memory memory = {0};
    engine->backend->plan(&engine->options, &memory, &engine->output_bytes);
    if (!check_device_memory(engine, memory.device_bytes_per_stream, error))
        return false;
    engine->streams = calloc(engine->options.streams, sizeof *engine->streams);
    engine->monitor = calloc(1, engine->pipeline->methods->monitor_bytes + 1);
    if (!engine->streams || !engine->monitor)
        return trk_fail(error, "no memory for the engine");
    for (uint32_t i = 0; i < engine->options.streams; i++) {
        engine->streams[i] = engine->backend->open_stream(&engine->options, error);
        if (!engine->streams[i])
            return false;
    }
    return true;
}

struct trk_engine *trk_engine_create(const struct trk_pipeline *pipeline,
                                     const struct trk_engine_options *options, struct trk_error *error)
{
    struct trk_engine *engine = trk_allocate(sizeof *engine, "the engine", error);
    if (!engine)
        return NULL;
    engine->pipeline = pipeline;
    engine->options = *options;
    pthread_mutex_init(&engine->monitor_lock, NULL);
    bool ok = choose_backend(engine, error) && complete_options(pipeline, &engine->options, error) &&
              open_streams(engine, error);
    engine->options.device = NULL; /* the caller's string need not outlive this call */
    if (ok)
        return engine;
    trk_engine_destroy(engine);
    return NULL;
}

void trk_engine_destroy(struct trk_engine *engine)
{
    if (!engine)
        return;
    struct trk_error ignored;
    if (engine->streams && trk_engine_use_device(engine, &ignored))
        for (uint32_t i = 0; i < engine->options.streams && engine->streams[i]; i++)
            engine->backend->close_stream(engine->streams[i]);
    free(engine->streams);
    free(engine->monitor);
    free(engine);
}

const struct trk_engine_options *trk_engine_effective_options(const struct trk_engine *engine)
{
    return &engine->options;
}

void *trk_engine_stream(const struct trk_engine *engine, uint32_t stream)
{
    return engine->streams[stream];
}

const char *trk_engine_description(const struct trk_engine *engine)
{
    return engine->description;
}

bool trk_engine_use_device(const struct trk_engine *engine, struct trk_error *error)
{
    return engine->options.backend != TRK_BACKEND_CUDA || trk_device_use(&engine->device, error);
}

bool trk_engine_run_unmonitored(struct trk_engine *engine, uint32_t stream,
                                const struct trk_run_context *context, struct trk_batch *batch,
                                struct trk_error *error)
{
    assert(stream < engine->options.streams && batch->event_count <= batch->capacity.events);
    uint64_t start_ns = trk_monotonic_ns();
    for (uint32_t i = 0; i < batch->event_count; i++) {
        struct trk_batch_event *event = &batch->events[i];
        assert(event->offset % TRK_WIRE_ALIGNMENT == 0 &&
               event->offset + event->bytes <= batch->capacity.input_bytes);
        event->status = event->cause = 0;
        memset(event->products, 0, sizeof event->products);
        trk_engine_fetch_segments(engine, batch, event);
        batch->store->overflow_buffers[i].size = 0;
    }
    memset(batch->store->monitor_counts, 0, engine->pipeline->methods->monitor_counts_bytes);
    batch->stage_count = 0;
    bool ok =
        batch->event_count == 0 || (trk_engine_use_device(engine, error) &&
                                    engine->backend->run(engine->streams[stream], context, batch, error));
    batch->busy_ns = trk_monotonic_ns() - start_ns;
    return ok;
}

bool trk_engine_run(struct trk_engine *engine, uint32_t stream, const struct trk_setup *setup,
                    struct trk_batch *batch, struct trk_error *error)
{
    assert(setup->engine == engine);
    if (!trk_engine_run_unmonitored(engine, stream, &setup->context, batch, error))
        return false;
    if (engine->pipeline->methods->observe) {
        pthread_mutex_lock(&engine->monitor_lock);
        engine->pipeline->methods->observe(engine->monitor, &setup->context, batch);
        pthread_mutex_unlock(&engine->monitor_lock);
    }
    return true;
}

void trk_engine_read_series(struct trk_engine *engine, uint32_t series, double *bins)
{
    assert(series < engine->pipeline->series_count);
    pthread_mutex_lock(&engine->monitor_lock);
    engine->pipeline->methods->read_series(engine->monitor, series, bins);
    pthread_mutex_unlock(&engine->monitor_lock);
}

void trk_engine_read_map(struct trk_engine *engine, struct trk_module_map *map)
{
    map->count = 0;
    pthread_mutex_lock(&engine->monitor_lock);
    if (engine->pipeline->methods->read_map)
        engine->pipeline->methods->read_map(engine->monitor, map);
    pthread_mutex_unlock(&engine->monitor_lock);
}

char *trk_engine_calibration(struct trk_engine *engine, struct trk_error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file) {
        trk_fail(error, "no memory for the calibration");
        return NULL;
    }
    pthread_mutex_lock(&engine->monitor_lock);
    const bool ok = engine->pipeline->methods->print_calibration
                        ? engine->pipeline->methods->print_calibration(engine->monitor, file, error)
                        : trk_fail(error, "the %s pipeline has nothing to calibrate", engine->pipeline->name);
    pthread_mutex_unlock(&engine->monitor_lock);
    if ((fclose(file) == 0 || trk_fail(error, "no memory for the calibration")) && ok)
        return text;
    free(text);
    return NULL;
}
