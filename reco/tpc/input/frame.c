#include "reco/tpc/input/frame.h"

#include <string.h>

#include "reco/base/exact_math.h"

struct verdict {
    enum trk_status status;
    uint16_t cause;
};

/* A result up to its first cluster. */
struct result_head {
    struct trk_section_header result_header;
    struct trk_result_record result;
    struct trk_section_header counts_header;
    struct trk_tpc_counts counts;
    struct trk_section_header rows_header;
    uint32_t row_clusters[TRK_TPC_ROWS];
    struct trk_section_header clusters_header;
};

_Static_assert(sizeof(struct trk_tpc_counts) % TRK_WIRE_ALIGNMENT == 0,
               "result_head has no room for padding");

uint64_t trk_tpc_chunk_capacity(const struct trk_engine_options *options)
{
    /* Only the last chunk of a section can be smaller than a page. */
    return options->capacity.input_bytes / TRK_TPC_PAGE_BYTES + TRK_TPC_MAX_SECTIONS;
}

void trk_tpc_lay_out(struct trk_tpc_frame_view *work, struct trk_arena *arena,
                     const struct trk_engine_options *options)
{
    /* Each cluster has a digit of its own, and each digit takes more than a byte. */
    uint64_t input_bytes = options->capacity.input_bytes;
    work->cluster_capacity =
        input_bytes < TRK_TPC_MAX_CLUSTERS ? (uint32_t)input_bytes : TRK_TPC_MAX_CLUSTERS;
    TRK_ARENA_ARRAY(arena, work->chunks, trk_tpc_chunk_capacity(options));
    TRK_ARENA_ARRAY(arena, work->summary, 1);
    TRK_ARENA_ARRAY(arena, work->histories, TRK_TPC_PADS);
    TRK_ARENA_ARRAY(arena, work->map, TRK_TPC_MAX_FRAGMENT_BINS * TRK_TPC_PADS);
    TRK_ARENA_ARRAY(arena, work->shares, TRK_TPC_MAX_TILES_IN_ROW * TRK_TPC_ROWS);
    TRK_ARENA_ARRAY(arena, work->pool, work->cluster_capacity);
    TRK_ARENA_ARRAY(arena, work->gathered, work->cluster_capacity);
}

uint64_t trk_tpc_output_bytes(const struct trk_engine_options *options)
{
    /* Enough for a batch full of digits, at four to a cluster. What does not fit goes to the heap. */
    return options->capacity.input_bytes / 4 + options->capacity.events * sizeof(struct result_head);
}

static uint16_t read_frame_record(struct trk_bytes body, struct trk_tpc_frame *frame)
{
    bool found = false;
    struct trk_section section;
    enum trk_decode outcome;
    while ((outcome = trk_next_section(&body, &section)) == TRK_DECODE_OK) {
        if (section.type != TRK_SECTION_TPC_FRAME)
            continue;
        struct trk_tpc_frame record;
        if (section.record_count != 1 || section.record_bytes < sizeof record)
            return TRK_TPC_CAUSE_RECORD_SIZE;
        memcpy(&record, section.records, sizeof record);
        if (found && memcmp(&record, frame, sizeof record) != 0)
            return TRK_TPC_CAUSE_FRAMES_DIFFER;
        *frame = record;
        found = true;
    }
    if (outcome != TRK_DECODE_END)
        return TRK_TPC_CAUSE_SECTION_LENGTH;
    if (!found)
        return TRK_TPC_CAUSE_NO_FRAME;
    return frame->sector < TRK_TPC_SECTORS ? 0 : TRK_TPC_CAUSE_SECTOR;
}

static bool has_usable_records(const struct trk_section *section)
{
    if (section->type == TRK_SECTION_TPC_PAGES)
        return section->record_bytes == TRK_TPC_PAGE_BYTES;
    return section->record_bytes >= sizeof(struct trk_tpc_digit) &&
           section->record_bytes % _Alignof(struct trk_tpc_digit) == 0;
}

