/* Tables of settings as Markdown. */
#ifndef DAEMON_CONFIG_REFERENCE_H
#define DAEMON_CONFIG_REFERENCE_H

#include <stdio.h>

#include "reco/api/settings.h"

/* A table of the top-level values, then a section for each group and list. */
void trk_print_reference(const struct trk_setting *table, FILE *out);

#endif
