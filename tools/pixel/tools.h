/* The pixel pipeline's row in trackctl's table, and its parts. */
#ifndef TOOLS_PIXEL_TOOLS_H
#define TOOLS_PIXEL_TOOLS_H

#include "tools/files/pipeline_tools.h"

extern const struct trk_pipeline_tools trk_pixel_tools;

/* raw.bin: for each event a count of fragments, then each one's FED id, size and bytes. */
enum trk_read trk_raw_bin_read(FILE *file, struct trk_buffer *body, struct trk_error *error);
void trk_raw_bin_write(FILE *file, struct trk_bytes body);

bool trk_pixel_cut(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece);

#endif
