#ifndef DAEMON_MONITOR_LISTENER_H
#define DAEMON_MONITOR_LISTENER_H

#include "daemon/base/settings.h"

#define TRK_HTTP_PORTS_TRIED 100

struct trk_url {
    char text[TRK_NAME_CHARS + 32];
};

/* A listening TCP socket, or -1. */
int trk_http_listen(const struct trk_http_settings *settings, struct trk_url *url, struct trk_error *error);

#endif
