/* The raw messages of one source. They are encoded once and sent without a copy; each pass over the sample
 * rewrites only the message headers and event records. */
#pragma once

#include <stdatomic.h>
#include <zmq.h>

#include "tools/pipelines/raw_file.h"

/* An event is split into at most this many parts, whatever the part size. */
#define TRK_MAX_PARTS 1024
#define TRK_MAX_PACK 64

/* The source's nth event is the sample's (first + n * stride) modulo its length. */
struct trk_message_pool_plan {
    const struct trk_sample *sample;
    uint64_t first, stride, event_count;
    uint32_t share, share_count; /* of each event */
    uint64_t part_bytes;
    uint32_t pack; /* events in a message; above 1, they are not cut into parts */
};

/* The parts of one event, or one message of several events. */
struct trk_message_group {
    const struct trk_event *first_event;
    uint32_t event_count;
    struct trk_buffer messages; /* end to end */
    uint16_t part_count;
    _Atomic uint32_t in_flight;
};

struct trk_message_pool {
    struct trk_message_pool_plan plan;
    struct trk_message_group *groups;
    uint64_t group_count;
};

/* Free the pool even on failure, but only after the ZeroMQ context, which may still point into it. */
bool trk_message_pool_fill(struct trk_message_pool *pool, const struct trk_message_pool_plan *plan,
                           struct trk_error *error);
void trk_message_pool_free(struct trk_message_pool *pool);

/* Groups are used round robin. When none of a group's messages is in flight, it can be loaded with the
 * source's events from the nth on. */
bool trk_message_group_load(struct trk_message_group *group, const struct trk_message_pool_plan *plan,
                            uint64_t n, uint32_t event_count, struct trk_error *error);

struct trk_stamp {
    uint64_t number, timestamp_ns;
};

/* Fills in the header and event records of the message at *offset, points `message` at it, and advances the
 * offset. */
bool trk_message_group_next(struct trk_message_group *group, size_t *offset, const struct trk_header *header,
                            const struct trk_stamp *stamps, zmq_msg_t *message);
