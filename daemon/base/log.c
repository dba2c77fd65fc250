#include "daemon/base/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/thread.h"

/* systemd names the journal's stream by device and inode; the variable alone may merely be inherited. */
static bool logs_to_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[64];
    if (!journal || fstat(STDERR_FILENO, &status) != 0)
        return false;
    (void)snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(ours, journal) == 0;
}

__attribute__((format(printf, 3, 0))) static void write_line(int priority, uint64_t withheld,
                                                             const char *format, va_list arguments)
{
    char text[2048];
    char ending[64] = "";
    (void)vsnprintf(text, sizeof text, format, arguments);
    if (withheld > 0)
        (void)snprintf(ending, sizeof ending, " (%" PRIu64 " lines like this were withheld)", withheld);
    if (logs_to_journal())
        (void)fprintf(stderr, "<%d>%s%s\n", priority, text, ending);
    else if (priority <= LOG_WARNING)
        (void)fprintf(stderr, "trackd: %s: %s%s\n", priority == LOG_WARNING ? "warning" : "error", text,
                      ending);
    else
        (void)fprintf(stderr, "trackd: %s%s\n", text, ending);
}

void trk_log(int priority, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(priority, 0, format, arguments);
    va_end(arguments);
}

static bool admit(struct trk_log_limit *limit, uint64_t *withheld)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    uint64_t now_ns = trk_monotonic_ns();
    if (now_ns - limit->window_start_ns > TRK_LOG_WINDOW_S * TRK_NS_PER_S) {
        limit->window_start_ns = now_ns;
        limit->used = 0;
    }
    bool admitted = limit->used < limit->burst;
    *withheld = limit->withheld;
    limit->used += admitted;
    limit->withheld = admitted ? 0 : limit->withheld + 1;
    pthread_mutex_unlock(&lock);
    return admitted;
}

void trk_log_limited(struct trk_log_limit *limit, int priority, const char *format, ...)
{
    uint64_t withheld;
    if (!admit(limit, &withheld))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(priority, withheld, format, arguments);
    va_end(arguments);
}
