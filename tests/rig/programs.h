/* The programs beside the test's own, run in its scratch folder. None outlives the test.
 * TRACKD_TEST_PROGRAMS may give the absolute path of another build's: Criterion itself cannot run under
 * ThreadSanitizer, so a plain test drives those programs. */
#ifndef TESTS_RIG_PROGRAMS_H
#define TESTS_RIG_PROGRAMS_H

#include <criterion/criterion.h>
#include <signal.h>

#include "flow/thread.h"
#include "support/scratch.h"

/* For anything that should happen at once: long enough for a loaded machine and a sanitizer. */
#define PATIENCE_NS (90 * TRK_NS_PER_S)
#define SUITE_TIMEOUT_S 300

#define AWAIT(condition)                                                                                     \
    for (uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS; !(condition);                              \
         trk_sleep_ns(2 * TRK_NS_PER_MS))                                                                    \
    fail_if_past(deadline_ns, #condition)

void fail_if_past(uint64_t deadline_ns, const char *awaited);

struct program {
    pid_t pid;     /* 0 once it has ended */
    int exit_code; /* 128 plus the number of a signal that killed it */
    char name[32]; /* of its files NAME.out and NAME.err */
};

/* Splits the command line at spaces. Leading words with '=' set variables. */
struct program start_program(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool has_ended(struct program *program);
/* Waits for the end, and fails with the program's log if the code is another. */
void expect_exit(struct program *program, int exit_code);
void send_signal(const struct program *program, int number);
void kill_program(struct program *program);

/* Runs it to its end. */
#define RUN(exit_code, ...) finish_program(start_program(__VA_ARGS__), exit_code)
struct program finish_program(struct program program, int exit_code);

/* Valid until the next call of either. */
const char *output_of(const struct program *program);
const char *log_of(const struct program *program);
/* Waits for the text on its standard error. */
void await_log(struct program *program, const char *text);

size_t count_of(const char *text, const char *part);
/* The first member of this name, at any depth. */
double json_number(const char *json, const char *name);

/* Simulates light events into NAME/raw.bin. */
void simulate_sample(const char *name, unsigned events);

#endif
