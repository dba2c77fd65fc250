/* Lines on standard error, with their priority if that is the journal. Any thread may log. */
#pragma once

#include <stdint.h>
#include <syslog.h>

#include "reco/base/error.h"

#define TRK_LOG_QUEUE_BYTES (1 << 20)

/* From now on a thread writes the lines, so that a log which stalls holds nobody up. Lines that do not fit
 * its queue are lost, and a later line says how many. */
bool trk_log_start_thread(struct trk_error *error);
/* Waits a moment for the queued lines to be written. */
void trk_log_flush(void);

/* `priority` is LOG_ERR, LOG_WARNING, LOG_NOTICE or LOG_INFO. */
void trk_log(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define TRK_LOG_WINDOW_S 10

/* One for each kind of line. Start from {.burst = N}. */
struct trk_log_limit {
    uint32_t burst; /* lines in a window */
    uint32_t used;
    uint64_t window_start_ns;
    uint64_t withheld;
};

/* The next line that gets through says how many did not. */
void trk_log_limited(struct trk_log_limit *limit, int priority, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For what may happen once for each message. */
#define TRK_WARN_SPARINGLY(...)                                                                              \
    do {                                                                                                     \
        static struct trk_log_limit limit_of_this_line = {.burst = 3};                                       \
        trk_log_limited(&limit_of_this_line, LOG_WARNING, __VA_ARGS__);                                      \
    } while (0)
