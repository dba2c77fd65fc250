/* Writes an event's products in wire layout, with hits and vertices under their published numbers. */
#pragma once

#include "reco/api/batch.h"
#include "reco/pixel/event/results.h"
#include "reco/pixel/event/tracks.h"

/* This thread's index and stride. Writing needs no barrier, so the threads may span blocks. */
struct trk_thread_range {
    uint32_t index, stride;
};

#define TRK_RANGE_FOR(threads, i, count)                                                                     \
    for (uint32_t i = (threads).index, i##_end = (count); (i) < i##_end; (i) += (threads).stride)

/* Writes a section's header at *cursor, moves that past the section, and returns where its records go. It
 * adds no padding. */
TRK_INLINE void *trk_open_section(struct trk_thread_range threads, uint8_t **cursor, uint32_t type,
                                  uint32_t record_bytes, uint32_t count)
{
    const struct trk_section_header section = {type, record_bytes, count};
    uint8_t *records = *cursor + sizeof section;
    if (threads.index == 0)
        *(struct trk_section_header *)*cursor = section;
    *cursor = records + record_bytes * count;
    return __builtin_assume_aligned(records, 8);
}

#define TRK_OPEN_SECTION(threads, cursor, section, record, count)                                            \
    ((struct record *)trk_open_section(threads, cursor, section, sizeof(struct record), count))

TRK_INLINE void trk_open_product(struct trk_thread_range threads, uint8_t **cursor,
                                 struct trk_result_record result)
{
    struct trk_result_record *record =
        TRK_OPEN_SECTION(threads, cursor, TRK_SECTION_RESULT, trk_result_record, 1);
    if (threads.index == 0)
        *record = result;
}

TRK_INLINE struct trk_track trk_published_track(const struct trk_event_view *view, uint32_t candidate)
{
    const uint32_t vertex_count = view->state->counts.vertices;
    struct trk_track track = view->candidates[candidate];
    TRK_FOR_HITS (i, 0, track.hit_count)
        track.hits[i] = trk_published_hit_number(view, track.hits[i]);
    if (vertex_count > 0) {
        const float z_cm = trk_z_at_beam(&track, &view->state->beam_fit);
        const uint32_t v = trk_nearest_vertex(view->vertices, vertex_count, z_cm);
        if (trk_square(z_cm - view->vertices[v].z_cm) <=
            trk_square(view->params->settings.vertices.max_track_sigmas) *
                (track.line_covariance[2] + trk_square(view->vertices[v].z_error_cm)))
            track.vertex = (int16_t)view->vertex_numbers[v];
    }
    return track;
}

TRK_INLINE void trk_write_track_hits(const struct trk_event_view *view, struct trk_thread_range threads,
                                     uint8_t **cursor)
{
    const uint32_t track_count = view->state->counts.tracks, track_hits = view->state->track_hits;
    struct trk_track_layers *layers =
        TRK_OPEN_SECTION(threads, cursor, TRK_SECTION_TRACK_LAYERS, trk_track_layers, track_count);
    struct trk_track_hit *listed =
        track_hits > 0 ? TRK_OPEN_SECTION(threads, cursor, TRK_SECTION_TRACK_HITS, trk_track_hit, track_hits)
                       : NULL;
    TRK_RANGE_FOR (threads, t, track_count) {
        const uint32_t c = view->order[t], count = view->claims[c].listed_hits, *hits = trk_hits_of(view, c);
        uint64_t bits = 0;
        TRK_FOR_LISTED_HITS (i, count)
            bits |= trk_layer_bit(view, hits[i]);
        layers[t].layers = bits;
        for (uint32_t i = 0; listed && i < count; i++) {
            const struct trk_track_hit record = {t, trk_published_hit_number(view, hits[i])};
            listed[view->list_starts[t] + i] = record;
        }
    }
}

TRK_INLINE struct trk_crossing_record trk_crossing_of(const struct trk_event_view *view)
{
    const float *spot_cm = view->params->conditions.beam.position_cm;
    const struct trk_crossing_record crossing = {(int32_t)view->state->trigger_plus_one - 1,
                                                 (int32_t)view->state->bunch_crossing_plus_one - 1,
                                                 {spot_cm[0], spot_cm[1], spot_cm[2]},
                                                 0,
                                                 view->state->beam_fit};
    return crossing;
}

/* `result` has the hashes. The error records come out in no order: trk_pixel_deliver sorts them. */
TRK_INLINE void trk_write_products(const struct trk_event_view *view, struct trk_thread_range threads,
                                   const struct trk_result_header *header, struct trk_result_record result,
                                   uint8_t *cursor)
{
    const struct trk_pixel_counts *n = &view->state->counts;
    result.status = header->status;
    result.cause = header->cause;
    trk_open_product(threads, &cursor, result);
    struct trk_pixel_counts *counts =
        TRK_OPEN_SECTION(threads, &cursor, TRK_SECTION_PIXEL_COUNTS, trk_pixel_counts, 1);
    if (threads.index == 0)
        *counts = *n;
    struct trk_track *tracks = TRK_OPEN_SECTION(threads, &cursor, TRK_SECTION_TRACKS, trk_track, n->tracks);
    TRK_RANGE_FOR (threads, i, n->tracks)
        tracks[i] = trk_published_track(view, view->order[i]);
    struct trk_vertex *vertices =
        TRK_OPEN_SECTION(threads, &cursor, TRK_SECTION_VERTICES, trk_vertex, n->vertices);
    TRK_RANGE_FOR (threads, v, n->vertices)
        vertices[view->vertex_numbers[v]] = view->vertices[v];
    trk_write_track_hits(view, threads, &cursor);
    struct trk_crossing_record *crossing =
        TRK_OPEN_SECTION(threads, &cursor, TRK_SECTION_CROSSING, trk_crossing_record, 1);
    if (threads.index == 0)
        *crossing = trk_crossing_of(view);

    if (header->product_bytes[TRK_PRODUCT_HITS] > 0) {
        const uint32_t hit_count = trk_published_hits(view, header);
        trk_open_product(threads, &cursor, result);
        struct trk_hit *hits = TRK_OPEN_SECTION(threads, &cursor, TRK_SECTION_HITS, trk_hit, hit_count);
        TRK_RANGE_FOR (threads, i, hit_count)
            hits[trk_hit_number(view, i)] = view->hits[i];
        if (view->state->has_source_numbers) {
            uint32_t *numbers = (uint32_t *)trk_open_section(threads, &cursor, TRK_SECTION_HIT_NUMBERS,
                                                             sizeof *numbers, hit_count);
            TRK_RANGE_FOR (threads, i,
                           hit_count + hit_count % 2) /* points are stored in their published order */
                numbers[i] = i < hit_count ? view->source_numbers[i] : 0;
            cursor += hit_count % 2 * sizeof *numbers;
        }
    }
    if (header->product_bytes[TRK_PRODUCT_ERRORS] > 0) {
        trk_open_product(threads, &cursor, result);
        struct trk_fed_error *errors =
            TRK_OPEN_SECTION(threads, &cursor, TRK_SECTION_FED_ERRORS, trk_fed_error, n->errors);
        TRK_RANGE_FOR (threads, i, n->errors)
            errors[i] = view->errors[i];
    }
}

TRK_BLOCK_INLINE void trk_add_monitor_counts(const struct trk_event_view *view,
                                             struct trk_thread_range threads,
                                             struct trk_pixel_monitor_counts *monitor_counts)
{
    const struct trk_event_state *state = view->state;
    TRK_RANGE_FOR (threads, m, view->params->conditions.module_count)
        trk_fetch_add(&monitor_counts->module_hits[m], view->module_hits[m]);
    TRK_RANGE_FOR (threads, type, TRK_FED_ERROR_TYPE_END)
        trk_add_if(state->errors_by_type[type] > 0, &monitor_counts->errors[type],
                   state->errors_by_type[type]);
}

/* On the host: hands the products at `bytes` to the event. */
void trk_pixel_deliver(const struct trk_result_header *header, uint8_t *bytes, struct trk_batch_event *event);
