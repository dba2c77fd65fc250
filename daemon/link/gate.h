/* Answers libzmq's question whether a CURVE client may connect (ZAP, ZeroMQ RFC 27), on a thread of its own.
 * Without it, libzmq lets in any client that knows the server's public key. */
#ifndef DAEMON_LINK_GATE_H
#define DAEMON_LINK_GATE_H

#include "keys.h"

struct trk_gate;

struct trk_gate *trk_gate_start(void *context, struct trk_error *error);
/* Lets these keys connect to `socket`, and no others. */
bool trk_gate_guard(struct trk_gate *gate, void *socket, struct trk_bytes keys, struct trk_error *error);
/* The context must have been shut down. Takes NULL. */
void trk_gate_stop(struct trk_gate *gate);

#endif
