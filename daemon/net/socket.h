/* ZeroMQ data sockets, each with its own I/O thread. Beyond what libzmq does, endpoints are checked, every
 * wait and linger has a limit, CURVE has an allow-list, and a connection that libzmq abandons is made again.
 */
#pragma once

#include <stdatomic.h>
#include <zmq.h>

#include "daemon/base/settings.h"

/* The longest that a blocking send or receive takes. */
#define TRK_SOCKET_WAIT_MS 20

struct trk_context;

/* Also tunes the heap for libzmq's large messages. One thread must open all sockets. */
struct trk_context *trk_context_create(uint32_t socket_count, struct trk_error *error);
/* Call after every socket is closed; waits for their linger times. Takes NULL. */
void trk_context_destroy(struct trk_context *context);
/* Gives the memory of peers that have left back to the system, a second after their last message was read.
 * Call it now and then. */
void trk_context_release_memory(struct trk_context *context, uint64_t now_ns);

struct trk_socket_options {
    const char *endpoint;
    int type; /* ZMQ_XSUB, ZMQ_PULL, ZMQ_XPUB or ZMQ_PUSH */
    bool bind;
    bool no_drop;               /* an XPUB send waits for a slow subscriber */
    int queue_messages;         /* for each peer */
    uint64_t max_message_bytes; /* to receive; 0 for no limit */
    int linger_ms;
    int peer_timeout_ms;                    /* for data that TCP cannot deliver; 0 for the kernel's own */
    const struct trk_curve_settings *curve; /* or NULL */
};

/* For one thread at a time, but any may read the counters. Start from {0}. */
struct trk_socket {
    void *socket;
    void *monitor;
    struct trk_context *context;
    char endpoint[TRK_ENDPOINT_CHARS];
    bool bind;
    int path_claim;
    struct trk_buffer connections; /* their descriptors */
    uint64_t unflushed_ns;
    uint64_t drained_disconnects;
    uint64_t connected_ns; /* when it last had a peer, or was opened; 0 once it has warned of having none */
    int bind_error;
    uint64_t cut_ns; /* when the connection broke, until libzmq shows that it will redial; else 0 */
    _Atomic uint64_t peers;
    _Atomic uint64_t handshakes;
    _Atomic uint64_t failed_handshakes;
    _Atomic uint64_t disconnects;
    _Atomic uint64_t resets;
};

/* Close it even on failure. */
bool trk_socket_open(struct trk_socket *socket, struct trk_context *context,
                     const struct trk_socket_options *options, struct trk_error *error);
void trk_socket_close(struct trk_socket *socket);

/* Updates the counters; call it several times a second. Redialling discards what is queued, so it is done
 * only if `drained`. True if it was done. */
bool trk_socket_poll_monitor(struct trk_socket *socket, bool drained);

/* For a socket that connects. libzmq retries in silence, even a name that does not resolve. */
void trk_socket_warn_if_unconnected(struct trk_socket *socket);

/* What the kernel still holds for the peers. A libzmq receiver whose queue is full discards that when the
 * sender hangs up, whatever the linger. */
uint64_t trk_socket_kernel_bytes(const struct trk_socket *socket);
/* What the kernel has received and libzmq has not yet read. */
uint64_t trk_socket_unread_bytes(const struct trk_socket *socket);
/* For a sender that is about to close, and asks again and again: true once neither libzmq, by the caller's
 * count, nor the kernel has held anything for a moment. */
bool trk_socket_has_flushed(struct trk_socket *socket, bool libzmq_is_empty);

enum trk_received {
    TRK_RECEIVED_NOTHING,
    TRK_RECEIVED_MESSAGE,
    TRK_RECEIVED_FRAMES, /* a message of several frames, which has been discarded */
};

/* `message` must be initialised. Flags are those of zmq_msg_recv. */
enum trk_received trk_socket_receive(struct trk_socket *socket, zmq_msg_t *message, int flags);
struct trk_bytes trk_message_bytes(zmq_msg_t *message);

/* Begins or ends a subscription of an XSUB socket. Unlike SUB, that still delivers what was on its way when a
 * subscription ended. */
void trk_socket_set_subscription(struct trk_socket *socket, const void *prefix, size_t bytes, bool begins);
/* Likewise for the raw data and boundaries of these slots, or with none for everything. */
void trk_socket_subscribe_to_slots(struct trk_socket *socket, const uint32_t *slots, uint32_t slot_count,
                                   bool begins);

/* Answers the STREAM_END with this header, on an XSUB socket. */
void trk_socket_send_receipt(struct trk_socket *socket, const struct trk_header *end, uint64_t messages);
