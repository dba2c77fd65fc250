/* Throughput over streams and batch sizes, and the settings that it recommends. */
#include <math.h>

#include "tools/trackctl/bench/bench.h"

#define GOOD_ENOUGH 0.95 /* of the best rate; beyond it, more events in flight only add latency */

enum {
    MAX_STEPS = 10,
    MAX_GPU_STREAMS = 8,
    MIB = 1 << 20,
};

struct steps {
    uint32_t values[MAX_STEPS];
    uint32_t count;
};

struct point {
    struct trk_engine_options options;
    struct throughput result;
};

static void add_step(struct steps *steps, uint32_t value)
{
    if (value > 0 && (steps->count == 0 || value > steps->values[steps->count - 1]) &&
        steps->count < MAX_STEPS)
        steps->values[steps->count++] = value;
}

/* The stream counts to try; only one if --streams was given. */
static struct steps stream_steps(const struct bench *bench)
{
    struct steps steps = {0};
    const bool up_to_eight = bench->options.backend == TRK_BACKEND_CUDA && bench->flags.streams == 0;
    const uint32_t most = up_to_eight ? MAX_GPU_STREAMS : bench->options.streams;
    for (uint32_t streams = 1; bench->flags.streams == 0 && streams < most; streams *= 2)
        add_step(&steps, streams);
    add_step(&steps, most);
    return steps;
}

static struct steps batch_steps(const struct bench *bench)
{
    const uint32_t usual = bench->options.capacity.events;
    const uint32_t events[] = {usual / 8, usual / 2, usual, 2 * usual};
    struct steps steps = {0};
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        if (events[i] == usual ||
            (bench->flags.batch_events == 0 && events[i] <= bench->pipeline->largest_capacity.events))
            add_step(&steps, events[i]);
    return steps;
}

/* Raises the batch's byte capacity if the events would not fit. */
static struct trk_engine_options options_for(const struct bench *bench, uint32_t streams, uint32_t events)
{
    struct trk_engine_options options = bench->options;
    const double mean_bytes = (double)bench->sample.bodies.size / (double)bench->sample.event_count;
    const double needed_bytes = MIB * ceil(1.15 * mean_bytes * events / MIB);
    options.streams = streams;
    options.capacity.events = events;
    if (bench->flags.batch_mib == 0 && events > bench->options.capacity.events)
        options.capacity.input_bytes =
            (uint64_t)fmin(fmax((double)options.capacity.input_bytes, needed_bytes),
                           (double)bench->pipeline->largest_capacity.input_bytes);
    return options;
}

static void report_settings(struct report *report, const struct trk_engine_options *options)
{
    report_number(report, "streams", NULL, options->streams, "");
    report_number(report, "batch_events", NULL, options->capacity.events, "");
    report_number(report, "batch_bytes", NULL, (double)options->capacity.input_bytes, "");
}

/* Measures one point. Running out of memory there is reported, and the sweep goes on. */
static bool measure(struct bench *bench, struct point *point, json_t *sweep)
{
    struct report item = {sweep ? json_object() : NULL};
    struct trk_error error;
    char label[64];
    (void)snprintf(label, sizeof label, "%3u x %u events", point->options.streams,
                   point->options.capacity.events);
    const bool ok = bench_throughput(bench, &point->options, bench->request.seconds / 5,
                                     bench->request.repeats, &point->result, &error);
    report_settings(&item, &point->options);
    if (ok) {
        report_spread(&item, "events_per_s", label, point->result.events_per_s, "events/s");
        report_number(&item, "batch_ms", NULL, point->result.batch_ms, "");
    } else {
        report_text(&item, "error", label, error.text);
    }
    json_array_append_new(sweep, item.object);
    (void)fflush(stdout);
    return ok;
}

static const struct point *best_value(const struct point *points, size_t count)
{
    double best_rate = 0;
    for (size_t i = 0; i < count; i++)
        best_rate = fmax(best_rate, points[i].result.events_per_s.median);
    const struct point *choice = NULL;
    for (size_t i = 0; i < count; i++)
        if (points[i].result.events_per_s.median >= GOOD_ENOUGH * best_rate &&
            (!choice || points[i].result.batch_ms < choice->result.batch_ms))
            choice = &points[i];
    return choice;
}

static void recommend(struct report *report, const struct point *point)
{
    char yaml[128];
    (void)snprintf(yaml, sizeof yaml, "streams: %u, batch: {events: %u, size: %.0fMiB}",
                   point->options.streams, point->options.capacity.events,
                   ceil((double)point->options.capacity.input_bytes / MIB));
    report_text(report, NULL, "Least latency within 5% of the best", yaml);
    struct report recommended = report_member(report, "recommended");
    report_settings(&recommended, &point->options);
    report_number(&recommended, "events_per_s", NULL, point->result.events_per_s.median, "");
}

bool bench_sweep(struct bench *bench, struct trk_error *error)
{
    const struct steps streams = stream_steps(bench);
    const struct steps batches = batch_steps(bench);
    struct point points[MAX_STEPS * MAX_STEPS];
    size_t count = 0;
    report_heading(&bench->report, "Engine alone, by streams and batch size");
    json_object_set_new(bench->report.object, "sweep", json_array());
    for (uint32_t i = 0; i < streams.count; i++)
        for (uint32_t j = 0; j < batches.count; j++) {
            points[count].options = options_for(bench, streams.values[i], batches.values[j]);
            count += measure(bench, &points[count], json_object_get(bench->report.object, "sweep"));
        }
    const struct point *choice = best_value(points, count);
    if (!choice)
        return trk_fail(error, "no setting of the sweep could run");
    recommend(&bench->report, choice);
    return true;
}
