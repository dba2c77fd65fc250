/* The summary is made as JSON, and the text is printed from that, so the two agree. */
#include <stdlib.h>
#include <string.h>

#include "reco/base/random.h"
#include "reco/pixel/detector/sensor.h"
#include "reco/pixel/simulation/material.h"
#include "tools/detector/detector.h"

#define ETA_BIN 0.5

enum {
    ETA_BINS = 9,
    LINES_PER_BIN = 400,
    MAX_CROSSINGS = 256,
};

static json_t *real(double value)
{
    return json_real(round(1e6 * value) / 1e6);
}

static json_t *summarise_layer(const struct trk_conditions *conditions, uint32_t layer)
{
    struct trk_rz_extent extent = TRK_NO_EXTENT;
    json_int_t modules = 0;
    json_int_t pixels = 0;
    double area_cm2 = 0;
    for (const struct trk_module *module = conditions->modules;
         module < conditions->modules + conditions->module_count; module++) {
        if (module->layer != layer)
            continue;
        trk_extend_to_module(&extent, module);
        modules++;
        pixels += (json_int_t)module->sensor.pixels[0] * module->sensor.pixels[1];
        area_cm2 += 4.0 * trk_half_size_cm(&module->sensor, 0) * trk_half_size_cm(&module->sensor, 1);
    }
    return json_pack("{sssssIsIsososososo}", "name", conditions->layers[layer].name, "kind",
                     conditions->layers[layer].is_barrel ? "barrel" : "disk", "modules", modules, "pixels",
                     pixels, "area_m2", real(area_cm2 / 1e4), "min_r_cm", real(extent.min_r_cm), "max_r_cm",
                     real(extent.max_r_cm), "min_z_cm", real(extent.min_z_cm), "max_z_cm",
                     real(extent.max_z_cm));
}

/* What straight lines from the collisions cross, towards both ends. */
static json_t *measure_coverage(const struct trk_conditions *conditions,
                                const struct trk_propagator *propagator, int bin)
{
    struct trk_random random = trk_random_start(1, bin);
    const float *beam_cm = conditions->beam.position_cm;
    double layers = 0, sensors = 0, with_3 = 0, with_4 = 0, material = 0;
    for (int line = 0; line < LINES_PER_BIN; line++) {
        const double start_cm[3] = {beam_cm[0], beam_cm[1],
                                    beam_cm[2] + conditions->beam.sigma_z_cm * trk_random_gaussian(&random)};
        const double eta = ETA_BIN * (bin + trk_random_unit(&random)) * (line % 2 ? 1 : -1);
        struct trk_helix helix =
            trk_helix_from(start_cm, 1, eta, trk_random_between(&random, -M_PI, M_PI), 0);
        struct trk_intersection at;
        uint64_t crossed = 0;
        for (int i = 0; i < MAX_CROSSINGS && trk_propagate(propagator, &helix, &at); i++) {
            crossed |= 1ULL << conditions->modules[at.module].layer;
            material += trk_crossed_material(&conditions->modules[at.module], &at);
            sensors++;
        }
        layers += __builtin_popcountll(crossed);
        with_3 += __builtin_popcountll(crossed) >= 3;
        with_4 += __builtin_popcountll(crossed) >= 4;
    }
    return json_pack("{sfsfsososososo}", "min_eta", ETA_BIN * bin, "max_eta", ETA_BIN * (bin + 1), "layers",
                     real(layers / LINES_PER_BIN), "sensors", real(sensors / LINES_PER_BIN), "share_3_layers",
                     real(with_3 / LINES_PER_BIN), "share_4_layers", real(with_4 / LINES_PER_BIN),
                     "radiation_lengths", real(material / LINES_PER_BIN));
}

struct module_place {
    float centre_cm[3];
    uint32_t module;
};

static int by_place(const void *a, const void *b)
{
    const struct module_place *left = a, *right = b;
    for (int i = 0; i < 3; i++)
        if (left->centre_cm[i] != right->centre_cm[i])
            return left->centre_cm[i] > right->centre_cm[i] ? 1 : -1;
    return (left->module > right->module) - (left->module < right->module);
}

/* A row that was copied and not edited. False if memory ran out. */
static bool warn_of_same_places(const struct trk_conditions *conditions, json_t *warnings)
{
    struct module_place *places = calloc(conditions->module_count, sizeof *places);
    if (!places)
        return false;
    for (uint32_t m = 0; m < conditions->module_count; m++) {
        const float *centre_cm = conditions->modules[m].centre_cm;
        places[m] = (struct module_place){{centre_cm[0], centre_cm[1], centre_cm[2]}, m};
    }
    qsort(places, conditions->module_count, sizeof *places, by_place);
    uint32_t count = 0;
    uint32_t last = 0;
    for (uint32_t i = 1; i < conditions->module_count; i++) {
        struct module_place before = places[i - 1];
        before.module = places[i].module;
        if (by_place(&before, &places[i]) == 0) {
            count++;
            last = i;
        }
    }
    const bool ok =
        count == 0 || json_array_append_new(
                          warnings, json_sprintf("modules with the centre of another: %u, such as %u and %u",
                                                 count, places[last - 1].module, places[last].module)) == 0;
    free(places);
    return ok;
}

