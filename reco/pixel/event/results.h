/* An event's final status and counts, and the sizes of its products. */
#pragma once

#include "reco/pixel/event/event_view.h"
#include "reco/pixel/event/input_index.h"

/* Sums over a batch for monitoring, which must work even if hits and errors are not published. */
struct trk_pixel_monitor_counts {
    uint32_t errors[TRK_FED_ERROR_TYPE_END]; /* by type */
    uint32_t module_hits[TRK_MAX_MODULES];   /* last, so that only the detector's own need be copied */
};

enum trk_pixel_product {
    TRK_PRODUCT_TRACKS,
    TRK_PRODUCT_HITS,
    TRK_PRODUCT_ERRORS,
    TRK_PIXEL_PRODUCTS,
};

enum {
    TRK_SECTION_HEAD_BYTES = sizeof(struct trk_section_header),
    /* A product's RESULT section, and the header of the section after it. */
    TRK_PRODUCT_HEAD_BYTES = 2 * TRK_SECTION_HEAD_BYTES + sizeof(struct trk_result_record),
    TRK_EMPTY_TRACKS_BYTES = TRK_PRODUCT_HEAD_BYTES + sizeof(struct trk_pixel_counts) +
                             sizeof(struct trk_crossing_record) + 4 * TRK_SECTION_HEAD_BYTES,
};

/* An event's status and the sizes of its products, which are stored back to back. */
struct trk_result_header {
    uint16_t status, cause;
    uint32_t product_bytes[TRK_PIXEL_PRODUCTS];
};

TRK_INLINE uint32_t trk_result_header_bytes(const struct trk_result_header *header)
{
    return header->product_bytes[0] + header->product_bytes[1] + header->product_bytes[2];
}

/* The count to publish. Past a limit the real count depends on thread timing, so the exceeded one reads limit
 * + 1 and those of later stages read 0. */
TRK_INLINE uint32_t trk_settled_count(uint64_t count, uint32_t limit, uint16_t stage, uint16_t passed)
{
    if (passed == 0 || stage < passed)
        return (uint32_t)count;
    return stage == passed ? limit + 1 : 0;
}

TRK_INLINE uint32_t trk_published_hits(const struct trk_event_view *view,
                                       const struct trk_result_header *header)
{
    return header->cause == TRK_LIMIT_HITS ? 0 : view->state->counts.hits;
}

/* Of the section HIT_NUMBERS, with its padding; 0 if the event has none. */
TRK_INLINE uint32_t trk_hit_numbers_bytes(const struct trk_event_view *view, uint32_t hits)
{
    return view->state->has_source_numbers
               ? TRK_SECTION_HEAD_BYTES + (hits + hits % 2) * (uint32_t)sizeof(uint32_t)
               : 0;
}

/* One thread calls this after the last stage. `products` has a bit for each wanted product. */
TRK_INLINE struct trk_result_header trk_finalize(const struct trk_event_view *view,
                                                 const struct trk_event_input *input, uint32_t products)
{
    const struct trk_pixel_limits *limits = &view->params->settings.limits;
    const uint16_t passed = trk_limit_passed(view, TRK_LIMIT_CANDIDATES);
    struct trk_pixel_counts *n = &view->state->counts;
    n->words = input->words;
    n->ignored_fragments = input->ignored_fragments;
    n->hits = trk_settled_count(n->hits, limits->hits, TRK_LIMIT_HITS, passed);
    n->most_neighbours =
        trk_settled_count(n->most_neighbours, limits->neighbours, TRK_LIMIT_NEIGHBOURS, passed);
    n->hit_triples = trk_settled_count(view->state->triplet_candidates, limits->hit_triples,
                                       TRK_LIMIT_HIT_TRIPLES, passed);
    n->links = trk_settled_count(n->links, limits->links, TRK_LIMIT_LINKS, passed);
    n->most_links = trk_settled_count(n->most_links, limits->links_per_hit, TRK_LIMIT_LINKS_PER_HIT, passed);
    n->ntuplets = trk_settled_count(n->ntuplets, limits->ntuplets, TRK_LIMIT_NTUPLETS, passed);
    n->candidates = trk_settled_count(n->candidates - view->state->loose_candidates, limits->candidates,
                                      TRK_LIMIT_CANDIDATES, passed);

    struct trk_result_header header = {input->status, input->cause, {0, 0, 0}};
    if (passed) {
        header.status = TRK_STATUS_OVER_LIMIT;
        header.cause = passed;
    }
    header.product_bytes[TRK_PRODUCT_TRACKS] =
        TRK_EMPTY_TRACKS_BYTES + n->tracks * (sizeof(struct trk_track) + sizeof(struct trk_track_layers)) +
        n->vertices * sizeof(struct trk_vertex);
    if (view->state->track_hits > 0)
        header.product_bytes[TRK_PRODUCT_TRACKS] +=
            TRK_SECTION_HEAD_BYTES + view->state->track_hits * sizeof(struct trk_track_hit);
    if (products >> TRK_PRODUCT_HITS & 1U)
        header.product_bytes[TRK_PRODUCT_HITS] =
            TRK_PRODUCT_HEAD_BYTES + trk_published_hits(view, &header) * sizeof(struct trk_hit) +
            trk_hit_numbers_bytes(view, trk_published_hits(view, &header));
    if (products >> TRK_PRODUCT_ERRORS & 1U)
        header.product_bytes[TRK_PRODUCT_ERRORS] =
            TRK_PRODUCT_HEAD_BYTES + n->errors * sizeof(struct trk_fed_error);
    return header;
}
