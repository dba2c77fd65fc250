#include "daemon/net/topic.h"

#include <string.h>

bool trk_subscription_read(struct trk_bytes notice, struct trk_subscription *subscription)
{
    if (notice.size == 0 || notice.data[0] > 1)
        return false;
    subscription->begins = notice.data[0] == 1;
    subscription->size =
        notice.size < TRK_SUBSCRIPTION_NOTICE_BYTES ? notice.size - 1 : sizeof subscription->prefix;
    memcpy(subscription->prefix, notice.data + 1, subscription->size);
    return true;
}

struct trk_bytes trk_subscription_write(const struct trk_subscription *subscription,
                                        uint8_t notice[TRK_SUBSCRIPTION_NOTICE_BYTES])
{
    notice[0] = subscription->begins;
    memcpy(notice + 1, subscription->prefix, subscription->size);
    return (struct trk_bytes){notice, 1 + subscription->size};
}

struct trk_subscription *trk_subscriptions_find(const struct trk_buffer *list,
                                                const struct trk_subscription *wanted)
{
    struct trk_subscription *subscriptions = (struct trk_subscription *)list->data;
    for (size_t i = 0; i < list->size / sizeof *wanted; i++)
        if (subscriptions[i].size == wanted->size &&
            memcmp(subscriptions[i].prefix, wanted->prefix, wanted->size) == 0)
            return &subscriptions[i];
    return NULL;
}

void trk_subscriptions_update(struct trk_buffer *list, const struct trk_subscription *change)
{
    struct trk_subscription *found = trk_subscriptions_find(list, change);
    if (change->begins && !found)
        trk_buffer_append(list, change, sizeof *change);
    if (!change->begins && found) {
        list->size -= sizeof *found;
        memmove(found, found + 1, (size_t)(list->data + list->size - (uint8_t *)found));
    }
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
