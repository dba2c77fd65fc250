/* Subscriptions, as a receiver sends them upstream, and whether a sender has a subscriber for one topic. */
#pragma once

#include "reco/base/buffer.h"

#define TRK_SUBSCRIPTION_NOTICE_BYTES 32

struct trk_subscription {
    bool begins; /* or the last such subscription has ended */
    uint8_t prefix[TRK_SUBSCRIPTION_NOTICE_BYTES - 1];
    size_t size;
};

/* False if the notice is no subscription. A longer prefix is cut. */
bool trk_subscription_read(struct trk_bytes notice, struct trk_subscription *subscription);
struct trk_bytes trk_subscription_write(const struct trk_subscription *subscription,
                                        uint8_t notice[TRK_SUBSCRIPTION_NOTICE_BYTES]);

/* A list of subscriptions, oldest first. Updating it adds or removes one. */
struct trk_subscription *trk_subscriptions_find(const struct trk_buffer *list,
                                                const struct trk_subscription *wanted);
void trk_subscriptions_update(struct trk_buffer *list, const struct trk_subscription *change);

/* Start from {type, slot}. */
struct trk_topic {
    uint32_t type;
    uint32_t slot;
    uint32_t prefixes; /* bit n: somebody has subscribed to the first n bytes; 0 if nobody listens */
};

/* True if the subscription concerns this topic. */
bool trk_topic_update(struct trk_topic *topic, const struct trk_subscription *subscription);
