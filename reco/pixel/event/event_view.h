/* One event's working memory, as the stages see it on either back end.
 *
 * Hits, links, n-tuplets and candidates lie in the order in which threads happened to make them. No result
 * may depend on that order: ties are broken by a hit's published number. */
#ifndef RECO_PIXEL_EVENT_EVENT_VIEW_H
#define RECO_PIXEL_EVENT_EVENT_VIEW_H

#include "reco/base/block.h"
#include "reco/base/exact_math.h"
#include "reco/pixel/detector/parameters.h"
#include "trackd/pixel.h"

#define TRK_NONE UINT32_MAX

enum {
    TRK_HIT_INDEX_BITS = 24,
    TRK_HIT_INDEX_MASK = (1 << TRK_HIT_INDEX_BITS) - 1,
    TRK_SORT_BINS = 1024,
    TRK_BLOCK_COMPONENTS = 640, /* holds those of pile-up 200 */
};

/* What the search for doublets needs of a hit, in one load. */
struct trk_point {
    float r_cm, z_cm;
    int16_t phi_units;
    int16_t size_y;
    uint32_t ring_and_hit; /* the hit's index in the low bits */
} __attribute__((aligned(16)));

/* Two doublets that share their middle hit. */
struct trk_triplet {
    uint32_t hits[3];
    uint32_t next; /* with the same middle hit */
} __attribute__((aligned(16)));

struct trk_socket_flags {
    bool killed[2]; /* each doublet, by the fishbone */
    bool starts_tracks;
} __attribute__((aligned(4)));

/* What the fishbone needs. Link l has the doublets 2 l and 2 l + 1. */
struct trk_doublet {
    float inwards_cm[3];
    uint32_t next; /* with the same outer hit */
} __attribute__((aligned(16)));

struct trk_connect_doublets {
    struct trk_doublet halves[2];
};

struct trk_hit_triplets {
    uint32_t first_link;                   /* with this hit in the middle */
    uint32_t first_doublet, doublet_count; /* that end on it */
} __attribute__((aligned(16)));

struct trk_ntuplet {
    uint32_t hits[TRK_TRACK_MAX_HITS]; /* then TRK_NO_HIT */
} __attribute__((aligned(8)));

/* A candidate's place in the contest for hits. */
struct trk_hit_claim {
    uint32_t tie_break; /* a hash of its hit numbers */
    float score;        /* see score.h */
    uint8_t state;      /* enum trk_claim_state */
    uint8_t hit_count;
    uint16_t wanted_hits; /* a bit for each that it bid for in this round */
};

struct trk_sort_item {
    uint64_t key;
    uint32_t index;
    uint32_t bin;
};

/* A track as the vertex finder sees it. */
struct trk_vertex_track {
    float z_cm;
    float per_error_cm;
    float pt2_gev2;
    float density;
} __attribute__((aligned(16)));

/* A vertex in the making. */
struct trk_component {
    float z_cm;
    float tracks;
    float precision_per_cm2;
};

/* What the tracks add up for it in one pass, in signed fixed point. */
struct trk_component_sums {
    uint64_t tracks, precision, pull, loss, chi2, pt2;
    uint32_t own_tracks;
};

/* What a team updates most while it selects tracks: shared memory on the GPU. */
struct trk_block_memory {
    uint32_t entrants, bidders, items_to_sort;
    uint32_t sort_bins[TRK_SORT_BINS];
    struct trk_component_sums component_sums[TRK_BLOCK_COMPONENTS];
};

/* Zeroed before each run. A counter keeps rising past its capacity, so that the overflow can be seen. */
struct trk_event_state {
    struct trk_pixel_counts counts;
    uint64_t hit_triples;
    uint32_t errors_by_type[TRK_FED_ERROR_TYPE_END];
    uint32_t module_hits[TRK_MODULES];
    uint32_t module_first_hit[TRK_MODULES];    /* an index */
    uint32_t module_first_number[TRK_MODULES]; /* as published */
    uint32_t cell_ends[TRK_CELLS] __attribute__((aligned(16)));
};

