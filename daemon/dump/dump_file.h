/* Dump files are recordings named KIND-DATE-PID-N.rec, in one folder. */
#pragma once

#include <limits.h>

#include "daemon/accounting/section_counters.h"

/* Start from {0}. */
struct trk_dump_file {
    bool is_open;
    int descriptor;
    uint64_t whole_bytes;
    char path[PATH_MAX];
};

/* Makes the folder if need be. The hashes of `result` go into the recording's header. */
bool trk_dump_file_open(struct trk_dump_file *file, const char *folder, const char *kind,
                        struct trk_result_record result, struct trk_error *error);
/* Appends one message, given in two pieces. On failure the file ends with the message before. */
bool trk_dump_file_append(struct trk_dump_file *file, struct trk_bytes head, struct trk_bytes rest,
                          struct trk_error *error);
bool trk_dump_file_was_deleted(const struct trk_dump_file *file);
void trk_dump_file_close(struct trk_dump_file *file);

/* What the folder's recordings of this kind take. */
uint64_t trk_dump_file_bytes(const char *folder, const char *kind);

/* What precedes the body in a raw message of one event. */
struct trk_event_head {
    struct trk_header header;
    struct trk_section_header section;
    struct trk_event_record record;
};

struct trk_event_head trk_event_head(const struct trk_event_metadata *metadata, uint16_t pipeline,
                                     uint64_t body_bytes);
