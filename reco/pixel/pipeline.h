/* The CMS pixel pipeline: FED fragments in; tracks, vertices, hits and unpacking errors out. */
#pragma once

#include "reco/api/backend.h"

extern const struct trk_pipeline trk_pixel_pipeline;
extern const struct trk_backend trk_pixel_cpu_backend;

/* The workspace of one of that back end's streams. It holds the last event that was run. */
struct trk_event_view *trk_pixel_cpu_view(void *stream);
