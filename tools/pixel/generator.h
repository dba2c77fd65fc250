/* Makes the particles of an event's collisions. It is a toy: it gives about the multiplicities and spectra of
 * the LHC, and nothing of the physics behind them. */
#pragma once

#include "reco/pixel/simulation/readout.h"
#include "tools/pixel/particle.h"

/* All zero gives one hard collision of four jets. */
struct trk_event_recipe {
    double pileup; /* the mean number of soft collisions */
    /* If not 0, the number of charged primaries within the detector's eta, in place of `pileup`. */
    uint32_t particles;
    double jet_pt_gev; /* 0 for a falling spectrum */
    uint32_t muons;    /* if not 0, these take the place of the jets */
    double muon_pt_gev;
    double ion_density; /* likewise: charged primaries per unit of eta */
    uint32_t displaced; /* further pions, which start up to `max_tip_cm` from the beam */
    double max_tip_cm;
    uint32_t format; /* enum trk_event_format */
};

/* Adds the particles, and appends each collision's z from the beam spot, a double, to `collisions`. Particles
 * reach somewhat beyond `max_eta`. */
void trk_generate(const struct trk_event_recipe *recipe, const struct trk_beam_spot *beam, double max_eta,
                  struct trk_particle_stack *stack, struct trk_buffer *collisions, struct trk_random *random);
