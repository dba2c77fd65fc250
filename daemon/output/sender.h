/* An output's socket: numbers its messages, knows who listens, keeps to the byte budget, and blocks or drops.
 * For the output's thread, but any may read the counters. */
#pragma once

#include "daemon/base/path_state.h"
#include "daemon/net/transmitter.h"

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
    struct trk_transmitter transmitter; /* libzmq's thread frees its frames, so it must outlive the context */
    bool blocks;
    bool has_new_subscriber; /* somebody has subscribed to boundaries */
    struct trk_topic topics[TRK_TOPIC_COUNT];
    uint64_t sequences[TRK_TOPIC_COUNT];
    uint64_t failed_handshakes, handshakes, silent_peers; /* that have been reported */
    uint64_t reader_ns; /* when a reader that confirms was last there, or the drain had not begun */
    uint64_t notice_deadline_ns;
    _Atomic uint64_t heartbeat_ns;
    _Atomic uint64_t undelivered_results; /* still queued at the close; 0 on a PUB that drops */
    _Atomic uint64_t unheard_results;     /* published while nobody subscribed to them */
    _Atomic uint64_t sent_bytes;
    _Atomic uint64_t blocked_ns;
};

bool trk_sender_open(struct trk_sender *sender, const struct trk_path_state *state,
                     struct trk_context *context, const struct trk_output_settings *settings,
                     struct trk_error *error);
/* Gives the peers some time to take what is queued. */
void trk_sender_close(struct trk_sender *sender);

/* Reads new subscriptions and confirmations. */
void trk_sender_poll(struct trk_sender *sender, int wait_ms);
/* Call it when nothing more is at hand to send. Returns whether to poll again soon. */
bool trk_sender_flush(struct trk_sender *sender);

/* A PUB that drops: its subscribers count their own losses. */
bool trk_sender_is_best_effort(const struct trk_sender *sender);
/* How often to send a message for every reader to get it: PUSH deals messages out in turn. */
uint64_t trk_sender_copies_for_all(struct trk_sender *sender);

enum trk_delivery {
    TRK_SENT, /* or, on a PUB that drops, handed to libzmq, whose losses only the subscriber sees */
    TRK_NOT_SENT_FULL,
    TRK_NOT_SENT_SHUTDOWN,
};

/* The payload is the head, the body and the tail. The body may be read until the next flush. */
struct trk_outgoing {
    uint32_t topic; /* enum trk_sender_topic, or a product */
    uint32_t run;
    uint32_t lumi_section;
    bool never_wait;
    struct trk_bytes head, body, tail;
    struct trk_origins *origins; /* a confirmed output holds them until its reader has confirmed */
    bool is_body_temporary;      /* else it lasts until the next flush, and may be copied that late */
};

enum trk_delivery trk_sender_send(struct trk_sender *sender, const struct trk_outgoing *outgoing);
