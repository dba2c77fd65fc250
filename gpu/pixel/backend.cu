/* The pixel pipeline's CUDA back end: a stream and a workspace for each lane.
 *
 * The events of a batch share the workspace equally. One that outgrows its share is run again alone with all
 * of it, so its result never depends on its neighbours. */
#include "pixel/backend.cuh"

#include <stdlib.h>

#include "pixel/kernels.cuh"

extern "C" {
#include "pixel/cluster.h"
#include "pixel/pipeline.h"
}

/* What comes back before the results themselves. */
struct batch_report {
    trk_output_state state;
    trk_event_output events[TRK_PIXEL_MAX_BATCH_EVENTS];
};

struct lane {
    trk_stream stream;
    trk_launch launch;
    trk_capacities totals;
    uint8_t *device_memory;
    uint64_t *device_words;
    trk_event_input *device_inputs, *pinned_inputs;
    batch_report *device_report, *pinned_report;
};

static bool wants(const trk_engine_options *options, trk_pixel_product product)
{
    return options->products >> product & 1U;
}

/* Enough for one event at the limits, and for a full batch of events up to pile-up 200. */
static trk_capacities totals_for(const trk_engine_options *options)
{
    const uint32_t least_bytes_per_hit = 12; /* 16 is typical */
    const double scale =
        fmax(1, (double)options->shape.input_bytes / (double)trk_pixel_pipeline.default_shape.input_bytes);
    return {trk_max_u32(TRK_MAX_HITS, (uint32_t)(options->shape.input_bytes / least_bytes_per_hit)),
            (uint32_t)(scale * 4 * TRK_MAX_LINKS), (uint32_t)(scale * 4 * TRK_MAX_NTUPLETS),
            (uint32_t)(scale * 2 * TRK_MAX_CANDIDATES)};
}

static size_t lay_out(lane *lane, const trk_engine_options *options)
{
    const size_t events = options->shape.events, words = options->shape.input_bytes / sizeof(uint32_t);
    trk_arena arena = {lane->device_memory, 0};
    trk_launch *launch = &lane->launch;
    lane->totals = totals_for(options);
    launch->work = trk_workspace_lay_out(&arena, lane->totals, (uint32_t)events);
    size_t output_bytes = events * (TRK_EMPTY_TRACKS_BYTES + 2 * TRK_PRODUCT_HEAD_BYTES) +
                          lane->totals.candidates * (sizeof(trk_track) + sizeof(trk_vertex));
    if (wants(options, TRK_PRODUCT_HITS))
        output_bytes += lane->totals.hits * sizeof(trk_hit);
    if (wants(options, TRK_PRODUCT_ERRORS)) {
        output_bytes += words * sizeof(trk_fed_error);
        TRK_ARENA_ARRAY(&arena, launch->work.errors, words);
    }
    /* The first kernel has finished with its scratch long before the last writes the output. */
    TRK_ARENA_ARRAY(&arena, launch->output, max(output_bytes, words * TRK_SCRATCH_BYTES_PER_WORD));
    launch->cluster_memory = (uint32_t *)launch->output;
    TRK_ARENA_ARRAY(&arena, lane->device_words, words / 2);
    TRK_ARENA_ARRAY(&arena, lane->device_inputs, events);
    TRK_ARENA_ARRAY(&arena, lane->device_report, 1);
    return arena.used_bytes;
}

static void plan(const trk_engine_options *options, trk_engine_memory *memory, uint64_t *output_bytes)
{
    lane lane = {};
    memory->device_bytes_per_lane = lay_out(&lane, options);
    memory->host_bytes_per_lane = options->shape.events * sizeof(trk_event_input) + sizeof(batch_report);
    /* Tracks take about a quarter of the raw data's size, and hits two and a half times it. More goes to the
     * heap. */
    *output_bytes = options->shape.input_bytes / 2 +
                    (wants(options, TRK_PRODUCT_HITS) ? 3 * options->shape.input_bytes : 0);
}

static void close_lane(void *opaque)
{
    lane *lane = (struct lane *)opaque;
    trk_stream_close(&lane->stream);
    cudaFree(lane->device_memory);
    trk_pinned_free(lane->pinned_inputs);
    trk_pinned_free(lane->pinned_report);
    free(lane);
}

static void *open_lane(const trk_engine_options *options, trk_error *error)
{
    lane *lane = (struct lane *)calloc(1, sizeof *lane);
    if (!lane) {
        trk_fail(error, "no memory for a stream");
        return NULL;
    }
    int device, multiprocessors;
    if (!trk_stream_open(&lane->stream, options, error) || !TRK_CUDA(cudaGetDevice(&device), error) ||
        !TRK_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device), error) ||
        !TRK_CUDA(cudaMalloc(&lane->device_memory, lay_out(lane, options)), error) ||
        !(lane->pinned_inputs = (trk_event_input *)trk_pinned_allocate(
              options->shape.events * sizeof(trk_event_input), error)) ||
        !(lane->pinned_report = (batch_report *)trk_pinned_allocate(sizeof(batch_report), error))) {
        close_lane(lane);
        return NULL;
    }
    lay_out(lane, options);
    trk_launch *launch = &lane->launch;
    launch->multiprocessors = (uint32_t)multiprocessors;
    launch->products = options->products;
    launch->batch_words = lane->device_words;
    launch->output_state = &lane->device_report->state;
    launch->event_outputs = lane->device_report->events;
    return lane;
}

static void unload(void *loaded)
{
    cudaFree(loaded);
}

