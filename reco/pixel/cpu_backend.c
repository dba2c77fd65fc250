/* The CPU back end. Each stream's worker takes its events through the stages one by one, on one thread. */
#include <stdlib.h>

#include "reco/base/clock.h"
#include "reco/pixel/event/workspace.h"
#include "reco/pixel/fit/fit_cpu.h"
#include "reco/pixel/hits/clusters_cpu.h"
#include "reco/pixel/hits/fill_grid.h"
#include "reco/pixel/hits/noise.h"
#include "reco/pixel/hits/points_cpu.h"
#include "reco/pixel/input/index.h"
#include "reco/pixel/input/records_cpu.h"
#include "reco/pixel/input/triggers.h"
#include "reco/pixel/input/unpack_cpu.h"
#include "reco/pixel/output/products.h"
#include "reco/pixel/pipeline.h"
#include "reco/pixel/seeding/ntuplets.h"
#include "reco/pixel/seeding/triplets_cpu.h"
#include "reco/pixel/selection/select.h"

static const struct trk_capacities totals = {TRK_MAX_HITS, TRK_MAX_TRIPLETS, TRK_MAX_NTUPLETS,
                                             TRK_MAX_CANDIDATES};

struct worker {
    const struct trk_engine_options *options;
    uint8_t *memory;
    struct trk_event_view view;
    struct trk_cpu_cluster_scratch *cluster_scratch;
    struct trk_triplet_scratch *triplet_scratch;
    union trk_sorted_record *sorted_records;
    struct trk_block_memory block;
    struct trk_trigger_votes trigger_votes;
    struct trk_layer_occupancy occupancies[TRK_MAX_LAYERS];
    uint64_t stage_start_ns;
};

static size_t lay_out(struct worker *worker)
{
    struct trk_arena arena = {worker->memory, 0};
    worker->view = trk_workspace_lay_out(&arena, totals, 1);
    worker->view.block = &worker->block;
    if (worker->options->products >> TRK_PRODUCT_ERRORS & 1U)
        TRK_ARENA_ARRAY(&arena, worker->view.errors, TRK_MAX_WORDS + TRK_FEDS);
    TRK_ARENA_ARRAY(&arena, worker->cluster_scratch, 1);
    TRK_ARENA_ARRAY(&arena, worker->sorted_records, TRK_MAX_WORDS);
    TRK_ARENA_ARRAY(&arena, worker->triplet_scratch, 1);
    return arena.used_bytes;
}

static void plan(const struct trk_engine_options *options, struct trk_engine_memory *memory,
                 uint64_t *output_bytes)
{
    struct worker worker = {.options = options};
    memory->host_bytes_per_stream = lay_out(&worker);
    *output_bytes = 0; /* results go to each event's own buffer */
}

static void close_stream(void *opaque)
{
    struct worker *worker = opaque;
    free(worker->memory);
    free(worker);
}

static void *open_stream(const struct trk_engine_options *options, struct trk_error *error)
{
    struct worker *worker = calloc(1, sizeof *worker);
    if (worker) {
        worker->options = options;
        worker->memory = calloc(1, lay_out(worker));
        if (worker->memory) {
            lay_out(worker);
            return worker;
        }
    }
    free(worker);
    trk_fail(error, "no memory for a pixel workspace");
    return NULL;
}

static void end_stage(struct worker *worker, struct trk_batch *batch, const char *name)
{
    if (!worker->options->time_stages)
        return;
    const uint64_t now_ns = trk_monotonic_ns();
    trk_batch_time_stage(batch, name, now_ns - worker->stage_start_ns);
    worker->stage_start_ns = now_ns;
}

static void find_hits(struct worker *worker, const struct trk_event_input *input, const void *batch_words)
{
    const struct trk_event_view *view = &worker->view;
    struct trk_cpu_cluster_scratch *scratch = worker->cluster_scratch;
    for (uint32_t f = 0; f < input->fragment_count; f++) {
        const uint32_t next_fed_id = input->fragments[(f + 1) % input->fragment_count].fed_id;
        trk_cpu_find_hits(view, scratch, trk_group_of_fed(view->params, input->fragments[f].fed_id),
                          trk_cpu_unpack(view, input->fragments[f], batch_words, scratch->spare_digis),
                          trk_group_of_fed(view->params, next_fed_id).fed);
    }
    if (input->kind == TRK_INPUT_FRAGMENTS)
        return;
    trk_cpu_sort_records(view, input, batch_words, worker->sorted_records);
    if (input->kind == TRK_INPUT_DIGIS)
        trk_cpu_cluster_digis(view, scratch, worker->sorted_records);
    else
        trk_cpu_store_points(view, worker->sorted_records, batch_words);
}

