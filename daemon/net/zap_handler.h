/* Answers libzmq's question whether a CURVE client may connect (ZAP, ZeroMQ RFC 27), on a thread of its own.
 * Without it, libzmq lets in any client that knows the server's public key. */
#ifndef DAEMON_NET_ZAP_HANDLER_H
#define DAEMON_NET_ZAP_HANDLER_H

#include "daemon/net/keys.h"

struct trk_zap_handler;

struct trk_zap_handler *trk_zap_handler_start(void *context, struct trk_error *error);
/* Lets these keys connect to `socket`, and no others. */
bool trk_zap_handler_guard(struct trk_zap_handler *handler, void *socket, struct trk_bytes keys,
                           struct trk_error *error);
/* The context must have been shut down. Takes NULL. */
void trk_zap_handler_stop(struct trk_zap_handler *handler);

#endif
