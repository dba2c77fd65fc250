#include "tools/trackctl/bench/loopback.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reco/base/clock.h"

enum {
    POLL_US = 5000,
    STOP_TIMEOUT_S = 10,
    QUOTED_CHARS = 600,
    CANNOT_RUN = 127,
};

struct text {
    char chars[16384];
};

void command_add(struct command *command, const char *format, ...)
{
    char *word = command->text + command->used;
    const size_t room = sizeof command->text - command->used;
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(word, room, format, arguments);
    va_end(arguments);
    if (length >= room || command->count + 1 == sizeof command->words / sizeof *command->words) {
        command->too_long = true;
        return;
    }
    command->words[command->count++] = word;
    command->used += length + 1;
}

void command_add_program(struct command *command, const char *name)
{
    char path[PATH_MAX + NAME_MAX] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX - 1) > 0 ? strrchr(path, '/') : NULL;
    if (slash)
        (void)snprintf(slash + 1, NAME_MAX, "%s", name);
    command_add(command, "%s", slash && access(path, X_OK) == 0 ? path : name);
}

/* Reads the file, or only its end if it is long. */
static void read_text(const char *path, struct text *text)
{
    text->chars[0] = '\0';
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fseek(file, 1 - (long)sizeof text->chars, SEEK_END) != 0)
        rewind(file);
    text->chars[fread(text->chars, 1, sizeof text->chars - 1, file)] = '\0';
    (void)fclose(file);
}

bool subprocess_start(struct subprocess *process, const char *name, const struct command *command,
                      const char *folder, struct trk_error *error)
{
    *process = (struct subprocess){.name = name};
    (void)snprintf(process->log_path, sizeof process->log_path, "%s/%s.log", folder, name);
    if (command->too_long)
        return trk_fail(error, "the command line for %s is too long", name);
    const int log = open(process->log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    const pid_t pid = log < 0 ? -1 : fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        execvp(command->words[0], command->words);
        _exit(CANNOT_RUN);
    }
    if (pid > 0)
        process->pid = pid;
    else
        trk_fail(error, "cannot start %s: %s", name, strerror(errno));
    if (log >= 0)
        close(log);
    return pid > 0;
}

static bool is_running(struct subprocess *process)
{
    if (process->pid != 0 && waitpid(process->pid, &process->status, WNOHANG) != 0)
        process->pid = 0;
    return process->pid != 0;
}

static bool fail_with_log(const struct subprocess *process, struct trk_error *error)
{
    struct text log;
    read_text(process->log_path, &log);
    const size_t length = strlen(log.chars);
    const char *end = log.chars + (length > QUOTED_CHARS ? length - QUOTED_CHARS : 0);
    if (process->pid != 0)
        return trk_fail(error, "%s took too long; its output ends:\n%s", process->name, end);
    if (WIFSIGNALED(process->status))
        return trk_fail(error, "%s died of signal %d; its output ends:\n%s", process->name,
                        WTERMSIG(process->status), end);
    if (WEXITSTATUS(process->status) == CANNOT_RUN)
        return trk_fail(error, "%s is neither beside this program nor on PATH", process->name);
    return trk_fail(error, "%s exited with %d; its output ends:\n%s", process->name,
                    WEXITSTATUS(process->status), end);
}

static bool pause_within(uint64_t start_ns, double timeout_s)
{
    usleep(POLL_US);
    return (double)(trk_monotonic_ns() - start_ns) < timeout_s * TRK_NS_PER_S;
}

bool subprocess_await_text(struct subprocess *process, const char *text, double timeout_s,
                           struct trk_error *error)
{
    const uint64_t start_ns = trk_monotonic_ns();
    do {
        struct text log;
        read_text(process->log_path, &log);
        if (strstr(log.chars, text))
            return true;
    } while (is_running(process) && pause_within(start_ns, timeout_s));
    return fail_with_log(process, error);
}

bool subprocess_await_exit(struct subprocess *process, struct subprocess *partner, double timeout_s,
                           struct trk_error *error)
{
    const uint64_t start_ns = trk_monotonic_ns();
    while (is_running(process) && pause_within(start_ns, timeout_s))
        if (!is_running(partner) && partner->status != 0)
            return fail_with_log(partner, error);
    return (process->pid == 0 && process->status == 0) || fail_with_log(process, error);
}

void subprocess_stop(struct subprocess *process)
{
    const uint64_t start_ns = trk_monotonic_ns();
    if (is_running(process))
        kill(process->pid, SIGTERM);
    while (is_running(process))
        if (!pause_within(start_ns, STOP_TIMEOUT_S))
            kill(process->pid, SIGKILL);
}
