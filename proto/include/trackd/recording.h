/* A recording: this header, then whole messages end to end. Each message states its own length. */
#ifndef TRACKD_RECORDING_H
#define TRACKD_RECORDING_H

#include "trackd/codec.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TRK_RECORDING_MAGIC "TRKDREC\n"
#define TRK_RECORDING_VERSION 1

struct trk_recording_header {
    char magic[8];
    uint32_t version;
    uint32_t header_bytes; /* where the first message starts */
    uint64_t created_ns;   /* since 1970 */
    /* The daemon's hashes when it saved these messages; 0 from `trackctl record`. */
    uint64_t settings_hash;
    uint64_t conditions_hash;
};

enum trk_recording_outcome {
    TRK_RECORDING_OK = 0,
    TRK_RECORDING_END,
    TRK_RECORDING_CUT_SHORT, /* the file ends inside a message or its header; what came before is good */
    TRK_RECORDING_BAD_MAGIC, /* some other kind of file */
    TRK_RECORDING_BAD_VERSION,
    TRK_RECORDING_CORRUPT,
};

const char *trk_recording_text(enum trk_recording_outcome outcome);

/* A header of this version, with no hashes. */
struct trk_recording_header trk_recording_header(uint64_t created_ns);

/* Takes the header off the front of a whole file's bytes. */
enum trk_recording_outcome trk_recording_open(struct trk_bytes *rest, struct trk_recording_header *header);

/* Takes one message off the front; trk_message_decode accepts it. Only OK moves *rest. */
enum trk_recording_outcome trk_recording_next(struct trk_bytes *rest, struct trk_bytes *message);

#ifdef __cplusplus
}
#endif
#endif
