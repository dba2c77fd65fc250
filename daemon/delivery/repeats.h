/* What a reader has had, so that it can drop repeats. The table has a fixed size, and keeps one bit for each
 * number in blocks of 512 consecutive numbers. When it is full it forgets the block that was used longest
 * ago. So it remembers about 60 million numbers that lie close together, and 60,000 at least that do not. */
#pragma once

#include "reco/base/error.h"
#include "trackd/wire.h"

struct trk_repeat_key {
    uint32_t type; /* of the message */
    uint32_t run;
    uint64_t number;
};

/* Without confirmed delivery, event numbers may rightly come again: from another source, or in a run that is
 * played twice. A true repeat also has the same timestamp. False if a repeat cannot be told. */
static inline bool trk_repeat_key_of(const struct trk_header *header, const struct trk_event_record *event,
                                     bool confirmed, struct trk_repeat_key *key)
{
    *key = (struct trk_repeat_key){
        header->type, header->run,
        confirmed ? event->number : event->number * UINT64_C(0x9E3779B97F4A7C15) + event->timestamp_ns};
    return confirmed || header->run != 0 || event->timestamp_ns != 0;
}

struct trk_repeats;

/* With a path, the table lives in that file, which is made if it is missing. It then outlasts the process,
 * even one that is killed, though not a crash of the machine. */
struct trk_repeats *trk_repeats_open(const char *path, struct trk_error *error);
/* Takes NULL. */
void trk_repeats_close(struct trk_repeats *repeats);

bool trk_repeats_has(const struct trk_repeats *repeats, struct trk_repeat_key key);
void trk_repeats_add(struct trk_repeats *repeats, struct trk_repeat_key key);
