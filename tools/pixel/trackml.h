/* The files of the TrackML challenge. They give lengths in millimetres, and name a module by its volume,
 * layer and number. An event is several files whose names differ in one word: event000001000-hits.csv,
 * -cells, -truth and -particles. */
#pragma once

#include <limits.h>

#include "reco/base/table.h"
#include "tools/api/file_format.h"
#include "trackd/pixel.h"

#define TRK_TRACKML_CM_PER_MM 0.1
#define TRK_TRACKML_MAX_ROWS (1 << 24)

extern const struct trk_column trk_trackml_hit_columns[], trk_trackml_cell_columns[];

/* Finds the file of the same event for this word, with or without ".gz". */
bool trk_trackml_sibling(const char *path, const char *word, char sibling[PATH_MAX], struct trk_error *error);

/* Reads all of a table of hits or of cells, into struct trk_space_point_record or trk_digi_record. Sets the
 * reader's event number, and its source hits: a struct trk_local_hit for each hit, sorted by number. Volumes
 * that the description lacks are left out. `error` must be the table's. */
bool trk_trackml_read_event(struct trk_file_reader *reader, struct trk_table *table, bool of_cells,
                            struct trk_buffer *records, struct trk_error *error);

/* The source hit with this number, or NULL. */
const struct trk_local_hit *trk_trackml_find_hit(struct trk_bytes source_hits, uint32_t number);
