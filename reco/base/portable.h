/* What lets one copy of the arithmetic compile as C and as CUDA. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define TRK_INLINE static __host__ __device__ __forceinline__
#else
#define TRK_INLINE static inline __attribute__((always_inline))
#endif

/* Keeps small arrays in registers. The second is for a loop whose length is not always known. */
#ifdef __CUDA_ARCH__
#define TRK_UNROLL _Pragma("unroll")
#define TRK_UNROLL_SHORT _Pragma("unroll")
#elif !defined(__CUDACC__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define TRK_UNROLL _Pragma("GCC unroll 64")
#define TRK_UNROLL_SHORT _Pragma("GCC unroll 6")
#else
#define TRK_UNROLL
#define TRK_UNROLL_SHORT
#endif

#ifdef __CUDA_ARCH__
#define TRK_NO_GPU_UNROLL _Pragma("unroll 1")
#else
#define TRK_NO_GPU_UNROLL
#endif

/* Compiles a hot CPU function for AVX2 as well, picked at load time; the arithmetic is the same. The
 * sanitizers' runtimes are not ready that early. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) &&                           \
    !defined(__SANITIZE_ADDRESS__)
#define TRK_WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define TRK_WIDE_VECTORS
#endif

TRK_INLINE void trk_prefetch(const void *address)
{
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(address)));
#else
    __builtin_prefetch(address);
#endif
}

#define TRK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
