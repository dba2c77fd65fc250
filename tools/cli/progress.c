#include "tools/cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "reco/base/clock.h"

#define REDRAW_NS (250 * TRK_NS_PER_MS)
#define ERASE_LINE "\r\033[K"

struct trk_progress trk_progress_start(const char *unit)
{
    uint64_t now_ns = trk_monotonic_ns();
    return (struct trk_progress){.unit = unit,
                                 .start_ns = now_ns,
                                 .next_ns = now_ns + REDRAW_NS,
                                 .on_terminal = isatty(STDERR_FILENO)};
}

void trk_progress_update(struct trk_progress *progress, uint64_t done, double fraction)
{
    uint64_t now_ns = progress->on_terminal ? trk_monotonic_ns() : 0;
    if (!progress->on_terminal || now_ns < progress->next_ns)
        return;
    progress->next_ns = now_ns + REDRAW_NS;
    progress->drawn = true;
    double elapsed_s = (double)(now_ns - progress->start_ns) / TRK_NS_PER_S;
    (void)fprintf(stderr, ERASE_LINE "%" PRIu64 " %s, %.1f/s", done, progress->unit,
                  (double)done / elapsed_s);
    if (fraction > 0 && fraction <= 1)
        (void)fprintf(stderr, ", %.0f%%, %.0f s left", 100 * fraction, elapsed_s * (1 - fraction) / fraction);
}

void trk_progress_clear(struct trk_progress *progress)
{
    if (progress->drawn)
        (void)fputs(ERASE_LINE, stderr);
    progress->drawn = false;
}
