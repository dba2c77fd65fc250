#include "daemon/net/topic.h"

#include <string.h>
#include <zmq.h>

bool trk_subscription_receive(void *socket, int flags, struct trk_subscription *subscription)
{
    uint8_t notice[1 + sizeof subscription->prefix];
    int size;
    do /* an XSUB peer may also send messages that are not subscriptions */
        size = zmq_recv(socket, notice, sizeof notice, flags);
    while (size == 0 || (size > 0 && notice[0] > 1));
    if (size < 0)
        return false;
    subscription->begins = notice[0] == 1;
    subscription->size = ((size_t)size < sizeof notice ? (size_t)size : sizeof notice) - 1;
    memcpy(subscription->prefix, notice + 1, subscription->size);
    return true;
}

bool trk_topic_update(struct trk_topic *topic, const struct trk_subscription *subscription)
{
    const uint32_t bytes[] = {topic->type, topic->slot};
    size_t compared = subscription->size < sizeof bytes ? subscription->size : sizeof bytes;
    if (memcmp(bytes, subscription->prefix, compared) != 0)
        return false;
    if (subscription->begins)
        topic->prefixes |= 1U << subscription->size;
    else
        topic->prefixes &= ~(1U << subscription->size);
    return true;
}
