/* To find pairs from the geometry, straight lines are drawn from the beam in all directions. Each layer that
 * a line crosses is paired with the next one and the one after. A pair's windows take in all its lines, and
 * the bending of the softest track. */
#include "reco/pixel/detector/layer_pairs.h"

#include <stdlib.h>
#include <string.h>

#define MAX_ETA 6.0
#define SCATTERING_RAD 0.005 /* added to each window in phi */
#define Z_MARGIN_CM 1.0

enum {
    ETA_STEPS = 1200,
    Z0_STEPS = 8,
    STARTING_LAYERS = 2, /* a track may begin on this many of the layers that it crosses */
};

struct crossing {
    uint32_t layer;
    double r_cm, z_cm;
};

/* What the lines through two layers need. */
struct pair_windows {
    uint32_t least_step; /* 1 if the layers follow each other on some line, 2 if one lies between; else 0 */
    double min_z_cm, max_z_cm, max_dr_cm, max_dphi_rad;
    bool starts_tracks;
};

bool trk_layer_lies_outside(const struct trk_pixel_parameters *params, uint32_t inner, uint32_t outer)
{
    const struct trk_layer *layers = params->conditions.layers;
    if (layers[inner].is_barrel)
        return outer > inner;
    const float z_cm = trk_layer_z_cm(params, inner);
    if (!layers[outer].is_barrel)
        return outer > inner && z_cm * trk_layer_z_cm(params, outer) > 0;
    return outer > 0 && trk_layer_r_cm(params, outer) > trk_layer_r_cm(params, inner) &&
           z_cm > params->layer_bounds[outer].min_z_cm && z_cm < params->layer_bounds[outer].max_z_cm;
}

static int by_radius(const void *a, const void *b)
{
    const struct crossing *left = a, *right = b;
    return (left->r_cm > right->r_cm) - (left->r_cm < right->r_cm);
}

static uint32_t list_crossings(const struct trk_pixel_parameters *params, double z0_cm, double cot_theta,
                               struct crossing *crossings)
{
    uint32_t count = 0;
    for (uint32_t layer = 0; layer < params->conditions.layer_count; layer++) {
        const struct trk_rz_bounds bounds = params->layer_bounds[layer];
        const double r_cm = params->conditions.layers[layer].is_barrel
                                ? trk_layer_r_cm(params, layer)
                                : (trk_layer_z_cm(params, layer) - z0_cm) / cot_theta;
        const double z_cm = z0_cm + r_cm * cot_theta;
        if (r_cm > fmax(bounds.min_r_cm, 0) && r_cm < bounds.max_r_cm && z_cm > bounds.min_z_cm &&
            z_cm < bounds.max_z_cm)
            crossings[count++] = (struct crossing){layer, r_cm, z_cm};
    }
    qsort(crossings, count, sizeof *crossings, by_radius);
    return count;
}

static void widen(const struct trk_pixel_parameters *params, struct pair_windows *windows,
                  struct crossing inner, struct crossing outer, uint32_t step)
{
    /* The hits may lie anywhere within their layers' thickness, which a sloping line sees as a range in r. */
    const struct trk_rz_bounds in = params->layer_bounds[inner.layer],
                               out = params->layer_bounds[outer.layer];
    const double slope = fabs((outer.z_cm - inner.z_cm) / (outer.r_cm - inner.r_cm));
    const double inner_reach_cm = fmin(in.max_r_cm - in.min_r_cm, (in.max_z_cm - in.min_z_cm) / slope) / 2;
    const double outer_reach_cm =
        fmin(out.max_r_cm - out.min_r_cm, (out.max_z_cm - out.min_z_cm) / slope) / 2;
    const double inner_r_cm = inner.r_cm - inner_reach_cm, outer_r_cm = outer.r_cm + outer_reach_cm;
    const double reach_z_cm = inner_reach_cm * slope + Z_MARGIN_CM;
    const double diameter_cm = sqrtf(params->least_diameter_squared_cm2);
    const double dphi_rad = asin(fmin(outer_r_cm / diameter_cm, 1)) - asin(fmin(inner_r_cm / diameter_cm, 1));
    if (windows->least_step == 0)
        *windows = (struct pair_windows){.least_step = step, .min_z_cm = inner.z_cm, .max_z_cm = inner.z_cm};
    windows->least_step = trk_min_u32(windows->least_step, step);
    windows->min_z_cm = fmin(windows->min_z_cm, inner.z_cm - reach_z_cm);
    windows->max_z_cm = fmax(windows->max_z_cm, inner.z_cm + reach_z_cm);
    windows->max_dr_cm = fmax(windows->max_dr_cm, outer_r_cm - inner_r_cm);
    windows->max_dphi_rad = fmax(windows->max_dphi_rad, fmin(dphi_rad + SCATTERING_RAD, 1));
}

static void draw_lines(const struct trk_pixel_parameters *params,
                       struct pair_windows (*windows)[TRK_MAX_LAYERS])
{
    for (int z = 0; z <= Z0_STEPS; z++)
        for (int e = 0; e < ETA_STEPS; e++) {
            struct crossing crossings[TRK_MAX_LAYERS];
            const uint32_t count =
                list_crossings(params, params->settings.doublets.max_z0_cm * (2.0 * z / Z0_STEPS - 1),
                               sinh(MAX_ETA * ((2.0 * e + 1) / ETA_STEPS - 1)), crossings);
            for (uint32_t i = 0; i < count; i++)
                for (uint32_t step = 1; step <= 2 && i + step < count; step++) {
                    struct pair_windows *pair = &windows[crossings[i].layer][crossings[i + step].layer];
                    widen(params, pair, crossings[i], crossings[i + step], step);
                    pair->starts_tracks |= i < STARTING_LAYERS;
                }
        }
}

