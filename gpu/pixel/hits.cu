/* From raw words to the grid of hits.
 *
 * A block takes one FED fragment of one event through unpacking, clustering and hit making (pixel/cluster.h)
 * in shared memory, so the only traffic is the words in and the hits out. A fragment too long for that runs
 * the same code in global memory, and one far too long does so in a kernel with larger blocks. The hits are
 * then sorted into the grid by counting (pixel/grid.h). */
#include "pixel/kernels.cuh"

extern "C" {
#include "pixel/cluster.h"
#include "pixel/grid.h"
}

enum {
    SHARED_WORDS = 1152, /* holds 99.7% of the fragments at pile-up 50 */
    CLUSTER_THREADS = 256,
    HUGE_WORDS = 16384,
    HUGE_THREADS = 1024,
    GRID_THREADS = 1024,
};

static __device__ __forceinline__ void cluster_in_global_memory(const trk_launch &launch,
                                                                const trk_work &work, trk_fragment fragment,
                                                                trk_fragment_counters *counters)
{
    uint32_t *own =
        launch.cluster_memory + 2 * (size_t)fragment.offset * (TRK_SCRATCH_BYTES_PER_WORD / sizeof *own);
    const trk_cluster_scratch scratch = trk_cluster_scratch_in(own, 2 * fragment.length, counters);
    trk_cluster_fragment(&work, &scratch, fragment, launch.batch_words);
}

static __global__ void __launch_bounds__(CLUSTER_THREADS, trk_blocks_that_fit(CLUSTER_THREADS, 5))
    find_hits(const __grid_constant__ trk_launch launch)
{
    __shared__ uint32_t memory[SHARED_WORDS * TRK_SCRATCH_BYTES_PER_WORD / sizeof(uint32_t)];
    __shared__ trk_fragment_counters counters;
    __builtin_assume(blockDim.x == CLUSTER_THREADS);
    const trk_event_input *input = &launch.inputs[blockIdx.y];
    if (blockIdx.x >= input->fragment_count)
        return;
    const trk_fragment fragment = input->fragments[blockIdx.x];
    const trk_work work = trk_event_work(launch, blockIdx.y);
    /* Two calls, so that the compiler knows in each which memory it addresses. */
    if (2 * fragment.length <= SHARED_WORDS) {
        const trk_cluster_scratch scratch = trk_cluster_scratch_in(memory, SHARED_WORDS, &counters);
        trk_cluster_fragment(&work, &scratch, fragment, launch.batch_words);
    } else if (2 * fragment.length <= HUGE_WORDS) {
        cluster_in_global_memory(launch, work, fragment, &counters);
    }
}

static __global__ void __launch_bounds__(HUGE_THREADS)
    find_hits_in_huge_fragments(const __grid_constant__ trk_launch launch)
{
    __shared__ trk_fragment_counters counters;
    const trk_event_input *input = &launch.inputs[blockIdx.y];
    if (blockIdx.x < input->fragment_count && 2 * input->fragments[blockIdx.x].length > HUGE_WORDS)
        cluster_in_global_memory(launch, trk_event_work(launch, blockIdx.y), input->fragments[blockIdx.x],
                                 &counters);
}

static __global__ void __launch_bounds__(GRID_THREADS) lay_out_grid(const __grid_constant__ trk_launch launch)
{
    const trk_work work = trk_event_work(launch, blockIdx.x);
    trk_lay_out_grid(&work);
}

static __global__ void __launch_bounds__(ITEM_THREADS) place_hits(const __grid_constant__ trk_launch launch)
{
    const trk_work work = trk_event_work(launch, blockIdx.y);
    if (!trk_limit_passed(&work, TRK_LIMIT_TRACKING_HITS))
        FOR_ITEMS_OF_EVENT (i, work.state->counts.hits)
            trk_place_hit(&work, i);
}

void trk_queue_hits(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "clusters");
    const dim3 fragments(launch.most_fragments, launch.event_count);
    if (launch.most_fragments > 0)
        find_hits<<<fragments, CLUSTER_THREADS, 0, stream->handle>>>(launch);
    if (2 * launch.longest_fragment > HUGE_WORDS)
        find_hits_in_huge_fragments<<<fragments, HUGE_THREADS, 0, stream->handle>>>(launch);
    trk_stream_stage(stream, "grid");
    lay_out_grid<<<launch.event_count, GRID_THREADS, 0, stream->handle>>>(launch);
    place_hits<<<trk_item_grid(launch), ITEM_THREADS, 0, stream->handle>>>(launch);
}
