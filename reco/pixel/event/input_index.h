/* Where an event's FED fragments lie in its batch. */
#pragma once

#include "reco/pixel/detector/conditions.h"

/* A fragment of a listed FED. */
struct trk_fed_fragment {
    uint32_t offset; /* in 64-bit words from the start of the batch */
    uint32_t length; /* likewise; 0 stands for a FED that came more than once */
    uint32_t fed_id;
};

struct trk_event_input {
    uint16_t status, cause; /* unless OK, there are no fragments */
    uint32_t offset;        /* in 64-bit words from the start of the batch */
    uint32_t words;
    uint32_t ignored_fragments;
    uint32_t fragment_count;
    struct trk_fed_fragment fragments[TRK_FEDS];
};
