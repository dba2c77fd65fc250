/* The TPC pipeline's CUDA back end. The methods are in reco/tpc; the kernels only deal the work out:
 *
 *     survey      a block for each chunk of digits, a thread for each page
 *     charge map  a block for each chunk                                  |
 *     noisy pads  a thread for each pad, in the frame's first bins        | for each fragment
 *     clusters    a block for each tile, which stays in shared memory     |
 *     sort        a block gathers each row, then several sort it
 *
 * One frame fills the card, so a batch's frames run in turn. The host waits three times in a frame: to learn
 * its length, to learn the number of clusters, and for the copy out. Other streams use the card meanwhile. */
#include <stdlib.h>

#include "gpu/base/runtime.cuh"

extern "C" {
#include "reco/tpc/clusters/tile.h"
#include "reco/tpc/input/charge_map.h"
#include "reco/tpc/input/frame.h"
#include "reco/tpc/output/order.h"
}

enum {
    WARP_THREADS = 32,
    SURVEY_THREADS = 128,
    BLOCK_THREADS = 256,
    TILE_THREADS = 384,
    SORT_BLOCKS_IN_ROW = 16,
};

static __global__ void survey_digits(const trk_tpc_frame_view work)
{
    if (work.chunks[blockIdx.x].digit_count > 0)
        trk_tpc_index_digits(&work, &work.chunks[blockIdx.x]);
}

static __global__ void survey_pages(const trk_tpc_frame_view work)
{
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < work.chunk_count && work.chunks[index].digit_count == 0)
        trk_tpc_index_page(&work, &work.chunks[index]);
}

static __global__ void fill_map(const trk_tpc_frame_view work, const trk_tpc_fragment fragment)
{
    trk_tpc_fill_from_chunk(&work, &fragment, work.chunks[blockIdx.x]);
}

static __global__ void watch_pads(const trk_tpc_frame_view work, uint32_t bins)
{
    static_assert(TRK_TPC_PADS % WARP_THREADS == 0, "every thread has a pad");
    uint32_t pad = blockIdx.x * WARP_THREADS + threadIdx.x;
    trk_tpc_pad_history history = work.histories[pad];
#pragma unroll 32 /* there are few threads, so each needs many loads in flight */
    for (uint32_t bin = 0; bin < bins; bin++)
        trk_tpc_watch_cell(&history, work.map[(size_t)bin * TRK_TPC_PADS + pad]);
    work.histories[pad] = history;
    work.summary->noisy[pad] = trk_tpc_is_noisy(&work.model->cuts, history);
}

static __global__ void find_clusters(const trk_tpc_frame_view work, const trk_tpc_fragment fragment)
{
    __shared__ trk_tpc_tile tile;
    trk_tpc_find_in_tile(&tile, &work, fragment, blockIdx.x, blockIdx.y);
}

static __global__ void gather_rows(const trk_tpc_frame_view work)
{
    trk_tpc_gather_row(&work, blockIdx.x);
}

static __global__ void sort_rows(const trk_tpc_frame_view work)
{
    trk_tpc_sort_row(&work, blockIdx.y, blockIdx.x, gridDim.x, work.pool);
}

struct cuda_lane {
    trk_tpc_stream common;
    trk_stream stream;
    uint8_t *dev_body;
    void *dev_memory;
    void *pinned_memory;
    bool failed;
    trk_error failure; /* the first */
};

/* Also notices any call that failed while the work was queued. */
static void wait_for(cuda_lane *lane)
{
    trk_error later;
    lane->failed |=
        !trk_stream_finish(&lane->stream, lane->common.batch, lane->failed ? &later : &lane->failure);
}

static cudaStream_t stage(trk_tpc_stream *common, const char *name)
{
    cuda_lane *lane = (cuda_lane *)common;
    if (lane->stream.stage_count == TRK_MAX_STAGES) /* a frame of many fragments */
        wait_for(lane);
    trk_stream_stage(&lane->stream, name);
    return lane->stream.handle;
}

static void survey(trk_tpc_stream *lane, trk_bytes body)
{
    trk_tpc_frame_view &work = lane->work;
    cudaStream_t stream = stage(lane, "copy in");
    cudaMemcpyAsync(work.chunks, lane->host_chunks, work.chunk_count * sizeof *work.chunks,
                    cudaMemcpyHostToDevice, stream);
    cudaMemcpyAsync(((cuda_lane *)lane)->dev_body, body.data, body.size, cudaMemcpyHostToDevice, stream);

    stage(lane, "survey");
    cudaMemsetAsync(work.summary, 0, sizeof *work.summary, stream);
    cudaMemsetAsync(work.histories, 0, TRK_TPC_PADS * sizeof *work.histories, stream);
    if (work.chunk_count == 0)
        return;
    survey_digits<<<work.chunk_count, SURVEY_THREADS, 0, stream>>>(work);
    survey_pages<<<(work.chunk_count + WARP_THREADS - 1) / WARP_THREADS, WARP_THREADS, 0, stream>>>(work);
}

