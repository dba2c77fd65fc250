#include "reco/pixel/detector/parameters.h"

#include "reco/pixel/detector/coverage.h"
#include "reco/pixel/detector/hit_rules.h"
#include "reco/pixel/detector/layer_pairs.h"
#include "reco/pixel/detector/searches.h"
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

static void derive_from_field(struct trk_pixel_parameters *params)
{
    const float gev_per_cm = trk_gev_per_cm(&params->conditions);
    params->inverse_pt_per_curvature = gev_per_cm == 0 ? 0 : 1 / gev_per_cm;
    params->bending_gev_per_cm =
        trk_max(fabsf(gev_per_cm), (float)(LEAST_SEARCH_FIELD_TESLA * TRK_GEV_PER_TESLA_CM));
    params->least_diameter_squared_cm2 =
        trk_square(2 * params->settings.doublets.min_pt_gev / params->bending_gev_per_cm);
    params->merging_units_per_cm =
        TRK_PHI_UNITS_PER_RAD * fabsf(gev_per_cm) / trk_max(2 * params->settings.fit.merging_pt_gev, 0.01F);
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
            /* Without a field the fit is not a circle, whose tip then says nothing. */
            .tip_variances =
                params->inverse_pt_per_curvature == 0
                    ? INFINITY
                    : (first ? 1.5F : 2.5F) * trk_square(settings->three_hit_tracks.max_tight_tip_sigmas),
        };
    }
}

/* What the fit and track following need of each layer. */
static void summarise_layers(struct trk_pixel_parameters *params)
{
    const struct trk_conditions *conditions = &params->conditions;
    const struct trk_fit_settings *fit = &params->settings.fit;
    double material[TRK_MAX_LAYERS] = {0}, modules[TRK_MAX_LAYERS] = {0};
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        const struct trk_module *module = &conditions->modules[m];
        const float own_cm = fit->hit_error_scale * trk_max(module->error_cm[0][0], module->error_cm[1][0]);
        float *error_cm = &params->hit_errors_cm[module->layer];
        *error_cm =
            trk_max(*error_cm, sqrtf(trk_square(own_cm) +
                                     trk_square(trk_max(fit->extra_error_x_cm, fit->extra_error_y_cm))));
        material[module->layer] += module->radiation_lengths;
        modules[module->layer]++;
    }
    float least_r_cm = FLT_MAX;
    for (uint32_t layer = 0; layer < conditions->layer_count; layer++) {
        struct trk_rz_bounds *ends = &params->layer_ends[layer];
        *ends = params->layer_bounds[layer];
        params->barrel_layers |= (uint64_t)conditions->layers[layer].is_barrel << layer;
        least_r_cm = trk_min(least_r_cm, ends->min_r_cm);
        if (conditions->layers[layer].is_barrel)
            ends->min_r_cm = ends->max_r_cm = trk_layer_r_cm(params, layer);
        else
            ends->min_z_cm = ends->max_z_cm = trk_layer_z_cm(params, layer);
        params->layer_cuts[layer].radiation_lengths = (float)(material[layer] / modules[layer]);
    }
    params->beam_pipe_radius_cm = 0.85F * trk_max(least_r_cm, 0);
    params->per_beam_length_cm = 1 / trk_max(conditions->beam.sigma_z_cm, 1);
    struct trk_track_cuts *cuts = &params->settings.three_hit_tracks;
    if (cuts->network_count == 0 || (!trk_is_cms_phase_1(conditions) && trk_has_default_network(cuts)))
        memset(&cuts->network, 0, sizeof cuts->network);
    const uint32_t mode = params->settings.following.mode;
    params->follows_tracks =
        mode == TRK_FOLLOWING_AUTO ? !trk_is_cms_phase_1(conditions) : mode == TRK_FOLLOWING_ON;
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
    summarise_layers(params);
    if (!trk_resolve_layer_pairs(params, error))
        return false;
    for (uint32_t p = 0; p < params->settings.doublets.layer_pair_count; p++) {
        const struct trk_layer_pair *pair = &params->settings.doublets.layer_pairs[p];
        const struct trk_pair_layers layers = params->pair_layers[p];
        params->starting_pairs[layers.inner] |= (uint64_t)pair->starts_tracks << layers.outer;
    }
    trk_plan_searches(params);
    trk_map_coverage(params);
    return true;
}
