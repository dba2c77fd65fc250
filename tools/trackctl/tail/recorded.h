/* A recording of results, read as a subscriber would have got them. Start from {0}. */
#pragma once

#include "client/feed.h"
#include "daemon/delivery/repeats.h"
#include "tools/files/message_file.h"

struct trk_recorded {
    struct trk_input_file file;
    struct trk_message_file messages;
    struct trk_feed feed;
    struct trk_repeats *repeats;
};

/* With `was_pulled`, other readers had the numbers that are missing. Close it even if this fails. */
bool trk_recorded_open(struct trk_recorded *recorded, const char *path, bool was_pulled,
                       struct trk_error *error);
void trk_recorded_close(struct trk_recorded *recorded);

/* A file that is cut short, or that holds raw data, fails. */
enum trk_read trk_recorded_next(struct trk_recorded *recorded, struct trk_message *message,
                                struct trk_error *error);
