/* Both forms of a description, and what a wrong one is told. */
#include <stdio.h>
#include <string.h>

#include "reco/pixel/description/load.h"
#include "reco/pixel/detector/parameters.h"
#include "reco/pixel/detector/sensor.h"
#include "tests/support/backends.h"
#include "tests/support/scratch.h"

#define HEADER                                                                                               \
    "module,layer,x_cm,y_cm,z_cm,u_x,u_y,u_z,v_x,v_y,v_z,pixels_u,pixels_v,pitch_u_cm,pitch_v_cm,thickness_" \
    "cm\n"
#define IN_BARREL(number, layer, x) #number "," layer "," #x ",0,0,0,1,0,0,0,1,100,200,0.01,0.02,0.03\n"
#define ON_DISK(number, layer, z) #number "," layer ",5,0," #z ",0,1,0,1,0,0,100,200,0.01,0.02,0.03\n"
#define THREE_LAYERS HEADER IN_BARREL(0, "a", 3) IN_BARREL(1, "b", 6) IN_BARREL(2, "c", 9)
#define WITH_TABLE "field_tesla: 2\nmodules: modules.csv\n"
#define BARRELS                                                                                              \
    "field_tesla: 2\nbarrels:\n- {radius_cm: 3, half_length_cm: 10}\n- {radius_cm: 6, half_length_cm: 10}\n"

static struct trk_pixel_parameters params;
static struct trk_conditions *const conditions = &params.conditions;
static struct trk_error error;

static bool load(const char *yaml, const char *table)
{
    scratch_write("detector.yaml", yaml, strlen(yaml));
    scratch_write("modules.csv", table, strlen(table));
    return trk_conditions_load(conditions, scratch_folder(), &error);
}

Test(description, orders_layers_by_their_place_whatever_the_rows)
{
    cr_assert(load("name: x\nfield_tesla: -1.5\nbeam_spot_cm: [0.1, 0.2, 3]\nbeam_length_cm: 7\nmodules: "
                   "modules.csv\n",
                   HEADER ON_DISK(4, "far west", -40) ON_DISK(0, "east", 20) IN_BARREL(3, "outer", 9)
                       ON_DISK(1, "west", -20) IN_BARREL(2, "inner", 3)),
              "%s", error.text);
    const char *const names[] = {"inner", "outer", "east", "west", "far west"};
    const uint32_t layers[] = {2, 3, 0, 1, 4};
    cr_assert(conditions->layer_count == 5 && conditions->module_count == 5 && !conditions->has_feds);
    for (uint32_t i = 0; i < 5; i++) {
        cr_expect_str_eq(conditions->layers[i].name, names[i]);
        cr_expect_eq(conditions->layers[i].is_barrel, i < 2);
        cr_expect_eq(conditions->modules[i].layer, layers[i]);
    }
    cr_expect(conditions->field_tesla == -1.5F && conditions->beam.position_cm[2] == 3 &&
              conditions->beam.sigma_z_cm == 7);
    cr_expect(conditions->modules[2].axes[2][0] == 1 && conditions->modules[2].origin_cm[2] == -3);
    cr_expect_float_eq(trk_half_size_cm(&conditions->modules[2].sensor, 1), 2, 1e-6);
}

Test(description, a_wrong_one_gets_its_file_line_and_cause)
{
    const char *const cases[][3] = {
        {"modules: modules.csv\n", THREE_LAYERS, "detector.yaml:1: field_tesla: this key is required"},
        {WITH_TABLE "beam_spot_cm: [0, 0]\n", THREE_LAYERS,
         "detector.yaml:3: beam_spot_cm: has 2 numbers, not 3"},
        {WITH_TABLE "beam_lenght_cm: 4\n", THREE_LAYERS,
         "detector.yaml:3: beam_lenght_cm: unknown key; did you mean"},
        {"field_tesla: 2\nmodules: other.csv\n", "", "detector.yaml:2: modules: "},
        {"field_tesla: 2\n", "", "detector.yaml:1: there are no modules"},
        {WITH_TABLE "barrels: []\n", THREE_LAYERS, "detector.yaml:2: modules: give either"},
        {WITH_TABLE, HEADER, "modules.csv:1: no module follows"},
        {WITH_TABLE, HEADER IN_BARREL(0, "a", 3), "detector.yaml:2: modules: a track needs 3 layers"},
        {WITH_TABLE, THREE_LAYERS IN_BARREL(1, "c", 9),
         "modules.csv:5: column module: module 1 is already on line 3"},
        {WITH_TABLE, THREE_LAYERS IN_BARREL(4, "c", 9),
         "modules.csv:5: there is a module 4, but no module 3"},
        {WITH_TABLE, THREE_LAYERS IN_BARREL(65535, "c", 9), "modules.csv:5: column module"},
        {WITH_TABLE, THREE_LAYERS IN_BARREL(3, "", 9), "modules.csv:5: column layer"},
        {WITH_TABLE, THREE_LAYERS IN_BARREL(3, "c", nan), "modules.csv:5: column x_cm"},
        {WITH_TABLE, THREE_LAYERS "3,c,9,0,0,0,0.5,0,0,0,1,9,9,1,1,1\n",
         "modules.csv:5: column u_x: u is not a unit vector"},
        {WITH_TABLE, THREE_LAYERS "3,c,9,0,0,0,1,0,0,1,0,9,9,1,1,1\n",
         "modules.csv:5: column v_x: u and v are not perpendicular"},
        {WITH_TABLE, THREE_LAYERS "3,c,9,0,0,0,1,0,0,0,1,0,9,1,1,1\n", "modules.csv:5: column pixels_u"},
        {WITH_TABLE, THREE_LAYERS "3,c,9,0,0,0,1,0,0,0,1,400,9,50,1,1\n",
         "modules.csv:5: column pitch_u_cm: the sensor is 20000 cm long"},
        {WITH_TABLE, THREE_LAYERS ON_DISK(3, "c", 30),
         "modules.csv:5: module 3 of layer c faces along the beam"},
        {WITH_TABLE, THREE_LAYERS ON_DISK(3, "d", 30) ON_DISK(4, "d", -30),
         "modules.csv:6: module 4 of layer d is at the other end"},
        {BARRELS, "", "detector.yaml:2: barrels: a track needs 3 layers"},
        {BARRELS "- {radius_cm: 9}\n", "",
         "detector.yaml:5: barrels[2].half_length_cm: this key is required"},
        {BARRELS "- {name: b1, radius_cm: 9, half_length_cm: 9}\n", "",
         "detector.yaml:2: barrels: two layers are named b1"},
        {BARRELS "- {radius_cm: 900, half_length_cm: 900}\n", "",
         "barrels: B3 takes the detector past 65535 modules"},
        {BARRELS "disks:\n- {z_cm: 20, inner_radius_cm: 9, outer_radius_cm: 4}\n", "",
         "detector.yaml:6: disks[0]: inner_radius_cm is not below"},
    };
    for (size_t i = 0; i < TRK_COUNT_OF(cases); i++) {
        cr_assert_not(load(cases[i][0], cases[i][1]), "%s", cases[i][2]);
        cr_expect(strstr(error.text, cases[i][2]), "'%s' lacks '%s'", error.text, cases[i][2]);
    }
}