/* At most the limits; less where the events of a batch share a workspace. */
struct trk_capacities {
    uint32_t hits, links, ntuplets, candidates;
};

struct trk_event_view {
    const struct trk_pixel_parameters *model;
    struct trk_event_state *state;
    struct trk_capacities capacities;
    struct trk_fed_error *errors; /* one for each word at most; NULL if they are only counted */

    struct trk_hit *hits;
    struct trk_point *points; /* by hit */
    struct trk_point *grid;   /* by cell */
    struct trk_hit_triplets *hit_links;
    uint64_t *best_bids;  /* by hit */
    uint32_t *hit_owners; /* the first accepted track to take each, or TRK_NONE */

    struct trk_triplet *links;
    struct trk_socket_flags *link_flags;
    struct trk_connect_doublets *link_doublets;
    struct trk_ntuplet *ntuplets;
    struct trk_track *candidates; /* with hit indices for numbers */
    struct trk_hit_claim *bids;
    uint32_t *entrants, *bidders; /* of a contest's round */

    struct trk_sort_item *unsorted, *binned;
    uint32_t *order;
    struct trk_vertex_track *vertex_tracks;
    struct trk_component *components, *next_components;
    struct trk_component_sums *component_sums;
    struct trk_vertex *vertices; /* by rising z */
    uint32_t *vertex_numbers;    /* as published */
    struct trk_block_memory *team;
};

TRK_INLINE uint32_t trk_point_hit(struct trk_point point)
{
    return point.ring_and_hit & TRK_HIT_INDEX_MASK;
}

TRK_INLINE uint32_t trk_point_ring(struct trk_point point)
{
    return point.ring_and_hit >> TRK_HIT_INDEX_BITS;
}

TRK_INLINE uint32_t trk_point_layer(struct trk_point point)
{
    return trk_point_ring(point) / TRK_RINGS_PER_LAYER;
}

TRK_INLINE uint32_t trk_hit_number(const struct trk_event_view *work, uint32_t hit)
{
    const uint32_t module = work->hits[hit].module;
    return work->state->module_first_number[module] + hit - work->state->module_first_hit[module];
}

/* The first limit or capacity that the event has passed, up to and including `last`; 0 if none. Each stage
 * starts only if none before it was passed, and so reads no counter that is still rising. */
TRK_INLINE uint16_t trk_limit_passed(const struct trk_event_view *work, enum trk_pixel_limit last)
{
    const struct trk_pixel_limits *limits = &work->model->settings.limits;
    const struct trk_pixel_counts *counts = &work->state->counts;
    if (counts->hits > work->capacities.hits)
        return TRK_LIMIT_HITS;
    if (last >= TRK_LIMIT_TRACKING_HITS && counts->hits > limits->tracking_hits)
        return TRK_LIMIT_TRACKING_HITS;
    if (last >= TRK_LIMIT_NEIGHBOURS && counts->most_neighbours > limits->neighbours)
        return TRK_LIMIT_NEIGHBOURS;
    if (last >= TRK_LIMIT_HIT_TRIPLES && work->state->hit_triples > limits->hit_triples)
        return TRK_LIMIT_HIT_TRIPLES;
    if (last >= TRK_LIMIT_LINKS && counts->links > work->capacities.links)
        return TRK_LIMIT_LINKS;
    if (last >= TRK_LIMIT_LINKS_PER_HIT && counts->most_links > limits->links_per_hit)
        return TRK_LIMIT_LINKS_PER_HIT;
    if (last >= TRK_LIMIT_NTUPLETS && counts->ntuplets > work->capacities.ntuplets)
        return TRK_LIMIT_NTUPLETS;
    if (last >= TRK_LIMIT_CANDIDATES && counts->candidates > work->capacities.candidates)
        return TRK_LIMIT_CANDIDATES;
    return 0;
}

#endif
