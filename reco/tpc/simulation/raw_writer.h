/* Makes raw TPC events, for the simulator, the warm-up and tests. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/base/error.h"
#include "reco/tpc/detector/channel_map.h"

/* A page format's value is its version number. */
enum trk_tpc_format {
    TRK_TPC_DIGITS = 0,
    TRK_TPC_PAGES_V1 = 1,
    TRK_TPC_PAGES_V2 = 2,
    TRK_TPC_PAGES_V3 = 3,
    TRK_TPC_PAGES_V4 = 4,
};

struct trk_tpc_digits {
    const struct trk_tpc_digit *items;
    size_t count;
};

static inline struct trk_tpc_digits trk_tpc_digits_in(const struct trk_buffer *buffer)
{
    return (struct trk_tpc_digits){(const struct trk_tpc_digit *)buffer->data,
                                   buffer->size / sizeof(struct trk_tpc_digit)};
}

/* A wiring of our own, since ALICE's cannot be shipped. */
void trk_tpc_simulated_channel_map(struct trk_tpc_channel_map *map);

/* Appends pages, in no section. The digits are valid, sorted by time, row and pad, and not repeated; their
 * charges are rounded and clipped to what a sample holds. Only versions 3 and 4 need the map. False if memory
 * ran out. */
bool trk_tpc_encode_pages(struct trk_buffer *pages, struct trk_tpc_frame frame, struct trk_tpc_digits digits,
                          enum trk_tpc_format version, const struct trk_tpc_channel_map *map);

/* Appends an event's body, in sections small enough for a source to spread them over several messages. With
 * TRK_TPC_DIGITS the digits need not be valid or sorted. */
bool trk_tpc_write_frame(struct trk_buffer *body, struct trk_tpc_frame frame, struct trk_tpc_digits digits,
                         enum trk_tpc_format format, const struct trk_tpc_channel_map *map,
                         struct trk_error *error);

/* A small frame with every kind of cluster and a noisy pad; the seed also picks the format. */
bool trk_tpc_warm_up_event(const void *parameters, uint32_t seed, struct trk_buffer *body,
                           struct trk_error *error);
