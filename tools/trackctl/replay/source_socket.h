/* The socket of one replayed source: knows which slots have a subscriber, never drops for a slow one, and
 * collects the receipts. For one thread at a time. */
#pragma once

#include "daemon/net/topic.h"
#include "tools/cli/socket_flags.h"
#include "trackd/books.h"

struct trk_source_socket_slot {
    struct trk_topic raw, boundaries;
    uint64_t sequence, boundary_sequence;
    uint64_t section_events, section_fragments; /* kept by the caller */
    bool has_receipt;
    uint64_t receipt_messages;
};

struct trk_source_socket {
    struct trk_socket zmq;
    bool pushes;
    struct trk_header header; /* the caller keeps the source, the run and the section up to date */
    uint64_t timeout_ns;
    uint64_t next_poll_ns;
    bool has_new_subscriber;
    _Atomic uint64_t unsent_boundaries; /* libzmq decrements it, so this must outlive the context */
    uint32_t slot_count;
    struct trk_source_socket_slot *slots;
    struct trk_error error; /* why a call below returned false */
};

/* Close it even on failure. */
bool trk_source_socket_open(struct trk_source_socket *socket, struct trk_context *context,
                            const struct trk_socket_request *request, uint32_t index, uint32_t slot_count);
void trk_source_socket_close(struct trk_source_socket *socket);

/* Waits until `needed` slots have a subscriber. */
bool trk_source_socket_await(struct trk_source_socket *socket, uint32_t needed);

/* Waits while the slot's subscriber is slow, or while no slot has one. If only this slot has none, the
 * message is lost, as it would be from a real readout. Closes the message in any case. */
bool trk_source_socket_send(struct trk_source_socket *socket, zmq_msg_t *message);
/* Fills in the next sequence number. */
bool trk_source_socket_send_boundary(struct trk_source_socket *socket, uint32_t slot,
                                     struct trk_boundary_record boundary);

/* Sleeps, then polls the socket: only then does libzmq free the messages of a peer that has left. */
void trk_source_socket_idle(struct trk_source_socket *socket, uint64_t duration_ns);

/* Ends the stream; true if the receipts cover every message. */
bool trk_source_socket_finish(struct trk_source_socket *socket);
