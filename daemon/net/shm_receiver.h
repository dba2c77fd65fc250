/* The receiving side of shm://NAME. It maps each sender's region read-only, and wraps every descriptor in a
 * zmq_msg_t, so that the rest of the program treats it like any other message. Closing the last copy of that,
 * on any thread, releases the message. Private to net/. */
#pragma once

#include "daemon/net/socket.h"

/* Close it even on failure. */
bool trk_shm_receiver_open(struct trk_socket *socket, const struct trk_socket_options *options,
                           struct trk_error *error);
/* A sender's region stays mapped, and its connection open, until the last of its messages is closed. */
void trk_shm_receiver_close(struct trk_shm_receiver *receiver);

/* Sets the socket's `region`. */
bool trk_shm_receiver_receive(struct trk_shm_receiver *receiver, zmq_msg_t *message, int wait_ms);
/* To every sender; a subscription also to those that come later. */
void trk_shm_receiver_notify(struct trk_shm_receiver *receiver, struct trk_bytes notice);
/* Makes new connections, and sends releases and notices that are waiting. */
void trk_shm_receiver_poll(struct trk_shm_receiver *receiver);
int trk_shm_receiver_descriptor(const struct trk_shm_receiver *receiver);
