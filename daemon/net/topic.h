/* Whether an XPUB socket has a subscriber for one topic. Start from {type, slot}. */
#pragma once

#include "trackd/codec.h"

struct trk_topic {
    uint32_t type;
    uint32_t slot;
    uint32_t prefixes; /* bit n: somebody has subscribed to the first n bytes; 0 if nobody listens */
};

struct trk_subscription {
    bool begins; /* or the last such subscription has ended */
    uint8_t prefix[31];
    size_t size;
};

/* Takes one notice off an XPUB socket; false if there is none. Flags are those of zmq_recv. */
bool trk_subscription_receive(void *socket, int flags, struct trk_subscription *subscription);

/* True if the subscription concerns this topic. */
bool trk_topic_update(struct trk_topic *topic, const struct trk_subscription *subscription);
