/* Writes a description as detector.yaml and modules.csv, with numbers that read back as the same floats. */
#include <string.h>
#include <sys/stat.h>

#include "tools/detector/detector.h"
#include "tools/files/output_file.h"
#include "tools/files/row.h"

static void put_floats(struct trk_row *row, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        trk_row_float(row, values[i]);
}

static void put_key(FILE *file, const char *key, const float *values, size_t count)
{
    (void)fprintf(file, "%s: %s", key, count > 1 ? "[" : "");
    put_floats(&(struct trk_row){.file = file, .empty = true}, values, count);
    (void)fputs(count > 1 ? "]\n" : "\n", file);
}

static bool write_yaml(FILE *file, const struct trk_conditions *conditions, struct trk_error *error)
{
    (void)fputs("name: ", file);
    if (!trk_put_json(file, json_string(conditions->name), JSON_ENCODE_ANY, error)) /* which is YAML too */
        return false;
    put_key(file, "field_tesla", &conditions->field_tesla, 1);
    put_key(file, "beam_spot_cm", conditions->beam.position_cm, 3);
    put_key(file, "beam_length_cm", &conditions->beam.sigma_z_cm, 1);
    put_key(file, "beam_width_cm", conditions->beam.width_cm, 2);
    (void)fputs("modules: modules.csv\n", file);
    return true;
}

/* A blank, which our reader drops, keeps a spreadsheet from taking the name for a formula. */
static void put_name(FILE *file, const char *name)
{
    const bool is_formula = strchr("=+-@", *name) != NULL;
    const char *quote = is_formula || strpbrk(name, ",\"") ? "\"" : "";
    (void)fprintf(file, ",%s%s", quote, is_formula ? " " : "");
    for (; *name; name++)
        (void)fprintf(file, *name == '"' ? "\"%c" : "%c", *name);
    (void)fputs(quote, file);
}

static void write_modules(FILE *file, const struct trk_conditions *conditions)
{
    bool is_trackml = false;
    for (uint32_t m = 0; m < conditions->module_count; m++)
        is_trackml |= conditions->modules[m].trackml_id != 0;
    (void)fprintf(
        file,
        "module,layer,x_cm,y_cm,z_cm,u_x,u_y,u_z,v_x,v_y,v_z,pixels_u,pixels_v,pitch_u_cm,pitch_v_cm,"
        "thickness_cm,shift_u_cm,shift_v_cm,error_u_cm,error_v_cm,radiation_lengths,big_pixels%s%s\n",
        conditions->has_feds ? ",det_id" : "", is_trackml ? ",volume_id,layer_id,module_id" : "");
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        const struct trk_module *module = &conditions->modules[m];
        struct trk_row row = trk_csv_row(file, m);
        put_name(file, conditions->layers[module->layer].name);
        put_floats(&row, module->centre_cm, 3);
        put_floats(&row, module->axes[0], 3);
        put_floats(&row, module->axes[1], 3);
        trk_row_integer(&row, module->sensor.pixels[0]);
        trk_row_integer(&row, module->sensor.pixels[1]);
        put_floats(&row, module->sensor.pitch_cm, 2);
        trk_row_float(&row, module->thickness_cm);
        put_floats(&row, module->lorentz_shift_cm, 2);
        trk_row_float(&row, module->error_cm[0][0]);
        trk_row_float(&row, module->error_cm[1][0]);
        if (module->radiation_lengths > 0)
            trk_row_float(&row, module->radiation_lengths);
        else
            trk_row_text(&row, "");
        trk_row_integer(&row, module->sensor.has_big_pixels);
        if (conditions->has_feds)
            trk_row_integer(&row, module->det_id);
        if (is_trackml)
            (void)fprintf(file, ",%u,%u,%u", module->trackml_id >> 24, module->trackml_id >> 16 & UINT8_MAX,
                          module->trackml_id & UINT16_MAX);
        trk_row_end(&row);
    }
}

bool trk_export_detector(const struct trk_conditions *conditions, const char *folder, struct trk_error *error)
{
    /* A detector.yaml would hide CMS's files. */
    static const char *const taken[] = {"detector.yaml", "modules.csv", "cpefast.bin"};
    for (size_t i = 0; i < TRK_COUNT_OF(taken); i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s", folder, taken[i]);
        if (lstat(path, &(struct stat){0}) == 0)
            return trk_fail(error, "%s exists; export to a folder that holds no description", path);
    }
    /* detector.yaml comes last, so that a table that was cut short is not taken for a description. */
    struct trk_output_file file = {0};
    if (!trk_make_folder(folder, error) || !trk_output_open(&file, folder, "modules.csv", error))
        return false;
    write_modules(file.stream, conditions);
    if (!trk_output_close(&file, error) || !trk_output_open(&file, folder, "detector.yaml", error))
        return false;
    const bool ok = write_yaml(file.stream, conditions, error);
    return trk_output_close(&file, error) && ok;
}
