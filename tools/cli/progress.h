/* One self-erasing line of progress on standard error, if that is a terminal. For one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct trk_progress {
    const char *unit;
    uint64_t start_ns, next_ns;
    bool on_terminal, drawn;
};

/* `unit` is what is counted, such as "events". */
struct trk_progress trk_progress_start(const char *unit);
/* Redraws a few times a second. `fraction` is the share of the work that is done, or negative if unknown. */
void trk_progress_update(struct trk_progress *progress, uint64_t done, double fraction);
/* Erases the line: at the end, or before printing something else. */
void trk_progress_clear(struct trk_progress *progress);
