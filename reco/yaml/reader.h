/* Fills a struct from a YAML document, as a table of settings says. */
#pragma once

#include <stdint.h>
#include <yaml.h>

#include "reco/api/settings.h"
#include "reco/base/error.h"

/* Limits of a configuration file. */
enum {
    TRK_CONFIG_MAX_BYTES = 1 << 20,
    TRK_CONFIG_MAX_DEPTH = 16,
    TRK_CONFIG_MAX_NODES = 20000,
};

/* Returns the file's bytes, which the caller frees. NULL, with errno set, if it cannot be read. */
uint8_t *trk_document_bytes(const char *path, size_t *size);

/* On success the caller deletes the document. It has no root if the file holds only comments. */
bool trk_document_load(yaml_document_t *document, const char *path, const uint8_t *bytes, size_t size,
                       struct trk_error *error);

/* From 1. */
size_t trk_node_line(const yaml_node_t *node);

/* Absent, empty, `~` or `null`. */
bool trk_node_is_null(const yaml_node_t *node);

enum {
    TRK_MAX_TABLE_ROWS = 128,
    TRK_CONFIG_MAX_MERGED_KEYS = 100000,
};

struct trk_reading {
    const char *path;
    const struct trk_setting *table;
    bool partial;                     /* nothing at the top level is required */
    size_t lines[TRK_MAX_TABLE_ROWS]; /* out: where the file sets each top-level key, or 0 */
};

/* `values` holds the defaults. After a failure it holds anything. */
bool trk_read_settings(struct trk_reading *reading, const uint8_t *bytes, size_t size, void *values,
                       struct trk_error *error);

/* Fails with what the user may have meant by a key that `table` lacks: the same key elsewhere under `root`,
 * or the nearest in spelling. */
bool trk_fail_unknown_key(const struct trk_setting *root, const struct trk_setting *table, const char *key,
                          struct trk_error *error);
