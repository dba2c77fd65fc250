/* A program that the benchmark starts, with its output in a log file. It does not outlive the benchmark. */
#ifndef TOOLS_TRACKCTL_BENCH_SUBPROCESS_H
#define TOOLS_TRACKCTL_BENCH_SUBPROCESS_H

#include <limits.h>
#include <stddef.h>
#include <sys/types.h>

#include "reco/base/error.h"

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

#endif
