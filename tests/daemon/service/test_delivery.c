/* From replay through the daemon to tail: nothing is lost, and the bytes are those of `trackctl reco`. */
#include <stdio.h>
#include <string.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

#define FOUR_INPUTS                                                                                          \
    "inputs: [{endpoint: 'ipc://0'}, {endpoint: 'ipc://1'}, {endpoint: 'ipc://2'}, {endpoint: 'ipc://3'}]\n"
#define FOUR_ENDPOINTS "--endpoint ipc://0 --endpoint ipc://1 --endpoint ipc://2 --endpoint ipc://3"

TestSuite(delivery, .timeout = SUITE_TIMEOUT_S);

static void deliver(enum trk_backend_kind backend, const char *yaml, const char *replay_options)
{
    struct daemon daemon = start_daemon("d", backend, yaml);
    struct program tail = start_tail("--endpoint ipc://out --until stream-end --csv got --tables events");
    RUN(0, "trackctl replay s/raw.bin %s", replay_options);
    stop_daemon(&daemon);
    expect_exit(&tail, 0);
    assert_same_rows("got/events.csv", "expected/events.csv");
}

static void prepare_pixel_sample(void)
{
    simulate_sample("s", 70);
    RUN(0, "trackctl reco s/raw.bin --backend cpu --csv expected --tables events");
}

TestOnBothBackends(delivery, results_do_not_depend_on_batches_or_streams)
{
    prepare_pixel_sample();
    deliver(backend, ONE_INPUT ONE_OUTPUT "streams: 1\nbatch: {events: 1, pool: 1}\n", "--endpoint ipc://in");
    deliver(backend, FOUR_INPUTS ONE_OUTPUT "streams: 4\nbatch: {events: 64, timeout_us: 60000000}\n",
            FOUR_ENDPOINTS);
}

TestOnBothBackends(delivery, results_do_not_depend_on_sources_or_parts)
{
    prepare_pixel_sample();
    deliver(backend, FOUR_INPUTS ONE_OUTPUT "building: {sources: [3, 2, 1, 0], timeout_ms: 100000}\n",
            FOUR_ENDPOINTS " --sources 4 --part-size 512");
    deliver(backend, FOUR_INPUTS ONE_OUTPUT "building: {sources: [0, 1, 2, 3], timeout_ms: 100000}\n",
            FOUR_ENDPOINTS " --sources 4 --pack 8");
}

TestOnBothBackends(delivery, tpc_frames_pass_whole_and_in_parts)
{
    RUN(0, "trackctl simulate --pipeline tpc --events 3 --orbits 1 --occupancy 0.002 --no-truth --out s");
    RUN(0, "trackctl reco s/raw.bin --backend cpu --csv expected --tables events");
    const char *yaml =
        "pipeline: tpc\nstreams: 1\nbatch: {size: 8MiB}\nbuilding: {timeout_ms: 100000}\n" ONE_INPUT
            ONE_OUTPUT;
    deliver(backend, yaml, "--endpoint ipc://in");
    deliver(backend, yaml, "--endpoint ipc://in --part-size 16KiB");
}

TestOnBothBackends(delivery, the_minimal_configuration_loses_nothing_over_tcp)
{
    char yaml[256];
    unsigned in = free_port();
    unsigned out = free_port();
    simulate_sample("s", 3);
    scratch_write("d.yaml", yaml,
                  (size_t)snprintf(yaml, sizeof yaml,
                                   "inputs:\n  - endpoint: tcp://127.0.0.1:%u\noutputs:\n  - endpoint: "
                                   "tcp://127.0.0.1:%u\nbackend: %s\n",
                                   in, out, trk_backend_names[backend]));
    struct program tail =
        start_program("trackctl tail --endpoint tcp://127.0.0.1:%u --events 200 --json --report report", out);
    struct daemon daemon = launch_daemon("d", "trackd");
    await_log(&tail, "connected to");
    for (int pass = 0; pass < 2; pass++)
        RUN(0, "trackctl replay s/raw.bin --endpoint tcp://127.0.0.1:%u --events 100", in);
    expect_exit(&tail, 0);
    cr_assert_eq(count_of(output_of(&tail), "\"status\":\"ok\""), 200);
    cr_assert_eq(count_of(output_of(&tail), "\"event\":100,"), 2, "numbers keep rising as the file loops");
    const char *report = scratch_text("report");
    cr_assert(json_number(report, "events") == 200 && json_number(report, "lost") == 0);
    cr_assert(json_number(report, "latency_p50_ms") > 0 &&
              json_number(report, "latency_p99_ms") <= json_number(report, "latency_max_ms"));
    stop_daemon(&daemon);
}

Test(delivery, replay_waits_for_a_late_daemon_and_keeps_to_its_schedule)
{
    simulate_sample("s", 1);
    struct program replay =
        start_program("trackctl replay s/raw.bin --endpoint ipc://in --events 20 --rate 1000");
    await_log(&replay, "waiting for the daemon");
    struct daemon daemon =
        start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT "outputs: [{endpoint: 'ipc://out', socket: push}]\n");
    struct sink sink;
    open_sink(&sink, ZMQ_PULL, "out");
    uint64_t start_ns = 0;
    for (int i = 0; i < 20; i++) {
        receive(&sink, TRK_TYPE_RESULTS);
        uint64_t implied_start_ns =
            sink.event.record.timestamp_ns - (sink.event.record.number - 1) * TRK_NS_PER_MS;
        start_ns = i == 0 ? implied_start_ns : start_ns;
        cr_assert_eq(implied_start_ns, start_ns, "an event is stamped with the time that it was due");
    }
    close_sink(&sink);
    expect_exit(&replay, 0);
    stop_daemon(&daemon);
}

