#pragma once

#include "reco/api/backend.h"

/* NULL if this build has none for the pipeline. */
const struct trk_backend *trk_cuda_backend(uint16_t pipeline_id);
