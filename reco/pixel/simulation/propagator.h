/* Follows a charged particle's helix from one sensor to the next. For simulation, on the host. */
#pragma once

#include <math.h>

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
    double path_cm;        /* from where the helix was */
};

struct trk_helix trk_helix_from(const double position_cm[3], double pt_gev, double eta, double phi_rad,
                                int charge);
/* `gev_per_cm` is the field, as trk_gev_per_cm gives it. */
struct trk_helix trk_helix_moved(const struct trk_helix *helix, double gev_per_cm, double path_cm);

struct trk_propagator;

/* NULL if memory ran out. The conditions must outlive it. */
struct trk_propagator *trk_propagator_create(const struct trk_conditions *conditions);
void trk_propagator_destroy(struct trk_propagator *propagator);

/* How near the sensors come to the z axis, and how far they reach from it and along it. */
struct trk_rz_extent {
    double min_r_cm, max_r_cm, min_z_cm, max_z_cm;
};

#define TRK_NO_EXTENT ((struct trk_rz_extent){INFINITY, 0, INFINITY, -INFINITY})
void trk_extend_to_module(struct trk_rz_extent *extent, const struct trk_module *module);
struct trk_rz_extent trk_detector_extent(const struct trk_conditions *conditions);

/* The largest |eta|, in steps of 0.25 up to 4, at which most straight lines from the beam spot cross four
 * layers. If they do so nowhere, as many layers as they cross anywhere. */
double trk_covered_eta(const struct trk_propagator *propagator);

/* Moves the helix to the next sensor that it crosses. False if it leaves the detector or only loops. */
bool trk_propagate(const struct trk_propagator *propagator, struct trk_helix *helix,
                   struct trk_intersection *intersection);
