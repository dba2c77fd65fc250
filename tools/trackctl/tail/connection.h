/* A command's subscriber, which says on standard error when it is connected or refused. */
#pragma once

#include "reco/base/error.h"
#include "tools/cli/socket_flags.h"

/* Start from {0}. */
struct trk_connection {
    struct trk_subscriber *subscriber; /* the caller closes it, even if opening has failed */
    const char *command;
    const struct trk_text_list *endpoints;
    bool has_announced, has_warned;
    uint64_t tick_ns;
};

/* Adds the request's link to `options`. */
bool trk_connection_open(struct trk_connection *connection, const char *command,
                         const struct trk_socket_request *request, struct trk_subscriber_options options,
                         struct trk_error *error);
/* False if nothing comes for a moment. `is_tick` is set about every 10 ms, for what need not be done oftener.
 */
bool trk_connection_receive(struct trk_connection *connection, struct trk_message *message, bool *is_tick);
