/* One event's working memory, as the stages see it on either back end.
 *
 * Hits, triplets, n-tuplets and candidates lie in the order in which threads happened to make them. No result
 * may depend on that order, so ties are broken by a hit's published number. The published counts and the
 * settings keys call triplets "links", and triplet candidates "hit_triples". */
#pragma once

#include "reco/base/block.h"
#include "reco/base/exact_math.h"
#include "reco/pixel/detector/parameters.h"
#include "reco/pixel/event/circle.h"
#include "trackd/pixel.h"

#define TRK_NONE UINT32_MAX

enum {
    TRK_HIT_INDEX_BITS = 22,
    TRK_HIT_INDEX_MASK = (1 << TRK_HIT_INDEX_BITS) - 1,
    TRK_SORT_BINS = 1024,
    TRK_DENSITY_BINS = 4096,
    TRK_MAX_VERTICES = 896, /* of more peaks in the track density, only the highest seed vertices */
    TRK_BEAM_SUMS = 5,
};

/* What the search for doublets needs of a hit, in one load. */
struct trk_space_point {
    float r_cm, z_cm;
    int16_t phi_units;
    int16_t size_y;
    uint32_t layer_and_hit; /* the hit's index in the low bits */
} __attribute__((aligned(16)));

/* The units across the layer that a column's hits span. The lowest counts down from the top, so that both
 * fields start as zeros and only rise. */
struct trk_column_extent {
    uint32_t highest, inverted_lowest;
} __attribute__((aligned(8)));

/* Two doublets that share their middle hit. */
struct trk_triplet {
    uint32_t hits[3];
    uint32_t next : 31; /* in its middle hit's list */
    uint32_t starts_tracks : 1;
} __attribute__((aligned(16)));

/* A list of the triplets that have this hit in the middle, and that may continue a chain. */
struct trk_hit_triplets {
    uint32_t first; /* a triplet's index plus 1, or 0 at the end */
    uint32_t count;
} __attribute__((aligned(8)));

#define TRK_MAX_SEED_HITS 4
#define TRK_MAX_LATER_HOLDERS 3

struct trk_seed {
    uint32_t hits[TRK_MAX_SEED_HITS];
    uint64_t claim; /* UINT64_MAX for none, which is what two TRK_NO_HIT leave here */
};

struct trk_ntuplet {
    union {
        uint32_t hits[TRK_TRACK_MAX_HITS]; /* then TRK_NO_HIT */
        struct trk_seed seed;              /* with track following, once it is fitted */
    };
};

/* All hits of a followed track, inside out. */
struct trk_hit_list {
    uint32_t hits[TRK_MAX_LISTED_HITS];
};

enum trk_claim_state {
    TRK_CLAIM_WAITING,    /* undecided */
    TRK_CLAIM_ONLY_LOOSE, /* undecided, and it cannot be tight */
    TRK_CLAIM_DUPLICATE,
    TRK_CLAIM_ACCEPTED,
};

/* A candidate's state in ambiguity resolution. */
struct trk_hit_claim {
    uint32_t tie_break;   /* a hash of its hit numbers */
    float score;          /* see score.h */
    uint32_t merged_hits; /* a bit for each listed hit that other tracks may have too */
    uint8_t state;        /* enum trk_claim_state */
    uint8_t hit_count;    /* fitted hits: one in each layer */
    uint8_t listed_hits;  /* those and the overlap hits */
    uint8_t shared_hits;  /* that better tracks hold, other than the merged ones */
} __attribute__((aligned(16)));

/* The accepted tracks that have a hit, after the first. */
struct trk_later_holders {
    uint32_t candidates[TRK_MAX_LATER_HOLDERS];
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
    float stray_factor; /* how much likelier than a clean track it is to belong to no vertex */
    struct trk_xy direction;
    float tip_cm, tip_variance_cm2;
    float cot_theta;
    float beam_weight;
    float stray_per_cm;
} __attribute__((aligned(16)));

/* A vertex during the fit. `tracks` is the sum of its tracks' shares, and `weight` of their weights in z. */
struct trk_proto_vertex {
    float z_cm;
    float tracks;
    float weight;
};

