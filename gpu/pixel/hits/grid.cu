/* A counting sort of the hits into the grid. Clustering has already counted each bin's hits. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/hits/fill_grid.h"
#include "reco/pixel/hits/noise.h"
#include "reco/pixel/input/triggers.h"
}

enum {
    GRID_THREADS = 1024,
    BINS_PER_THREAD = 16,
};

/* Of an event's two blocks, one turns the bins' counts into start indices. The other numbers the hits, and
 * compares the FEDs' triggers. */
static __global__ void __launch_bounds__(GRID_THREADS) lay_out_grid(const __grid_constant__ trk_launch launch)
{
    trk_assume_block_size<GRID_THREADS>();
    const trk_event_view view = trk_event_view_of(launch, blockIdx.x);
    __shared__ trk_trigger_votes votes;
    __shared__ trk_layer_occupancy occupancies[TRK_MAX_LAYERS];
    if (blockIdx.y > 0) {
        trk_check_triggers(&view, &launch.inputs[blockIdx.x], launch.batch_words, &votes);
        return trk_number_hits(&view);
    }
    trk_leave_out_noisy_modules(&view, occupancies);

    struct alignas(16) share {
        uint32_t bins[BINS_PER_THREAD];
    } *shares = (share *)view.bin_ends;
    const uint32_t share_count = view.params->grid_bins / BINS_PER_THREAD;
    for (uint32_t first = 0, total = 0; first < share_count; first += GRID_THREADS) {
        const uint32_t index = first + threadIdx.x;
        share own = index < share_count ? shares[index] : share{};
        uint32_t sum;
        trk_cub_scan<GRID_THREADS>().ExclusiveSum(own.bins, own.bins, sum);
        for (uint32_t &bin : own.bins)
            bin += total;
        if (index < share_count)
            shares[index] = own;
        total += sum;
        __syncthreads(); /* CUB's shared memory is free again */
    }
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
    trk_queue_kernel(stream, lay_out_grid, {dim3(launch.event_count, 2), GRID_THREADS, TRK_URGENT}, launch);
    trk_queue_items(place_hits, 4, stream, launch);
}
