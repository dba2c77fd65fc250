/* Slow and absent readers: block, or drop and count. */
#include <string.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

enum {
    FLOOD =
        3000 /* empty events whose results overfill every buffer between the daemon and a stalled reader */
};

static struct daemon node;
static struct source source;
static struct sink sink;

TestSuite(overload, .timeout = SUITE_TIMEOUT_S);

static void block_then_deliver_all(enum trk_backend_kind backend, const char *yaml, const char *tail_options)
{
    simulate_sample("s", 1);
    node = start_daemon("d", backend, yaml);
    struct program replay = start_program("trackctl replay s/raw.bin --endpoint ipc://in --events 300 %s",
                                          strstr(yaml, "pull") ? "--push" : "");
    await_blocked(&node);
    cr_assert_eq(status_number(&node, "events_passed"), 0);
    RUN(0, "trackctl tail --endpoint ipc://out --events 300 --quiet %s", tail_options);
    expect_exit(&replay, 0);
    await_status(&node, "events_passed", 300);
    await_status(&node, "free_batches", 2);
    stop_daemon(&node);
}

TestOnBothBackends(overload, pull_and_push_pass_back_pressure_upstream)
{
    block_then_deliver_all(backend,
                           "inputs: [{endpoint: 'ipc://in', socket: pull}]\noutputs: [{endpoint: "
                           "'ipc://out', socket: push}]\nbatch: {events: 4, pool: 2}\n",
                           "--pull");
}

/* The node's queue is full, so most of these events wait in the kernel, where a hang-up would discard them.
 */
Test(overload, a_source_that_pushes_stays_until_the_node_has_read_all)
{
    simulate_sample("s", 1);
    node = start_daemon("d", TRK_BACKEND_CPU,
                        "inputs: [{endpoint: 'ipc://in', socket: pull, queue_size: 1MiB}]\n"
                        "outputs: [{endpoint: 'ipc://out', socket: push}]\nbatch: {events: 1, pool: 1}\n");
    struct program replay = start_program("trackctl replay s/raw.bin --endpoint ipc://in --push --events 10");
    AWAIT(json_number(status_of(&node), "blocked_s") > 0.3);
    RUN(0, "trackctl tail --endpoint ipc://out --pull --events 10 --quiet --timeout 60");
    expect_exit(&replay, 0);
    stop_daemon(&node);
}

Test(overload, a_pub_that_blocks_waits_for_its_subscriber)
{
    block_then_deliver_all(
        TRK_BACKEND_CPU, ONE_INPUT "outputs: [{endpoint: 'ipc://out', overload: block}]\nbatch: {pool: 2}\n",
        "");
}

Test(overload, a_push_that_drops_counts_exactly)
{
    node = start_daemon(
        "d", TRK_BACKEND_CPU,
        ONE_INPUT "outputs: [{endpoint: 'ipc://out', socket: push, overload: drop, queue_size: 4KiB}]\n");
    open_sink(&sink, ZMQ_PULL, "out");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, FLOOD);
    AWAIT(status_number(&node, "events_passed") + status_number(&node, "output_full") == FLOOD);
    uint64_t dropped = status_number(&node, "output_full");
    cr_assert_gt(dropped, 0);
    cr_assert_leq(status_number(&node, "queued_bytes"), 4096 + TRK_NOTICE_BYTES);
    for (uint64_t i = 0; i < FLOOD - dropped; i++)
        receive(&sink, TRK_TYPE_RESULTS);
    send_signal(&node.program, SIGTERM);
    while (!has_ended(&node.program))
        cr_assert(!try_receive(&sink) || sink.header.type != TRK_TYPE_RESULTS);
    expect_exit(&node.program, 0);
}

Test(overload, a_stalled_subscriber_costs_only_itself)
{
    node = start_daemon(
        "d", TRK_BACKEND_CPU,
        ONE_INPUT
        "outputs: [{endpoint: 'ipc://data', overload: block}, {endpoint: 'ipc://out', queue_size: 1MiB}]\n");
    open_sink(&sink, ZMQ_SUB, "out");
    struct program tail = start_tail("--endpoint ipc://data --events 3000 --quiet");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, FLOOD);
    expect_exit(&tail, 0);
    await_status(&node, "events_passed", FLOOD);
    await_status(&node, "free_batches", status_number(&node, "batches"));
    cr_assert_lt(json_number(strstr(status_of(&node), "ipc://out"), "queued_bytes"), 130 * TRK_NOTICE_BYTES);

    uint64_t received = 0;
    while (sink.boundary.next_sequence < FLOOD)
        received += try_receive(&sink) && sink.header.type == TRK_TYPE_RESULTS;
    cr_assert_lt(received, FLOOD, "the heartbeat tells it how many it has missed");
    stop_daemon(&node);
}

