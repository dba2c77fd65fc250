
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "daemon/control/control.h"

#define UNITS_FOLDER "/run/trackd" /* trackd@NAME.service has its folder NAME here */

/* Not $XDG_RUNTIME_DIR or $TMPDIR, which may differ between the daemon's shell and the client's. */
static const char *private_folder(void)
{
    static _Thread_local char folder[64];
    (void)snprintf(folder, sizeof folder, "/tmp/trackd-%u", geteuid());
    return folder;
}

static bool is_private(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & 077) == 0;
}

static void private_path(const char *config_path, struct trk_control_path *path)
{
    char resolved[PATH_MAX];
    const char *name = realpath(config_path, resolved) ? resolved : config_path;
    (void)snprintf(path->text, sizeof path->text, "%s/%016" PRIx64 ".control", private_folder(),
                   (uint64_t)XXH3_64bits(name, strlen(name)));
}

bool trk_control_path_to_serve(const char *configured, const char *config_path, struct trk_control_path *path,
                               struct trk_error *error)
{
    const char *runtime = getenv("RUNTIME_DIRECTORY");
    const char *folder = private_folder();
    if (*configured) {
        (void)snprintf(path->text, sizeof path->text, "%s", configured);
    } else if (runtime && *runtime) {
        (void)snprintf(path->text, sizeof path->text, "%.*s/control", (int)strcspn(runtime, ":"), runtime);
    } else {
        if (mkdir(folder, 0700) != 0 && errno != EEXIST)
            return trk_fail(error, "cannot make %s: %s; set control.socket", folder, strerror(errno));
        if (!is_private(folder))
            return trk_fail(error, "%s is not this user's alone; set control.socket", folder);
        private_path(config_path, path);
    }
    return true;
}

void trk_control_path_of_config(const char *configured, const char *config_path,
                                struct trk_control_path *path)
{
    if (*configured) {
        (void)snprintf(path->text, sizeof path->text, "%s", configured);
        return;
    }
    private_path(config_path, path);
    if (is_private(private_folder()) && trk_control_answers(path->text))
        return;
    const char *runtime = getenv("RUNTIME_DIRECTORY");
    const char *name = basename(config_path);
    const char *dot = strrchr(name, '.');
    if (runtime && *runtime)
        (void)snprintf(path->text, sizeof path->text, "%.*s/control", (int)strcspn(runtime, ":"), runtime);
    else
        (void)snprintf(path->text, sizeof path->text, UNITS_FOLDER "/%.*s/control",
                       (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

bool trk_control_path_of_only_daemon(struct trk_control_path *path, struct trk_error *error)
{
    char pattern[128];
    (void)snprintf(pattern, sizeof pattern, "%s/*.control", private_folder());
    glob_t found = {0};
    glob(UNITS_FOLDER "/*/control", 0, NULL, &found);
    if (is_private(private_folder()))
        glob(pattern, GLOB_APPEND, NULL, &found);
    size_t answering = 0;
    trk_fail(error, "several daemons are running; choose one with --config or --socket:");
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (trk_control_answers(found.gl_pathv[i])) {
            answering++;
            (void)snprintf(path->text, sizeof path->text, "%s", found.gl_pathv[i]);
            trk_fail(error, "%s %s", error->text, path->text);
        }
    globfree(&found);
    if (answering == 0)
        trk_fail(error, "found no running daemon of this user's or in " UNITS_FOLDER
                        "; name one with --config or --socket");
    return answering == 1;
}
