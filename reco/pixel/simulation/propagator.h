/* Follows a charged particle's helix from one sensor to the next. For simulation, on the host. */
#pragma once

#include "reco/pixel/detector/conditions.h"

/* In the detector's frame, not the beam spot's. */
struct trk_helix {
    double position_cm[3];
    double direction[3]; /* a unit vector */
    double q_over_p_per_gev;
};

struct trk_intersection {
    uint32_t module;
    double position_cm[2]; /* local, in the sensor's middle plane */
    double direction[3];   /* local */
};

struct trk_helix trk_helix_from(const double position_cm[3], double pt_gev, double eta, double phi_rad,
                                int charge);
struct trk_helix trk_helix_moved(const struct trk_helix *helix, double path_cm);

struct trk_propagator;

/* NULL if memory ran out. The conditions must outlive it. */
struct trk_propagator *trk_propagator_create(const struct trk_conditions *conditions);
void trk_propagator_destroy(struct trk_propagator *propagator);

/* Moves the helix to the next sensor that it crosses. False if it leaves the detector or only loops. */
bool trk_propagate(const struct trk_propagator *propagator, struct trk_helix *helix,
                   struct trk_intersection *intersection);