static double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static bool add_lists(json_t *summary, const struct trk_conditions *conditions,
                      const struct trk_propagator *propagator)
{
    json_t *layers = json_object_get(summary, "layers");
    json_t *coverage = json_object_get(summary, "coverage");
    json_t *warnings = json_object_get(summary, "warnings");
    int failures = 0;
    double pixels = 0, area_m2 = 0, best_share = 0;
    for (uint32_t i = 0; i < conditions->layer_count; i++) {
        failures |= json_array_append_new(layers, summarise_layer(conditions, i));
        pixels += number_in(json_array_get(layers, i), "pixels");
        area_m2 += number_in(json_array_get(layers, i), "area_m2");
    }
    failures |= json_object_set_new(summary, "pixels", json_integer((json_int_t)pixels));
    failures |= json_object_set_new(summary, "area_m2", real(area_m2));
    for (int bin = 0; bin < ETA_BINS; bin++) {
        failures |= json_array_append_new(coverage, measure_coverage(conditions, propagator, bin));
        best_share = fmax(best_share, number_in(json_array_get(coverage, bin), "share_3_layers"));
    }
    if (best_share < 0.25)
        failures |= json_array_append_new(
            warnings,
            json_string("at no eta does a quarter of the lines from the collisions cross three layers"));
    if (hypotf(conditions->beam.position_cm[0], conditions->beam.position_cm[1]) >=
        trk_detector_extent(conditions).min_r_cm)
        failures |= json_array_append_new(
            warnings,
            json_string("the beam spot is not inside the innermost sensors; are all lengths in cm?"));
    return failures == 0 && warn_of_same_places(conditions, warnings);
}

json_t *trk_summarise_detector(const struct trk_conditions *conditions)
{
    struct trk_propagator *propagator = trk_propagator_create(conditions);
    if (!propagator)
        return NULL;
    const float *beam_cm = conditions->beam.position_cm;
    json_t *summary =
        json_pack("{sssos[ooo]sosbsisfs[]s[]s[]}", "name", conditions->name, "field_tesla",
                  real(conditions->field_tesla), "beam_spot_cm", real(beam_cm[0]), real(beam_cm[1]),
                  real(beam_cm[2]), "beam_length_cm", real(conditions->beam.sigma_z_cm), "has_feds",
                  conditions->has_feds, "modules", (int)conditions->module_count, "max_eta",
                  trk_covered_eta(propagator), "layers", "coverage", "warnings");
    if (summary && !add_lists(summary, conditions, propagator)) {
        json_decref(summary);
        summary = NULL;
    }
    trk_propagator_destroy(propagator);
    return summary;
}

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

void trk_print_detector_summary(FILE *file, const json_t *summary)
{
    const json_t *layers = json_object_get(summary, "layers");
    const json_t *beam_cm = json_object_get(summary, "beam_spot_cm");
    (void)fprintf(file, "%s: %zu layers, %.0f modules, %.4g million pixels, %.3g m2 of silicon\n",
                  text_in(summary, "name"), json_array_size(layers), number_in(summary, "modules"),
                  number_in(summary, "pixels") / 1e6, number_in(summary, "area_m2"));
    (void)fprintf(file, "Field %g T; beam spot (%g, %g, %g) cm, %g cm long; simulated to |eta| = %g\n",
                  number_in(summary, "field_tesla"), json_number_value(json_array_get(beam_cm, 0)),
                  json_number_value(json_array_get(beam_cm, 1)),
                  json_number_value(json_array_get(beam_cm, 2)), number_in(summary, "beam_length_cm"),
                  number_in(summary, "max_eta"));
    size_t i;
    const json_t *row;
    int width = (int)strlen("Layer");
    json_array_foreach (layers, i, row)
        width = (int)fmax(width, (double)strlen(text_in(row, "name")));
    (void)fprintf(file, "\n%-*s  Kind    Modules            r (cm)              z (cm)\n", width, "Layer");
    json_array_foreach (layers, i, row)
        (void)fprintf(file, "%-*s  %-6s  %7.0f  %6.2f to %6.2f  %7.2f to %7.2f\n", width,
                      text_in(row, "name"), text_in(row, "kind"), number_in(row, "modules"),
                      number_in(row, "min_r_cm"), number_in(row, "max_r_cm"), number_in(row, "min_z_cm"),
                      number_in(row, "max_z_cm"));
    (void)fputs("\nStraight lines from the collisions cross:\n"
                "|eta|       Layers  Sensors  3 layers  4 layers  Radiation lengths\n",
                file);
    json_array_foreach (json_object_get(summary, "coverage"), i, row)
        if (number_in(row, "layers") > 0)
            (void)fprintf(file, "%.1f to %.1f  %6.1f  %7.1f  %7.0f%%  %7.0f%%  %17.3f\n",
                          number_in(row, "min_eta"), number_in(row, "max_eta"), number_in(row, "layers"),
                          number_in(row, "sensors"), 100 * number_in(row, "share_3_layers"),
                          100 * number_in(row, "share_4_layers"), number_in(row, "radiation_lengths"));
}
