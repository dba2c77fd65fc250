/* The pixel simulator as `trackctl simulate` drives it: its options and its truth files. */
#ifndef TOOLS_PIXEL_SIMULATION_H
#define TOOLS_PIXEL_SIMULATION_H

#include "tools/files/pipeline_tools.h"
#include "tools/pixel/simulator.h"

/* Describes a struct trk_event_recipe. */
extern const struct trk_option trk_pixel_simulation_options[];

void *trk_pixel_simulation_open(const struct trk_simulation *request, struct trk_error *error);
bool trk_pixel_simulation_next(void *opaque, uint64_t event_number, struct trk_buffer *body,
                               struct trk_error *error);
bool trk_pixel_simulation_close(void *opaque, struct trk_error *error);

#endif
