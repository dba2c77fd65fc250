#include "reco/pixel/detector/parameters.h"

#include "reco/pixel/detector/sensor.h"

/* Covers Lorentz drift and rounding. */
#define BOX_MARGIN_CM 0.1F

/* A flat sensor comes nearest to the beam between its corners, so this samples a grid of points on it. */
static void include_module(struct trk_rz_bounds *box, const struct trk_conditions *conditions,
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
            box->min_r_cm = trk_min(box->min_r_cm, r_cm - BOX_MARGIN_CM);
            box->max_r_cm = trk_max(box->max_r_cm, r_cm + BOX_MARGIN_CM);
            box->min_z_cm = trk_min(box->min_z_cm, at_cm[2] - BOX_MARGIN_CM);
            box->max_z_cm = trk_max(box->max_z_cm, at_cm[2] + BOX_MARGIN_CM);
        }
}

static void lay_out_rings(struct trk_pixel_parameters *model, uint32_t layer, struct trk_rz_bounds *rings)
{
    struct trk_rz_bounds whole = {FLT_MAX, -FLT_MAX, FLT_MAX, -FLT_MAX};
    for (uint32_t m = 0; m < TRK_MODULES; m++)
        if (model->conditions.modules[m].layer == layer)
            include_module(&whole, &model->conditions, &model->conditions.modules[m]);
    if (whole.min_r_cm > whole.max_r_cm)
        whole = (struct trk_rz_bounds){0, 1, 0, 1}; /* a layer with no module */

    model->layer_boxes[layer] = whole;
    const bool barrel = layer < TRK_BARREL_LAYERS;
    const float start_cm = barrel ? whole.min_z_cm : whole.min_r_cm;
    const float width_cm = ((barrel ? whole.max_z_cm : whole.max_r_cm) - start_cm) / TRK_RINGS_PER_LAYER;
    model->ring_scales[layer] = (struct trk_ring_scale){start_cm, 1 / width_cm};
    for (uint32_t i = 0; i < TRK_RINGS_PER_LAYER; i++) {
        const float low_cm = start_cm + ((float)i - 1e-3F) * width_cm;
        const float high_cm = start_cm + ((float)i + 1.001F) * width_cm;
        rings[i] = barrel ? (struct trk_rz_bounds){whole.min_r_cm, whole.max_r_cm, low_cm, high_cm}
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

static void add_searches(struct trk_pixel_parameters *model, const struct trk_rz_bounds *rings,
                         uint32_t middle_ring, bool outwards)
{
    const struct trk_doublet_settings *doublets = &model->settings.doublets;
    struct trk_search_list *list = &model->search_lists[middle_ring];
    for (uint32_t p = 0; p < doublets->layer_pair_count; p++) {
        const struct trk_layer_pair *pair = &doublets->layer_pairs[p];
        if ((outwards ? pair->inner : pair->outer) != middle_ring / TRK_RINGS_PER_LAYER)
            continue;
        for (uint32_t i = 0; i < TRK_RINGS_PER_LAYER; i++) {
            const uint32_t ring = (outwards ? pair->outer : pair->inner) * TRK_RINGS_PER_LAYER + i;
            struct trk_rz_bounds inner = rings[outwards ? middle_ring : ring];
            const struct trk_rz_bounds outer = rings[outwards ? ring : middle_ring];
            inner.min_z_cm = trk_max(inner.min_z_cm, pair->min_inner_z_cm);
            inner.max_z_cm = trk_min(inner.max_z_cm, pair->max_inner_z_cm);
            if (inner.min_z_cm <= inner.max_z_cm &&
                trk_boxes_may_pair(inner, outer, doublets->max_z0_cm, pair->max_dr_cm))
                list->searches[list->count++] =
                    (struct trk_search){outwards ? outer : inner, ring * TRK_CELLS_PER_RING, p,
                                        (uint32_t)model->doublet_cuts[p].max_dphi_units, pair->max_dr_cm};
        }
    }
}

void trk_pixel_parameters_derive(struct trk_pixel_parameters *model)
{
    const struct trk_pixel_settings *settings = &model->settings;
    model->least_diameter_squared_cm2 = trk_square(2 * settings->doublets.min_pt_gev / TRK_FIELD_GEV_PER_CM);
    model->size_per_slope = 8 * model->conditions.modules[0].thickness_cm / model->conditions.pitch_cm[1];
    model->max_curvature_per_cm = TRK_FIELD_GEV_PER_CM / settings->links.min_pt_gev;
    for (uint32_t p = 0; p < settings->doublets.layer_pair_count; p++) {
        const struct trk_layer_pair *pair = &settings->doublets.layer_pairs[p];
        model->doublet_cuts[p] = cuts_of(pair);
        model->starting_pairs[pair->inner] |= (uint32_t)pair->starts_tracks << pair->outer;
    }
    for (uint32_t f = 0; f < TRK_FEDS; f++) {
        const struct trk_fed *fed = &model->conditions.feds[f];
        for (uint32_t m = 0; m < fed->module_count; m++)
            model->layer_1_modules[f] += model->conditions.modules[fed->modules[m]].layer == 0;
    }

    struct trk_rz_bounds rings[TRK_RINGS];
    for (uint32_t layer = 0; layer < TRK_LAYERS; layer++)
        lay_out_rings(model, layer, &rings[layer * TRK_RINGS_PER_LAYER]);
    for (uint32_t ring = 0; ring < TRK_RINGS; ring++) {
        struct trk_search_list *list = &model->search_lists[ring];
        add_searches(model, rings, ring, true);
        list->outer_count = list->count;
        add_searches(model, rings, ring, false);
        if (list->outer_count == 0 || list->outer_count == list->count)
            list->outer_count = list->count = 0;
    }
}
