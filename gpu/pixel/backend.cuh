#ifndef GPU_PIXEL_BACKEND_CUH
#define GPU_PIXEL_BACKEND_CUH

#include "runtime.cuh"

extern const trk_backend trk_pixel_cuda_backend;

#endif
