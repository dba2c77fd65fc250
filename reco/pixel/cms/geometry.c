/* cpefast.bin: each module's place, axes, Lorentz drift and hit errors. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "reco/pixel/cms/files.h"

enum {
    MODULE_COUNT = 16,
    RECORDS = 20,
    RECORD_BYTES = 112,
    LAYER_STARTS = 211452,
    FILE_BYTES = 211612,
};

const uint32_t trk_first_module_of_layer[TRK_CMS_LAYERS + 1] = {0,    96,   320,  672,  1184,           1296,
                                                                1408, 1520, 1632, 1744, TRK_CMS_MODULES};

void trk_start_cms_conditions(struct trk_conditions *conditions)
{
    static const char *const names[TRK_CMS_LAYERS] = {"B1",  "B2",  "B3",  "B4",  "D1+",
                                                      "D2+", "D3+", "D1-", "D2-", "D3-"};
    memset(conditions, 0, sizeof *conditions);
    (void)snprintf(conditions->name, sizeof conditions->name, "cms-phase1-pixels");
    conditions->field_tesla = 3.8112023F;
    conditions->layer_count = TRK_CMS_LAYERS;
    conditions->module_count = TRK_CMS_MODULES;
    conditions->has_feds = true;
    for (uint32_t layer = 0; layer < TRK_CMS_LAYERS; layer++) {
        (void)snprintf(conditions->layers[layer].name, TRK_LAYER_NAME_BYTES, "%s", names[layer]);
        conditions->layers[layer].is_barrel = layer < TRK_CMS_BARREL_LAYERS;
        for (uint32_t m = trk_first_module_of_layer[layer]; m < trk_first_module_of_layer[layer + 1]; m++) {
            struct trk_module *module = &conditions->modules[m];
            module->layer = layer;
            module->sensor.pixels[0] = TRK_MODULE_ROWS;
            module->sensor.pixels[1] = TRK_MODULE_COLUMNS;
            module->sensor.has_big_pixels = true;
        }
    }
}

static float dot(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static bool check_frame(const struct trk_module *module, struct trk_error *error)
{
    const float radius_cm = hypotf(module->centre_cm[0], module->centre_cm[1]);
    const float distance_cm = fabsf(module->origin_cm[2]);
    if (!trk_check_range("its radius in cm", &radius_cm, 1, 2, 20, error) ||
        !trk_check_range("its z in cm", &module->centre_cm[2], 1, -60, 60, error))
        return false;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            if (!(fabsf(dot(module->axes[i], module->axes[j]) - (float)(i == j)) < 1e-3F))
                return trk_fail(error, "its axes are not perpendicular unit vectors");
        if (!(fabsf(dot(module->axes[i], module->centre_cm) + module->origin_cm[i]) < 0.1F))
            return trk_fail(error, "the origin in its frame does not agree with its centre and axes");
    }
    return trk_check_range("its plane's distance from the origin in cm", &distance_cm, 1, 1, 100, error);
}

static bool check_response(const struct trk_module *module, struct trk_error *error)
{
    return trk_check_range("a Lorentz shift in cm", module->lorentz_shift_cm, 2, -0.1F, 0.1F, error) &&
           trk_check_range("a Lorentz width in cm", module->lorentz_width_cm, 2, -0.2F, 0.2F, error) &&
           trk_check_range("an x error in cm", module->error_cm[0], 3, 1e-6F, 0.1F, error) &&
           trk_check_range("a y error in cm", module->error_cm[1], 3, 1e-6F, 0.1F, error);
}

static bool check_identity(const struct trk_module *module, uint32_t index, struct trk_bytes record,
                           struct trk_error *error)
{
    const bool barrel = module->layer < TRK_CMS_BARREL_LAYERS;
    const uint32_t ordinal = barrel ? module->layer + 1 : (module->layer - TRK_CMS_BARREL_LAYERS) % 3 + 1;
    if ((trk_file_u32(record, 4) & UINT16_MAX) != index)
        return trk_fail(error, "its record is that of module %u", trk_file_u32(record, 4) & UINT16_MAX);
    if (record.data[0] != barrel || trk_file_u32(record, 0) >> 16 != ordinal)
        return trk_fail(error, "its record is not that of a module in %s %u",
                        barrel ? "barrel layer" : "disk", ordinal);
    if (module->det_id >> 25 != (barrel ? 0x9U : 0xAU))
        return trk_fail(error, "its DetId 0x%08X is not one of the pixel %s", module->det_id,
                        barrel ? "barrel" : "end-caps");
    return true;
}

static bool parse_module(struct trk_module *module, uint32_t index, struct trk_bytes file,
                         struct trk_error *error)
{
    const struct trk_bytes record = {file.data + RECORDS + RECORD_BYTES * index, RECORD_BYTES};
    trk_file_floats(file, 8, module->sensor.pitch_cm, 2);
    trk_file_floats(file, module->layer < TRK_CMS_BARREL_LAYERS ? 0 : 4, &module->thickness_cm, 1);
    module->det_id = trk_file_u32(record, 8);
    trk_file_floats(record, 12, module->lorentz_shift_cm, 2);
    trk_file_floats(record, 20, module->lorentz_width_cm, 2);
    trk_file_floats(record, 28, module->origin_cm, 3);
    trk_file_floats(record, 40, module->error_cm[0], 3);
    trk_file_floats(record, 52, module->error_cm[1], 3);
    trk_file_floats(record, 64, module->centre_cm, 3);
    for (size_t axis = 0; axis < 3; axis++)
        trk_file_floats(record, 76 + 12 * axis, module->axes[axis], 3);
    return check_identity(module, index, record, error) && check_frame(module, error) &&
           check_response(module, error);
}

bool trk_parse_geometry(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error)
{
    if (file.size >= RECORDS && trk_file_u32(file, MODULE_COUNT) != TRK_CMS_MODULES)
        return trk_fail(error, "it has %u modules, not the %d of the Phase-1 detector",
                        trk_file_u32(file, MODULE_COUNT), TRK_CMS_MODULES);
    if (!trk_check_file_size(file, FILE_BYTES, error))
        return false;
    for (uint32_t layer = 0; layer <= TRK_CMS_LAYERS; layer++)
        if (trk_file_u32(file, LAYER_STARTS + 4 * layer) != trk_first_module_of_layer[layer])
            return trk_fail(error, "layer %u starts at module %u, not %u", layer,
                            trk_file_u32(file, LAYER_STARTS + 4 * layer), trk_first_module_of_layer[layer]);
    float thickness_cm[2], pitch_cm[2];
    trk_file_floats(file, 0, thickness_cm, 2);
    trk_file_floats(file, 8, pitch_cm, 2);
    if (!trk_check_range("a sensor's thickness in cm", thickness_cm, 2, 0.005F, 0.1F, error) ||
        !trk_check_range("a pixel's pitch in cm", pitch_cm, 2, 0.005F, 0.02F, error))
        return false;
    for (uint32_t i = 0; i < TRK_CMS_MODULES; i++)
        if (!parse_module(&conditions->modules[i], i, file, error))
            return trk_fail(error, "module %u: %s", i, error->text);
    return true;
}
