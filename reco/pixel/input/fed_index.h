/* Finds an event's fragments, on the host. */
#ifndef RECO_PIXEL_INPUT_FED_INDEX_H
#define RECO_PIXEL_INPUT_FED_INDEX_H

#include "reco/api/batch.h"
#include "reco/pixel/input/unpack.h"

struct trk_event_input {
    uint16_t status, cause; /* unless OK, there are no fragments */
    uint32_t offset;        /* in 64-bit words from the start of the batch */
    uint32_t words;
    uint32_t ignored_fragments;
    uint32_t fragment_count;
    struct trk_fed_fragment fragments[TRK_FEDS];
};

void trk_pixel_index_event(const struct trk_pixel_parameters *model, const struct trk_batch *batch,
                           uint32_t event, struct trk_event_input *input);

#endif
