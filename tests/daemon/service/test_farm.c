/* Several daemons share the load. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

#define SOURCES                                                                                              \
    "--sources 4 --slots 4 --endpoint ipc://s0 --endpoint ipc://s1 --endpoint ipc://s2 --endpoint ipc://s3"
#define OUTPUTS "--endpoint ipc://out0 --endpoint ipc://out1 --endpoint ipc://out2 --endpoint ipc://out3"

enum {
    NODES = 4,
    EVENTS = 240,
    SECTION_EVENTS = 40,
    SECTIONS = EVENTS / SECTION_EVENTS,
};

static const char *const names[NODES] = {"d0", "d1", "d2", "d3"};
static struct daemon daemons[NODES];

TestSuite(farm, .timeout = SUITE_TIMEOUT_S);

/* `last_node_extra` is more configuration for the last node's output. */
static void start_farm(enum trk_backend_kind backend, const char *last_node_extra)
{
    simulate_sample("s", 4);
    for (int node = 0; node < NODES; node++) {
        char yaml[512];
        snprintf(yaml, sizeof yaml,
                 "node_id: %d\nslots: [%d]\nstreams: 1\nbatch: {events: 4, pool: 2}\nruns: "
                 "{section_timeout_ms: 1000000}\n"
                 "building: {sources: [0, 1, 2, 3], timeout_ms: 1000000}\n"
                 "inputs: [{endpoint: 'ipc://s0'}, {endpoint: 'ipc://s1'}, {endpoint: 'ipc://s2'}, "
                 "{endpoint: 'ipc://s3'}]\n"
                 "outputs: [{endpoint: 'ipc://out%d'}%s]\n",
                 node, node, node, node == NODES - 1 ? last_node_extra : "");
        configure_daemon(names[node], backend, yaml);
        daemons[node] = launch_daemon(names[node], "trackd");
    }
}

/* Counts the complete results of each event in the rows of events.csv. */
static void count_results(unsigned counts[EVENTS + 1])
{
    for (const char *row = strchr(scratch_text("got/events.csv"), '\n'); row && row[1];
         row = strchr(row + 1, '\n')) {
        unsigned long number = strtoul(row + 1, NULL, 10);
        cr_assert(number >= 1 && number <= EVENTS && memmem(row, strcspn(row + 1, "\n"), ",ok,,0,", 7),
                  "%.80s", row);
        counts[number]++;
    }
}

static void assert_each_came_once(void)
{
    unsigned counts[EVENTS + 1] = {0};
    count_results(counts);
    for (int number = 1; number <= EVENTS; number++)
        cr_assert_eq(counts[number], 1, "event %d came %u times", number, counts[number]);
}

TestOnBothBackends(farm, four_nodes_and_four_sources_give_every_event_once)
{
    start_farm(backend, "");
    struct program tail = start_tail(OUTPUTS " --until run-end --csv got --tables events");
    RUN(0, "trackctl replay s/raw.bin " SOURCES " --events %d --run 3 --section-events %d", EVENTS,
        SECTION_EVENTS);
    expect_exit(&tail, 0);
    assert_each_came_once();
    cr_assert_eq(
        count_of(log_of(&tail),
                 "closed by count: messages 40 = 40 passed; fragments 40 = 40 passed; events 10 = 10 passed"),
        (size_t)NODES * SECTIONS);
    for (int node = 0; node < NODES; node++)
        stop_daemon(&daemons[node]);
}

static unsigned announced(const char *counts, int section, int slot)
{
    char line[64];
    snprintf(line, sizeof line, "run 3 section %d source 0 slot %d: ", section, slot);
    const char *found = strstr(counts, line);
    return found ? (unsigned)strtoul(found + strlen(line), NULL, 10) : 0;
}

/* An output that nobody reads holds the victim still, a few events into the run. */
Test(farm, the_sources_counts_name_what_a_killed_node_lost)
{
    start_farm(TRK_BACKEND_CPU, ", {endpoint: 'ipc://unread', socket: push}");
    struct program tail = start_tail(OUTPUTS " --csv got --tables events");
    struct program replay = start_program("trackctl replay s/raw.bin " SOURCES
                                          " --events %d --rate 400 --run 3 --section-events %d",
                                          EVENTS, SECTION_EVENTS);
    await_blocked(&daemons[3]);
    kill_program(&daemons[3].program);
    AWAIT(has_ended(&replay));
    for (int node = 0; node < 3; node++) {
        await_status(&daemons[node], "events_passed", EVENTS / NODES);
        stop_daemon(&daemons[node]);
    }
    AWAIT(count_of(log_of(&tail), "has stopped") == 3);
    send_signal(&tail, SIGINT);
    expect_exit(&tail, 2);
    await_log(&tail, "crashes of a node");

    unsigned counts[EVENTS + 1] = {0};
    unsigned received[SECTIONS + 1][NODES] = {0};
    unsigned missing = 0;
    unsigned named = 0;
    count_results(counts);
    for (int number = 1; number <= EVENTS; number++) {
        cr_assert(counts[number] == 1 || (counts[number] == 0 && number % NODES == 3));
        received[(number - 1) / SECTION_EVENTS + 1][number % NODES] += counts[number];
        missing += counts[number] == 0;
    }
    for (int section = 1; section <= SECTIONS; section++)
        for (int slot = 0; slot < NODES; slot++)
            named += announced(output_of(&replay), section, slot) - received[section][slot];
    cr_assert(named == missing && missing >= EVENTS / NODES - 8, "%u named, %u missing", named, missing);
}

Test(farm, replay_says_when_a_node_has_not_confirmed)
{
    simulate_sample("s", 1);
    daemons[0] = start_daemon(
        "d", TRK_BACKEND_CPU,
        ONE_INPUT "outputs: [{endpoint: 'ipc://unread', socket: push}]\nbatch: {events: 1, pool: 1}\n");
    struct program replay = start_program("trackctl replay s/raw.bin --endpoint ipc://in --events 10");
    await_blocked(&daemons[0]);
    kill_program(&daemons[0].program);
    daemons[0] = start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT);
    expect_exit(&replay, 1);
    await_log(&replay, "the 10 messages of slot 0 at ipc://in");
    stop_daemon(&daemons[0]);
}

Test(farm, nodes_that_pull_share_built_events)
{
    simulate_sample("s", 4);
    for (int node = 0; node < 2; node++) {
        char yaml[256];
        snprintf(yaml, sizeof yaml,
                 "node_id: %d\ninputs: [{endpoint: 'ipc://in', socket: pull}]\n"
                 "outputs: [{endpoint: 'ipc://out', socket: push, bind: false}]\n",
                 node);
        daemons[node] = start_daemon(names[node], TRK_BACKEND_CPU, yaml);
    }
    struct program tail =
        start_tail("--endpoint ipc://out --pull --bind --events 240 --csv got --tables events");
    RUN(0, "trackctl replay s/raw.bin --endpoint ipc://in --push --events %d", EVENTS);
    expect_exit(&tail, 0);
    assert_each_came_once();
    for (int node = 0; node < 2; node++) {
        cr_assert_eq(status_number(&daemons[node], "upstream_lost"), 0);
        stop_daemon(&daemons[node]);
    }
}
