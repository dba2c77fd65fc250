#include "reco/tpc/stream.h"

#include <string.h>

#include "reco/base/exact_math.h"
#include "reco/tpc/input/sections.h"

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

/* Peaks depend on which pads are noisy, so a window longer than a fragment needs a pass of its own. */
static void find_noisy_pads_first(struct trk_tpc_stream *stream, uint32_t window_bins, uint32_t fragment_bins)
{
    for (uint32_t begin = 0; begin < window_bins; begin += fragment_bins) {
        uint32_t bins = trk_min_u32(fragment_bins, window_bins - begin);
        stream->steps->fill_map(stream, (struct trk_tpc_fragment){.mapped = {begin, begin + bins}});
        stream->steps->find_noisy_pads(stream, bins);
    }
}

static void find_in_fragments(struct trk_tpc_stream *stream, const struct trk_tpc_parameters *parameters)
{
    uint32_t frame_bins = stream->host_summary->counts.time_bins;
    uint32_t window_bins = trk_min_u32(parameters->cuts.noisy_window_bins, frame_bins);
    bool window_fits = window_bins <= parameters->fragment_bins;
    if (!window_fits)
        find_noisy_pads_first(stream, window_bins, parameters->fragment_bins);
    stream->view.tile_count = 0;
    struct trk_tpc_fragment fragment = {0};
    for (uint32_t begin = 0; fragment.mapped.end < frame_bins;
         begin += parameters->fragment_bins - 2 * TRK_TPC_REACH_BINS) {
        fragment = fragment_from(begin, parameters->fragment_bins, frame_bins);
        if (!may_have_digits(stream->host_summary, fragment.mapped))
            continue;
        fragment.first_tile = stream->view.tile_count;
        stream->view.tile_count += trk_tpc_tiles_in_row(fragment);
        stream->steps->fill_map(stream, fragment);
        if (begin == 0 && window_fits)
            stream->steps->find_noisy_pads(stream, window_bins);
        stream->steps->find_clusters(stream, fragment);
    }
}

static void refuse(struct trk_tpc_result_head *head, enum trk_status status, uint32_t cause)
{
    head->result.status = (uint16_t)status;
    head->result.cause = (uint16_t)cause;
}

/* Why the frame's pages are of a version that cannot be read, or 0. A few such pages among more that can be
 * read have only a damaged version byte. A missing channel map is always reported. */
static uint32_t unsupported_cause(const struct trk_tpc_summary *summary)
{
    uint32_t causes = summary->unsupported_causes;
    if (summary->unsupported_pages < summary->pages_with_samples)
        causes &= 1U << TRK_TPC_CAUSE_PAGE_VERSION_3 | 1U << TRK_TPC_CAUSE_PAGE_VERSION_4;
    return causes != 0 ? 31 - (uint32_t)__builtin_clz(causes) : 0;
}

static struct trk_tpc_counts counts_of(const struct trk_tpc_summary *summary, uint32_t sector)
{
    struct trk_tpc_counts counts = summary->counts;
    counts.sector = sector;
    if (unsupported_cause(summary) == 0)
        counts.broken_pages += summary->unsupported_pages;
    if (summary->counter_runs > summary->stream_orbits)
        counts.missing_pages += summary->counter_runs - summary->stream_orbits;
    for (uint32_t pad = 0; pad < TRK_TPC_PADS; pad++)
        counts.noisy_pads += summary->noisy[pad];
    return counts;
}

/* Empty pages do not count, since they would hide that nothing else could be read. */
static bool has_lost_all_pages(const struct trk_tpc_summary *summary)
{
    const struct trk_tpc_counts counts = counts_of(summary, 0);
    return summary->pages_with_samples == 0 &&
           counts.broken_pages + counts.stray_pages + counts.missing_pages + counts.lost_blocks > 0;
}

/* Finds the clusters and fills in the head. False if the back end has failed. */
static bool reconstruct(struct trk_tpc_stream *stream, const struct trk_tpc_parameters *parameters,
                        struct trk_bytes body, struct trk_tpc_result_head *head, struct trk_error *error)
{
    const struct trk_tpc_summary *summary = stream->host_summary;
    uint16_t cause = trk_tpc_list_chunks(&stream->view, stream->host_chunks, body);
    if (cause != 0) {
        refuse(head, cause == TRK_TPC_CAUSE_SECTIONS ? TRK_STATUS_OVER_LIMIT : TRK_STATUS_MALFORMED, cause);
        return true;
    }
    stream->steps->index_input(stream, body);
    if (!stream->steps->fetch_summary(stream, error))
        return false;
    if (unsupported_cause(summary) != 0) {
        refuse(head, TRK_STATUS_UNSUPPORTED, unsupported_cause(summary));
    } else if (has_lost_all_pages(summary)) {
        refuse(head, TRK_STATUS_MALFORMED, TRK_TPC_CAUSE_PAGES_LOST);
    } else {
        find_in_fragments(stream, parameters);
        if (!stream->steps->fetch_summary(stream, error))
            return false;
    }
    head->counts = counts_of(summary, stream->view.frame.sector);
    if (summary->counts.clusters > parameters->max_clusters) {
        refuse(head, TRK_STATUS_OVER_LIMIT, TRK_TPC_CAUSE_CLUSTERS);
    } else {
        memcpy(head->row_clusters, summary->row_clusters, sizeof head->row_clusters);
        head->clusters_header.record_count = summary->counts.clusters;
    }
    return true;
}

static bool run_event(struct trk_tpc_stream *stream, const struct trk_run_context *context, uint32_t index,
                      uint64_t *used_bytes, struct trk_error *error)
{
    const struct trk_batch_event *event = &stream->batch->events[index];
    struct trk_tpc_result_head head = {
        .result_header = {TRK_SECTION_RESULT, sizeof head.result, 1},
        .result = context->result,
        .counts_header = {TRK_SECTION_TPC_COUNTS, sizeof head.counts, 1},
        .rows_header = {TRK_SECTION_TPC_ROWS, sizeof head.row_clusters[0], TRK_TPC_ROWS},
        .clusters_header = {TRK_SECTION_TPC_CLUSTERS, sizeof(struct trk_tpc_cluster), 0},
    };
    struct trk_bytes body = {stream->batch->input + event->offset, event->bytes};
    if (!reconstruct(stream, context->parameters, body, &head, error))
        return false;

    uint64_t count = head.clusters_header.record_count;
    struct trk_tpc_cluster *clusters = trk_tpc_write_result(stream->batch, index, &head, used_bytes);
    if (!clusters)
        return trk_fail(error, "no memory for a result of %u clusters", head.counts.clusters);
    return count == 0 || stream->steps->write_clusters(stream, clusters, error);
}

bool trk_tpc_run_batch(void *opaque, const struct trk_run_context *context, struct trk_batch *batch,
                       struct trk_error *error)
{
    struct trk_tpc_stream *stream = opaque;
    stream->batch = batch;
    stream->view.parameters = context->loaded ? context->loaded : context->parameters;
    uint64_t used_bytes = 0;
    for (uint32_t i = 0; i < batch->event_count; i++)
        if (!run_event(stream, context, i, &used_bytes, error))
            return false;
    return true;
}
