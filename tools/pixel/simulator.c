#include "tools/pixel/simulator.h"

#include <stdlib.h>

#define MAX_ETA 3.0
#define MEAN_MULTIPLICITY 38.0 /* charged particles of a soft collision within MAX_ETA */
#define SECONDARIES_PER_CROSSING 0.17
#define B_DECAY_LENGTH_CM 0.3

enum {
    JETS = 4,
    B_JETS = 2,
    B_DAUGHTERS = 5,
};

struct trk_simulator {
    const struct trk_conditions *conditions;
    struct trk_digitizer *digitizer;
    uint64_t seed;
    struct trk_random random;
    struct trk_buffer collisions, particles, sim_hits;
    bool out_of_memory;
};

/* Where particles start. */
struct origin {
    double position_cm[3];
    int32_t collision;
    bool primary;
};

struct momentum {
    double pt_gev, eta, phi_rad;
};

struct trk_simulator *trk_simulator_create(const struct trk_conditions *conditions, uint64_t seed)
{
    struct trk_simulator *simulator = calloc(1, sizeof *simulator);
    struct trk_digitizer *digitizer = simulator ? trk_digitizer_create(conditions) : NULL;
    if (!digitizer) {
        free(simulator);
        return NULL;
    }
    *simulator = (struct trk_simulator){.conditions = conditions, .digitizer = digitizer, .seed = seed};
    return simulator;
}

void trk_simulator_destroy(struct trk_simulator *simulator)
{
    if (!simulator)
        return;
    trk_digitizer_destroy(simulator->digitizer);
    trk_buffer_free(&simulator->collisions);
    trk_buffer_free(&simulator->particles);
    trk_buffer_free(&simulator->sim_hits);
    free(simulator);
}

static void append_truth(struct trk_simulator *simulator, struct trk_buffer *list, const void *items,
                         size_t bytes)
{
    if (!trk_buffer_append(list, items, bytes))
        simulator->out_of_memory = true;
}

/* Sets phi, tip and zip at the point where the particle's circle is closest to the beam. */
static void set_perigee(struct trk_true_particle *particle, const struct trk_helix *helix,
                        const struct trk_beam_spot *beam)
{
    const double signed_radius_cm = particle->charge * particle->pt_gev / TRK_FIELD_GEV_PER_CM;
    const double start_rad = particle->phi_rad;
    const double centre_x_cm =
        helix->position_cm[0] - beam->position_cm[0] + signed_radius_cm * sin(start_rad);
    const double centre_y_cm =
        helix->position_cm[1] - beam->position_cm[1] - signed_radius_cm * cos(start_rad);
    particle->phi_rad = atan2(particle->charge * centre_x_cm, -particle->charge * centre_y_cm);
    particle->tip_cm = particle->charge * hypot(centre_x_cm, centre_y_cm) - signed_radius_cm;
    const double arc_cm = signed_radius_cm * remainder(particle->phi_rad - start_rad, 2 * M_PI);
    particle->zip_cm = helix->position_cm[2] - beam->position_cm[2] - arc_cm * sinh(particle->eta);
}

static void add_particle(struct trk_simulator *simulator, const struct origin *origin,
                         struct momentum momentum, struct trk_sim_track *sim_track)
{
    const int charge = trk_random_below(&simulator->random, 2) ? 1 : -1;
    const struct trk_helix helix =
        trk_helix_from(origin->position_cm, momentum.pt_gev, momentum.eta, momentum.phi_rad, charge);
    trk_digitizer_add_particle(simulator->digitizer, helix, &simulator->random, sim_track);
    uint32_t layers = 0;
    for (uint32_t i = 0; i < sim_track->count; i++)
        layers |= 1U << simulator->conditions->modules[sim_track->sim_hits[i].intersection.module].layer;
    struct trk_true_particle particle = {
        .collision = origin->collision,
        .charge = charge,
        .primary = origin->primary,
        .pt_gev = momentum.pt_gev,
        .eta = momentum.eta,
        .phi_rad = momentum.phi_rad,
        .layer_count = (uint32_t)__builtin_popcount(layers),
        .first_sim_hit = (uint32_t)(simulator->sim_hits.size / sizeof *sim_track->sim_hits),
        .sim_hit_count = sim_track->count,
    };
    set_perigee(&particle, &helix, &simulator->conditions->beam);
    append_truth(simulator, &simulator->particles, &particle, sizeof particle);
    append_truth(simulator, &simulator->sim_hits, sim_track->sim_hits,
                 sim_track->count * sizeof *sim_track->sim_hits);
}

static struct momentum smeared(struct trk_random *random, struct momentum axis, double spread, double pt_gev)
{
    const double eta = axis.eta + spread * trk_random_gaussian(random);
    return (struct momentum){pt_gev, eta, axis.phi_rad + spread * trk_random_gaussian(random)};
}

/* Adds a hadron, and soft secondaries that approximate nuclear interactions and conversions. */
static void add_hadron(struct trk_simulator *simulator, const struct origin *origin, struct momentum momentum)
{
    struct trk_random *random = &simulator->random;
    struct trk_sim_track sim_track;
    struct trk_sim_track secondary_track;
    add_particle(simulator, origin, momentum, &sim_track);
    for (uint32_t i = 0; i < sim_track.count; i++) {
        if (trk_random_unit(random) >= SECONDARIES_PER_CROSSING)
            continue;
        const struct trk_helix at = trk_helix_moved(&sim_track.sim_hits[i].arrival, 0.1);
        const struct origin material = {{at.position_cm[0], at.position_cm[1], at.position_cm[2]}, -1, false};
        momentum.phi_rad = atan2(at.direction[1], at.direction[0]);
        add_particle(simulator, &material,
                     smeared(random, momentum, 0.7, 0.02 + 0.1 * trk_random_exponential(random)),
                     &secondary_track);
    }
}

