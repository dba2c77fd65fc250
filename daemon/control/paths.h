/* Where a daemon's control socket is when its configuration does not say. */
#ifndef DAEMON_CONTROL_PATHS_H
#define DAEMON_CONTROL_PATHS_H

#include "daemon/base/settings.h"

struct trk_control_path {
    char text[TRK_PATH_CHARS];
};

/* For the daemon: `configured`, or $RUNTIME_DIRECTORY/control, or a path in the user's private folder, which
 * is made if need be. */
bool trk_control_path_to_serve(const char *configured, const char *config_path, struct trk_control_path *path,
                               struct trk_error *error);

/* For a client: the same for the daemon of this file, whether systemd started it or not. */
void trk_control_path_of_config(const char *configured, const char *config_path,
                                struct trk_control_path *path);

/* For a client: the one daemon that answers at a default path. */
bool trk_control_path_of_only_daemon(struct trk_control_path *path, struct trk_error *error);

#endif
