/* The setups that are loaded: the newest, and earlier ones while open sections still run on them. */
#ifndef DAEMON_SERVICE_SETUPS_H
#define DAEMON_SERVICE_SETUPS_H

#include "daemon/config/config.h"
#include "daemon/service/data_path.h"

#define TRK_MAX_SETUPS 8

struct trk_setups {
    struct trk_setup *loaded[TRK_MAX_SETUPS]; /* oldest first */
    uint32_t count;
};

/* Reads the file again and loads its cuts and conditions. NULL, with nothing changed, if they are bad or a
 * key that needs a restart differs from `running`. */
const struct trk_setup *trk_setups_reload(struct trk_setups *setups, const char *path,
                                          const struct trk_config *running, struct trk_engine *engine,
                                          struct trk_error *error);

/* Frees the setups that no section uses any more; all of them if `tracker` is NULL. */
void trk_setups_retire(struct trk_setups *setups, struct trk_section_tracker *tracker);

#endif