static struct momentum uniform_direction(struct trk_random *random, double max_eta, double pt_gev)
{
    const double eta = trk_random_between(random, -max_eta, max_eta);
    return (struct momentum){pt_gev, eta, trk_random_between(random, -M_PI, M_PI)};
}

/* A thermal spectrum whose temperature varies, which gives it a power-law tail. The mean is 0.55 GeV. */
static double soft_pt_gev(struct trk_random *random)
{
    double inverse_temperature = 0;
    for (int i = 0; i < 6; i++)
        inverse_temperature += trk_random_exponential(random);
    const double first = trk_random_exponential(random);
    return 0.02 + 1.33 * (first + trk_random_exponential(random)) / inverse_temperature;
}

static struct origin add_collision(struct trk_simulator *simulator)
{
    const struct trk_beam_spot *beam = &simulator->conditions->beam;
    const double widths_cm[3] = {beam->width_cm[0], beam->width_cm[1], beam->sigma_z_cm};
    struct origin origin = {.collision = (int32_t)(simulator->collisions.size / sizeof(double)),
                            .primary = true};
    for (int i = 0; i < 3; i++)
        origin.position_cm[i] = beam->position_cm[i] + widths_cm[i] * trk_random_gaussian(&simulator->random);
    const double z_cm = origin.position_cm[2] - beam->position_cm[2];
    append_truth(simulator, &simulator->collisions, &z_cm, sizeof z_cm);
    return origin;
}

static void add_soft_particles(struct trk_simulator *simulator, const struct origin *origin,
                               double mean_count)
{
    struct trk_random *random = &simulator->random;
    for (uint32_t left = trk_random_poisson(random, mean_count); left > 0; left--)
        add_hadron(simulator, origin, uniform_direction(random, MAX_ETA, soft_pt_gev(random)));
}

static void add_jet(struct trk_simulator *simulator, const struct origin *collision, bool from_b)
{
    struct trk_random *random = &simulator->random;
    const struct momentum axis = uniform_direction(random, 2, 25 + 30 * trk_random_exponential(random));
    const struct trk_helix flight =
        trk_helix_from(collision->position_cm, axis.pt_gev, axis.eta, axis.phi_rad, 0);
    const struct trk_helix end = trk_helix_moved(&flight, B_DECAY_LENGTH_CM * trk_random_exponential(random));
    const struct origin decay = {{end.position_cm[0], end.position_cm[1], end.position_cm[2]}, 0, false};
    const uint32_t count = B_DAUGHTERS + trk_random_poisson(random, 6);
    for (uint32_t i = 0; i < count; i++) {
        const double pt_gev = 0.5 + 0.6 * axis.pt_gev / count * trk_random_exponential(random);
        add_hadron(simulator, from_b && i < B_DAUGHTERS ? &decay : collision,
                   smeared(random, axis, 0.03 + 0.2 / pt_gev, pt_gev));
    }
}

static void add_hard_collision(struct trk_simulator *simulator, const struct trk_event_recipe *recipe)
{
    const struct origin origin = add_collision(simulator);
    struct trk_sim_track sim_track;
    for (uint32_t i = 0; i < recipe->muons; i++)
        add_particle(simulator, &origin, uniform_direction(&simulator->random, 2.5, recipe->muon_pt_gev),
                     &sim_track);
    if (recipe->muons > 0)
        return;
    for (int jet = 0; jet < JETS; jet++)
        add_jet(simulator, &origin, jet < B_JETS);
    add_soft_particles(simulator, &origin, 2 * MEAN_MULTIPLICITY);
}

bool trk_simulate_event(struct trk_simulator *simulator, const struct trk_event_recipe *recipe,
                        uint64_t event_number, struct trk_buffer *body, struct trk_error *error)
{
    struct trk_random *random = &simulator->random;
    *random = trk_random_start(simulator->seed, event_number);
    simulator->collisions.size = simulator->particles.size = simulator->sim_hits.size = 0;
    simulator->out_of_memory = false;
    add_hard_collision(simulator, recipe);
    for (uint32_t left = trk_random_poisson(random, recipe->pileup); left > 0; left--) {
        const struct origin origin = add_collision(simulator);
        add_soft_particles(simulator, &origin,
                           MEAN_MULTIPLICITY * (0.15 + 0.85 * trk_random_exponential(random)));
    }
    return trk_digitizer_read_out(simulator->digitizer, event_number, random, body, error) &&
           (!simulator->out_of_memory || trk_fail(error, "no memory for an event's truth"));
}

struct trk_truth trk_simulator_truth(const struct trk_simulator *simulator)
{
    return (struct trk_truth){
        .collision_z_cm = (const double *)simulator->collisions.data,
        .particles = (const struct trk_true_particle *)simulator->particles.data,
        .sim_hits = (const struct trk_sim_hit *)simulator->sim_hits.data,
        .collision_count = (uint32_t)(simulator->collisions.size / sizeof(double)),
        .particle_count = (uint32_t)(simulator->particles.size / sizeof(struct trk_true_particle)),
    };
}
