/* Event building through real sockets. */
#include <string.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

#define TWO_INPUTS "inputs: [{endpoint: 'ipc://a'}, {endpoint: 'ipc://b'}]\n"

static struct daemon node;
static struct source first;
static struct source second;
static struct sink sink;

TestSuite(building, .timeout = SUITE_TIMEOUT_S);

static void start(const char *yaml)
{
    node = start_daemon("d", TRK_BACKEND_CPU, yaml);
    first = open_source(ZMQ_XPUB, "a", 10);
    second = open_source(ZMQ_XPUB, "b", 20);
}

static void expect_incomplete(uint64_t number, uint32_t missing_source)
{
    struct trk_section section;
    uint32_t named = 0;
    receive(&sink, TRK_TYPE_RESULTS);
    cr_assert(sink.event.record.number == number && sink.event.record.flags == TRK_EVENT_INCOMPLETE);
    cr_assert(trk_find_section(sink.event.body, TRK_SECTION_MISSING_SOURCES, &section) &&
              section.record_count == 1);
    trk_section_read(&section, 0, &named, sizeof named);
    cr_assert(named == missing_source && sink.result.status == TRK_STATUS_OK);
}

Test(building, numbers_that_are_off_by_one_do_not_match)
{
    start(TWO_INPUTS ONE_OUTPUT "streams: 1\nbuilding: {sources: [10, 20], timeout_ms: 50}\n");
    open_sink(&sink, ZMQ_SUB, "out");
    send_event(&first, 7);
    await_status(&node, "events_in", 1);
    send_event(&second, 8);
    expect_incomplete(7, 20);
    expect_incomplete(8, 10);
    send_event(&second, 7);
    await_status(&node, "late", 1);
    await_status(&node, "incomplete_events", 2);
    await_status(&node, "events_in", 2);
    stop_daemon(&node);
}

Test(building, duplicates_and_strangers_are_counted_and_a_stop_flushes)
{
    start(TWO_INPUTS ONE_OUTPUT "building: {sources: [10, 20], timeout_ms: 1000000}\n");
    open_sink(&sink, ZMQ_SUB, "out");
    send_event(&first, 1);
    send_event(&first, 1);
    send_event(&first, 2);
    await_status(&node, "fragments_passed", 2);
    send_event(&second, 2);
    receive(&sink, TRK_TYPE_RESULTS);
    cr_assert(sink.event.record.number == 2 && sink.event.record.flags == 0);
    send_event(&second, 2);
    second.header.source_id = 30;
    send_event(&second, 1);
    await_status(&node, "duplicate", 2);
    await_status(&node, "unknown_source", 1);
    stop_daemon(&node);
    expect_incomplete(1, 20);
}

Test(building, a_stranger_has_no_say_in_runs_and_sections)
{
    start(TWO_INPUTS ONE_OUTPUT "building: {sources: [10, 20]}\nruns: {section_timeout_ms: 1000000}\n");
    open_sink(&sink, ZMQ_SUB, "out");
    first.header.run = second.header.run = 5;
    first.header.lumi_section = second.header.lumi_section = 1;
    send_event(&first, 1);
    struct source stranger = first;
    stranger.header.source_id = 30;
    send_event(&stranger, 1);
    stranger.header.run = 77;
    send_boundary(&stranger, TRK_BOUNDARY_RUN_BEGIN, 0);
    send_boundary(&first, TRK_BOUNDARY_SECTION_END, 1);
    send_event(&second, 1);
    send_boundary(&second, TRK_BOUNDARY_SECTION_END, 1);
    receive(&sink, TRK_TYPE_SUMMARY);
    cr_assert(sink.header.run == 5 && sink.summary.record.closed_by == TRK_CLOSED_BY_COUNT);
    cr_assert_eq(sink.summary.books.dropped_for[TRK_DROP_UNKNOWN_SOURCE], 1);
    cr_assert_eq(status_number(&node, "run"), 5);
    stop_daemon(&node);
}

/* Nobody reads the output at first, so the daemon blocks with the second source's last fragments unread. */
Test(building, the_timeout_pauses_while_the_daemon_is_blocked)
{
    start(TWO_INPUTS "outputs: [{endpoint: 'ipc://out', socket: push}]\nbatch: {events: 1, pool: 1}\n"
                     "building: {sources: [10, 20], timeout_ms: 1500}\n");
    send_events(&first, 1, 80);
    send_events(&second, 1, 80);
    await_blocked(&node);
    AWAIT(json_number(status_of(&node), "blocked_s") > 2);
    cr_assert_gt(status_number(&node, "building_events"), 0);
    open_sink(&sink, ZMQ_PULL, "out");
    for (int i = 0; i < 80; i++) {
        receive(&sink, TRK_TYPE_RESULTS);
        cr_assert_eq(sink.event.record.flags, 0);
    }
    close_sink(&sink);
    stop_daemon(&node);
}

Test(building, a_source_that_runs_ahead_waits_within_its_memory)
{
    start(TWO_INPUTS ONE_OUTPUT
          "building: {sources: [10, 20], timeout_ms: 1000000, memory_per_source: 100KiB}\n");
    for (uint64_t number = 1; number <= 100; number++)
        send_sized_event(&first, number, 10240);
    await_status(&node, "fragments_in", 11);
    await_status(&node, "building_events", 10);
    cr_assert_lt(status_number(&node, "building_bytes"), 110 * 1024);
    send_events(&second, 1, 100);
    await_status(&node, "events_passed", 100);
    AWAIT(status_number(&node, "building_bytes") == 0);
    cr_assert_eq(status_number(&node, "incomplete_events"), 0);
    stop_daemon(&node);
}

Test(building, an_event_whose_parts_overfill_the_memory_names_the_key)
{
    start(TWO_INPUTS ONE_OUTPUT "building: {timeout_ms: 1000, memory_per_source: 20KiB}\n");
    for (uint16_t part = 0; part < 3; part++) {
        struct trk_bytes message = make_event(&first, (struct trk_event_record){1, 0, part, 3, 0}, 10240);
        send_bytes(&first, message.data, message.size);
    }
    await_log(&node.program, "2 of its 3 parts fill building.memory_per_source");
    await_status(&node, "incomplete_events", 1);
    await_status(&node, "late", 1);
    stop_daemon(&node);
}

Test(building, a_dead_source_shows_its_age_and_costs_no_event)
{
    start(TWO_INPUTS ONE_OUTPUT "building: {sources: [20, 10], timeout_ms: 100, memory_per_source: 16KiB}\n");
    send_events(&first, 1, 500);
    await_status(&node, "events_passed", 500);
    await_status(&node, "incomplete_events", 500);
    const char *dead = strstr(status_of(&node), "{\"id\":20,");
    cr_assert(dead && json_number(dead, "messages") == 0 && json_number(dead, "age_s") >= 0.1);
    stop_daemon(&node);
}
