/* What can be verified of a configuration without a GPU or a socket. */
#ifndef DAEMON_SERVICE_CHECK_H
#define DAEMON_SERVICE_CHECK_H

#include "daemon/config/config.h"
#include "daemon/engine/engine.h"

/* Checks the batch capacity, the key files, the CPUs and the endpoints against each other. */
bool trk_check_config(const struct trk_config *config, const char *path, struct trk_error *error);

/* Reads the conditions. */
struct trk_setup *trk_setup_of_config(const struct trk_config *config, const char *path,
                                      struct trk_error *error);

/* For a configuration that has passed the check. */
void trk_print_memory_plan(const struct trk_config *config, FILE *file);

/* Confines the calling thread, and so those that it starts, to the configured CPUs. */
bool trk_apply_cpus(const struct trk_daemon_settings *settings, struct trk_error *error);

#endif
