#include "reco/pixel/simulation/material.h"

#define DEFAULT_RADIATION_LENGTHS 0.018 /* of a module with its share of cooling and cables */
#define LOSS_GEV_PER_RADIATION_LENGTH 0.045
#define MAX_IONISATION_FACTOR 15.0
/* Single hard scatters give Highland's Gaussian a tail. */
#define TAIL_SHARE 0.025
#define TAIL_WIDTH 3.0

double trk_crossed_material(const struct trk_module *module, const struct trk_intersection *intersection)
{
    const double lengths =
        module->radiation_lengths > 0 ? module->radiation_lengths : DEFAULT_RADIATION_LENGTHS;
    return lengths / fmax(fabs(intersection->direction[2]), TRK_LEAST_COSINE);
}

double trk_ionisation_factor(const struct trk_helix *helix, double mass_gev)
{
    const double mass_over_p = mass_gev * helix->q_over_p_per_gev;
    return fmin(1 + 0.8 * mass_over_p * mass_over_p, MAX_IONISATION_FACTOR);
}

void trk_deflect(double direction[3], double width_rad, struct trk_random *random)
{
    /* Of a kick that is the same along all three axes, only the two parts across the flight turn it. */
    double squares = 0;
    for (int i = 0; i < 3; i++) {
        direction[i] += width_rad * trk_random_gaussian(random);
        squares += direction[i] * direction[i];
    }
    for (int i = 0; i < 3; i++)
        direction[i] /= sqrt(squares);
}

bool trk_pass_material(struct trk_helix *helix, double mass_gev, double radiation_lengths,
                       struct trk_random *random)
{
    const double momentum_gev = 1 / fabs(helix->q_over_p_per_gev);
    const double energy_gev = sqrt(momentum_gev * momentum_gev + mass_gev * mass_gev);
    const double highland_rad = 0.0136 * energy_gev / (momentum_gev * momentum_gev) *
                                sqrt(radiation_lengths) * (1 + 0.038 * log(radiation_lengths));
    const double tail = trk_random_unit(random) < TAIL_SHARE ? TAIL_WIDTH : 1;
    trk_deflect(helix->direction, tail * highland_rad, random);

    const double left_gev = energy_gev - LOSS_GEV_PER_RADIATION_LENGTH * radiation_lengths *
                                             trk_ionisation_factor(helix, mass_gev);
    if (left_gev <= mass_gev + 0.001)
        return false;
    helix->q_over_p_per_gev =
        copysign(1 / sqrt(left_gev * left_gev - mass_gev * mass_gev), helix->q_over_p_per_gev);
    return true;
}