static struct trk_layer_pair pair_of(const struct trk_layer *inner, const struct trk_layer *outer,
                                     const struct pair_windows *windows)
{
    struct trk_layer_pair pair = {
        .max_dphi_rad = (float)(ceil(windows->max_dphi_rad * 1000) / 1000),
        .min_inner_z_cm = (float)floor(windows->min_z_cm),
        .max_inner_z_cm = (float)ceil(windows->max_z_cm),
        .max_dr_cm = (float)(ceil(windows->max_dr_cm * 10) / 10),
        .max_size_change = TRK_ANY_SIZE,
        .max_size_error = TRK_ANY_SIZE,
        .max_outer_size_deficit = TRK_ANY_SIZE,
        .starts_tracks = windows->starts_tracks,
    };
    memcpy(pair.inner, inner->name, sizeof pair.inner);
    memcpy(pair.outer, outer->name, sizeof pair.outer);
    return pair;
}

/* If there are too many, those that skip a layer are the first to be left out. */
static void find_pairs_from_geometry(struct trk_pixel_parameters *params)
{
    const struct trk_conditions *conditions = &params->conditions;
    struct trk_doublet_settings *doublets = &params->settings.doublets;
    struct pair_windows windows[TRK_MAX_LAYERS][TRK_MAX_LAYERS] = {0};
    uint32_t pairs_of_layer[TRK_MAX_LAYERS] = {0};
    draw_lines(params, windows);
    doublets->layer_pair_count = 0;
    for (uint32_t step = 1; step <= 2; step++)
        for (uint32_t inner = 0; inner < conditions->layer_count; inner++)
            for (uint32_t outer = 0; outer < conditions->layer_count; outer++) {
                if (windows[inner][outer].least_step != step ||
                    !trk_layer_lies_outside(params, inner, outer) ||
                    doublets->layer_pair_count == TRK_MAX_LAYER_PAIRS ||
                    trk_max_u32(pairs_of_layer[inner], pairs_of_layer[outer]) == TRK_MAX_PAIRS_PER_LAYER)
                    continue;
                pairs_of_layer[inner]++;
                pairs_of_layer[outer]++;
                doublets->layer_pairs[doublets->layer_pair_count++] =
                    pair_of(&conditions->layers[inner], &conditions->layers[outer], &windows[inner][outer]);
            }
}

bool trk_is_cms_phase_1(const struct trk_conditions *conditions)
{
    return conditions->module_count == TRK_CMS_MODULES && conditions->layer_count == TRK_CMS_LAYERS &&
           trk_layer_named(conditions, "D3-") == TRK_CMS_LAYERS - 1;
}

static bool find_layer(const struct trk_conditions *conditions, const char *name, uint32_t *layer,
                       struct trk_error *error)
{
    *layer = trk_layer_named(conditions, name);
    if (*layer < conditions->layer_count)
        return true;
    trk_fail(error, "%s has no layer '%s'; its layers are %s", conditions->name, name,
             conditions->layers[0].name);
    for (uint32_t i = 1; i < conditions->layer_count; i++)
        trk_fail(error, "%s, %s", error->text, conditions->layers[i].name);
    return false;
}

static bool resolve_pair(struct trk_pixel_parameters *params, uint32_t index, uint32_t *pairs_of_layer,
                         struct trk_error *error)
{
    const struct trk_layer_pair *pair = &params->settings.doublets.layer_pairs[index];
    struct trk_pair_layers *layers = &params->pair_layers[index];
    if (!find_layer(&params->conditions, pair->inner, &layers->inner, error) ||
        !find_layer(&params->conditions, pair->outer, &layers->outer, error))
        return false;
    if (!trk_layer_lies_outside(params, layers->inner, layers->outer))
        return trk_fail(error, "%s does not lie outside %s", pair->outer, pair->inner);
    const bool inner_is_full = ++pairs_of_layer[layers->inner] > TRK_MAX_PAIRS_PER_LAYER;
    if (inner_is_full || ++pairs_of_layer[layers->outer] > TRK_MAX_PAIRS_PER_LAYER)
        return trk_fail(error, "%s is in more than %d pairs", inner_is_full ? pair->inner : pair->outer,
                        TRK_MAX_PAIRS_PER_LAYER);
    return true;
}

bool trk_resolve_layer_pairs(struct trk_pixel_parameters *params, struct trk_error *error)
{
    if (!trk_is_cms_phase_1(&params->conditions) && trk_has_default_layer_pairs(&params->settings.doublets))
        find_pairs_from_geometry(params);
    uint32_t pairs_of_layer[TRK_MAX_LAYERS] = {0};
    for (uint32_t i = 0; i < params->settings.doublets.layer_pair_count; i++)
        if (!resolve_pair(params, i, pairs_of_layer, error))
            return trk_fail(error, "pixel.doublets.layer_pairs[%u]: %s", i, error->text);
    return true;
}
