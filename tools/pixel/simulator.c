/* Follows each particle from sensor to sensor. At its start a particle draws the distance at which it decays,
 * and the amount of material after which it interacts. What comes out of either is followed in turn. */
#include "tools/pixel/simulator.h"

#include <stdlib.h>

#include "reco/pixel/detector/sensor.h"
#include "tools/validation/match.h"

#define LOST_HITS 0.01
#define BEAM_PIPE_RADIATION_LENGTHS 0.0023
#define BEAM_PIPE_RADIUS_SHARE 0.8 /* of the nearest sensor's distance from the z axis */
#define MOST_RADIATION_LENGTHS 0.6 /* a photon that would pass more before it converts is not followed */
/* Soft electrons that enter a sensor from any side, for each hit of a hadron. They stand for what is not
 * followed: showers in services, loopers that return, and other bunch crossings. */
#define BACKGROUND_PER_HIT 0.1
#define BACKGROUND_MOMENTUM_GEV 0.02

enum {
    MAX_SIM_HITS = 1 << 22 /* ends the showers of a detector that is mostly material */
};

struct trk_simulator {
    const struct trk_conditions *conditions;
    struct trk_digitizer *digitizer;
    const struct trk_propagator *propagator;
    double max_eta;
    struct trk_rz_extent extent;
    uint64_t seed;
    struct trk_random random;
    struct trk_particle_stack stack;
    struct trk_buffer collisions, particles, sim_hits;
};

/* A particle on its way. */
struct flight {
    struct trk_particle particle;
    struct trk_helix helix;
    double decay_cm, free_material; /* what is left of each */
};

struct trk_simulator *trk_simulator_create(const struct trk_conditions *conditions, uint64_t seed)
{
    struct trk_simulator *simulator = calloc(1, sizeof *simulator);
    struct trk_digitizer *digitizer = simulator ? trk_digitizer_create(conditions) : NULL;
    if (!digitizer) {
        free(simulator);
        return NULL;
    }
    const struct trk_propagator *propagator = trk_digitizer_propagator(digitizer);
    *simulator = (struct trk_simulator){
        conditions,  digitizer, propagator, trk_covered_eta(propagator), trk_detector_extent(conditions),
        .seed = seed};
    return simulator;
}

void trk_simulator_destroy(struct trk_simulator *simulator)
{
    if (!simulator)
        return;
    trk_digitizer_destroy(simulator->digitizer);
    trk_buffer_free(&simulator->stack.particles);
    trk_buffer_free(&simulator->collisions);
    trk_buffer_free(&simulator->particles);
    trk_buffer_free(&simulator->sim_hits);
    free(simulator);
}

static void append_truth(struct trk_simulator *simulator, struct trk_buffer *list, const void *item,
                         size_t bytes)
{
    simulator->stack.out_of_memory |= !trk_buffer_append(list, item, bytes);
}

static struct trk_helix helix_of(const struct trk_particle *particle)
{
    const double momentum_gev = trk_momentum_gev(particle);
    struct trk_helix helix = {.q_over_p_per_gev = particle->charge / momentum_gev};
    for (int i = 0; i < 3; i++) {
        helix.position_cm[i] = particle->position_cm[i];
        helix.direction[i] = particle->momentum_gev[i] / momentum_gev;
    }
    return helix;
}

/* The particle as it is now. */
static struct trk_particle state_of(const struct flight *flight)
{
    struct trk_particle particle = flight->particle;
    const double momentum_gev =
        particle.charge == 0 ? trk_momentum_gev(&particle) : 1 / fabs(flight->helix.q_over_p_per_gev);
    for (int i = 0; i < 3; i++) {
        particle.position_cm[i] = flight->helix.position_cm[i];
        particle.momentum_gev[i] = flight->helix.direction[i] * momentum_gev;
    }
    return particle;
}

