/* Reads the TrackML challenge's detectors.csv, which gives half sizes, in millimetres. */
#include <inttypes.h>
#include <stdlib.h>

#include "reco/base/exact_math.h"
#include "reco/base/table.h"
#include "reco/pixel/description/load.h"
#include "reco/pixel/description/modules.h"
#include "tools/detector/detector.h"
#include "tools/pixel/trackml.h"

/* The file does not give these. The shift is how far the pixel barrel's hits lie from the mean of their
 * cells. */
#define FIELD_TESLA 2
#define BEAM_LENGTH_CM 5.5F
#define BEAM_WIDTH_CM 0.0015F
#define PIXEL_BARREL_SHIFT_CM 0.00181F
#define AXIS_TOLERANCE 0.001F

enum {
    VOLUMES = 256,
    PIXEL_BARREL_VOLUME = 8,
};

enum {
    VOLUME_ID,
    LAYER_ID,
    MODULE_ID,
    CENTRE,
    AXES = CENTRE + 3,
    HALF_SIZE = AXES + 6,
    PITCH = HALF_SIZE + 2,
    HALF_THICKNESS = PITCH + 2,
};

/* A trapezoid becomes the rectangle around it, in which its cells are numbered. */
static const struct trk_column columns[] = {
    {.name = "volume_id"},    {.name = "layer_id"},  {.name = "module_id"},
    {.name = "cx"},           {.name = "cy"},        {.name = "cz"},
    {.name = "rot_xu"},       {.name = "rot_yu"},    {.name = "rot_zu"},
    {.name = "rot_xv"},       {.name = "rot_yv"},    {.name = "rot_zv"},
    {.name = "module_maxhu"}, {.name = "module_hv"}, {.name = "pitch_u"},
    {.name = "pitch_v"},      {.name = "module_t"},  {0}};

static bool parse_volumes(const char *text, bool wanted[VOLUMES], struct trk_error *error)
{
    const bool wants_all = strcmp(text, "all") == 0;
    memset(wanted, wants_all, VOLUMES);
    for (const char *next = text; !wants_all;) {
        char *end;
        const unsigned long volume = strtoul(next, &end, 10);
        if (end == next || volume >= VOLUMES || (*end != ',' && *end != '\0'))
            return trk_fail(error, "--volumes takes 'all' or a list such as 7,8,9, not '%s'", text);
        wanted[volume] = true;
        if (*end == '\0')
            break;
        next = end + 1;
    }
    return true;
}

static float length_cm(struct trk_table *table, uint32_t column, double min_cm, double max_cm)
{
    const double scale = TRK_TRACKML_CM_PER_MM;
    return (float)(scale * trk_table_number(table, column, min_cm / scale, max_cm / scale));
}

static void read_shape(struct trk_table *table, struct trk_module *module)
{
    for (uint32_t i = 0; i < 3; i++)
        module->centre_cm[i] = length_cm(table, CENTRE + i, -TRK_MAX_POSITION_CM, TRK_MAX_POSITION_CM);
    module->thickness_cm =
        2 * length_cm(table, HALF_THICKNESS, TRK_LEAST_THICKNESS_CM, TRK_MAX_THICKNESS_CM / 2.0);
    for (uint32_t axis = 0; axis < 2; axis++) {
        for (uint32_t i = 0; i < 3; i++)
            module->axes[axis][i] = (float)trk_table_number(table, AXES + 3 * axis + i, -1, 1);
        if (fabsf(trk_dot(module->axes[axis], module->axes[axis]) - 1) > AXIS_TOLERANCE)
            trk_table_fail(table, AXES + 3 * axis, "the axis %c is not a unit vector", "uv"[axis]);
        const float size_cm = 2 * length_cm(table, HALF_SIZE + axis, 0, TRK_MAX_SENSOR_CM / 2.0);
        module->sensor.pitch_cm[axis] = length_cm(table, PITCH + axis, TRK_LEAST_PITCH_CM, TRK_MAX_SENSOR_CM);
        const float cells = rintf(size_cm / module->sensor.pitch_cm[axis]);
        if (cells >= 1 && cells <= TRK_MAX_PIXELS_PER_AXIS)
            module->sensor.pixels[axis] = (uint16_t)cells;
        else
            trk_table_fail(table, PITCH + axis, "this gives %g cells, not 1 to %d", cells,
                           TRK_MAX_PIXELS_PER_AXIS);
    }
    if (fabsf(trk_dot(module->axes[0], module->axes[1])) > AXIS_TOLERANCE)
        trk_table_fail(table, AXES + 3, "the axes u and v are not perpendicular");
}

