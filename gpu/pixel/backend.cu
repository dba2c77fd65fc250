/* The pixel pipeline's CUDA back end. Each worker has a CUDA stream and a workspace.
 *
 * The events of a batch share the workspace by their sizes. One that outgrows its share is run again alone
 * with all of it, so its result never depends on the other events. */

#include <stdlib.h>

#include "gpu/pixel/hits/clusters.cuh"
#include "gpu/pixel/hits/records.cuh"

extern "C" {
#include "gpu/pixel/hits/clusters.h"
#include "reco/pixel/input/index.h"
#include "reco/pixel/output/products.h"
#include "reco/pixel/pipeline.h"
}

/* What comes back before the results themselves. */
struct batch_report {
    trk_event_output events[TRK_PIXEL_MAX_BATCH_EVENTS];
    trk_output_state state; /* it ends with a count for each module, of which only the detector's are used */
};

struct worker {
    trk_stream stream;
    trk_launch launch;
    trk_capacities totals;
    uint32_t modules;         /* of the current run's detector */
    uint32_t overlap_percent; /* the stream's shared_memory_percent when it overlaps with others */
    uint8_t *device_memory;
    uint64_t *device_words;
    trk_hit_plan hit_plan;
    trk_record_plan record_plan;
    uint8_t *device_index, *pinned_index;
    batch_report *device_report, *pinned_report;
};

/* A run's index is its events' inputs and then its fragment jobs, so that one copy carries both. */
static size_t index_bytes(size_t events, size_t jobs)
{
    return (events * sizeof(trk_event_input) / sizeof(trk_fragment_job) + 1 + jobs) *
           sizeof(trk_fragment_job);
}

static size_t most_index_bytes(const trk_engine_options *options)
{
    return index_bytes(options->capacity.events, options->capacity.events * TRK_FEDS);
}

static bool wants(const trk_engine_options *options, trk_pixel_product product)
{
    return options->products >> product & 1U;
}

static size_t lay_out(worker *worker, const trk_engine_options *options)
{
    const size_t events = options->capacity.events, words = options->capacity.input_bytes / sizeof(uint32_t);
    trk_arena arena = {worker->device_memory, 0};
    trk_launch *launch = &worker->launch;
    worker->totals = trk_workspace_totals(options->capacity.input_bytes);
    launch->view = trk_workspace_lay_out(&arena, worker->totals, (uint32_t)events);
    size_t output_bytes =
        events * (TRK_EMPTY_TRACKS_BYTES + TRK_SECTION_HEAD_BYTES + 3 * TRK_PRODUCT_HEAD_BYTES) +
        worker->totals.candidates * (sizeof(trk_track) + sizeof(trk_track_layers) + sizeof(trk_vertex)) +
        worker->totals.hits * (1 + TRK_MAX_LATER_HOLDERS) * sizeof(trk_track_hit);
    if (wants(options, TRK_PRODUCT_HITS))
        output_bytes += worker->totals.hits * (sizeof(trk_hit) + sizeof(uint32_t));
    if (wants(options, TRK_PRODUCT_ERRORS)) {
        output_bytes += words * sizeof(trk_fed_error);
        TRK_ARENA_ARRAY(&arena, launch->view.errors, words);
    }
    /* The first kernel has finished with its scratch long before the last writes the output. */
    TRK_ARENA_ARRAY(&arena, launch->output, max(output_bytes, words * TRK_SCRATCH_BYTES_PER_WORD));
    launch->cluster_memory = (uint32_t *)launch->output;
    TRK_ARENA_ARRAY(&arena, worker->device_words, words / 2);
    TRK_ARENA_ARRAY(&arena, worker->device_index, most_index_bytes(options));
    TRK_ARENA_ARRAY(&arena, worker->device_report, 1);
    return arena.used_bytes;
}

static void plan(const trk_engine_options *options, trk_engine_memory *memory, uint64_t *output_bytes)
{
    worker worker = {};
    memory->device_bytes_per_stream = lay_out(&worker, options);
    memory->host_bytes_per_stream = most_index_bytes(options) + sizeof(batch_report);
    /* Tracks take about a quarter of the raw data's size, and hits two and a half times it. More goes to the
     * heap. */
    *output_bytes = options->capacity.input_bytes / 2 +
                    (wants(options, TRK_PRODUCT_HITS) ? 3 * options->capacity.input_bytes : 0);
}

static void close_stream(void *opaque)
{
    worker *worker = (struct worker *)opaque;
    trk_stream_close(&worker->stream);
    cudaFree(worker->device_memory);
    trk_pinned_free(worker->pinned_index);
    trk_pinned_free(worker->pinned_report);
    free(worker);
}

