/* The Unix sockets of shm://NAME: listens or dials, and lets in only the chosen users. The name is in the
 * abstract namespace, so no file is left behind, and a service's private /tmp and IPC do not hide it. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/net/socket.h"

#define TRK_MAX_SHM_PEERS 64

struct trk_shm_link {
    struct trk_socket *socket; /* for its counters */
    struct sockaddr_un address;
    socklen_t address_bytes;
    int listener; /* -1 on the side that dials */
    int epoll;    /* readable when the listener or a connection is */
    uint32_t connections;
    uint64_t next_dial_ns;
    struct trk_buffer users; /* uid_t */
};

/* Close it even on failure. */
bool trk_shm_link_open(struct trk_shm_link *link, struct trk_socket *socket,
                       const struct trk_socket_options *options, struct trk_error *error);
void trk_shm_link_close(struct trk_shm_link *link);

/* A new connection that does not block, or -1. Each call refuses at most one. */
int trk_shm_link_connect(struct trk_shm_link *link);
/* Counts a peer whose first packet was right. */
void trk_shm_link_greet(struct trk_shm_link *link);
/* Counts the end of a connection; the caller closes it. One that was never greeted has failed its handshake.
 */
void trk_shm_link_drop(struct trk_shm_link *link, int connection, bool greeted, const char *why);

/* Waits for a packet or a caller. */
void trk_shm_link_wait(const struct trk_shm_link *link, int wait_ms);