TRK_WIDE_VECTORS static void find_tracks(struct worker *worker, struct trk_batch *batch)
{
    const struct trk_event_view *view = &worker->view;
    const struct trk_pixel_counts *counts = &view->state->counts;
    if (trk_limit_passed(view, TRK_LIMIT_TRACKING_HITS))
        return;
    for (uint32_t i = 0; i < counts->hits; i++)
        trk_place_hit(view, i);
    end_stage(worker, batch, "grid");
    trk_cpu_find_triplets(view, worker->triplet_scratch);
    end_stage(worker, batch, "links");

    if (trk_limit_passed(view, TRK_LIMIT_LINKS_PER_HIT))
        return;
    for (uint32_t i = 0; i < counts->links; i++)
        trk_grow_ntuplets(view, i);
    end_stage(worker, batch, "ntuplets");

    if (trk_limit_passed(view, TRK_LIMIT_NTUPLETS))
        return;
    trk_cpu_fit_ntuplets(view, false);
    for (uint32_t i = 0; i < counts->links; i++)
        trk_offer_triplet(view, i);
    trk_cpu_fit_ntuplets(view, true);
    end_stage(worker, batch, "fit");
    if (view->params->follows_tracks) {
        trk_cpu_follow_seeds(view);
        end_stage(worker, batch, "follow");
    }

    if (!trk_limit_passed(view, TRK_LIMIT_CANDIDATES))
        trk_select_tracks(view);
}

static bool run_event(struct worker *worker, const struct trk_run_context *context, struct trk_batch *batch,
                      uint32_t event)
{
    const struct trk_event_view *view = &worker->view;
    struct trk_event_input input;
    trk_pixel_index_event(view->params, batch, event, &input);
    memset(view->state, 0, sizeof *view->state);
    memset(view->bin_ends, 0, view->table_words * sizeof *view->bin_ends);
    find_hits(worker, &input, batch->input);
    end_stage(worker, batch, "clusters");
    trk_check_triggers(view, &input, (const uint64_t *)batch->input, &worker->trigger_votes);
    trk_leave_out_noisy_modules(view, worker->occupancies);
    trk_number_hits(view);
    trk_block_scan(view->bin_ends, view->params->grid_bins);
    find_tracks(worker, batch);

    const struct trk_result_header header = trk_finalize(view, &input, worker->options->products);
    uint8_t *bytes =
        trk_buffer_extend(&batch->store->overflow_buffers[event], trk_result_header_bytes(&header));
    if (!bytes)
        return false;
    const struct trk_thread_range alone = {0, 1};
    trk_write_products(view, alone, &header, context->result, bytes);
    trk_add_monitor_counts(view, alone, batch->store->monitor_counts);
    trk_pixel_deliver(&header, bytes, &batch->events[event]);
    end_stage(worker, batch, "select");
    return true;
}

static bool run(void *opaque, const struct trk_run_context *context, struct trk_batch *batch,
                struct trk_error *error)
{
    struct worker *worker = opaque;
    worker->view.params = context->parameters;
    worker->view.capacities = trk_capacities_at(&worker->view.params->settings.limits);
    trk_workspace_fit_detector(&worker->view, worker->view.params);
    worker->stage_start_ns = trk_monotonic_ns();
    for (uint32_t event = 0; event < batch->event_count; event++)
        if (!run_event(worker, context, batch, event))
            return trk_fail(error, "no memory for an event's results");
    return true;
}

struct trk_event_view *trk_pixel_cpu_view(void *stream)
{
    return &((struct worker *)stream)->view;
}

const struct trk_backend trk_pixel_cpu_backend = {
    .plan = plan,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .run = run,
};
