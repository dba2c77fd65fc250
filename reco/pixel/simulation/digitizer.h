/* Simulates the detector's response to charged particles: scattering, ionisation, drift, diffusion, noise,
 * thresholds and the ADC. It serves the warm-up event, the simulator and tests. */
#pragma once

#include "reco/base/random.h"
#include "reco/pixel/simulation/packer.h"
#include "reco/pixel/simulation/propagator.h"

#define TRK_MAX_SIM_HITS 16

/* One passage through a sensor. */
struct trk_sim_hit {
    struct trk_intersection intersection;
    struct trk_helix arrival;
    double low_cm[2], high_cm[2]; /* the local bounds of the pixels that got charge */
};

struct trk_sim_track {
    struct trk_sim_hit sim_hits[TRK_MAX_SIM_HITS];
    uint32_t count;
};

/* Collects the charge of one event. */
struct trk_digitizer;

/* NULL if memory ran out. The conditions must outlive it. */
struct trk_digitizer *trk_digitizer_create(const struct trk_conditions *conditions);
void trk_digitizer_destroy(struct trk_digitizer *digitizer);

/* Follows a particle until it leaves, stops or has TRK_MAX_SIM_HITS sim hits. */
void trk_digitizer_add_particle(struct trk_digitizer *digitizer, struct trk_helix helix,
                                struct trk_random *random, struct trk_sim_track *sim_track);

/* For adding words that no particle made, such as error words. */
struct trk_packer *trk_digitizer_packer(struct trk_digitizer *digitizer);

/* Appends the event's body, and starts the next event. */
bool trk_digitizer_read_out(struct trk_digitizer *digitizer, uint64_t event_number, struct trk_random *random,
                            struct trk_buffer *body, struct trk_error *error);
