#include "gpu/base/runtime.cuh"

#include <assert.h>
#include <nvtx3/nvToolsExt.h>

#include "reco/base/clock.h"

bool trk_cuda_succeeded(cudaError_t status, const char *call, trk_error *error)
{
    return status == cudaSuccess ||
           trk_fail(error, "CUDA error %d (%s) from %s", (int)status, cudaGetErrorString(status), call);
}

bool trk_stream_open(trk_stream *stream, const trk_engine_options *options, trk_error *error)
{
    unsigned wait_flags = cudaEventDisableTiming | (options->blocking_wait ? cudaEventBlockingSync : 0);
    stream->timed = options->time_stages;
    bool ok = TRK_CUDA(cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking), error) &&
              TRK_CUDA(cudaEventCreateWithFlags(&stream->done, wait_flags), error);
    for (cudaEvent_t &start : stream->stage_starts)
        ok = ok && (!stream->timed || TRK_CUDA(cudaEventCreate(&start), error));
    return ok;
}

void trk_stream_close(trk_stream *stream)
{
    for (cudaEvent_t start : stream->stage_starts)
        if (start)
            cudaEventDestroy(start);
    if (stream->done)
        cudaEventDestroy(stream->done);
    if (stream->handle)
        cudaStreamDestroy(stream->handle);
}

static void end_stage(trk_stream *stream)
{
    if (stream->stage_count > 0)
        nvtxRangePop();
    if (stream->timed)
        cudaEventRecord(stream->stage_starts[stream->stage_count], stream->handle);
}

void trk_stream_stage(trk_stream *stream, const char *name)
{
    assert(stream->stage_count < TRK_MAX_STAGES);
    end_stage(stream);
    nvtxRangePushA(name);
    stream->stage_names[stream->stage_count++] = name;
}

/* A batch of one or two events is so short that waking a thread would add much to its latency, so even a
 * blocking wait spins first. Larger batches come under load, when the socket threads need the cores. */
static cudaError_t wait_for(cudaEvent_t event, const trk_batch *batch)
{
    const uint64_t spin_ns = batch->event_count <= 2 ? 400000 : 0, start_ns = trk_monotonic_ns();
    cudaError_t status;
    while ((status = cudaEventQuery(event)) == cudaErrorNotReady)
        if (trk_monotonic_ns() - start_ns > spin_ns)
            return cudaEventSynchronize(event);
    return status;
}

bool trk_stream_finish(trk_stream *stream, trk_batch *batch, trk_error *error)
{
    end_stage(stream);
    uint32_t timed_stages = stream->timed ? stream->stage_count : 0;
    stream->stage_count = 0;
    if (!TRK_CUDA(cudaGetLastError(), error) ||
        !TRK_CUDA(cudaEventRecord(stream->done, stream->handle), error) ||
        !TRK_CUDA(wait_for(stream->done, batch), error))
        return false;
    for (uint32_t i = 0; i < timed_stages; i++) {
        float elapsed_ms;
        if (!TRK_CUDA(cudaEventElapsedTime(&elapsed_ms, stream->stage_starts[i], stream->stage_starts[i + 1]),
                      error))
            return false;
        trk_batch_time_stage(batch, stream->stage_names[i], (uint64_t)(elapsed_ms * 1e6F));
    }
    return true;
}
