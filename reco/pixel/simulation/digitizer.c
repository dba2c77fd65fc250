/* A particle's path through a sensor is cut into segments. Each frees a Gaussian charge by soft collisions.
 * Hard collisions make the Landau tail, and their electrons, the delta rays, carry charge sideways. Each
 * point of charge drifts in the field, and diffusion shares it with the nearest pixels. */
#include "reco/pixel/simulation/digitizer.h"

#include <stdlib.h>

#include "reco/pixel/detector/sensor.h"

#define SOFT_ELECTRONS_PER_CM 720e3
#define SOFT_VARIANCE_PER_CM 1.7e8
/* Collisions that free more than N electrons come at a rate of XI / N. */
#define XI_ELECTRONS_PER_CM 49400.0
#define LEAST_HARD_ELECTRONS 1000.0
#define MOST_HARD_ELECTRONS 300e3
#define DELTA_RAY_REACH_CM 0.005 /* at 100 keV, which is 28,000 electrons */
#define DIFFUSION_PER_THICKNESS 0.018
#define SEGMENTS_PER_PITCH 2.5
/* Space points have a Gaussian error, with a tail for the clusters that a delta ray spoils. */
#define POINT_TAIL_SHARE 0.03
#define POINT_TAIL_WIDTH 3.0

enum {
    MIN_SEGMENTS = 3,
    MAX_SEGMENTS = 500,
};

struct trk_digitizer {
    const struct trk_conditions *conditions;
    struct trk_propagator *propagator;
    struct trk_packer *packer;
    enum trk_event_format format;
    struct trk_buffer deposits;
    bool out_of_memory;
};

struct trk_digitizer *trk_digitizer_create(const struct trk_conditions *conditions)
{
    struct trk_digitizer *digitizer = calloc(1, sizeof *digitizer);
    if (!digitizer)
        return NULL;
    digitizer->conditions = conditions;
    digitizer->propagator = trk_propagator_create(conditions);
    digitizer->packer = trk_packer_create(conditions);
    if (digitizer->propagator && digitizer->packer)
        return digitizer;
    trk_digitizer_destroy(digitizer);
    return NULL;
}

void trk_digitizer_destroy(struct trk_digitizer *digitizer)
{
    if (!digitizer)
        return;
    trk_propagator_destroy(digitizer->propagator);
    trk_packer_destroy(digitizer->packer);
    trk_buffer_free(&digitizer->deposits);
    free(digitizer);
}

void trk_digitizer_set_format(struct trk_digitizer *digitizer, enum trk_event_format format)
{
    digitizer->format = format;
}

struct trk_packer *trk_digitizer_packer(struct trk_digitizer *digitizer)
{
    return digitizer->packer;
}

const struct trk_propagator *trk_digitizer_propagator(const struct trk_digitizer *digitizer)
{
    return digitizer->propagator;
}

static double edge_cm(const struct trk_sensor *sensor, int axis, int index)
{
    return (double)sensor->pitch_cm[axis] *
           ((float)trk_pixel_edge(sensor, axis, index) - trk_sensor_half_pitches(sensor, axis));
}

/* -1 off the sensor. */
static int pixel_at(const struct trk_sensor *sensor, int axis, double position_cm)
{
    const int count = sensor->pixels[axis];
    const double half_cm = edge_cm(sensor, axis, count);
    if (!(fabs(position_cm) < half_cm))
        return -1;
    int index = (int)((position_cm + half_cm) / (2 * half_cm) * count);
    while (edge_cm(sensor, axis, index) > position_cm)
        index--;
    while (edge_cm(sensor, axis, index + 1) <= position_cm)
        index++;
    return index;
}

/* How a diffused point of charge divides between its pixel and the nearer neighbour along one axis. */
struct sharing {
    int index[2];
    double share[2];
};

static struct sharing share_out(const struct trk_module *module, int axis, double position_cm)
{
    const struct trk_sensor *sensor = &module->sensor;
    const int index = pixel_at(sensor, axis, position_cm);
    if (index < 0)
        return (struct sharing){0};
    const double below_cm = position_cm - edge_cm(sensor, axis, index);
    const double above_cm = edge_cm(sensor, axis, index + 1) - position_cm;
    const double gap = fmin(below_cm, above_cm) / (DIFFUSION_PER_THICKNESS * module->thickness_cm);
    const double spilt = gap < 2.5 ? 0.5 * erfc(gap * M_SQRT1_2) : 0;
    const int neighbour = below_cm < above_cm ? index - 1 : index + 1;
    return (struct sharing){{index, neighbour},
                            {1 - spilt, neighbour >= 0 && neighbour < sensor->pixels[axis] ? spilt : 0}};
}

