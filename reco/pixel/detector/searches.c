#include "reco/pixel/detector/searches.h"

#define ROUNDING_CM 0.002

static struct trk_grid_axis axis_over(float low_cm, float high_cm, int bits)
{
    return (struct trk_grid_axis){low_cm, (float)(1 << bits) / (high_cm - low_cm)};
}

static bool is_middle_layer(const struct trk_pixel_parameters *params, uint32_t layer)
{
    bool pairs_inwards = false, pairs_outwards = false;
    for (uint32_t p = 0; p < params->settings.doublets.layer_pair_count; p++) {
        pairs_inwards |= params->pair_layers[p].outer == layer;
        pairs_outwards |= params->pair_layers[p].inner == layer;
    }
    return pairs_inwards && pairs_outwards;
}

/* Every bin must be cleared and summed for each event. So only barrels that hold the inner hits of triplets
 * get fine bins: other windows are too long to gain from them. */
static uint32_t bins_per_column(const struct trk_pixel_parameters *params, uint32_t layer)
{
    for (uint32_t p = 0; p < params->settings.doublets.layer_pair_count; p++) {
        const struct trk_pair_layers pair = params->pair_layers[p];
        if (pair.inner == layer && params->conditions.layers[layer].is_barrel &&
            params->conditions.layers[pair.outer].is_barrel && is_middle_layer(params, pair.outer))
            return TRK_MAX_BINS_PER_COLUMN;
    }
    return TRK_MAX_BINS_PER_COLUMN / 4;
}

static void lay_out_grid(struct trk_pixel_parameters *params)
{
    params->grid_bins = TRK_GRID_ALIGNMENT_BINS;
    for (uint32_t layer = 0; layer < params->conditions.layer_count; layer++) {
        const struct trk_rz_bounds bounds = params->layer_bounds[layer];
        const bool barrel = params->conditions.layers[layer].is_barrel;
        const struct trk_grid_axis r = axis_over(bounds.min_r_cm, bounds.max_r_cm,
                                                 barrel ? TRK_ACROSS_BITS : TRK_ALONG_BITS),
                                   z = axis_over(bounds.min_z_cm, bounds.max_z_cm,
                                                 barrel ? TRK_ALONG_BITS : TRK_ACROSS_BITS);
        const struct trk_grid_axis along = barrel ? z : r, across = barrel ? r : z;
        const uint32_t bins = bins_per_column(params, layer);
        params->layer_grids[layer] = (struct trk_layer_grid){
            .along = along,
            .across = across,
            .along_per_across = along.units_per_cm / across.units_per_cm,
            .first_bin = params->grid_bins,
            .bin_shift = TRK_ALONG_BITS - (uint32_t)__builtin_ctz(bins),
            .first_column = (uint16_t)(layer * TRK_COLUMNS),
            .is_barrel = barrel,
        };
        params->grid_bins += TRK_COLUMNS * bins;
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

static struct trk_search *add_search(struct trk_pixel_parameters *params, struct trk_search_list *list,
                                     uint32_t pair, uint32_t layer)
{
    struct trk_search *search = &params->searches[list->end++];
    search->grid = params->layer_grids[layer];
    search->bounds = params->layer_bounds[layer];
    search->cuts = cuts_of(&params->settings.doublets.layer_pairs[pair]);
    return search;
}

/* On a circle, phi = phi0 + asin(a r + b / r), where a is about half the curvature and b about the distance
 * from the beam. This bounds the second divided difference of that function, for the triplets that the cuts
 * allow. Where a circle may turn back before the outer hit there is no bound. */
static void bound_curving(const struct trk_pixel_parameters *params, struct trk_search *search,
                          uint32_t inner_layer, double most_r_cm)
{
    const double least_r_cm = search->bounds.min_r_cm, curvature_per_cm = params->max_curvature_per_cm;
    const double tip_cm = params->layer_cuts[inner_layer].max_tip_cm + ROUNDING_CM;
    const double stretch = 1 / (1 - curvature_per_cm * tip_cm);
    const double a_per_cm = stretch * curvature_per_cm / 2, b_cm = stretch * tip_cm;
    const double sine = a_per_cm * most_r_cm + b_cm / least_r_cm;
    search->tip_units_cm = search->bend_units_per_cm2 = 1e12F;
    if (!(least_r_cm > 0 && stretch > 0 && sine < 0.7))
        return;
    const double secant = 1 / sqrt(1 - sine * sine), b_per_cm = b_cm / (least_r_cm * least_r_cm);
    const double cubic_per_cm2 =
        fmax(a_per_cm * a_per_cm * a_per_cm * most_r_cm, b_per_cm * b_per_cm * b_per_cm * least_r_cm);
    search->tip_units_cm = (float)(TRK_PHI_UNITS_PER_RAD * secant * b_cm);
    search->bend_units_per_cm2 =
        (float)(TRK_PHI_UNITS_PER_RAD * secant * secant * secant * 0.6 * cubic_per_cm2);
}

static void list_searches(struct trk_pixel_parameters *params, uint32_t layer, struct trk_search_list *list)
{
    const uint32_t pair_count = params->settings.doublets.layer_pair_count;
    float most_r_cm = 0;
    for (uint32_t p = 0; p < pair_count; p++)
        if (params->pair_layers[p].inner == layer)
            most_r_cm = trk_max(most_r_cm,
                                add_search(params, list, p, params->pair_layers[p].outer)->bounds.max_r_cm);
    list->first_inwards = list->end;
    for (uint32_t p = 0; p < pair_count; p++) {
        if (params->pair_layers[p].outer != layer)
            continue;
        struct trk_search *search = add_search(params, list, p, params->pair_layers[p].inner);
        search->bounds.min_z_cm = trk_max(search->bounds.min_z_cm, search->cuts.min_inner_z_cm);
        search->bounds.max_z_cm = trk_min(search->bounds.max_z_cm, search->cuts.max_inner_z_cm);
        bound_curving(params, search, params->pair_layers[p].inner, most_r_cm);
    }
}

void trk_plan_searches(struct trk_pixel_parameters *params)
{
    lay_out_grid(params);
    for (uint32_t layer = 0, count = 0; layer < params->conditions.layer_count; layer++) {
        struct trk_search_list *list = &params->search_lists[layer];
        *list = (struct trk_search_list){count, count, count};
        if (is_middle_layer(params, layer))
            list_searches(params, layer, list);
        params->middle_layers |= (uint64_t)(list->end > count) << layer;
        count = list->end;
    }
}
