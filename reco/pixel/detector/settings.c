#include "reco/pixel/detector/settings.h"

#include <strings.h>

#include "reco/api/selection.h"

#define TEXT_OF(number) #number
#define ROW(name, kind, owner, field, text, least, most, description)                                        \
    {                                                                                                        \
        .key = (name), .type = TRK_SETTING_##kind, .offset = offsetof(struct owner, field),                  \
        .default_text = (text), .min = (least), .max = (most), .help = (description)                         \
    }
#define CHOICE(name, owner, field, text, names, description)                                                 \
    {                                                                                                        \
        .key = (name), .type = TRK_SETTING_CHOICE, .offset = offsetof(struct owner, field),                  \
        .default_text = (text), .choices = (names), .help = (description)                                    \
    }
#define GROUP(name, field, table, description)                                                               \
    {                                                                                                        \
        .key = (name), .type = TRK_SETTING_GROUP, .offset = offsetof(struct trk_pixel_settings, field),      \
        .members = (table), .help = (description)                                                            \
    }
#define LIMIT(name, field, most, description)                                                                \
    ROW(name, U32, trk_pixel_limits, field, TEXT_OF(most), 0, most, description)

/* inner, outer, dphi, z from and to, dr; least size, its change and error, outer deficit; starts tracks */
#define BOTH_ENDS(inner_p, inner_n, outer_p, outer_n, dphi, min_z, max_z, ...)                               \
    {inner_p, outer_p, dphi, min_z, max_z, __VA_ARGS__},                                                     \
    {                                                                                                        \
        inner_n, outer_n, dphi, -(max_z), -(min_z), __VA_ARGS__                                              \
    }
static const struct trk_layer_pair default_pairs[] = {
    {"B1", "B2", 0.055F, -20, 20, 20, 0, TRK_ANY_SIZE, 26, 14, true},
    {"B1", "B3", 0.055F, -20, 20, 20, 0, TRK_ANY_SIZE, 20, 8, true},
    {"B2", "B3", 0.055F, -22, 22, 20, 0, TRK_ANY_SIZE, 20, 10, true},
    {"B2", "B4", 0.062F, -22, 22, 20, 0, TRK_ANY_SIZE, 18, 6, true},
    {"B3", "B4", 0.07F, -24, 24, 20, 0, TRK_ANY_SIZE, 20, 10, false},
    BOTH_ENDS("B1", "B1", "D1+", "D1-", 0.07F, 0, 30, 11, 0, TRK_ANY_SIZE, 26, TRK_ANY_SIZE, true),
    BOTH_ENDS("B1", "B1", "D2+", "D2-", 0.05F, 0, 30, 9, 0, TRK_ANY_SIZE, 20, TRK_ANY_SIZE, true),
    BOTH_ENDS("B2", "B2", "D1+", "D1-", 0.07F, 5, 30, 10, 0, TRK_ANY_SIZE, 20, TRK_ANY_SIZE, true),
    BOTH_ENDS("B2", "B2", "D2+", "D2-", 0.05F, 12, 30, 8, 0, TRK_ANY_SIZE, 20, TRK_ANY_SIZE, true),
    BOTH_ENDS("B3", "B3", "D1+", "D1-", 0.06F, 15, 30, 6, 0, TRK_ANY_SIZE, 20, TRK_ANY_SIZE, false),
    BOTH_ENDS("D1+", "D1-", "D2+", "D2-", 0.05F, -70, 70, 5, 0, TRK_ANY_SIZE, TRK_ANY_SIZE, TRK_ANY_SIZE,
              true),
    BOTH_ENDS("D1+", "D1-", "D3+", "D3-", 0.05F, -70, 70, 9, 0, TRK_ANY_SIZE, TRK_ANY_SIZE, TRK_ANY_SIZE,
              true),
    BOTH_ENDS("D2+", "D2-", "D3+", "D3-", 0.05F, -70, 70, 5, 0, TRK_ANY_SIZE, TRK_ANY_SIZE, TRK_ANY_SIZE,
              false),
};