static void add_deposit(struct trk_digitizer *digitizer, struct trk_deposit deposit)
{
    if (!trk_buffer_append(&digitizer->deposits, &deposit, sizeof deposit))
        digitizer->out_of_memory = true;
}

static void charge_pixel(struct trk_digitizer *digitizer, struct trk_sim_hit *sim_hit, const int pixel[2],
                         double electrons)
{
    const uint32_t module = sim_hit->intersection.module;
    const struct trk_sensor *sensor = &digitizer->conditions->modules[module].sensor;
    const struct trk_deposit new = {trk_deposit_key(module, pixel), (float)electrons, {0}};
    for (int axis = 0; axis < 2; axis++) {
        sim_hit->low_cm[axis] = fmin(sim_hit->low_cm[axis], edge_cm(sensor, axis, pixel[axis]));
        sim_hit->high_cm[axis] = fmax(sim_hit->high_cm[axis], edge_cm(sensor, axis, pixel[axis] + 1));
    }
    /* Most segments fall on a pixel that one just before them reached; adding up now shortens the sort. */
    struct trk_deposit *all = (struct trk_deposit *)digitizer->deposits.data;
    const size_t count = digitizer->deposits.size / sizeof new;
    for (size_t back = 1; back <= 4 && back <= count; back++)
        if (all[count - back].key == new.key) {
            all[count - back].electrons += new.electrons;
            return;
        }
    add_deposit(digitizer, new);
}

/* `at_cm` is local, with the depth counted from the sensor's middle plane. */
static void collect(struct trk_digitizer *digitizer, struct trk_sim_hit *sim_hit, const double at_cm[3],
                    double electrons)
{
    const struct trk_module *module = &digitizer->conditions->modules[sim_hit->intersection.module];
    struct sharing sharing[2];
    for (int axis = 0; axis < 2; axis++)
        sharing[axis] = share_out(module, axis,
                                  at_cm[axis] - module->lorentz_shift_cm[axis] -
                                      module->lorentz_width_cm[axis] * at_cm[2] / module->thickness_cm);
    for (int corner = 0; corner < 4; corner++) {
        const int pixel[2] = {sharing[0].index[corner / 2], sharing[1].index[corner % 2]};
        const double share = sharing[0].share[corner / 2] * sharing[1].share[corner % 2];
        if (share > 0)
            charge_pixel(digitizer, sim_hit, pixel, electrons * share);
    }
}

static int count_segments(const struct trk_module *module, const double direction[3], double path_cm,
                          int least)
{
    const double pitches = path_cm * fmax(fabs(direction[0]) / module->sensor.pitch_cm[0],
                                          fabs(direction[1]) / module->sensor.pitch_cm[1]);
    return (int)fmin(fmax(ceil(SEGMENTS_PER_PITCH * pitches), least), MAX_SEGMENTS);
}

/* It flies in a random direction, and takes the rest of its energy along if it leaves the sensor. */
static void add_delta_ray(struct trk_digitizer *digitizer, struct trk_sim_hit *sim_hit, double at_cm[3],
                          double electrons, struct trk_random *random)
{
    const struct trk_module *module = &digitizer->conditions->modules[sim_hit->intersection.module];
    const double reach_cm = DELTA_RAY_REACH_CM * pow(electrons / 28e3, 1.6);
    double direction[3] = {0};
    if (reach_cm > DIFFUSION_PER_THICKNESS * module->thickness_cm)
        trk_deflect(direction, 1, random);
    const int segments = count_segments(module, direction, reach_cm, 1);
    for (int segment = 0; segment < segments && fabs(at_cm[2]) <= module->thickness_cm / 2; segment++) {
        collect(digitizer, sim_hit, at_cm, electrons / segments);
        for (int i = 0; i < 3; i++)
            at_cm[i] += direction[i] * reach_cm / segments;
    }
}

/* `share` runs from 0 where the particle enters to 1 where it leaves. */
static void point_on_path(const struct trk_module *module, const struct trk_intersection *intersection,
                          double path_cm, double share, double at_cm[3])
{
    for (int axis = 0; axis < 2; axis++)
        at_cm[axis] =
            intersection->position_cm[axis] + (share - 0.5) * path_cm * intersection->direction[axis];
    at_cm[2] = (share - 0.5) * copysign(module->thickness_cm, intersection->direction[2]);
}

