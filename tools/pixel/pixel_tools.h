/* The pixel pipeline's implementation of tools/api/pipeline_tools.h, which describes each function. */
#pragma once

#include "tools/api/pipeline_tools.h"

extern const struct trk_pipeline_tools trk_pixel_tools;

/* raw.bin holds, for each event, a count of fragments and then each one's FED id, size and bytes. */
enum trk_read trk_raw_bin_read(FILE *file, struct trk_buffer *body, struct trk_error *error);
void trk_raw_bin_write(FILE *file, struct trk_bytes body);
bool trk_pixel_split(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece);
void trk_pixel_draw(FILE *file, uint64_t event_number, const struct trk_bytes *products);

extern const struct trk_option trk_pixel_simulation_options[]; /* fill a struct trk_event_recipe */
void *trk_pixel_simulation_open(const struct trk_simulation *request, struct trk_error *error);
bool trk_pixel_simulation_next(void *opaque, uint64_t event_number, struct trk_buffer *body,
                               struct trk_error *error);
bool trk_pixel_simulation_close(void *opaque, struct trk_error *error);
