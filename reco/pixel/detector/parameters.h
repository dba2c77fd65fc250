/* Conditions and settings, and the tables that follow from them. It holds no pointer, so one copy takes it to
 * the GPU. */
#pragma once

#include "reco/base/exact_math.h"
#include "reco/pixel/detector/conditions.h"
#include "reco/pixel/detector/digi_key.h"
#include "reco/pixel/detector/settings.h"

/* Hits are sorted into a grid: by layer, then by column in phi, then by bin along the layer. "Along" is z in
 * a barrel and r on a disk, and "across" is the other of the two. Both are counted in whole units, which
 * divide the layer's bounds evenly. */
enum {
    TRK_PHI_UNITS = 65536, /* in a full turn */
    TRK_COLUMNS = 64,
    TRK_PHI_UNITS_PER_COLUMN = TRK_PHI_UNITS / TRK_COLUMNS,
    TRK_ALONG_BITS = 15,
    TRK_ACROSS_BITS = 7,
    TRK_MAX_BINS_PER_COLUMN = 128,
    TRK_COVERAGE_ROWS = 128, /* along a layer */
    TRK_COVERAGE_COLUMNS = 256,
    TRK_COVERAGE_CELLS = TRK_COVERAGE_ROWS * TRK_COVERAGE_COLUMNS,
    TRK_NOT_COVERED = UINT16_MAX,
    TRK_GRID_ALIGNMENT_BINS = 16, /* the grid begins with this many empty bins */
    TRK_MAX_GRID_BINS = TRK_GRID_ALIGNMENT_BINS + TRK_MAX_LAYERS * TRK_COLUMNS * TRK_MAX_BINS_PER_COLUMN,
};

#define TRK_PHI_UNITS_PER_RAD ((float)TRK_PHI_UNITS / (2 * TRK_PI))

struct trk_grid_axis {
    float start_cm, units_per_cm;
};

struct trk_layer_grid {
    struct trk_grid_axis along, across;
    float along_per_across; /* the ratio of their units_per_cm */
    uint32_t first_bin;
    uint32_t bin_shift; /* from units along the layer to bins */
    uint16_t first_column, is_barrel;
} __attribute__((aligned(16)));

/* One layer pair's cuts, in the units of the grid. */
struct trk_doublet_cuts {
    float min_inner_z_cm, max_inner_z_cm;
    float max_dr_cm;
    float max_dphi_units;
    float min_inner_size;
    float max_size_change;
    float max_size_error;
    float max_outer_size_deficit;
} __attribute__((aligned(16)));

struct trk_rz_bounds {
    float min_r_cm, max_r_cm, min_z_cm, max_z_cm;
} __attribute__((aligned(16)));

/* A layer pair as its middle hits see it: the other layer, in which they look for partners. */
struct trk_search {
    struct trk_layer_grid grid;
    struct trk_rz_bounds bounds; /* of the hits there that the pair accepts */
    struct trk_doublet_cuts cuts;
    /* Inwards, how far a triplet can curve away from a line in r-phi: see windows.h. */
    float tip_units_cm, bend_units_per_cm2;
};

/* The searches of one layer's middle hits: outwards, then inwards. Empty unless there are both. */
struct trk_search_list {
    uint32_t first, first_inwards, end;
};

/* The settings that apply to one layer. */
struct trk_layer_cuts {
    float max_kink_rad;      /* of a triplet whose middle hit is here */
    float max_tip_cm;        /* of a triplet whose first hit is here */
    float radiation_lengths; /* the mean over its modules */
    float tip_variances;     /* the most that tip^2 may be, for three hits from here to stand alone */
} __attribute__((aligned(16)));

struct trk_pair_layers {
    uint32_t inner, outer;
};

struct trk_pixel_parameters {
    struct trk_pixel_settings settings; /* with the layer pairs that are really used */
    uint32_t grid_bins;
    float inverse_pt_per_curvature;   /* in cm per GeV, with the field's sign; 0 without a field */
    float bending_gev_per_cm;         /* pT over the least radius that the search allows for */
    float least_diameter_squared_cm2; /* of a doublet's circle through the beam */
    float size_per_slope;             /* the y size of a cluster in the innermost layer for dz/dr = 1 */
    float merging_units_per_cm;       /* dphi/dr of a track at fit.merging_pt_gev; 0 without a field */
    float max_curvature_per_cm;       /* of a triplet */
    float beam_pipe_radius_cm, per_beam_length_cm;
    bool follows_tracks;
    uint64_t barrel_layers;    /* a bit for each */
    uint64_t middle_layers;    /* that have pairs on both sides */
    uint64_t innermost_layers; /* a bit for the first barrel, or else for the first disk at each end */
    uint64_t starting_pairs[TRK_MAX_LAYERS]; /* for each inner layer, a bit for each outer one */
    struct trk_rz_bounds layer_bounds[TRK_MAX_LAYERS];
    struct trk_rz_bounds layer_ends[TRK_MAX_LAYERS]; /* the same without their thickness */
    struct trk_layer_grid layer_grids[TRK_MAX_LAYERS];
    struct trk_layer_cuts layer_cuts[TRK_MAX_LAYERS];
    float
        hit_errors_cm[TRK_MAX_LAYERS]; /* the largest that the fit assumes for a cluster of several pixels */
    struct trk_pair_layers pair_layers[TRK_MAX_LAYER_PAIRS];
    struct trk_search_list search_lists[TRK_MAX_LAYERS];
    struct trk_search searches[2 * TRK_MAX_LAYER_PAIRS];
    uint32_t layer_module_counts[TRK_MAX_LAYERS];
    uint16_t coverage[TRK_MAX_LAYERS][TRK_COVERAGE_CELLS];     /* see coverage.h */
    uint32_t covered[TRK_MAX_LAYERS][TRK_COVERAGE_CELLS / 32]; /* the same in bits, which stay in the cache */
    struct trk_key_layout key_layout;                          /* for events that come as digis */
    struct trk_conditions conditions;                          /* completed and overridden by the settings */
};

/* The middle of a layer's bounds. */
TRK_INLINE float trk_layer_r_cm(const struct trk_pixel_parameters *params, uint32_t layer)
{
    return 0.5F * (params->layer_bounds[layer].min_r_cm + params->layer_bounds[layer].max_r_cm);
}

TRK_INLINE float trk_layer_z_cm(const struct trk_pixel_parameters *params, uint32_t layer)
{
    return 0.5F * (params->layer_bounds[layer].min_z_cm + params->layer_bounds[layer].max_z_cm);
}

/* Fills in the tables from the conditions and settings. The other members must be zero. Fails if the settings
 * do not fit the detector. */
bool trk_pixel_parameters_derive(struct trk_pixel_parameters *params, struct trk_error *error);
