/* Tests the GPU's clustering against the CPU's. It runs as a block of one thread, so it needs no GPU. */
#include "gpu/pixel/hits/clusters.h"
#include "reco/pixel/event/workspace.h"
#include "reco/pixel/hits/clusters_cpu.h"
#include "reco/pixel/input/fed_index.h"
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
        trk_cpu_find_hits(&cpu, &cpu_scratch, digis, input.fragments[f].fed_id, TRK_FIRST_FED);
        const uint32_t capacity = trk_max_u32(2 * input.fragments[f].length, TRK_LEAST_SCRATCH_WORDS);
        struct trk_fragment_counters counters;
        const struct trk_cluster_scratch scratch = trk_cluster_scratch_in(
            fixture_allocate(capacity, TRK_SCRATCH_BYTES_PER_WORD), capacity, &counters);
        trk_cluster_fragment(&gpu, &scratch, input.fragments[f], words);
    }
    cr_assert_arr_eq(gpu.state, cpu.state, sizeof *cpu.state);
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
}
