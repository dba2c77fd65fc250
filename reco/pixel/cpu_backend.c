/* The CPU back end: each lane takes its events one by one, as a team of one. */
#include <stdlib.h>

#include "reco/base/clock.h"
#include "reco/pixel/event/workspace.h"
#include "reco/pixel/fit/fit_cpu.h"
#include "reco/pixel/hits/clusters_cpu.h"
#include "reco/pixel/hits/grid.h"
#include "reco/pixel/input/fed_index.h"
#include "reco/pixel/input/unpack_cpu.h"
#include "reco/pixel/output/products.h"
#include "reco/pixel/pipeline.h"
#include "reco/pixel/seeding/fishbone_cpu.h"
#include "reco/pixel/seeding/ntuplets.h"
#include "reco/pixel/seeding/triplets_cpu.h"
#include "reco/pixel/selection/select.h"

static const struct trk_capacities totals = {TRK_MAX_HITS, TRK_MAX_TRIPLETS, TRK_MAX_NTUPLETS,
                                             TRK_MAX_CANDIDATES};

struct lane {
    const struct trk_engine_options *options;
    uint8_t *memory;
    struct trk_event_view work;
    struct trk_cpu_cluster_scratch *cluster_scratch;
    struct trk_triplet_scratch *link_scratch;
    struct trk_block_memory team;
    uint64_t stage_start_ns;
};

static size_t lay_out(struct lane *lane)
{
    struct trk_arena arena = {lane->memory, 0};
    lane->work = trk_workspace_lay_out(&arena, totals, 1);
    lane->work.team = &lane->team;
    if (lane->options->products >> TRK_PRODUCT_ERRORS & 1U)
        TRK_ARENA_ARRAY(&arena, lane->work.errors, TRK_MAX_WORDS + TRK_FEDS);
    TRK_ARENA_ARRAY(&arena, lane->cluster_scratch, 1);
    TRK_ARENA_ARRAY(&arena, lane->link_scratch, 1);
    return arena.used_bytes;
}

static void plan(const struct trk_engine_options *options, struct trk_engine_memory *memory,
                 uint64_t *output_bytes)
{
    struct lane lane = {.options = options};
    memory->host_bytes_per_stream = lay_out(&lane);
    *output_bytes = 0; /* results go to each event's own buffer */
}

static void close_stream(void *opaque)
{
    struct lane *lane = opaque;
    free(lane->memory);
    free(lane);
}

static void *open_stream(const struct trk_engine_options *options, struct trk_error *error)
{
    struct lane *lane = calloc(1, sizeof *lane);
    if (lane) {
        lane->options = options;
        lane->memory = calloc(1, lay_out(lane));
        if (lane->memory) {
            lay_out(lane);
            return lane;
        }
    }
    free(lane);
    trk_fail(error, "no memory for a pixel workspace");
    return NULL;
}

static void end_stage(struct lane *lane, struct trk_batch *batch, const char *name)
{
    if (!lane->options->time_stages)
        return;
    const uint64_t now_ns = trk_monotonic_ns();
    trk_batch_time_stage(batch, name, now_ns - lane->stage_start_ns);
    lane->stage_start_ns = now_ns;
}

TRK_WIDE_VECTORS static void find_tracks(struct lane *lane, struct trk_batch *batch)
{
    const struct trk_event_view *work = &lane->work;
    const struct trk_pixel_counts *counts = &work->state->counts;
    if (trk_limit_passed(work, TRK_LIMIT_TRACKING_HITS))
        return;
    for (uint32_t i = 0; i < counts->hits; i++)
        trk_place_hit(work, i);
    end_stage(lane, batch, "grid");
    trk_cpu_find_triplets(work, lane->link_scratch);
    end_stage(lane, batch, "links");

    if (trk_limit_passed(work, TRK_LIMIT_LINKS_PER_HIT))
        return;
    if (work->model->settings.links.fishbone)
        trk_cpu_fishbone(work);
    end_stage(lane, batch, "fishbone");
    for (uint32_t i = 0; i < counts->links; i++)
        trk_grow_ntuplets(work, i);
    end_stage(lane, batch, "ntuplets");

    if (trk_limit_passed(work, TRK_LIMIT_NTUPLETS))
        return;
    trk_cpu_fit_ntuplets(work);
    end_stage(lane, batch, "fit");

    if (!trk_limit_passed(work, TRK_LIMIT_CANDIDATES))
        trk_select_tracks(work);
}

static bool run_event(struct lane *lane, const struct trk_run_context *job, struct trk_batch *batch,
                      uint32_t event)
{
    const struct trk_event_view *work = &lane->work;
    struct trk_event_input input;
    trk_pixel_index_event(work->model, batch, event, &input);
    memset(work->state, 0, sizeof *work->state);
    for (uint32_t f = 0; f < input.fragment_count; f++) {
        const uint32_t digis = trk_cpu_unpack(work, input.fragments[f], (const uint64_t *)batch->input,
                                              lane->cluster_scratch->spare_pixels);
        trk_cpu_find_hits(work, lane->cluster_scratch, digis, input.fragments[f].fed_id,
                          input.fragments[(f + 1) % input.fragment_count].fed_id);
    }
    end_stage(lane, batch, "clusters");
    trk_number_hits(work->state);
    trk_block_scan(work->state->cell_ends, TRK_CELLS);
    find_tracks(lane, batch);

    const struct trk_result_header outcome = trk_finalize(work, &input, lane->options->products);
    uint8_t *bytes =
        trk_buffer_extend(&batch->store->overflow_buffers[event], trk_result_header_bytes(&outcome));
    if (!bytes)
        return false;
    const struct trk_thread_range alone = {0, 1};
    trk_write_products(work, alone, &outcome, job->result, bytes);
    trk_add_monitor_counts(work, alone, batch->store->monitor_counts);
    trk_pixel_deliver(&outcome, bytes, &batch->events[event]);
    end_stage(lane, batch, "select");
    return true;
}

static bool run(void *opaque, const struct trk_run_context *job, struct trk_batch *batch,
                struct trk_error *error)
{
    struct lane *lane = opaque;
    lane->work.model = job->parameters;
    lane->work.capacities = trk_workspace_shares(totals, &lane->work.model->settings.limits, 1);
    lane->stage_start_ns = trk_monotonic_ns();
    for (uint32_t event = 0; event < batch->event_count; event++)
        if (!run_event(lane, job, batch, event))
            return trk_fail(error, "no memory for an event's results");
    return true;
}

const struct trk_backend trk_pixel_cpu_backend = {
    .plan = plan,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .run = run,
};
