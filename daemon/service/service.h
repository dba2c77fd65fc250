/* The daemon's life: check the configuration, start, serve signals and the control socket, drain. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/engine/engine.h"
#include "daemon/service/data_path.h"

enum trk_ending_cause {
    TRK_ENDED_DRAINED,
    TRK_ENDED_UNSTARTED, /* no GPU, a port in use, a failed warm-up */
    TRK_ENDED_FAULTED,
};

struct trk_ending {
    enum trk_ending_cause cause;
    bool has_stuck_threads; /* so the process must exit without cleaning up */
};

/* Call it while the process has one thread. It logs its own errors, and takes over the setup. */
struct trk_ending trk_serve(const struct trk_config *config, const char *config_path,
                            struct trk_setup *setup);

/* Checks the batch capacity, the key files, the CPUs and the endpoints against each other. */
bool trk_check_config(const struct trk_config *config, const char *path, struct trk_error *error);

/* Reads the conditions. */
struct trk_setup *trk_setup_of_config(const struct trk_config *config, const char *path,
                                      struct trk_error *error);

/* For a configuration that has passed the check. */
void trk_print_memory_plan(const struct trk_config *config, FILE *file);

/* Lets the process open as many files as its hard limit allows. */
void trk_raise_descriptor_limit(void);

/* Confines the calling thread, and so those that it starts, to the configured CPUs. */
bool trk_apply_cpus(const struct trk_daemon_settings *settings, struct trk_error *error);
