#include "reco/pixel/detector/parameters.h"

#include "reco/pixel/detector/hit_rules.h"
#include "reco/pixel/detector/layer_pairs.h"
#include "reco/pixel/detector/sensor.h"

/* Covers Lorentz drift and rounding. */
#define BOUNDS_MARGIN_CM 0.1F
/* In a weaker field, scattering bends a track more than the field does. */
#define LEAST_SEARCH_FIELD_TESLA 1

/* A flat sensor is nearest to the beam between its corners, so this samples points all over it. */
static void include_module(struct trk_rz_bounds *bounds, const struct trk_conditions *conditions,
                           const struct trk_module *module)
{
    const int steps = 4;
    const float step_x_cm = trk_half_size_cm(&module->sensor, 0) / (float)steps;
    const float step_y_cm = trk_half_size_cm(&module->sensor, 1) / (float)steps;
    for (int i = -steps; i <= steps; i++)
        for (int j = -steps; j <= steps; j++) {
            float at_cm[3];
            for (int c = 0; c < 3; c++)
                at_cm[c] = trk_beam_frame(conditions, module, c, (float)i * step_x_cm, (float)j * step_y_cm);
            float r_cm = sqrtf(at_cm[0] * at_cm[0] + at_cm[1] * at_cm[1]);
            bounds->min_r_cm = trk_min(bounds->min_r_cm, r_cm - BOUNDS_MARGIN_CM);
            bounds->max_r_cm = trk_max(bounds->max_r_cm, r_cm + BOUNDS_MARGIN_CM);
            bounds->min_z_cm = trk_min(bounds->min_z_cm, at_cm[2] - BOUNDS_MARGIN_CM);
            bounds->max_z_cm = trk_max(bounds->max_z_cm, at_cm[2] + BOUNDS_MARGIN_CM);
        }
}

static void find_layer_bounds(struct trk_pixel_parameters *params)
{
    const struct trk_conditions *conditions = &params->conditions;
    for (uint32_t layer = 0; layer < conditions->layer_count; layer++)
        params->layer_bounds[layer] = (struct trk_rz_bounds){FLT_MAX, -FLT_MAX, FLT_MAX, -FLT_MAX};
    for (uint32_t m = 0; m < conditions->module_count; m++)
        include_module(&params->layer_bounds[conditions->modules[m].layer], conditions,
                       &conditions->modules[m]);
}

static void lay_out_zr_bins(struct trk_pixel_parameters *params, uint32_t layer,
                            struct trk_rz_bounds *zr_bins)
{
    const struct trk_rz_bounds whole = params->layer_bounds[layer];
    const bool barrel = params->conditions.layers[layer].is_barrel;
    const float start_cm = barrel ? whole.min_z_cm : whole.min_r_cm;
    const float width_cm = ((barrel ? whole.max_z_cm : whole.max_r_cm) - start_cm) / TRK_ZR_BINS_PER_LAYER;
    params->zr_bin_scales[layer] = (struct trk_zr_bin_scale){start_cm, 1 / width_cm};
    for (uint32_t i = 0; i < TRK_ZR_BINS_PER_LAYER; i++) {
        const float low_cm = start_cm + ((float)i - 1e-3F) * width_cm;
        const float high_cm = start_cm + ((float)i + 1.001F) * width_cm;
        zr_bins[i] = barrel ? (struct trk_rz_bounds){whole.min_r_cm, whole.max_r_cm, low_cm, high_cm}
                            : (struct trk_rz_bounds){low_cm, high_cm, whole.min_z_cm, whole.max_z_cm};
    }
}

static struct trk_doublet_cuts cuts_of(const struct trk_layer_pair *pair)
{
    return (struct trk_doublet_cuts){
        .min_inner_z_cm = pair->min_inner_z_cm,
        .max_inner_z_cm = pair->max_inner_z_cm,
        .max_dr_cm = pair->max_dr_cm,
        .max_dphi_units = roundf(pair->max_dphi_rad * TRK_PHI_UNITS_PER_RAD),
        .min_inner_size = (float)pair->min_inner_size,
        .max_size_change = (float)pair->max_size_change,
        .max_size_error = (float)pair->max_size_error + 0.5F,
        .max_outer_size_deficit = (float)pair->max_outer_size_deficit,
    };
}

static void add_searches(struct trk_pixel_parameters *params, const struct trk_rz_bounds *zr_bins,
                         uint32_t middle_zr_bin, bool outwards)
{
    const struct trk_doublet_settings *doublets = &params->settings.doublets;
    struct trk_search_list *list = &params->search_lists[middle_zr_bin];
    for (uint32_t p = 0; p < doublets->layer_pair_count; p++) {
        const struct trk_layer_pair *pair = &doublets->layer_pairs[p];
        const struct trk_pair_layers layers = params->pair_layers[p];
        if ((outwards ? layers.inner : layers.outer) != middle_zr_bin / TRK_ZR_BINS_PER_LAYER)
            continue;
        for (uint32_t i = 0; i < TRK_ZR_BINS_PER_LAYER; i++) {
            const uint32_t zr_bin = (outwards ? layers.outer : layers.inner) * TRK_ZR_BINS_PER_LAYER + i;
            struct trk_rz_bounds inner = zr_bins[outwards ? middle_zr_bin : zr_bin];
            const struct trk_rz_bounds outer = zr_bins[outwards ? zr_bin : middle_zr_bin];
            inner.min_z_cm = trk_max(inner.min_z_cm, pair->min_inner_z_cm);
            inner.max_z_cm = trk_min(inner.max_z_cm, pair->max_inner_z_cm);
            if (inner.min_z_cm <= inner.max_z_cm &&
                trk_bounds_may_pair(inner, outer, doublets->max_z0_cm, pair->max_dr_cm))
                list->searches[list->count++] =
                    (struct trk_search){outwards ? outer : inner, zr_bin * TRK_PHI_BINS, p,
                                        (uint32_t)params->doublet_cuts[p].max_dphi_units, pair->max_dr_cm};
        }
    }
}

