#ifndef GPU_BACKENDS_H
#define GPU_BACKENDS_H

#include "reco/api/backend.h"

/* NULL if this build has none for the pipeline. */
const struct trk_backend *trk_cuda_backend(uint16_t pipeline_id);

#endif
