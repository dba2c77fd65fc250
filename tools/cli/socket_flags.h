/* What the commands that open data sockets share: their options, and stopping on a signal. */
#pragma once

#include "tools/cli/options.h"
#include "trackd/client.h"

struct trk_socket_request {
    struct trk_text_list endpoints;
    struct trk_link_options link;
    bool busy_poll;
};

extern const struct trk_option trk_sender_options[];
extern const struct trk_option trk_receiver_options[];

/* Prepares the process for the client library, and returns the link's options. Catches interrupts. */
struct trk_link_options trk_prepare_link(const struct trk_socket_request *request);

/* After this call, the first SIGINT or SIGTERM only sets a flag; a second one kills. */
void trk_catch_interrupts(void);
bool trk_interrupted(void);