static void list_searches(struct trk_pixel_parameters *params)
{
    struct trk_rz_bounds zr_bins[TRK_MAX_ZR_BINS];
    params->zr_bins = params->conditions.layer_count * TRK_ZR_BINS_PER_LAYER;
    params->grid_bins = params->zr_bins * TRK_PHI_BINS;
    for (uint32_t layer = 0; layer < params->conditions.layer_count; layer++)
        lay_out_zr_bins(params, layer, &zr_bins[layer * TRK_ZR_BINS_PER_LAYER]);
    for (uint32_t zr_bin = 0; zr_bin < params->zr_bins; zr_bin++) {
        struct trk_search_list *list = &params->search_lists[zr_bin];
        add_searches(params, zr_bins, zr_bin, true);
        list->outer_count = list->count;
        add_searches(params, zr_bins, zr_bin, false);
        if (list->outer_count == 0 || list->outer_count == list->count)
            list->outer_count = list->count = 0;
    }
}

static void derive_from_field(struct trk_pixel_parameters *params)
{
    const float gev_per_cm = trk_gev_per_cm(&params->conditions);
    params->inverse_pt_per_curvature = gev_per_cm == 0 ? 0 : 1 / gev_per_cm;
    params->bending_gev_per_cm =
        trk_max(fabsf(gev_per_cm), (float)(LEAST_SEARCH_FIELD_TESLA * TRK_GEV_PER_TESLA_CM));
    params->least_diameter_squared_cm2 =
        trk_square(2 * params->settings.doublets.min_pt_gev / params->bending_gev_per_cm);
    params->max_curvature_per_cm = params->bending_gev_per_cm / params->settings.triplets.min_pt_gev;
}

static void complete_modules(struct trk_pixel_parameters *params)
{
    struct trk_conditions *conditions = &params->conditions;
    const struct trk_fit_settings *fit = &params->settings.fit;
    for (struct trk_module *module = conditions->modules;
         module < conditions->modules + conditions->module_count; module++)
        if (module->radiation_lengths == 0)
            module->radiation_lengths = conditions->layers[module->layer].is_barrel
                                            ? fit->barrel_radiation_lengths
                                            : fit->disk_radiation_lengths;
}

static void derive_layer_cuts(struct trk_pixel_parameters *params)
{
    const struct trk_conditions *conditions = &params->conditions;
    const struct trk_pixel_settings *settings = &params->settings;
    const struct trk_module *innermost = conditions->modules;
    while (innermost->layer != 0)
        innermost++;
    params->size_per_slope = 8 * innermost->thickness_cm / innermost->sensor.pitch_cm[1];
    for (uint32_t layer = 0; layer < conditions->layer_count; layer++) {
        const bool first =
            layer == 0 || (!conditions->layers[0].is_barrel &&
                           trk_layer_z_cm(params, layer - 1) * trk_layer_z_cm(params, layer) < 0);
        params->innermost_layers |= (uint64_t)first << layer;
        params->layer_cuts[layer] = (struct trk_layer_cuts){
            .max_kink_rad = conditions->layers[layer].is_barrel ? settings->triplets.max_kink_barrel_rad
                                                                : settings->triplets.max_kink_disk_rad,
            .max_tip_cm = first ? settings->triplets.max_tip_layer_1_cm : settings->triplets.max_tip_cm,
            .inner_radiation_lengths =
                settings->fit.beam_pipe_radiation_lengths + (first ? 0 : innermost->radiation_lengths),
        };
    }
}

bool trk_pixel_parameters_derive(struct trk_pixel_parameters *params, struct trk_error *error)
{
    if (!trk_override_conditions(&params->conditions, &params->settings, error))
        return false;
    derive_from_field(params);
    complete_modules(params);
    find_layer_bounds(params);
    derive_layer_cuts(params);
    trk_derive_hit_rules(params);
    if (!trk_resolve_layer_pairs(params, error))
        return false;
    for (uint32_t p = 0; p < params->settings.doublets.layer_pair_count; p++) {
        const struct trk_layer_pair *pair = &params->settings.doublets.layer_pairs[p];
        const struct trk_pair_layers layers = params->pair_layers[p];
        params->doublet_cuts[p] = cuts_of(pair);
        params->starting_pairs[layers.inner] |= (uint64_t)pair->starts_tracks << layers.outer;
    }
    list_searches(params);
    return true;
}
