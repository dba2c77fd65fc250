/* The pixel pipeline's implementation of tools/api/pipeline_tools.h, which describes each function. */
#pragma once

#include "tools/api/pipeline_tools.h"
#include "tools/pixel/generator.h"

extern const struct trk_pipeline_tools trk_pixel_tools;

extern const struct trk_file_format trk_frd_format, trk_streamer_format, trk_raw_bin_format;
/* Appends a FED_LIST section with the records in `list`, and the FED_DATA section. */
bool trk_append_fed_sections(struct trk_buffer *body, struct trk_bytes list, struct trk_bytes data,
                             struct trk_error *error);
uint32_t trk_crc32c(struct trk_bytes bytes);

bool trk_raw_bin_write(FILE *file, struct trk_bytes body);
bool trk_pixel_split(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece);
void trk_pixel_draw(FILE *file, const void *parameters, uint64_t event_number,
                    const struct trk_bytes *products);

bool trk_write_submission(FILE *file, uint64_t event_number, struct trk_bytes source_hits,
                          const struct trk_bytes *products, struct trk_error *error);

/* A track with what the other sections say of it. */
struct trk_listed_track {
    struct trk_track track;
    struct trk_track_layers layers;
    uint32_t hits[TRK_MAX_LISTED_HITS], hit_count;
};

/* Fills in the rest, for the tracks in order. `next_hit` is the first record of TRACK_HITS that has not been
 * used. */
void trk_complete_track(struct trk_listed_track *listed, struct trk_bytes body, uint64_t index,
                        uint64_t *next_hit);

struct trk_pixel_simulation_options {
    struct trk_event_recipe recipe;
    bool table;
};

extern const struct trk_option trk_pixel_simulation_options[];
void *trk_pixel_simulation_open(const struct trk_simulation *request, struct trk_error *error);
bool trk_pixel_simulation_next(void *opaque, uint64_t event_number, struct trk_buffer *body,
                               struct trk_error *error);
bool trk_pixel_simulation_close(void *opaque, struct trk_error *error);
