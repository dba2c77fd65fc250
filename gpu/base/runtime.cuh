/* The CUDA runtime as every pipeline uses it: checked calls and a timed stream. */
#pragma once

#include <cuda_runtime.h>

extern "C" {
#include "gpu/base/device.h"
}

bool trk_cuda_succeeded(cudaError_t status, const char *call, trk_error *error);

/* True if the call succeeded; otherwise the error names it. */
#define TRK_CUDA(call, error) trk_cuda_succeeded((call), #call, (error))

struct trk_stream {
    cudaStream_t handle;
    /* How much of a multiprocessor's shared memory the kernels ask for; the rest is cache. 0 leaves it to the
     * driver. Only an empty multiprocessor can change it, so streams overlap best if they all ask alike. */
    uint32_t shared_memory_percent;
    cudaEvent_t done;
    bool timed;
    uint32_t stage_count;
    const char *stage_names[TRK_MAX_STAGES];
    cudaEvent_t stage_starts[TRK_MAX_STAGES + 1];
};

/* trk_stream_close is safe on a zeroed stream, and after trk_stream_open has failed. */
bool trk_stream_open(trk_stream *stream, const trk_engine_options *options, trk_error *error);
void trk_stream_close(trk_stream *stream);

/* Names the work that is queued from here on, for NVTX and for stage times. `name` is a string constant. */
void trk_stream_stage(trk_stream *stream, const char *name);

/* Queues the copy of every event's body to the event's offset in `device_input`. */
bool trk_stream_copy_input(trk_stream *stream, const trk_batch *batch, void *device_input, trk_error *error);

/* Waits for the queued work, reports any launch that failed, and adds the stage times to the batch. */
bool trk_stream_finish(trk_stream *stream, trk_batch *batch, trk_error *error);

/* For __launch_bounds__: the blocks wanted on a multiprocessor, or as many as this architecture has threads
 * for. */
static __host__ __device__ constexpr int trk_blocks_that_fit(int threads, int wanted)
{
#if __CUDA_ARCH__ == 750
    const int most = 1024 / threads;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
    const int most = 2048 / threads;
#else
    const int most = 1536 / threads;
#endif
    return wanted < most ? wanted : most;
}

/* The blocks of an urgent kernel go ahead of those that other streams have waiting. */
enum trk_priority {
    TRK_IN_TURN = 0,
    TRK_URGENT = -1,
};

struct trk_kernel_options {
    dim3 grid;
    uint32_t threads;
    trk_priority priority;
    uint32_t shared_bytes;
};

/* A failure shows in trk_stream_finish. */
template <typename... Parameters, typename... Arguments>
static inline void trk_queue_kernel(const trk_stream *stream, void (*kernel)(Parameters...),
                                    trk_kernel_options options, const Arguments &...arguments)
{
    cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributePriority}};
    attributes[0].val.priority = options.priority;
#if CUDART_VERSION >= 13000 /* some drivers for CUDA 12 lack this attribute */
    if (stream->shared_memory_percent > 0) {
        attributes[1].id = cudaLaunchAttributePreferredSharedMemoryCarveout;
        attributes[1].val.sharedMemCarveout = stream->shared_memory_percent;
    }
#endif
    const cudaLaunchConfig_t config = {options.grid,   options.threads, options.shared_bytes,
                                       stream->handle, attributes,      2};
    cudaLaunchKernelEx(&config, kernel, arguments...);
}
