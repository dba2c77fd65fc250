/* A track needs only one seed, since following finds its other hits. So the pairs are those that many tracks
 * have among their first layers, and then those of the tracks that would still have no seed. */
#include "tools/tune/windows.h"

#include <stdlib.h>

#include "reco/pixel/detector/layer_pairs.h"

#define COMMON_PAIR_SHARE 0.005 /* of the tracks */
#define RARE_PAIR_SHARE 0.0002
#define KEPT_SHARE 0.99 /* by each cut */
#define BEAM_SIGMAS 3.5

enum {
    SEED_LAYERS = 4, /* seeds come from this many of a track's first layers */
    LEAST_TRACKS = 20,
    LEAST_CLUSTERS = 100, /* for a cut on their size */
};

enum quantity {
    INNER_Z,
    DR,
    DPHI,
    SIZE_ERROR,
    SIZE_DEFICIT,
    QUANTITIES
};

struct pair {
    uint32_t uses, starts;
    bool is_chosen, starts_tracks;
    struct trk_buffer values[QUANTITIES];
};

struct search {
    const struct trk_pixel_parameters *params;
    const struct trk_true_tracks *all;
    struct trk_search_aim aim;
    uint32_t track_count, pair_count, pairs_of_layer[TRK_MAX_LAYERS];
    struct pair pairs[TRK_MAX_LAYERS][TRK_MAX_LAYERS];
    struct trk_buffer z0_cm, curvatures_per_cm, kinks_rad[2]; /* the last for disks and barrels */
    bool out_of_memory;
};

/* The track's points, or NULL if it is too far from the beam to be looked for. */
static const struct trk_space_point *points_of(const struct search *search, size_t t, uint32_t *count)
{
    const struct trk_true_track *track = &TRK_ITEMS(struct trk_true_track, search->all->tracks)[t];
    *count = track->hit_count;
    return fabsf(track->tip_cm) < search->aim.max_tip_cm
               ? &TRK_ITEMS(struct trk_space_point, search->all->points)[track->first_hit]
               : NULL;
}

static struct pair *pair_at(struct search *search, const struct trk_space_point *inner)
{
    return &search->pairs[trk_layer_of(inner[0])][trk_layer_of(inner[1])];
}

static bool has_seed(struct search *search, const struct trk_space_point *points, uint32_t count)
{
    bool found = false;
    for (uint32_t i = 0; i + 2 < count; i++)
        found |= pair_at(search, &points[i])->starts_tracks && pair_at(search, &points[i + 1])->is_chosen;
    return found;
}

/* Counts the pairs among the first layers of the tracks that have no seed yet. Returns their number. */
static uint32_t count_pairs(struct search *search, uint32_t layers)
{
    uint32_t tracks = 0;
    for (size_t t = 0; t < TRK_ITEM_COUNT(struct trk_true_track, search->all->tracks); t++) {
        uint32_t count;
        const struct trk_space_point *points = points_of(search, t, &count);
        if (!points || has_seed(search, points, count))
            continue;
        tracks++;
        count = trk_min_u32(count, layers);
        for (uint32_t i = 0; i + 1 < count; i++) {
            pair_at(search, &points[i])->uses++;
            pair_at(search, &points[i])->starts += i + 2 < count;
        }
    }
    return tracks;
}

static void choose_pairs(struct search *search, double share)
{
    const double least = fmax(2, share * search->track_count);
    uint32_t *of_layer = search->pairs_of_layer;
    for (uint32_t inner = 0; inner < search->params->conditions.layer_count; inner++)
        for (uint32_t outer = 0; outer < search->params->conditions.layer_count; outer++) {
            struct pair *pair = &search->pairs[inner][outer];
            if (!pair->is_chosen && pair->uses >= least &&
                trk_layer_lies_outside(search->params, inner, outer) &&
                search->pair_count < TRK_MAX_LAYER_PAIRS &&
                trk_max_u32(of_layer[inner], of_layer[outer]) < TRK_MAX_PAIRS_PER_LAYER) {
                pair->is_chosen = true;
                search->pair_count++;
                of_layer[inner]++;
                of_layer[outer]++;
            }
            pair->starts_tracks |= pair->is_chosen && pair->starts >= least;
            pair->uses = pair->starts = 0;
        }
}

static void note(struct search *search, struct trk_buffer *values, double value)
{
    const float narrow = (float)value;
    search->out_of_memory |= isfinite(narrow) && !trk_buffer_append(values, &narrow, sizeof narrow);
}

