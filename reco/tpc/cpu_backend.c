/* The TPC pipeline's CPU back end: one thread runs all the steps of a frame. */
#include <stdlib.h>
#include <string.h>

#include "reco/base/clock.h"
#include "reco/tpc/clusters/tile.h"
#include "reco/tpc/input/charge_map.h"
#include "reco/tpc/input/noisy_pads.h"
#include "reco/tpc/output/order.h"
#include "reco/tpc/pipeline.h"
#include "reco/tpc/stream.h"

struct cpu_stream {
    struct trk_tpc_stream common;
    struct trk_tpc_tile tile;
    void *memory;
    bool timed;
};

static void time_stage(struct trk_tpc_stream *stream, const char *name, uint64_t start_ns)
{
    if (((struct cpu_stream *)stream)->timed)
        trk_batch_time_stage(stream->batch, name, trk_monotonic_ns() - start_ns);
}

static void index_input(struct trk_tpc_stream *stream, struct trk_bytes body)
{
    uint64_t start_ns = trk_monotonic_ns();
    struct trk_tpc_frame_view *view = &stream->view;
    view->body = body.data;
    memset(view->summary, 0, sizeof *view->summary);
    memset(view->histories, 0, TRK_TPC_PADS * sizeof *view->histories);
    memset(view->page_table, 0, view->page_table_size * sizeof *view->page_table);
    for (uint32_t i = 0; i < view->chunk_count; i++)
        if (view->chunks[i].digit_count == 0)
            trk_tpc_enter_page(view, &view->chunks[i]);
    for (uint32_t i = 0; i < view->page_table_size; i++)
        trk_tpc_count_losses(view, view->page_table[i]);
    for (struct trk_tpc_chunk *chunk = view->chunks; chunk < view->chunks + view->chunk_count; chunk++) {
        if (chunk->digit_count > 0)
            trk_tpc_index_digits(view, chunk);
        else
            trk_tpc_index_page(view, chunk);
    }
    time_stage(stream, "survey", start_ns); /* the released name of this step */
}

/* On the CPU the summary is already in host memory. */
static bool fetch_summary(struct trk_tpc_stream *stream, struct trk_error *error)
{
    (void)stream;
    (void)error;
    return true;
}

static void fill_map(struct trk_tpc_stream *stream, struct trk_tpc_fragment fragment)
{
    uint64_t start_ns = trk_monotonic_ns();
    const struct trk_tpc_frame_view view = stream->view;
    memset(view.map, 0, trk_tpc_map_bytes(fragment));
    for (uint32_t i = 0; i < view.chunk_count; i++)
        trk_tpc_fill_from_chunk(&view, &fragment, view.chunks[i]);
    time_stage(stream, "charge map", start_ns);
}

static void find_noisy_pads(struct trk_tpc_stream *stream, uint32_t bins)
{
    uint64_t start_ns = trk_monotonic_ns();
    const struct trk_tpc_frame_view view = stream->view;
    for (const uint16_t *line = view.map; line < view.map + bins * TRK_TPC_PADS; line += TRK_TPC_PADS)
        for (size_t pad = 0; pad < TRK_TPC_PADS; pad++)
            trk_tpc_add_to_history(&view.histories[pad], line[pad]);
    for (size_t pad = 0; pad < TRK_TPC_PADS; pad++)
        view.summary->noisy[pad] = trk_tpc_is_noisy(&view.parameters->cuts, view.histories[pad]);
    time_stage(stream, "noisy pads", start_ns);
}

static void find_clusters(struct trk_tpc_stream *stream, struct trk_tpc_fragment fragment)
{
    uint64_t start_ns = trk_monotonic_ns();
    for (uint32_t index = 0; index < trk_tpc_tiles_in_row(fragment); index++)
        for (uint32_t row = 0; row < TRK_TPC_ROWS; row++)
            trk_tpc_find_in_tile(&((struct cpu_stream *)stream)->tile, &stream->view, fragment, row, index);
    time_stage(stream, "clusters", start_ns);
}

static bool write_clusters(struct trk_tpc_stream *stream, struct trk_tpc_cluster *clusters,
                           struct trk_error *error)
{
    (void)error;
    uint64_t start_ns = trk_monotonic_ns();
    for (uint32_t row = 0; row < TRK_TPC_ROWS; row++) {
        trk_tpc_gather_row(&stream->view, row);
        trk_tpc_sort_row(&stream->view, row, 0, 1, clusters);
    }
    time_stage(stream, "sort", start_ns);
    return true;
}

static const struct trk_tpc_steps steps = {index_input,     fetch_summary, fill_map,
                                           find_noisy_pads, find_clusters, write_clusters};

static size_t workspace_bytes(const struct trk_engine_options *options)
{
    struct trk_arena arena = {0};
    trk_tpc_lay_out(&(struct trk_tpc_frame_view){0}, &arena, options);
    return arena.used_bytes;
}

static void plan(const struct trk_engine_options *options, struct trk_engine_memory *memory,
                 uint64_t *output_bytes)
{
    memory->host_bytes_per_stream = sizeof(struct cpu_stream) + workspace_bytes(options);
    *output_bytes = trk_tpc_output_bytes(options);
}

static void *open_stream(const struct trk_engine_options *options, struct trk_error *error)
{
    struct cpu_stream *stream = calloc(1, sizeof *stream);
    struct trk_arena arena = {.base = stream ? malloc(workspace_bytes(options)) : NULL};
    if (!arena.base) {
        free(stream);
        trk_fail(error, "no memory for a TPC workspace of %zu MiB", workspace_bytes(options) >> 20);
        return NULL;
    }
    trk_tpc_lay_out(&stream->common.view, &arena, options);
    stream->common.steps = &steps;
    stream->common.host_chunks = stream->common.view.chunks;
    stream->common.host_summary = stream->common.view.summary;
    stream->memory = arena.base;
    stream->timed = options->time_stages;
    return stream;
}

static void close_stream(void *stream)
{
    free(((struct cpu_stream *)stream)->memory);
    free(stream);
}

const struct trk_backend trk_tpc_cpu_backend = {
    .plan = plan,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .run = trk_tpc_run_batch,
};
