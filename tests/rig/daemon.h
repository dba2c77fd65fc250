/* A real daemon. NAME.yaml is its configuration; the folder NAME has its control socket and saved events. */
#ifndef TESTS_RIG_DAEMON_H
#define TESTS_RIG_DAEMON_H

#include "programs.h"
#include "support/backends.h"

#define ONE_INPUT "inputs: [{endpoint: 'ipc://in'}]\n"
#define ONE_OUTPUT "outputs: [{endpoint: 'ipc://out'}]\n"

struct daemon {
    struct program program;
    const char *name;
};

/* Adds the back end, turns the status page off, and asks for two streams unless `yaml` says otherwise. */
void configure_daemon(const char *name, enum trk_backend_kind backend, const char *yaml);
/* `program` may start with variables. Does not wait. */
struct daemon launch_daemon(const char *name, const char *program);
/* Configures, launches, and waits until it is ready. */
struct daemon start_daemon(const char *name, enum trk_backend_kind backend, const char *yaml);
/* SIGTERM, and a clean exit. */
void stop_daemon(struct daemon *daemon);

/* `trackctl status --json`; valid until the next call. */
const char *status_of(const struct daemon *daemon);
uint64_t status_number(const struct daemon *daemon, const char *name);
/* Waits until the number has reached the value, which it must not pass. */
void await_status(const struct daemon *daemon, const char *name, uint64_t value);
void await_blocked(const struct daemon *daemon);

uint64_t resident_bytes(const struct daemon *daemon);
/* Its one recording of this kind, relative to the scratch folder. */
const char *saved_recording(const struct daemon *daemon, const char *kind);

/* Starts `trackctl tail` with these options, and waits until it is connected. */
struct program start_tail(const char *options);

#endif
