/* One block unpacks and clusters one FED fragment in shared memory (see clusters.h), so it only reads the
 * words and writes the hits. Longer fragments need more shared memory, so their size class runs fewer and
 * wider blocks on a multiprocessor. A fragment too long for shared memory runs the same code in global
 * memory. */
#include "gpu/pixel/hits/clusters.cuh"

extern "C" {
#include "gpu/pixel/hits/clusters.h"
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
    __shared__ trk_group_state state;
    trk_assume_block_size<THREADS>();
    const trk_fragment_job job = jobs[blockIdx.x];
    const trk_event_view view = trk_event_view_of(launch, job.event);
    const trk_cluster_scratch scratch = trk_cluster_scratch_in(memory, capacity_words, &state);
    trk_cluster_fragment(&view, scratch, job.fragment, launch.batch_words);
}

static __global__ void __launch_bounds__(WIDEST_THREADS)
    find_hits_in_global_memory(const __grid_constant__ trk_launch launch, const trk_fragment_job *jobs)
{
    __shared__ trk_group_state state;
    trk_assume_block_size<WIDEST_THREADS>();
    const trk_fragment_job job = jobs[blockIdx.x];
    const trk_event_view view = trk_event_view_of(launch, job.event);
    uint32_t *own =
        launch.cluster_memory + 2 * (size_t)job.fragment.offset * (TRK_SCRATCH_BYTES_PER_WORD / sizeof *own);
    const trk_cluster_scratch scratch = trk_cluster_scratch_in(own, 2 * job.fragment.length, &state);
    trk_cluster_fragment(&view, scratch, job.fragment, launch.batch_words);
}

struct launch_size {
    void (*kernel)(trk_launch, const trk_fragment_job *, uint32_t);
    uint32_t threads, blocks_per_multiprocessor;
};

template <int THREADS, int BLOCKS>
static constexpr launch_size launch_size_of = {find_hits<THREADS, BLOCKS>, THREADS, BLOCKS};

/* On an H100 the first holds nine fragments in ten at a pile-up of 50, and the first three as many at 200.
 * These blocks fit if they get all the shared memory. Fewer do when the streams overlap. */
static const launch_size launch_sizes[TRK_SHARED_SIZE_CLASSES] = {
    launch_size_of<128, 9>, launch_size_of<256, 5>, launch_size_of<512, 3>,
    launch_size_of<WIDEST_THREADS, 1>};

bool trk_allow_cluster_words(const void *kernel, uint32_t memory_shares, const cudaDeviceProp &device,
                             uint32_t *words, trk_error *error)
{
    cudaFuncAttributes attributes;
    if (!TRK_CUDA(cudaFuncGetAttributes(&attributes, kernel), error))
        return false;
    const size_t allocation_bytes = 256; /* a block's memory is rounded up to this at most */
    /* Code built for compute capability 7.5 keeps to that one's memory, so that a larger card can test it. */
    const size_t all_bytes = attributes.ptxVersion == 75 ? 64 << 10 : device.sharedMemPerMultiprocessor;
    const size_t share_bytes = all_bytes / memory_shares / allocation_bytes * allocation_bytes;
    const size_t room_bytes =
        min(share_bytes - device.reservedSharedMemPerBlock, device.sharedMemPerBlockOptin) -
        attributes.sharedSizeBytes;
    *words = trk_max_u32((uint32_t)(room_bytes / TRK_SCRATCH_BYTES_PER_WORD) & ~1U, TRK_LEAST_SCRATCH_WORDS);
    return TRK_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         (int)(*words * TRK_SCRATCH_BYTES_PER_WORD)),
                    error);
}

bool trk_fit_size_classes(trk_hit_plan *plan, const cudaDeviceProp &device, trk_error *error)
{
    for (uint32_t k = 0; k < TRK_SHARED_SIZE_CLASSES; k++) {
        plan->classes[k].jobs_at_once =
            device.multiProcessorCount *
            trk_min_u32(launch_sizes[k].blocks_per_multiprocessor,
                        device.maxThreadsPerMultiProcessor / launch_sizes[k].threads);
        if (!trk_allow_cluster_words((const void *)launch_sizes[k].kernel,
                                     launch_sizes[k].blocks_per_multiprocessor, device,
                                     &plan->classes[k].most_words, error))
            return false;
    }
    plan->classes[TRK_SHARED_SIZE_CLASSES].most_words = UINT32_MAX;
    return true;
}

void trk_queue_hits(const trk_launch &launch, const trk_hit_plan &plan, const trk_fragment_job *jobs,
                    trk_stream *stream)
{
    trk_stream_stage(stream, "clusters");
    for (uint32_t k = 0; k < TRK_SHARED_SIZE_CLASSES; k++) {
        const trk_size_class &size_class = plan.classes[k];
        const uint32_t words = trk_max_u32(size_class.capacity_words, TRK_LEAST_SCRATCH_WORDS);
        if (size_class.job_count > 0)
            trk_queue_kernel(stream, launch_sizes[k].kernel,
                             {size_class.job_count, launch_sizes[k].threads, TRK_IN_TURN,
                              words * TRK_SCRATCH_BYTES_PER_WORD},
                             launch, jobs + size_class.first_job, words);
    }
    const trk_size_class &longest = plan.classes[TRK_SHARED_SIZE_CLASSES];
    if (longest.job_count > 0)
        trk_queue_kernel(stream, find_hits_in_global_memory, {longest.job_count, WIDEST_THREADS}, launch,
                         jobs + longest.first_job);
}
