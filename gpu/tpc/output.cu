/* One block gathers the clusters of each row, then several blocks sort them. */
#include "gpu/tpc/stream.cuh"

extern "C" {
#include "reco/tpc/output/order.h"
}

constexpr int BLOCK_THREADS = 256, SORT_BLOCKS_IN_ROW = 16;

static __global__ void gather_rows(const trk_tpc_frame_view view)
{
    trk_tpc_gather_row(&view, blockIdx.x);
}

static __global__ void sort_rows(const trk_tpc_frame_view view)
{
    trk_tpc_sort_row(&view, blockIdx.y, blockIdx.x, gridDim.x, view.pool);
}

bool trk_tpc_cuda_write_clusters(trk_tpc_stream *stream, trk_tpc_cluster *clusters, trk_error *error)
{
    cudaStream_t handle = trk_tpc_cuda_stage(stream, "sort");
    gather_rows<<<TRK_TPC_ROWS, BLOCK_THREADS, 0, handle>>>(stream->view);
    sort_rows<<<dim3(SORT_BLOCKS_IN_ROW, TRK_TPC_ROWS), BLOCK_THREADS, 0, handle>>>(stream->view);
    return trk_tpc_cuda_copy_out(stream, clusters, stream->view.pool,
                                 stream->host_summary->counts.clusters * sizeof *clusters, error);
}
