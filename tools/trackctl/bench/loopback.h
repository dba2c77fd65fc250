/* replay -> trackd -> tail: three processes joined over loopback TCP. The daemon stays up between runs. */
#ifndef TOOLS_TRACKCTL_BENCH_LOOPBACK_H
#define TOOLS_TRACKCTL_BENCH_LOOPBACK_H

#include "tools/trackctl/bench/bench.h"
#include "tools/trackctl/bench/subprocess.h"

#define MAX_LOOPBACK_PORTS 48

struct loopback {
    const struct bench *bench;
    char folder[PATH_MAX / 2];
    uint32_t input_count;
    uint16_t ports[MAX_LOOPBACK_PORTS]; /* of the inputs, then of the outputs */
    struct subprocess daemon;
};

/* The figures that tail reported. */
struct loopback_result {
    double events_per_s, seconds, p50_ms, p99_ms;
};

/* With `single_events` the daemon has batches of one. On failure there is nothing to close. */
bool loopback_open(struct loopback *loopback, const struct bench *bench, bool single_events,
                   struct trk_error *error);
void loopback_close(struct loopback *loopback);

/* A rate of 0 sends as fast as the daemon takes. A run that loses an event fails. */
bool loopback_run(struct loopback *loopback, uint64_t events, double rate_hz, double expected_s,
                  struct loopback_result *result, struct trk_error *error);

/* The mean time from receiving an event to sending its result, over all runs so far. */
bool loopback_daemon_latency_ms(struct loopback *loopback, double *mean_ms, struct trk_error *error);
double loopback_daemon_peak_mib(const struct loopback *loopback);

#endif