static void *open_stream(const trk_engine_options *options, trk_error *error)
{
    worker *worker = (struct worker *)calloc(1, sizeof *worker);
    if (!worker) {
        trk_fail(error, "no memory for a stream");
        return NULL;
    }
    int device;
    cudaDeviceProp properties;
    if (!trk_stream_open(&worker->stream, options, error) || !TRK_CUDA(cudaGetDevice(&device), error) ||
        !TRK_CUDA(cudaGetDeviceProperties(&properties, device), error) ||
        !trk_fit_size_classes(&worker->hit_plan, properties, error) ||
        !trk_fit_digi_groups(&worker->record_plan, properties, error) ||
        !TRK_CUDA(cudaMalloc(&worker->device_memory, lay_out(worker, options)), error) ||
        !(worker->pinned_index = (uint8_t *)trk_pinned_allocate(most_index_bytes(options), error)) ||
        !(worker->pinned_report = (batch_report *)trk_pinned_allocate(sizeof(batch_report), error))) {
        close_stream(worker);
        return NULL;
    }
    lay_out(worker, options);
    /* 70% is 164 kB on an H100, and leaves 92 kB of cache. A smaller card would be left with too little. */
    worker->overlap_percent =
        options->streams > 1 && properties.sharedMemPerMultiprocessor >= 164 << 10 ? 70 : 0;
    trk_launch *launch = &worker->launch;
    launch->multiprocessors = (uint32_t)properties.multiProcessorCount;
    launch->products = options->products;
    launch->inputs = (const trk_event_input *)worker->device_index;
    launch->batch_words = worker->device_words;
    launch->output_state = &worker->device_report->state;
    launch->event_outputs = worker->device_report->events;
    return worker;
}

static void unload(void *loaded)
{
    cudaFree(loaded);
}

static void *load(const void *params, trk_error *error)
{
    void *loaded = NULL;
    /* The copy may return before it is complete, and the workers' streams do not wait for this one. */
    if (TRK_CUDA(cudaMalloc(&loaded, sizeof(trk_pixel_parameters)), error) &&
        TRK_CUDA(cudaMemcpy(loaded, params, sizeof(trk_pixel_parameters), cudaMemcpyHostToDevice), error) &&
        TRK_CUDA(cudaStreamSynchronize(cudaStreamLegacy), error))
        return loaded;
    unload(loaded);
    return NULL;
}

static bool queue_copy(worker *worker, void *to, const void *from, size_t bytes, trk_error *error)
{
    return TRK_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, worker->stream.handle), error);
}

static uint64_t input_bytes_of(const trk_batch *batch)
{
    uint64_t used_bytes = 0;
    for (uint32_t i = 0; i < batch->event_count; i++)
        used_bytes = max(used_bytes, batch->events[i].offset + batch->events[i].bytes);
    return used_bytes;
}

static bool copy_index_in(worker *worker, const trk_pixel_parameters *params, const trk_batch *batch,
                          uint32_t first, trk_error *error)
{
    const uint32_t count = worker->launch.event_count;
    trk_event_input *inputs = (trk_event_input *)worker->pinned_index;
    for (uint32_t i = 0; i < count; i++)
        trk_pixel_index_event(params, batch, first + i, &inputs[i]);
    trk_plan_records(&worker->record_plan, inputs, count);
    const uint32_t job_count = trk_plan_hits(
        &worker->hit_plan, inputs, count, (trk_fragment_job *)(worker->pinned_index + index_bytes(count, 0)));
    return queue_copy(worker, worker->device_index, worker->pinned_index, index_bytes(count, job_count),
                      error);
}

/* Queues the work for `count` events from `first` on, and the copy of their report. */
static bool queue_events(worker *worker, const trk_run_context *context, const trk_batch *batch,
                         uint32_t first, uint32_t count, trk_error *error)
{
    const trk_pixel_parameters *params = (const trk_pixel_parameters *)context->parameters;
    trk_launch *launch = &worker->launch;
    trk_stream *stream = &worker->stream;
    launch->view.params = (const trk_pixel_parameters *)context->loaded;
    launch->view.capacities = trk_capacities_at(&params->settings.limits);
    trk_workspace_divide(worker->totals, &params->settings.limits, &batch->events[first], count,
                         launch->shares);
    launch->likely_hits = 0;
    for (uint32_t i = first; i < first + count; i++)
        launch->likely_hits += (uint32_t)(batch->events[i].bytes / 16);
    trk_workspace_fit_detector(&launch->view, params);
    worker->modules = params->conditions.module_count;
    const size_t state_bytes =
        offsetof(trk_output_state, monitor_counts.module_hits) + worker->modules * sizeof(uint32_t);
    launch->result = context->result;
    launch->event_count = count;
    if (!copy_index_in(worker, params, batch, first, error) ||
        !TRK_CUDA(cudaMemsetAsync(launch->view.state, 0, count * sizeof(trk_event_state), stream->handle),
                  error) ||
        !TRK_CUDA(cudaMemsetAsync(launch->view.bin_ends, 0,
                                  count * launch->view.table_words * sizeof(uint32_t), stream->handle),
                  error) ||
        !TRK_CUDA(cudaMemsetAsync(launch->output_state, 0, state_bytes, stream->handle), error))
        return false;
    trk_queue_hits(*launch, worker->hit_plan,
                   (const trk_fragment_job *)(worker->device_index + index_bytes(count, 0)), stream);
    trk_queue_records(*launch, worker->record_plan, stream);
    trk_queue_grid(*launch, stream);
    trk_queue_triplets(*launch, params, stream);
    trk_queue_ntuplets(*launch, stream);
    trk_queue_fit(*launch, false, params->follows_tracks, stream);
    trk_queue_three_hit_ntuplets(*launch, stream);
    trk_queue_fit(*launch, true, params->follows_tracks, stream);
    if (params->follows_tracks)
        trk_queue_following(*launch, stream);
    trk_queue_selection(*launch, stream);
    trk_queue_output(*launch, stream);
    trk_stream_stage(stream, "copy out");
    const size_t report_bytes = offsetof(batch_report, state) + state_bytes;
    return queue_copy(worker, worker->pinned_report, worker->device_report, report_bytes, error);
}

