/* What `trackctl status` shows. */
#ifndef DAEMON_CONTROL_STATUS_H
#define DAEMON_CONTROL_STATUS_H

#include <stdio.h>

#include "daemon/base/stats.h"

/* `page_url` is empty without a status page. */
void trk_print_status(FILE *file, const struct trk_daemon_stats *stats, const char *page_url);
void trk_print_status_json(FILE *file, const struct trk_daemon_stats *stats, const char *page_url);

#endif
