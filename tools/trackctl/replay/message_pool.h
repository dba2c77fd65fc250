/* The raw messages of one source, laid out once and lent to libzmq, so that sending copies nothing: only the
 * heads are rewritten each time the sample comes round. */
#ifndef TOOLS_TRACKCTL_REPLAY_MESSAGE_POOL_H
#define TOOLS_TRACKCTL_REPLAY_MESSAGE_POOL_H

#include <stdatomic.h>
#include <zmq.h>

#include "tools/pipelines/raw_file.h"

/* An event is cut no finer, however small the parts are asked to be. */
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

/* Free it even on failure, and only once the network is gone. */
bool trk_message_pool_fill(struct trk_message_pool *pool, const struct trk_message_pool_plan *plan,
                           struct trk_error *error);
void trk_message_pool_free(struct trk_message_pool *pool);

/* The rounds take turns. One may be loaded, with the source's events from the nth on, once nothing of it is
 * lent. */
struct trk_message_group *trk_message_pool_group(const struct trk_message_pool *pool, uint64_t send_index);
bool trk_message_group_load(struct trk_message_group *group, const struct trk_message_pool_plan *plan,
                            uint64_t n, uint32_t event_count, struct trk_error *error);

struct trk_stamp {
    uint64_t number, timestamp_ns;
};

/* Stamps the round's message at *offset and each of its events, lends it to `message`, and moves the offset
 * on. */
bool trk_message_group_next(struct trk_message_group *group, size_t *offset, const struct trk_header *header,
                            const struct trk_stamp *stamps, zmq_msg_t *message);

#endif
