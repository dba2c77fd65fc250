/* Turns one source's events into messages. Those of a file that is looped in memory are encoded once and sent
 * without a copy; each pass rewrites only their numbers and timestamps. */
#pragma once

#include "tools/trackctl/replay/event_supply.h"
#include "trackd/client.h"

/* An event is split into at most this many parts, whatever the part size. */
#define TRK_MAX_PARTS 1024
#define TRK_MAX_PACK 64

/* The source's nth event has the index first + n * stride. */
struct trk_message_pool_plan {
    struct trk_event_supply *supply;
    uint64_t first, stride;
    uint32_t share, share_count; /* of each event */
    uint64_t part_bytes;
    uint32_t pack; /* events in a message; above 1, they are not cut into parts */
    uint64_t
        held_bytes; /* the publisher's memory, if daemons hold messages until their events are done; else 0 */
};

/* Set the first two, and the rest to zero. */
struct trk_message_pool {
    struct trk_message_pool_plan plan;
    struct trk_publisher *publisher;
    /* A group is the parts of one event, or one message of several events. They are used in turn. */
    struct trk_buffer *groups; /* of struct trk_encoded_message */
    uint64_t group_count;
    uint64_t sent_bytes;
    bool lacks_memory; /* for any other failure, see the publisher */
};

/* Free the pool even on failure, and before the publisher. */
bool trk_message_pool_fill(struct trk_message_pool *pool);
void trk_message_pool_free(struct trk_message_pool *pool);

/* Waits until the messages for the events from the nth on are free, so that they can be sent at once. */
bool trk_message_pool_await(struct trk_message_pool *pool, uint64_t n, uint32_t count);
/* Sends the source's events from the nth on, with the numbers and timestamps of their records. */
bool trk_message_pool_send(struct trk_message_pool *pool, uint64_t n, const struct trk_event *events,
                           uint32_t count, uint32_t slot);
