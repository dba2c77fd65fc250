/* Locks the path of a Unix socket. Without the lock, binding would take over a path in use or replace a plain
 * file. */
#pragma once

#include "reco/base/error.h"

/* Returns the descriptor that holds the claim, or -1. Removes a socket that a dead process left behind. */
int trk_socket_path_claim(const char *path, struct trk_error *error);
/* Removes the socket and its lock. Does nothing for -1. */
void trk_socket_path_release(const char *path, int claim);
