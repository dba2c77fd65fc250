/* Keeps the setups that are loaded, and makes new ones. A thread of its own reads the files, so that a slow
 * or hung disk holds nothing else up. For the main thread. */
#pragma once

#include "daemon/accounting/section_tracker.h"
#include "daemon/config/config.h"
#include "daemon/engine/engine.h"

#define TRK_RELOAD_TIMEOUT_S 60

/* Fill in the first four members, and zero the rest. */
struct trk_reloader {
    const char *path;
    const struct trk_config *running; /* it must outlive any reading, even one that is given up */
    struct trk_setup
        *loaded[TRK_MAX_SETUPS]; /* the newest last; earlier ones while sections still use them */
    uint32_t count;
    struct trk_reading *reading;
    uint64_t started_ns;
};

/* Starts to read the configuration and its conditions. False if an earlier reading is still under way; one
 * that seems to hang is given up for the new one. */
bool trk_reloader_start(struct trk_reloader *reloader);

/* True once for each reading, when it has ended. *setup is then loaded, or NULL with the reason in `error`:
 * the files are bad or too slow, or a key that needs a restart has changed. */
bool trk_reloader_finish(struct trk_reloader *reloader, struct trk_engine *engine,
                         const struct trk_setup **setup, struct trk_error *error);
/* Gives up any reading. */
void trk_reloader_cancel(struct trk_reloader *reloader);

/* Whether a thread still reads, given up or not. */
bool trk_reloader_has_threads(void);

/* Frees the setups that no section uses any more; all of them if `tracker` is NULL. */
void trk_reloader_retire(struct trk_reloader *reloader, struct trk_section_tracker *tracker);
