/* Cuts a finished result down to what an output selects. */
#pragma once

#include "reco/api/pipeline.h"

/* The pipeline's `select`. If memory runs out, everything is selected. */
enum trk_selected trk_pixel_select(const struct trk_selection *selection, struct trk_bytes raw,
                                   struct trk_bytes result, struct trk_buffer *selected);
