/* The memory of outgoing messages, on the heap or in a shared region. A frame is sent without a copy, so the
 * sender, its outbox and each connection hold it until they are done with it. */
#pragma once

#include <stdatomic.h>

#include "daemon/delivery/copier.h"

/* From {0}, its frames come from the heap, and any thread may release them. */
struct trk_frame_pool {
    _Atomic uint64_t bytes;      /* in frames that somebody holds */
    _Atomic uint64_t results;    /* those frames that carry a result */
    _Atomic uint64_t in_transit; /* frames that libzmq has not written, or a peer has not released */
    uint8_t *shared;
    uint64_t shared_bytes;
    int descriptor;             /* of the shared region */
    struct trk_buffer holes;    /* its free ranges, by address */
    struct trk_copier *copier;  /* optional, for a shared region; the pool frees it */
    struct trk_buffer unfilled; /* the frames that the copier is to write, each held */
};

struct trk_frame {
    struct trk_frame_pool *pool;
    uint8_t *data;
    size_t size;
    bool is_result;
    _Atomic uint32_t holders;
};

/* From now on the frames lie in a memfd that no other process can write or resize, and are for one thread. */
bool trk_frame_pool_share(struct trk_frame_pool *pool, uint64_t bytes, struct trk_error *error);
/* Moves the frames to a new memfd at the same address. Whoever maps the old one finds it unchanged for ever.
 */
bool trk_frame_pool_renew(struct trk_frame_pool *pool);
/* Call when every frame has been released. */
void trk_frame_pool_free(struct trk_frame_pool *pool);
/* False if a frame of this size is larger than the whole shared region. */
bool trk_frame_pool_can_hold(const struct trk_frame_pool *pool, uint64_t bytes);

/* The caller holds it. NULL if there is no room now. */
struct trk_frame *trk_frame_create(struct trk_frame_pool *pool, size_t bytes, bool is_result);
void trk_frame_hold(struct trk_frame *frame);
void trk_frame_release(struct trk_frame *frame);

/* Copies into the frame. In a pool with a copier that may happen as late as trk_frame_pool_complete. */
void trk_frame_fill(struct trk_frame *frame, size_t offset, struct trk_bytes bytes);
/* Call it before a peer learns of a frame, and before what the frames are filled from changes. */
void trk_frame_pool_complete(struct trk_frame_pool *pool);

/* Frames start with a message header, and are aligned. */
static inline struct trk_header *trk_frame_header(const struct trk_frame *frame)
{
    return (struct trk_header *)frame->data;
}
