/* What lets one copy of the arithmetic compile as C and as CUDA. */
#ifndef RECO_PORTABLE_H
#define RECO_PORTABLE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define TRK_INLINE static __host__ __device__ __forceinline__
#else
#define TRK_INLINE static inline __attribute__((always_inline))
#endif

/* Keeps small arrays in registers on the GPU. */
#ifdef __CUDA_ARCH__
#define TRK_UNROLL _Pragma("unroll")
#else
#define TRK_UNROLL
#endif

#define TRK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
