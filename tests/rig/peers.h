/* Sources and subscribers on bare libzmq, which can send what `trackctl replay` would not. An endpoint is
 * named by its file in the scratch folder. */
#ifndef TESTS_RIG_PEERS_H
#define TESTS_RIG_PEERS_H

#include <zmq.h>

#include "programs.h"
#include "reco/buffer.h"
#include "trackd/books.h"

/* The next messages carry `header`; its sequence number counts the raw ones. */
struct source {
    void *socket;
    struct trk_header header;
};

/* A socket that binds, of the type ZMQ_PUB, ZMQ_PUSH or ZMQ_XPUB. The last waits for a subscriber, and then
 * never drops. */
struct source open_source(int type, const char *name, uint32_t source_id);
/* A ZMQ_PUB or ZMQ_PUSH that connects. */
struct source connect_source(int type, const char *name, uint32_t source_id);
void await_subscriber(const struct source *source);
void send_bytes(const struct source *source, const void *data, size_t bytes);

/* An event whose body takes `body_bytes` and holds nothing that a pipeline reads: 0, or a multiple of 8 from
 * 24 on. The message is valid until the next call. */
struct trk_bytes make_event(struct source *source, struct trk_event_record record, size_t body_bytes);
void send_event(struct source *source, uint64_t number);
void send_events(struct source *source, uint64_t first, uint64_t count);
void send_sized_event(struct source *source, uint64_t number, size_t body_bytes);
/* One that the pixel pipeline refuses as malformed. */
void send_contradictory_event(struct source *source, uint64_t number);
void send_boundary(const struct source *source, enum trk_boundary_kind kind, uint64_t events);

/* What was received last; valid until the next call with this sink. */
struct sink {
    void *socket;
    zmq_msg_t message;
    struct trk_header header;
    struct trk_bytes payload;
    struct trk_event event;
    struct trk_result_record result;
    struct trk_boundary_record boundary;
    struct trk_summary summary;
};

/* Connects a ZMQ_PULL, or a ZMQ_SUB to everything, which then waits for the daemon's greeting. It holds one
 * message, so one that does not read soon stalls. */
void open_sink(struct sink *sink, int type, const char *name);
void close_sink(struct sink *sink);
/* False if nothing comes for a moment. */
bool try_receive(struct sink *sink);
/* Skips other types. A summary must balance. */
void receive(struct sink *sink, uint32_t type);
void receive_boundary(struct sink *sink, enum trk_boundary_kind kind);

/* One that is free on loopback now. */
unsigned free_port(void);

#endif
