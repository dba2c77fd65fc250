/* Tells the forms of a description apart, and reads detector.yaml. */
#include "reco/pixel/description/load.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "reco/api/setting_rows.h"
#include "reco/pixel/cms/conditions.h"
#include "reco/pixel/description/modules.h"
#include "reco/yaml/reader.h"

#define USUAL_BEAM_WIDTH_CM 0.0015F

struct description_file {
    char name[sizeof((struct trk_conditions *)0)->name];
    float field_tesla;
    struct trk_beam_spot beam;
    uint32_t beam_spot_count, beam_width_count;
    char modules[PATH_MAX];
    struct trk_detector_plan plan;
};

#define OWNER struct trk_planned_sensor
#define SENSOR_ROWS(across, along, pitch, thickness, required)                                               \
    {                                                                                                        \
        {"pixels_u", NUMBER(pixels_u, across, required, TRK_MAX_PIXELS_PER_AXIS)},                           \
            {"pixels_v", NUMBER(pixels_v, along, required, TRK_MAX_PIXELS_PER_AXIS)},                        \
            {"pitch_u_cm", REAL(pitch_u_cm, pitch, TRK_LEAST_PITCH_CM * (required), TRK_MAX_SENSOR_CM)},     \
            {"pitch_v_cm", REAL(pitch_v_cm, pitch, TRK_LEAST_PITCH_CM * (required), TRK_MAX_SENSOR_CM)},     \
            {"thickness_cm",                                                                                 \
             REAL(thickness_cm, thickness, TRK_LEAST_THICKNESS_CM * (required), TRK_MAX_THICKNESS_CM)},      \
            {"shift_u_cm", REAL(shift_u_cm, "0", -0.1, 0.1)},                                                \
            {"radiation_lengths", REAL(radiation_lengths, "0", 0, 1)}, {0},                                  \
    }
static const struct trk_setting common_sensor[] = SENSOR_ROWS("400", "800", "0.005", "0.02", 1);
static const struct trk_setting own_sensor[] = SENSOR_ROWS("0", "0", "0", "0", 0);
#undef OWNER

#define OWNER struct trk_planned_barrel
static const struct trk_setting barrel_rows[] = {
    {"name", TEXT(name, "")},
    {"radius_cm", REAL(radius_cm, NULL, 0.3, TRK_MAX_POSITION_CM)},
    {"half_length_cm", REAL(half_length_cm, NULL, 0.1, TRK_MAX_POSITION_CM)},
    {"sensor", GROUP(sensor, own_sensor)},
    {0},
};
#undef OWNER

#define OWNER struct trk_planned_disk
static const struct trk_setting disk_rows[] = {
    {"name", TEXT(name, "")},
    {"z_cm", REAL(z_cm, NULL, -TRK_MAX_POSITION_CM, TRK_MAX_POSITION_CM)},
    {"inner_radius_cm", REAL(inner_radius_cm, NULL, 0.1, TRK_MAX_POSITION_CM)},
    {"outer_radius_cm", REAL(outer_radius_cm, NULL, 0.1, TRK_MAX_POSITION_CM)},
    {"both_ends", BOOL(both_ends, "true")},
    {"sensor", GROUP(sensor, own_sensor)},
    {0},
};
#undef OWNER

static bool check_disk(const void *value, struct trk_error *error)
{
    const struct trk_planned_disk *disk = value;
    if (disk->inner_radius_cm >= disk->outer_radius_cm)
        return trk_fail(error, "inner_radius_cm is not below outer_radius_cm");
    if (disk->both_ends && disk->z_cm < 1)
        return trk_fail(
            error,
            "z_cm must be 1 or more, as the disk is mirrored; for one end alone, set 'both_ends: false'");
    return true;
}

#define OWNER struct description_file
static const struct trk_setting rows[] = {
    {"name", TEXT(name, "the detector")},
    {"field_tesla", REAL(field_tesla, NULL, -TRK_MAX_FIELD_TESLA, TRK_MAX_FIELD_TESLA)},
    {"beam_spot_cm", VECTOR(beam.position_cm, beam_spot_count, -100, 100)},
    {"beam_length_cm", REAL(beam.sigma_z_cm, "4", 0, 100)},
    {"beam_width_cm", VECTOR(beam.width_cm, beam_width_count, 0, 1)},
    {"modules", PATH(modules)},
    {"sensor", GROUP(plan.sensor, common_sensor)},
    {"barrels", LIST(plan.barrels, plan.barrel_count, barrel_rows)},
    {"disks", LIST(plan.disks, plan.disk_count, disk_rows), .check = check_disk},
    {0},
};
#undef OWNER

