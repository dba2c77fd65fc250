#include "reco/pixel/detector/hit_rules.h"

#include "reco/pixel/detector/sensor.h"

bool trk_override_conditions(struct trk_conditions *conditions, const struct trk_pixel_settings *settings,
                             struct trk_error *error)
{
    if (!isnan(settings->field_tesla))
        conditions->field_tesla = settings->field_tesla;
    for (uint32_t i = 0; i < settings->beam_spot_count; i++)
        conditions->beam.position_cm[i] = settings->beam_spot_cm[i];
    for (uint32_t i = 0; i < settings->masked_module_count; i++) {
        if (settings->masked_modules[i] >= conditions->module_count)
            return trk_fail(error, "pixel.masked_modules: there is no module %u; those of %s are 0 to %u",
                            settings->masked_modules[i], conditions->name, conditions->module_count - 1);
        conditions->modules[settings->masked_modules[i]].is_masked = true;
    }
    for (struct trk_module *module = conditions->modules;
         module < conditions->modules + conditions->module_count; module++)
        module->thickness_cm *= conditions->layers[module->layer].is_barrel
                                    ? settings->clusters.barrel_active_share
                                    : settings->clusters.disk_active_share;
    /* From here on, TRK_ROC_BAD marks exactly the chips whose pixels are dropped. */
    for (uint32_t f = 0; f < TRK_FEDS; f++)
        for (uint32_t i = 0; i < TRK_LINKS_PER_FED * TRK_ROCS_PER_LINK; i++) {
            struct trk_roc *roc = &conditions->feds[f].rocs[i / TRK_ROCS_PER_LINK][i % TRK_ROCS_PER_LINK];
            if (!settings->unpacking.drop_bad_rocs)
                roc->flags &= ~TRK_ROC_BAD;
            if (roc->flags & TRK_ROC_CABLED && conditions->modules[roc->module].is_masked)
                roc->flags |= TRK_ROC_BAD;
        }
    return true;
}

/* The columns that a track crosses, if it comes from two standard deviations along the beam. */
static float longest_cluster_pixels(const struct trk_conditions *conditions, const struct trk_module *module)
{
    const float reach_cm = fabsf(module->origin_cm[1]) + trk_half_size_cm(&module->sensor, 1) +
                           2 * conditions->beam.sigma_z_cm * fabsf(module->axes[1][2]);
    const float slope = reach_cm / trk_max(fabsf(module->origin_cm[2]), 0.1F);
    return slope * module->thickness_cm / module->sensor.pitch_cm[1];
}

/* Collisions fill eta and phi evenly, so a module's hits go with its area over its radius squared. */
static float log_hit_share(const struct trk_module *module)
{
    const float area_cm2 = 4 * trk_half_size_cm(&module->sensor, 0) * trk_half_size_cm(&module->sensor, 1);
    const float r_cm2 = trk_square(module->centre_cm[0]) + trk_square(module->centre_cm[1]);
    return trk_rough_log(area_cm2 / trk_max(r_cm2, 1));
}

/* With room for two more, as far as 16 bits allow. */
static uint32_t bits_for(uint32_t pixels)
{
    return trk_min_u32(32 - (uint32_t)__builtin_clz(pixels + 1), 16);
}

void trk_derive_hit_rules(struct trk_pixel_parameters *params)
{
    const struct trk_pixel_settings *settings = &params->settings;
    struct trk_conditions *conditions = &params->conditions;
    struct trk_module *const end = conditions->modules + conditions->module_count;
    struct trk_key_layout *layout = &params->key_layout;
    double log_sums[TRK_MAX_LAYERS] = {0};
    for (struct trk_module *module = conditions->modules; module < end; module++) {
        const bool innermost = params->innermost_layers >> module->layer & 1U;
        const uint16_t *pixels = module->sensor.pixels;
        module->least_hit_electrons =
            trk_max_u32((innermost ? settings->layer_1 : settings->other_layers).cluster_cut_electrons, 1);
        module->joins_gaps =
            pixels[1] < TRK_MAX_PIXELS_PER_AXIS && /* else a key has no room for the gap */
            longest_cluster_pixels(conditions, module) >= settings->clusters.join_gaps_from_pixels;
        layout->row_bits = trk_max_u32(layout->row_bits, bits_for(pixels[0]));
        layout->column_bits = trk_max_u32(layout->column_bits, bits_for(pixels[1]));
        log_sums[module->layer] += log_hit_share(module);
        params->layer_module_counts[module->layer]++;
    }
    for (struct trk_module *module = conditions->modules; module < end; module++)
        module->log_hit_share = log_hit_share(module) -
                                (float)(log_sums[module->layer] / params->layer_module_counts[module->layer]);
}

bool trk_check_gains(const struct trk_pixel_parameters *params, struct trk_error *error)
{
    const double usual_electrons = 150, allowed_factor = 10;
    const struct trk_conditions *conditions = &params->conditions;
    const struct trk_gains *gains = &conditions->gains;
    double sums[2] = {0}, counts[2] = {0}; /* in the first layer, and in the others */
    for (uint32_t m = 0; conditions->has_feds && m < TRK_CMS_MODULES; m++)
        for (uint32_t column = 0; column < TRK_MODULE_COLUMNS; column++) {
            const struct trk_gain_code code = gains->codes[m][column][0];
            const bool is_live = code.pedestal != gains->dead_code && code.pedestal != gains->noisy_code;
            sums[conditions->modules[m].layer > 0] +=
                is_live ? (double)code.gain * gains->gain_step + gains->lowest_gain : 0;
            counts[conditions->modules[m].layer > 0] += is_live;
        }
    for (int i = 0; i < 2; i++) {
        const float per_vcal =
            (i ? params->settings.other_layers : params->settings.layer_1).electrons_per_vcal;
        const double electrons = counts[i] > 0 ? sums[i] / counts[i] * per_vcal : usual_electrons;
        if (electrons > usual_electrons * allowed_factor || electrons < usual_electrons / allowed_factor)
            return trk_fail(error,
                            "the mean gain in gain.bin times pixel.%s.electrons_per_vcal gives %.3g "
                            "electrons an ADC count, where about %g are usual. A Run 3 table needs the "
                            "settings of run3.yaml, and an earlier one the defaults",
                            i ? "other_layers" : "layer_1", electrons, usual_electrons);
    }
    return true;
}
