#include "tools/pixel/particle.h"

#include <string.h>

#include "reco/pixel/simulation/material.h"

/* For a mix of silicon, carbon and metal. It includes elastic scatters, which lose the track too. */
#define RADIATION_LENGTHS_PER_NUCLEAR_COLLISION 3.0
#define RADIATION_LENGTHS_PER_CONVERSION (9.0 / 7)
#define SHOWER_TRANSVERSE_GEV 0.25
#define KNOCKED_OUT_PROTONS 0.8
#define LEAST_PHOTON_GEV 0.005

static const struct {
    double mass_gev, decay_length_cm, free_radiation_lengths;
} properties[] = {
    [TRK_PION] = {0.13957, 780, RADIATION_LENGTHS_PER_NUCLEAR_COLLISION},
    [TRK_KAON] = {0.49368, 371, RADIATION_LENGTHS_PER_NUCLEAR_COLLISION},
    [TRK_PROTON] = {0.93827, INFINITY, RADIATION_LENGTHS_PER_NUCLEAR_COLLISION},
    [TRK_MUON] = {TRK_MUON_MASS_GEV, INFINITY, INFINITY},
    [TRK_ELECTRON] = {0.000511, INFINITY, INFINITY},
    [TRK_PHOTON] = {0, INFINITY, RADIATION_LENGTHS_PER_CONVERSION},
    [TRK_K_SHORT] = {0.49761, 2.68, INFINITY},
};

void trk_push_particle(struct trk_particle_stack *stack, const struct trk_particle *particle)
{
    stack->out_of_memory |= !trk_buffer_append(&stack->particles, particle, sizeof *particle);
}

bool trk_pop_particle(struct trk_particle_stack *stack, struct trk_particle *particle)
{
    if (stack->particles.size == 0)
        return false;
    stack->particles.size -= sizeof *particle;
    memcpy(particle, stack->particles.data + stack->particles.size, sizeof *particle);
    return true;
}

double trk_mass_gev(enum trk_species species)
{
    return properties[species].mass_gev;
}

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

double trk_momentum_gev(const struct trk_particle *particle)
{
    return sqrt(dot(particle->momentum_gev, particle->momentum_gev));
}

int32_t trk_random_charge(enum trk_species species, struct trk_random *random)
{
    if (species == TRK_PHOTON || species == TRK_K_SHORT)
        return 0;
    return trk_random_below(random, 2) ? 1 : -1;
}

double trk_draw_flight_cm(const struct trk_particle *particle, struct trk_random *random)
{
    return properties[particle->species].decay_length_cm * trk_momentum_gev(particle) /
           trk_mass_gev(particle->species) * trk_random_exponential(random);
}

double trk_draw_free_material(const struct trk_particle *particle, struct trk_random *random)
{
    return properties[particle->species].free_radiation_lengths * trk_random_exponential(random);
}

/* A K-short gives two pions, and a charged pion or kaon a muon and a neutrino. */
void trk_decay(const struct trk_particle *parent, struct trk_particle_stack *stack, struct trk_random *random)
{
    const bool to_pions = parent->species == TRK_K_SHORT;
    struct trk_particle daughter = *parent;
    daughter.species = to_pions ? TRK_PION : TRK_MUON;
    daughter.charge = to_pions ? 1 : parent->charge;
    daughter.primary = false;

    const double parent_gev = trk_mass_gev(parent->species);
    const double mass_gev = trk_mass_gev(daughter.species);
    const double rest_energy_gev = (parent_gev + (to_pions ? 0 : mass_gev * mass_gev / parent_gev)) / 2;
    const double rest_momentum_gev = sqrt(rest_energy_gev * rest_energy_gev - mass_gev * mass_gev);
    double axis[3] = {0};
    trk_deflect(axis, 1, random);
    /* The boost from the parent's rest frame adds a multiple of its momentum. */
    const double along_gev = rest_momentum_gev * dot(axis, parent->momentum_gev) /
                             (hypot(trk_momentum_gev(parent), parent_gev) + parent_gev);
    for (int i = 0; i < 3; i++)
        daughter.momentum_gev[i] = rest_momentum_gev * axis[i] +
                                   parent->momentum_gev[i] * (along_gev + rest_energy_gev) / parent_gev;
    trk_push_particle(stack, &daughter);
    if (!to_pions)
        return;
    daughter.charge = -1;
    for (int i = 0; i < 3; i++)
        daughter.momentum_gev[i] = parent->momentum_gev[i] - daughter.momentum_gev[i];
    trk_push_particle(stack, &daughter);
}

/* It gets a share of the parent's momentum, and a Gaussian kick along each axis. */
static void push_secondary(const struct trk_particle *parent, enum trk_species species, int32_t charge,
                           double share, double kick_gev, struct trk_particle_stack *stack,
                           struct trk_random *random)
{
    struct trk_particle secondary = {.species = species, .charge = charge, .collision = -1};
    for (int i = 0; i < 3; i++) {
        secondary.position_cm[i] = parent->position_cm[i];
        secondary.momentum_gev[i] = share * parent->momentum_gev[i] + kick_gev * trk_random_gaussian(random);
    }
    trk_push_particle(stack, &secondary);
}

void trk_interact(const struct trk_particle *parent, struct trk_particle_stack *stack,
                  struct trk_random *random)
{
    const double momentum_gev = trk_momentum_gev(parent);
    if (parent->species == TRK_PHOTON) {
        const double share = trk_random_unit(random);
        for (int charge = -1; momentum_gev > LEAST_PHOTON_GEV && charge <= 1; charge += 2)
            push_secondary(parent, TRK_ELECTRON, charge, charge > 0 ? share : 1 - share,
                           trk_mass_gev(TRK_ELECTRON), stack, random);
        return;
    }
    const double mean_pions = 1.6 * log1p(momentum_gev);
    double share_left = 0.7; /* neutral particles and the nucleus take the rest */
    for (uint32_t left = trk_random_poisson(random, mean_pions); left > 0; left--) {
        const double share = share_left * (1 - pow(trk_random_unit(random), 1.0 / left));
        share_left -= share;
        push_secondary(parent, TRK_PION, trk_random_charge(TRK_PION, random), share,
                       fmin(SHOWER_TRANSVERSE_GEV, 0.3 * momentum_gev), stack, random);
    }
    for (uint32_t left = trk_random_poisson(random, KNOCKED_OUT_PROTONS); left > 0; left--)
        push_secondary(parent, TRK_PROTON, 1, 0, SHOWER_TRANSVERSE_GEV, stack, random);
}
