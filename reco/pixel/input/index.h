/* Finds an event's fragments, digis or space points, on the host. */
#pragma once

#include "reco/api/batch.h"
#include "reco/pixel/event/event_view.h"
#include "reco/pixel/event/input_index.h"

void trk_pixel_index_event(const struct trk_pixel_parameters *params, const struct trk_batch *batch,
                           uint32_t event, struct trk_event_input *input);
