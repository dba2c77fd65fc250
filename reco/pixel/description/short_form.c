/* Covers the barrels and disks of the short form with modules. Both are made of rings, in which the modules
 * overlap in azimuth and lie alternately in front and behind. u runs in azimuth, and v along z or r. */
#include <math.h>
#include <stdio.h>

#include "reco/pixel/description/modules.h"

#define STAGGER_CM 0.1 /* of a module from the middle of its ring */
#define OVERLAP 0.03   /* at least, as a fraction of a module */

static struct trk_module blank_module(struct trk_planned_sensor own, struct trk_planned_sensor common,
                                      uint32_t layer)
{
#define EITHER(field) (own.field != 0 ? own.field : common.field)
    return (struct trk_module){
        .thickness_cm = EITHER(thickness_cm),
        .radiation_lengths = EITHER(radiation_lengths),
        .sensor = {{EITHER(pitch_u_cm), EITHER(pitch_v_cm)},
                   {(uint16_t)EITHER(pixels_u), (uint16_t)EITHER(pixels_v)},
                   0},
        .layer = layer,
        .lorentz_shift_cm = {EITHER(shift_u_cm), 0},
    };
#undef EITHER
}

static double size_cm(const struct trk_module *module, int axis)
{
    return (double)module->sensor.pixels[axis] * module->sensor.pitch_cm[axis];
}

static bool add_ring(struct trk_conditions *conditions, const struct trk_module *blank, double r_cm,
                     double z_cm, struct trk_error *error)
{
    const struct trk_layer *layer = &conditions->layers[blank->layer];
    if (fmax(size_cm(blank, 0), size_cm(blank, 1)) > TRK_MAX_SENSOR_CM)
        return trk_fail(error, "the sensors of %s are longer than %d cm", layer->name, TRK_MAX_SENSOR_CM);
    const double outermost_cm = r_cm + (layer->is_barrel ? STAGGER_CM : size_cm(blank, 1) / 2);
    const double count = 2 * ceil((1 + OVERLAP) * M_PI_2 / atan(size_cm(blank, 0) / 2 / outermost_cm));
    if (conditions->module_count + count > TRK_MAX_MODULES)
        return trk_fail(error, "%s takes the detector past %d modules; use larger sensors", layer->name,
                        TRK_MAX_MODULES);
    for (uint32_t i = 0; i < (uint32_t)count; i++) {
        const double cosine = cos(2 * M_PI * i / count), sine = sin(2 * M_PI * i / count);
        const double stagger_cm = i % 2 ? STAGGER_CM : -STAGGER_CM;
        const double radius_cm = r_cm + (layer->is_barrel ? stagger_cm : 0);
        const double centre_cm[3] = {radius_cm * cosine, radius_cm * sine,
                                     z_cm + (layer->is_barrel ? 0 : stagger_cm)};
        const double azimuthal[3] = {-sine, cosine, 0}, radial[3] = {cosine, sine, 0}, along_z[3] = {0, 0, 1};
        struct trk_module *module = &conditions->modules[conditions->module_count++];
        *module = *blank;
        for (int c = 0; c < 3; c++) {
            module->centre_cm[c] = (float)centre_cm[c];
            module->axes[0][c] = (float)azimuthal[c];
            module->axes[1][c] = (float)(layer->is_barrel ? along_z[c] : radial[c]);
        }
    }
    return true;
}

bool trk_lay_out_barrels(struct trk_conditions *conditions, const struct trk_detector_plan *plan,
                         struct trk_error *error)
{
    for (uint32_t i = 0; i < plan->barrel_count; i++) {
        const struct trk_planned_barrel *barrel = &plan->barrels[i];
        const struct trk_module blank = blank_module(barrel->sensor, plan->sensor, conditions->layer_count);
        char usual_name[TRK_LAYER_NAME_BYTES];
        (void)snprintf(usual_name, sizeof usual_name, "B%u", i + 1);
        if (!trk_add_layer(conditions, *barrel->name ? barrel->name : usual_name, true, error))
            return false;
        const double length_cm = size_cm(&blank, 1),
                     rings = ceil(2 * barrel->half_length_cm / length_cm - 1e-4);
        for (uint32_t ring = 0; ring == 0 || ring < rings; ring++)
            if (!add_ring(conditions, &blank, barrel->radius_cm, length_cm * (ring - (rings - 1) / 2), error))
                return false;
    }
    return true;
}

/* The rings reach from the inner radius to the outer, and overlap as much as that needs. */
static bool add_disk(struct trk_conditions *conditions, const struct trk_detector_plan *plan, uint32_t index,
                     double z_cm, struct trk_error *error)
{
    const struct trk_planned_disk *disk = &plan->disks[index];
    const struct trk_module blank = blank_module(disk->sensor, plan->sensor, conditions->layer_count);
    const char *sign = z_cm < 0 ? "-" : "+";
    char name[TRK_LAYER_NAME_BYTES];
    if (*disk->name)
        (void)snprintf(name, sizeof name, "%s%s", disk->name, disk->both_ends ? sign : "");
    else
        (void)snprintf(name, sizeof name, "D%u%s", index + 1, sign);
    if (!trk_add_layer(conditions, name, false, error))
        return false;
    const double length_cm = size_cm(&blank, 1);
    const double spread_cm = fmax(disk->outer_radius_cm - disk->inner_radius_cm - length_cm, 0);
    const double steps = ceil(spread_cm / ((1 - OVERLAP) * length_cm) - 1e-4);
    for (uint32_t ring = 0; ring <= steps; ring++)
        if (!add_ring(conditions, &blank,
                      disk->inner_radius_cm + length_cm / 2 + spread_cm * ring / fmax(steps, 1),
                      z_cm + copysign(2 * STAGGER_CM, z_cm) * (ring % 2 ? 1 : -1), error))
            return false;
    return true;
}

bool trk_lay_out_disks(struct trk_conditions *conditions, const struct trk_detector_plan *plan,
                       struct trk_error *error)
{
    for (uint32_t i = 0; i < plan->disk_count; i++)
        if (!add_disk(conditions, plan, i, plan->disks[i].z_cm, error) ||
            (plan->disks[i].both_ends && !add_disk(conditions, plan, i, -plan->disks[i].z_cm, error)))
            return false;
    return true;
}