static void add_chunks(struct trk_tpc_stream *lane, const struct trk_section *section, uint32_t offset)
{
    bool pages = section->type == TRK_SECTION_TPC_PAGES;
    uint32_t count = (uint32_t)section->record_count;
    for (uint32_t first = 0; first < count; first += pages ? 1 : TRK_TPC_CHUNK_DIGITS)
        lane->host_chunks[lane->work.chunk_count++] = (struct trk_tpc_chunk){
            .offset = offset + first * section->record_bytes,
            .digit_count = pages ? 0 : trk_min_u32(count - first, TRK_TPC_CHUNK_DIGITS),
            .digit_bytes = section->record_bytes,
            .bins = {TRK_TPC_MAX_BINS, 0},
        };
}

static struct verdict list_chunks(struct trk_tpc_stream *lane, struct trk_bytes body)
{
    uint16_t cause = read_frame_record(body, &lane->work.frame);
    if (cause != 0)
        return (struct verdict){TRK_STATUS_MALFORMED, cause};
    lane->work.chunk_count = 0;
    uint32_t section_count = 0;
    struct trk_section section;
    for (struct trk_bytes rest = body; trk_next_section(&rest, &section) == TRK_DECODE_OK;) {
        if (section.type != TRK_SECTION_TPC_DIGITS && section.type != TRK_SECTION_TPC_PAGES)
            continue;
        if (!has_usable_records(&section))
            return (struct verdict){TRK_STATUS_MALFORMED, TRK_TPC_CAUSE_RECORD_SIZE};
        if (++section_count > TRK_TPC_MAX_SECTIONS)
            return (struct verdict){TRK_STATUS_OVER_LIMIT, TRK_TPC_CAUSE_SECTIONS};
        add_chunks(lane, &section, (uint32_t)(section.records - body.data));
    }
    return (struct verdict){TRK_STATUS_OK, 0};
}

static struct trk_tpc_fragment fragment_from(uint32_t begin, uint32_t fragment_bins, uint32_t frame_bins)
{
    uint32_t end = trk_min_u32(begin + fragment_bins, frame_bins);
    return (struct trk_tpc_fragment){
        .mapped = {begin, end},
        .owned = {begin == 0 ? 0 : begin + TRK_TPC_REACH_BINS,
                  end == frame_bins ? end : end - TRK_TPC_REACH_BINS},
    };
}

static bool may_have_digits(const struct trk_tpc_summary *summary, struct trk_tpc_span bins)
{
    for (uint32_t slice = bins.begin / TRK_TPC_SLICE_BINS; slice * TRK_TPC_SLICE_BINS < bins.end; slice++)
        if (summary->busy_slices[slice])
            return true;
    return false;
}

/* For a window longer than a fragment: no peak can be found before all of it has been seen. */
static void watch_in_advance(struct trk_tpc_stream *lane, uint32_t window_bins, uint32_t fragment_bins)
{
    for (uint32_t begin = 0; begin < window_bins; begin += fragment_bins) {
        uint32_t bins = trk_min_u32(fragment_bins, window_bins - begin);
        lane->steps->fill(lane, (struct trk_tpc_fragment){.mapped = {begin, begin + bins}});
        lane->steps->watch(lane, bins);
    }
}

static void find_in_fragments(struct trk_tpc_stream *lane, const struct trk_tpc_parameters *model)
{
    uint32_t frame_bins = lane->host_summary->counts.time_bins;
    uint32_t window_bins = trk_min_u32(model->cuts.noisy_window_bins, frame_bins);
    bool window_fits = window_bins <= model->fragment_bins;
    if (!window_fits)
        watch_in_advance(lane, window_bins, model->fragment_bins);
    lane->work.tile_count = 0;
    struct trk_tpc_fragment fragment = {0};
    for (uint32_t begin = 0; fragment.mapped.end < frame_bins;
         begin += model->fragment_bins - 2 * TRK_TPC_REACH_BINS) {
        fragment = fragment_from(begin, model->fragment_bins, frame_bins);
        if (!may_have_digits(lane->host_summary, fragment.mapped))
            continue;
        fragment.first_tile = lane->work.tile_count;
        lane->work.tile_count += trk_tpc_tiles_in_row(fragment);
        lane->steps->fill(lane, fragment);
        if (begin == 0 && window_fits)
            lane->steps->watch(lane, window_bins);
        lane->steps->find(lane, fragment);
    }
}

