/* The daemon's life: start, serve signals and the control socket, drain. */
#ifndef DAEMON_SERVICE_SERVICE_H
#define DAEMON_SERVICE_SERVICE_H

#include "daemon/config/config.h"
#include "daemon/engine/engine.h"

enum trk_ending {
    TRK_ENDED_DRAINED,
    TRK_ENDED_UNSTARTED, /* no GPU, a port in use, a failed warm-up */
    TRK_ENDED_FAULTED,   /* threads are still running, and the process must exit without cleaning up */
};

/* Call it while the process has one thread. It logs its own errors, and takes over the setup. */
enum trk_ending trk_serve(const struct trk_config *config, const char *config_path, struct trk_setup *setup);

#endif