/* 0 if the file does not set the key. */
static size_t line_of(const struct trk_reading *reading, const char *key)
{
    return reading->lines[trk_setting_named(rows, key) - rows];
}

/* Puts the place in front of the error. */
static bool fail_at(const struct trk_reading *reading, const char *key, struct trk_error *error)
{
    return trk_fail(error, "%s:%zu: %s: %s", reading->path, line_of(reading, key), key, error->text);
}

static bool add_modules(struct trk_conditions *conditions, const struct description_file *file,
                        const struct trk_reading *reading, struct trk_error *error)
{
    const bool has_plan =
        line_of(reading, "barrels") || line_of(reading, "disks") || line_of(reading, "sensor");
    if (*file->modules && has_plan) {
        trk_fail(error, "give either this table, or 'sensor', 'barrels' and 'disks'");
        return fail_at(reading, "modules", error);
    }
    if (!*file->modules)
        return (trk_lay_out_barrels(conditions, &file->plan, error) || fail_at(reading, "barrels", error)) &&
               (trk_lay_out_disks(conditions, &file->plan, error) || fail_at(reading, "disks", error));
    struct stat status;
    if (stat(file->modules, &status) == 0)
        return trk_read_module_table(conditions, file->modules, error);
    trk_fail(error, "%s: %s", file->modules, strerror(errno));
    return fail_at(reading, "modules", error);
}

static bool check_layer_count(const struct trk_conditions *conditions, const struct trk_reading *reading,
                              struct trk_error *error)
{
    if (conditions->layer_count == 0)
        return trk_fail(
            error, "%s:1: there are no modules; name a table in 'modules', or list 'barrels' and 'disks'",
            reading->path);
    if (conditions->layer_count >= 3)
        return true;
    trk_fail(error, "a track needs 3 layers, and there are only %u", conditions->layer_count);
    return fail_at(reading,
                   line_of(reading, "modules")   ? "modules"
                   : line_of(reading, "barrels") ? "barrels"
                                                 : "disks",
                   error);
}

static bool read_yaml(const char *path, struct trk_reading *reading, struct description_file *file,
                      struct trk_error *error)
{
    size_t size;
    uint8_t *bytes = trk_document_bytes(path, &size);
    if (!bytes)
        return trk_fail(error, "%s: %s", path, strerror(errno));
    *reading = (struct trk_reading){.path = path, .table = rows};
    trk_settings_defaults(rows, file, sizeof *file);
    const bool ok = trk_read_settings(reading, bytes, size, file, error);
    free(bytes);
    if (file->beam_width_count == 0)
        file->beam.width_cm[0] = file->beam.width_cm[1] = USUAL_BEAM_WIDTH_CM;
    return ok;
}

static bool read_description(struct trk_conditions *conditions, const char *path, struct trk_error *error)
{
    struct description_file file = {0};
    struct trk_reading reading = {0};
    memset(conditions, 0, sizeof *conditions);
    if (!read_yaml(path, &reading, &file, error) || !add_modules(conditions, &file, &reading, error) ||
        !check_layer_count(conditions, &reading, error))
        return false;
    memcpy(conditions->name, file.name, sizeof conditions->name);
    conditions->field_tesla = file.field_tesla;
    conditions->beam = file.beam;
    trk_complete_description(conditions);
    return true;
}

bool trk_conditions_load(struct trk_conditions *conditions, const char *path, struct trk_error *error)
{
    if (!path) {
        trk_conditions_ideal(conditions);
        return true;
    }
    struct stat status;
    const char *extension = strrchr(path, '.');
    if (extension && (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0) &&
        stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return read_description(conditions, path, error);
    char file[PATH_MAX + 1]; /* so that a path that was cut short is refused */
    (void)snprintf(file, sizeof file, "%s/detector.yaml", path);
    if (lstat(file, &status) == 0)
        return read_description(conditions, file, error);
    (void)snprintf(file, sizeof file, "%s/cpefast.bin", path);
    return trk_conditions_read(conditions, path, error) ||
           (stat(file, &status) != 0 && trk_fail(error, "%s, and there is no detector.yaml", error->text));
}
