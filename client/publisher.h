/* The inside of a publisher. publisher.c knows its daemons and waits for them; publish_messages.c writes what
 * it sends. */
#pragma once

#include "client/link.h"
#include "daemon/net/transmitter.h"

struct trk_publisher_slot {
    struct trk_topic raw, boundaries;
    uint64_t sequence, boundary_sequence;
    uint64_t section_events, section_fragments;
    uint64_t dropped;
    bool has_receipt;
    uint64_t receipt_messages;
};

struct trk_publisher {
    struct trk_publisher_options options;
    struct trk_context *context;
    struct trk_transmitter transmitter;
    struct trk_header header; /* of the next message */
    bool has_daemons;         /* each slot has had one */
    bool has_new_subscriber;
    bool gathers;
    uint64_t sent_ns; /* when the last message was */
    uint64_t dropped;
    uint32_t last_drop_reason;
    bool failed;
    struct trk_error error;
    struct trk_publisher_slot slots[];
};

#define TRK_PUBLISHER_FAIL(publisher, ...)                                                                   \
    ((publisher)->failed = (publisher)->failed || !trk_fail(&(publisher)->error, __VA_ARGS__), false)

/* The state of one wait for the daemons. Start from {0}. */
struct trk_patience {
    uint64_t start_ns;
    uint64_t progress_ns; /* when they were last seen to be at work */
    uint64_t confirmed;
};

bool trk_publisher_is_heard(const struct trk_publisher *publisher, uint32_t slot);
/* Call it in each round of a wait; false if the publisher has failed. Daemons that are there but slow may
 * take any time, unless the wait is `limited`. */
bool trk_publisher_may_wait(struct trk_publisher *publisher, struct trk_patience *patience, bool limited);
/* Likewise, and then waits for news. */
bool trk_publisher_pause(struct trk_publisher *publisher, struct trk_patience *patience, bool limited);
/* The frame's header is complete. */
bool trk_publisher_transmit(struct trk_publisher *publisher, struct trk_frame *frame);
