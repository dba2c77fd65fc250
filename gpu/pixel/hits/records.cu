/* A counting sort puts an event's digis or space points in the order of their modules. Blocks then cluster
 * ranges of modules in shared memory (see clusters.h), or a thread finds each point's rank in its module. */
#include "gpu/pixel/hits/records.cuh"

#include "gpu/pixel/hits/clusters.cuh"

extern "C" {
#include "gpu/pixel/hits/clusters.h"
#include "reco/pixel/hits/points.h"
#include "reco/pixel/input/records.h"
}

enum {
    SCAN_THREADS = 1024,
    GROUP_THREADS = 640,
    GROUP_BLOCKS = 2, /* on a multiprocessor */
    /* An event's cluster memory holds its sorted records, and then room to cluster each digi. */
    SORTED_WORDS = sizeof(trk_sorted_record) / sizeof(uint32_t),
    SCRATCH_WORDS = TRK_SCRATCH_BYTES_PER_WORD / sizeof(uint32_t) + 1,
};

static __device__ uint32_t *memory_of(const trk_launch &launch, const trk_event_input &input)
{
    return launch.cluster_memory + 2 * (size_t)input.offset * (TRK_SCRATCH_BYTES_PER_WORD / sizeof(uint32_t));
}

/* Records usually come module by module, so a warp's threads of one module share an addition. */
static __device__ uint32_t take_place(uint32_t *ends, uint32_t module)
{
    const uint32_t peers = __match_any_sync(__activemask(), module), lane = threadIdx.x % warpSize;
    const uint32_t rank = __popc(peers & ((1U << lane) - 1));
    const uint32_t first = rank == 0 ? atomicAdd(&ends[module], __popc(peers)) : 0;
    return __shfl_sync(peers, first, __ffs(peers) - 1) + rank;
}

template <bool COUNTING>
static __global__ void __launch_bounds__(ITEM_THREADS)
    pass_over_records(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    const trk_event_input &input = launch.inputs[blockIdx.y];
    trk_sorted_record *sorted = (trk_sorted_record *)memory_of(launch, input);
    for (uint32_t s = 0; s < input.section_count; s++) {
        const trk_record_section section = input.sections[s];
        FOR_ITEMS_OF_EVENT (i, section.count) {
            trk_sorted_record record;
            const uint32_t module =
                trk_read_record(&view, input.kind, (const uint32_t *)launch.batch_words,
                                section.offset + i * section.record_words, COUNTING, &record);
            if (module == TRK_NONE)
                continue;
            const uint32_t place = take_place(trk_module_record_ends(&view), module);
            if (!COUNTING)
                sorted[place] = record;
        }
    }
}

static __global__ void __launch_bounds__(SCAN_THREADS) scan_modules(const __grid_constant__ trk_launch launch)
{
    trk_assume_block_size<SCAN_THREADS>();
    const trk_event_view view = trk_event_view_of(launch, blockIdx.x);
    trk_block_scan(trk_module_record_ends(&view), view.params->conditions.module_count);
}

/* A block takes the modules whose digis begin in its span of the sorted ones. The last of them reaches beyond
 * the span, so that is shorter than a group may be. */
static __host__ __device__ uint32_t span_for(uint32_t group_digis)
{
    return group_digis * 3 / 4;
}