static void ionise(struct trk_digitizer *digitizer, struct trk_sim_hit *sim_hit, double factor,
                   struct trk_random *random)
{
    const struct trk_intersection *intersection = &sim_hit->intersection;
    const struct trk_module *module = &digitizer->conditions->modules[intersection->module];
    const double path_cm = module->thickness_cm / fmax(fabs(intersection->direction[2]), TRK_LEAST_COSINE);
    const int segments = count_segments(module, intersection->direction, path_cm, MIN_SEGMENTS);
    const double ionising_cm = factor * path_cm / segments;
    double at_cm[3];
    for (int segment = 0; segment < segments; segment++) {
        const double electrons = SOFT_ELECTRONS_PER_CM * ionising_cm +
                                 sqrt(SOFT_VARIANCE_PER_CM * ionising_cm) * trk_random_gaussian(random);
        point_on_path(module, intersection, path_cm, (segment + 0.5) / segments, at_cm);
        collect(digitizer, sim_hit, at_cm, fmax(electrons, 0));
    }
    const double mean = factor * path_cm * XI_ELECTRONS_PER_CM / LEAST_HARD_ELECTRONS;
    for (uint32_t left = trk_random_poisson(random, fmin(mean, MAX_SEGMENTS)); left > 0; left--) {
        const double electrons =
            LEAST_HARD_ELECTRONS / trk_random_between(random, LEAST_HARD_ELECTRONS / MOST_HARD_ELECTRONS, 1);
        point_on_path(module, intersection, path_cm, trk_random_unit(random), at_cm);
        add_delta_ray(digitizer, sim_hit, at_cm, electrons, random);
    }
}

static void add_space_point(struct trk_digitizer *digitizer, struct trk_sim_hit *sim_hit,
                            struct trk_random *random)
{
    const struct trk_module *module = &digitizer->conditions->modules[sim_hit->intersection.module];
    const double tail = trk_random_unit(random) < POINT_TAIL_SHARE ? POINT_TAIL_WIDTH : 1;
    struct trk_deposit point = {0};
    int pixel[2];
    for (int axis = 0; axis < 2; axis++) {
        const double inside_cm = 0.9999 * trk_half_size_cm(&module->sensor, axis);
        const double at_cm = sim_hit->intersection.position_cm[axis] +
                             tail * module->error_cm[axis][0] * trk_random_gaussian(random);
        point.position_cm[axis] = (float)fmin(fmax(at_cm, -inside_cm), inside_cm);
        pixel[axis] = pixel_at(&module->sensor, axis, point.position_cm[axis]);
        sim_hit->low_cm[axis] = sim_hit->high_cm[axis] = point.position_cm[axis];
    }
    point.key = trk_deposit_key(sim_hit->intersection.module, pixel);
    add_deposit(digitizer, point);
}

struct trk_sim_hit trk_digitizer_add_crossing(struct trk_digitizer *digitizer, const struct trk_helix *helix,
                                              const struct trk_intersection *intersection, double mass_gev,
                                              struct trk_random *random)
{
    const double *at_cm = intersection->position_cm;
    struct trk_sim_hit sim_hit = {*intersection, *helix, {at_cm[0], at_cm[1]}, {at_cm[0], at_cm[1]}};
    if (digitizer->format == TRK_FORMAT_POINTS)
        add_space_point(digitizer, &sim_hit, random);
    else
        ionise(digitizer, &sim_hit, trk_ionisation_factor(helix, mass_gev), random);
    return sim_hit;
}

void trk_digitizer_add_particle(struct trk_digitizer *digitizer, struct trk_helix helix,
                                struct trk_random *random, struct trk_sim_track *sim_track)
{
    struct trk_intersection intersection;
    bool flying = true;
    sim_track->count = 0;
    while (flying && sim_track->count < TRK_MAX_SIM_HITS &&
           trk_propagate(digitizer->propagator, &helix, &intersection)) {
        const struct trk_module *module = &digitizer->conditions->modules[intersection.module];
        sim_track->sim_hits[sim_track->count++] =
            trk_digitizer_add_crossing(digitizer, &helix, &intersection, TRK_MUON_MASS_GEV, random);
        flying =
            trk_pass_material(&helix, TRK_MUON_MASS_GEV, trk_crossed_material(module, &intersection), random);
    }
}

bool trk_digitizer_read_out(struct trk_digitizer *digitizer, uint64_t event_number, struct trk_random *random,
                            struct trk_buffer *body, struct trk_error *error)
{
    const struct trk_conditions *conditions = digitizer->conditions;
    const bool to_feds = conditions->has_feds && digitizer->format <= TRK_FORMAT_FED;
    const bool complete = !digitizer->out_of_memory &&
                          (digitizer->format == TRK_FORMAT_POINTS
                               ? trk_read_out_points(conditions, &digitizer->deposits, body)
                               : trk_read_out_pixels(conditions, &digitizer->deposits,
                                                     to_feds ? digitizer->packer : NULL, random, body));
    digitizer->deposits.size = 0;
    digitizer->out_of_memory = false;
    return (!to_feds || trk_packer_finish(digitizer->packer, event_number, body, error)) &&
           (complete || trk_fail(error, "no memory to simulate an event"));
}
