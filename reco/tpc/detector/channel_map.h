/* The wiring of the front-end cards: which pad each channel reads. Pages of versions 3 and 4 need it. */
#pragma once

#include <stdio.h>

#include "reco/base/error.h"
#include "reco/tpc/detector/geometry.h"

/* One-to-one, and the same in all sectors. */
struct trk_tpc_channel_map {
    uint16_t pads[TRK_TPC_PADS]; /* by trk_tpc_channel_index; pads count through the sector */
};

/* `path` is a CSV file, or the folder of ALICE O2's four tables, or one of those. */
bool trk_tpc_channel_map_read(struct trk_tpc_channel_map *map, const char *path, struct trk_error *error);
/* As CSV. The caller checks ferror. */
void trk_tpc_channel_map_write(const struct trk_tpc_channel_map *map, FILE *file);
