#include "reco/pixel/simulation/digitizer.h"

#include <stdlib.h>

#include "reco/pixel/detector/sensor.h"

#define RADIATION_LENGTHS 0.018 /* of a module with its share of cooling and cables, at right angles */
#define ENERGY_LOSS_GEV 0.001   /* likewise */
#define LEAST_MOMENTUM_GEV 0.01
#define LEAST_COSINE 0.05 /* bounds the path of a particle that grazes a module */
#define SEGMENT_CM 0.004
#define DIFFUSION_CM 0.0005
#define LIKELY_ELECTRONS_PER_CM 680e3
#define SPREAD_ELECTRONS_PER_CM 110e3
#define KNOCK_ONS_PER_CM 10.0 /* of LEAST_KNOCK_ON_ELECTRONS or more */
#define LEAST_KNOCK_ON_ELECTRONS 3000.0
#define NOISE_ELECTRONS 300.0
#define THRESHOLD_ELECTRONS 2000.0

/* Sorting by key gives the order of simulated CMS data: by module, column and row. */
struct deposit {
    uint32_t key;
    float electrons;
};

struct trk_digitizer {
    const struct trk_conditions *conditions;
    struct trk_propagator *propagator;
    struct trk_packer *packer;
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

struct trk_packer *trk_digitizer_packer(struct trk_digitizer *digitizer)
{
    return digitizer->packer;
}

static double edge_cm(const struct trk_sensor *sensor, int axis, int index)
{
    return (double)sensor->pitch_cm[axis] *
           ((float)trk_pixel_edge(sensor, axis, index) - trk_sensor_half_pitches(sensor, axis));
}

/* How a diffused point of charge divides between its pixel and the nearer neighbour along one axis. */
struct sharing {
    int index[2];
    double share[2];
};

static struct sharing share_out(const struct trk_sensor *sensor, int axis, double position_cm)
{
    const int count = sensor->pixels[axis];
    const double half_cm = edge_cm(sensor, axis, count);
    if (fabs(position_cm) >= half_cm)
        return (struct sharing){0};
    int index = (int)((position_cm + half_cm) / (2 * half_cm) * count);
    while (edge_cm(sensor, axis, index) > position_cm)
        index--;
    while (edge_cm(sensor, axis, index + 1) <= position_cm)
        index++;
    const double below_cm = position_cm - edge_cm(sensor, axis, index);
    const double above_cm = edge_cm(sensor, axis, index + 1) - position_cm;
    const double gap = fmin(below_cm, above_cm) / DIFFUSION_CM;
    const double spilt = gap < 2.5 ? 0.5 * erfc(gap * M_SQRT1_2) : 0;
    const int neighbour = below_cm < above_cm ? index - 1 : index + 1;
    return (struct sharing){{index, neighbour}, {1 - spilt, neighbour >= 0 && neighbour < count ? spilt : 0}};
}

static void deposit(struct trk_digitizer *digitizer, struct trk_sim_hit *sim_hit, const int index[2],
                    double electrons)
{
    const struct trk_sensor *sensor = &digitizer->conditions->modules[sim_hit->intersection.module].sensor;
    const struct deposit new = {
        sim_hit->intersection.module << 17 | (uint32_t)index[1] << 8 | (uint32_t)index[0], (float)electrons};
    for (int axis = 0; axis < 2; axis++) {
        sim_hit->low_cm[axis] = fmin(sim_hit->low_cm[axis], edge_cm(sensor, axis, index[axis]));
        sim_hit->high_cm[axis] = fmax(sim_hit->high_cm[axis], edge_cm(sensor, axis, index[axis] + 1));
    }
    /* Most segments fall on a pixel that one just before them reached; adding up now shortens the sort. */
    struct deposit *all = (struct deposit *)digitizer->deposits.data;
    const size_t count = digitizer->deposits.size / sizeof new;
    for (size_t back = 1; back <= 4 && back <= count; back++)
        if (all[count - back].key == new.key) {
            all[count - back].electrons += new.electrons;
            return;
        }
    if (!trk_buffer_append(&digitizer->deposits, &new, sizeof new))
        digitizer->out_of_memory = true;
}

/* Moyal's form of the Landau peak, and knock-on electrons for the tail that it lacks. */
static double ionisation_electrons(double path_cm, struct trk_random *random)
{
    const double moyal = -2 * log(fabs(trk_random_gaussian(random)));
    double electrons = path_cm * fmax(LIKELY_ELECTRONS_PER_CM + SPREAD_ELECTRONS_PER_CM * moyal, 0);
    if (trk_random_unit(random) < KNOCK_ONS_PER_CM * path_cm)
        electrons += LEAST_KNOCK_ON_ELECTRONS / trk_random_between(random, 0.02, 1);
    return electrons;
}

static void ionise(struct trk_digitizer *digitizer, struct trk_sim_hit *sim_hit, double cosine,
                   struct trk_random *random)
{
    const struct trk_intersection *intersection = &sim_hit->intersection;
    const struct trk_module *module = &digitizer->conditions->modules[intersection->module];
    const double path_cm = module->thickness_cm / cosine;
    const int segments = (int)ceil(path_cm / SEGMENT_CM);
    for (int segment = 0; segment < segments; segment++) {
        const double depth = (segment + 0.5) / segments - 0.5; /* in thicknesses from the middle plane */
        const double along_cm = depth * copysign(path_cm, intersection->direction[2]);
        const double electrons = ionisation_electrons(path_cm / segments, random);
        struct sharing sharing[2];
        for (int axis = 0; axis < 2; axis++)
            sharing[axis] =
                share_out(&module->sensor, axis,
                          intersection->position_cm[axis] + along_cm * intersection->direction[axis] -
                              module->lorentz_width_cm[axis] * (depth + 0.5));
        for (int corner = 0; corner < 4; corner++) {
            const int index[2] = {sharing[0].index[corner / 2], sharing[1].index[corner % 2]};
            const double share = sharing[0].share[corner / 2] * sharing[1].share[corner % 2];
            if (share > 0)
                deposit(digitizer, sim_hit, index, electrons * share);
        }
    }
}

/* Highland's formula, for a particle at the speed of light. False if the particle stops. */
static bool pass_material(struct trk_helix *helix, double cosine, struct trk_random *random)
{
    const double momentum_gev = 1 / fabs(helix->q_over_p_per_gev);
    const double lengths = RADIATION_LENGTHS / cosine;
    const double width_rad = 0.0136 / momentum_gev * sqrt(lengths) * (1 + 0.038 * log(lengths));
    /* Of a kick that is the same along all three axes, only the two parts across the flight turn it. */
    double squares = 0;
    for (int i = 0; i < 3; i++) {
        helix->direction[i] += width_rad * trk_random_gaussian(random);
        squares += helix->direction[i] * helix->direction[i];
    }
    for (int i = 0; i < 3; i++)
        helix->direction[i] /= sqrt(squares);
    const double left_gev = momentum_gev - ENERGY_LOSS_GEV / cosine;
    helix->q_over_p_per_gev = copysign(1 / fmax(left_gev, LEAST_MOMENTUM_GEV), helix->q_over_p_per_gev);
    return left_gev > LEAST_MOMENTUM_GEV;
}

void trk_digitizer_add_particle(struct trk_digitizer *digitizer, struct trk_helix helix,
                                struct trk_random *random, struct trk_sim_track *sim_track)
{
    struct trk_intersection intersection;
    bool flying = true;
    sim_track->count = 0;
    while (flying && sim_track->count < TRK_MAX_SIM_HITS &&
           trk_propagate(digitizer->propagator, &helix, &intersection)) {
        const double cosine = fmax(fabs(intersection.direction[2]), LEAST_COSINE);
        struct trk_sim_hit *sim_hit = &sim_track->sim_hits[sim_track->count++];
        const double *at_cm = intersection.position_cm;
        *sim_hit = (struct trk_sim_hit){intersection, helix, {at_cm[0], at_cm[1]}, {at_cm[0], at_cm[1]}};
        ionise(digitizer, sim_hit, cosine, random);
        flying = pass_material(&helix, cosine, random);
    }
}

static int by_key(const void *a, const void *b)
{
    const struct deposit *left = a;
    const struct deposit *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return (left->electrons > right->electrons) - (left->electrons < right->electrons);
}

/* The inverse of the calibration, with the test-pulse constants of the real chips. */
static uint8_t adc_for(const struct trk_conditions *conditions, struct trk_fired_pixel pixel,
                       double electrons)
{
    const struct trk_gains *gains = &conditions->gains;
    const struct trk_gain_code code = gains->codes[pixel.module][pixel.column][pixel.row / TRK_ROC_ROWS];
    const double pulse =
        conditions->modules[pixel.module].layer == 0 ? (electrons + 670) / 50 : (electrons + 60) / 47;
    const double gain = (double)code.gain * gains->gain_step + gains->lowest_gain;
    const double pedestal = (double)code.pedestal * gains->pedestal_step + gains->lowest_pedestal;
    return (uint8_t)fmin(fmax(round(pulse / gain + pedestal), 0), UINT8_MAX);
}

bool trk_digitizer_read_out(struct trk_digitizer *digitizer, uint64_t event_number, struct trk_random *random,
                            struct trk_buffer *body, struct trk_error *error)
{
    struct deposit *deposits = (struct deposit *)digitizer->deposits.data;
    const size_t count = digitizer->deposits.size / sizeof *deposits;
    if (count > 0)
        qsort(deposits, count, sizeof *deposits, by_key);
    for (size_t i = 0; i < count;) {
        const uint32_t key = deposits[i].key;
        double electrons = NOISE_ELECTRONS * trk_random_gaussian(random);
        for (; i < count && deposits[i].key == key; i++)
            electrons += deposits[i].electrons;
        struct trk_fired_pixel pixel = {.module = key >> 17, .column = key >> 8 & 0x1FFU, .row = key & 0xFFU};
        pixel.adc = adc_for(digitizer->conditions, pixel, electrons);
        if (electrons >= THRESHOLD_ELECTRONS)
            trk_packer_add_pixel(digitizer->packer, pixel);
    }
    const bool complete = !digitizer->out_of_memory;
    digitizer->deposits.size = 0;
    digitizer->out_of_memory = false;
    return trk_packer_finish(digitizer->packer, event_number, body, error) &&
           (complete || trk_fail(error, "no memory to simulate an event"));
}
