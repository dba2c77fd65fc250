/* replay -> trackd -> tail: three processes joined over loopback TCP or by shared memory. The daemon stays up
 * between runs. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <sys/types.h>

#include "reco/base/error.h"
#include "tools/trackctl/bench/bench.h"

/* A program that the benchmark starts, with its output in a log file. It does not outlive the benchmark. */
/* Start from {0}. */
struct command {
    char text[16384]; /* the words end to end, each with its terminator */
    size_t used;
    char *words[256];
    size_t count;
    bool too_long;
};

void command_add(struct command *command, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds a program's path if it lies beside this one, or else its name for a search of PATH. */
void command_add_program(struct command *command, const char *name);

/* Start from {0}. */
struct subprocess {
    pid_t pid; /* 0 once it has ended */
    int status;
    const char *name;
    char log_path[PATH_MAX];
};

bool subprocess_start(struct subprocess *process, const char *name, const struct command *command,
                      const char *folder, struct trk_error *error);
/* Waits until its log has this text. The errors of both waits quote the end of the log. */
bool subprocess_await_text(struct subprocess *process, const char *text, double timeout_s,
                           struct trk_error *error);
/* Waits until it exits with 0. Fails early if `partner` fails first. */
bool subprocess_await_exit(struct subprocess *process, struct subprocess *partner, double timeout_s,
                           struct trk_error *error);
/* Asks it to stop, and kills it if it will not. */
void subprocess_stop(struct subprocess *process);

#define MAX_LOOPBACK_ENDPOINTS 48

enum transport {
    TRANSPORT_TCP,
    TRANSPORT_SHM,
};

struct endpoint {
    char text[64];
};

struct loopback {
    const struct bench *bench;
    char folder[PATH_MAX / 2];
    uint32_t input_count, output_count;
    struct endpoint endpoints[MAX_LOOPBACK_ENDPOINTS]; /* of the inputs, then of the outputs */
    struct subprocess daemon;
};

/* The figures that tail reported. */
struct loopback_result {
    double events_per_s, seconds, p50_ms, p99_ms;
};

/* With `single_events` the daemon has batches of one. On failure there is nothing to close. */
bool loopback_open(struct loopback *loopback, const struct bench *bench, enum transport transport,
                   bool single_events, struct trk_error *error);
void loopback_close(struct loopback *loopback);

/* A rate of 0 sends as fast as the daemon takes. A run that loses an event fails. */
bool loopback_run(struct loopback *loopback, uint64_t events, double rate_hz, double expected_s,
                  struct loopback_result *result, struct trk_error *error);

/* The mean time from receiving an event to sending its result, over all runs so far. */
bool loopback_daemon_latency_ms(struct loopback *loopback, double *mean_ms, struct trk_error *error);
double loopback_daemon_peak_mib(const struct loopback *loopback);
