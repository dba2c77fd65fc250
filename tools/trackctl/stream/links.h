/* What the commands that open data sockets share: their options, and stopping on a signal. */
#ifndef TOOLS_TRACKCTL_STREAM_LINKS_H
#define TOOLS_TRACKCTL_STREAM_LINKS_H

#include "frame/options.h"
#include "link/link.h"

struct trk_link_request {
    struct trk_text_list endpoints;
    bool shares;   /* PUSH or PULL, rather than PUB or SUB */
    bool reversed; /* a sender connects, a receiver binds */
    bool busy_poll;
    const char *secret_key_file, *client_keys_file, *server_key;
};

extern const struct trk_option trk_sender_options[];
extern const struct trk_option trk_receiver_options[];

/* Of `options` it needs only the queue and the linger. A sender does not drop for a slow subscriber. */
bool trk_open_requested_link(struct trk_link *link, struct trk_network *network,
                             const struct trk_link_request *request, uint32_t index, bool sends,
                             struct trk_link_options options, struct trk_error *error);

/* The first SIGINT or SIGTERM then only sets a flag; a second one kills. */
void trk_catch_interrupts(void);
bool trk_interrupted(void);

#endif