static bool check_pair(const void *value, struct trk_error *error)
{
    const struct trk_layer_pair *pair = value;
    if (pair->min_inner_z_cm > pair->max_inner_z_cm)
        return trk_fail(error, "min_inner_z_cm is above max_inner_z_cm");
    return true;
}

static bool check_doublets(const void *value, struct trk_error *error)
{
    const struct trk_doublet_settings *doublets = value;
    for (const struct trk_layer_pair *pair = doublets->layer_pairs;
         pair < doublets->layer_pairs + doublets->layer_pair_count; pair++) {
        if (!check_pair(pair, error))
            return false;
        for (const struct trk_layer_pair *earlier = doublets->layer_pairs; earlier < pair; earlier++)
            if (strcasecmp(earlier->inner, pair->inner) == 0 && strcasecmp(earlier->outer, pair->outer) == 0)
                return trk_fail(error, "the layer pair %s, %s is there twice", pair->inner, pair->outer);
    }
    return true;
}

bool trk_pixel_settings_check(const struct trk_pixel_settings *settings, struct trk_error *error)
{
    return check_doublets(&settings->doublets, error);
}

static const struct trk_setting unpacking[] = {
    ROW("check_crc", BOOL, trk_unpacking_settings, check_crc, "false", 0, 0,
        "Drop a fragment whose CRC is wrong, with error 39. Simulated data often has none."),
    ROW("drop_bad_rocs", BOOL, trk_unpacking_settings, drop_bad_rocs, "true", 0, 0,
        "Drop the pixels of chips that the cabling map flags as bad."),
    {0},
};

#define CHARGE_TABLE(gain, offset, cut)                                                                      \
    {                                                                                                        \
        ROW("electrons_per_vcal", FLOAT, trk_charge_settings, electrons_per_vcal, gain, 0.001, 1000,         \
            "Electrons for each unit of the gain table; 1 if that yields electrons."),                       \
            ROW("offset_electrons", FLOAT, trk_charge_settings, offset_electrons, offset, -10000, 10000,     \
                "Added to each pixel's charge."),                                                            \
            ROW("cluster_cut_electrons", U32, trk_charge_settings, cluster_cut_electrons, cut, 0, 1000000,   \
                "A cluster with at least this charge is a hit."),                                            \
            {0},                                                                                             \
    }
static const struct trk_setting layer_1[] = CHARGE_TABLE("50", "-670", "2000");
static const struct trk_setting other_layers[] = CHARGE_TABLE("47", "-60", "4000");

static const struct trk_setting clusters[] = {
    ROW("join_gaps_from_pixels", FLOAT, trk_cluster_settings, join_gaps_from_pixels, "6", 0, 100000,
        "In a module where a track from the beam can cross this many columns, clusters may be joined over a "
        "gap "
        "of one column. Radiation damage makes such gaps."),
    ROW("max_healthy_gap_share", FLOAT, trk_cluster_settings, max_healthy_gap_share, "0.1", 0, 1,
        "They are joined if more than this share of the module's clusters has such a gap, in that event."),
    ROW("barrel_active_share", FLOAT, trk_cluster_settings, barrel_active_share, "1", 0.01, 1,
        "The part of a barrel sensor's thickness that collects charge. A cluster's length and charge go with "
        "it."),
    ROW("disk_active_share", FLOAT, trk_cluster_settings, disk_active_share, "1", 0.01, 1,
        "The same on a disk."),
    {0},
};

static const struct trk_setting noise[] = {
    ROW("min_hits", U32, trk_noise_settings, min_hits, "200", 1, 1000000,
        "A module with fewer hits is never noisy."),
    ROW("min_excess", FLOAT, trk_noise_settings, min_excess, "10", 1, 1000000,
        "A noisy module has more than this many times the hits that the rest of its layer suggests."),
    {0},
};

#define LAYER_NAME(name, field, description)                                                                 \
    {                                                                                                        \
        .key = (name), .type = TRK_SETTING_TEXT, .offset = offsetof(struct trk_layer_pair, field),           \
        .capacity = TRK_LAYER_NAME_BYTES, .help = (description)                                              \
    }
