/* The CPU's loop over the words of a FED fragment. */
#ifndef RECO_PIXEL_INPUT_UNPACK_CPU_H
#define RECO_PIXEL_INPUT_UNPACK_CPU_H

#include "reco/pixel/input/unpack.h"

/* Returns the number of pixels. They come in no particular order, and need room for one from each word. */
uint32_t trk_cpu_unpack(const struct trk_event_view *work, struct trk_fed_fragment fragment,
                        const uint64_t *batch_words, struct trk_digi *pixels);

#endif
