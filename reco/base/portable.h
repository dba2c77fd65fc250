/* What lets one copy of the arithmetic compile as C and as CUDA. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define TRK_INLINE static __host__ __device__ __forceinline__
#else
#define TRK_INLINE static inline __attribute__((always_inline))
#endif

/* Keeps small arrays in registers. */
#ifdef __CUDA_ARCH__
#define TRK_UNROLL _Pragma("unroll")
#elif !defined(__CUDACC__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define TRK_UNROLL _Pragma("GCC unroll 32")
#else
#define TRK_UNROLL
#endif

/* Compiles a hot CPU function for AVX2 as well, picked at load time; the arithmetic is the same. The
 * sanitizers' runtimes are not ready that early. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) &&                           \
    !defined(__SANITIZE_ADDRESS__)
#define TRK_WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define TRK_WIDE_VECTORS
#endif

#define TRK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
