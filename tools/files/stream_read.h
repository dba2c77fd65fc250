#ifndef TOOLS_FILES_STREAM_READ_H
#define TOOLS_FILES_STREAM_READ_H

#include "tools/api/pipeline_tools.h"

/* Appends `bytes` of the stream, a little at a time, so that a wild length costs no more memory than the file
 * has bytes. END, with an error too, means that the file ended first; what there was has been appended. */
enum trk_read trk_stream_read(FILE *stream, uint64_t bytes, struct trk_buffer *buffer,
                              struct trk_error *error);

#endif
