/* The CPU's loop over the words of a FED fragment. */
#ifndef RECO_PIXEL_CPU_UNPACK_H
#define RECO_PIXEL_CPU_UNPACK_H

#include "pixel/unpack.h"

/* Returns the number of pixels. They come in no particular order, and need room for one from each word. */
uint32_t trk_cpu_unpack(const struct trk_work *work, struct trk_fragment fragment,
                        const uint64_t *batch_words, struct trk_pixel *pixels);

#endif
