/* CURVE keys as Z85 text. A key file has one key a line; blank lines and lines that start with # are skipped,
 * and so is whatever follows a key after a space. */
#ifndef DAEMON_NET_KEYS_H
#define DAEMON_NET_KEYS_H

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

#endif
