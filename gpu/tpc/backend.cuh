#ifndef GPU_TPC_BACKEND_CUH
#define GPU_TPC_BACKEND_CUH

#include "runtime.cuh"

extern const trk_backend trk_tpc_cuda_backend;

#endif
