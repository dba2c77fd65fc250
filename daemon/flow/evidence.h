/* Recordings that the daemon writes of its own accord: KIND-DATE-PID-N.rec in one folder. */
#ifndef DAEMON_FLOW_EVIDENCE_H
#define DAEMON_FLOW_EVIDENCE_H

#include <limits.h>

#include "account.h"

/* Start from {0}. */
struct trk_evidence {
    bool is_open;
    int descriptor;
    uint64_t whole_bytes;
    char path[PATH_MAX];
};

/* Makes the folder if need be. The hashes of `result` go into the recording's header. */
bool trk_evidence_open(struct trk_evidence *file, const char *folder, const char *kind,
                       struct trk_result_record result, struct trk_error *error);
/* Appends one message, given in two pieces. On failure the file ends with the message before. */
bool trk_evidence_append(struct trk_evidence *file, struct trk_bytes head, struct trk_bytes rest,
                         struct trk_error *error);
bool trk_evidence_was_deleted(const struct trk_evidence *file);
void trk_evidence_close(struct trk_evidence *file);

/* What the folder's recordings of this kind take. */
uint64_t trk_evidence_bytes(const char *folder, const char *kind);

/* What precedes the body in a raw message of one event. */
struct trk_event_head {
    struct trk_header header;
    struct trk_section_header section;
    struct trk_event_record record;
};

struct trk_event_head trk_event_head(const struct trk_event_note *note, uint16_t pipeline,
                                     uint64_t body_bytes);

#endif
