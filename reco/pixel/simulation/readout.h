/* Collects the charge of one event's pixels, and reads it out with noise, thresholds and lost pixels. */
#pragma once

#include "reco/base/random.h"
#include "reco/pixel/simulation/packer.h"

enum trk_event_format {
    TRK_FORMAT_NATIVE, /* FED fragments if the detector has FEDs, and otherwise digis */
    TRK_FORMAT_FED,
    TRK_FORMAT_DIGIS,
    TRK_FORMAT_POINTS,
};

struct trk_deposit {
    uint64_t key;
    float electrons;
    float position_cm[2]; /* of a space point */
};

/* Sorting by key gives the order of simulated CMS data: by module, column and row. */
static inline uint64_t trk_deposit_key(uint32_t module, const int pixel[2])
{
    return (uint64_t)module << 32 | ((uint32_t)pixel[1] & UINT16_MAX) * 0x10000U |
           ((uint32_t)pixel[0] & UINT16_MAX);
}

/* `deposits` holds struct trk_deposit, and is reordered. With a packer the pixels go to it, and otherwise to
 * a section of `body`. False if memory ran out. */
bool trk_read_out_pixels(const struct trk_conditions *conditions, struct trk_buffer *deposits,
                         struct trk_packer *packer, struct trk_random *random, struct trk_buffer *body);

/* Each deposit becomes a space point. They are numbered by module and pixel, which says nothing of the truth.
 */
bool trk_read_out_points(const struct trk_conditions *conditions, struct trk_buffer *deposits,
                         struct trk_buffer *body);
