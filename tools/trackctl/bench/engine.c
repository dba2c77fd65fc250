/* The engine alone, from host memory to host memory. Every run of a batch copies its events to the device,
 * computes them and copies the results back; nothing is kept from one run to the next. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "gpu/base/device.h"
#include "reco/base/clock.h"
#include "tools/trackctl/bench/bench.h"

enum {
    MAX_BATCHES_PER_STREAM = 16,
    MIB = 1 << 20,
    MAX_LATENCY_TRIALS = 20000,
    SEGMENT_GAP_BYTES = 104, /* as for a message's headers; it keeps the engine from joining the pieces */
};

struct totals {
    uint64_t batches, events, bytes, items, not_ok, busy_ns;
};

/* On a GPU a stream cycles through batches that were filled in advance, as the daemon's input threads would
 * fill them. On the CPU the copy is negligible, so one batch is refilled for every run. */
struct stream {
    struct trk_batch *batches[MAX_BATCHES_PER_STREAM];
    uint32_t batch_count, next_batch;
    uint64_t next_event;
    struct totals totals;
};

struct runner {
    struct bench *bench;
    struct trk_engine_handle handle;
    bool refills;
    uint64_t deadline_ns;
    struct stream streams[TRK_MAX_STREAMS];
    struct trk_region region;     /* with --segments, a copy of the sample */
    struct trk_segment *segments; /* [event][piece] */
};

static bool scatter_sample(struct runner *runner, struct trk_error *error)
{
    const struct trk_sample *sample = &runner->bench->sample;
    const uint64_t pieces = runner->bench->request.segments, count = sample->event_count * pieces;
    const uint64_t bytes = sample->bodies.size + count * SEGMENT_GAP_BYTES;
    runner->segments = trk_allocate(count * sizeof *runner->segments, "the segments", error);
    if (!runner->segments)
        return false;
    uint8_t *place = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (place == MAP_FAILED)
        return trk_fail(error, "no memory for a copy of the sample");
    runner->region = (struct trk_region){.base = place, .bytes = bytes};
    for (uint64_t i = 0; i < count; i++) {
        const struct trk_bytes body = sample->events[i / pieces].body;
        const uint64_t words = body.size / TRK_WIRE_ALIGNMENT, piece = i % pieces;
        const uint64_t begin = words * piece / pieces * TRK_WIRE_ALIGNMENT;
        const uint64_t end = words * (piece + 1) / pieces * TRK_WIRE_ALIGNMENT;
        runner->segments[i] = (struct trk_segment){&runner->region, place, end - begin};
        place = (uint8_t *)mempcpy(place, body.data + begin, end - begin) + SEGMENT_GAP_BYTES;
    }
    return trk_engine_register(runner->handle.engine, &runner->region, error);
}

static bool add_event(const struct runner *runner, struct trk_batch *batch, uint64_t event)
{
    const uint32_t pieces = runner->bench->request.segments;
    return pieces > 0 ? trk_batch_add_segments(batch, &runner->segments[event * pieces], pieces)
                      : trk_batch_add(batch, runner->bench->sample.events[event].body);
}

static bool fill(const struct runner *runner, struct trk_batch *batch, uint64_t *next_event,
                 struct trk_error *error)
{
    const struct trk_sample *sample = &runner->bench->sample;
    batch->event_count = 0;
    while (add_event(runner, batch, *next_event % sample->event_count))
        ++*next_event;
    return batch->event_count > 0 ||
           trk_fail(error, "an event of %zu bytes does not fit a batch; raise --batch-mib",
                    sample->events[*next_event % sample->event_count].body.size);
}

static bool fill_streams(struct runner *runner, struct trk_error *error)
{
    const struct trk_sample *sample = &runner->bench->sample;
    uint64_t next_event = 0;
    for (uint32_t depth = 0; depth < MAX_BATCHES_PER_STREAM && next_event < sample->event_count; depth++) {
        for (uint32_t i = 0; i < runner->handle.streams; i++) {
            struct stream *stream = &runner->streams[i];
            struct trk_batch *batch =
                depth == 0 ? runner->handle.batches[i] : trk_batch_create(runner->handle.engine, error);
            stream->batches[depth] = batch;
            stream->batch_count += batch != NULL;
            if (!batch || !fill(runner, batch, &next_event, error))
                return false;
            stream->next_event = next_event;
        }
        if (runner->refills)
            break;
    }
    return true;
}

static void close_runner(struct runner *runner)
{
    for (uint32_t i = 0; i < runner->handle.streams; i++)
        for (uint32_t extra = 1; extra < runner->streams[i].batch_count; extra++)
            trk_batch_destroy(runner->streams[i].batches[extra]);
    if (runner->region.base) {
        trk_engine_unregister(runner->handle.engine, &runner->region);
        munmap((void *)runner->region.base, runner->region.bytes);
    }
    free(runner->segments);
    trk_engine_handle_close(&runner->handle);
    free(runner);
}