/* A proto-vertex's sums over its tracks in one pass, in signed fixed point. */
struct trk_proto_sums {
    uint32_t tracks, weight, pull, loss;
};

/* Sums over the tracks that belong mostly to one vertex. */
struct trk_vertex_sums {
    uint64_t pt2;
    uint32_t tracks, chi2;
};

struct trk_mixture_memory {
    struct trk_proto_sums sums[TRK_MAX_VERTICES];
    union {
        struct trk_proto_vertex next[TRK_MAX_VERTICES];
        struct trk_vertex_sums own[TRK_MAX_VERTICES]; /* in the last pass */
    };
};

/* The data that selection updates most often. On the GPU it is in shared memory. */
struct trk_block_memory {
    uint32_t undecided, claimants, items_to_sort, vertex_tracks;
    uint32_t beam_sums[TRK_BEAM_SUMS];
    struct trk_proto_vertex protos[TRK_MAX_VERTICES];
    union {
        uint32_t sort_bins[TRK_SORT_BINS];
        uint32_t density[TRK_DENSITY_BINS];
        struct trk_mixture_memory mixture;
    } __attribute__((aligned(16)));
};

/* Zeroed before each run. A counter keeps rising past its capacity, so that the overflow can be seen. */
struct trk_event_state {
    struct trk_pixel_counts counts;
    uint64_t triplet_candidates;
    uint32_t trigger_plus_one, bunch_crossing_plus_one; /* 0 without a FED header */
    struct trk_beam_fit_record beam_fit;
    /* Unless over the limit, the first two kinds are stored in this order, and the third from the far end. */
    uint32_t four_hit_ntuplets, three_hit_ntuplets, longest_ntuplets;
    uint32_t seeds, first_round_seeds, track_hits;
    uint32_t loose_candidates; /* counts.candidates includes these until the event is finalized */
    uint32_t errors_by_type[TRK_FED_ERROR_TYPE_END];
    uint32_t noisy_hits;     /* among counts.hits, but not in the grid */
    bool has_source_numbers; /* the hits came as space points */
};

/* The room for one event: the limits, or less when the events of a batch share a workspace. */
struct trk_capacities {
    uint32_t hits, triplets, ntuplets, candidates;
};

struct trk_event_view {
    const struct trk_pixel_parameters *params;
    struct trk_event_state *state;
    struct trk_capacities capacities;
    struct trk_fed_error *errors; /* one for each word at most; NULL if they are only counted */

    /* Zeroed before each run. They lie end to end, and their lengths follow the detector. */
    uint32_t *bin_ends;
    struct trk_column_extent *column_extents;
    uint32_t *module_hits;
    uint32_t *module_first_hit;    /* an index */
    uint32_t *module_first_number; /* as published */
    uint32_t *noisy_modules;       /* a bit for each */
    uint32_t table_words;          /* of all these together */

    struct trk_hit *hits;
    uint32_t *source_numbers;             /* by hit */
    struct trk_space_point *space_points; /* by hit */
    struct trk_space_point *grid;         /* by bin */
    uint32_t *grid_keys;                  /* likewise; see grid.h */
    struct trk_hit_triplets *hit_triplets;
    uint64_t *best_claims;  /* by hit */
    uint32_t *track_of_hit; /* who holds each, or TRK_NONE; see ambiguity.h */
    struct trk_later_holders *later_holders;

    struct trk_triplet *triplets;
    struct trk_ntuplet *ntuplets;
    struct trk_track *candidates;   /* with hit indices for numbers */
    struct trk_hit_list *hit_lists; /* by candidate, with track following */
    struct trk_hit_claim *claims;
    float (*terms)[TRK_TERM_COUNT];  /* by candidate; NULL unless `trackctl tune` asks for them */
    uint32_t *undecided, *claimants; /* in a round of ambiguity resolution */

    struct trk_sort_item *unsorted, *binned;
    uint32_t *order;
    uint32_t *list_starts; /* of each published track in TRACK_HITS */
    struct trk_vertex_track *vertex_tracks;
    struct trk_vertex *vertices; /* by rising z */
    uint32_t *vertex_numbers;    /* as published */
    struct trk_block_memory *block;
};

