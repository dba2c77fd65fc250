#ifndef DAEMON_CONFIG_SUGGEST_H
#define DAEMON_CONFIG_SUGGEST_H

#include "reco/api/settings.h"

/* Fails with what the user may have meant by a key that `table` lacks: the same key elsewhere under `root`,
 * or the nearest in spelling. */
bool trk_fail_unknown_key(const struct trk_setting *root, const struct trk_setting *table, const char *key,
                          struct trk_error *error);

#endif
