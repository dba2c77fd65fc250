#pragma once

#include "tools/api/pipeline_tools.h"

/* Appends `bytes` from the stream in chunks, so that a corrupt length allocates no more than the file holds.
 * If the file ends first, appends what there is, sets the error and returns END. */
enum trk_read trk_stream_read(FILE *stream, uint64_t bytes, struct trk_buffer *buffer,
                              struct trk_error *error);