static bool run_batch(struct runner *runner, uint32_t stream_index, struct trk_error *error)
{
    const struct trk_sample *sample = &runner->bench->sample;
    struct stream *stream = &runner->streams[stream_index];
    struct trk_batch *batch = stream->batches[stream->next_batch++ % stream->batch_count];
    if ((runner->refills && !fill(runner, batch, &stream->next_event, error)) ||
        !trk_engine_run(runner->handle.engine, stream_index, runner->handle.setup, batch, error))
        return false;
    stream->totals.batches++;
    stream->totals.events += batch->event_count;
    stream->totals.busy_ns += batch->busy_ns;
    for (uint32_t i = 0; i < batch->event_count; i++) {
        const struct trk_batch_event *event = &batch->events[i];
        stream->totals.bytes += event->bytes;
        stream->totals.not_ok += event->status != TRK_STATUS_OK;
        if (sample->tools->count_items)
            stream->totals.items += sample->tools->count_items(event->products[0]);
    }
    return true;
}

static bool run_until_deadline(void *context, uint32_t stream, struct trk_error *error)
{
    struct runner *runner = context;
    do {
        if (!run_batch(runner, stream, error))
            return false;
    } while (trk_monotonic_ns() < runner->deadline_ns);
    return true;
}

/* Adds up the streams' totals and clears them. */
static struct totals collect(struct runner *runner)
{
    struct totals sum = {0};
    for (uint32_t i = 0; i < runner->handle.streams; i++) {
        const struct totals add = runner->streams[i].totals;
        sum = (struct totals){sum.batches + add.batches, sum.events + add.events, sum.bytes + add.bytes,
                              sum.items + add.items,     sum.not_ok + add.not_ok, sum.busy_ns + add.busy_ns};
        runner->streams[i].totals = (struct totals){0};
    }
    runner->bench->events_not_ok += sum.not_ok;
    return sum;
}

static uint64_t deadline_in(double seconds)
{
    return trk_monotonic_ns() + (uint64_t)(seconds * TRK_NS_PER_S);
}

/* Opens an engine and warms it up, so that memory is mapped and clock rates have risen. */
static struct runner *open_runner(struct bench *bench, const struct trk_engine_options *options, bool refills,
                                  struct trk_error *error)
{
    struct runner *runner = trk_allocate(sizeof *runner, "the benchmark", error);
    if (!runner)
        return NULL;
    runner->bench = bench;
    runner->refills = refills;
    bool ok = trk_engine_handle_open(&runner->handle, bench->pipeline, &bench->flags, options, error) &&
              (bench->request.segments == 0 || scatter_sample(runner, error)) && fill_streams(runner, error);
    runner->deadline_ns = deadline_in(bench->request.seconds / 10);
    if (!ok || !trk_engine_handle_run(&runner->handle, run_until_deadline, runner, error)) {
        close_runner(runner);
        return NULL;
    }
    collect(runner);
    return runner;
}

static uint64_t free_device_bytes(const struct trk_engine_options *options)
{
    struct trk_device device;
    struct trk_error ignored;
    return options->backend == TRK_BACKEND_CUDA && trk_device_open(&device, options->device, &ignored)
               ? device.free_bytes
               : 0;
}

bool bench_throughput(struct bench *bench, const struct trk_engine_options *options, double seconds,
                      uint32_t repeats, struct throughput *throughput, struct trk_error *error)
{
    const uint64_t free_before = free_device_bytes(options);
    struct runner *runner = open_runner(bench, options, options->backend == TRK_BACKEND_CPU, error);
    if (!runner)
        return false;
    double events[MAX_REPEATS], bytes[MAX_REPEATS], items[MAX_REPEATS];
    struct totals totals = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < repeats; i++) {
        const uint64_t start_ns = trk_monotonic_ns();
        runner->deadline_ns = deadline_in(seconds);
        ok = trk_engine_handle_run(&runner->handle, run_until_deadline, runner, error);
        const double elapsed_s = (double)(trk_monotonic_ns() - start_ns) / TRK_NS_PER_S;
        totals = collect(runner);
        events[i] = (double)totals.events / elapsed_s;
        bytes[i] = (double)totals.bytes / elapsed_s;
        items[i] = (double)totals.items / elapsed_s;
    }
    const uint64_t free_after = free_device_bytes(options);
    if (ok)
        *throughput = (struct throughput){
            .events_per_s = spread_of(events, repeats),
            .bytes_per_s = spread_of(bytes, repeats),
            .items_per_s = spread_of(items, repeats),
            .events_per_batch = (double)totals.events / (double)totals.batches,
            .batch_ms = (double)totals.busy_ns / (double)totals.batches / TRK_NS_PER_MS,
            .device_bytes = free_before > free_after ? free_before - free_after : 0,
        };
    close_runner(runner);
    return ok;
}

