/* Code written once for a block of threads: a CUDA block, or a single CPU thread.
 *
 * The whole block must call the functions that synchronise. On the GPU a block is whole warps and the updates
 * below are atomic. On the CPU they are plain, because a workspace belongs to one thread. */
#pragma once

#include "reco/base/exact_math.h"

#ifdef __CUDACC__
#define TRK_BLOCK_INLINE static __device__ __forceinline__
#define TRK_ON_GPU_ELSE(gpu, cpu) gpu
#else
#define TRK_BLOCK_INLINE TRK_INLINE
#define TRK_ON_GPU_ELSE(gpu, cpu) cpu
#endif

TRK_BLOCK_INLINE uint32_t trk_thread_index(void)
{
    return TRK_ON_GPU_ELSE(threadIdx.x, 0);
}

TRK_BLOCK_INLINE uint32_t trk_block_size(void)
{
    return TRK_ON_GPU_ELSE(blockDim.x, 1);
}

/* Spreads 0 to count - 1 over the block's threads. A thread gets the same indices in every loop. A GPU thread
 * has so few that unrolling would cost more than it saves. */
#define TRK_BLOCK_FOR(index, count)                                                                          \
    TRK_NO_GPU_UNROLL                                                                                        \
    for (uint32_t index = trk_thread_index(), index##_end = (count); (index) < index##_end;                  \
         (index) += trk_block_size())

TRK_BLOCK_INLINE void trk_block_sync(void)
{
    TRK_ON_GPU_ELSE(__syncthreads(), (void)0);
}

/* Synchronises, and tells whether the condition held for any thread. */
TRK_BLOCK_INLINE bool trk_block_any(bool condition)
{
    return TRK_ON_GPU_ELSE(__syncthreads_or(condition), condition);
}

/* Waits for all threads to add to a counter, then returns its value and resets it. Synchronises. */
TRK_BLOCK_INLINE uint32_t trk_block_take(uint32_t *counter)
{
    trk_block_sync();
    const uint32_t count = *counter;
    trk_block_sync();
    if (trk_thread_index() == 0)
        *counter = 0;
    trk_block_sync();
    return count;
}

/* Each update returns the value that it replaced. */
#define TRK_DEFINE_UPDATE(name, type, cuda_type, cuda_function, updated)                                     \
    TRK_BLOCK_INLINE type name(__typeof__(type) *target, type value)                                         \
    {                                                                                                        \
        TRK_ON_GPU_ELSE(return cuda_function((cuda_type *)target, value), type old = *target;                \
                        *target = (updated); return old);                                                    \
    }

TRK_DEFINE_UPDATE(trk_fetch_add, uint32_t, unsigned, atomicAdd, old + value)
TRK_DEFINE_UPDATE(trk_fetch_or, uint32_t, unsigned, atomicOr, old | value)
TRK_DEFINE_UPDATE(trk_fetch_xor, uint32_t, unsigned, atomicXor, old ^ value)
TRK_DEFINE_UPDATE(trk_fetch_min, uint32_t, unsigned, atomicMin, value < old ? value : old)
TRK_DEFINE_UPDATE(trk_fetch_max, uint32_t, unsigned, atomicMax, value > old ? value : old)
TRK_DEFINE_UPDATE(trk_exchange, uint32_t, unsigned, atomicExch, value)
TRK_DEFINE_UPDATE(trk_fetch_add_u64, uint64_t, unsigned long long, atomicAdd, old + value)
TRK_DEFINE_UPDATE(trk_fetch_max_u64, uint64_t, unsigned long long, atomicMax, value > old ? value : old)

/* Stores `value` only if the target holds `expected`. Returns what it held. */
TRK_BLOCK_INLINE uint32_t trk_compare_exchange(uint32_t *target, uint32_t expected, uint32_t value)
{
    TRK_ON_GPU_ELSE(return atomicCAS(target, expected, value), const uint32_t old = *target;
                    *target = old == expected ? value : old; return old);
}

/* Shared memory has no 64-bit atomic addition. Read the sum only after the block has synchronised. */
TRK_BLOCK_INLINE void trk_add_in_halves(uint64_t *sum, uint64_t value)
{
#ifdef __CUDACC__
    const uint32_t low = (uint32_t)value, low_before = atomicAdd((uint32_t *)sum, low);
    const uint32_t high = (uint32_t)(value >> 32) + (low_before + low < low);
    if (high != 0)
        atomicAdd((uint32_t *)sum + 1, high);
#else
    *sum += value;
#endif
}

TRK_BLOCK_INLINE void trk_add_if(bool condition, uint32_t *target, uint32_t value)
{
    if (condition)
        trk_fetch_add(target, value);
}

