#include "gpu/backends.h"

extern const struct trk_backend trk_pixel_cuda_backend, trk_tpc_cuda_backend;

const struct trk_backend *trk_cuda_backend(uint16_t pipeline_id)
{
    switch (pipeline_id) {
#if TRACKD_HAS_CUDA
    case TRK_PIPELINE_PIXEL:
        return &trk_pixel_cuda_backend;
    case TRK_PIPELINE_TPC:
        return &trk_tpc_cuda_backend;
#endif
    default:
        return NULL;
    }
}
