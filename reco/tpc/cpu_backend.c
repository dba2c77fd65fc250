/* The TPC pipeline's CPU back end: a lane is one thread, which takes a frame through every step. */
#include <stdlib.h>
#include <string.h>

#include "reco/base/clock.h"
#include "reco/tpc/clusters/tile.h"
#include "reco/tpc/input/charge_map.h"
#include "reco/tpc/input/frame.h"
#include "reco/tpc/output/order.h"
#include "reco/tpc/pipeline.h"

struct cpu_lane {
    struct trk_tpc_stream common;
    struct trk_tpc_tile tile;
    void *memory;
    bool timed;
};

static void time_stage(struct trk_tpc_stream *lane, const char *name, uint64_t start_ns)
{
    if (((struct cpu_lane *)lane)->timed)
        trk_batch_time_stage(lane->batch, name, trk_monotonic_ns() - start_ns);
}

static void survey(struct trk_tpc_stream *lane, struct trk_bytes body)
{
    uint64_t start_ns = trk_monotonic_ns();
    struct trk_tpc_frame_view *work = &lane->work;
    work->body = body.data;
    memset(work->summary, 0, sizeof *work->summary);
    memset(work->histories, 0, TRK_TPC_PADS * sizeof *work->histories);
    for (struct trk_tpc_chunk *chunk = work->chunks; chunk < work->chunks + work->chunk_count; chunk++) {
        if (chunk->digit_count > 0)
            trk_tpc_index_digits(work, chunk);
        else
            trk_tpc_index_page(work, chunk);
    }
    time_stage(lane, "survey", start_ns);
}

/* The steps have written to the host's summary itself. */
static bool report(struct trk_tpc_stream *lane, struct trk_error *error)
{
    (void)lane;
    (void)error;
    return true;
}

static void fill(struct trk_tpc_stream *lane, struct trk_tpc_fragment fragment)
{
    uint64_t start_ns = trk_monotonic_ns();
    const struct trk_tpc_frame_view work = lane->work;
    memset(work.map, 0, trk_tpc_map_bytes(fragment));
    for (uint32_t i = 0; i < work.chunk_count; i++)
        trk_tpc_fill_from_chunk(&work, &fragment, work.chunks[i]);
    time_stage(lane, "charge map", start_ns);
}

static void watch(struct trk_tpc_stream *lane, uint32_t bins)
{
    uint64_t start_ns = trk_monotonic_ns();
    const struct trk_tpc_frame_view work = lane->work;
    for (const uint16_t *line = work.map; line < work.map + bins * TRK_TPC_PADS; line += TRK_TPC_PADS)
        for (size_t pad = 0; pad < TRK_TPC_PADS; pad++)
            trk_tpc_watch_cell(&work.histories[pad], line[pad]);
    for (size_t pad = 0; pad < TRK_TPC_PADS; pad++)
        work.summary->noisy[pad] = trk_tpc_is_noisy(&work.model->cuts, work.histories[pad]);
    time_stage(lane, "noisy pads", start_ns);
}

static void find(struct trk_tpc_stream *lane, struct trk_tpc_fragment fragment)
{
    uint64_t start_ns = trk_monotonic_ns();
    for (uint32_t index = 0; index < trk_tpc_tiles_in_row(fragment); index++)
        for (uint32_t row = 0; row < TRK_TPC_ROWS; row++)
            trk_tpc_find_in_tile(&((struct cpu_lane *)lane)->tile, &lane->work, fragment, row, index);
    time_stage(lane, "clusters", start_ns);
}

static bool publish(struct trk_tpc_stream *lane, struct trk_tpc_cluster *clusters, struct trk_error *error)
{
    (void)error;
    uint64_t start_ns = trk_monotonic_ns();
    for (uint32_t row = 0; row < TRK_TPC_ROWS; row++) {
        trk_tpc_gather_row(&lane->work, row);
        trk_tpc_sort_row(&lane->work, row, 0, 1, clusters);
    }
    time_stage(lane, "sort", start_ns);
    return true;
}

static const struct trk_tpc_steps steps = {survey, report, fill, watch, find, publish};

static size_t workspace_bytes(const struct trk_engine_options *options)
{
    struct trk_arena arena = {0};
    trk_tpc_lay_out(&(struct trk_tpc_frame_view){0}, &arena, options);
    return arena.used_bytes;
}

static void plan(const struct trk_engine_options *options, struct trk_engine_memory *memory,
                 uint64_t *output_bytes)
{
    memory->host_bytes_per_stream = sizeof(struct cpu_lane) + workspace_bytes(options);
    *output_bytes = trk_tpc_output_bytes(options);
}

static void *open_stream(const struct trk_engine_options *options, struct trk_error *error)
{
    struct cpu_lane *lane = calloc(1, sizeof *lane);
    struct trk_arena arena = {.base = lane ? malloc(workspace_bytes(options)) : NULL};
    if (!arena.base) {
        free(lane);
        trk_fail(error, "no memory for a TPC workspace of %zu MiB", workspace_bytes(options) >> 20);
        return NULL;
    }
    trk_tpc_lay_out(&lane->common.work, &arena, options);
    lane->common.steps = &steps;
    lane->common.host_chunks = lane->common.work.chunks;
    lane->common.host_summary = lane->common.work.summary;
    lane->memory = arena.base;
    lane->timed = options->time_stages;
    return lane;
}

static void close_stream(void *lane)
{
    free(((struct cpu_lane *)lane)->memory);
    free(lane);
}

const struct trk_backend trk_tpc_cpu_backend = {
    .plan = plan,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .run = trk_tpc_run_batch,
};
