/* The beam's position from recent tracks and vertices. Start from {0}. */
#pragma once

#include "reco/pixel/detector/conditions.h"
#include "trackd/pixel.h"

enum {
    TRK_BEAM_FIT_SAMPLES = 4096, /* the latest so many tracks, and as many vertices */
    TRK_BEAM_FIT_MIN_SAMPLES = 30,
};

struct trk_beam_track {
    float sin_phi, cos_phi;
    float tip_cm; /* from the detector's axis, so that a change of the configured beam spot does no harm */
    float variance_cm2;
};

struct trk_beam_fit {
    struct trk_beam_track tracks[TRK_BEAM_FIT_SAMPLES];
    float vertex_z_cm[TRK_BEAM_FIT_SAMPLES];
    uint64_t track_count, vertex_count;
};

/* `beam` is the spot that the records are relative to. Tracks unfit for the purpose are passed over. */
void trk_beam_fit_add_track(struct trk_beam_fit *fit, const struct trk_beam_spot *beam,
                            const struct trk_track *track);
void trk_beam_fit_add_vertex(struct trk_beam_fit *fit, const struct trk_beam_spot *beam,
                             const struct trk_vertex *vertex);

/* x, y and z in the detector's frame; NaN where the samples do not fix them. */
void trk_beam_fit_solve(const struct trk_beam_fit *fit, double position_cm[3]);