/* Replaces each thread's `count` values with their sums over the block. Synchronises. */
TRK_BLOCK_INLINE void trk_block_sum(uint32_t *values, uint32_t *scratch, uint32_t count)
{
#ifdef __CUDACC__
    __syncthreads(); /* an earlier call has finished with the scratch */
    if (threadIdx.x < count)
        scratch[threadIdx.x] = 0;
    __syncthreads();
    TRK_UNROLL
    for (uint32_t i = 0; i < count; i++) {
        TRK_UNROLL
        for (uint32_t step = 16; step > 0; step /= 2)
            values[i] += __shfl_down_sync(~0U, values[i], step);
        trk_add_if(threadIdx.x % 32 == 0, &scratch[i], values[i]);
    }
    __syncthreads();
    TRK_UNROLL
    for (uint32_t i = 0; i < count; i++)
        values[i] = scratch[i];
#else
    memcpy(scratch, values, count * sizeof *values);
#endif
}

/* Merges two sets without a lock. The larger label points to the smaller; if it had a parent, that is merged
 * too. */
TRK_BLOCK_INLINE void trk_unite(uint32_t *parents, uint32_t a, uint32_t b)
{
    while (a != b) {
        const uint32_t high = trk_max_u32(a, b);
        b = trk_min_u32(a, b);
        a = trk_fetch_min(&parents[high], b);
        a = a == high ? b : a;
    }
}

/* Returns the sum of `value` over the threads of lower index, and sets *total. Synchronises. */
#ifdef __CUDACC__
extern "C++" {
#include <cub/block/block_scan.cuh>

/* CUB needs the block size at compile time, and the shared C code has no templates. So trk_block_prefix picks
 * among these sizes, and a kernel that calls this function keeps only the code for its own. */
template <int THREADS> TRK_BLOCK_INLINE void trk_assume_block_size()
{
    static_assert(THREADS == 128 || THREADS == 256 || THREADS == 384 || THREADS == 512 || THREADS == 640 ||
                      THREADS == 1024,
                  "add the size to trk_block_prefix");
    __builtin_assume(blockDim.x == THREADS);
}

template <int THREADS> using trk_cub_scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;

TRK_BLOCK_INLINE uint32_t trk_block_prefix(uint32_t value, uint32_t *total)
{
    __syncthreads(); /* an earlier call has finished with CUB's shared memory */
    if (blockDim.x == 128)
        trk_cub_scan<128>().ExclusiveSum(value, value, *total);
    else if (blockDim.x == 256)
        trk_cub_scan<256>().ExclusiveSum(value, value, *total);
    else if (blockDim.x == 384)
        trk_cub_scan<384>().ExclusiveSum(value, value, *total);
    else if (blockDim.x == 512)
        trk_cub_scan<512>().ExclusiveSum(value, value, *total);
    else if (blockDim.x == 640)
        trk_cub_scan<640>().ExclusiveSum(value, value, *total);
    else if (blockDim.x == 1024)
        trk_cub_scan<1024>().ExclusiveSum(value, value, *total);
    else
        __trap();
    return value;
}
}
#else
TRK_BLOCK_INLINE uint32_t trk_block_prefix(uint32_t value, uint32_t *total)
{
    *total = value;
    return 0;
}
#endif

/* Stream compaction that keeps the order, with one item a thread. Returns the output index of a kept item,
 * and adds the number kept to *count, of which each thread has its own copy. Synchronises. */
TRK_BLOCK_INLINE uint32_t trk_block_compact(bool keep, uint32_t *count)
{
    uint32_t kept;
    uint32_t place = *count + trk_block_prefix(keep, &kept);
    *count += kept;
    return place;
}

/* Replaces each value with the sum of those before it, and returns the total. Synchronises on both sides. */
TRK_BLOCK_INLINE uint32_t trk_block_scan(uint32_t *values, uint32_t count)
{
    enum {
        RUN = 4
    }; /* values that a thread takes at a time */
    uint32_t total = 0;
    trk_block_sync();
    for (uint32_t tile = 0; tile < count; tile += RUN * trk_block_size()) {
        const uint32_t first = tile + RUN * trk_thread_index();
        uint32_t before[RUN], sum = 0, tile_sum;
        TRK_UNROLL
        for (uint32_t i = 0; i < RUN; i++) {
            before[i] = sum;
            sum += first + i < count ? values[first + i] : 0;
        }
        const uint32_t start = total + trk_block_prefix(sum, &tile_sum);
        TRK_UNROLL
        for (uint32_t i = 0; i < RUN; i++)
            if (first + i < count)
                values[first + i] = start + before[i];
        total += tile_sum;
    }
    trk_block_sync();
    return total;
}

TRK_BLOCK_INLINE void trk_block_fill(uint32_t *values, uint32_t count, uint32_t value)
{
    TRK_BLOCK_FOR (i, count)
        values[i] = value;
}

/* Where a bin begins after a counting sort, which leaves the end of each bin in the array. */
TRK_BLOCK_INLINE uint32_t trk_bin_begin(const uint32_t *ends, uint32_t bin)
{
    return bin > 0 ? ends[bin - 1] : 0;
}
