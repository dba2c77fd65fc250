/* The CMS pixel pipeline: FED fragments in; tracks, vertices, hits and unpacking errors out. */
#pragma once

#include "reco/api/backend.h"

#define TRK_PIXEL_MAX_BATCH_EVENTS 256

extern const struct trk_pipeline trk_pixel_pipeline;
extern const struct trk_backend trk_pixel_cpu_backend;
