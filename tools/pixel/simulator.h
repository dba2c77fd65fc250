/* Simulates events in any detector, with their truth. */
#pragma once

#include "reco/pixel/simulation/digitizer.h"
#include "tools/pixel/generator.h"

/* Parameters at production, given at the closest approach to the beam line and relative to the beam spot. */
struct trk_true_particle {
    int32_t collision; /* -1 for a secondary from the material */
    int32_t charge;
    bool primary; /* from the collision point itself */
    double pt_gev, eta, phi_rad, tip_cm, zip_cm;
    uint32_t layer_count;
    uint32_t first_sim_hit, sim_hit_count; /* in the order of flight; a hit that was lost is not among them */
};

/* The particles are the charged primaries, and all others that left a hit. */
struct trk_truth {
    const double *collision_z_cm; /* relative to the beam spot; the first is the hard one */
    const struct trk_true_particle *particles;
    const struct trk_sim_hit *sim_hits;
    uint32_t collision_count, particle_count;
    double max_eta; /* see trk_covered_eta */
};

struct trk_simulator;

/* NULL if memory ran out. The conditions must outlive it. Each thread needs a simulator of its own. */
struct trk_simulator *trk_simulator_create(const struct trk_conditions *conditions, uint64_t seed);
void trk_simulator_destroy(struct trk_simulator *simulator);

/* Appends an event's body. It depends only on the conditions, seed, recipe and event number. */
bool trk_simulate_event(struct trk_simulator *simulator, const struct trk_event_recipe *recipe,
                        uint64_t event_number, struct trk_buffer *body, struct trk_error *error);

/* The truth of the last event; valid until the next one. */
struct trk_truth trk_simulator_truth(const struct trk_simulator *simulator);

/* The truth of a particle that has no hit yet. */
struct trk_true_particle trk_truth_of(const struct trk_particle *particle,
                                      const struct trk_conditions *conditions);

/* Fills `crossings` with a struct trk_truth_crossing for each sim hit, for trk_find_hit_owners. False if
 * memory ran out. */
bool trk_truth_crossings(const struct trk_truth *truth, struct trk_buffer *crossings);
