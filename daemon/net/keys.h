/* CURVE keys as Z85 text. A key file has one key a line; blank lines and lines that start with # are skipped,
 * and so is whatever follows a key after a space. */
#pragma once

#include "daemon/base/settings.h"

#define TRK_KEY_BYTES 32
#define TRK_KEY_CHARS 40

struct trk_keys {
    bool in_use;
    char secret[TRK_KEY_CHARS + 1];
    char server[TRK_KEY_CHARS + 1];
    struct trk_buffer clients; /* TRK_KEY_BYTES each */
};

/* Reads the files that the settings name; NULL settings mean no CURVE. Free the keys even on failure. */
bool trk_keys_load(struct trk_keys *keys, const struct trk_curve_settings *curve, bool binds,
                   struct trk_error *error);
void trk_keys_free(struct trk_keys *keys);

/* Answers libzmq's question whether a CURVE client may connect (ZAP, ZeroMQ RFC 27), on a thread of its own.
 * Without it, libzmq lets in any client that knows the server's public key. */
struct trk_zap_handler;

struct trk_zap_handler *trk_zap_handler_start(void *context, struct trk_error *error);
/* Lets these keys connect to `socket`, and no others. */
bool trk_zap_handler_guard(struct trk_zap_handler *handler, void *socket, struct trk_bytes keys,
                           struct trk_error *error);
/* The context must have been shut down. Takes NULL. */
void trk_zap_handler_stop(struct trk_zap_handler *handler);
