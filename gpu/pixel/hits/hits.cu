/* From raw words to the grid of hits.
 *
 * A block takes one FED fragment of one event through unpacking, clustering and hit making (pixel/cluster.h)
 * in shared memory, so the only traffic is the words in and the hits out. The host sorts the fragments into
 * size classes, each a launch of its own: the longer they are, the fewer and wider the blocks that share a
 * multiprocessor's memory. Those too long for all of it run the same code in global memory. The hits are then
 * sorted into the grid by counting (pixel/grid.h). */
#include "gpu/pixel/hits/hits.cuh"

extern "C" {
#include "gpu/pixel/hits/clusters.h"
#include "reco/pixel/hits/grid.h"
}

enum {
    WIDEST_THREADS = 1024,
};

template <int THREADS, int BLOCKS>
static __global__ void __launch_bounds__(THREADS, trk_blocks_that_fit(THREADS, BLOCKS))
    find_hits(const __grid_constant__ trk_launch launch, const trk_fragment_job *jobs,
              uint32_t capacity_words)
{
    extern __shared__ uint32_t memory[];
    __shared__ trk_fragment_counters counters;
    __builtin_assume(blockDim.x == THREADS);
    const trk_fragment_job job = jobs[blockIdx.x];
    const trk_event_view work = trk_event_work(launch, job.event);
    const trk_cluster_scratch scratch = trk_cluster_scratch_in(memory, capacity_words, &counters);
    trk_cluster_fragment(&work, &scratch, job.fragment, launch.batch_words);
}

static __global__ void __launch_bounds__(WIDEST_THREADS)
    find_hits_in_global_memory(const __grid_constant__ trk_launch launch, const trk_fragment_job *jobs)
{
    __shared__ trk_fragment_counters counters;
    const trk_fragment_job job = jobs[blockIdx.x];
    const trk_event_view work = trk_event_work(launch, job.event);
    uint32_t *own =
        launch.cluster_memory + 2 * (size_t)job.fragment.offset * (TRK_SCRATCH_BYTES_PER_WORD / sizeof *own);
    const trk_cluster_scratch scratch = trk_cluster_scratch_in(own, 2 * job.fragment.length, &counters);
    trk_cluster_fragment(&work, &scratch, job.fragment, launch.batch_words);
}

static __global__ void __launch_bounds__(TRK_GRID_BLOCK)
    lay_out_grid(const __grid_constant__ trk_launch launch)
{
    if (blockIdx.y == 0)
        trk_lay_out_grid(&launch.work.state[blockIdx.x]);
    else
        trk_number_hits(&launch.work.state[blockIdx.x]);
}

static __global__ void __launch_bounds__(ITEM_THREADS) place_hits(const __grid_constant__ trk_launch launch)
{
    const trk_event_view work = trk_event_work(launch, blockIdx.y);
    if (!trk_limit_passed(&work, TRK_LIMIT_TRACKING_HITS))
        FOR_ITEMS_OF_EVENT (i, work.state->counts.hits)
            trk_place_hit(&work, i);
}

struct block_shape {
    void (*kernel)(trk_launch, const trk_fragment_job *, uint32_t);
    uint32_t threads, blocks_per_multiprocessor;
    uint32_t memory_shares; /* of a multiprocessor's; those that no block takes serve as cache */
};

template <int THREADS, int BLOCKS, int SHARES>
static constexpr block_shape shape_of = {find_hits<THREADS, BLOCKS>, THREADS, BLOCKS, SHARES};

/* On an H100 they hold nearly all fragments at a pile-up of 50, 200 and 500. */
static const block_shape shapes[TRK_SHARED_SIZE_CLASSES] = {shape_of<256, 6, 7>, shape_of<640, 2, 2>,
                                                            shape_of<WIDEST_THREADS, 1, 1>};

