/* What the detector makes of charged particles: scattering, ionisation, drift, diffusion, noise, thresholds
 * and the ADC. It serves the warm-up event, the simulator and tests. */
#ifndef RECO_PIXEL_RESPONSE_H
#define RECO_PIXEL_RESPONSE_H

#include "pixel/crossing.h"
#include "pixel/packer.h"
#include "random.h"

#define TRK_TRACE_MAX_MARKS 16

/* One passage through a sensor. */
struct trk_mark {
    struct trk_crossing crossing;
    struct trk_helix arrival;
    double low_cm[2], high_cm[2]; /* the local box of the pixels that got charge */
};

struct trk_trace {
    struct trk_mark marks[TRK_TRACE_MAX_MARKS];
    uint32_t count;
};

/* Collects the charge of one event. */
struct trk_response;

/* NULL if memory ran out. The conditions must outlive it. */
struct trk_response *trk_response_create(const struct trk_conditions *conditions);
void trk_response_destroy(struct trk_response *response);

/* Follows a particle until it leaves, stops or has filled its trace. */
void trk_response_add_particle(struct trk_response *response, struct trk_helix helix,
                               struct trk_random *random, struct trk_trace *trace);

/* For words beyond the particles' own. */
struct trk_packer *trk_response_packer(struct trk_response *response);

/* Appends the event's body, and starts the next event. */
bool trk_response_read_out(struct trk_response *response, uint64_t event_number, struct trk_random *random,
                           struct trk_buffer *body, struct trk_error *error);

#endif