static const struct trk_setting layer_pair[] = {
    LAYER_NAME("inner", inner, "The name of the inner hit's layer."),
    LAYER_NAME("outer", outer, "The name of the outer hit's layer."),
    ROW("max_dphi_rad", FLOAT, trk_layer_pair, max_dphi_rad, "0.05", 0, 1, "Largest difference in azimuth."),
    ROW("min_inner_z_cm", FLOAT, trk_layer_pair, min_inner_z_cm, "-1000", -1000, 1000,
        "Lowest z of the inner hit."),
    ROW("max_inner_z_cm", FLOAT, trk_layer_pair, max_inner_z_cm, "1000", -1000, 1000,
        "Highest z of the inner hit."),
    ROW("max_dr_cm", FLOAT, trk_layer_pair, max_dr_cm, "1000", 0, 1000, "Largest difference in radius."),
    ROW("min_inner_size", U32, trk_layer_pair, min_inner_size, "0", 0, TRK_ANY_SIZE,
        "Least length of the inner cluster, in eighths of a pitch. Clusters on a sensor's edge pass all size "
        "cuts."),
    ROW("max_size_change", U32, trk_layer_pair, max_size_change, "1023", 0, TRK_ANY_SIZE,
        "Largest difference between the two clusters' lengths."),
    ROW("max_size_error", U32, trk_layer_pair, max_size_error, "1023", 0, TRK_ANY_SIZE,
        "Largest difference between an inner barrel cluster's length and what the doublet's slope predicts."),
    ROW("max_outer_size_deficit", U32, trk_layer_pair, max_outer_size_deficit, "1023", 0, TRK_ANY_SIZE,
        "How much shorter than predicted an outer barrel cluster may be."),
    ROW("starts_tracks", BOOL, trk_layer_pair, starts_tracks, "true", 0, 0,
        "Whether a track may begin with this pair."),
    {0},
};

static const struct trk_setting doublets[] = {
    ROW("max_z0_cm", FLOAT, trk_doublet_settings, max_z0_cm, "12", 0, 100,
        "A doublet's line meets the beam within this of the beam spot."),
    ROW("min_pt_gev", FLOAT, trk_doublet_settings, min_pt_gev, "0.45", 0.1, 1000,
        "Least pT of the circle through the beam and both hits."),
    {.key = "layer_pairs",
     .type = TRK_SETTING_LIST,
     .offset = offsetof(struct trk_doublet_settings, layer_pairs),
     .help = "The layers between which doublets are made. The default is for CMS Phase-1; any other detector "
             "then gets pairs that follow from its geometry.",
     .members = layer_pair,
     .capacity = TRK_MAX_LAYER_PAIRS,
     .item_bytes = sizeof(struct trk_layer_pair),
     .count_offset = offsetof(struct trk_doublet_settings, layer_pair_count),
     .default_items = default_pairs,
     .default_count = TRK_COUNT_OF(default_pairs),
     .check = check_pair},
    {0},
};

bool trk_has_default_layer_pairs(const struct trk_doublet_settings *settings)
{
    struct trk_doublet_settings defaults;
    trk_settings_defaults(doublets, &defaults, sizeof defaults);
    return trk_setting_equal(trk_setting_named(doublets, "layer_pairs"), settings, &defaults);
}

static const struct trk_setting triplets[] = {
    ROW("max_kink_barrel_rad", FLOAT, trk_triplet_settings, max_kink_barrel_rad, "0.002222", 0, 0.1,
        "In r-z, a middle barrel hit's distance from the line of its neighbours, over their distance in r."),
    ROW("max_kink_disk_rad", FLOAT, trk_triplet_settings, max_kink_disk_rad, "0.003333", 0, 0.1,
        "The same for a middle hit on a disk."),
    ROW("min_pt_gev", FLOAT, trk_triplet_settings, min_pt_gev, "0.35", 0.1, 1000,
        "Least pT of the circle through the three hits."),
    ROW("max_tip_layer_1_cm", FLOAT, trk_triplet_settings, max_tip_layer_1_cm, "0.15", 0, 3,
        "That circle's largest distance from the beam, if the first hit is in the innermost layer."),
    ROW("max_tip_cm", FLOAT, trk_triplet_settings, max_tip_cm, "0.25", 0, 3,
        "The same for any other first hit."),
    ROW("fishbone", BOOL, trk_triplet_settings, fishbone, "true", 0, 0,
        "Remove the duplicate tracks that overlapping modules give."),
    {0},
};

