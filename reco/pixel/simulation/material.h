/* What material does to every charged particle: multiple scattering and the loss of energy. */
#pragma once

#include "reco/base/random.h"
#include "reco/pixel/simulation/propagator.h"

#define TRK_MUON_MASS_GEV 0.10566
#define TRK_LEAST_COSINE 0.05 /* bounds the path of a particle that grazes a module */

/* The radiation lengths along the path through a module. */
double trk_crossed_material(const struct trk_module *module, const struct trk_intersection *intersection);

/* How many times more than a fast particle this one ionises. */
double trk_ionisation_factor(const struct trk_helix *helix, double mass_gev);

/* Turns a unit vector by two Gaussian angles of this width. */
void trk_deflect(double direction[3], double width_rad, struct trk_random *random);

/* False if the particle stops. */
bool trk_pass_material(struct trk_helix *helix, double mass_gev, double radiation_lengths,
                       struct trk_random *random);
