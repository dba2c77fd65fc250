/* Proton-proton collisions for any conditions, with their truth. The generator is a toy: it gives about the
 * multiplicities, spectra and occupancy of the LHC, and nothing of the physics behind them. */
#pragma once

#include "reco/pixel/simulation/digitizer.h"

struct trk_event_recipe {
    double pileup;  /* the mean number of soft collisions */
    uint32_t muons; /* if not 0, these take the place of the hard collision's jets */
    double muon_pt_gev;
};

/* Parameters at production, given at the closest approach to the beam line and relative to the beam spot. */
struct trk_true_particle {
    int32_t collision; /* -1 for a secondary from the material */
    int32_t charge;
    bool primary; /* from the collision point itself */
    double pt_gev, eta, phi_rad, tip_cm, zip_cm;
    uint32_t layer_count;
    uint32_t first_sim_hit, sim_hit_count;
};

struct trk_truth {
    const double *collision_z_cm; /* relative to the beam spot; the first is the hard one */
    const struct trk_true_particle *particles;
    const struct trk_sim_hit *sim_hits;
    uint32_t collision_count, particle_count;
};

struct trk_simulator;

/* NULL if memory ran out. The conditions must outlive it. */
struct trk_simulator *trk_simulator_create(const struct trk_conditions *conditions, uint64_t seed);
void trk_simulator_destroy(struct trk_simulator *simulator);

/* Appends an event's body. It depends only on the conditions, seed, recipe and event number. */
bool trk_simulate_event(struct trk_simulator *simulator, const struct trk_event_recipe *recipe,
                        uint64_t event_number, struct trk_buffer *body, struct trk_error *error);

/* The truth of the last event; valid until the next one. */
struct trk_truth trk_simulator_truth(const struct trk_simulator *simulator);