static const struct trk_setting fit[] = {
    ROW("barrel_radiation_lengths", FLOAT, trk_fit_settings, barrel_radiation_lengths, "0.018", 0.0001, 1,
        "Material of a barrel module, crossed at right angles, unless the description gives it."),
    ROW("disk_radiation_lengths", FLOAT, trk_fit_settings, disk_radiation_lengths, "0.028", 0.0001, 1,
        "The same for a disk."),
    ROW("beam_pipe_radiation_lengths", FLOAT, trk_fit_settings, beam_pipe_radiation_lengths, "0.0023", 0.0001,
        1, "The same for the beam pipe."),
    ROW("extra_error_x_cm", FLOAT, trk_fit_settings, extra_error_x_cm, "0.0007", 0, 1,
        "Added in quadrature to each hit's error in local x."),
    ROW("extra_error_y_cm", FLOAT, trk_fit_settings, extra_error_y_cm, "0.0011", 0, 1,
        "The same in local y."),
    ROW("extra_error_per_length", FLOAT, trk_fit_settings, extra_error_per_length, "0.02", 0, 1,
        "The same, as a fraction of the cluster's expected length."),
    ROW("hit_error_scale", FLOAT, trk_fit_settings, hit_error_scale, "1", 0.01, 100,
        "Multiplies each hit's own errors."),
    ROW("electrons_per_cm", FLOAT, trk_fit_settings, electrons_per_cm, "770000", 1, 1e9,
        "The most probable charge that a fast particle leaves in a sensor."),
    ROW("merging_pt_gev", FLOAT, trk_fit_settings, merging_pt_gev, "5", 0, 1000,
        "Above this pT, a cluster with the charge of two particles counts as merged, and may be shared."),
    {0},
};

#define WEIGHT(name, key_text, text, description)                                                            \
    {.key = (key_text),                                                                                      \
     .type = TRK_SETTING_FLOAT,                                                                              \
     .offset = TRK_TERM_##name * sizeof(float),                                                              \
     .default_text = (text),                                                                                 \
     .min = TRK_TERM_##name < TRK_OWN_TERMS ? -1000 : 0,                                                     \
     .max = 1000,                                                                                            \
     .help = (description)},
#define SEED_WEIGHT(name, key, seed, three, more, help) WEIGHT(name, key, seed, help)
#define THREE_HIT_WEIGHT(name, key, seed, three, more, help) WEIGHT(name, key, three, help)
#define QUADRUPLET_WEIGHT(name, key, seed, three, more, help) WEIGHT(name, key, more, help)
static const struct trk_setting seed_weights[] = {TRK_SCORE_TERMS(SEED_WEIGHT){0}};
static const struct trk_setting three_hit_weights[] = {TRK_SCORE_TERMS(THREE_HIT_WEIGHT){0}};
static const struct trk_setting quadruplet_weights[] = {TRK_SCORE_TERMS(QUADRUPLET_WEIGHT){0}};
#define WEIGHTS(name, owner, field, table)                                                                   \
    {                                                                                                        \
        .key = (name), .type = TRK_SETTING_GROUP, .offset = offsetof(struct owner, field),                   \
        .members = (table), .help = "The weight of each term of the score. `trackctl tune` finds them."      \
    }

static const char *const following_modes[] = {"auto", "always", "never", NULL};

static const struct trk_setting following[] = {
    CHOICE(
        "mode", trk_following_settings, mode, "auto", following_modes,
        "`auto` follows tracks in every detector but CMS Phase-1. Otherwise a track has at most six hits."),
    ROW("max_seed_score", FLOAT, trk_following_settings, max_seed_score, "10", -1000, 1000,
        "An n-tuplet with a higher score is no seed."),
    ROW("max_chi2", FLOAT, trk_following_settings, max_chi2, "25", 0, 1000,
        "Largest chi-squared between a further hit and its prediction."),
    WEIGHTS("seed_weights", trk_following_settings, seed_weights, seed_weights),
    {0},
};

