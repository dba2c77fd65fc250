/* Reads a file once from its start, so it may be a pipe. A gzip file is unpacked on the way. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/base/error.h"

struct trk_input_file {
    const char *path;
    const char *failure; /* why reading has stopped before the end; NULL if it has not */

    struct gzFile_s *stream;
    int descriptor;
    uint64_t stored_bytes; /* 0 if unknown */
    struct trk_buffer peeked;
    size_t peeked_used;
};

/* `path` must outlive the file. On failure there is nothing to close. */
bool trk_input_file_open(struct trk_input_file *file, const char *path, struct trk_error *error);
/* Accepts a file that is all zero. */
void trk_input_file_close(struct trk_input_file *file);

/* These three give fewer bytes than asked for only at the end, or after a failure. */
size_t trk_input_file_read(struct trk_input_file *file, void *data, size_t bytes);
/* The next bytes, which stay unread. Valid until the next call. */
struct trk_bytes trk_input_file_peek(struct trk_input_file *file, size_t bytes);
/* Grows the buffer in steps, so that a corrupt length allocates no more than the file holds. */
uint64_t trk_input_file_append(struct trk_input_file *file, uint64_t bytes, struct trk_buffer *buffer);

/* Whether all has been read, without a failure. */
bool trk_input_file_ended(struct trk_input_file *file);
/* Why a read came short: the failure, or "the file ends too soon". */
const char *trk_input_file_shortfall(const struct trk_input_file *file);
/* The share that has been read; negative if the size is unknown. */
double trk_input_file_fraction(const struct trk_input_file *file);
