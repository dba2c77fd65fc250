#include "programs.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_WORDS = 256
};

void fail_if_past(uint64_t deadline_ns, const char *awaited)
{
    if (trk_monotonic_ns() > deadline_ns)
        cr_assert_fail("waited in vain for %s", awaited);
}

static void path_of(const struct program *program, const char *ending, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s.%s", scratch_folder(), program->name, ending);
}

static int create_file(const struct program *program, const char *ending)
{
    char path[PATH_MAX];
    path_of(program, ending, path);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    cr_assert_geq(file, 0);
    return file;
}

static void launch(struct program *program, char **arguments, char **variables)
{
    char self[PATH_MAX] = "";
    char path[2 * PATH_MAX];
    cr_assert_gt(readlink("/proc/self/exe", self, sizeof self - 1), 0);
    const char *programs = getenv("TRACKD_TEST_PROGRAMS");
    snprintf(path, sizeof path, "%s/%s", programs ? programs : dirname(self), arguments[0]);
    const char *folder = scratch_folder();
    int out = create_file(program, "out");
    int err = create_file(program, "err");
    program->pid = fork();
    if (program->pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && chdir(folder) == 0 && dup2(out, STDOUT_FILENO) >= 0 &&
            dup2(err, STDERR_FILENO) >= 0)
            execve(path, arguments, variables);
        _exit(127);
    }
    cr_assert_gt(program->pid, 0);
    close(out);
    close(err);
}

struct program start_program(const char *format, ...)
{
    static unsigned started;
    char line[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);

    char *arguments[MAX_WORDS] = {0};
    char *variables[2 * MAX_WORDS] = {0};
    size_t argument_count = 0;
    size_t variable_count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(line, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (argument_count == 0 && strchr(word, '='))
            variables[variable_count++] = word;
        else
            arguments[argument_count++] = word;
    /* A service manager that runs the tests is not the programs' own. */
    for (char **variable = environ; *variable && variable_count + 1 < sizeof variables / sizeof *variables;
         variable++)
        if (!strstr(*variable, "NOTIFY_SOCKET=") && !strstr(*variable, "_DIRECTORY=") &&
            !strstr(*variable, "WATCHDOG_"))
            variables[variable_count++] = *variable;

    struct program program = {0};
    snprintf(program.name, sizeof program.name, "program%u", ++started);
    launch(&program, arguments, variables);
    return program;
}

bool has_ended(struct program *program)
{
    int status;
    if (program->pid != 0 && waitpid(program->pid, &status, WNOHANG) == program->pid) {
        program->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        program->pid = 0;
    }
    return program->pid == 0;
}

void expect_exit(struct program *program, int exit_code)
{
    for (uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS;
         !has_ended(program) && trk_monotonic_ns() < deadline_ns;)
        trk_sleep_ns(2 * TRK_NS_PER_MS);
    cr_assert(has_ended(program), "it does not end:\n%s", log_of(program));
    cr_assert_eq(program->exit_code, exit_code, "exit code %d, not %d:\n%s", program->exit_code, exit_code,
                 log_of(program));
}

void send_signal(const struct program *program, int number)
{
    cr_assert(program->pid > 0 && kill(program->pid, number) == 0, "it has ended:\n%s", log_of(program));
}

void kill_program(struct program *program)
{
    send_signal(program, SIGKILL);
    expect_exit(program, 128 + SIGKILL);
}

struct program finish_program(struct program program, int exit_code)
{
    expect_exit(&program, exit_code);
    return program;
}

static const char *read_file(const struct program *program, const char *ending)
{
    static char *text;
    static size_t room;
    char path[PATH_MAX];
    path_of(program, ending, path);
    FILE *file = fopen(path, "re");
    ssize_t size = file ? getdelim(&text, &room, '\0', file) : -1;
    if (file)
        fclose(file);
    return size > 0 ? text : "";
}

const char *output_of(const struct program *program)
{
    return read_file(program, "out");
}

const char *log_of(const struct program *program)
{
    return read_file(program, "err");
}

void await_log(struct program *program, const char *text)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS;
    while (!has_ended(program) && !strstr(log_of(program), text) && trk_monotonic_ns() < deadline_ns)
        trk_sleep_ns(2 * TRK_NS_PER_MS);
    cr_assert(strstr(log_of(program), text), "'%s' is not in:\n%s", text, log_of(program));
}

size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

double json_number(const char *json, const char *name)
{
    char key[64];
    snprintf(key, sizeof key, "\"%s\":", name);
    const char *found = strstr(json, key);
    if (!found)
        cr_assert_fail("no %s in %s", key, json);
    return found ? strtod(found + strlen(key), NULL) : 0;
}

void simulate_sample(const char *name, unsigned events)
{
    RUN(0, "trackctl simulate --events %u --pileup 1 --muons 4 --no-truth --out %s", events, name);
}