/* Its output runs out of bytes before the subscriber has reached its own limit in messages. */
#define TIGHT_MONITOR "{endpoint: 'ipc://out', queue_size: 4KiB}"

static double dropped_by_monitor(void)
{
    return json_number(strstr(status_of(&node), "ipc://out"), "dropped_events");
}

Test(overload, a_full_monitor_output_does_not_make_delivered_events_dropped)
{
    node =
        start_daemon("d", TRK_BACKEND_CPU,
                     ONE_INPUT "outputs: [{endpoint: 'ipc://data', overload: block}, " TIGHT_MONITOR "]\n");
    open_sink(&sink, ZMQ_SUB, "out");
    struct program tail = start_tail("--endpoint ipc://data --events 3000 --quiet");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, FLOOD);
    expect_exit(&tail, 0);
    AWAIT(status_number(&node, "events_passed") + status_number(&node, "output_full") == FLOOD);
    cr_assert_eq(status_number(&node, "output_full"), 0);
    cr_assert_gt(dropped_by_monitor(), 0);
    stop_daemon(&node);
}

Test(overload, a_full_pub_output_that_is_the_only_way_out_counts_its_drops)
{
    node = start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT "outputs: [" TIGHT_MONITOR "]\n");
    open_sink(&sink, ZMQ_SUB, "out");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, FLOOD);
    AWAIT(status_number(&node, "events_passed") + status_number(&node, "output_full") == FLOOD);
    cr_assert_gt(dropped_by_monitor(), 0);
    cr_assert_eq(status_number(&node, "output_full"), (uint64_t)dropped_by_monitor());
    stop_daemon(&node);
}

Test(overload, a_stop_has_a_deadline_and_counts_what_it_drops)
{
    node = start_daemon("d", TRK_BACKEND_CPU,
                        ONE_INPUT "outputs: [{endpoint: 'ipc://out', socket: push}]\nbatch: {events: 1, "
                                  "pool: 3}\ncontrol: {drain_timeout_ms: 50}\n");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, 4);
    await_status(&node, "events_in", 4);
    struct program drain = RUN(1, "trackctl drain --socket d/control");
    cr_assert(strstr(output_of(&drain), "events 4 = 0 passed + 4 shutdown\n"), "%s", output_of(&drain));
    expect_exit(&node.program, 0);
}

Test(overload, results_that_a_stalled_reader_never_took_fail_the_drain)
{
    node = start_daemon(
        "d", TRK_BACKEND_CPU,
        ONE_INPUT "outputs: [{endpoint: 'ipc://out', socket: push}]\ncontrol: {drain_timeout_ms: 100}\n");
    open_sink(&sink, ZMQ_PULL, "out");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, FLOOD);
    await_status(&node, "events_passed", FLOOD);
    struct program drain = RUN(1, "trackctl drain --socket d/control");
    cr_assert(strstr(output_of(&drain), "passed on to ipc://out, but never read"), "%s", output_of(&drain));
    expect_exit(&node.program, 0);
}

TestOnBothBackends(overload, sigterm_drains_what_was_accepted)
{
    node = start_daemon(
        "d", backend,
        ONE_INPUT
        "outputs: [{endpoint: 'ipc://out', socket: push}]\nbatch: {events: 8, timeout_us: 60000000}\n");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, 20);
    await_status(&node, "events_in", 20);
    send_signal(&node.program, SIGTERM);
    await_log(&node.program, "draining");
    open_sink(&sink, ZMQ_PULL, "out");
    for (int i = 0; i < 20; i++)
        receive(&sink, TRK_TYPE_RESULTS);
    receive_boundary(&sink, TRK_BOUNDARY_STREAM_END);
    expect_exit(&node.program, 0);
    await_log(&node.program, "20 events in, 20 passed on, 0 dropped");
}