static __global__ void __launch_bounds__(GROUP_THREADS, trk_blocks_that_fit(GROUP_THREADS, GROUP_BLOCKS))
    cluster_digis(const __grid_constant__ trk_launch launch, uint32_t group_digis)
{
    extern __shared__ uint32_t shared_memory[];
    __shared__ trk_group_state state;
    trk_assume_block_size<GROUP_THREADS>();
    const trk_event_input &input = launch.inputs[blockIdx.y];
    if (input.kind != TRK_INPUT_DIGIS)
        return;
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    const uint32_t *ends = trk_module_record_ends(&view), span = span_for(group_digis);
    uint32_t *memory = memory_of(launch, input);
    const uint32_t end = trk_first_module_from(&view, (blockIdx.x + 1) * span);
    for (uint32_t first = trk_first_module_from(&view, blockIdx.x * span); first < end;) {
        const trk_module_group group = trk_group_from(&view, first, end, group_digis);
        const uint32_t begin = trk_bin_begin(ends, first),
                       digis = ends[first + group.module_count - 1] - begin;
        const trk_sorted_record *sorted = (const trk_sorted_record *)memory + begin;
        if (digis > group_digis) /* one module, which needs global memory */
            trk_cluster_digis(
                &view,
                trk_cluster_scratch_in(memory + SORTED_WORDS * input.words + SCRATCH_WORDS * begin,
                                       digis + digis % 2, &state),
                group, sorted, digis);
        else if (digis > 0)
            trk_cluster_digis(&view, trk_cluster_scratch_in(shared_memory, group_digis, &state), group,
                              sorted, digis);
        first += group.module_count;
    }
}

static __global__ void __launch_bounds__(ITEM_THREADS) store_points(const __grid_constant__ trk_launch launch)
{
    const trk_event_input &input = launch.inputs[blockIdx.y];
    if (input.kind != TRK_INPUT_POINTS)
        return;
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    const uint32_t *ends = trk_module_record_ends(&view), *words = (const uint32_t *)launch.batch_words;
    const uint32_t modules = view.params->conditions.module_count, points = ends[modules - 1];
    const trk_sorted_record *sorted = (const trk_sorted_record *)memory_of(launch, input);
    FOR_ITEMS_OF_EVENT (m, modules)
        trk_count_module_points(&view, m);
    FOR_ITEMS_OF_EVENT (i, points <= view.capacities.hits ? points : 0) {
        const trk_point_reference own = sorted[i].point;
        const trk_space_point_record point = trk_point_record_at(words, own.offset);
        uint32_t index = trk_bin_begin(ends, point.module);
        for (uint32_t other = index, last = ends[point.module]; other < last; other++)
            index += other != i && trk_point_precedes(sorted[other].point, own, words);
        trk_store_point(&view, index, point);
    }
}

bool trk_fit_digi_groups(trk_record_plan *plan, const cudaDeviceProp &device, trk_error *error)
{
    return trk_allow_cluster_words((const void *)cluster_digis, GROUP_BLOCKS, device, &plan->group_digis,
                                   error);
}

void trk_plan_records(trk_record_plan *plan, const trk_event_input *inputs, uint32_t event_count)
{
    plan->most_digis = plan->most_points = 0;
    for (const trk_event_input *input = inputs; input < inputs + event_count; input++)
        if (input->kind != TRK_INPUT_FRAGMENTS) {
            uint32_t &most = input->kind == TRK_INPUT_DIGIS ? plan->most_digis : plan->most_points;
            most = trk_max_u32(most, input->words);
        }
}

void trk_queue_records(const trk_launch &launch, const trk_record_plan &plan, trk_stream *stream)
{
    if (plan.most_digis + plan.most_points == 0)
        return;
    const dim3 grid = trk_grid_over_events(launch, 16);
    trk_queue_kernel(stream, pass_over_records<true>, {grid, ITEM_THREADS}, launch);
    trk_queue_kernel(stream, scan_modules, {launch.event_count, SCAN_THREADS}, launch);
    trk_queue_kernel(stream, pass_over_records<false>, {grid, ITEM_THREADS}, launch);
    const dim3 groups((plan.most_digis - 1) / span_for(plan.group_digis) + 1, launch.event_count);
    if (plan.most_digis > 0)
        trk_queue_kernel(stream, cluster_digis,
                         {groups, GROUP_THREADS, TRK_IN_TURN, plan.group_digis * TRK_SCRATCH_BYTES_PER_WORD},
                         launch, plan.group_digis);
    if (plan.most_points > 0)
        trk_queue_kernel(stream, store_points, {grid, ITEM_THREADS}, launch);
}
