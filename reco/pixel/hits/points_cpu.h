/* The CPU's loop over an event's space points. */
#pragma once

#include "reco/pixel/event/digi.h"

/* `sorted` is by module, and is reordered. */
void trk_cpu_store_points(const struct trk_event_view *view, union trk_sorted_record *sorted,
                          const uint32_t *batch_words);