static const float default_network[sizeof(struct trk_score_network) / sizeof(float)] = {
#include "reco/pixel/detector/default_network.inc"
};

#define NETWORK                                                                                              \
    {.key = "network",                                                                                       \
     .type = TRK_SETTING_VECTOR,                                                                             \
     .offset = offsetof(struct trk_track_cuts, network),                                                     \
     .capacity = TRK_COUNT_OF(default_network),                                                              \
     .count_offset = offsetof(struct trk_track_cuts, network_count),                                         \
     .default_items = default_network,                                                                       \
     .default_count = TRK_COUNT_OF(default_network),                                                         \
     .min = -1e6,                                                                                            \
     .max = 1e6,                                                                                             \
     .help = "A neural network that corrects the score, from `trackctl tune`; `[]` for none. The default "   \
             "is used for CMS Phase-1 alone."},

#define TRACK_CUT_TABLE(pt, tip, score, tip_sigmas, shared, most_shared, weight_table, ...)                  \
    {                                                                                                        \
        ROW("min_pt_gev", FLOAT, trk_track_cuts, min_pt_gev, pt, 0, 1000, "Least fitted pT."),               \
            ROW("max_tip_cm", FLOAT, trk_track_cuts, max_tip_cm, tip, 0, 3,                                  \
                "Largest distance from the beam line."),                                                     \
            ROW("max_zip_cm", FLOAT, trk_track_cuts, max_zip_cm, "12", 0, 100,                               \
                "Largest distance from the beam spot along z."),                                             \
            ROW("max_chi2_per_dof", FLOAT, trk_track_cuts, max_chi2_per_dof, "30", 0, 1000,                  \
                "Largest chi-squared per degree of freedom."),                                               \
            ROW("max_tight_score", FLOAT, trk_track_cuts, max_tight_score, score, -1000, 1000,               \
                "A track with a higher score is only loose. Raise it for efficiency, lower it for purity."), \
            ROW("max_tight_tip_sigmas", FLOAT, trk_track_cuts, max_tight_tip_sigmas, tip_sigmas, 0, 1000,    \
                "A track more standard deviations from the beam line is only loose."),                       \
            ROW("max_shared_hits", U32, trk_track_cuts, max_shared_hits, shared, 0, most_shared,             \
                "A track that shares more hits with better tracks is a duplicate."),                         \
            WEIGHTS("weights", trk_track_cuts, weights, weight_table), __VA_ARGS__{0},                       \
    }
static const struct trk_setting three_hit_tracks[] =
    TRACK_CUT_TABLE("0.45", "0.3", "1.5", "5", "1", 1, three_hit_weights, NETWORK);
static const struct trk_setting quadruplets[] =
    TRACK_CUT_TABLE("0.3", "0.5", "1.5", "1000", "1", 2, quadruplet_weights, );

bool trk_has_default_network(const struct trk_track_cuts *cuts)
{
    struct trk_track_cuts defaults;
    trk_settings_defaults(three_hit_tracks, &defaults, sizeof defaults);
    return trk_setting_equal(trk_setting_named(three_hit_tracks, "network"), cuts, &defaults);
}

static const struct trk_setting vertices[] = {
    ROW("min_pt_gev", FLOAT, trk_vertex_settings, min_pt_gev, "0.3", 0, 1000,
        "Least pT of the tracks that make vertices."),
    ROW("max_tip_sigmas", FLOAT, trk_vertex_settings, max_tip_sigmas, "5", 0, 1000,
        "Their largest distance from the beam line as fitted in their event, in standard deviations."),
    ROW("min_separation", FLOAT, trk_vertex_settings, min_separation, "2.3", 0, 1000,
        "Least gain in log-likelihood that a vertex must bring, or it merges with its neighbour."),
    ROW("max_error_cm", FLOAT, trk_vertex_settings, max_error_cm, "0.03", 0, 1,
        "Largest error of a vertex's z."),
    ROW("max_track_sigmas", FLOAT, trk_vertex_settings, max_track_sigmas, "4", 0, 1000,
        "A track names the nearest vertex if it is within this many standard deviations."),
    ROW("min_tracks", U32, trk_vertex_settings, min_tracks, "2", 2, 1000, "Fewest tracks of a vertex."),
    {0},
};