bool bench_engine(struct bench *bench, struct trk_error *error)
{
    struct report *report = &bench->report;
    struct throughput result;
    report_heading(report, "Engine alone, host memory to host memory");
    if (!bench_throughput(bench, &bench->options, bench->request.seconds, bench->request.repeats, &result,
                          error))
        return false;
    bench->engine_events_per_s = result.events_per_s.median;
    report_spread(report, "engine_events_per_s", "Throughput", result.events_per_s, "events/s");
    const char *items = bench->sample.tools->item_name;
    if (items) {
        char key[64], unit[64];
        (void)snprintf(key, sizeof key, "engine_%s_per_s", items);
        (void)snprintf(unit, sizeof unit, "%s/s", items);
        report_spread(report, key, "", result.items_per_s, unit);
    }
    report_number(report, "engine_input_gb_per_s", "Raw data", result.bytes_per_s.median / 1e9, "GB/s");
    report_number(report, "engine_events_per_batch", "Events in a batch", result.events_per_batch, "");
    report_number(report, "engine_batch_ms", "Time for a batch", result.batch_ms, "ms");
    if (bench->options.backend == TRK_BACKEND_CUDA)
        report_number(report, "gpu_memory_mib", "GPU memory, without CUDA's context",
                      (double)result.device_bytes / MIB, "MiB");
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    report_number(report, "host_memory_mib", "Peak host memory, with the sample",
                  (double)usage.ru_maxrss / 1024, "MiB");
    return true;
}

struct stage_times {
    const char *names[TRK_MAX_STAGES];
    double us_per_event[TRK_MAX_STAGES][MAX_REPEATS];
    uint32_t count;
};

static bool time_stages(struct runner *runner, struct stage_times *times, uint32_t repeat,
                        struct trk_error *error)
{
    const struct trk_batch *batch = runner->streams[0].batches[0];
    const uint64_t deadline_ns = deadline_in(runner->bench->request.seconds / 4);
    do {
        if (!run_batch(runner, 0, error))
            return false;
        for (uint32_t i = 0; i < batch->stage_count; i++) {
            uint32_t known = 0;
            while (known < times->count && times->names[known] != batch->stages[i].name)
                known++;
            if (known == TRK_MAX_STAGES)
                continue;
            times->count += known == times->count;
            times->names[known] = batch->stages[i].name;
            times->us_per_event[known][repeat] += (double)batch->stages[i].elapsed_ns / 1e3;
        }
    } while (trk_monotonic_ns() < deadline_ns);
    const struct totals totals = collect(runner);
    for (uint32_t i = 0; i < times->count; i++)
        times->us_per_event[i][repeat] /= (double)totals.events;
    return true;
}

bool bench_stages(struct bench *bench, struct trk_error *error)
{
    struct trk_engine_options options = bench->options;
    options.streams = 1;
    options.time_stages = true;
    report_heading(&bench->report, "Time for each stage, on one stream");
    struct runner *runner = open_runner(bench, &options, true, error);
    if (!runner)
        return false;
    struct stage_times times = {0};
    bool ok = true;
    for (uint32_t repeat = 0; ok && repeat < bench->request.repeats; repeat++)
        ok = time_stages(runner, &times, repeat, error);
    close_runner(runner);
    struct report stages = report_member(&bench->report, "stage_us_per_event");
    for (uint32_t i = 0; ok && i < times.count; i++)
        report_spread(&stages, times.names[i], times.names[i],
                      spread_of(times.us_per_event[i], bench->request.repeats), "us/event");
    return ok;
}

static bool time_single_events(struct runner *runner, double *trials_ms, double *median_ms,
                               struct trk_error *error)
{
    const uint64_t deadline_ns = deadline_in(runner->bench->request.seconds / 4);
    size_t count = 0;
    do {
        if (!run_batch(runner, 0, error))
            return false;
        trials_ms[count++] = (double)collect(runner).busy_ns / TRK_NS_PER_MS;
    } while (count < MAX_LATENCY_TRIALS && trk_monotonic_ns() < deadline_ns);
    *median_ms = spread_of(trials_ms, count).median;
    return true;
}

bool bench_latency(struct bench *bench, struct trk_error *error)
{
    struct trk_engine_options options = bench->options;
    options.streams = 1;
    options.capacity.events = 1;
    report_heading(&bench->report, "One event at a time on an idle engine");
    struct runner *runner = open_runner(bench, &options, true, error);
    if (!runner)
        return false;
    double *trials_ms = calloc(MAX_LATENCY_TRIALS, sizeof *trials_ms);
    double medians_ms[MAX_REPEATS];
    bool ok = trials_ms != NULL;
    trk_fail(error, "out of memory");
    for (uint32_t repeat = 0; ok && repeat < bench->request.repeats; repeat++)
        ok = time_single_events(runner, trials_ms, &medians_ms[repeat], error);
    if (ok)
        report_spread(&bench->report, "engine_single_event_ms", "Latency, median",
                      spread_of(medians_ms, bench->request.repeats), "ms");
    free(trials_ms);
    close_runner(runner);
    return ok;
}