static bool copy_out(trk_tpc_stream *common, void *host, const void *device, size_t bytes, trk_error *error)
{
    cuda_lane *lane = (cuda_lane *)common;
    cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stage(common, "copy out"));
    wait_for(lane);
    return !lane->failed || trk_fail(error, "%s", lane->failure.text);
}

static bool report(trk_tpc_stream *lane, trk_error *error)
{
    return copy_out(lane, lane->host_summary, lane->work.summary, sizeof *lane->host_summary, error);
}

static void fill(trk_tpc_stream *lane, trk_tpc_fragment fragment)
{
    cudaStream_t stream = stage(lane, "charge map");
    cudaMemsetAsync(lane->work.map, 0, trk_tpc_map_bytes(fragment), stream);
    fill_map<<<lane->work.chunk_count, BLOCK_THREADS, 0, stream>>>(lane->work, fragment);
}

static void watch(trk_tpc_stream *lane, uint32_t bins)
{
    watch_pads<<<TRK_TPC_PADS / WARP_THREADS, WARP_THREADS, 0, stage(lane, "noisy pads")>>>(lane->work, bins);
}

static void find(trk_tpc_stream *lane, trk_tpc_fragment fragment)
{
    dim3 tiles(TRK_TPC_ROWS, trk_tpc_tiles_in_row(fragment));
    find_clusters<<<tiles, TILE_THREADS, 0, stage(lane, "clusters")>>>(lane->work, fragment);
}

static bool publish(trk_tpc_stream *lane, trk_tpc_cluster *clusters, trk_error *error)
{
    cudaStream_t stream = stage(lane, "sort");
    gather_rows<<<TRK_TPC_ROWS, BLOCK_THREADS, 0, stream>>>(lane->work);
    sort_rows<<<dim3(SORT_BLOCKS_IN_ROW, TRK_TPC_ROWS), BLOCK_THREADS, 0, stream>>>(lane->work);
    return copy_out(lane, clusters, lane->work.pool, lane->host_summary->counts.clusters * sizeof *clusters,
                    error);
}

static const trk_tpc_steps steps = {survey, report, fill, watch, find, publish};

static trk_engine_memory lay_out(cuda_lane *lane, const trk_engine_options *options)
{
    trk_arena device = {(uint8_t *)lane->dev_memory, 0};
    trk_tpc_lay_out(&lane->common.work, &device, options);
    lane->common.work.body = TRK_ARENA_ARRAY(&device, lane->dev_body, options->capacity.input_bytes);
    trk_arena pinned = {(uint8_t *)lane->pinned_memory, 0};
    TRK_ARENA_ARRAY(&pinned, lane->common.host_chunks, trk_tpc_chunk_capacity(options));
    TRK_ARENA_ARRAY(&pinned, lane->common.host_summary, 1);
    return {.device_bytes_per_stream = device.used_bytes, .host_bytes_per_stream = pinned.used_bytes};
}

static void plan(const trk_engine_options *options, trk_engine_memory *memory, uint64_t *output_bytes)
{
    cuda_lane lane = {};
    *memory = lay_out(&lane, options);
    *output_bytes = trk_tpc_output_bytes(options);
}

static void close_stream(void *opaque)
{
    cuda_lane *lane = (cuda_lane *)opaque;
    trk_stream_close(&lane->stream);
    cudaFree(lane->dev_memory);
    trk_pinned_free(lane->pinned_memory);
    free(lane);
}

static void *open_stream(const trk_engine_options *options, trk_error *error)
{
    cuda_lane *lane = (cuda_lane *)calloc(1, sizeof *lane);
    if (!lane) {
        trk_fail(error, "no memory for a stream");
        return NULL;
    }
    lane->common.steps = &steps;
    trk_engine_memory memory = lay_out(lane, options);
    lane->pinned_memory = trk_pinned_allocate(memory.host_bytes_per_stream, error);
    if (lane->pinned_memory && trk_stream_open(&lane->stream, options, error) &&
        TRK_CUDA(cudaMalloc(&lane->dev_memory, memory.device_bytes_per_stream), error)) {
        lay_out(lane, options);
        return lane;
    }
    close_stream(lane);
    return NULL;
}

static void unload(void *dev_model)
{
    cudaFree(dev_model);
}

static void *load(const void *model, trk_error *error)
{
    /* A copy from pageable memory may return early, and the lanes' streams do not wait for it. */
    void *dev_model = NULL;
    if (TRK_CUDA(cudaMalloc(&dev_model, sizeof(trk_tpc_parameters)), error) &&
        TRK_CUDA(cudaMemcpy(dev_model, model, sizeof(trk_tpc_parameters), cudaMemcpyHostToDevice), error) &&
        TRK_CUDA(cudaStreamSynchronize(cudaStreamLegacy), error))
        return dev_model;
    unload(dev_model);
    return NULL;
}

extern "C" const trk_backend trk_tpc_cuda_backend = {plan, open_stream, close_stream,
                                                     load, unload,      trk_tpc_run_batch};
