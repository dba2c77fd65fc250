#include "daemon.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/control.h"

void configure_daemon(const char *name, enum trk_backend_kind backend, const char *yaml)
{
    char file_name[64];
    char text[4096];
    snprintf(file_name, sizeof file_name, "%s.yaml", name);
    int size = snprintf(text, sizeof text, "%sbackend: %s\nhttp: {enabled: false}\n%s", yaml,
                        trk_backend_names[backend], strstr(yaml, "streams:") ? "" : "streams: 2\n");
    scratch_write(file_name, text, (size_t)size);
}

struct daemon launch_daemon(const char *name, const char *program)
{
    mkdir(scratch_path(name), 0700);
    return (struct daemon){start_program("RUNTIME_DIRECTORY=%s STATE_DIRECTORY=%s %s --config %s.yaml", name,
                                         name, program, name),
                           name};
}

struct daemon start_daemon(const char *name, enum trk_backend_kind backend, const char *yaml)
{
    configure_daemon(name, backend, yaml);
    struct daemon daemon = launch_daemon(name, "trackd");
    await_log(&daemon.program, "ready;");
    return daemon;
}

void stop_daemon(struct daemon *daemon)
{
    send_signal(&daemon->program, SIGTERM);
    expect_exit(&daemon->program, 0);
}

const char *status_of(const struct daemon *daemon)
{
    static struct trk_buffer answer;
    struct trk_error error = {""};
    char path[PATH_MAX];
    bool ok = false;
    answer.size = 0;
    snprintf(path, sizeof path, "%s/%s/control", scratch_folder(), daemon->name);
    if (!trk_control_ask(path, TRK_REQUEST_STATUS_JSON, PATIENCE_NS / TRK_NS_PER_MS, &ok, &answer, &error) ||
        !ok)
        cr_assert_fail("%s\n%s", error.text, log_of(&daemon->program));
    return (const char *)answer.data;
}

uint64_t status_number(const struct daemon *daemon, const char *name)
{
    return (uint64_t)json_number(status_of(daemon), name);
}

void await_status(const struct daemon *daemon, const char *name, uint64_t value)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS;
    while (status_number(daemon, name) < value && trk_monotonic_ns() < deadline_ns)
        trk_sleep_ns(2 * TRK_NS_PER_MS);
    cr_assert_eq(status_number(daemon, name), value, "%s is not %" PRIu64 " in %s", name, value,
                 status_of(daemon));
}

void await_blocked(const struct daemon *daemon)
{
    AWAIT(strstr(status_of(daemon), "\"state\":\"blocked\""));
}

uint64_t resident_bytes(const struct daemon *daemon)
{
    char line[128];
    snprintf(line, sizeof line, "/proc/%d/statm", daemon->program.pid);
    FILE *file = fopen(line, "re");
    cr_assert_not_null(file);
    cr_assert_not_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtoull(line + strcspn(line, " "), NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

const char *saved_recording(const struct daemon *daemon, const char *kind)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/%s/%s-*.rec", scratch_folder(), daemon->name, kind);
    glob_t found;
    cr_assert(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1, "not one %s", pattern);
    const char *path = scratch_path(found.gl_pathv[0] + strlen(scratch_folder()) + 1);
    globfree(&found);
    return path + strlen(scratch_folder()) + 1;
}

struct program start_tail(const char *options)
{
    struct program tail = start_program("trackctl tail %s", options);
    await_log(&tail, "connected to");
    return tail;
}
