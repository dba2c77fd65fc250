/* Files that the tools write, with errors that name them. */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdio.h>

#include "reco/base/error.h"

/* Start from {0}. */
struct trk_output_file {
    FILE *stream;
    char path[PATH_MAX];
};

/* Makes its parents too. */
bool trk_make_folder(const char *path, struct trk_error *error);

/* Fails if `name` in `folder` is the file at `input_path`, under any name. */
bool trk_output_spares_input(const char *folder, const char *name, const char *input_path,
                             struct trk_error *error);

/* Creates or empties the file. With a NULL folder, `name` is the whole path. */
bool trk_output_open(struct trk_output_file *file, const char *folder, const char *name,
                     struct trk_error *error);
/* False if a write has failed. */
bool trk_output_check(const struct trk_output_file *file, struct trk_error *error);
/* False if a write has failed. Does nothing to a file that is not open. */
bool trk_output_close(struct trk_output_file *file, struct trk_error *error);

/* Writes `value` and a line end, and frees it. `flags` are Jansson's. False on failure, as for a NULL value.
 */
bool trk_put_json(FILE *file, json_t *value, size_t flags, struct trk_error *error);
