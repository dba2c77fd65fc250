/* Throughput and latency from source to reader, through the daemon. */
#include <math.h>

#include "tools/trackctl/bench/loopback.h"

#define USUAL_RATE_HZ 15000.0
#define LEAST_PACED_EVENTS 4.0
/* tail starts timing at the first result, with the streams full, so a short run overstates the rate. */
#define LEAST_BATCHES_PER_STREAM 10.0

/* What the report calls each transport's figures. */
static const struct names {
    const char *throughput_heading, *latency_heading;
    const char *events_per_s, *seconds, *inputs, *outputs, *sources, *host_memory_mib;
    const char *rate_hz, *p50_ms, *p99_ms, *idle_ms, *idle_in_daemon_ms;
} names_of[] = {
    [TRANSPORT_TCP] = {"replay -> trackd -> tail, at full speed",
                       "replay -> trackd -> tail, from the scheduled send to receipt", "socket_events_per_s",
                       "socket_seconds", "socket_inputs", "socket_outputs", "socket_sources",
                       "daemon_host_memory_mib", "latency_rate_hz", "latency_p50_ms", "latency_p99_ms",
                       "idle_latency_ms", "idle_in_daemon_ms"},
    [TRANSPORT_SHM] = {"replay -> trackd -> tail by shared memory, at full speed",
                       "replay -> trackd -> tail by shared memory, from the scheduled send to receipt",
                       "shm_events_per_s", "shm_seconds", "shm_inputs", "shm_outputs", "shm_sources",
                       "shm_daemon_host_memory_mib", "shm_latency_rate_hz", "shm_latency_p50_ms",
                       "shm_latency_p99_ms", "shm_idle_latency_ms", "shm_idle_in_daemon_ms"},
};

/* A run's length is given in events, so turning seconds into events needs a rate. */
static bool estimate_engine_rate(struct bench *bench, struct trk_error *error)
{
    struct throughput quick;
    if (bench->engine_events_per_s > 0)
        return true;
    if (!bench_throughput(bench, &bench->options, bench->request.seconds / 5, 1, &quick, error))
        return false;
    bench->engine_events_per_s = quick.events_per_s.median;
    return true;
}

static bool run_for(struct loopback *loopback, double seconds, double events_per_s, bool paced,
                    struct loopback_result *result, struct trk_error *error)
{
    const struct trk_engine_options *engine = &loopback->bench->options;
    const double least =
        paced ? LEAST_PACED_EVENTS : LEAST_BATCHES_PER_STREAM * engine->streams * engine->capacity.events;
    const double events = fmax(ceil(seconds * events_per_s), least);
    return loopback_run(loopback, (uint64_t)events, paced ? events_per_s : 0, events / events_per_s, result,
                        error);
}

static bool measure_throughput(struct bench *bench, struct loopback *loopback, const struct names *names,
                               struct trk_error *error)
{
    const struct bench_request *request = &bench->request;
    struct loopback_result result;
    double rates[MAX_REPEATS];
    double lengths_s[MAX_REPEATS];
    if (!run_for(loopback, fmin(request->socket_seconds, 1), bench->engine_events_per_s, false, &result,
                 error))
        return false;
    double expected_rate = fmin(result.events_per_s, bench->engine_events_per_s);
    for (uint32_t i = 0; i < request->repeats; i++) {
        if (!run_for(loopback, 1.1 * request->socket_seconds, expected_rate, false, &result, error))
            return false;
        rates[i] = result.events_per_s;
        lengths_s[i] = result.seconds;
        expected_rate = fmax(expected_rate, fmin(result.events_per_s, bench->engine_events_per_s));
    }
    struct report *report = &bench->report;
    report_spread(report, names->events_per_s, "Throughput, none lost", spread_of(rates, request->repeats),
                  "events/s");
    report_spread(report, names->seconds, "Length of a run", spread_of(lengths_s, request->repeats), "s");
    report_number(report, names->inputs, "Input connections", loopback->input_count, "");
    report_number(report, names->outputs, "Output connections", loopback->output_count, "");
    report_number(report, names->sources, "Sources of each event", fmax(request->sources, 1), "");
    report_number(report, names->host_memory_mib, "Peak host memory of trackd",
                  loopback_daemon_peak_mib(loopback), "MiB");
    return true;
}

