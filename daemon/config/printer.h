/* Writes settings as YAML, and their tables as Markdown. */
#pragma once

#include <stdio.h>

#include "reco/api/settings.h"

/* One key with all that is under it. `indent` is the column that the key stands in. */
void trk_print_setting(const struct trk_setting *setting, const char *values, int indent, FILE *out);

/* A struct on one line, in braces. */
void trk_print_flow_mapping(const struct trk_setting *table, const void *values, FILE *out);

/* A table of the top-level values, then a section for each group and list. */
void trk_print_reference(const struct trk_setting *table, FILE *out);
