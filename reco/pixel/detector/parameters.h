/* Conditions and settings, and the tables that follow from them. It holds no pointer, so one copy takes it to
 * the GPU. */
#pragma once

#include "reco/base/exact_math.h"
#include "reco/pixel/detector/conditions.h"
#include "reco/pixel/detector/digi_key.h"
#include "reco/pixel/detector/settings.h"

/* Hits are sorted into a grid. Each layer is cut into zr bins, along z in the barrel and along r in the
 * disks. Each zr bin is cut into phi bins. */
enum {
    TRK_ZR_BINS_PER_LAYER = 8,
    TRK_MAX_ZR_BINS = TRK_MAX_LAYERS * TRK_ZR_BINS_PER_LAYER,
    TRK_PHI_BINS = 256,
    TRK_MAX_GRID_BINS = TRK_MAX_ZR_BINS * TRK_PHI_BINS,
    TRK_PHI_UNITS = 65536, /* in a full turn */
    TRK_PHI_UNITS_PER_BIN = TRK_PHI_UNITS / TRK_PHI_BINS,
    TRK_MAX_SEARCHES = TRK_MAX_PAIRS_PER_LAYER * TRK_ZR_BINS_PER_LAYER,
};

#define TRK_PHI_UNITS_PER_RAD ((float)TRK_PHI_UNITS / (2 * TRK_PI))

struct trk_zr_bin_scale {
    float start_cm;
    float bins_per_cm;
};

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

/* The maximum of r_inner z_outer - r_outer z_inner, for these z and any radii within the bounds. */
TRK_INLINE float trk_max_rz_cross(struct trk_rz_bounds inner, struct trk_rz_bounds outer, float z_inner_cm,
                                  float z_outer_cm)
{
    return trk_max(inner.min_r_cm * z_outer_cm, inner.max_r_cm * z_outer_cm) -
           trk_min(outer.min_r_cm * z_inner_cm, outer.max_r_cm * z_inner_cm);
}

/* False only if no pair of hits within the bounds can pass the cuts on dr and z0. */
TRK_INLINE bool trk_bounds_may_pair(struct trk_rz_bounds inner, struct trk_rz_bounds outer, float max_z0_cm,
                                    float max_dr_cm)
{
    const float forwards =
        trk_max_rz_cross(inner, outer, inner.min_z_cm - max_z0_cm, outer.max_z_cm - max_z0_cm);
    const float backwards =
        trk_max_rz_cross(inner, outer, -inner.max_z_cm - max_z0_cm, -outer.min_z_cm - max_z0_cm);
    return (outer.max_r_cm > inner.min_r_cm) & (outer.min_r_cm - inner.max_r_cm <= max_dr_cm) &
           (forwards >= 0) & (backwards >= 0);
}

/* A zr bin in which a middle hit may have neighbours, which are the hits that it is tested against. */
struct trk_search {
    struct trk_rz_bounds bounds; /* of the zr bin's hits that the layer pair accepts */
    uint32_t first_bin;
    uint32_t pair;
    uint32_t max_dphi_units;
    float max_dr_cm;
};

/* The searches of one zr bin's middle hits: outwards, then inwards. Empty unless there are both. */
struct trk_search_list {
    uint32_t outer_count, count;
    struct trk_search searches[TRK_MAX_SEARCHES];
};

/* The settings that apply to one layer. */
struct trk_layer_cuts {
    float max_kink_rad;            /* of a triplet whose middle hit is here */
    float max_tip_cm;              /* of a triplet whose first hit is here */
    float inner_radiation_lengths; /* between the beam and a track's first hit, if that is here */
};

struct trk_pair_layers {
    uint32_t inner, outer;
};

struct trk_pixel_parameters {
    struct trk_pixel_settings settings; /* with the layer pairs that are really used */
    uint32_t zr_bins, grid_bins;
    float inverse_pt_per_curvature;   /* in cm per GeV, with the field's sign; 0 without a field */
    float bending_gev_per_cm;         /* pT over the least radius that the search allows for */
    float least_diameter_squared_cm2; /* of a doublet's circle through the beam */
    float size_per_slope;             /* the y size of a cluster in the innermost layer for dz/dr = 1 */
    float max_curvature_per_cm;       /* of a triplet */
    uint64_t innermost_layers;        /* a bit for the first barrel, or else for the first disk at each end */
    uint64_t starting_pairs[TRK_MAX_LAYERS]; /* for each inner layer, a bit for each outer one */
    struct trk_rz_bounds layer_bounds[TRK_MAX_LAYERS];
    struct trk_zr_bin_scale zr_bin_scales[TRK_MAX_LAYERS];
    struct trk_layer_cuts layer_cuts[TRK_MAX_LAYERS];
    struct trk_pair_layers pair_layers[TRK_MAX_LAYER_PAIRS];
    struct trk_doublet_cuts doublet_cuts[TRK_MAX_LAYER_PAIRS];
    uint32_t layer_module_counts[TRK_MAX_LAYERS];
    struct trk_key_layout key_layout; /* for events that come as digis */
    struct trk_conditions conditions; /* completed and overridden by the settings */
    struct trk_search_list search_lists[TRK_MAX_ZR_BINS];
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