bool trk_fit_size_classes(trk_hit_plan *plan, const cudaDeviceProp &device, trk_error *error)
{
    for (uint32_t k = 0; k < TRK_SHARED_SIZE_CLASSES; k++) {
        cudaFuncAttributes kernel;
        if (!TRK_CUDA(cudaFuncGetAttributes(&kernel, shapes[k].kernel), error))
            return false;
        const size_t allocation_bytes = 256; /* a block's memory is rounded up to this at most */
        const size_t share_bytes =
            device.sharedMemPerMultiprocessor / shapes[k].memory_shares / allocation_bytes * allocation_bytes;
        const size_t room_bytes =
            min(share_bytes - device.reservedSharedMemPerBlock, device.sharedMemPerBlockOptin) -
            kernel.sharedSizeBytes;
        plan->classes[k].jobs_at_once =
            device.multiProcessorCount * trk_min_u32(shapes[k].blocks_per_multiprocessor,
                                                     device.maxThreadsPerMultiProcessor / shapes[k].threads);
        const uint32_t words = plan->classes[k].most_words =
            trk_max_u32((uint32_t)(room_bytes / TRK_SCRATCH_BYTES_PER_WORD) & ~1U, TRK_LEAST_SCRATCH_WORDS);
        if (!TRK_CUDA(cudaFuncSetAttribute(shapes[k].kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           (int)(words * TRK_SCRATCH_BYTES_PER_WORD)),
                      error))
            return false;
    }
    plan->classes[TRK_SHARED_SIZE_CLASSES].most_words = UINT32_MAX;
    return true;
}

/* A batch too small to fill the card is done soonest by the widest blocks that all run at once. */
static uint32_t narrowest_class_for(const trk_hit_plan &plan, const trk_event_input *inputs,
                                    uint32_t event_count)
{
    uint32_t fragments = 0, k = TRK_SHARED_SIZE_CLASSES - 1;
    for (uint32_t event = 0; event < event_count; event++)
        fragments += inputs[event].fragment_count;
    while (k > 0 && fragments > plan.classes[k].jobs_at_once)
        k--;
    return k;
}

uint32_t trk_plan_hits(trk_hit_plan *plan, const trk_event_input *inputs, uint32_t event_count,
                       trk_fragment_job *jobs)
{
    const uint32_t narrowest = narrowest_class_for(*plan, inputs, event_count);
    const auto for_each_job = [&](auto visit) {
        for (uint32_t event = 0; event < event_count; event++)
            for (uint32_t f = 0; f < inputs[event].fragment_count; f++) {
                const trk_fragment_job job = {inputs[event].fragments[f], event};
                trk_size_class *fitting = &plan->classes[narrowest];
                while (2 * job.fragment.length > fitting->most_words)
                    fitting++;
                visit(job, *fitting);
            }
    };
    for (trk_size_class &size_class : plan->classes)
        size_class = {size_class.most_words, size_class.jobs_at_once, TRK_LEAST_SCRATCH_WORDS, 0, 0};
    for_each_job([](trk_fragment_job job, trk_size_class &size_class) {
        size_class.job_count++;
        size_class.capacity_words = trk_max_u32(size_class.capacity_words, 2 * job.fragment.length);
    });
    uint32_t job_count = 0;
    for (trk_size_class &size_class : plan->classes)
        size_class.first_job = job_count += size_class.job_count;
    for_each_job(
        [=](trk_fragment_job job, trk_size_class &size_class) { jobs[--size_class.first_job] = job; });
    return job_count;
}

void trk_queue_hits(const trk_launch &launch, const trk_hit_plan &plan, const trk_fragment_job *jobs,
                    trk_stream *stream)
{
    trk_stream_stage(stream, "clusters");
    for (uint32_t k = 0; k < TRK_SHARED_SIZE_CLASSES; k++) {
        const trk_size_class &size_class = plan.classes[k];
        if (size_class.job_count > 0)
            shapes[k]
                .kernel<<<size_class.job_count, shapes[k].threads,
                          size_class.capacity_words * TRK_SCRATCH_BYTES_PER_WORD, stream->handle>>>(
                    launch, jobs + size_class.first_job, size_class.capacity_words);
    }
    const trk_size_class &longest = plan.classes[TRK_SHARED_SIZE_CLASSES];
    if (longest.job_count > 0)
        find_hits_in_global_memory<<<longest.job_count, WIDEST_THREADS, 0, stream->handle>>>(
            launch, jobs + longest.first_job);
    trk_stream_stage(stream, "grid");
    lay_out_grid<<<dim3(launch.event_count, 2), TRK_GRID_BLOCK, 0, stream->handle>>>(launch);
    place_hits<<<trk_item_grid(launch), ITEM_THREADS, 0, stream->handle>>>(launch);
}
