/* The TPC pipeline's part of trackctl. */
#pragma once

#include "reco/tpc/simulation/raw_writer.h"
#include "tools/api/pipeline_tools.h"

extern const struct trk_pipeline_tools trk_tpc_tools;

/* A bare file is the digits of one frame, of the sector that most of them name. */
extern const struct trk_file_format trk_tpc_digit_format;
/* ALICE O2's raw files. The first kind starts with a page, which tells it from the files of any pipeline; in
 * the second, that page is damaged. */
extern const struct trk_file_format trk_tpc_page_format, trk_tpc_damaged_page_format;

struct trk_tpc_simulator_options {
    double occupancy;
    uint32_t orbits;
    uint32_t sector;
    uint32_t format; /* enum trk_tpc_format */
    const char *channel_map_path;
};

extern const struct trk_option trk_tpc_simulator_option_table[];

void *trk_tpc_simulator_open(const struct trk_simulation *simulation, struct trk_error *error);
bool trk_tpc_simulator_next(void *opaque, uint64_t event_number, struct trk_buffer *body,
                            struct trk_error *error);
bool trk_tpc_simulator_close(void *opaque, struct trk_error *error);
