/* What the commands that open data sockets share: their options, and stopping on a signal. */
#pragma once

#include "daemon/net/socket.h"
#include "tools/cli/options.h"

struct trk_socket_request {
    struct trk_text_list endpoints;
    bool push_pull; /* PUSH or PULL, rather than PUB or SUB */
    bool reversed;  /* a sender connects, a receiver binds */
    bool busy_poll;
    const char *secret_key_file, *client_keys_file, *server_key;
};

extern const struct trk_option trk_sender_options[];
extern const struct trk_option trk_receiver_options[];

/* Opens endpoint `index`. The caller sets only the queue and linger of `options`. Senders never drop. */
bool trk_open_requested_socket(struct trk_socket *socket, struct trk_context *context,
                               const struct trk_socket_request *request, uint32_t index, bool sends,
                               struct trk_socket_options options, struct trk_error *error);

/* After this call, the first SIGINT or SIGTERM only sets a flag; a second one kills. */
void trk_catch_interrupts(void);
bool trk_interrupted(void);
