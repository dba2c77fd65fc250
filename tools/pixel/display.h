#ifndef TOOLS_PIXEL_DISPLAY_H
#define TOOLS_PIXEL_DISPLAY_H

#include <stdio.h>

#include "trackd/codec.h"

/* Draws hits, tracks and vertices as SVG, across the beam and along it. `products` are the result bodies. */
void trk_pixel_draw(FILE *file, uint64_t event_number, const struct trk_bytes *products);

#endif
