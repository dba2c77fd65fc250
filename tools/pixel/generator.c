#include "tools/pixel/generator.h"

#define ETA_MARGIN 0.6   /* displaced collisions and showers bring such particles into the detector */
#define SOFT_DENSITY 6.0 /* charged primaries of a soft collision, per unit of central eta */
#define PHOTONS_PER_HADRON 1.0
#define K_SHORTS_PER_HADRON 0.09 /* those that decay to charged pions; they stand for lambdas too */
#define B_DECAY_LENGTH_CM 0.3
#define JET_CHARGED_SHARE 0.62
#define JET_TRANSVERSE_GEV 0.35 /* a fragment's momentum across the jet, along each axis */

enum {
    JETS = 4,
    B_JETS = 2,
    B_DAUGHTERS = 5,
    MAX_JET_HADRONS = 128,
    LEAST_PARTICLES_WITH_JETS = 500,
};

struct generator {
    const struct trk_beam_spot *beam;
    double max_eta;
    struct trk_particle_stack *stack;
    struct trk_buffer *collisions;
    struct trk_random *random;
    int64_t primaries_left; /* within max_eta */
};

struct momentum {
    double pt_gev, eta, phi_rad;
};

static void emit(struct generator *generator, struct trk_particle origin, enum trk_species species,
                 struct momentum momentum)
{
    origin.species = species;
    origin.charge = trk_random_charge(species, generator->random);
    origin.primary = origin.primary && origin.charge != 0;
    origin.momentum_gev[0] = momentum.pt_gev * cos(momentum.phi_rad);
    origin.momentum_gev[1] = momentum.pt_gev * sin(momentum.phi_rad);
    origin.momentum_gev[2] = momentum.pt_gev * sinh(momentum.eta);
    if (generator->primaries_left == 0)
        return;
    generator->primaries_left -= origin.primary && fabs(momentum.eta) < generator->max_eta;
    trk_push_particle(generator->stack, &origin);
}

/* Heavier hadrons are rare at low pT. */
static void emit_hadron(struct generator *generator, const struct trk_particle *origin,
                        struct momentum momentum)
{
    const double draw = trk_random_unit(generator->random) / fmin(0.3 * momentum.pt_gev, 0.33);
    emit(generator, *origin, draw < 0.35 ? TRK_PROTON : draw < 1 ? TRK_KAON : TRK_PION, momentum);
}

static struct momentum uniform_direction(struct trk_random *random, double max_eta, double pt_gev)
{
    const double eta = trk_random_between(random, -max_eta, max_eta);
    return (struct momentum){pt_gev, eta, trk_random_between(random, -M_PI, M_PI)};
}

/* A thermal spectrum whose temperature varies, which gives it a power-law tail. The mean is 0.55 GeV. */
static double soft_pt_gev(struct trk_random *random)
{
    double product = 1;
    for (int i = 0; i < 6; i++)
        product *= trk_random_unit(random);
    const double first = trk_random_exponential(random);
    return 0.02 + 1.33 * (first + trk_random_exponential(random)) / -log(product);
}

static struct trk_particle add_collision(struct generator *generator)
{
    const struct trk_beam_spot *beam = generator->beam;
    const double widths_cm[3] = {beam->width_cm[0], beam->width_cm[1], beam->sigma_z_cm};
    struct trk_particle origin = {.collision = (int32_t)(generator->collisions->size / sizeof(double)),
                                  .primary = true};
    for (int i = 0; i < 3; i++)
        origin.position_cm[i] = beam->position_cm[i] + widths_cm[i] * trk_random_gaussian(generator->random);
    const double z_cm = origin.position_cm[2] - beam->position_cm[2];
    generator->stack->out_of_memory |= !trk_buffer_append(generator->collisions, &z_cm, sizeof z_cm);
    return origin;
}

/* Forward particles are fewer and softer. */
static void add_soft_particles(struct generator *generator, const struct trk_particle *origin, double density)
{
    struct trk_random *random = generator->random;
    const double max_eta = generator->max_eta + ETA_MARGIN;
    const double kinds = 1 + PHOTONS_PER_HADRON + K_SHORTS_PER_HADRON;
    for (uint32_t left = trk_random_poisson(random, kinds * density * 2 * max_eta); left > 0; left--) {
        struct momentum momentum = uniform_direction(random, max_eta, soft_pt_gev(random));
        if (trk_random_unit(random) * (1 + exp((fabs(momentum.eta) - 5.3) / 0.8)) > 1)
            continue;
        momentum.pt_gev /= 1 + momentum.eta * momentum.eta / 70;
        const double kind = kinds * trk_random_unit(random);
        if (kind < 1) {
            emit_hadron(generator, origin, momentum);
        } else if (kind < 1 + K_SHORTS_PER_HADRON) {
            momentum.pt_gev *= 1.3;
            emit(generator, *origin, TRK_K_SHORT, momentum);
        } else {
            momentum.pt_gev *= trk_random_unit(random); /* one of a neutral pion's two */
            emit(generator, *origin, TRK_PHOTON, momentum);
        }
    }
}

