#include <jansson.h>
#include <math.h>

#include "reco/pixel/description/load.h"
#include "tests/tools/trackctl/trackctl.h"

TestSuite(detector_command, .timeout = 120);

#define TWO_BARRELS                                                                                          \
    "field_tesla: -2\nbarrels:\n- {radius_cm: 3, half_length_cm: 20}\n- {radius_cm: 6, half_length_cm: "     \
    "20}\n"
#define TRACKML_HEADER                                                                                       \
    "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_yu,rot_yv,rot_zu,rot_zv,module_t,module_maxhu," \
    "module_hv,pitch_u,pitch_v\n"
#define TRACKML_ROWS                                                                                         \
    "7,2,1,60,0,-900,0,1,1,0,0,0,0.1,5,20,0.05,0.1\n7,4,1,60,0,-600,0,1,1,0,0,0,0.1,5,20,0.05,0.1\n"         \
    "13,2,1,260,0,0,0,0,1,0,0,1,0.25,24,54,0.08,1.2\n8,2,9,30,0,0,0,0,1,0,0,1,0.1,5,20,0.05,0.1\n"

static struct trk_conditions original, exported;

static void write_text(const char *name, const char *text)
{
    scratch_write(name, text, strlen(text));
}

static void load(struct trk_conditions *conditions, const char *name)
{
    struct trk_error error;
    cr_assert(trk_conditions_load(conditions, name ? scratch_path(name) : NULL, &error), "%s", error.text);
}

Test(detector_command, summarises_layers_and_what_lines_cross)
{
    write_text("detector.yaml", TWO_BARRELS "- {radius_cm: 12, half_length_cm: 20}\nbeam_length_cm: 0\n");
    const struct run run = trackctl_ok("detector . --json");
    cr_assert_str_empty(run.err);
    json_t *summary = json_loads(run.out, 0, NULL);
    double field_tesla, max_z_cm, central, edge, forward;
    const char *kind;
    cr_assert_eq(json_unpack(summary, "{sFs[{sssF}]s[{sF}{}{sF}{sF}]}", "field_tesla", &field_tesla, "layers",
                             "kind", &kind, "max_z_cm", &max_z_cm, "coverage", "share_3_layers", &central,
                             "share_3_layers", &edge, "share_3_layers", &forward),
                 0);
    cr_assert(field_tesla == -2 && strcmp(kind, "barrel") == 0 && fabs(max_z_cm - 20) < 1e-4);
    cr_assert(central == 1 && forward == 0);
    cr_assert_float_eq(edge, (asinh(20 / 12.0) - 1) / 0.5, 0.08);
    json_decref(summary);
    expect_text(trackctl_ok("detector").out, "10 layers, 1856 modules");
}

Test(detector_command, names_mistakes_and_warns_of_likely_ones)
{
    write_text("detector.yaml", TWO_BARRELS "- {radius: 12}\n");
    expect_failure("detector --conditions .", 1, "detector.yaml:5:");
    write_text("detector.yaml",
               TWO_BARRELS "- {radius_cm: 6, half_length_cm: 20}\nbeam_spot_cm: [30, 0, 0]\n");
    const char *warnings = trackctl_ok("detector .").err;
    expect_text(warnings, "modules with the centre of another: 200,");
    expect_text(warnings, "the beam spot is not inside");
    expect_text(warnings, "cross three layers");
    expect_failure("detector . --draw detector.yaml", 64, "must end in .svg");
    expect_failure("detector . --export .", 1, "detector.yaml exists");
    expect_failure("detector modules.csv", 1, "name its detector.yaml");
}

Test(detector_command, an_export_loads_as_the_same_detector_whatever_its_names)
{
    write_text(
        "detector.yaml",
        "name: 'a: \"b\" <c>'\nbeam_spot_cm: [0.1, -0.2, 1e-20]\n" TWO_BARRELS
        "- {name: '=1,\"2\" & #3', radius_cm: 9, half_length_cm: 20, sensor: {radiation_lengths: 0.03}}\n"
        "disks: [{z_cm: 30, inner_radius_cm: 3, outer_radius_cm: 9}]\n");
    trackctl_ok("detector . --export copy --draw detector.svg");
    load(&original, ".");
    load(&exported, "copy");
    cr_assert_eq(trk_conditions_hash(&original), trk_conditions_hash(&exported));
    cr_assert_str_eq(exported.name, original.name);
    cr_assert_str_eq(exported.layers[2].name, original.layers[2].name);
    cr_assert_null(strstr(scratch_text("copy/modules.csv"), "\"="));
    const char *svg = scratch_text("detector.svg");
    cr_assert(count_of(svg, "class='layer'") == 3 + 5 && !strstr(svg, "<c>") && !strstr(svg, "& ") &&
              !strstr(svg, "nan"));
}

Test(detector_command, exports_the_geometry_of_cms_conditions)
{
    trackctl_ok("detector --export cms");
    load(&original, NULL);
    load(&exported, "cms");
    cr_assert(exported.module_count == 1856 && exported.field_tesla == original.field_tesla &&
              !exported.has_feds);
    for (uint32_t m = 0; m < exported.module_count; m++) {
        const struct trk_module *a = &original.modules[m], *b = &exported.modules[m];
        cr_assert(a->layer == b->layer && b->sensor.has_big_pixels &&
                  a->lorentz_shift_cm[0] == b->lorentz_shift_cm[0]);
        for (int i = 0; i < 3; i++)
            cr_assert(a->centre_cm[i] == b->centre_cm[i] && fabsf(a->axes[2][i] - b->axes[2][i]) < 1e-5);
    }
}

Test(detector_command, imports_trackml_s_modules)
{
    write_text("detectors.csv", TRACKML_HEADER TRACKML_ROWS);
    trackctl_ok("detector detectors.csv --export pixels");
    load(&exported, "pixels");
    const struct trk_module *barrel = &exported.modules[2];
    cr_assert(exported.module_count == 3 && barrel->trackml_id == trk_trackml_id(8, 2, 9));
    cr_assert(barrel->centre_cm[0] == 3 && barrel->thickness_cm == 0.02F && barrel->lorentz_shift_cm[0] > 0);
    cr_assert(barrel->sensor.pixels[0] == 200 && barrel->sensor.pixels[1] == 400);
    cr_assert_str_eq(exported.layers[exported.modules[0].layer].name, "D2-");
    expect_text(trackctl_ok("detector detectors.csv --volumes all").out, "4 layers, 4 modules");
    expect_failure("detector detectors.csv --volumes 8,13", 1, "a track needs 3 layers");
    expect_failure("detector detectors.csv --volumes 8,", 1, "a list such as");
    write_text("detectors.csv", TRACKML_HEADER TRACKML_ROWS TRACKML_ROWS);
    expect_failure("detector detectors.csv", 1,
                   "detectors.csv:6: column module_id: module 1 of volume 7, layer 2 comes twice");
}