/* `seen` has a byte for each module_id of each layer. */
static void read_row(struct trk_table *table, const bool wanted[VOLUMES], bool (*seen)[UINT16_MAX + 1],
                     struct trk_conditions *conditions)
{
    const uint8_t volume = (uint8_t)trk_table_unsigned(table, VOLUME_ID, VOLUMES - 1);
    const uint8_t layer_id = (uint8_t)trk_table_unsigned(table, LAYER_ID, UINT8_MAX);
    const uint16_t module_id = (uint16_t)trk_table_unsigned(table, MODULE_ID, UINT16_MAX - 1);
    if (!wanted[volume])
        return;
    struct trk_module module = {
        .trackml_id = trk_trackml_id(volume, layer_id, module_id),
        .lorentz_shift_cm = {volume == PIXEL_BARREL_VOLUME ? PIXEL_BARREL_SHIFT_CM : 0}};
    read_shape(table, &module);

    char name[TRK_LAYER_NAME_BYTES];
    struct trk_error cause;
    (void)snprintf(name, sizeof name, "volume %u, layer %u", volume, layer_id);
    module.layer = trk_layer_named(conditions, name);
    const bool is_barrel = hypotf(module.axes[0][2], module.axes[1][2]) > 0.5F;
    if (module.layer == conditions->layer_count && !trk_add_layer(conditions, name, is_barrel, &cause))
        trk_table_fail(table, LAYER_ID, "%s", cause.text);
    else if (conditions->module_count == TRK_MAX_MODULES)
        trk_table_fail(table, MODULE_ID, "there are more than %d modules", TRK_MAX_MODULES);
    else if (seen[module.layer][module_id])
        trk_table_fail(table, MODULE_ID, "module %u of %s comes twice", module_id, name);
    if (!trk_table_ok(table))
        return;
    seen[module.layer][module_id] = true;
    conditions->modules[conditions->module_count++] = module;
}

/* B1, B2, ... from the inside, and D1+, ... and D1-, ... from the centre, which is the layers' order. */
static void rename_layers(struct trk_conditions *conditions)
{
    static const char *const endings[] = {"", "+", "-"};
    uint32_t kinds[TRK_MAX_LAYERS] = {0};
    uint32_t counts[3] = {0};
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        const struct trk_module *module = &conditions->modules[m];
        kinds[module->layer] =
            conditions->layers[module->layer].is_barrel ? 0 : 1 + (module->centre_cm[2] < 0);
    }
    for (uint32_t i = 0; i < conditions->layer_count; i++) {
        char *name = memset(conditions->layers[i].name, 0, TRK_LAYER_NAME_BYTES);
        (void)snprintf(name, TRK_LAYER_NAME_BYTES, "%c%u%s", kinds[i] ? 'D' : 'B', ++counts[kinds[i]],
                       endings[kinds[i]]);
    }
}

bool trk_import_trackml(struct trk_conditions *conditions, const char *path, const char *volumes,
                        struct trk_error *error)
{
    bool wanted[VOLUMES];
    bool(*seen)[UINT16_MAX + 1] = parse_volumes(volumes, wanted, error)
                                      ? trk_allocate(TRK_MAX_LAYERS * sizeof *seen, "the modules", error)
                                      : NULL;
    if (!seen)
        return false;
    memset(conditions, 0, sizeof *conditions);
    struct trk_table *table = trk_table_open(path, columns, error);
    while (trk_table_next(table))
        read_row(table, wanted, seen, conditions);
    free(seen);
    if (!trk_table_close(table))
        return false;
    if (conditions->layer_count < 3)
        return trk_fail(error, "%s: a track needs 3 layers, and the volumes %s have %u", path, volumes,
                        conditions->layer_count);
    (void)snprintf(conditions->name, sizeof conditions->name, "trackml");
    conditions->field_tesla = FIELD_TESLA;
    conditions->beam =
        (struct trk_beam_spot){.sigma_z_cm = BEAM_LENGTH_CM, .width_cm = {BEAM_WIDTH_CM, BEAM_WIDTH_CM}};
    trk_complete_description(conditions);
    rename_layers(conditions);
    return true;
}
