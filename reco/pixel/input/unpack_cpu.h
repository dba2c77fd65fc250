/* The CPU's loop over the words of a FED fragment. */
#pragma once

#include "reco/pixel/input/unpack.h"

/* Returns the number of digis, which come in no order. `pixels` needs room for one from each word. */
uint32_t trk_cpu_unpack(const struct trk_event_view *view, struct trk_fed_fragment fragment,
                        const uint64_t *batch_words, struct trk_digi *pixels);
