#include "reco/pixel/detector/parameters.h"

#include "reco/pixel/detector/sensor.h"

/* Covers Lorentz drift and rounding. */
#define BOUNDS_MARGIN_CM 0.1F

/* A flat sensor is nearest to the beam between its corners, so this samples points all over it. */
static void include_module(struct trk_rz_bounds *bounds, const struct trk_conditions *conditions,
                           const struct trk_module *module)
{
    const int steps = 4;
    const float step_x_cm = conditions->pitch_cm[0] * (float)trk_sensor_half_pitches(0) / (float)steps;
    const float step_y_cm = conditions->pitch_cm[1] * (float)trk_sensor_half_pitches(1) / (float)steps;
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

static void lay_out_zr_bins(struct trk_pixel_parameters *params, uint32_t layer,
                            struct trk_rz_bounds *zr_bins)
{
    struct trk_rz_bounds whole = {FLT_MAX, -FLT_MAX, FLT_MAX, -FLT_MAX};
    for (uint32_t m = 0; m < TRK_MODULES; m++)
        if (params->conditions.modules[m].layer == layer)
            include_module(&whole, &params->conditions, &params->conditions.modules[m]);
    if (whole.min_r_cm > whole.max_r_cm)
        whole = (struct trk_rz_bounds){0, 1, 0, 1}; /* a layer with no module */

    params->layer_bounds[layer] = whole;
    const bool barrel = layer < TRK_BARREL_LAYERS;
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
        if ((outwards ? pair->inner : pair->outer) != middle_zr_bin / TRK_ZR_BINS_PER_LAYER)
            continue;
        for (uint32_t i = 0; i < TRK_ZR_BINS_PER_LAYER; i++) {
            const uint32_t zr_bin = (outwards ? pair->outer : pair->inner) * TRK_ZR_BINS_PER_LAYER + i;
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

void trk_pixel_parameters_derive(struct trk_pixel_parameters *params)
{
    const struct trk_pixel_settings *settings = &params->settings;
    params->least_diameter_squared_cm2 = trk_square(2 * settings->doublets.min_pt_gev / TRK_FIELD_GEV_PER_CM);
    params->size_per_slope = 8 * params->conditions.modules[0].thickness_cm / params->conditions.pitch_cm[1];
    params->max_curvature_per_cm = TRK_FIELD_GEV_PER_CM / settings->triplets.min_pt_gev;
    for (uint32_t p = 0; p < settings->doublets.layer_pair_count; p++) {
        const struct trk_layer_pair *pair = &settings->doublets.layer_pairs[p];
        params->doublet_cuts[p] = cuts_of(pair);
        params->starting_pairs[pair->inner] |= (uint32_t)pair->starts_tracks << pair->outer;
    }
    for (uint32_t f = 0; f < TRK_FEDS; f++) {
        const struct trk_fed *fed = &params->conditions.feds[f];
        for (uint32_t m = 0; m < fed->module_count; m++)
            params->layer_1_modules[f] += params->conditions.modules[fed->modules[m]].layer == 0;
    }

    struct trk_rz_bounds zr_bins[TRK_ZR_BINS];
    for (uint32_t layer = 0; layer < TRK_LAYERS; layer++)
        lay_out_zr_bins(params, layer, &zr_bins[layer * TRK_ZR_BINS_PER_LAYER]);
    for (uint32_t zr_bin = 0; zr_bin < TRK_ZR_BINS; zr_bin++) {
        struct trk_search_list *list = &params->search_lists[zr_bin];
        add_searches(params, zr_bins, zr_bin, true);
        list->outer_count = list->count;
        add_searches(params, zr_bins, zr_bin, false);
        if (list->outer_count == 0 || list->outer_count == list->count)
            list->outer_count = list->count = 0;
    }
}