static void measure_doublet(struct search *search, const struct trk_space_point *points, bool is_prompt)
{
    const struct trk_pixel_parameters *params = search->params;
    const struct trk_space_point inner = points[0], outer = points[1];
    struct trk_buffer *values = pair_at(search, points)->values;
    const double dr_cm = outer.r_cm - inner.r_cm, slope = (outer.z_cm - inner.z_cm) / dr_cm;
    const double dphi_rad =
        fabs((double)(int16_t)(outer.phi_units - inner.phi_units)) / TRK_PHI_UNITS_PER_RAD;
    const double diameter_cm = 2 * search->aim.min_pt_gev / params->bending_gev_per_cm;
    const double softest_rad =
        asin(fmin(outer.r_cm / diameter_cm, 1)) - asin(fmin(inner.r_cm / diameter_cm, 1));
    note(search, &values[INNER_Z], inner.z_cm);
    note(search, &values[DR], dr_cm);
    note(search, &values[DPHI], fmax(dphi_rad, softest_rad));
    if (is_prompt) {
        note(search, &search->z0_cm, fabs(inner.z_cm - slope * inner.r_cm));
        note(search, &search->curvatures_per_cm,
             2 / sqrt(pow(dr_cm / dphi_rad, 2) + inner.r_cm * outer.r_cm));
    }
    const double size = params->size_per_slope * fabs(slope);
    if (inner.size_y > 0 && params->conditions.layers[trk_layer_of(inner)].is_barrel)
        note(search, &values[SIZE_ERROR], fabs(inner.size_y - size));
    if (outer.size_y > 0 && params->conditions.layers[trk_layer_of(outer)].is_barrel)
        note(search, &values[SIZE_DEFICIT], size - outer.size_y);
}

/* As in trk_are_aligned. */
static void measure_triplet(struct search *search, const struct trk_space_point *p)
{
    const double dr_cm = p[2].r_cm - p[0].r_cm, dz_cm = p[2].z_cm - p[0].z_cm;
    const double area_cm2 = (p[1].r_cm - p[0].r_cm) * dz_cm - (p[1].z_cm - p[0].z_cm) * dr_cm;
    note(search, &search->kinks_rad[search->params->conditions.layers[trk_layer_of(p[1])].is_barrel],
         fabs(area_cm2) / (dr_cm * hypot(dr_cm, dz_cm)));
}

static void measure_tracks(struct search *search)
{
    for (size_t t = 0; t < TRK_ITEM_COUNT(struct trk_true_track, search->all->tracks); t++) {
        uint32_t count;
        const struct trk_space_point *points = points_of(search, t, &count);
        const bool is_prompt = fabsf(TRK_ITEMS(struct trk_true_track, search->all->tracks)[t].tip_cm) <
                               search->aim.max_tip_cm / 3;
        for (uint32_t i = 0; points && i + 1 < trk_min_u32(count, SEED_LAYERS); i++) {
            if (!pair_at(search, &points[i])->is_chosen)
                continue;
            measure_doublet(search, &points[i], is_prompt);
            if (i > 0 && pair_at(search, &points[i - 1])->is_chosen)
                measure_triplet(search, &points[i - 1]);
        }
    }
}

static uint32_t size_cut(struct trk_buffer *values)
{
    const float one_pitch = 8; /* for the difference between simulated and real clusters */
    return TRK_ITEM_COUNT(float, *values) < LEAST_CLUSTERS
               ? TRK_ANY_SIZE
               : (uint32_t)trk_clamp(trk_quantile(values, KEPT_SHARE) + one_pitch, 0, TRK_ANY_SIZE);
}

/* The fewer doublets a pair has, the less they show of its range, so the more is added. */
static struct trk_layer_pair cuts_of(struct search *search, uint32_t inner, uint32_t outer)
{
    const struct trk_conditions *conditions = &search->params->conditions;
    struct pair *pair = &search->pairs[inner][outer];
    const size_t doublets = TRK_ITEM_COUNT(float, pair->values[DR]);
    const double doubt = 1 / sqrt((double)doublets + 1);
    const double low_cm = trk_quantile(&pair->values[INNER_Z], 0),
                 high_cm = trk_quantile(&pair->values[INNER_Z], 1);
    const double margin_cm = 1 + doubt * (high_cm - low_cm + 3 * conditions->beam.sigma_z_cm);
    struct trk_layer_pair cuts = {
        .max_dphi_rad = trk_rounded(fmin((1.1 + doubt) * trk_quantile(&pair->values[DPHI], KEPT_SHARE), 1)),
        .min_inner_z_cm = (float)fmax(floor(low_cm - margin_cm), -1000),
        .max_inner_z_cm = (float)fmin(ceil(high_cm + margin_cm), 1000),
        .max_dr_cm = trk_rounded(fmin((1.05 + doubt) * trk_quantile(&pair->values[DR], 1), 1000)),
        .max_size_change = TRK_ANY_SIZE,
        .max_size_error = size_cut(&pair->values[SIZE_ERROR]),
        .max_outer_size_deficit = size_cut(&pair->values[SIZE_DEFICIT]),
        .starts_tracks = pair->starts_tracks,
    };
    memcpy(cuts.inner, conditions->layers[inner].name, sizeof cuts.inner);
    memcpy(cuts.outer, conditions->layers[outer].name, sizeof cuts.outer);
    return cuts;
}

