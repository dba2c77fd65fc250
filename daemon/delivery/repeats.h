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

struct trk_repeats;

/* With a path, the table lives in that file, which is made if it is missing. It then outlasts the process,
 * even one that is killed, though not a crash of the machine. */
struct trk_repeats *trk_repeats_open(const char *path, struct trk_error *error);
/* Takes NULL. */
void trk_repeats_close(struct trk_repeats *repeats);

bool trk_repeats_has(const struct trk_repeats *repeats, struct trk_repeat_key key);
void trk_repeats_add(struct trk_repeats *repeats, struct trk_repeat_key key);