static bool report_throughput(struct bench *bench, enum transport transport, struct trk_error *error)
{
    struct loopback loopback;
    report_heading(&bench->report, names_of[transport].throughput_heading);
    if (!estimate_engine_rate(bench, error) || !loopback_open(&loopback, bench, transport, false, error))
        return false;
    const bool ok = measure_throughput(bench, &loopback, &names_of[transport], error);
    loopback_close(&loopback);
    return ok;
}

struct latency {
    struct spread p50_ms, p99_ms;
    double in_daemon_mean_ms; /* of single events only */
};

static bool measure_latency(const struct bench *bench, enum transport transport, bool single_events,
                            double rate_hz, double seconds, struct latency *latency, struct trk_error *error)
{
    struct loopback loopback;
    struct loopback_result result = {0};
    double medians[MAX_REPEATS];
    double tails[MAX_REPEATS];
    if (!loopback_open(&loopback, bench, transport, single_events, error))
        return false;
    bool ok = true;
    for (uint32_t i = 0; ok && i < bench->request.repeats; i++) {
        ok = run_for(&loopback, seconds, rate_hz, true, &result, error);
        medians[i] = result.p50_ms;
        tails[i] = result.p99_ms;
    }
    if (ok && single_events)
        ok = loopback_daemon_latency_ms(&loopback, &latency->in_daemon_mean_ms, error);
    loopback_close(&loopback);
    if (ok) {
        latency->p50_ms = spread_of(medians, bench->request.repeats);
        latency->p99_ms = spread_of(tails, bench->request.repeats);
    }
    return ok;
}

static bool report_latency(struct bench *bench, enum transport transport, struct trk_error *error)
{
    const struct names *names = &names_of[transport];
    const struct bench_request *request = &bench->request;
    struct report *report = &bench->report;
    struct latency latency = {0};
    report_heading(report, names->latency_heading);
    if (!estimate_engine_rate(bench, error))
        return false;
    const double rate_hz =
        request->rate_hz > 0 ? request->rate_hz : fmin(USUAL_RATE_HZ, bench->engine_events_per_s / 3);
    if (!measure_latency(bench, transport, false, rate_hz, request->socket_seconds, &latency, error))
        return false;
    report_number(report, names->rate_hz, "Load", rate_hz, "events/s");
    report_spread(report, names->p50_ms, "Latency, median", latency.p50_ms, "ms");
    report_spread(report, names->p99_ms, "Latency, 99th percentile", latency.p99_ms, "ms");

    /* Slow enough that each event finds the daemon idle. */
    const double idle_hz = fmin(200, bench->engine_events_per_s / bench->options.streams / 4);
    if (!measure_latency(bench, transport, true, idle_hz, request->socket_seconds / 2, &latency, error))
        return false;
    report_spread(report, names->idle_ms, "Idle daemon, batch size 1, median", latency.p50_ms, "ms");
    report_number(report, names->idle_in_daemon_ms, "Of that within trackd, mean", latency.in_daemon_mean_ms,
                  "ms");
    return true;
}

bool bench_sockets(struct bench *bench, struct trk_error *error)
{
    return report_throughput(bench, TRANSPORT_TCP, error);
}

bool bench_socket_latency(struct bench *bench, struct trk_error *error)
{
    return report_latency(bench, TRANSPORT_TCP, error);
}

bool bench_shm(struct bench *bench, struct trk_error *error)
{
    return report_throughput(bench, TRANSPORT_SHM, error);
}

bool bench_shm_latency(struct bench *bench, struct trk_error *error)
{
    return report_latency(bench, TRANSPORT_SHM, error);
}
