/* Tables that describe a struct of settings. One table drives parsing, defaults, printing, hashing and the
 * reference page. A table ends with a row whose key is NULL. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "reco/base/error.h"

enum trk_setting_type {
    TRK_SETTING_BOOL,      /* bool */
    TRK_SETTING_U32,       /* uint32_t */
    TRK_SETTING_FLOAT,     /* float; if its default is "auto", that word stands for NaN */
    TRK_SETTING_SIZE,      /* uint64_t bytes; written as 4096, 64MiB or 2GB */
    TRK_SETTING_CHOICE,    /* uint32_t index into `choices` */
    TRK_SETTING_TEXT,      /* char[capacity] */
    TRK_SETTING_PATH,      /* char[capacity]; a relative one starts at the configuration file */
    TRK_SETTING_GROUP,     /* a struct, described by `members` */
    TRK_SETTING_LIST,      /* `capacity` structs of `item_bytes`, described by `members` */
    TRK_SETTING_U32_LIST,  /* uint32_t[capacity] */
    TRK_SETTING_VECTOR,    /* float[capacity]; it has all its numbers, or none */
    TRK_SETTING_TEXT_LIST, /* char[capacity][item_bytes] */
};

struct trk_setting {
    const char *key;
    enum trk_setting_type type;
    size_t offset;
    const char *default_text; /* as a user would write it; NULL for a required key, a group or a list */
    double min, max;          /* inclusive; for a TRK_SETTING_LIST, min is the minimum length */
    const char *help;
    const char *const *choices; /* ends with NULL */
    const struct trk_setting *members;
    size_t capacity;
    size_t item_bytes;
    size_t count_offset;       /* of a list's uint32_t length, in the struct that holds the list */
    const void *default_items; /* a list's content when the key is absent */
    uint32_t default_count;
    bool names_conditions; /* a path that may differ between nodes: the conditions hash covers the content */
    /* Optional. The file reader calls it on a scalar, a group or each item of a list that the file sets, and
     * adds the place and the key to the error. */
    bool (*check)(const void *value, struct trk_error *error);
};

/* Zeroes the struct, then gives every key its default. */
void trk_settings_defaults(const struct trk_setting *table, void *values, size_t values_bytes);

/* The row with this key, or NULL. */
const struct trk_setting *trk_setting_named(const struct trk_setting *table, const char *key);

/* Whether a file must set it. */
bool trk_setting_is_required(const struct trk_setting *setting);

/* Parses `text` into one scalar setting of the struct `values`. The error does not name the key. */
bool trk_setting_parse(const struct trk_setting *setting, const char *text, void *values,
                       struct trk_error *error);

struct trk_setting_text {
    char text[32];
};

/* A scalar setting as text that parses to the same value. The result points into `room`, `values` or the
 * table.
 */
const char *trk_setting_format(const struct trk_setting *setting, const void *values,
                               struct trk_setting_text *room);

/* Writes a number of bytes in the largest unit that divides it. */
const char *trk_size_format(uint64_t bytes, struct trk_setting_text *room);

/* A list of numbers or of texts. */
bool trk_setting_has_scalars(const struct trk_setting *setting);

/* The length of a list in the struct `values`. */
uint32_t trk_setting_count(const struct trk_setting *list, const void *values);

/* Describes one item of such a list as a scalar setting of the struct that holds the list. */
struct trk_setting trk_setting_element(const struct trk_setting *list, uint32_t index);

/* Whether two structs agree in this setting, members and items included. */
bool trk_setting_equal(const struct trk_setting *setting, const void *values, const void *other_values);

/* Depends on keys and values alone, not on the struct's layout. */
uint64_t trk_settings_hash(const struct trk_setting *table, const void *values);