static bool load_many(uint32_t modules, uint32_t layers)
{
    char *table = NULL;
    size_t size;
    FILE *stream = open_memstream(&table, &size);
    fputs(HEADER, stream);
    for (uint32_t m = 0; m < modules; m++)
        fprintf(stream, "%u,L%u,%u,0,0,0,1,0,0,0,1,65535,1,0.0001,9,0.03\n", m, m % layers, 3 + m % layers);
    fclose(stream);
    const bool loaded = load(WITH_TABLE, table);
    free(table);
    return loaded;
}

static void derive_with_defaults(void)
{
    trk_settings_defaults(trk_pixel_setting_table, &params.settings, sizeof params.settings);
    cr_assert(trk_pixel_parameters_derive(&params, &error), "%s", error.text);
}

Test(description, may_have_64_layers_and_65535_modules)
{
    cr_assert_not(load_many(100, 65));
    cr_expect(strstr(error.text, "modules.csv:66: column layer: L64 is one layer too many"), "%s",
              error.text);
    cr_assert(load_many(65535, 64), "%s", error.text);
    derive_with_defaults();
    cr_expect_eq(params.settings.doublets.layer_pair_count, 63 + 62);
}

/* How many of the layer's sensors a line from the origin crosses. */
static int sensors_crossed(uint32_t layer, const float direction[3])
{
    int count = 0;
    for (const struct trk_module *module = conditions->modules;
         module < conditions->modules + conditions->module_count; module++) {
        const float path = -module->origin_cm[2] / trk_dot(direction, module->axes[2]);
        bool inside = module->layer == layer && path > 0;
        for (int axis = 0; axis < 2; axis++)
            inside &= fabsf(module->origin_cm[axis] + path * trk_dot(direction, module->axes[axis])) <=
                      trk_half_size_cm(&module->sensor, axis);
        count += inside;
    }
    return count;
}

Test(description, the_short_form_leaves_no_gap)
{
    cr_assert(load(BARRELS
                   "sensor: {pixels_u: 200, thickness_cm: 0.01}\ndisks:\n"
                   "- {z_cm: 20, inner_radius_cm: 3, outer_radius_cm: 14, sensor: {pitch_u_cm: 0.01}}\n"
                   "- {name: end, z_cm: 30, inner_radius_cm: 3, outer_radius_cm: 5, both_ends: no}\n",
                   ""),
              "%s", error.text);
    cr_assert(conditions->layer_count == 5 && trk_layer_named(conditions, "end") == 3 &&
              trk_layer_named(conditions, "D1-") == 4);
    for (int i = 0; i < 2000; i++) {
        const float x = cosf((float)i), y = sinf((float)i), along = ((float)i + 0.37F) / 2000;
        cr_assert_gt(sensors_crossed(0, (float[]){3 * x, 3 * y, 19 * along - 9.5F}), 0);
        cr_assert_gt(
            sensors_crossed(4, (float[]){(3.2F + 10.4F * along) * x, (3.2F + 10.4F * along) * y, -20}), 0);
    }
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        const struct trk_module *module = &conditions->modules[m];
        cr_assert(module->sensor.pixels[0] == 200 && module->thickness_cm == 0.01F);
        cr_assert_eq(module->sensor.pitch_cm[0], module->layer == 2 || module->layer == 4 ? 0.01F : 0.005F);
    }
}

Test(description, the_public_ones_load_and_get_layer_pairs)
{
    cr_assert(trk_conditions_load(conditions, require_test_data("cms-phase2"), &error), "%s", error.text);
    cr_expect(conditions->layer_count == 28 && conditions->module_count == 4000);
    cr_assert(trk_conditions_load(conditions, require_test_data("trackml/detector/detector.yaml"), &error),
              "%s", error.text);
    derive_with_defaults();
    cr_assert(conditions->layer_count == 18 && conditions->layers[3].is_barrel &&
              !conditions->layers[4].is_barrel);
    cr_expect_eq(params.starting_pairs[0] & 0xF, 0x6, "B1 starts tracks with B2 and B3");
    cr_expect_eq(params.starting_pairs[4] >> 11, 0, "no pair joins the two ends");
}
