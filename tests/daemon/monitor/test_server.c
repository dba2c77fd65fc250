#include <arpa/inet.h>
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/engine/engine.h"
#include "daemon/monitor/monitor.h"

static const struct trk_http_settings any_port = {.enabled = true, .address = "127.0.0.1"};
static struct trk_monitor_source source;
static struct trk_monitor *monitor;
static struct trk_error error;

static _Atomic enum trk_daemon_state state;

static void read_stats(void *context, struct trk_daemon_stats *stats)
{
    *stats = (struct trk_daemon_stats){.state = state, .pipeline = "pixel", .engine = context, .run = 42};
}

static void start(void)
{
    source = (struct trk_monitor_source){read_stats, "a \"card\"\n", NULL, trk_pipeline_named("pixel")};
    source.engine = trk_engine_create(source.pipeline,
                                      &(struct trk_engine_options){TRK_BACKEND_CPU, .streams = 1}, &error);
    cr_assert_not_null(source.engine, "%s", error.text);
    monitor = trk_monitor_start(&any_port, &source, &error);
    cr_assert_not_null(monitor, "%s", error.text);
}

static void stop(void)
{
    trk_monitor_stop(monitor);
    trk_engine_destroy(source.engine);
}

TestSuite(server, .init = start, .fini = stop, .timeout = 120);

static uint16_t port_of(const struct trk_monitor *server)
{
    return (uint16_t)strtoul(strrchr(trk_monitor_url(server), ':') + 1, NULL, 10);
}

static int send_request(const char *request)
{
    struct sockaddr_in address = {AF_INET, htons(port_of(monitor)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    cr_assert_eq(write(fd, request, strlen(request)), (ssize_t)strlen(request));
    return fd;
}

static void expect_reply(const char *request, const char *status, const char *part)
{
    static char reply[1 << 18];
    FILE *connection = fdopen(send_request(request), "r");
    reply[fread(reply, 1, sizeof reply - 1, connection)] = '\0';
    fclose(connection);
    cr_expect(strncmp(reply + strlen("HTTP/1.1 "), status, 3) == 0, "%s gave %.40s", request, reply);
    cr_expect_not_null(strstr(reply, part), "%s gave no %s", request, part);
}

Test(server, answers_reads_alone_and_is_not_held_up_by_a_stalled_client)
{
    int stalled = send_request("GET /met");
    expect_reply("GET /metrics HTTP/1.0\r\n\r\n", "200", "\r\nContent-Type: text/plain; version=0.0.4");
    expect_reply("GET /metrics HTTP/1.0\r\n\r\n", "200", "\ntrackd_run 42\n");
    expect_reply("GET / HTTP/1.0\r\n\r\n", "200", "</html>");
    expect_reply("GET /page.json HTTP/1.0\r\n\r\n", "200", "\"engine\":\"a \\\"card\\\"\\n\"");
    expect_reply("GET /other HTTP/1.0\r\n\r\n", "404", "no such page");
    expect_reply("POST /metrics HTTP/1.0\r\n\r\n", "405", "read-only");
    close(stalled);
}

Test(server, idle_connections_give_way_to_a_scrape)
{
    int oldest = send_request("");
    for (int i = 0; i < 300; i++)
        send_request("");
    expect_reply("GET /metrics HTTP/1.0\r\n\r\n", "200", "trackd_run");
    char byte;
    cr_assert_eq(recv(oldest, &byte, 1, MSG_DONTWAIT), 0);
}

Test(server, health_follows_the_state)
{
    expect_reply("GET /healthz HTTP/1.0\r\n\r\n", "503", "starting");
    state = TRK_STATE_BLOCKED;
    expect_reply("GET /healthz HTTP/1.0\r\n\r\n", "200", "ok");
    state = TRK_STATE_DRAINING;
    expect_reply("GET /healthz HTTP/1.0\r\n\r\n", "503", "draining");
}

Test(server, takes_another_port_only_if_none_was_named)
{
    struct trk_monitor *second = trk_monitor_start(&any_port, &source, &error);
    cr_assert_not_null(second, "%s", error.text);
    cr_expect_neq(port_of(second), port_of(monitor));
    trk_monitor_stop(second);

    struct trk_http_settings taken = any_port;
    taken.port = port_of(monitor);
    cr_assert_null(trk_monitor_start(&taken, &source, &error));
    cr_expect_not_null(strstr(error.text, "Address already in use"), "%s", error.text);
}
