#include "reco/yaml/reader.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    COMPARED_BYTES = 64,
    SLIP_EDITS = 2, /* a key this close to a known one is taken as a typo */
};

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *from, const char *to)
{
    size_t length = strnlen(to, COMPARED_BYTES);
    size_t edits[COMPARED_BYTES + 1];
    for (size_t j = 0; j <= COMPARED_BYTES; j++)
        edits[j] = j;
    for (size_t i = 0; from[i] && i < COMPARED_BYTES; i++) {
        size_t diagonal = edits[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((uint8_t)from[i]) != tolower((uint8_t)to[j - 1]));
            diagonal = edits[j];
            edits[j] = MIN(replaced, MIN(edits[j], edits[j - 1]) + 1);
        }
    }
    return edits[length];
}

/* A key that lacks only its unit or its last word is one edit away. */
static size_t key_distance(const char *typed, const char *known)
{
    size_t length = strlen(typed);
    return strncmp(typed, known, length) == 0 && known[length] == '_' ? 1 : edit_distance(typed, known);
}

/* The first group or list that has this key, or NULL. */
static const struct trk_setting *find_parent(const struct trk_setting *table, const char *key)
{
    for (; table->key; table++) {
        if (!table->members)
            continue;
        const struct trk_setting *parent =
            trk_setting_named(table->members, key) ? table : find_parent(table->members, key);
        if (parent)
            return parent;
    }
    return NULL;
}

bool trk_fail_unknown_key(const struct trk_setting *root, const struct trk_setting *table, const char *key,
                          struct trk_error *error)
{
    const struct trk_setting *nearest = table;
    if (!nearest->key)
        return trk_fail(error, "unknown key");
    for (const struct trk_setting *row = table; row->key; row++)
        if (key_distance(key, row->key) < key_distance(key, nearest->key))
            nearest = row;
    if (key_distance(key, nearest->key) <= SLIP_EDITS)
        return trk_fail(error, "unknown key; did you mean '%s'?", nearest->key);
    if (trk_setting_named(root, key))
        return trk_fail(error, "unknown key here; it belongs at the top level, not indented");
    const struct trk_setting *parent = find_parent(root, key);
    if (parent)
        return trk_fail(error, "unknown key here; it belongs under '%s'", parent->key);
    return trk_fail(error, "unknown key; the nearest is '%s'", nearest->key);
}
