/* The first step of the input stage, on the host: checks a frame's sections and divides their digits and
 * pages into chunks, which the later steps handle in parallel. */
#pragma once

#include "reco/tpc/event/frame_view.h"
#include "trackd/codec.h"

/* Fills `chunks`, and sets the view's frame and counts. Returns 0, or the cause of the frame's refusal.
 */
uint16_t trk_tpc_list_chunks(struct trk_tpc_frame_view *view, struct trk_tpc_chunk *chunks,
                             struct trk_bytes body);
