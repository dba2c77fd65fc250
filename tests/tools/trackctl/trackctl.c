#include "tests/tools/trackctl/trackctl.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct run trackctl(const char *arguments)
{
    char program[PATH_MAX] = "";
    cr_assert_gt(readlink("/proc/self/exe", program, sizeof program - 1), 0);
    memcpy(strrchr(program, '/') + 1, "trackctl", sizeof "trackctl");

    char line[1024];
    char *words[32] = {program};
    char *rest = NULL;
    (void)snprintf(line, sizeof line, "%s", arguments);
    for (size_t i = 1; (words[i] = strtok_r(i == 1 ? line : NULL, " ", &rest)); i++)
        cr_assert_lt(i + 1, sizeof words / sizeof *words);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, scratch_folder());
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t pid = 0;
    int status = 0;
    cr_assert_eq(posix_spawn(&pid, program, &actions, NULL, words, environ), 0, "cannot start %s", program);
    posix_spawn_file_actions_destroy(&actions);
    cr_assert_eq(waitpid(pid, &status, 0), pid);
    const struct run run = {WEXITSTATUS(status), scratch_text("stdout"), scratch_text("stderr")};
    cr_assert(WIFEXITED(status) && !strstr(run.err, "Sanitizer"), "'%s' crashed:\n%s", arguments, run.err);
    return run;
}

struct run trackctl_ok(const char *arguments)
{
    const struct run run = trackctl(arguments);
    cr_assert_eq(run.exit_code, 0, "'%s' failed:\n%s", arguments, run.err);
    return run;
}

void expect_failure(const char *arguments, int exit_code, const char *message)
{
    const struct run run = trackctl(arguments);
    cr_assert_eq(run.exit_code, exit_code, "'%s' exited with %d:\n%s", arguments, run.exit_code, run.err);
    expect_text(run.err, message);
}

size_t count_of(const char *text, const char *piece)
{
    const char *end = text + strlen(text);
    size_t count = 0;
    for (; (text = memmem(text, (size_t)(end - text), piece, strlen(piece))); text++)
        count++;
    return count;
}

static const char *after(const char *text, const char *separators)
{
    text += strcspn(text, separators);
    cr_assert_eq(*text, separators[0], "the table has no such field");
    return text + 1;
}

const char *csv_field(const char *csv, const char *column, size_t row)
{
    static char field[256];
    const char *line = csv;
    for (size_t i = 0; i <= row; i++)
        line = after(line, "\n");
    for (; strcspn(csv, ",\n") != strlen(column) || strncmp(csv, column, strlen(column)) != 0;
         csv = after(csv, ",\n"))
        line = after(line, ",\n");
    (void)snprintf(field, sizeof field, "%.*s", (int)strcspn(line, ",\n"), line);
    return field;
}
