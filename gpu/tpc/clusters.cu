/* A block finds the clusters of one tile, which stays in its shared memory. */
#include "gpu/tpc/stream.cuh"

extern "C" {
#include "reco/tpc/clusters/tile.h"
}

constexpr int TILE_THREADS = 384;

static __global__ void __launch_bounds__(TILE_THREADS)
    find_clusters(const trk_tpc_frame_view view, const trk_tpc_fragment fragment)
{
    __shared__ trk_tpc_tile tile;
    trk_assume_block_size<TILE_THREADS>();
    trk_tpc_find_in_tile(&tile, &view, fragment, blockIdx.x, blockIdx.y);
}

void trk_tpc_cuda_find_clusters(trk_tpc_stream *stream, trk_tpc_fragment fragment)
{
    dim3 tiles(TRK_TPC_ROWS, trk_tpc_tiles_in_row(fragment));
    find_clusters<<<tiles, TILE_THREADS, 0, trk_tpc_cuda_stage(stream, "clusters")>>>(stream->view, fragment);
}
