/* The socket of one replayed source: knows which slots have a subscriber, never drops for a slow one, and
 * collects the receipts. For one thread at a time. */
#ifndef TOOLS_TRACKCTL_STREAM_OUTLET_H
#define TOOLS_TRACKCTL_STREAM_OUTLET_H

#include "link/topic.h"
#include "links.h"
#include "trackd/books.h"

struct trk_outlet_slot {
    struct trk_topic raw, boundaries;
    uint64_t sequence, boundary_sequence;
    uint64_t section_events, section_fragments; /* the caller's */
    bool has_receipt;
    uint64_t receipt_messages;
};

struct trk_outlet {
    struct trk_link link;
    bool pushes;
    struct trk_header header; /* the caller keeps the source, the run and the section up to date */
    uint64_t timeout_ns;
    uint64_t listen_ns;
    bool has_newcomer;
    _Atomic uint64_t unsent_boundaries; /* libzmq lowers it, so the outlet must outlive the network */
    uint32_t slot_count;
    struct trk_outlet_slot *slots;
    struct trk_error error; /* why a call below returned false */
};

/* Close it even on failure. */
bool trk_outlet_open(struct trk_outlet *outlet, struct trk_network *network,
                     const struct trk_link_request *request, uint32_t index, uint32_t slot_count);
void trk_outlet_close(struct trk_outlet *outlet);

/* Waits until every slot has a subscriber. */
bool trk_outlet_await(struct trk_outlet *outlet);

/* Waits while the slot's subscriber is slow, or while no slot has one. If only this slot has none, the
 * message is lost, as it would be from a real readout. Closes the message in any case. */
bool trk_outlet_send(struct trk_outlet *outlet, zmq_msg_t *message);
/* Fills in the next sequence number. */
bool trk_outlet_send_boundary(struct trk_outlet *outlet, uint32_t slot, struct trk_boundary_record boundary);

/* Sleeps, but keeps the socket served: libzmq frees a departed peer's messages only then. */
void trk_outlet_idle(struct trk_outlet *outlet, uint64_t duration_ns);

/* Ends the stream; true if the receipts cover every message. */
bool trk_outlet_finish(struct trk_outlet *outlet);

#endif
