/* The pixel pipeline's settings. settings.c describes each. */
#pragma once

#include "reco/api/settings.h"
#include "reco/pixel/detector/conditions.h"
#include "reco/pixel/detector/score_terms.h"

#define TRK_MAX_LAYER_PAIRS 512
#define TRK_MAX_MASKED_MODULES 4096
#define TRK_MAX_PAIRS_PER_LAYER 30
#define TRK_ANY_SIZE 1023 /* as a cut on cluster size, it passes all */

/* The highest value of each limit, and its default: workspaces are made for these. */
#define TRK_MAX_WORDS 1048576
#define TRK_MAX_HITS 262144
#define TRK_MAX_TRACKING_HITS 262144
#define TRK_MAX_NEIGHBOURS 4096
#define TRK_MAX_TRIPLET_CANDIDATES 2000000000
#define TRK_MAX_TRIPLETS 4194304
#define TRK_MAX_TRIPLETS_PER_HIT 1024
#define TRK_MAX_NTUPLETS 4194304
#define TRK_MAX_CANDIDATES 262144

struct trk_unpacking_settings {
    bool check_crc;
    bool drop_bad_rocs;
};

struct trk_charge_settings {
    float electrons_per_vcal;
    float offset_electrons;
    uint32_t cluster_cut_electrons;
};

struct trk_cluster_settings {
    float join_gaps_from_pixels;
    float max_healthy_gap_share;
    float barrel_active_share, disk_active_share;
};

struct trk_noise_settings {
    uint32_t min_hits;
    float min_excess;
};

struct trk_layer_pair {
    char inner[TRK_LAYER_NAME_BYTES], outer[TRK_LAYER_NAME_BYTES];
    float max_dphi_rad;
    float min_inner_z_cm, max_inner_z_cm;
    float max_dr_cm;
    uint32_t min_inner_size;
    uint32_t max_size_change;
    uint32_t max_size_error;
    uint32_t max_outer_size_deficit;
    bool starts_tracks;
};

struct trk_doublet_settings {
    float max_z0_cm;
    float min_pt_gev;
    uint32_t layer_pair_count;
    struct trk_layer_pair layer_pairs[TRK_MAX_LAYER_PAIRS];
};

struct trk_triplet_settings {
    float max_kink_barrel_rad, max_kink_disk_rad;
    float min_pt_gev;
    float max_tip_layer_1_cm, max_tip_cm;
    bool fishbone;
};

struct trk_fit_settings {
    float barrel_radiation_lengths, disk_radiation_lengths;
    float beam_pipe_radiation_lengths;
    float extra_error_x_cm, extra_error_y_cm;
    float extra_error_per_length;
    float hit_error_scale;
    float electrons_per_cm;
    float merging_pt_gev;
};

enum trk_following_mode {
    TRK_FOLLOWING_AUTO,
    TRK_FOLLOWING_ON,
    TRK_FOLLOWING_OFF,
};

struct trk_following_settings {
    uint32_t mode; /* enum trk_following_mode */
    float max_seed_score;
    float max_chi2;
    float seed_weights[TRK_TERM_COUNT];
};

struct trk_track_cuts {
    float min_pt_gev;
    float max_tip_cm;
    float max_zip_cm;
    float max_chi2_per_dof;
    float max_tight_score;
    float max_tight_tip_sigmas;
    uint32_t max_shared_hits;
    float weights[TRK_TERM_COUNT];
    uint32_t network_count; /* of its numbers; only three-hit tracks have one */
    struct trk_score_network network;
};

struct trk_vertex_settings {
    float min_pt_gev;
    float max_tip_sigmas;
    float min_separation;
    float max_error_cm;
    float max_track_sigmas;
    uint32_t min_tracks;
};

struct trk_pixel_limits {
    uint32_t words, hits, tracking_hits, neighbours, hit_triples, links, links_per_hit, ntuplets, candidates;
};

struct trk_pixel_settings {
    float field_tesla; /* NaN leaves it to the conditions */
    uint32_t beam_spot_count, masked_module_count;
    float beam_spot_cm[3];
    uint32_t masked_modules[TRK_MAX_MASKED_MODULES];
    uint32_t min_quality; /* counted from TRK_QUALITY_LOOSE */
    uint32_t min_hits;
    struct trk_unpacking_settings unpacking;
    struct trk_charge_settings layer_1, other_layers;
    struct trk_cluster_settings clusters;
    struct trk_noise_settings noise;
    struct trk_doublet_settings doublets;
    struct trk_triplet_settings triplets;
    struct trk_fit_settings fit;
    struct trk_following_settings following;
    struct trk_track_cuts three_hit_tracks, quadruplets;
    struct trk_vertex_settings vertices;
    struct trk_pixel_limits limits;
};

extern const struct trk_setting trk_pixel_setting_table[];

/* The checks that need no detector. */
bool trk_pixel_settings_check(const struct trk_pixel_settings *settings, struct trk_error *error);

/* The defaults of these two are for CMS Phase-1 alone. */
bool trk_has_default_network(const struct trk_track_cuts *cuts);
bool trk_has_default_layer_pairs(const struct trk_doublet_settings *settings);
