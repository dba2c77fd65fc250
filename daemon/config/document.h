/* One YAML document of bounded size, and errors that point into it. */
#ifndef DAEMON_CONFIG_DOCUMENT_H
#define DAEMON_CONFIG_DOCUMENT_H

#include <stdint.h>
#include <yaml.h>

#include "reco/base/error.h"

enum {
    TRK_CONFIG_MAX_BYTES = 1 << 20,
    TRK_CONFIG_MAX_DEPTH = 16,
    TRK_CONFIG_MAX_NODES = 20000,
};

/* On success the caller deletes the document. It has no root if the file holds only comments. */
bool trk_document_load(yaml_document_t *document, const char *path, const uint8_t *bytes, size_t size,
                       struct trk_error *error);

/* From 1. */
size_t trk_node_line(const yaml_node_t *node);

/* Absent, empty, `~` or `null`. */
bool trk_node_is_null(const yaml_node_t *node);

#endif
