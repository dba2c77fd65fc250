#include "daemon/base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/thread.h"

#define FLUSH_TIMEOUT_NS (300 * TRK_NS_PER_MS)

/* Lines are added to one half of the text while the thread writes the other. */
static struct {
    pthread_mutex_t lock;
    struct trk_condition changed;
    struct trk_thread thread;
    char text[2][TRK_LOG_QUEUE_BYTES];
    int filling;
    size_t filled_bytes;
    bool is_writing;
    uint64_t lost_lines;
} queue;

static void write_all(const char *text, size_t bytes)
{
    while (bytes > 0) {
        ssize_t written = write(STDERR_FILENO, text, bytes);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return;
        if (written < 0)
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
        text += written > 0 ? written : 0;
        bytes -= written > 0 ? (size_t)written : 0;
    }
}

static void *write_queued_lines(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&queue.lock);
        queue.is_writing = false;
        trk_condition_notify_all(&queue.changed);
        while (queue.filled_bytes == 0)
            trk_condition_wait_until(&queue.changed, &queue.lock, UINT64_MAX);
        const char *text = queue.text[queue.filling];
        const size_t bytes = queue.filled_bytes;
        const uint64_t lost_lines = queue.lost_lines;
        queue.filling ^= 1;
        queue.filled_bytes = queue.lost_lines = 0;
        queue.is_writing = true;
        pthread_mutex_unlock(&queue.lock);
        write_all(text, bytes);
        if (lost_lines > 0)
            trk_log(LOG_WARNING, "%" PRIu64 " lines were lost, as the log was not being read", lost_lines);
    }
    return unused;
}

static bool is_queued; /* set while the process has one thread */

bool trk_log_start_thread(struct trk_error *error)
{
    trk_mutex_init(&queue.lock);
    trk_condition_init(&queue.changed, false);
    is_queued = true;
    if (!trk_thread_start(&queue.thread, "log", write_queued_lines, NULL, error))
        is_queued = false;
    return is_queued;
}

void trk_log_flush(void)
{
    if (!is_queued)
        return;
    const uint64_t deadline_ns = trk_monotonic_ns() + FLUSH_TIMEOUT_NS;
    TRK_LOCK_SCOPE(&queue.lock);
    while ((queue.filled_bytes > 0 || queue.is_writing) && trk_monotonic_ns() < deadline_ns)
        trk_condition_wait_until(&queue.changed, &queue.lock, deadline_ns);
}

static void queue_line(const char *line, size_t bytes)
{
    TRK_LOCK_SCOPE(&queue.lock);
    if (queue.filled_bytes + bytes > TRK_LOG_QUEUE_BYTES) {
        queue.lost_lines++;
        return;
    }
    memcpy(queue.text[queue.filling] + queue.filled_bytes, line, bytes);
    queue.filled_bytes += bytes;
    trk_condition_notify_all(&queue.changed);
}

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
    char line[sizeof text + sizeof ending + 32];
    if (logs_to_journal())
        (void)snprintf(line, sizeof line, "<%d>%s%s\n", priority, text, ending);
    else
        (void)snprintf(line, sizeof line, "trackd: %s%s%s\n",
                       priority == LOG_WARNING  ? "warning: "
                       : priority < LOG_WARNING ? "error: "
                                                : "",
                       text, ending);
    (is_queued ? queue_line : write_all)(line, strlen(line));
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
