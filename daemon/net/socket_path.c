#include "daemon/net/socket_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_PATH "%s.lock"

int trk_socket_path_claim(const char *path, struct trk_error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode)) {
        trk_fail(error, "%s exists and is not a socket", path);
        return -1;
    }
    char lock[PATH_MAX];
    (void)snprintf(lock, sizeof lock, LOCK_PATH, path);
    int claim = open(lock, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (claim < 0) {
        trk_fail(error, "cannot make a socket at %s: %s", path, strerror(errno));
        return -1;
    }
    /* A lock on a file that its last owner has just removed would exclude nobody. */
    if (flock(claim, LOCK_EX | LOCK_NB) != 0 || fstat(claim, &status) != 0 || status.st_nlink == 0) {
        trk_fail(error, "%s is in use by another process", path);
        close(claim);
        return -1;
    }
    unlink(path);
    return claim;
}

void trk_socket_path_release(const char *path, int claim)
{
    if (claim < 0)
        return;
    char lock[PATH_MAX];
    (void)snprintf(lock, sizeof lock, LOCK_PATH, path);
    unlink(path);
    unlink(lock);
    close(claim);
}
