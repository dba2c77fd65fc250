/* Tests the GPU's clustering against the CPU's. It runs as a block of one thread, so it needs no GPU. */
#include "gpu/pixel/hits/clusters.h"
#include "reco/pixel/event/workspace.h"
#include "reco/pixel/hits/clusters_cpu.h"
#include "reco/pixel/input/index.h"
#include "reco/pixel/input/records_cpu.h"
#include "reco/pixel/input/unpack_cpu.h"
#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(gpu_clusters, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static struct trk_event_view view_for(const struct trk_pixel_parameters *params)
{
    const struct trk_capacities totals = {1U << 15, 1, 1, 1};
    struct trk_arena arena = {0};
    trk_workspace_lay_out(&arena, totals, 1);
    arena = (struct trk_arena){fixture_allocate(arena.used_bytes, 1), 0};
    struct trk_event_view view = trk_workspace_lay_out(&arena, totals, 1);
    view.params = params;
    trk_workspace_fit_detector(&view, params);
    return view;
}

static struct trk_cluster_scratch scratch_for(uint32_t words)
{
    static struct trk_group_state state;
    const uint32_t capacity = trk_max_u32(words + words % 2, TRK_LEAST_SCRATCH_WORDS);
    return trk_cluster_scratch_in(fixture_allocate(capacity, TRK_SCRATCH_BYTES_PER_WORD), capacity, &state);
}

static void cluster_digis_as_the_gpu(const struct trk_event_view *view, const union trk_sorted_record *sorted)
{
    const uint32_t *ends = trk_module_record_ends(view), modules = view->params->conditions.module_count;
    for (uint32_t first = 0; first < modules;) {
        const struct trk_module_group group = trk_group_from(view, first, modules, 1500);
        const uint32_t begin = trk_bin_begin(ends, first),
                       digis = ends[first + group.module_count - 1] - begin;
        if (digis > 0)
            trk_cluster_digis(view, scratch_for(digis), group, sorted + begin, digis);
        first += group.module_count;
    }
}

static struct trk_pixel_counts expect_the_same_hits(const struct trk_pixel_parameters *params,
                                                    struct trk_bytes body)
{
    static struct trk_cpu_cluster_scratch cpu_scratch;
    struct trk_event_input input;
    fixture.batch->event_count = 0;
    cr_assert(trk_batch_add(fixture.batch, body));
    trk_pixel_index_event(params, fixture.batch, 0, &input);
    const uint64_t *words = (const uint64_t *)fixture.batch->input;

    const struct trk_event_view cpu = view_for(params), gpu = view_for(params);
    for (uint32_t f = 0; f < input.fragment_count; f++) {
        const uint32_t digis = trk_cpu_unpack(&cpu, input.fragments[f], words, cpu_scratch.spare_digis);
        trk_cpu_find_hits(&cpu, &cpu_scratch, trk_group_of_fed(params, input.fragments[f].fed_id), digis,
                          NULL);
        trk_cluster_fragment(&gpu, scratch_for(2 * input.fragments[f].length), input.fragments[f], words);
    }
    if (input.kind == TRK_INPUT_DIGIS) {
        union trk_sorted_record *sorted = fixture_allocate(input.words, sizeof *sorted);
        trk_cpu_sort_records(&cpu, &input, (const uint32_t *)words, sorted);
        trk_cpu_sort_records(&gpu, &input, (const uint32_t *)words, sorted);
        trk_cpu_cluster_digis(&cpu, &cpu_scratch, sorted);
        cluster_digis_as_the_gpu(&gpu, sorted);
    }
    cr_assert_arr_eq(gpu.state, cpu.state, sizeof *cpu.state);
    for (uint32_t m = 0; m < params->conditions.module_count; m++)
        if (cpu.module_hits[m] == 0)
            cpu.module_first_hit[m] = gpu.module_first_hit[m];
    cr_assert_arr_eq(gpu.bin_ends, cpu.bin_ends, cpu.table_words * sizeof *cpu.bin_ends);
    cr_assert_arr_eq(gpu.hits, cpu.hits, cpu.state->counts.hits * sizeof *cpu.hits);
    cr_assert_arr_eq(gpu.space_points, cpu.space_points, cpu.state->counts.hits * sizeof *cpu.space_points);
    return cpu.state->counts;
}

Test(gpu_clusters, are_those_of_the_cpu)
{
    fixture_start(TRK_BACKEND_CPU);
    struct trk_pixel_parameters *params = fixture_allocate(1, sizeof *params);
    params->conditions = fixture.conditions;
    params->settings = fixture.settings;
    cr_assert(trk_pixel_parameters_derive(params, &(struct trk_error){0}));
    cr_assert_gt(expect_the_same_hits(params, simulated_event(30, 1)).hits, 5000);

    /* From lone pixels to winding clusters, in no order and with repeats. */
    for (uint32_t pixels = 500; pixels <= 32000; pixels *= 2) {
        for (uint32_t i = 0; i < pixels; i++)
            fire(i % 2 ? B1 : B3, trk_random_below(&fixture.random, TRK_MODULE_ROWS),
                 trk_random_below(&fixture.random, 60), trk_random_below(&fixture.random, 256));
        const struct trk_pixel_counts counts = expect_the_same_hits(params, packed_event());
        cr_assert(counts.repeated_pixels > 0 && counts.hits > 100 && counts.clusters < counts.pixels);
    }

    for (uint32_t count = 500; count <= 32000; count *= 2) {
        struct trk_digi_record *digis = fixture_allocate(count, sizeof *digis);
        for (uint32_t i = 0; i < count; i++)
            digis[i] = (struct trk_digi_record){
                i % 3 * 47, trk_random_below(&fixture.random, TRK_MODULE_ROWS),
                trk_random_below(&fixture.random, 40), 0, (float)trk_random_below(&fixture.random, 90000)};
        const struct trk_pixel_counts counts =
            expect_the_same_hits(params, event_of_records(TRK_SECTION_DIGIS, sizeof *digis, count, digis));
        cr_assert(counts.repeated_pixels > 0 && counts.hits > 0 && counts.clusters < counts.pixels);
    }
}
