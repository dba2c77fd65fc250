/* What `calibrate` borrows from `reco` and from the commands of the control socket. */
#pragma once

#include "daemon/control/control.h"
#include "tools/cli/engine_handle.h"

/* Runs the file's first events, and returns what trk_engine_calibration gives. */
char *trk_calibration_of_file(const char *raw_path, uint64_t max_events, const struct trk_engine_flags *flags,
                              struct trk_error *error);

/* Either path may be NULL. Returns an exit code, having complained unless that is 0. */
int trk_locate_daemon(const char *command, const char *config_path, const char *socket_path,
                      struct trk_control_path *path);