struct trk_true_particle trk_truth_of(const struct trk_particle *particle,
                                      const struct trk_conditions *conditions)
{
    const double *momentum_gev = particle->momentum_gev;
    const double pt_gev = fmax(hypot(momentum_gev[0], momentum_gev[1]), 1e-9);
    struct trk_helix helix = helix_of(particle);
    for (int i = 0; i < 3; i++)
        helix.position_cm[i] -= conditions->beam.position_cm[i];
    /* The start, along the direction of flight and to the left of it, gives the turn back to the beam. */
    const double *at_cm = helix.position_cm;
    const double ahead_cm = (at_cm[0] * momentum_gev[0] + at_cm[1] * momentum_gev[1]) / pt_gev;
    const double left_cm = (at_cm[1] * momentum_gev[0] - at_cm[0] * momentum_gev[1]) / pt_gev;
    const double turn_per_cm = -particle->charge * (double)trk_gev_per_cm(conditions) / pt_gev;
    const double arc_cm = turn_per_cm == 0
                              ? -ahead_cm
                              : atan2(-turn_per_cm * ahead_cm, 1 + turn_per_cm * left_cm) / turn_per_cm;
    helix = trk_helix_moved(&helix, trk_gev_per_cm(conditions), arc_cm * trk_momentum_gev(particle) / pt_gev);
    const double phi_rad = atan2(helix.direction[1], helix.direction[0]);
    return (struct trk_true_particle){
        .collision = particle->collision,
        .charge = particle->charge,
        .primary = particle->primary,
        .pt_gev = pt_gev,
        .eta = asinh(momentum_gev[2] / pt_gev),
        .phi_rad = phi_rad,
        .tip_cm = at_cm[0] * sin(phi_rad) - at_cm[1] * cos(phi_rad),
        .zip_cm = at_cm[2],
    };
}

/* Moves on by `path_cm`. False if the particle decays on the way. */
static bool fly(struct trk_simulator *simulator, struct flight *flight, double path_cm)
{
    flight->helix = trk_helix_moved(&flight->helix, trk_gev_per_cm(simulator->conditions),
                                    fmin(path_cm, flight->decay_cm));
    flight->decay_cm -= path_cm;
    if (flight->decay_cm > 0)
        return true;
    const struct trk_particle parent = state_of(flight);
    trk_decay(&parent, &simulator->stack, &simulator->random);
    return false;
}

/* False if the particle stops or interacts. */
static bool pass(struct trk_simulator *simulator, struct flight *flight, double radiation_lengths)
{
    struct trk_random *random = &simulator->random;
    const enum trk_species species = flight->particle.species;
    flight->free_material -= radiation_lengths;
    if (flight->free_material <= 0) {
        const struct trk_particle parent = state_of(flight);
        trk_interact(&parent, &simulator->stack, random);
        return false;
    }
    /* Bremsstrahlung: the thin-layer limit of Bethe and Heitler's spectrum. */
    if (species == TRK_ELECTRON) {
        const double hardness = pow(trk_random_unit(random), M_LN2 / radiation_lengths);
        flight->helix.q_over_p_per_gev *= exp(hardness * trk_random_exponential(random));
    }
    return flight->particle.charge == 0 ||
           trk_pass_material(&flight->helix, trk_mass_gev(species), radiation_lengths, random);
}

/* The pipe is so near that a straight line finds the path to it. */
static bool leave_beam_pipe(struct trk_simulator *simulator, struct flight *flight)
{
    const double *at_cm = flight->helix.position_cm;
    const double *direction = flight->helix.direction;
    const double radius_cm = BEAM_PIPE_RADIUS_SHARE * simulator->extent.min_r_cm;
    const double sine = hypot(direction[0], direction[1]);
    const double room_cm2 = radius_cm * radius_cm - at_cm[0] * at_cm[0] - at_cm[1] * at_cm[1];
    if (room_cm2 <= 0 || sine == 0)
        return true;
    const double ahead_cm = (at_cm[0] * direction[0] + at_cm[1] * direction[1]) / sine;
    const double path_cm = (sqrt(ahead_cm * ahead_cm + room_cm2) - ahead_cm) / sine;
    return fly(simulator, flight, path_cm) && pass(simulator, flight, BEAM_PIPE_RADIATION_LENGTHS / sine);
}

static void add_background(struct trk_simulator *simulator, const struct trk_module *module)
{
    struct trk_random *random = &simulator->random;
    struct trk_particle electron = {.species = TRK_ELECTRON, .charge = -1, .collision = -1};
    double direction[3] = {0};
    trk_deflect(direction, 1, random);
    const double momentum_gev = 0.002 + BACKGROUND_MOMENTUM_GEV * trk_random_exponential(random);
    const double u_cm = trk_half_size_cm(&module->sensor, 0) * trk_random_between(random, -1, 1);
    const double v_cm = trk_half_size_cm(&module->sensor, 1) * trk_random_between(random, -1, 1);
    for (int i = 0; i < 3; i++) {
        electron.position_cm[i] = module->centre_cm[i] + u_cm * module->axes[0][i] +
                                  v_cm * module->axes[1][i] - module->thickness_cm * direction[i];
        electron.momentum_gev[i] = momentum_gev * direction[i];
    }
    trk_push_particle(&simulator->stack, &electron);
}