Test(delivery, a_late_tail_says_what_it_has_missed)
{
    simulate_sample("s", 3);
    struct daemon daemon = start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT);
    struct program early = start_tail("--endpoint ipc://out --events 3 --quiet");
    RUN(0, "trackctl replay s/raw.bin --endpoint ipc://in");
    expect_exit(&early, 0);
    cr_assert_eq(count_of(log_of(&early), "joined late"), 0);
    struct program late = start_tail("--endpoint ipc://out --until stream-end");
    stop_daemon(&daemon);
    expect_exit(&late, 0);
    cr_assert_eq(count_of(log_of(&late), "joined late: node 0 had already published 3 results"), 1);
}

Test(delivery, tail_tells_a_crash_from_a_clean_restart)
{
    struct daemon daemon = start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT);
    struct program tail = start_tail("--endpoint ipc://out --report report");
    kill_program(&daemon.program);
    daemon = launch_daemon("d", "trackd");
    await_log(&tail, "has restarted without ending its stream");
    stop_daemon(&daemon);
    await_log(&tail, "node 0 has stopped");
    daemon = launch_daemon("d", "trackd");
    struct source source = open_source(ZMQ_XPUB, "in", 0);
    source.header.run = 5;
    send_boundary(&source, TRK_BOUNDARY_RUN_BEGIN, 0);
    await_log(&tail, "node 0 is in run 5");
    send_signal(&tail, SIGINT);
    expect_exit(&tail, 2);
    cr_assert_eq(json_number(scratch_text("report"), "crashes"), 1);
    stop_daemon(&daemon);
}

Test(delivery, each_reader_of_a_push_output_learns_of_the_stop)
{
    struct daemon daemon = start_daemon(
        "d", TRK_BACKEND_CPU, ONE_INPUT "outputs: [{endpoint: 'ipc://out', socket: push, hits: true}]\n");
    struct program first = start_tail("--endpoint ipc://out --pull --until stream-end");
    struct program second = start_tail("--endpoint ipc://out --pull --until stream-end");
    await_log(&daemon.program, "several readers");
    stop_daemon(&daemon);
    expect_exit(&first, 0);
    expect_exit(&second, 0);
}

Test(delivery, replay_gives_up_by_naming_the_endpoint)
{
    simulate_sample("s", 1);
    struct program replay = RUN(1, "trackctl replay s/raw.bin --endpoint ipc://nobody --timeout 0.05");
    await_log(&replay, "no daemon takes slot 0 at ipc://nobody");
    replay = RUN(1, "trackctl replay s/raw.bin --endpoint tcp://127.0.0.1:99999");
    await_log(&replay, "not a number from 1 to 65535");
    replay = RUN(64, "trackctl replay s/raw.bin --endpoint ipc://one --sources 2");
    await_log(&replay, "needs 2 endpoints");
    struct program tail = RUN(1, "trackctl tail --endpoint ipc://nobody --timeout 0.05");
    await_log(&tail, "nothing has come from ipc://nobody");
}

/* With no event behind it, only the timer can close the batch. */
Test(delivery, a_plain_pub_source_and_a_lone_event)
{
    struct daemon daemon =
        start_daemon("d", TRK_BACKEND_CPU,
                     ONE_INPUT ONE_OUTPUT "node_id: 17\nbusy_poll: true\nstreams: 1\nbatch: {events: 64}\n");
    struct sink sink;
    open_sink(&sink, ZMQ_SUB, "out");
    struct source source = open_source(ZMQ_PUB, "in", 0);
    AWAIT((send_boundary(&source, TRK_BOUNDARY_HEARTBEAT, 0), status_number(&daemon, "messages") > 0));
    send_event(&source, UINT64_MAX);
    receive(&sink, TRK_TYPE_RESULTS);
    cr_assert(sink.event.record.number == UINT64_MAX && sink.result.status == TRK_STATUS_OK);
    cr_assert(sink.header.source_id == 17 && sink.header.sequence == 0 &&
              sink.header.pipeline == TRK_PIPELINE_PIXEL);
    stop_daemon(&daemon);
}

Test(delivery, groups_share_and_other_outputs_get_all_or_a_sample)
{
    simulate_sample("s", 2);
    struct daemon daemon = start_daemon(
        "d", TRK_BACKEND_CPU,
        ONE_INPUT
        "outputs:\n"
        "  - {endpoint: 'ipc://a', group: g}\n  - {endpoint: 'ipc://b', group: g}\n"
        "  - {endpoint: 'ipc://all', hits: true, errors: true}\n  - {endpoint: 'ipc://few', prescale: 10}\n");
    struct program both = start_tail("--endpoint ipc://a --endpoint ipc://b --until stream-end --json");
    struct program half = start_tail("--endpoint ipc://a --until stream-end --json");
    struct program all = start_tail("--endpoint ipc://all --until stream-end --json");
    struct program few = start_tail("--endpoint ipc://few --until stream-end --json");
    RUN(0, "trackctl replay s/raw.bin --endpoint ipc://in --events 40");
    stop_daemon(&daemon);
    const struct {
        struct program *tail;
        size_t lines;
    } expected[] = {{&both, 40}, {&half, 20}, {&all, 120}, {&few, 4}};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        expect_exit(expected[i].tail, 0);
        cr_assert_eq(count_of(output_of(expected[i].tail), "\n"), expected[i].lines);
    }
    cr_assert_eq(count_of(output_of(&all), "\"product\":\"hits\""), 40);
}
