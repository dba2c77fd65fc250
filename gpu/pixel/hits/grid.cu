/* A counting sort of the hits into the grid. Clustering has already counted each phi bin's hits. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/hits/grid.h"
}

enum {
    GRID_THREADS = 1024,
};

/* Of an event's two blocks, one turns the bins' counts into start indices and one numbers the hits. */
static __global__ void __launch_bounds__(GRID_THREADS) lay_out_grid(const __grid_constant__ trk_launch launch)
{
    trk_assume_block_size<GRID_THREADS>();
    trk_event_state *state = &launch.view.state[blockIdx.x];
    if (blockIdx.y > 0)
        return trk_number_hits(state);

    struct alignas(16) share {
        uint32_t bins[TRK_GRID_BINS / GRID_THREADS];
    } *shares = (share *)state->bin_ends, own = shares[threadIdx.x];
    static_assert(GRID_THREADS * sizeof own == sizeof state->bin_ends, "the shares must cover the grid");
    trk_cub_scan<GRID_THREADS>().ExclusiveSum(own.bins, own.bins);
    shares[threadIdx.x] = own;
}

static __global__ void __launch_bounds__(ITEM_THREADS) place_hits(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    if (!trk_limit_passed(&view, TRK_LIMIT_TRACKING_HITS))
        FOR_ITEMS_OF_EVENT (i, view.state->counts.hits)
            trk_place_hit(&view, i);
}

void trk_queue_grid(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "grid");
    lay_out_grid<<<dim3(launch.event_count, 2), GRID_THREADS, 0, stream->handle>>>(launch);
    place_hits<<<trk_item_grid(launch), ITEM_THREADS, 0, stream->handle>>>(launch);
}
