/* The sending side of shm://NAME. It behaves like XPUB or PUSH, but sends only where each frame lies in the
 * shared region, and holds the frame until the peer has released it or has left. Private to net/. */
#pragma once

#include "daemon/net/socket.h"

/* Close it even on failure. */
bool trk_shm_sender_open(struct trk_socket *socket, const struct trk_socket_options *options,
                         struct trk_error *error);
void trk_shm_sender_close(struct trk_shm_sender *sender);

/* As trk_socket_send, trk_socket_flush and trk_socket_read_notices. */
bool trk_shm_sender_send(struct trk_shm_sender *sender, struct trk_frame *frame);
bool trk_shm_sender_flush(struct trk_shm_sender *sender);
void trk_shm_sender_read(struct trk_shm_sender *sender, int wait_ms, trk_notice_handler *handle,
                         void *context);
bool trk_shm_sender_has_connection(const struct trk_shm_sender *sender, int connection);
/* A frozen peer may yet read what it holds. So this leaves the old memory to the peers and hangs up on them
 * all. Those that live connect again, and get the new memory. */
void trk_shm_sender_start_afresh(struct trk_shm_sender *sender);
