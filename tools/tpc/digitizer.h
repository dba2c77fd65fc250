/* One sector's gas and electronics, simulated electron by electron with the default parameters of ALICE O2,
 * but without field distortions, common mode or ion tails.
 *
 * x points outward along the sector's centre line, y across the pads; times are in bins. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/base/random.h"
#include "reco/tpc/detector/geometry.h"

#define TRK_TPC_FULL_DRIFT_CM 250.0
#define TRK_TPC_DRIFT_CM_PER_BIN (2.58 * 0.199606)

struct trk_tpc_row_shape {
    double x_cm, length_cm, pad_width_cm;
    uint32_t pads;
};

/* A particle's straight path across one row, given at the row's centre line. */
struct trk_tpc_sim_hit {
    uint32_t row;
    double y_cm, drift_cm;
    double dy_dx, ddrift_dx;
    double start_bin;  /* when the particle passed */
    double ionisation; /* 1 for a minimum-ionising particle */
};

struct trk_tpc_digitizer;

/* Digits are appended to `digits`, sorted by time, row and pad. NULL if memory ran out. */
struct trk_tpc_digitizer *trk_tpc_digitizer_create(uint32_t sector, struct trk_random random,
                                                   struct trk_buffer *digits);
void trk_tpc_digitizer_destroy(struct trk_tpc_digitizer *digitizer);

const struct trk_tpc_row_shape *trk_tpc_row_shape(const struct trk_tpc_digitizer *digitizer, uint32_t row);

/* The truth: where the sim hit's middle arrives without diffusion. Shaping makes clusters about a bin later.
 */
double trk_tpc_true_pad(const struct trk_tpc_digitizer *digitizer, const struct trk_tpc_sim_hit *sim_hit);
double trk_tpc_true_bin(const struct trk_tpc_sim_hit *sim_hit);

/* The digitizer holds only about two drift times, so first advance it to the sim hit's start_bin. */
void trk_tpc_digitizer_ionise(struct trk_tpc_digitizer *digitizer, const struct trk_tpc_sim_hit *sim_hit);

/* Reads out the bins that no particle from `start_bin` on can reach. Both return false if memory ran out. */
bool trk_tpc_digitizer_advance(struct trk_tpc_digitizer *digitizer, double start_bin);
/* Reads out all the rest below `end_bin`. */
bool trk_tpc_digitizer_finish(struct trk_tpc_digitizer *digitizer, int32_t end_bin);