TRK_INLINE uint32_t trk_hit_of(struct trk_space_point point)
{
    return point.layer_and_hit & TRK_HIT_INDEX_MASK;
}

TRK_INLINE uint32_t trk_layer_of(struct trk_space_point point)
{
    return point.layer_and_hit >> TRK_HIT_INDEX_BITS;
}

TRK_INLINE uint32_t trk_hit_number(const struct trk_event_view *view, uint32_t hit)
{
    const uint32_t module = view->hits[hit].module;
    return view->module_first_number[module] + hit - view->module_first_hit[module];
}

/* What a track's list of hits calls the hit. */
TRK_INLINE uint32_t trk_published_hit_number(const struct trk_event_view *view, uint32_t hit)
{
    return view->state->has_source_numbers ? view->source_numbers[hit] : trk_hit_number(view, hit);
}

TRK_INLINE bool trk_module_is_noisy(const struct trk_event_view *view, uint32_t module)
{
    return view->noisy_modules[module / 32] >> module % 32 & 1U;
}

/* The hits in the grid. */
TRK_INLINE uint32_t trk_tracked_hits(const struct trk_event_view *view)
{
    return view->state->counts.hits - view->state->noisy_hits;
}

TRK_BLOCK_INLINE void trk_record_error(const struct trk_event_view *view, uint32_t fed_id, uint32_t type,
                                       uint64_t word, uint32_t det_id)
{
    const uint32_t place = trk_fetch_add(&view->state->counts.errors, 1);
    trk_fetch_add(&view->state->errors_by_type[type], 1);
    if (view->errors) {
        const struct trk_fed_error error = {word, det_id, (uint16_t)fed_id, (uint16_t)type};
        view->errors[place] = error;
    }
}

/* For the types that name no FED. */
TRK_BLOCK_INLINE void trk_record_module_error(const struct trk_event_view *view, uint32_t type,
                                              uint32_t module, uint32_t detail)
{
    const struct trk_conditions *conditions = &view->params->conditions;
    trk_record_error(view, 0, type, (uint64_t)module << 32 | detail,
                     module < conditions->module_count ? conditions->modules[module].det_id : TRK_NO_DET_ID);
}

/* Returns the first limit or capacity that the event exceeds, checking up to `last`; 0 if none. A stage
 * checks only the limits of earlier stages, whose counters are final. */
TRK_INLINE uint16_t trk_limit_passed(const struct trk_event_view *view, enum trk_pixel_limit last)
{
    const struct trk_pixel_limits *limits = &view->params->settings.limits;
    const struct trk_pixel_counts *counts = &view->state->counts;
    if (counts->hits > view->capacities.hits)
        return TRK_LIMIT_HITS;
    if (last >= TRK_LIMIT_TRACKING_HITS && trk_tracked_hits(view) > limits->tracking_hits)
        return TRK_LIMIT_TRACKING_HITS;
    if (last >= TRK_LIMIT_NEIGHBOURS && counts->most_neighbours > limits->neighbours)
        return TRK_LIMIT_NEIGHBOURS;
    if (last >= TRK_LIMIT_HIT_TRIPLES && view->state->triplet_candidates > limits->hit_triples)
        return TRK_LIMIT_HIT_TRIPLES;
    if (last >= TRK_LIMIT_LINKS && counts->links > view->capacities.triplets)
        return TRK_LIMIT_LINKS;
    if (last >= TRK_LIMIT_LINKS_PER_HIT && counts->most_links > limits->links_per_hit)
        return TRK_LIMIT_LINKS_PER_HIT;
    if (last >= TRK_LIMIT_NTUPLETS && counts->ntuplets > view->capacities.ntuplets)
        return TRK_LIMIT_NTUPLETS;
    if (last >= TRK_LIMIT_CANDIDATES &&
        (trk_max_u32(counts->candidates, view->state->seeds) > view->capacities.candidates ||
         counts->candidates - view->state->loose_candidates > limits->candidates))
        return TRK_LIMIT_CANDIDATES;
    return 0;
}
