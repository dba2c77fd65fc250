#include "reco/pixel/detector/coverage.h"

#include "reco/pixel/detector/sensor.h"

enum {
    MOST_STEPS = 512, /* along one side of a sensor */
};

/* A rectangle on a sensor, in pixels. */
struct patch {
    uint32_t module;
    int first[2], count[2];
};

/* The most cells that a centimetre along one of the module's axes can cross. */
static float cells_per_cm(const struct trk_pixel_parameters *params, const struct trk_module *module,
                          const float *axis)
{
    const float *centre_cm = module->centre_cm;
    const float r_cm = trk_max(sqrtf(trk_square(centre_cm[0]) + trk_square(centre_cm[1])), 0.1F);
    const float around = fabsf(centre_cm[0] * axis[1] - centre_cm[1] * axis[0]) / r_cm;
    /* Seen from the beam, the ends of a large sensor lie at another angle than its centre. */
    const float turn = (trk_half_size_cm(&module->sensor, 0) + trk_half_size_cm(&module->sensor, 1)) / r_cm;
    const bool is_parallel = fabsf(axis[2]) > 0.99F;
    return trk_coverage_rows_per_cm(params, module->layer) +
           (is_parallel ? 0 : trk_min(around + turn, 1)) * TRK_COVERAGE_COLUMNS / (2 * TRK_PI * r_cm);
}

/* A module lies beside the middle of its layer, so each point is projected there from the beam spot. */
static void mark_point(struct trk_pixel_parameters *params, const struct trk_module *module, float u_cm,
                       float v_cm, uint16_t value)
{
    float at_cm[3];
    for (int c = 0; c < 3; c++)
        at_cm[c] = trk_beam_frame(&params->conditions, module, c, u_cm, v_cm);
    const float r_cm = sqrtf(trk_square(at_cm[0]) + trk_square(at_cm[1]));
    const struct trk_rz_bounds ends = params->layer_ends[module->layer];
    const float along_cm = params->conditions.layers[module->layer].is_barrel
                               ? at_cm[2] * ends.min_r_cm / r_cm
                               : r_cm * ends.min_z_cm / at_cm[2];
    const int32_t phi_units = (int32_t)(trk_atan2(at_cm[1], at_cm[0]) * TRK_PHI_UNITS_PER_RAD);
    params->coverage[module->layer][trk_coverage_cell(params, module->layer, along_cm, phi_units)] = value;
}

static void mark(struct trk_pixel_parameters *params, struct patch patch, uint16_t value)
{
    const struct trk_module *module = &params->conditions.modules[patch.module];
    float low_cm[2], size_cm[2];
    int steps[2];
    for (int axis = 0; axis < 2; axis++) {
        const float half_cm = trk_half_size_cm(&module->sensor, axis);
        const float pixel_cm = 2 * half_cm / (float)module->sensor.pixels[axis];
        low_cm[axis] = (float)patch.first[axis] * pixel_cm - half_cm;
        size_cm[axis] = (float)patch.count[axis] * pixel_cm;
        steps[axis] = (int)trk_clamp(
            1.3F * size_cm[axis] * cells_per_cm(params, module, module->axes[axis]) + 1, 1, MOST_STEPS);
    }
    for (int i = 0; i < steps[0]; i++)
        for (int j = 0; j < steps[1]; j++)
            mark_point(params, module, low_cm[0] + size_cm[0] * ((float)i + 0.5F) / (float)steps[0],
                       low_cm[1] + size_cm[1] * ((float)j + 0.5F) / (float)steps[1], value);
}

static void mark_modules(struct trk_pixel_parameters *params, bool masked)
{
    for (uint32_t m = 0; m < params->conditions.module_count; m++) {
        const struct trk_module *module = &params->conditions.modules[m];
        if (module->is_masked == masked)
            mark(params, (struct patch){m, {0, 0}, {module->sensor.pixels[0], module->sensor.pixels[1]}},
                 masked ? TRK_NOT_COVERED : (uint16_t)m);
    }
}

static void mark_bad_chips(struct trk_pixel_parameters *params)
{
    for (const struct trk_fed *fed = params->conditions.feds; fed < params->conditions.feds + TRK_FEDS; fed++)
        for (uint32_t i = 0; i < TRK_LINKS_PER_FED * TRK_ROCS_PER_LINK; i++) {
            const struct trk_roc roc = fed->rocs[i / TRK_ROCS_PER_LINK][i % TRK_ROCS_PER_LINK];
            const int first_row = roc.flags & TRK_ROC_TURNED ? TRK_ROC_ROWS : 0;
            if (roc.flags & TRK_ROC_CABLED && (roc.flags & TRK_ROC_BAD || !fed->listed))
                mark(params,
                     (struct patch){
                         roc.module, {first_row, roc.first_column}, {TRK_ROC_ROWS, TRK_ROC_COLUMNS}},
                     TRK_NOT_COVERED);
        }
}

/* The dead parts come last, since a track's place is too uncertain to say that it missed them. */
void trk_map_coverage(struct trk_pixel_parameters *params)
{
    memset(params->coverage, 0xFF, params->conditions.layer_count * sizeof *params->coverage);
    mark_modules(params, false);
    mark_modules(params, true);
    mark_bad_chips(params);
    for (uint32_t layer = 0; layer < params->conditions.layer_count; layer++)
        for (uint32_t cell = 0; cell < TRK_COVERAGE_CELLS; cell++)
            params->covered[layer][cell / 32] |= (uint32_t)(params->coverage[layer][cell] != TRK_NOT_COVERED)
                                                 << cell % 32;
}
