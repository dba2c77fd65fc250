/* A configuration file: the daemon's keys, `pipeline`, and the pipeline's settings under its name. */
#pragma once

#include <stdio.h>

#include "daemon/base/settings.h"
#include "reco/api/pipeline.h"

struct trk_config {
    struct trk_daemon_settings daemon;
    const struct trk_pipeline *pipeline;
    void *pipeline_settings;
};

enum trk_config_use {
    TRK_CONFIG_FOR_DAEMON,
    TRK_CONFIG_FOR_TOOL, /* inputs and outputs may be left out */
};

/* NULL on failure, with an error that starts "FILE:LINE: KEY: ". Paths in the result are absolute. Release it
 * with free. */
struct trk_config *trk_config_read(const char *path, enum trk_config_use use, struct trk_error *error);
/* Likewise for a file's bytes; `path` serves for messages and relative paths. */
struct trk_config *trk_config_parse(const char *path, const uint8_t *bytes, size_t size,
                                    enum trk_config_use use, struct trk_error *error);

/* Writes every setting in effect, as YAML that reads back to the same. */
void trk_config_print(const struct trk_config *config, FILE *out);

/* Writes the tables of docs/configuration.md. */
void trk_config_print_reference(FILE *out);
