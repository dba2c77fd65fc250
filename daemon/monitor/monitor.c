/* One thread both answers requests and takes a reading each second, so nothing here needs a lock. */
#include "daemon/monitor/monitor.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/base/thread.h"
#include "daemon/engine/engine.h"
#include "daemon/monitor/snapshot.h"

enum {
    MAX_CONNECTIONS = 64, /* one more displaces the one that has been idle for longest */
    IDLE_CONNECTION_S = 20,
    /* The page's histograms cover one or two windows, each at least this long and this full. */
    WINDOW_S = 30,
    WINDOW_EVENTS = 1000,
};

/* Defines NAME as the text of a file under page/. */
#define EMBED(name, file)                                                                                    \
    extern const char(name)[];                                                                               \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" TRACKD_PAGE_FOLDER "/" file                        \
            "\"\n.byte 0\n.popsection")
EMBED(trk_page_html, "index.html");
EMBED(trk_page_css, "page.css");
EMBED(trk_page_js, "page.js");
EMBED(trk_draw_js, "draw.js");

struct trk_monitor {
    struct trk_monitor_source source;
    struct trk_url url;
    struct MHD_Daemon *server;
    int connections[MAX_CONNECTIONS]; /* the longest idle first */
    size_t connection_count;
    int stop_fd;
    struct trk_thread thread;
    struct trk_snapshot snapshot;
    struct trk_history history;
    struct trk_baseline older, newer;
    double bins[]; /* of the snapshot and the two baselines */
};

static void read_series(const struct trk_monitor *monitor, double *bins)
{
    const struct trk_pipeline *pipeline = monitor->source.pipeline;
    for (uint32_t i = 0; i < pipeline->series_count; i++)
        trk_engine_read_series(monitor->source.engine, i, bins + trk_first_bin(pipeline, i));
}

static void take_reading(struct trk_monitor *monitor)
{
    struct trk_daemon_stats *stats = &monitor->snapshot.stats;
    monitor->source.read_stats(monitor->source.context, stats);
    trk_history_add(&monitor->history, stats);
    struct trk_baseline now = {stats->uptime_ns, stats->totals.books.in[TRK_LEVEL_EVENTS],
                               monitor->older.bins};
    if (now.uptime_ns - monitor->newer.uptime_ns >= WINDOW_S * TRK_NS_PER_S &&
        now.events - monitor->newer.events >= WINDOW_EVENTS) {
        read_series(monitor, now.bins);
        monitor->older = monitor->newer;
        monitor->newer = now;
    }
}

static void print_metrics(struct trk_monitor *monitor, FILE *out)
{
    trk_print_metrics(&monitor->snapshot, out);
}

static void print_page_data(struct trk_monitor *monitor, FILE *out)
{
    trk_engine_read_map(monitor->source.engine, &monitor->snapshot.map);
    trk_print_page_data(&monitor->snapshot, &monitor->history, &monitor->older, out);
}

/* NULL if the daemon takes data, or would. Back-pressure is healthy. */
static const char *health_problem(const struct trk_monitor *monitor)
{
    const struct trk_daemon_stats *stats = &monitor->snapshot.stats;
    if (stats->state == TRK_STATE_STARTING || stats->state == TRK_STATE_DRAINING)
        return trk_daemon_state_names[stats->state];
    if (stats->farm.is_configured && !stats->farm.is_member)
        return "not in its farm";
    return stats->is_stalled ? "stalled" : NULL;
}

static void print_health(struct trk_monitor *monitor, FILE *out)
{
    const char *problem = health_problem(monitor);
    fprintf(out, "%s\n", problem ? problem : "ok");
}

struct route {
    const char *path;
    unsigned status;
    const char *content_type;
    const char *text;
    void (*print)(struct trk_monitor *monitor, FILE *out); /* in place of text */
};

static const struct route routes[] = {
    {"/", MHD_HTTP_OK, "text/html; charset=utf-8", trk_page_html, NULL},
    {"/page.css", MHD_HTTP_OK, "text/css; charset=utf-8", trk_page_css, NULL},
    {"/page.js", MHD_HTTP_OK, "text/javascript; charset=utf-8", trk_page_js, NULL},
    {"/draw.js", MHD_HTTP_OK, "text/javascript; charset=utf-8", trk_draw_js, NULL},
    {"/page.json", MHD_HTTP_OK, "application/json", NULL, print_page_data},
    {"/metrics", MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", NULL, print_metrics},
    {"/healthz", MHD_HTTP_OK, "text/plain", NULL, print_health},
    {NULL, MHD_HTTP_NOT_FOUND, "text/plain", "There is no such page. Try / or /metrics.\n", NULL},
};

static const struct route *find_route(const char *method, const char *path)
{
    static const struct route read_only = {NULL, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain",
                                           "This server is read-only.\n", NULL};
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return &read_only;
    const struct route *route = routes;
    while (route->path && strcmp(route->path, path) != 0)
        route++;
    return route;
}

static struct MHD_Response *make_response(struct trk_monitor *monitor, const struct route *route)
{
    char *body = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&body, &size);
    if (!out)
        return NULL;
    if (route->print) {
        monitor->source.read_stats(monitor->source.context, &monitor->snapshot.stats);
        read_series(monitor, monitor->snapshot.bins);
        route->print(monitor, out);
    } else {
        fputs(route->text, out);
    }
    bool whole = !ferror(out);
    whole &= fclose(out) == 0;
    struct MHD_Response *response =
        whole ? MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response)
        free(body);
    return response;
}

