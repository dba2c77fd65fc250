/* The raw messages of one source, laid out once and lent to libzmq, so that sending copies nothing: only the
 * heads are rewritten each time the sample comes round. */
#ifndef TOOLS_TRACKCTL_STREAM_MAGAZINE_H
#define TOOLS_TRACKCTL_STREAM_MAGAZINE_H

#include <stdatomic.h>
#include <zmq.h>

#include "frame/raw_file.h"

/* An event is cut no finer, however small the parts are asked to be. */
#define TRK_MAX_PARTS 1024

/* The source's nth event is the sample's (first + n * stride) modulo its length. */
struct trk_magazine_plan {
    const struct trk_sample *sample;
    uint64_t first, stride, event_count;
    uint32_t share, share_count; /* of each event */
    uint64_t part_bytes;
};

/* The messages of one event. */
struct trk_round {
    const struct trk_event *event;
    struct trk_buffer messages; /* end to end */
    uint16_t part_count;
    _Atomic uint32_t lent;
};

struct trk_magazine {
    struct trk_magazine_plan plan;
    struct trk_round *rounds;
    uint64_t round_count;
};

/* Free it even on failure, and only once the network is gone. */
bool trk_magazine_fill(struct trk_magazine *magazine, const struct trk_magazine_plan *plan,
                       struct trk_error *error);
void trk_magazine_free(struct trk_magazine *magazine);

/* Where the nth event goes. It may be loaded once nothing of it is lent. */
struct trk_round *trk_magazine_round(const struct trk_magazine *magazine, uint64_t n);
bool trk_magazine_load(const struct trk_magazine *magazine, uint64_t n, struct trk_error *error);

/* Stamps the round's message at *offset, lends it to `message`, and moves the offset on. */
bool trk_round_lend(struct trk_round *round, size_t *offset, const struct trk_header *header, uint64_t number,
                    zmq_msg_t *message);

#endif
