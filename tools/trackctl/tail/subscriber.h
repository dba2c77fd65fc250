/* Receives on every endpoint with a thread each, checks the messages and follows their sequence numbers. */
#pragma once

#include "daemon/net/sequences.h"
#include "tools/cli/socket_flags.h"
#include "trackd/books.h"

struct trk_delivery {
    uint32_t endpoint;
    struct trk_socket *socket;
    struct trk_bytes message;
    struct trk_header header;
    struct trk_bytes payload;
    struct trk_boundary_record boundary; /* of kind 0 in any other message */
    /* The sequence of this message's topic (for a boundary, of `data_type`), and how many messages it shows
     * to be lost. Loss cannot be seen on PULL. */
    const struct trk_sequence *sequence;
    uint64_t lost;
    bool crashed;  /* the sender has restarted without a STREAM_END */
    bool ends_all; /* a STREAM_END, and every other source and slot of this endpoint has had one */
};

struct trk_subscriber {
    const char *command;
    const struct trk_socket_request *sockets;
    uint32_t queue_messages;
    uint32_t data_type; /* the message type that boundaries count */
    bool await_message; /* report "connected" only after a message has proved the subscription */
    double timeout_s;   /* the longest time without data (boundaries do not count); 0 for no limit */
    void *context;
    /* Called on the endpoint's thread. Returning false ends that thread. */
    bool (*on_message)(void *context, const struct trk_delivery *delivery);
    /* Called several times a second on the caller's thread. Returning false ends all threads. */
    bool (*on_tick)(void *context);
};

/* Says on standard error when it is connected. Returns when all threads have ended, or on an interrupt; false
 * after an error or the timeout. */
bool trk_subscriber_run(const struct trk_subscriber *subscriber, uint64_t *malformed,
                        struct trk_error *error);
