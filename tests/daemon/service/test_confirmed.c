/* With confirmed delivery every event comes out once, whoever dies. */
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "trackd/client.h"

#define CONFIRMED "delivery: confirmed\n"
#define SAVING "--confirmed --tables events --csv"

enum {
    EVENTS = 60
};

TestSuite(confirmed, .timeout = SUITE_TIMEOUT_S);

static void count_rows(const char *name, unsigned counts[EVENTS + 1])
{
    for (const char *row = strchr(scratch_text(name), '\n'); row && row[1]; row = strchr(row + 1, '\n')) {
        unsigned long number = strtoul(row + 1, NULL, 10);
        cr_assert(number >= 1 && number <= EVENTS && memmem(row, strcspn(row + 1, "\n"), ",ok,,0,", 7),
                  "%.80s", row);
        counts[number]++;
    }
}

static void assert_each_came_once(const char *name, const char *second_name)
{
    unsigned counts[EVENTS + 1] = {0};
    count_rows(name, counts);
    if (second_name)
        count_rows(second_name, counts);
    for (int number = 1; number <= EVENTS; number++)
        cr_assert_eq(counts[number], 1, "event %d came %u times", number, counts[number]);
}

/* The reader is stopped, so the node dies with results that it has sent and that are not confirmed. */
static void survive_a_death(enum trk_backend_kind backend, const char *yaml, const char *tail_options,
                            const char *replay_options)
{
    simulate_sample("s", 3);
    struct daemon daemon = start_daemon("d", backend, yaml);
    struct program tail = start_tail(text_of("%s --until stream-end " SAVING " got", tail_options));
    send_signal(&tail, SIGSTOP);
    struct program replay =
        start_program("trackctl replay s/raw.bin --confirmed --events %d --run 2 --section-events 25 %s",
                      EVENTS, replay_options);
    AWAIT(status_number(&daemon, "events_passed") >= 5);
    kill_program(&daemon.program);
    send_signal(&tail, SIGCONT);
    daemon = launch_daemon("d", "trackd");
    expect_exit(&replay, 0);
    await_log(&replay, "had to be sent again");
    stop_daemon(&daemon);
    expect_exit(&tail, 0);
    assert_each_came_once("got/events.csv", NULL);
}

Test(confirmed, a_killed_node_loses_no_built_event)
{
    survive_a_death(TRK_BACKEND_CPU, CONFIRMED ONE_INPUT ONE_OUTPUT, "--endpoint ipc://out",
                    "--endpoint ipc://in --pack 4");
}

Test(confirmed, a_killed_node_that_pulls_and_pushes_loses_nothing)
{
    survive_a_death(
        TRK_BACKEND_CPU,
        CONFIRMED
        "inputs: [{endpoint: 'ipc://in', socket: pull}]\noutputs: [{endpoint: 'ipc://out', socket: push}]\n",
        "--endpoint ipc://out --pull", "--endpoint ipc://in --push");
}

TestOnBothBackends(confirmed, a_killed_node_loses_no_fragment_in_shared_memory)
{
    const char *in = endpoint_of("shm", "in");
    const char *out = endpoint_of("shm", "out");
    survive_a_death(backend,
                    text_of(CONFIRMED
                            "inputs: [{endpoint: '%s0'}, {endpoint: '%s1'}]\noutputs: [{endpoint: '%s'}]\n"
                            "building: {sources: [0, 1], timeout_ms: 100000}\n",
                            in, in, out),
                    text_of("--endpoint %s", out),
                    text_of("--sources 2 --endpoint %s0 --endpoint %s1 --memory 256KiB", in, in));
}

static void replace_a_frozen_node(const char *scheme)
{
    simulate_sample("s", 1);
    const char *in = endpoint_of(scheme, "in");
    struct daemon frozen = start_daemon(
        "a", TRK_BACKEND_CPU,
        text_of(CONFIRMED "inputs: [{endpoint: '%s'}]\noutputs: [{endpoint: 'ipc://unread'}]\n", in));
    /* More than the frozen node's queues or the source's memory hold. */
    struct program replay =
        start_program("trackctl replay s/raw.bin --confirmed --endpoint %s --events 400 --memory 256KiB", in);
    AWAIT(status_number(&frozen, "events_passed") > 0);
    send_signal(&frozen.program, SIGSTOP);
    struct daemon spare =
        start_daemon("b", TRK_BACKEND_CPU, text_of(CONFIRMED "inputs: [{endpoint: '%s'}]\n" ONE_OUTPUT, in));
    struct program tail = start_tail("--endpoint ipc://out --confirmed --events 400 --quiet");
    expect_exit(&replay, 0);
    expect_exit(&tail, 0);
    stop_daemon(&spare);
    kill_program(&frozen.program);
}

Test(confirmed, a_frozen_node_does_not_hold_up_its_successor)
{
    replace_a_frozen_node("ipc");
}

Test(confirmed, a_frozen_node_does_not_hold_its_source_s_memory)
{
    replace_a_frozen_node("shm");
}

