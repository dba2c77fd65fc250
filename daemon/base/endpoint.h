/* ZeroMQ endpoints, checked here because libzmq accepts much that it should not. */
#ifndef DAEMON_BASE_ENDPOINT_H
#define DAEMON_BASE_ENDPOINT_H

#include "reco/base/error.h"

/* Accepts tcp://HOST:PORT and ipc://PATH. */
bool trk_endpoint_check(const char *endpoint, struct trk_error *error);

/* The PATH of ipc://PATH, or NULL. */
const char *trk_endpoint_ipc_path(const char *endpoint);

#endif
