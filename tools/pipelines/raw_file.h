/* Reads raw events one at a time, from a file of any format, a folder, or the files that match a pattern. */
#pragma once

#include "tools/pipelines/registry.h"

#define TRK_RAW_FILE_HELP "A raw.bin, an FRD file, a table of digis or points, TrackML files, or a recording"

struct trk_raw_file;

/* With a NULL `pipeline_name`, a recording names its own pipeline and a bare file gets the default one. The
 * file is read once from the start, so it may be a pipe. */
struct trk_raw_file *trk_raw_open(const char *path, const char *pipeline_name, struct trk_error *error);
void trk_raw_close(struct trk_raw_file *raw);
/* Call it before the first event: TrackML's files name modules by ids that only the description has. */
void trk_raw_set_conditions(struct trk_raw_file *raw, const char *conditions_path);

const struct trk_pipeline_tools *trk_raw_tools(const struct trk_raw_file *raw);

/* The body is valid until the next call. Events count from 1 in a file that has no numbers of its own. A
 * damaged event that can be stepped over gets a warning on standard error, and the file then ends with FAILED
 * in place of END. */
enum trk_read trk_raw_next(struct trk_raw_file *raw, struct trk_event *event, struct trk_error *error);
/* False if an event or a table's row has been damaged or lost so far. For callers that stop before the end.
 */
bool trk_raw_was_sound(const struct trk_raw_file *raw, struct trk_error *error);

/* The header of the last event's message. Its run and luminosity section are 0 if the file has none. */
const struct trk_header *trk_raw_header(const struct trk_raw_file *raw);

/* The file that the last event came from. */
const char *trk_raw_path(const struct trk_raw_file *raw);

/* The last event's source_hits; see tools/api/file_format.h. */
struct trk_bytes trk_raw_source_hits(const struct trk_raw_file *raw);

/* The share of the file that has been read; negative if its size is unknown. */
double trk_raw_fraction(const struct trk_raw_file *raw);

/* A file's events in memory, for the commands that loop over them. */
struct trk_sample {
    const struct trk_pipeline_tools *tools;
    struct trk_event *events;
    uint64_t event_count;
    struct trk_buffer bodies; /* end to end */
};

/* Loads up to `max_events`, or all for 0. A file with no event is an error. */
bool trk_sample_load(struct trk_sample *sample, const char *path, const char *pipeline_name,
                     const char *conditions_path, uint64_t max_events, struct trk_error *error);
void trk_sample_free(struct trk_sample *sample);
