/* Simulates the detector's response to charged particles, for the warm-up event, the simulator and tests. */
#pragma once

#include "reco/pixel/simulation/material.h"
#include "reco/pixel/simulation/readout.h"

#define TRK_MAX_SIM_HITS 64

/* One passage through a sensor. */
struct trk_sim_hit {
    struct trk_intersection intersection;
    struct trk_helix arrival;
    double low_cm[2], high_cm[2]; /* the local bounds of the pixels that got charge, or the space point */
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

/* Call it between events. At first the format is TRK_FORMAT_NATIVE. */
void trk_digitizer_set_format(struct trk_digitizer *digitizer, enum trk_event_format format);
const struct trk_propagator *trk_digitizer_propagator(const struct trk_digitizer *digitizer);

/* Adds the charge of one passage through a sensor. */
struct trk_sim_hit trk_digitizer_add_crossing(struct trk_digitizer *digitizer, const struct trk_helix *helix,
                                              const struct trk_intersection *intersection, double mass_gev,
                                              struct trk_random *random);

/* Follows a muon until it leaves, stops or has TRK_MAX_SIM_HITS sim hits. */
void trk_digitizer_add_particle(struct trk_digitizer *digitizer, struct trk_helix helix,
                                struct trk_random *random, struct trk_sim_track *sim_track);

/* For adding words that no particle made, such as error words. */
struct trk_packer *trk_digitizer_packer(struct trk_digitizer *digitizer);

/* Appends the event's body, and starts the next event. */
bool trk_digitizer_read_out(struct trk_digitizer *digitizer, uint64_t event_number, struct trk_random *random,
                            struct trk_buffer *body, struct trk_error *error);