static const struct trk_setting limits[] = {
    LIMIT("words", words, TRK_MAX_WORDS,
          "32-bit words in the fragments of listed FEDs, or digis, or space points."),
    LIMIT("hits", hits, TRK_MAX_HITS, "Hits."),
    LIMIT("tracking_hits", tracking_hits, TRK_MAX_TRACKING_HITS,
          "Hits of an event in which tracks are sought."),
    LIMIT("neighbours", neighbours, TRK_MAX_NEIGHBOURS, "Hits in the outer search windows of one hit."),
    LIMIT("hit_triples", hit_triples, TRK_MAX_TRIPLET_CANDIDATES,
          "Pairs and triples of hits that the search for triplets tries."),
    LIMIT("links", links, TRK_MAX_TRIPLETS, "Links between doublets."),
    LIMIT("links_per_hit", links_per_hit, TRK_MAX_TRIPLETS_PER_HIT,
          "Links that have one middle hit, and may continue a chain."),
    LIMIT("ntuplets", ntuplets, TRK_MAX_NTUPLETS, "Chains of 3 to 6 hits."),
    LIMIT("candidates", candidates, TRK_MAX_CANDIDATES, "Fitted tracks that may be tight."),
    {0},
};

const struct trk_setting trk_pixel_setting_table[] = {
    ROW("field_tesla", FLOAT, trk_pixel_settings, field_tesla, "auto", -TRK_MAX_FIELD_TESLA,
        TRK_MAX_FIELD_TESLA,
        "The magnetic field along +z; auto takes that of the conditions. It does not change their Lorentz "
        "drift."),
    {.key = "beam_spot_cm",
     .type = TRK_SETTING_VECTOR,
     .offset = offsetof(struct trk_pixel_settings, beam_spot_cm),
     .capacity = 3,
     .count_offset = offsetof(struct trk_pixel_settings, beam_spot_count),
     .min = -100,
     .max = 100,
     .help = "The beam spot as [x, y, z]; if empty, that of the conditions."},
    {.key = "masked_modules",
     .type = TRK_SETTING_U32_LIST,
     .offset = offsetof(struct trk_pixel_settings, masked_modules),
     .capacity = TRK_MAX_MASKED_MODULES,
     .count_offset = offsetof(struct trk_pixel_settings, masked_module_count),
     .max = TRK_MAX_MODULES - 1,
     .help = "Modules whose data are dropped. A track is not expected to have a hit on them."},
    CHOICE("min_quality", trk_pixel_settings, min_quality, "tight", trk_quality_names,
           "The lowest quality of track that is published."),
    ROW("min_hits", U32, trk_pixel_settings, min_hits, "3", 3, 6, "Fewest hits of a track."),
    GROUP("unpacking", unpacking, unpacking, "Reading the FED fragments."),
    GROUP("layer_1", layer_1, layer_1, "Charge in the innermost barrel layer."),
    GROUP("other_layers", other_layers, other_layers, "Charge everywhere else."),
    GROUP("clusters", clusters, clusters, "Clustering."),
    GROUP("noise", noise, noise, "Modules that are left out of an event's tracking, and reported."),
    {.key = "doublets",
     .type = TRK_SETTING_GROUP,
     .offset = offsetof(struct trk_pixel_settings, doublets),
     .members = doublets,
     .help = "Pairs of hits.",
     .check = check_doublets},
    GROUP("links", triplets, triplets, "Pairs of doublets that share their middle hit."),
    GROUP("fit", fit, fit, "What the track fit assumes."),
    GROUP("following", following, following, "Extending seeds through all layers, with their overlap hits."),
    GROUP("triplets", three_hit_tracks, three_hit_tracks, "Cuts on tracks of three hits."),
    GROUP("quadruplets", quadruplets, quadruplets, "Cuts on tracks of four hits or more."),
    GROUP("vertices", vertices, vertices, "The vertex finder."),
    GROUP("limits", limits, limits,
          "An event with more than this gets the status over_limit. Each can only be lowered."),
    {0},
};