static void refuse(struct result_head *head, struct verdict verdict)
{
    head->result.status = (uint16_t)verdict.status;
    head->result.cause = verdict.cause;
}

/* Everything short of publishing. False if the back end has failed. */
static bool reconstruct(struct trk_tpc_stream *lane, const struct trk_tpc_parameters *model,
                        struct trk_bytes body, struct result_head *head, struct trk_error *error)
{
    const struct trk_tpc_summary *summary = lane->host_summary;
    refuse(head, list_chunks(lane, body));
    if (head->result.status != TRK_STATUS_OK)
        return true;
    lane->steps->survey(lane, body);
    if (!lane->steps->report(lane, error))
        return false;
    if (summary->unsupported_cause != 0) {
        refuse(head, (struct verdict){TRK_STATUS_UNSUPPORTED, (uint16_t)summary->unsupported_cause});
    } else {
        find_in_fragments(lane, model);
        if (!lane->steps->report(lane, error))
            return false;
    }
    head->counts = summary->counts;
    head->counts.sector = lane->work.frame.sector;
    for (uint32_t pad = 0; pad < TRK_TPC_PADS; pad++)
        head->counts.noisy_pads += summary->noisy[pad];
    if (summary->counts.clusters > model->max_clusters) {
        refuse(head, (struct verdict){TRK_STATUS_OVER_LIMIT, TRK_TPC_CAUSE_CLUSTERS});
    } else {
        memcpy(head->row_clusters, summary->row_clusters, sizeof head->row_clusters);
        head->clusters_header.record_count = summary->counts.clusters;
    }
    return true;
}

static uint8_t *result_room(struct trk_batch *batch, uint32_t index, uint64_t *used_bytes, size_t bytes)
{
    struct trk_batch_store *store = batch->store;
    if (bytes > store->output_bytes - *used_bytes)
        return trk_buffer_extend(&store->overflow_buffers[index], bytes);
    *used_bytes += bytes;
    return store->output + *used_bytes - bytes;
}

static bool run_event(struct trk_tpc_stream *lane, const struct trk_run_context *job, uint32_t index,
                      uint64_t *used_bytes, struct trk_error *error)
{
    struct trk_batch_event *event = &lane->batch->events[index];
    struct result_head head = {
        .result_header = {TRK_SECTION_RESULT, sizeof head.result, 1},
        .result = job->result,
        .counts_header = {TRK_SECTION_TPC_COUNTS, sizeof head.counts, 1},
        .rows_header = {TRK_SECTION_TPC_ROWS, sizeof head.row_clusters[0], TRK_TPC_ROWS},
        .clusters_header = {TRK_SECTION_TPC_CLUSTERS, sizeof(struct trk_tpc_cluster), 0},
    };
    struct trk_bytes body = {lane->batch->input + event->offset, event->bytes};
    if (!reconstruct(lane, job->model, body, &head, error))
        return false;

    uint64_t count = head.clusters_header.record_count;
    size_t bytes = offsetof(struct result_head, clusters_header) +
                   trk_section_bytes(sizeof(struct trk_tpc_cluster), count);
    uint8_t *result = result_room(lane->batch, index, used_bytes, bytes);
    if (!result)
        return trk_fail(error, "no memory for a result of %zu bytes", bytes);
    memset(result + bytes - TRK_WIRE_ALIGNMENT, 0, TRK_WIRE_ALIGNMENT); /* where there may be padding */
    memcpy(result, &head, sizeof head);
    event->status = head.result.status;
    event->cause = head.result.cause;
    event->products[0] = (struct trk_bytes){result, bytes};
    return count == 0 || lane->steps->publish(lane, (struct trk_tpc_cluster *)(result + sizeof head), error);
}

bool trk_tpc_run_batch(void *lane, const struct trk_run_context *job, struct trk_batch *batch,
                       struct trk_error *error)
{
    struct trk_tpc_stream *common = lane;
    common->batch = batch;
    common->work.model = job->loaded ? job->loaded : job->model;
    uint64_t used_bytes = 0;
    for (uint32_t i = 0; i < batch->event_count; i++)
        if (!run_event(common, job, i, &used_bytes, error))
            return false;
    return true;
}
