/* The messages of a recording, one at a time. Start from {0}. */
#pragma once

#include "tools/api/file_format.h"

struct trk_message_file {
    struct trk_input_file *file;
    uint64_t offset; /* of the message */
    struct trk_buffer message;
    struct trk_header header;
    struct trk_bytes payload;
    struct trk_error fault; /* after TRK_READ_FAILED */
    bool cut_short;         /* after TRK_READ_END */
};

/* Opens the path in `file`, and starts. Close it even if that fails. */
bool trk_message_file_open(struct trk_message_file *reader, struct trk_input_file *file, const char *path,
                           struct trk_error *error);
void trk_message_file_close(struct trk_message_file *reader);

/* The first reads the header of a file that is open already. For both, TRK_READ_EVENT is success. */
enum trk_read trk_message_file_start(struct trk_message_file *reader);
enum trk_read trk_message_file_next(struct trk_message_file *reader);

/* Sets the fault, with the message's place. */
enum trk_read trk_message_file_fail(struct trk_message_file *reader, const char *why);
