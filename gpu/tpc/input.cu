/* Indexing takes a block for each chunk of digits and a thread for each page. The charge map takes a block
 * for each chunk, and the search for noisy pads a thread for each pad. */
#include "gpu/tpc/stream.cuh"

extern "C" {
#include "reco/tpc/input/charge_map.h"
#include "reco/tpc/input/noisy_pads.h"
}

enum {
    WARP_THREADS = 32,
    INDEX_THREADS = 128,
    BLOCK_THREADS = 256,
};

static __global__ void index_digits(const trk_tpc_frame_view view)
{
    if (view.chunks[blockIdx.x].digit_count > 0)
        trk_tpc_index_digits(&view, &view.chunks[blockIdx.x]);
}

static __global__ void enter_pages(const trk_tpc_frame_view view)
{
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < view.chunk_count && view.chunks[index].digit_count == 0)
        trk_tpc_enter_page(&view, &view.chunks[index]);
}

static __global__ void count_losses(const trk_tpc_frame_view view)
{
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < view.page_table_size)
        trk_tpc_count_losses(&view, view.page_table[index]);
}

static __global__ void index_pages(const trk_tpc_frame_view view)
{
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < view.chunk_count && view.chunks[index].digit_count == 0)
        trk_tpc_index_page(&view, &view.chunks[index]);
}

/* It waits for memory, so it needs all the threads that a multiprocessor can hold. */
static __global__ void __launch_bounds__(BLOCK_THREADS, trk_blocks_that_fit(BLOCK_THREADS, 8))
    fill_map(const trk_tpc_frame_view view, const trk_tpc_fragment fragment)
{
    trk_tpc_fill_from_chunk(&view, &fragment, view.chunks[blockIdx.x]);
}

static __global__ void find_noisy_pads(const trk_tpc_frame_view view, uint32_t bins)
{
    static_assert(TRK_TPC_PADS % WARP_THREADS == 0, "every thread has a pad");
    uint32_t pad = blockIdx.x * WARP_THREADS + threadIdx.x;
    trk_tpc_pad_history history = view.histories[pad];
#pragma unroll 32 /* there are few threads, so each needs many loads in flight */
    for (uint32_t bin = 0; bin < bins; bin++)
        trk_tpc_add_to_history(&history, view.map[(size_t)bin * TRK_TPC_PADS + pad]);
    view.histories[pad] = history;
    view.summary->noisy[pad] = trk_tpc_is_noisy(&view.parameters->cuts, history);
}

void trk_tpc_cuda_index_input(trk_tpc_stream *stream, trk_bytes body)
{
    trk_tpc_frame_view &view = stream->view;
    cudaStream_t handle = trk_tpc_cuda_stage(stream, "copy in");
    cudaMemcpyAsync(view.chunks, stream->host_chunks, view.chunk_count * sizeof *view.chunks,
                    cudaMemcpyHostToDevice, handle);
    view.body = ((trk_tpc_cuda_stream *)stream)->dev_input + (body.data - stream->batch->input);

    trk_tpc_cuda_stage(stream, "survey"); /* the released name of this step */
    cudaMemsetAsync(view.summary, 0, sizeof *view.summary, handle);
    cudaMemsetAsync(view.histories, 0, TRK_TPC_PADS * sizeof *view.histories, handle);
    if (view.chunk_count > view.page_count)
        index_digits<<<view.chunk_count, INDEX_THREADS, 0, handle>>>(view);
    if (view.page_count == 0)
        return;
    const uint32_t warps = (view.chunk_count + WARP_THREADS - 1) / WARP_THREADS;
    cudaMemsetAsync(view.page_table, 0, view.page_table_size * sizeof *view.page_table, handle);
    enter_pages<<<warps, WARP_THREADS, 0, handle>>>(view);
    count_losses<<<view.page_table_size / BLOCK_THREADS + 1, BLOCK_THREADS, 0, handle>>>(view);
    index_pages<<<warps, WARP_THREADS, 0, handle>>>(view);
}

void trk_tpc_cuda_fill_map(trk_tpc_stream *stream, trk_tpc_fragment fragment)
{
    cudaStream_t handle = trk_tpc_cuda_stage(stream, "charge map");
    cudaMemsetAsync(stream->view.map, 0, trk_tpc_map_bytes(fragment), handle);
    fill_map<<<stream->view.chunk_count, BLOCK_THREADS, 0, handle>>>(stream->view, fragment);
}

void trk_tpc_cuda_find_noisy_pads(trk_tpc_stream *stream, uint32_t bins)
{
    find_noisy_pads<<<TRK_TPC_PADS / WARP_THREADS, WARP_THREADS, 0,
                      trk_tpc_cuda_stage(stream, "noisy pads")>>>(stream->view, bins);
}
