/* Turns fired pixels into FED words, fragments and event bodies: the inverse of the unpacker. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/pixel/detector/conditions.h"

struct trk_fired_pixel {
    uint16_t module, row, column;
    uint8_t adc;
};

struct trk_fed_word {
    uint32_t fed_id; /* 0 if the pixel is not cabled */
    uint32_t word;
};

/* Holds one event's words, FED by FED, in the order in which they were added. */
struct trk_packer;

/* NULL if memory ran out. The conditions must outlive it. */
struct trk_packer *trk_packer_create(const struct trk_conditions *conditions);
void trk_packer_destroy(struct trk_packer *packer);

struct trk_fed_word trk_packer_encode(const struct trk_packer *packer, struct trk_fired_pixel pixel);
/* Takes any word for a FED in the pixel range. If memory runs out, trk_packer_finish says so. */
void trk_packer_add_word(struct trk_packer *packer, struct trk_fed_word word);
/* Leaves out a pixel that is not cabled. */
void trk_packer_add_pixel(struct trk_packer *packer, struct trk_fired_pixel pixel);

/* Appends a body with a fragment for each FED that is listed or has words, and empties the packer. */
bool trk_packer_finish(struct trk_packer *packer, uint64_t event_number, struct trk_buffer *body,
                       struct trk_error *error);

/* Sets the first and last of a fragment's words, two or more, to its header and its trailer with the CRC. */
void trk_frame_fragment(uint64_t *words, size_t count, uint32_t fed_id, uint64_t event_number);