Test(confirmed, a_reader_that_restarts_and_remembers_writes_each_event_once)
{
    simulate_sample("s", 2);
    /* A second reader that is absent leaves every event unconfirmed at the source. */
    struct daemon daemon =
        start_daemon("d", TRK_BACKEND_CPU,
                     CONFIRMED ONE_INPUT "outputs: [{endpoint: 'ipc://out'}, {endpoint: 'ipc://unread'}]\n");
    struct program replay =
        start_program("trackctl replay s/raw.bin --confirmed --endpoint ipc://in --events %d", EVENTS);
    RUN(0, "trackctl tail --endpoint ipc://out --events 20 --remember had " SAVING " first");
    kill_program(&daemon.program);
    struct program refused = RUN(1, "trackctl tail --endpoint ipc://out --remember had " SAVING " first");
    await_log(&refused, "each start needs a new folder");
    daemon = start_daemon("d", TRK_BACKEND_CPU, CONFIRMED ONE_INPUT ONE_OUTPUT);
    struct program tail =
        start_tail("--endpoint ipc://out --until stream-end --remember had " SAVING " second");
    expect_exit(&replay, 0);
    stop_daemon(&daemon);
    expect_exit(&tail, 0);
    assert_each_came_once("first/events.csv", "second/events.csv");
}

Test(confirmed, a_drain_without_a_reader_leaves_the_events_to_their_source)
{
    simulate_sample("s", 2);
    struct daemon daemon = start_daemon("d", TRK_BACKEND_CPU, CONFIRMED ONE_INPUT ONE_OUTPUT);
    struct program replay =
        start_program("trackctl replay s/raw.bin --confirmed --endpoint ipc://in --events %d", EVENTS);
    await_status(&daemon, "events_passed", EVENTS);
    stop_daemon(&daemon);
    cr_assert_not(has_ended(&replay));
    daemon = launch_daemon("d", "trackd");
    RUN(0, "trackctl tail --endpoint ipc://out --events %d " SAVING " got", EVENTS);
    expect_exit(&replay, 0);
    assert_each_came_once("got/events.csv", NULL);
    stop_daemon(&daemon);
}

Test(confirmed, a_monitor_need_not_confirm)
{
    simulate_sample("s", 1);
    struct daemon daemon = start_daemon(
        "d", TRK_BACKEND_CPU,
        CONFIRMED ONE_INPUT
        "outputs: [{endpoint: 'ipc://out', hits: true}, {endpoint: 'ipc://watch', confirmed: false}]\n");
    struct program tail = start_tail("--endpoint ipc://out --confirmed --events 5");
    struct program monitor = start_tail("--endpoint ipc://watch --events 5");
    RUN(0, "trackctl replay s/raw.bin --confirmed --endpoint ipc://in --events 5");
    expect_exit(&tail, 0);
    expect_exit(&monitor, 0);
    stop_daemon(&daemon);
}

Test(confirmed, ends_that_disagree_say_so)
{
    simulate_sample("s", 1);
    struct daemon daemon = start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT);
    struct program tail = start_tail("--endpoint ipc://out --confirmed");
    struct program replay = RUN(1, "trackctl replay s/raw.bin --confirmed --endpoint ipc://in --timeout 2");
    await_log(&replay, "needs 'delivery: confirmed'");
    RUN(0, "trackctl replay s/raw.bin --endpoint ipc://in");
    expect_exit(&tail, 1);
    await_log(&tail, "does not use confirmed delivery");
    stop_daemon(&daemon);
    configure_daemon("d", TRK_BACKEND_CPU,
                     CONFIRMED ONE_INPUT "outputs: [{endpoint: 'ipc://out', overload: drop}]\n");
    struct program check = RUN(EX_CONFIG, "trackd --config d.yaml --check");
    await_log(&check, "cannot both drop results and have them confirmed");
}

/* The faulty engine fails on any event that is not empty. */
Test(confirmed, an_event_that_kills_every_node_is_set_aside_alone)
{
    enum {
        DEADLY = 7
    };
    const struct trk_section_header unknown_section = {0xff, 1, 0};
    configure_daemon("d", TRK_BACKEND_CPU, CONFIRMED ONE_INPUT ONE_OUTPUT);
    struct daemon daemon = launch_daemon("d", "faulty_trackd");
    struct program tail = start_tail("--endpoint ipc://out --events 20 " SAVING " got");
    struct trk_publisher *publisher =
        trk_publisher_open(endpoint_of("ipc", "in"), &(struct trk_publisher_options){.link.confirmed = true});
    for (uint64_t number = 1; number <= 20; number++)
        cr_assert(trk_publisher_send(publisher, number,
                                     (struct trk_bytes){(const uint8_t *)&unknown_section,
                                                        number == DEADLY ? sizeof unknown_section : 0}));
    int deaths = 0;
    for (uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS; !has_ended(&tail);
         trk_publisher_wait(publisher, 5)) {
        fail_if_past(deadline_ns, "all results");
        if (has_ended(&daemon.program)) {
            cr_assert_eq(daemon.program.exit_code, EX_SOFTWARE);
            deaths++;
            daemon = launch_daemon("d", "faulty_trackd");
        }
    }
    /* The first reader has left with every result, perhaps before it could confirm the repeats. */
    struct program successor = start_tail("--endpoint ipc://out --confirmed --quiet --until stream-end");
    cr_assert(trk_publisher_finish(publisher), "%s", trk_publisher_error(publisher));
    trk_publisher_close(publisher);
    expect_exit(&tail, 0);
    cr_assert(deaths >= 4 && deaths <= 6, "%d deaths",
              deaths); /* a node may die before its notice has left */
    const char *rows = scratch_text("got/events.csv");
    cr_assert(count_of(rows, ",ok,") == 19 && strstr(rows, "\n7,0,0,set_aside,"), "%s", rows);
    stop_daemon(&daemon);
    expect_exit(&successor, 0);
}