/* Takes the connection off the list, and if it is open puts it at the end. */
static void list_connection(struct trk_monitor *monitor, struct MHD_Connection *connection, bool is_open)
{
    const int descriptor = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    size_t at = 0;
    while (at < monitor->connection_count && monitor->connections[at] != descriptor)
        at++;
    if (at == MAX_CONNECTIONS && is_open) {
        at = 0;
        shutdown(monitor->connections[at], SHUT_RDWR);
    }
    if (at < monitor->connection_count)
        memmove(&monitor->connections[at], &monitor->connections[at + 1],
                (--monitor->connection_count - at) * sizeof descriptor);
    if (is_open)
        monitor->connections[monitor->connection_count++] = descriptor;
}

static void follow_connection(void *monitor, struct MHD_Connection *connection, void **state,
                              enum MHD_ConnectionNotificationCode code)
{
    (void)state;
    list_connection(monitor, connection, code == MHD_CONNECTION_NOTIFY_STARTED);
}

/* Answers at the first call, so that the body of an upload is never read. */
static enum MHD_Result
answer(void *monitor, struct MHD_Connection *connection, const char *path, const char *method,
       const char *version, const char *upload,
       size_t *upload_bytes, // NOLINT(readability-non-const-parameter): MHD's signature
       void **request)
{
    (void)version, (void)upload, (void)upload_bytes, (void)request;
    list_connection(monitor, connection, true);
    const struct route *route = find_route(method, path);
    struct MHD_Response *response = make_response(monitor, route);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, route->content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", "default-src 'self'; img-src data:");
    bool is_unavailable = route->print == print_health && health_problem(monitor);
    enum MHD_Result result = MHD_queue_response(
        connection, is_unavailable ? MHD_HTTP_SERVICE_UNAVAILABLE : route->status, response);
    MHD_destroy_response(response);
    return result;
}

static void *serve(void *argument)
{
    struct trk_monitor *monitor = argument;
    struct pollfd fds[] = {
        {.fd = monitor->stop_fd, .events = POLLIN},
        {.fd = MHD_get_daemon_info(monitor->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, .events = POLLIN},
    };
    uint64_t next_reading_ns = 0;
    while (!fds[0].revents) {
        uint64_t now_ns = trk_monotonic_ns();
        if (now_ns >= next_reading_ns) {
            take_reading(monitor);
            next_reading_ns = now_ns + TRK_NS_PER_S;
        }
        MHD_run(monitor->server);
        MHD_UNSIGNED_LONG_LONG wait_ms = (next_reading_ns - now_ns) / TRK_NS_PER_MS + 1;
        MHD_UNSIGNED_LONG_LONG server_wait_ms;
        if (MHD_get_timeout(monitor->server, &server_wait_ms) == MHD_YES)
            wait_ms = MIN(wait_ms, server_wait_ms);
        poll(fds, sizeof fds / sizeof *fds, (int)wait_ms);
    }
    return NULL;
}

static bool start_serving(struct trk_monitor *monitor, const struct trk_http_settings *settings,
                          struct trk_error *error)
{
    monitor->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (monitor->stop_fd < 0)
        return trk_fail(error, "http: %s", strerror(errno));
    int listener = trk_http_listen(settings, &monitor->url, error);
    if (listener < 0)
        return false;
    monitor->server = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, answer, monitor, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_NOTIFY_CONNECTION, follow_connection, monitor, MHD_OPTION_CONNECTION_LIMIT,
        2 * MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_CONNECTION_S, MHD_OPTION_END);
    if (!monitor->server)
        return trk_fail(error, "http: libmicrohttpd did not start");
    return trk_thread_start(&monitor->thread, "monitor", serve, monitor, error) ||
           trk_fail(error, "http: %s", error->text);
}

struct trk_monitor *trk_monitor_start(const struct trk_http_settings *settings,
                                      const struct trk_monitor_source *source, struct trk_error *error)
{
    size_t bins = trk_first_bin(source->pipeline, source->pipeline->series_count);
    struct trk_monitor *monitor = calloc(1, sizeof *monitor + 3 * bins * sizeof *monitor->bins);
    if (!monitor) {
        trk_fail(error, "http: no memory for the monitor");
        return NULL;
    }
    monitor->source = *source;
    monitor->snapshot.pipeline = source->pipeline;
    monitor->snapshot.bins = monitor->bins;
    monitor->older.bins = monitor->bins + bins;
    monitor->newer.bins = monitor->bins + 2 * bins;
    if (start_serving(monitor, settings, error))
        return monitor;
    trk_monitor_stop(monitor);
    return NULL;
}

void trk_monitor_stop(struct trk_monitor *monitor)
{
    if (!monitor)
        return;
    if (monitor->thread.started)
        eventfd_write(monitor->stop_fd, 1);
    trk_thread_join(&monitor->thread);
    if (monitor->server)
        MHD_stop_daemon(monitor->server);
    if (monitor->stop_fd >= 0)
        close(monitor->stop_fd);
    free(monitor);
}

const char *trk_monitor_url(const struct trk_monitor *monitor)
{
    return monitor->url.text;
}