static void follow(struct trk_simulator *simulator, const struct trk_particle *particle)
{
    struct trk_random *random = &simulator->random;
    struct flight flight = {*particle, helix_of(particle), .decay_cm = trk_draw_flight_cm(particle, random)};
    flight.free_material = trk_draw_free_material(particle, random);
    if (particle->species == TRK_K_SHORT)
        fly(simulator, &flight, INFINITY);
    if (particle->charge == 0 && flight.free_material > MOST_RADIATION_LENGTHS)
        return;

    const uint32_t first_sim_hit = (uint32_t)(simulator->sim_hits.size / sizeof(struct trk_sim_hit));
    uint32_t sim_hit_count = 0;
    uint64_t layers = 0;
    bool flying = leave_beam_pipe(simulator, &flight);
    for (int crossings = 0; flying && crossings < TRK_MAX_SIM_HITS; crossings++) {
        struct trk_helix ahead = flight.helix;
        struct trk_intersection intersection;
        if (!trk_propagate(simulator->propagator, &ahead, &intersection) ||
            !fly(simulator, &flight, intersection.path_cm))
            break;
        const struct trk_module *module = &simulator->conditions->modules[intersection.module];
        if (particle->charge != 0 && trk_random_unit(random) >= LOST_HITS) {
            const struct trk_sim_hit sim_hit = trk_digitizer_add_crossing(
                simulator->digitizer, &flight.helix, &intersection, trk_mass_gev(particle->species), random);
            append_truth(simulator, &simulator->sim_hits, &sim_hit, sizeof sim_hit);
            sim_hit_count++;
            layers |= 1ULL << module->layer;
        }
        if (particle->species <= TRK_PROTON && trk_random_unit(random) < BACKGROUND_PER_HIT)
            add_background(simulator, module);
        flying = pass(simulator, &flight, trk_crossed_material(module, &intersection));
    }
    if (!particle->primary && sim_hit_count == 0)
        return;
    struct trk_true_particle truth = trk_truth_of(particle, simulator->conditions);
    truth.layer_count = (uint32_t)__builtin_popcountll(layers);
    truth.first_sim_hit = first_sim_hit;
    truth.sim_hit_count = sim_hit_count;
    append_truth(simulator, &simulator->particles, &truth, sizeof truth);
}

bool trk_simulate_event(struct trk_simulator *simulator, const struct trk_event_recipe *recipe,
                        uint64_t event_number, struct trk_buffer *body, struct trk_error *error)
{
    struct trk_random *random = &simulator->random;
    struct trk_particle_stack *stack = &simulator->stack;
    if (recipe->format == TRK_FORMAT_FED && !simulator->conditions->has_feds)
        return trk_fail(error, "this detector has no FEDs; its formats are digis and points");
    *random = trk_random_start(simulator->seed, event_number);
    simulator->collisions.size = simulator->particles.size = simulator->sim_hits.size = 0;
    stack->particles.size = 0;
    stack->out_of_memory = false;
    trk_digitizer_set_format(simulator->digitizer, recipe->format);
    trk_generate(recipe, &simulator->conditions->beam, simulator->max_eta, stack, &simulator->collisions,
                 random);
    const size_t most_bytes = MAX_SIM_HITS * sizeof(struct trk_sim_hit);
    for (struct trk_particle particle;
         simulator->sim_hits.size < most_bytes && trk_pop_particle(stack, &particle);)
        follow(simulator, &particle);
    return trk_digitizer_read_out(simulator->digitizer, event_number, random, body, error) &&
           (!stack->out_of_memory || trk_fail(error, "no memory for an event's particles")) &&
           (stack->particles.size == 0 || trk_fail(error, "an event has more than %d hits", MAX_SIM_HITS));
}

struct trk_truth trk_simulator_truth(const struct trk_simulator *simulator)
{
    return (struct trk_truth){
        .collision_z_cm = (const double *)simulator->collisions.data,
        .particles = (const struct trk_true_particle *)simulator->particles.data,
        .sim_hits = (const struct trk_sim_hit *)simulator->sim_hits.data,
        .collision_count = (uint32_t)(simulator->collisions.size / sizeof(double)),
        .particle_count = (uint32_t)(simulator->particles.size / sizeof(struct trk_true_particle)),
        .max_eta = simulator->max_eta,
    };
}

bool trk_truth_crossings(const struct trk_truth *truth, struct trk_buffer *crossings)
{
    crossings->size = 0;
    for (uint32_t p = 0; p < truth->particle_count; p++)
        for (uint32_t i = 0; i < truth->particles[p].sim_hit_count; i++) {
            const struct trk_sim_hit *hit = &truth->sim_hits[truth->particles[p].first_sim_hit + i];
            const struct trk_truth_crossing crossing = {p,
                                                        hit->intersection.module,
                                                        {hit->low_cm[0], hit->low_cm[1]},
                                                        {hit->high_cm[0], hit->high_cm[1]}};
            if (!trk_buffer_append(crossings, &crossing, sizeof crossing))
                return false;
        }
    return true;
}
