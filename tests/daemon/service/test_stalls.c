/* Nothing outside the daemon can make it wait without limit, or stop it by accident. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sysexits.h>
#include <unistd.h>

#include "daemon/control/control.h"
#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

#define PLAIN ONE_INPUT ONE_OUTPUT
#define BLOCKING ONE_INPUT "outputs: [{endpoint: 'ipc://out', socket: push}]\n"

static struct daemon node;
static struct source source;
static struct sink sink;

TestSuite(stalls, .timeout = SUITE_TIMEOUT_S);

static int connect_to_path(const char *name, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path(name));
    int peer = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    cr_assert_eq(connect(peer, (struct sockaddr *)&address, sizeof address), 0);
    return peer;
}

Test(stalls, a_log_that_nobody_reads_costs_only_lines)
{
    cr_assert_eq(mkfifo(scratch_path("program1.err"), 0600), 0);
    int log = open(scratch_path("program1.err"), O_RDWR | O_CLOEXEC);
    cr_assert_gt(fcntl(log, F_SETPIPE_SZ, 4096), 0);
    configure_daemon("d", TRK_BACKEND_CPU, PLAIN);
    node = launch_daemon("d", "trackd");
    source = open_source(ZMQ_XPUB, "in", 0);
    source.header.run = 1;
    for (source.header.lumi_section = 1; source.header.lumi_section <= 300; source.header.lumi_section++) {
        send_event(&source, source.header.lumi_section);
        send_boundary(&source, TRK_BOUNDARY_SECTION_END, 1);
    }
    await_status(&node, "sections_closed", 300);
    send_signal(&node.program, SIGTERM);
    AWAIT(has_ended(&node.program));
    cr_assert_eq(node.program.exit_code, 0);
}

Test(stalls, a_reload_that_hangs_gives_way_to_the_next_and_to_a_stop)
{
    node = start_daemon("d", TRK_BACKEND_CPU, PLAIN);
    source = open_source(ZMQ_XPUB, "in", 0);
    for (uint64_t round = 1; round <= 2; round++) {
        cr_assert(unlink(scratch_path("d.yaml")) == 0 && mkfifo(scratch_path("d.yaml"), 0600) == 0);
        send_signal(&node.program, SIGHUP);
        AWAIT(open(scratch_path("d.yaml"), O_WRONLY | O_NONBLOCK | O_CLOEXEC) >= 0);
        send_event(&source, round);
        await_status(&node, "events_passed", round);
        if (round == 1) {
            unlink(scratch_path("d.yaml"));
            configure_daemon("d", TRK_BACKEND_CPU, PLAIN);
            RUN(0, "trackctl reload --socket d/control");
        }
    }
    stop_daemon(&node);
}

Test(stalls, reloads_in_quick_succession_are_merged)
{
    node = start_daemon("d", TRK_BACKEND_CPU, PLAIN);
    for (int i = 0; i < 100; i++) {
        send_signal(&node.program, SIGHUP);
        trk_sleep_ns(TRK_NS_PER_MS);
    }
    RUN(0, "trackctl reload --socket d/control");
    cr_assert_eq(status_number(&node, "refused_reloads"), 0);
    stop_daemon(&node);
}

Test(stalls, silent_control_clients_lose_their_places)
{
    node = start_daemon("d", TRK_BACKEND_CPU, PLAIN);
    for (int i = 0; i < TRK_MAX_CONTROL_CLIENTS + 10; i++)
        connect_to_path("d/control", SOCK_SEQPACKET);
    RUN(0, "trackctl status --socket d/control");
    stop_daemon(&node);
}

Test(stalls, peers_beyond_the_limit_of_open_files_are_turned_away)
{
    configure_daemon("d", TRK_BACKEND_CPU, PLAIN);
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 200}), 0);
    node = launch_daemon("d", "trackd");
    await_log(&node.program, "ready;");
    int peers[180];
    for (int i = 0; i < 180; i++)
        peers[i] = connect_to_path("out", SOCK_STREAM);
    await_log(&node.program, "turned a peer away");
    cr_assert_gt(status_number(&node, "readers"), 0);
    for (int i = 0; i < 180; i++)
        close(peers[i]);
    stop_daemon(&node);
}

Test(stalls, a_drain_counts_a_batch_that_never_ends_and_those_behind_it)
{
    configure_daemon("d", TRK_BACKEND_CPU,
                     PLAIN "streams: 1\nbatch: {events: 1}\ncontrol: {drain_timeout_ms: 1}\n");
    node = launch_daemon("d", "ENGINE_FAULT=hang faulty_trackd");
    source = open_source(ZMQ_XPUB, "in", 0);
    open_sink(&sink, ZMQ_SUB, "out");
    for (uint64_t number = 1; number <= 10; number++)
        send_sized_event(&source, number, 64);
    await_blocked(&node);
    stop_daemon(&node);
    await_log(&node.program, "10 events in, 0 passed on, 10 dropped");
}

Test(stalls, a_drain_reads_what_is_still_in_the_kernel)
{
    node = start_daemon("d", TRK_BACKEND_CPU, BLOCKING "batch: {events: 1, pool: 1}\n");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, 60);
    await_blocked(&node);
    send_signal(&node.program, SIGTERM);
    await_log(&node.program, "draining");
    open_sink(&sink, ZMQ_PULL, "out");
    for (int i = 0; i < 60; i++)
        receive(&sink, TRK_TYPE_RESULTS);
    receive_boundary(&sink, TRK_BOUNDARY_STREAM_END);
    expect_exit(&node.program, 0);
}

Test(stalls, a_drain_tells_of_results_that_had_no_subscriber)
{
    node = start_daemon("d", TRK_BACKEND_CPU, PLAIN);
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, 5);
    await_status(&node, "events_passed", 5);
    stop_daemon(&node);
    await_log(&node.program, "5 were published with no subscriber");
}

Test(stalls, a_port_in_use_is_named_as_such)
{
    char yaml[256];
    snprintf(yaml, sizeof yaml, ONE_INPUT "outputs: [{endpoint: 'tcp://127.0.0.1:%u'}]\n", free_port());
    node = start_daemon("d", TRK_BACKEND_CPU, yaml);
    configure_daemon("twin", TRK_BACKEND_CPU, yaml);
    struct daemon twin = launch_daemon("twin", "trackd");
    expect_exit(&twin.program, EX_UNAVAILABLE);
    await_log(&twin.program, "Address already in use");
    stop_daemon(&node);
}
