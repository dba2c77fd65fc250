/* Gives an event its status, and writes its results in wire layout. */
#ifndef RECO_PIXEL_OUTPUT_PRODUCTS_H
#define RECO_PIXEL_OUTPUT_PRODUCTS_H

#include "reco/api/batch.h"
#include "reco/pixel/event/results.h"
#include "reco/pixel/event/tracks.h"

/* One of the threads that write an event. They never wait for each other, so they may be of several teams. */
struct trk_thread_range {
    uint32_t rank, among;
};

#define TRK_RANGE_FOR(scribe, index, count)                                                                  \
    for (uint32_t index = (scribe).rank, index##_end = (count); (index) < index##_end;                       \
         (index) += (scribe).among)

/* Writes a section's header at *cursor, moves that past the section, and returns where its records go. Every
 * record here is a multiple of 8 bytes, so there is no padding. */
TRK_INLINE void *trk_open_section(struct trk_thread_range scribe, uint8_t **cursor, uint32_t type,
                                  uint32_t record_bytes, uint32_t count)
{
    const struct trk_section_header header = {type, record_bytes, count};
    uint8_t *records = *cursor + sizeof header;
    if (scribe.rank == 0)
        *(struct trk_section_header *)*cursor = header;
    *cursor = records + record_bytes * count;
    return __builtin_assume_aligned(records, 8);
}

#define TRK_OPEN_SECTION(scribe, cursor, section, record, count)                                             \
    ((struct record *)trk_open_section(scribe, cursor, section, sizeof(struct record), count))

TRK_INLINE void trk_open_product(struct trk_thread_range scribe, uint8_t **cursor,
                                 struct trk_result_record result)
{
    struct trk_result_record *record =
        TRK_OPEN_SECTION(scribe, cursor, TRK_SECTION_RESULT, trk_result_record, 1);
    if (scribe.rank == 0)
        *record = result;
}

TRK_INLINE struct trk_track trk_published_track(const struct trk_event_view *work, uint32_t candidate)
{
    const uint32_t vertex_count = work->state->counts.vertices;
    struct trk_track track = work->candidates[candidate];
    TRK_FOR_HITS (i, 0, track.hit_count)
        track.hits[i] = trk_hit_number(work, track.hits[i]);
    if (vertex_count > 0) {
        const uint32_t v = trk_nearest_vertex(work->vertices, vertex_count, track.zip_cm);
        if (trk_square(track.zip_cm - work->vertices[v].z_cm) <=
            trk_square(work->model->settings.vertices.max_track_sigmas) *
                (track.line_covariance[2] + trk_square(work->vertices[v].z_error_cm)))
            track.vertex = (int16_t)work->vertex_numbers[v];
    }
    return track;
}

/* `result` has the hashes. The error records come out in no order: trk_pixel_deliver sorts them. */
TRK_INLINE void trk_write_products(const struct trk_event_view *work, struct trk_thread_range scribe,
                                   const struct trk_result_header *outcome, struct trk_result_record result,
                                   uint8_t *cursor)
{
    const struct trk_pixel_counts *n = &work->state->counts;
    result.status = outcome->status;
    result.cause = outcome->cause;
    trk_open_product(scribe, &cursor, result);
    struct trk_pixel_counts *counts =
        TRK_OPEN_SECTION(scribe, &cursor, TRK_SECTION_PIXEL_COUNTS, trk_pixel_counts, 1);
    if (scribe.rank == 0)
        *counts = *n;
    struct trk_track *tracks = TRK_OPEN_SECTION(scribe, &cursor, TRK_SECTION_TRACKS, trk_track, n->tracks);
    TRK_RANGE_FOR (scribe, i, n->tracks)
        tracks[i] = trk_published_track(work, work->order[i]);
    struct trk_vertex *vertices =
        TRK_OPEN_SECTION(scribe, &cursor, TRK_SECTION_VERTICES, trk_vertex, n->vertices);
    TRK_RANGE_FOR (scribe, v, n->vertices)
        vertices[work->vertex_numbers[v]] = work->vertices[v];

    if (outcome->product_bytes[TRK_PRODUCT_HITS] > 0) {
        const uint32_t hit_count = trk_published_hits(work, outcome);
        trk_open_product(scribe, &cursor, result);
        struct trk_hit *hits = TRK_OPEN_SECTION(scribe, &cursor, TRK_SECTION_HITS, trk_hit, hit_count);
        TRK_RANGE_FOR (scribe, i, hit_count)
            hits[trk_hit_number(work, i)] = work->hits[i];
    }
    if (outcome->product_bytes[TRK_PRODUCT_ERRORS] > 0) {
        trk_open_product(scribe, &cursor, result);
        struct trk_fed_error *errors =
            TRK_OPEN_SECTION(scribe, &cursor, TRK_SECTION_FED_ERRORS, trk_fed_error, n->errors);
        TRK_RANGE_FOR (scribe, i, n->errors)
            errors[i] = work->errors[i];
    }
}

TRK_BLOCK_INLINE void trk_add_monitor_counts(const struct trk_event_view *work,
                                             struct trk_thread_range scribe,
                                             struct trk_pixel_monitor_counts *monitor_counts)
{
    const struct trk_event_state *state = work->state;
    TRK_RANGE_FOR (scribe, m, TRK_MODULES)
        trk_fetch_add(&monitor_counts->module_hits[m], state->module_hits[m]);
    TRK_RANGE_FOR (scribe, type, TRK_FED_ERROR_TYPE_END)
        trk_add_if(state->errors_by_type[type] > 0, &monitor_counts->errors[type],
                   state->errors_by_type[type]);
}

/* On the host: hands the products at `bytes` to the event. */
void trk_pixel_deliver(const struct trk_result_header *outcome, uint8_t *bytes,
                       struct trk_batch_event *event);

#endif
