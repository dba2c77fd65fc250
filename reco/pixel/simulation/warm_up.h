/* A small event for any conditions, to test a back end before it takes data. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/pixel/detector/conditions.h"

/* Appends an event body with about a hundred tracks from a few vertices, and some bad input. Any
 * three seeds in a row give every format that the detector has: FED fragments, digis and space points. */
bool trk_pixel_warm_up_event(const struct trk_conditions *conditions, uint32_t seed, struct trk_buffer *body,
                             struct trk_error *error);
