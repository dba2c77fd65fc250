/* Simulated particles, and the decays and interactions in which one gives way to others. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/base/random.h"

enum trk_species {
    TRK_PION,
    TRK_KAON,
    TRK_PROTON,
    TRK_MUON,
    TRK_ELECTRON,
    TRK_PHOTON,
    TRK_K_SHORT,
};

struct trk_particle {
    double position_cm[3], momentum_gev[3];
    enum trk_species species;
    int32_t charge;
    int32_t collision; /* -1 for one that comes from the material */
    bool primary;      /* charged, and from the collision point itself */
};

/* The particles that are still to be followed. Start from {0}. */
struct trk_particle_stack {
    struct trk_buffer particles;
    bool out_of_memory;
};

void trk_push_particle(struct trk_particle_stack *stack, const struct trk_particle *particle);
bool trk_pop_particle(struct trk_particle_stack *stack, struct trk_particle *particle);

double trk_mass_gev(enum trk_species species);
double trk_momentum_gev(const struct trk_particle *particle);
int32_t trk_random_charge(enum trk_species species, struct trk_random *random);

/* Draw how far the particle flies before it decays, and how many radiation lengths it passes before it
 * converts or hits a nucleus. Either may be INFINITY. */
double trk_draw_flight_cm(const struct trk_particle *particle, struct trk_random *random);
double trk_draw_free_material(const struct trk_particle *particle, struct trk_random *random);

/* Each pushes the charged particles that come out. */
void trk_decay(const struct trk_particle *parent, struct trk_particle_stack *stack,
               struct trk_random *random);
void trk_interact(const struct trk_particle *parent, struct trk_particle_stack *stack,
                  struct trk_random *random);