static void *load(const void *model, trk_error *error)
{
    void *loaded = NULL;
    /* The copy may return before it has arrived, and the lanes' streams do not wait for this one. */
    if (TRK_CUDA(cudaMalloc(&loaded, sizeof(trk_pixel_model)), error) &&
        TRK_CUDA(cudaMemcpy(loaded, model, sizeof(trk_pixel_model), cudaMemcpyHostToDevice), error) &&
        TRK_CUDA(cudaStreamSynchronize(cudaStreamLegacy), error))
        return loaded;
    unload(loaded);
    return NULL;
}

static bool queue_copy(lane *lane, void *to, const void *from, size_t bytes, trk_error *error)
{
    return TRK_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, lane->stream.handle), error);
}

static bool copy_in(lane *lane, const trk_pixel_model *model, const trk_batch *batch, trk_error *error)
{
    uint64_t used_bytes = 0;
    for (uint32_t i = 0; i < batch->event_count; i++)
        used_bytes = max(used_bytes, batch->events[i].offset + batch->events[i].bytes);
    trk_stream_stage(&lane->stream, "copy in");
    if (!queue_copy(lane, lane->device_words, batch->input, used_bytes, error))
        return false;
    for (uint32_t i = 0; i < batch->event_count; i++) /* while that copy runs */
        trk_pixel_index_event(model, batch, i, &lane->pinned_inputs[i]);
    return queue_copy(lane, lane->device_inputs, lane->pinned_inputs,
                      batch->event_count * sizeof(trk_event_input), error);
}

/* Runs `count` events from `first` on, and waits for their report. */
static bool reconstruct(lane *lane, const trk_job *job, trk_batch *batch, uint32_t first, uint32_t count,
                        trk_error *error)
{
    const trk_pixel_model *model = (const trk_pixel_model *)job->model;
    trk_launch *launch = &lane->launch;
    trk_stream *stream = &lane->stream;
    launch->work.model = (const trk_pixel_model *)job->loaded;
    launch->work.capacities = trk_workspace_shares(lane->totals, &model->settings.limits, count);
    launch->result = job->result;
    launch->inputs = lane->device_inputs + first;
    launch->event_count = count;
    launch->most_fragments = launch->longest_fragment = 0;
    for (const trk_event_input *input = &lane->pinned_inputs[first];
         input < &lane->pinned_inputs[first + count]; input++) {
        launch->most_fragments = trk_max_u32(launch->most_fragments, input->fragment_count);
        for (uint32_t f = 0; f < input->fragment_count; f++)
            launch->longest_fragment = trk_max_u32(launch->longest_fragment, input->fragments[f].length);
    }

    if (!TRK_CUDA(cudaMemsetAsync(launch->work.state, 0, count * sizeof(trk_event_state), stream->handle),
                  error) ||
        !TRK_CUDA(cudaMemsetAsync(launch->output_state, 0, sizeof(trk_output_state), stream->handle), error))
        return false;
    trk_queue_hits(*launch, stream);
    trk_queue_links(*launch, stream);
    trk_queue_tracks(*launch, stream);
    trk_stream_stage(stream, "copy out");
    const size_t report_bytes = offsetof(batch_report, events) + count * sizeof(trk_event_output);
    return queue_copy(lane, lane->pinned_report, lane->device_report, report_bytes, error) &&
           trk_stream_finish(stream, batch, error);
}

static void add_tally(trk_pixel_tally *sum, const trk_pixel_tally *part)
{
    for (uint32_t m = 0; m < TRK_MODULES; m++)
        sum->module_hits[m] += part->module_hits[m];
    for (uint32_t type = 0; type < TRK_FED_ERROR_TYPE_END; type++)
        sum->errors[type] += part->errors[type];
}

/* Brings the reported results to the batch's pinned output, behind the *used_bytes already there. If they do
 * not fit, they go to the heap buffer of an event that has some of them, and so will not be run again. */
static bool copy_out(lane *lane, trk_batch *batch, uint32_t first, uint32_t count, uint64_t *used_bytes,
                     trk_error *error)
{
    const batch_report *report = lane->pinned_report;
    trk_batch_store *store = batch->store;
    const uint32_t bytes = report->state.used_bytes;
    uint8_t *results = store->output + *used_bytes;
    if (bytes <= store->output_bytes - *used_bytes) {
        *used_bytes += bytes;
    } else {
        uint32_t owner = 0;
        while (report->events[owner].needs_more_room)
            owner++;
        if (!(results = (uint8_t *)trk_buffer_extend(&store->spills[first + owner], bytes)))
            return trk_fail(error, "no memory for a batch's results");
    }
    trk_stream_stage(&lane->stream, "copy out");
    if (!queue_copy(lane, results, lane->launch.output, bytes, error))
        return false;
    add_tally((trk_pixel_tally *)store->tally, &report->state.tally);
    if (!trk_stream_finish(&lane->stream, batch, error))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!report->events[i].needs_more_room)
            trk_pixel_deliver(&report->events[i].outcome, results + report->events[i].offset,
                              &batch->events[first + i]);
    return true;
}

static bool run(void *opaque, const trk_job *job, trk_batch *batch, trk_error *error)
{
    lane *lane = (struct lane *)opaque;
    uint64_t used_bytes = 0;
    bool ok = copy_in(lane, (const trk_pixel_model *)job->model, batch, error) &&
              reconstruct(lane, job, batch, 0, batch->event_count, error) &&
              copy_out(lane, batch, 0, batch->event_count, &used_bytes, error);
    for (uint32_t i = 0; ok && i < batch->event_count; i++)
        if (!batch->events[i].products[TRK_PRODUCT_TRACKS].data)
            ok =
                reconstruct(lane, job, batch, i, 1, error) && copy_out(lane, batch, i, 1, &used_bytes, error);
    return ok;
}

const trk_backend trk_pixel_cuda_backend = {plan, open_lane, close_lane, load, unload, run};
