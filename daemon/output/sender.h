/* An output's socket: numbers its messages, knows who listens, keeps to the byte budget, and blocks or drops.
 * For the output's thread, but any may read the counters. */
#pragma once

#include "daemon/base/path_state.h"
#include "daemon/net/socket.h"
#include "daemon/net/topic.h"

/* The pipeline's products come first. */
enum trk_sender_topic {
    TRK_TOPIC_RESULTS = 0,
    TRK_TOPIC_BOUNDARIES = TRK_MAX_PRODUCTS,
    TRK_TOPIC_SUMMARIES,
    TRK_TOPIC_COUNT
};

struct trk_sender {
    const struct trk_path_state *state;
    const struct trk_output_settings *settings;
    struct trk_socket socket;
    bool blocks;
    bool has_new_subscriber; /* somebody has subscribed to boundaries */
    struct trk_topic topics[TRK_TOPIC_COUNT];
    uint64_t sequences[TRK_TOPIC_COUNT];
    uint64_t next_poll_ns;
    uint64_t notice_deadline_ns;
    _Atomic uint64_t heartbeat_ns;
    _Atomic uint64_t queued_bytes;   /* libzmq's thread lowers it, so the sender must outlive the context */
    _Atomic uint64_t queued_results; /* likewise */
    _Atomic uint64_t undelivered_results; /* queued_results at close; 0 on a PUB that drops */
    _Atomic uint64_t unheard_results;     /* published while nobody subscribed to them */
    _Atomic uint64_t sent_bytes;
    _Atomic uint64_t blocked_ns;
};

bool trk_sender_open(struct trk_sender *sender, const struct trk_path_state *state,
                     struct trk_context *context, const struct trk_output_settings *settings,
                     struct trk_error *error);
/* Gives the peers some time to take what is queued. */
void trk_sender_close(struct trk_sender *sender);

/* Reads new subscriptions. */
void trk_sender_poll(struct trk_sender *sender);

/* A PUB that drops: its subscribers count their own losses. */
bool trk_sender_is_best_effort(const struct trk_sender *sender);
/* How often to send a message for every reader to get it: PUSH deals messages out in turn. */
uint64_t trk_sender_copies_for_all(struct trk_sender *sender);

enum trk_delivery {
    TRK_SENT, /* or, on a PUB that drops, handed to libzmq, whose losses only the subscriber sees */
    TRK_NOT_SENT_FULL,
    TRK_NOT_SENT_SHUTDOWN,
};

/* The payload is the pieces, end to end. */
struct trk_outgoing {
    uint32_t topic; /* enum trk_sender_topic, or a product */
    uint32_t run;
    uint32_t lumi_section;
    bool never_wait;
    struct trk_bytes pieces[3];
};

enum trk_delivery trk_sender_send(struct trk_sender *sender, const struct trk_outgoing *outgoing);
