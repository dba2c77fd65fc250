/* The TPC pipeline's CUDA back end. The algorithms are in reco/tpc; the kernels only map them to threads.
 *
 * One frame fills the card, so a batch's frames run in turn. The host waits three times in a frame: to learn
 * its length, to learn the number of clusters, and for the copy out. Other streams use the card meanwhile. */
#include <stdlib.h>

#include "gpu/tpc/stream.cuh"

/* Also notices any call that failed while the work was queued. */
static void wait_for(trk_tpc_cuda_stream *stream)
{
    trk_error later;
    stream->failed |=
        !trk_stream_finish(&stream->cuda, stream->common.batch, stream->failed ? &later : &stream->failure);
}

cudaStream_t trk_tpc_cuda_stage(trk_tpc_stream *common, const char *name)
{
    trk_tpc_cuda_stream *stream = (trk_tpc_cuda_stream *)common;
    if (stream->cuda.stage_count == TRK_MAX_STAGES) /* a frame of many fragments */
        wait_for(stream);
    trk_stream_stage(&stream->cuda, name);
    return stream->cuda.handle;
}

bool trk_tpc_cuda_copy_out(trk_tpc_stream *common, void *host, const void *device, size_t bytes,
                           trk_error *error)
{
    trk_tpc_cuda_stream *stream = (trk_tpc_cuda_stream *)common;
    cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, trk_tpc_cuda_stage(common, "copy out"));
    wait_for(stream);
    return !stream->failed || trk_fail(error, "%s", stream->failure.text);
}

static bool fetch_summary(trk_tpc_stream *stream, trk_error *error)
{
    return trk_tpc_cuda_copy_out(stream, stream->host_summary, stream->view.summary,
                                 sizeof *stream->host_summary, error);
}

static const trk_tpc_steps steps = {trk_tpc_cuda_index_input,   fetch_summary,
                                    trk_tpc_cuda_fill_map,      trk_tpc_cuda_find_noisy_pads,
                                    trk_tpc_cuda_find_clusters, trk_tpc_cuda_write_clusters};

static trk_engine_memory lay_out(trk_tpc_cuda_stream *stream, const trk_engine_options *options)
{
    trk_arena device = {(uint8_t *)stream->dev_memory, 0};
    trk_tpc_lay_out(&stream->common.view, &device, options);
    TRK_ARENA_ARRAY(&device, stream->dev_input, options->capacity.input_bytes);
    trk_arena pinned = {(uint8_t *)stream->pinned_memory, 0};
    TRK_ARENA_ARRAY(&pinned, stream->common.host_chunks, trk_tpc_chunk_capacity(options));
    TRK_ARENA_ARRAY(&pinned, stream->common.host_summary, 1);
    return {.device_bytes_per_stream = device.used_bytes, .host_bytes_per_stream = pinned.used_bytes};
}

static void plan(const trk_engine_options *options, trk_engine_memory *memory, uint64_t *output_bytes)
{
    trk_tpc_cuda_stream stream = {};
    *memory = lay_out(&stream, options);
    *output_bytes = trk_tpc_output_bytes(options);
}

static void close_stream(void *opaque)
{
    trk_tpc_cuda_stream *stream = (trk_tpc_cuda_stream *)opaque;
    trk_stream_close(&stream->cuda);
    cudaFree(stream->dev_memory);
    trk_pinned_free(stream->pinned_memory);
    free(stream);
}

static void *open_stream(const trk_engine_options *options, trk_error *error)
{
    trk_tpc_cuda_stream *stream = (trk_tpc_cuda_stream *)calloc(1, sizeof *stream);
    if (!stream) {
        trk_fail(error, "no memory for a stream");
        return NULL;
    }
    stream->common.steps = &steps;
    trk_engine_memory memory = lay_out(stream, options);
    stream->pinned_memory = trk_pinned_allocate(memory.host_bytes_per_stream, error);
    if (stream->pinned_memory && trk_stream_open(&stream->cuda, options, error) &&
        TRK_CUDA(cudaMalloc(&stream->dev_memory, memory.device_bytes_per_stream), error)) {
        lay_out(stream, options);
        return stream;
    }
    close_stream(stream);
    return NULL;
}

static void unload(void *dev_parameters)
{
    cudaFree(dev_parameters);
}

static void *load(const void *parameters, trk_error *error)
{
    /* A copy from pageable memory may return early, and our non-blocking streams do not wait for it. */
    void *dev_parameters = NULL;
    if (TRK_CUDA(cudaMalloc(&dev_parameters, sizeof(trk_tpc_parameters)), error) &&
        TRK_CUDA(cudaMemcpy(dev_parameters, parameters, sizeof(trk_tpc_parameters), cudaMemcpyHostToDevice),
                 error) &&
        TRK_CUDA(cudaStreamSynchronize(cudaStreamLegacy), error))
        return dev_parameters;
    unload(dev_parameters);
    return NULL;
}

static bool run(void *opaque, const trk_run_context *context, trk_batch *batch, trk_error *error)
{
    trk_tpc_cuda_stream *stream = (trk_tpc_cuda_stream *)opaque;
    trk_stream_stage(&stream->cuda, "copy in");
    /* If the host refuses every frame, nothing else waits for the copy. */
    return trk_stream_copy_input(&stream->cuda, batch, stream->dev_input, error) &&
           trk_tpc_run_batch(stream, context, batch, error) &&
           (stream->cuda.stage_count == 0 || trk_stream_finish(&stream->cuda, batch, error));
}

extern "C" const trk_backend trk_tpc_cuda_backend = {plan, open_stream, close_stream, load, unload, run};
