/* Truth matching for one event in memory. It knows no detector and no file.
 *
 * A particle owns the hits that it made, and a merged cluster has several owners. A track matches the
 * particle that owns most of its hits, if that is at least three and at least 75% of them. Otherwise it is
 * fake. */
#pragma once

#include "reco/base/buffer.h"

#define TRK_NO_MATCH SIZE_MAX

/* The parameters at the closest approach to the beam line. */
struct trk_perigee {
    double pt_gev, eta, phi_rad, charge, tip_cm, zip_cm;
};

struct trk_truth_particle {
    uint32_t number, primary, layer_count;
    struct trk_perigee perigee;
};

/* The local box of the pixels that a particle fired in one module. */
struct trk_truth_crossing {
    uint32_t particle; /* an index into the event's particles */
    uint32_t module;
    double low_cm[2], high_cm[2];
};

struct trk_local_hit {
    uint32_t number, module;
    double position_cm[2];
};

struct trk_hit_owner {
    uint32_t hit;      /* the number by which tracks list it */
    uint32_t particle; /* an index into the event's particles */
};

/* Fills `owners` with a struct trk_hit_owner for each box that holds a hit, sorted. Reorders the crossings.
 * False if memory ran out. */
bool trk_find_hit_owners(const struct trk_local_hit *hits, size_t hit_count,
                         struct trk_truth_crossing *crossings, size_t crossing_count,
                         struct trk_buffer *owners);

/* For a caller whose truth names the owners itself, and who has filled the buffer. */
void trk_sort_hit_owners(struct trk_buffer *owners);

/* Returns the index of the track's particle, or TRK_NO_MATCH. Of particles that own equally many of its hits,
 * the nearest in q/pT wins. */
size_t trk_match_track(const struct trk_buffer *owners, const struct trk_truth_particle *particles,
                       const uint32_t *hits, size_t hit_count, double qoverpt);
