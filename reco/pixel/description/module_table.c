/* Reads modules.csv, which has a row for each module. Whether a layer is a barrel or a disk follows from the
 * way most of its modules face. */
#include <inttypes.h>
#include <stdlib.h>

#include "reco/base/exact_math.h"
#include "reco/base/table.h"
#include "reco/pixel/description/load.h"
#include "reco/pixel/description/modules.h"

#define AXIS_TOLERANCE 0.01F /* lets axes be typed with two or three decimals */
#define ROUNDING 1e-5F

enum {
    MODULE,
    LAYER,
    CENTRE,
    AXES = CENTRE + 3,
    PIXELS = AXES + 6,
    PITCH = PIXELS + 2,
    THICKNESS = PITCH + 2,
    SHIFT,
    POINT_ERROR = SHIFT + 2,
    RADIATION_LENGTHS = POINT_ERROR + 2,
    BIG_PIXELS,
    TRACKML_IDS,
};

static const struct trk_column columns[] = {
    {"module", false},
    {"layer", false},
    {"x_cm", false},
    {"y_cm", false},
    {"z_cm", false},
    {"u_x", false},
    {"u_y", false},
    {"u_z", false},
    {"v_x", false},
    {"v_y", false},
    {"v_z", false},
    {"pixels_u", false},
    {"pixels_v", false},
    {"pitch_u_cm", false},
    {"pitch_v_cm", false},
    {"thickness_cm", false},
    {"shift_u_cm", true},
    {"shift_v_cm", true},
    {"error_u_cm", true},
    {"error_v_cm", true},
    {"radiation_lengths", true},
    {"big_pixels", true},
    {"volume_id", true},
    {"layer_id", true},
    {"module_id", true},
    {0},
};

static float optional_number(struct trk_table *table, uint32_t column, double min, double max)
{
    return trk_table_has(table, column) ? (float)trk_table_number(table, column, min, max) : 0;
}

static void read_axes(struct trk_table *table, struct trk_module *module)
{
    for (uint32_t axis = 0; axis < 2; axis++) {
        float *vector = module->axes[axis];
        for (uint32_t i = 0; i < 3; i++)
            vector[i] =
                (float)trk_table_number(table, AXES + 3 * axis + i, -1 - AXIS_TOLERANCE, 1 + AXIS_TOLERANCE);
        const float length = sqrtf(trk_dot(vector, vector));
        if (fabsf(length - 1) > AXIS_TOLERANCE)
            trk_table_fail(table, AXES + 3 * axis, "%c is not a unit vector: its length is %g", "uv"[axis],
                           length);
        else if (fabsf(length - 1) > ROUNDING)
            for (uint32_t i = 0; i < 3; i++)
                vector[i] /= length;
    }
    const float cosine = trk_dot(module->axes[0], module->axes[1]);
    if (fabsf(cosine) > AXIS_TOLERANCE)
        trk_table_fail(table, AXES + 3, "u and v are not perpendicular: their dot product is %g", cosine);
}

static void read_sensor(struct trk_table *table, struct trk_module *module)
{
    struct trk_sensor *sensor = &module->sensor;
    for (uint32_t axis = 0; axis < 2; axis++) {
        sensor->pixels[axis] = (uint16_t)trk_table_integer(table, PIXELS + axis, 1, TRK_MAX_PIXELS_PER_AXIS);
        sensor->pitch_cm[axis] =
            (float)trk_table_number(table, PITCH + axis, TRK_LEAST_PITCH_CM, TRK_MAX_SENSOR_CM);
        const float size_cm = (float)sensor->pixels[axis] * sensor->pitch_cm[axis];
        if (size_cm > TRK_MAX_SENSOR_CM)
            trk_table_fail(table, PITCH + axis, "the sensor is %g cm long; the most is %d", size_cm,
                           TRK_MAX_SENSOR_CM);
        module->lorentz_shift_cm[axis] = optional_number(table, SHIFT + axis, -0.1, 0.1);
        module->error_cm[axis][0] = optional_number(table, POINT_ERROR + axis, 0, TRK_MAX_SENSOR_CM);
    }
    module->thickness_cm =
        (float)trk_table_number(table, THICKNESS, TRK_LEAST_THICKNESS_CM, TRK_MAX_THICKNESS_CM);
    module->radiation_lengths = optional_number(table, RADIATION_LENGTHS, 0, 1);
    if (trk_table_has(table, RADIATION_LENGTHS)) /* 0 would mean that it is not given */
        module->radiation_lengths = trk_max(module->radiation_lengths, 1e-6F);
    sensor->has_big_pixels = trk_table_has(table, BIG_PIXELS) && trk_table_integer(table, BIG_PIXELS, 0, 1);
    if (sensor->has_big_pixels &&
        (sensor->pixels[0] != TRK_MODULE_ROWS || sensor->pixels[1] != TRK_MODULE_COLUMNS))
        trk_table_fail(table, BIG_PIXELS, "only a CMS sensor of %d by %d pixels has them", TRK_MODULE_ROWS,
                       TRK_MODULE_COLUMNS);
}

/* Another detector may use these names for any text, so a cell that is no such id is not an error. */
static uint32_t read_trackml_id(const struct trk_table *table)
{
    unsigned long ids[3];
    for (uint32_t i = 0; i < 3; i++) {
        char *end;
        ids[i] = strtoul(trk_table_text(table, TRACKML_IDS + i), &end, 10);
        if (end == trk_table_text(table, TRACKML_IDS + i) || ids[i] > (i < 2 ? UINT8_MAX : UINT16_MAX))
            return 0;
    }
    return trk_trackml_id((uint8_t)ids[0], (uint8_t)ids[1], (uint16_t)ids[2]);
}

