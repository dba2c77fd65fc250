/* Events as CSV tables: digis, space points, and TrackML's hits or cells. The header tells them apart. */
#pragma once

#include "tools/api/file_format.h"
#include "tools/files/output_file.h"

extern const struct trk_file_format trk_table_format;

/* Creates digis.csv or points.csv, with its header. */
bool trk_table_file_create(struct trk_output_file *file, const char *folder, bool of_points,
                           struct trk_error *error);
/* Writes a row for each digi or space point of the body. */
bool trk_table_file_write(const struct trk_output_file *file, uint64_t event_number, struct trk_bytes body,
                          struct trk_error *error);
