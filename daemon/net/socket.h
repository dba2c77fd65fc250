/* ZeroMQ data sockets, each with its own I/O thread. Beyond what libzmq does, endpoints are checked, every
 * wait and linger has a limit, CURVE has an allow-list, and a connection that libzmq abandons is made again.
 * An shm:// endpoint has the same interface, without ZeroMQ's sockets. */
#pragma once

#include <stdatomic.h>
#include <zmq.h>

#include "daemon/base/settings.h"
#include "daemon/delivery/frame.h"
#include "daemon/delivery/inbox.h"
#include "trackd/books.h"

/* The longest that a blocking send or receive takes. */
#define TRK_SOCKET_WAIT_MS 20

struct trk_context;

/* Tunes the whole process's heap for libzmq's large messages. */
void trk_keep_freed_memory(void);

uint64_t trk_random_id(void);

/* One thread must open all sockets. */
struct trk_context *trk_context_create(uint32_t socket_count, struct trk_error *error);
/* Call after every socket is closed; waits for their linger times. Takes NULL. */
void trk_context_destroy(struct trk_context *context);
/* Gives the memory of peers that have left back to the system, a second after their last message was read.
 * Call it now and then. */
void trk_context_release_memory(struct trk_context *context, uint64_t now_ns);

/* A receiver's chance to prepare a sender's shared memory. Any thread may be the one to unmap it. */
struct trk_region_calls {
    void *context;
    void (*after_map)(void *context, struct trk_region *region);
    void (*before_unmap)(void *context, struct trk_region *region);
};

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
    bool confirmed;                         /* PUSH and PULL then become DEALER, which can answer */
    /* For shm://. */
    const char *users;
    uint64_t memory_bytes; /* that a sender shares, or the most that a receiver maps (0 for no limit) */
    struct trk_frame_pool *frames; /* of a sender */
    struct trk_region_calls region_calls;
};

/* For one thread at a time, but any may read the counters. Start from {0}. */
struct trk_socket {
    void *socket;
    void *monitor;
    struct trk_context *context;
    struct trk_shm_sender *shm_sender; /* one of these two takes the place of both ZeroMQ sockets */
    struct trk_shm_receiver *shm_receiver;
    const struct trk_region *region; /* that the last message received lies in, or NULL */
    bool owes_releases;              /* to a sender of shared memory, so ask for messages again soon */
    bool deals;                      /* or is dealt to */
    bool confirmed;
    uint64_t receiver_id;
    int wait_ms;
    char refusal[96]; /* why the last handshake failed, as far as we can tell */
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

/* Holds the frame until it has left. False if a peer has no room, after waiting a moment if asked to; shm://
 * never waits. */
bool trk_socket_send(struct trk_socket *socket, struct trk_frame *frame, bool wait);
/* shm:// gathers what is sent until this call. False if a peer has had no room for it yet. */
bool trk_socket_flush(struct trk_socket *socket);

/* Gets a subscription or a notice, and the file descriptor that it came by, or -1. */
typedef void trk_notice_handler(void *context, struct trk_bytes notice, int connection);
/* For a sender. A wait also ends when a full queue has room again. */
void trk_socket_read_notices(struct trk_socket *socket, int wait_ms, trk_notice_handler *handle,
                             void *context);
bool trk_socket_has_connection(const struct trk_socket *socket, int connection);
/* Drops what is queued for that peer, which may connect again. On shm:// all the others must do so too. */
void trk_socket_disconnect(struct trk_socket *socket, int connection);

enum trk_received {
    TRK_RECEIVED_NOTHING,
    TRK_RECEIVED_MESSAGE,
    TRK_RECEIVED_FRAMES, /* a message of several frames, which has been discarded */
};

/* How long trk_socket_receive waits; TRK_SOCKET_WAIT_MS at first. */
void trk_socket_set_wait(struct trk_socket *socket, int wait_ms);
/* For zmq_poll, on a receiver. */
zmq_pollitem_t trk_socket_poll_item(const struct trk_socket *socket);
/* `message` must be initialised. Flags are those of zmq_msg_recv. */
enum trk_received trk_socket_receive(struct trk_socket *socket, zmq_msg_t *message, int flags);
struct trk_bytes trk_message_bytes(zmq_msg_t *message);

/* Begins or ends a subscription of an XSUB socket. Unlike SUB, that still delivers what was on its way when a
 * subscription ended. */
void trk_socket_set_subscription(struct trk_socket *socket, const void *prefix, size_t bytes, bool begins);
/* Likewise for the raw data and boundaries of these slots, or with none for everything. With confirmed
 * delivery this also takes the slots, or gives them up. */
void trk_socket_subscribe_to_slots(struct trk_socket *socket, const uint32_t *slots, uint32_t slot_count,
                                   bool begins);

/* Answers the STREAM_END with this header, on an XSUB socket. */
void trk_socket_send_receipt(struct trk_socket *socket, const struct trk_header *end, uint64_t messages);
/* Tells the source of this message how many of its messages on that slot have been dropped. */
void trk_socket_report_drops(struct trk_socket *socket, const struct trk_header *dropped,
                             enum trk_drop_reason last_reason, uint64_t count);
/* Sends the inbox's notices that are due. */
void trk_socket_confirm(struct trk_socket *socket, struct trk_inbox *inbox, bool hurry, uint64_t now_ns);
