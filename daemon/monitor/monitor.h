/* Serves Prometheus metrics and the status page over HTTP, from a thread of its own. */
#pragma once

#include "daemon/base/settings.h"
#include "daemon/base/stats.h"

struct trk_monitor_source {
    trk_stats_reader *read_stats;
    void *context;
    struct trk_engine *engine;
    const struct trk_pipeline *pipeline;
};

struct trk_monitor;

/* Both structs are copied. What `source` points to must outlive the monitor. */
struct trk_monitor *trk_monitor_start(const struct trk_http_settings *settings,
                                      const struct trk_monitor_source *source, struct trk_error *error);
void trk_monitor_stop(struct trk_monitor *monitor);

/* Of the status page, with the port that was taken. */
const char *trk_monitor_url(const struct trk_monitor *monitor);

#define TRK_HTTP_PORTS_TRIED 100

struct trk_url {
    char text[TRK_NAME_CHARS + 32];
};

/* A listening TCP socket, or -1. */
int trk_http_listen(const struct trk_http_settings *settings, struct trk_url *url, struct trk_error *error);
