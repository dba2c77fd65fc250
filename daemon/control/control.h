/* The control socket: a Unix socket of packets. A client sends one word and gets one answer, which is "ok" or
 * "failed", a line feed, and text for the user. Only the daemon's user and group may connect. */
#pragma once

#include <stdio.h>

#include "daemon/base/settings.h"
#include "daemon/base/stats.h"
#include "reco/base/buffer.h"
#include "reco/base/error.h"

enum trk_request {
    TRK_REQUEST_STATUS,
    TRK_REQUEST_STATUS_JSON,
    TRK_REQUEST_RELOAD,
    TRK_REQUEST_DRAIN,
    TRK_REQUEST_CALIBRATION,
    TRK_REQUEST_COUNT
};

/* Further ones wait their turn. A client that asks nothing for two seconds loses its place to them. */
#define TRK_MAX_CONTROL_CLIENTS 256

struct trk_control;

struct trk_control *trk_control_open(const char *path, struct trk_error *error);
/* Hangs up on every client. Takes NULL. */
void trk_control_close(struct trk_control *control);

/* Readable when a client connects. Requests of earlier clients are found by calling trk_control_next now and
 * then. It is -1 while there is no room for one. */
int trk_control_descriptor(const struct trk_control *control);

/* Never waits. A client that has asked stays until it is answered. */
bool trk_control_next(struct trk_control *control, enum trk_request *request);
/* Marks the clients that have asked for a reload so far. Later ones wait for the next, which sees their
 * changes. */
void trk_control_begin_reload(struct trk_control *control);
/* Answers every client that has made this request; for a reload, those that are marked. */
void trk_control_answer(struct trk_control *control, enum trk_request request, bool ok, const char *text);

bool trk_control_answers(const char *path);
/* False if no answer came. Otherwise `text` ends with a zero byte. */
bool trk_control_ask(const char *path, enum trk_request request, int timeout_ms, bool *ok,
                     struct trk_buffer *text, struct trk_error *error);

struct trk_control_path {
    char text[TRK_PATH_CHARS];
};

/* For the daemon: `configured`, or $RUNTIME_DIRECTORY/control, or a path in the user's private folder, which
 * is made if need be. */
bool trk_control_path_to_serve(const char *configured, const char *config_path, struct trk_control_path *path,
                               struct trk_error *error);

/* For a client: the same for the daemon of this file, whether systemd started it or not. */
void trk_control_path_of_config(const char *configured, const char *config_path,
                                struct trk_control_path *path);

/* For a client: the one daemon that answers at a default path. */
bool trk_control_path_of_only_daemon(struct trk_control_path *path, struct trk_error *error);

/* What `trackctl status` shows. `page_url` is empty without a status page. */
void trk_print_status(FILE *file, const struct trk_daemon_stats *stats, const char *page_url);
void trk_print_status_json(FILE *file, const struct trk_daemon_stats *stats, const char *page_url);