static void add_monitor_counts(trk_pixel_monitor_counts *sum, const trk_pixel_monitor_counts *part,
                               uint32_t modules)
{
    for (uint32_t m = 0; m < modules; m++)
        sum->module_hits[m] += part->module_hits[m];
    for (uint32_t type = 0; type < TRK_FED_ERROR_TYPE_END; type++)
        sum->errors[type] += part->errors[type];
}

/* How much of the batch's pinned output is taken, and how much after that has been copied on a guess. */
struct output_usage {
    uint64_t used_bytes, guessed_bytes;
};

/* For a small batch, copying too much is quicker than waiting for the size first. The guess is the share of
 * the pinned output that its input has of a full batch. */
static bool guess_results(worker *worker, const trk_batch *batch, uint64_t input_bytes, output_usage *usage,
                          trk_error *error)
{
    const uint64_t small_batch_bytes = 1 << 20;
    if (input_bytes > small_batch_bytes)
        return true;
    usage->guessed_bytes = batch->store->output_bytes * input_bytes / batch->capacity.input_bytes;
    return queue_copy(worker, batch->store->output, worker->launch.output, usage->guessed_bytes, error);
}

/* Waits for the report, and copies the results to the batch's pinned output. If they do not fit, they go to
 * the overflow buffer of a finished event, because that event will not be run again. */
static bool collect(worker *worker, trk_batch *batch, uint32_t first, output_usage *usage, trk_error *error)
{
    if (!trk_stream_finish(&worker->stream, batch, error))
        return false;
    const batch_report *report = worker->pinned_report;
    trk_batch_store *store = batch->store;
    const uint32_t bytes = report->state.used_bytes;
    const bool must_copy = bytes > usage->guessed_bytes;
    uint8_t *results = store->output + usage->used_bytes;
    usage->guessed_bytes = 0;
    if (bytes <= store->output_bytes - usage->used_bytes) {
        usage->used_bytes += bytes;
    } else {
        uint32_t holder = 0;
        while (report->events[holder].needs_more_room)
            holder++;
        if (!(results = (uint8_t *)trk_buffer_extend(&store->overflow_buffers[first + holder], bytes)))
            return trk_fail(error, "no memory for a batch's results");
    }
    if (must_copy) {
        trk_stream_stage(&worker->stream, "copy out");
        if (!queue_copy(worker, results, worker->launch.output, bytes, error))
            return false;
    }
    add_monitor_counts((trk_pixel_monitor_counts *)store->monitor_counts, &report->state.monitor_counts,
                       worker->modules);
    if (must_copy && !trk_stream_finish(&worker->stream, batch, error))
        return false;
    for (uint32_t i = 0; i < worker->launch.event_count; i++)
        if (!report->events[i].needs_more_room)
            trk_pixel_deliver(&report->events[i].header, results + report->events[i].offset,
                              &batch->events[first + i]);
    return true;
}

static bool run(void *opaque, const trk_run_context *context, trk_batch *batch, trk_error *error)
{
    worker *worker = (struct worker *)opaque;
    const uint64_t input_bytes = input_bytes_of(batch);
    output_usage usage = {0, 0};
    /* A batch of one event, and track following, gain more from the cache than from overlap. */
    const bool follows_tracks = ((const trk_pixel_parameters *)context->parameters)->follows_tracks;
    worker->stream.shared_memory_percent =
        batch->event_count == 1 || follows_tracks ? 0 : worker->overlap_percent;
    trk_stream_stage(&worker->stream, "copy in");
    bool ok = trk_stream_copy_input(&worker->stream, batch, worker->device_words, error) &&
              queue_events(worker, context, batch, 0, batch->event_count, error) &&
              guess_results(worker, batch, input_bytes, &usage, error) &&
              collect(worker, batch, 0, &usage, error);
    for (uint32_t i = 0; ok && i < batch->event_count; i++)
        if (!batch->events[i].products[TRK_PRODUCT_TRACKS].data)
            ok =
                queue_events(worker, context, batch, i, 1, error) && collect(worker, batch, i, &usage, error);
    return ok;
}

extern "C" const trk_backend trk_pixel_cuda_backend = {plan, open_stream, close_stream, load, unload, run};