static void set_cuts(struct search *search, struct trk_pixel_settings *settings)
{
    const struct trk_pixel_parameters *params = search->params;
    struct trk_doublet_settings *doublets = &settings->doublets;
    struct trk_triplet_settings *triplets = &settings->triplets;
    doublets->layer_pair_count = 0;
    for (uint32_t inner = 0; inner < params->conditions.layer_count; inner++)
        for (uint32_t outer = 0; outer < params->conditions.layer_count; outer++)
            if (search->pairs[inner][outer].is_chosen)
                doublets->layer_pairs[doublets->layer_pair_count++] = cuts_of(search, inner, outer);

    const double z0_cm =
        fmax(BEAM_SIGMAS * params->conditions.beam.sigma_z_cm, trk_quantile(&search->z0_cm, KEPT_SHARE));
    const double seen_pt_gev = params->bending_gev_per_cm / trk_quantile(&search->curvatures_per_cm, 0.998);
    doublets->max_z0_cm = trk_rounded(fmin(z0_cm + 0.5 + 2 * search->aim.max_tip_cm, 100));
    doublets->min_pt_gev = trk_rounded(fmax(fmin(seen_pt_gev, 0.95 * search->aim.min_pt_gev), 0.1));
    triplets->min_pt_gev = trk_rounded(fmax(0.9 * doublets->min_pt_gev, 0.1));
    triplets->max_kink_disk_rad = trk_rounded(fmin(trk_quantile(&search->kinks_rad[0], KEPT_SHARE), 0.1));
    triplets->max_kink_barrel_rad = trk_rounded(fmin(trk_quantile(&search->kinks_rad[1], KEPT_SHARE), 0.1));
    /* The innermost layer is the most crowded. A displaced track can be seeded further out, and followed
     * inwards. */
    triplets->max_tip_cm = search->aim.max_tip_cm;
    triplets->max_tip_layer_1_cm = trk_rounded(fmin(search->aim.max_tip_cm / 3, 0.1));

    struct trk_track_cuts *both[] = {&settings->three_hit_tracks, &settings->quadruplets};
    for (size_t i = 0; i < TRK_COUNT_OF(both); i++) {
        both[i]->min_pt_gev = trk_rounded(0.9 * triplets->min_pt_gev);
        both[i]->max_tip_cm = trk_rounded(fmin(1.5 * search->aim.max_tip_cm, 3));
        both[i]->max_zip_cm = doublets->max_z0_cm;
        both[i]->max_tight_tip_sigmas = 1000; /* left to the score */
    }
    settings->following.mode = TRK_FOLLOWING_ON;
}

bool trk_tune_windows(struct trk_pixel_settings *settings, const struct trk_pixel_parameters *params,
                      const struct trk_true_tracks *tracks, struct trk_search_aim aim,
                      struct trk_error *error)
{
    struct search *search = trk_allocate(sizeof *search, "the layer pairs", error);
    if (!search)
        return false;
    search->params = params;
    search->all = tracks;
    search->aim = aim;
    search->track_count = count_pairs(search, SEED_LAYERS);
    choose_pairs(search, COMMON_PAIR_SHARE);
    count_pairs(search, 3);
    choose_pairs(search, RARE_PAIR_SHARE);
    measure_tracks(search);
    set_cuts(search, settings);
    const bool ok = (!search->out_of_memory || trk_fail(error, "no memory for the layer pairs")) &&
                    ((search->track_count >= LEAST_TRACKS && search->pair_count >= 2) ||
                     trk_fail(error,
                              "only %u particles from the beam have %g GeV and hits in three layers; lower "
                              "--min-pt, or check the description",
                              search->track_count, aim.min_pt_gev));

    for (uint32_t i = 0; i < TRK_MAX_LAYERS * TRK_MAX_LAYERS; i++)
        for (int q = 0; q < QUANTITIES; q++)
            trk_buffer_free(&search->pairs[i / TRK_MAX_LAYERS][i % TRK_MAX_LAYERS].values[q]);
    trk_buffer_free(&search->z0_cm);
    trk_buffer_free(&search->curvatures_per_cm);
    trk_buffer_free(&search->kinks_rad[0]);
    trk_buffer_free(&search->kinks_rad[1]);
    free(search);
    return ok;
}
