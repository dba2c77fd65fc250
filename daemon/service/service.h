/* The daemon's life: check the configuration, start, serve signals and the control socket, drain. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/engine/engine.h"
#include "daemon/service/data_path.h"

#define TRK_MAX_SETUPS 8

/* The setups that are loaded: the newest, and earlier ones while open sections still run on them. */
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

enum trk_ending {
    TRK_ENDED_DRAINED,
    TRK_ENDED_UNSTARTED, /* no GPU, a port in use, a failed warm-up */
    TRK_ENDED_FAULTED,   /* threads are still running, and the process must exit without cleaning up */
};

/* Call it while the process has one thread. It logs its own errors, and takes over the setup. */
enum trk_ending trk_serve(const struct trk_config *config, const char *config_path, struct trk_setup *setup);

/* Checks the batch capacity, the key files, the CPUs and the endpoints against each other. */
bool trk_check_config(const struct trk_config *config, const char *path, struct trk_error *error);

/* Reads the conditions. */
struct trk_setup *trk_setup_of_config(const struct trk_config *config, const char *path,
                                      struct trk_error *error);

/* For a configuration that has passed the check. */
void trk_print_memory_plan(const struct trk_config *config, FILE *file);

/* Confines the calling thread, and so those that it starts, to the configured CPUs. */
bool trk_apply_cpus(const struct trk_daemon_settings *settings, struct trk_error *error);
