/* Where an event's data lie in its batch. */
#pragma once

#include "reco/pixel/detector/conditions.h"

enum trk_input_kind {
    TRK_INPUT_FRAGMENTS,
    TRK_INPUT_DIGIS,
    TRK_INPUT_POINTS,
};

enum {
    TRK_MAX_RECORD_SECTIONS = TRK_FEDS
};

/* A fragment of a listed FED. */
struct trk_fed_fragment {
    uint32_t offset; /* in 64-bit words from the start of the batch */
    uint32_t length; /* likewise; 0 stands for a FED that came more than once */
    uint32_t fed_id;
};

/* The records of a section of digis or space points. */
struct trk_record_section {
    uint32_t offset; /* in 32-bit words from the start of the batch */
    uint32_t record_words;
    uint32_t count;
};

struct trk_event_input {
    uint16_t status, cause; /* unless OK, there are no fragments or sections */
    uint32_t offset;        /* in 64-bit words from the start of the batch */
    uint32_t kind;          /* enum trk_input_kind */
    uint32_t words;         /* or records */
    uint32_t ignored_fragments;
    uint32_t fragment_count, section_count; /* one of them is 0 */
    union {
        struct trk_fed_fragment fragments[TRK_FEDS];
        struct trk_record_section sections[TRK_MAX_RECORD_SECTIONS];
    };
};
