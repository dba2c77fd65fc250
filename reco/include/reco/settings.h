/* Tables that describe a struct of settings. One table drives parsing, defaults, printing, hashing and the
 * reference page. A table ends with a row whose key is NULL. */
#ifndef RECO_SETTINGS_H
#define RECO_SETTINGS_H

#include <stddef.h>
#include <stdint.h>

#include "reco/error.h"

enum trk_setting_type {
    TRK_SETTING_BOOL,     /* bool */
    TRK_SETTING_U32,      /* uint32_t */
    TRK_SETTING_FLOAT,    /* float */
    TRK_SETTING_SIZE,     /* uint64_t bytes; written as 4096, 64MiB or 2GB */
    TRK_SETTING_CHOICE,   /* uint32_t index into `choices` */
    TRK_SETTING_TEXT,     /* char[capacity] */
    TRK_SETTING_PATH,     /* char[capacity]; a relative one starts at the configuration file */
    TRK_SETTING_GROUP,    /* a struct, described by `members` */
    TRK_SETTING_LIST,     /* `capacity` structs of `item_bytes`, described by `members` */
    TRK_SETTING_U32_LIST, /* uint32_t[capacity] */
};

struct trk_setting {
    const char *key;
    enum trk_setting_type type;
    size_t offset;
    const char *default_text; /* as a user would write it; NULL for a required key, a group or a list */
    double min, max;          /* inclusive, for numbers and sizes */
    const char *help;
    const char *const *choices; /* ends with NULL */
    const struct trk_setting *members;
    size_t capacity;
    size_t item_bytes;
    size_t count_offset;       /* of a list's uint32_t length, in the struct that holds the list */
    const void *default_items; /* a list's content when the key is absent */
    uint32_t default_count;
};

/* Zeroes the struct, then gives every key its default. */
void trk_settings_defaults(const struct trk_setting *table, void *values, size_t values_bytes);

/* Parses `text` into one scalar setting of the struct `values`. The error does not name the key. */
bool trk_setting_parse(const struct trk_setting *setting, const char *text, void *values,
                       struct trk_error *error);

/* Depends on keys and values alone, not on the struct's layout. */
uint64_t trk_settings_hash(const struct trk_setting *table, const void *values);

#endif