static struct momentum fragment_of(struct momentum jet, double pt_gev, struct trk_random *random)
{
    /* Gluon radiation spreads even the hardest fragments. */
    const double spread = fmin(JET_TRANSVERSE_GEV / pt_gev + 0.15 / sqrt(jet.pt_gev), 0.5);
    const double eta = jet.eta + spread * trk_random_gaussian(random);
    return (struct momentum){pt_gev, eta, jet.phi_rad + spread * trk_random_gaussian(random)};
}

static void add_jet(struct generator *generator, const struct trk_particle *collision, double pt_gev,
                    bool from_b)
{
    struct trk_random *random = generator->random;
    const struct momentum jet = uniform_direction(random, 0.8 * generator->max_eta, pt_gev);
    const double flight_cm = B_DECAY_LENGTH_CM * trk_random_exponential(random);
    struct trk_particle decay = *collision;
    decay.primary = false;
    decay.position_cm[0] += flight_cm * cos(jet.phi_rad) / cosh(jet.eta);
    decay.position_cm[1] += flight_cm * sin(jet.phi_rad) / cosh(jet.eta);
    decay.position_cm[2] += flight_cm * tanh(jet.eta);

    const uint32_t count =
        (uint32_t)fmin(2 + trk_random_poisson(random, 3.2 * pow(pt_gev, 0.28)), MAX_JET_HADRONS);
    double shares[MAX_JET_HADRONS];
    double sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        shares[i] = pow(trk_random_exponential(random), 1.7);
        sum += shares[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        const double fragment_gev = 0.4 + JET_CHARGED_SHARE * pt_gev * shares[i] / sum;
        emit_hadron(generator, from_b && i < B_DAUGHTERS ? &decay : collision,
                    fragment_of(jet, fragment_gev, random));
        emit(generator, *collision, TRK_PHOTON, fragment_of(jet, fragment_gev / 2, random));
    }
}

static void add_displaced_pion(struct generator *generator, struct trk_particle origin, double max_tip_cm)
{
    struct trk_random *random = generator->random;
    const struct momentum momentum =
        uniform_direction(random, generator->max_eta, 0.5 + 1.5 * trk_random_exponential(random));
    const double tip_cm = trk_random_between(random, -max_tip_cm, max_tip_cm);
    origin.primary = false;
    origin.position_cm[0] += tip_cm * sin(momentum.phi_rad);
    origin.position_cm[1] -= tip_cm * cos(momentum.phi_rad);
    emit(generator, origin, TRK_PION, momentum);
}

static void add_first_collision(struct generator *generator, const struct trk_event_recipe *recipe)
{
    struct trk_random *random = generator->random;
    const struct trk_particle origin = add_collision(generator);
    for (uint32_t i = 0; i < recipe->displaced; i++)
        add_displaced_pion(generator, origin, recipe->max_tip_cm);
    for (uint32_t i = 0; i < recipe->muons; i++)
        emit(generator, origin, TRK_MUON, uniform_direction(random, generator->max_eta, recipe->muon_pt_gev));
    add_soft_particles(generator, &origin, recipe->ion_density);
    if (recipe->muons > 0 || recipe->ion_density > 0)
        return;
    /* The jets would be most of a small event. */
    const bool has_jets =
        recipe->particles == 0 || recipe->particles >= LEAST_PARTICLES_WITH_JETS || recipe->jet_pt_gev > 0;
    for (int jet = 0; has_jets && jet < JETS; jet++)
        add_jet(generator, &origin,
                recipe->jet_pt_gev > 0 ? recipe->jet_pt_gev : 25 + 30 * trk_random_exponential(random),
                jet < B_JETS);
    add_soft_particles(generator, &origin, 2 * SOFT_DENSITY);
}

void trk_generate(const struct trk_event_recipe *recipe, const struct trk_beam_spot *beam, double max_eta,
                  struct trk_particle_stack *stack, struct trk_buffer *collisions, struct trk_random *random)
{
    struct generator generator = {beam,       max_eta, stack,
                                  collisions, random,  recipe->particles > 0 ? recipe->particles : INT64_MAX};
    add_first_collision(&generator, recipe);
    uint32_t left = recipe->particles > 0 ? UINT32_MAX : trk_random_poisson(random, recipe->pileup);
    for (; left > 0 && generator.primaries_left > 0; left--) {
        const struct trk_particle origin = add_collision(&generator);
        add_soft_particles(&generator, &origin,
                           SOFT_DENSITY * (0.15 + 0.85 * trk_random_exponential(random)));
    }
}
