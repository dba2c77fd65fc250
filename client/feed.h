/* One endpoint of a subscriber: its socket, and what it knows of the senders there. */
#pragma once

#include "client/link.h"
#include "daemon/net/sequences.h"

struct trk_feed {
    struct trk_socket socket;
    struct trk_inbox inbox;
    struct trk_sequences sequences;
    bool has_ended[TRK_MAX_SEQUENCES + 1]; /* for each entry of the sequences */
    uint32_t data_type;                    /* of the messages that boundaries count */
    enum trk_endpoint_state state;
    uint64_t heard_ns; /* when a message last came, or every sender that has not ended was connected */
    bool was_drained;  /* its queue has been found empty since the last update */
    uint64_t vanished; /* senders that have not ended, and have no connection */
};

/* Fills in what the message's numbers say about those before it. */
void trk_feed_follow(struct trk_feed *feed, struct trk_message *message, bool is_resent, uint64_t now_ns);
/* Call it often. */
void trk_feed_update(struct trk_feed *feed, uint64_t now_ns);
/* Answers a STREAM_END, if we have had all of that stream. */
void trk_feed_send_receipt(struct trk_feed *feed, const struct trk_header *end);
