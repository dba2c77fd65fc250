#include "daemon/net/keys.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

static bool decode(const char *text, uint8_t key[TRK_KEY_BYTES])
{
    return strlen(text) == TRK_KEY_CHARS && zmq_z85_decode(key, text) != NULL;
}

/* Z85 has a '#' too, so a line that starts with one is a comment only if it is not a key. */
static bool read_keys(const char *path, struct trk_buffer *keys, struct trk_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return trk_fail(error, "cannot read the key file %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t room = 0;
    bool ok = true;
    for (unsigned number = 1; ok && getline(&line, &room, file) >= 0; number++) {
        uint8_t key[TRK_KEY_BYTES];
        char *word = line + strspn(line, " \t");
        word[strcspn(word, " \t\r\n")] = '\0';
        if (decode(word, key))
            ok = trk_buffer_append(keys, key, sizeof key) || trk_fail(error, "no memory for keys");
        else if (*word && *word != '#')
            ok = trk_fail(error, "%s:%u: not a key of %d Z85 characters", path, number, TRK_KEY_CHARS);
    }
    free(line);
    (void)fclose(file);
    return ok && (keys->size > 0 || trk_fail(error, "%s holds no key", path));
}

static bool read_secret(const char *path, char *secret, struct trk_error *error)
{
    struct trk_buffer keys = {0};
    bool ok = read_keys(path, &keys, error) &&
              (keys.size == TRK_KEY_BYTES || trk_fail(error, "%s holds more than one key", path));
    if (ok)
        zmq_z85_encode(secret, keys.data, TRK_KEY_BYTES);
    trk_buffer_free(&keys);
    return ok;
}

bool trk_keys_load(struct trk_keys *keys, const struct trk_curve_settings *curve, bool binds,
                   struct trk_error *error)
{
    *keys = (struct trk_keys){0};
    if (curve && !trk_curve_check(curve, binds, error))
        return false;
    keys->in_use = curve && *curve->secret_key_file;
    if (!keys->in_use)
        return true;
    if (!read_secret(curve->secret_key_file, keys->secret, error))
        return false;
    if (binds)
        return read_keys(curve->client_keys_file, &keys->clients, error);
    uint8_t server[TRK_KEY_BYTES];
    if (!decode(curve->server_key, server))
        return trk_fail(error, "the server key '%s' is not %d Z85 characters", curve->server_key,
                        TRK_KEY_CHARS);
    memcpy(keys->server, curve->server_key, sizeof keys->server);
    return true;
}

void trk_keys_free(struct trk_keys *keys)
{
    trk_buffer_free(&keys->clients);
    explicit_bzero(keys, sizeof *keys);
}