/* `lines` gets the line of each module. */
static void read_row(struct trk_table *table, struct trk_conditions *conditions, uint64_t *lines)
{
    const uint32_t number = (uint32_t)trk_table_unsigned(table, MODULE, TRK_MAX_MODULES - 1);
    if (lines[number] != 0)
        trk_table_fail(table, MODULE, "module %u is already on line %" PRIu64, number, lines[number]);
    lines[number] = trk_table_line(table);
    conditions->module_count = trk_max_u32(conditions->module_count, number + 1);

    struct trk_module *module = &conditions->modules[number];
    struct trk_error cause;
    const char *layer_name = trk_table_text(table, LAYER);
    module->layer = trk_layer_named(conditions, layer_name);
    if (module->layer == conditions->layer_count && !trk_add_layer(conditions, layer_name, false, &cause))
        trk_table_fail(table, LAYER, "%s", cause.text);
    for (uint32_t i = 0; i < 3; i++)
        module->centre_cm[i] =
            (float)trk_table_number(table, CENTRE + i, -TRK_MAX_POSITION_CM, TRK_MAX_POSITION_CM);
    read_axes(table, module);
    read_sensor(table, module);
    module->trackml_id = read_trackml_id(table);
}

static bool check_numbering(const struct trk_conditions *conditions, const char *path, const uint64_t *lines,
                            struct trk_error *error)
{
    uint32_t missing = 0;
    while (missing < conditions->module_count && lines[missing] != 0)
        missing++;
    for (uint32_t next = missing; next < conditions->module_count; next++)
        if (lines[next] != 0)
            return trk_fail(error,
                            "%s:%" PRIu64
                            ": there is a module %u, but no module %u; number them from 0 without gaps",
                            path, lines[next], next, missing);
    return conditions->module_count > 0 || trk_fail(error, "%s:1: no module follows the header", path);
}

/* 0 if the module faces the beam, and 1 if it faces along it. */
static float facing_z(const struct trk_module *module)
{
    return fabsf(module->axes[0][0] * module->axes[1][1] - module->axes[0][1] * module->axes[1][0]);
}

/* Sums over the modules of a layer. */
struct layer_sums {
    float count, facing_z, z_cm, z_cm2, r_cm, r_cm2;
};

/* Where modules are tilted, their layer's shape decides: a barrel's centres spread more in z than in r. */
static bool is_barrel(struct layer_sums sums)
{
    const float mean_facing_z = sums.facing_z / sums.count;
    if (mean_facing_z < 0.3F || mean_facing_z > 0.85F)
        return mean_facing_z < 0.3F;
    return sums.z_cm2 * sums.count - trk_square(sums.z_cm) > sums.r_cm2 * sums.count - trk_square(sums.r_cm);
}

/* NULL if it fits. One that does not usually has a mistyped layer. */
static const char *misfit_of(const struct trk_module *module, bool in_barrel, float layer_z_cm)
{
    if (in_barrel)
        return facing_z(module) > 0.99F ? "faces along the beam, but its layer is a barrel" : NULL;
    if (facing_z(module) < 0.1F)
        return "faces the beam, but its layer is a disk";
    const bool at_other_end =
        (module->centre_cm[2] < 0) != (layer_z_cm < 0) && fabsf(module->centre_cm[2]) > 2;
    return at_other_end ? "is at the other end from the rest of its disk; give each end its own name" : NULL;
}

static bool find_layer_kinds(struct trk_conditions *conditions, const char *path, const uint64_t *lines,
                             struct trk_error *error)
{
    struct layer_sums all_sums[TRK_MAX_LAYERS] = {0};
    for (const struct trk_module *module = conditions->modules;
         module < conditions->modules + conditions->module_count; module++) {
        const float z_cm = module->centre_cm[2], r_cm = hypotf(module->centre_cm[0], module->centre_cm[1]);
        struct layer_sums *sums = &all_sums[module->layer];
        *sums = (struct layer_sums){sums->count + 1,   sums->facing_z + facing_z(module),
                                    sums->z_cm + z_cm, sums->z_cm2 + z_cm * z_cm,
                                    sums->r_cm + r_cm, sums->r_cm2 + r_cm * r_cm};
    }
    for (uint32_t layer = 0; layer < conditions->layer_count; layer++)
        conditions->layers[layer].is_barrel = is_barrel(all_sums[layer]);
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        const struct trk_module *module = &conditions->modules[m];
        const struct trk_layer *layer = &conditions->layers[module->layer];
        const char *misfit = misfit_of(module, layer->is_barrel, all_sums[module->layer].z_cm);
        if (misfit)
            return trk_fail(error, "%s:%" PRIu64 ": module %u of layer %s %s", path, lines[m], m, layer->name,
                            misfit);
    }
    return true;
}

bool trk_read_module_table(struct trk_conditions *conditions, const char *path, struct trk_error *error)
{
    uint64_t *lines = trk_allocate(TRK_MAX_MODULES * sizeof *lines, "the modules", error);
    struct trk_table *table = lines ? trk_table_open(path, columns, error) : NULL;
    while (lines && trk_table_next(table))
        read_row(table, conditions, lines);
    const bool ok = trk_table_close(table) && lines && check_numbering(conditions, path, lines, error) &&
                    find_layer_kinds(conditions, path, lines, error);
    free(lines);
    return ok;
}
