/* Runs, sections and their books. */
#include <string.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

#define PATIENT "runs: {section_timeout_ms: 1000000}\n"

static struct daemon node;
static struct source source;
static struct sink sink;

TestSuite(runs, .timeout = SUITE_TIMEOUT_S);

static void start_run(const char *yaml, uint32_t run)
{
    node = start_daemon("d", TRK_BACKEND_CPU, yaml);
    open_sink(&sink, ZMQ_SUB, "out");
    source = open_source(ZMQ_XPUB, "in", 0);
    source.header.run = run;
    source.header.lumi_section = 1;
    send_boundary(&source, TRK_BOUNDARY_RUN_BEGIN, 0);
}

static void expect_summary(uint32_t run, uint32_t section, enum trk_closing closed_by, uint64_t events)
{
    receive(&sink, TRK_TYPE_SUMMARY);
    cr_assert(sink.header.run == run && sink.header.lumi_section == section, "run %u section %u",
              sink.header.run, sink.header.lumi_section);
    cr_assert_eq(sink.summary.record.closed_by, closed_by);
    cr_assert(sink.summary.books.passed[TRK_LEVEL_EVENTS] == events &&
              sink.summary.record.output_sent == events);
}

TestOnBothBackends(runs, each_section_ends_with_a_summary_and_a_log_line)
{
    simulate_sample("s", 2);
    node = start_daemon("d", backend,
                        "inputs: [{endpoint: 'ipc://a'}, {endpoint: 'ipc://b'}]\n" ONE_OUTPUT PATIENT);
    for (int pass = 0; pass < 2; pass++) { /* a run number may be used again */
        struct program tail = start_tail("--endpoint ipc://out --until run-end --quiet --summaries");
        RUN(0,
            "trackctl replay s/raw.bin --endpoint ipc://a --endpoint ipc://b --events 25 --run 9 "
            "--section-events 10 %s",
            pass == 0 ? "--slots 3" : "--pack 4");
        expect_exit(&tail, 0);
        cr_assert_eq(
            count_of(output_of(&tail),
                     "\"closed_by\":\"count\",\"supplement\":false,\"balanced\":true,\"output_sent\":10,"),
            2, "%s", output_of(&tail));
        cr_assert_eq(count_of(output_of(&tail), "\"output_sent\":5,"), 1);
        await_log(&tail, "run 9 has ended");
    }
    await_log(&node.program, "run 9 section 3 closed by count: messages 5 = 5 passed; fragments 5 = 5 "
                             "passed; events 5 = 5 passed");
    stop_daemon(&node);
}

Test(runs, an_end_marker_that_overtakes_its_data_waits_for_the_count)
{
    start_run("inputs: [{endpoint: 'ipc://in'}, {endpoint: 'ipc://slow'}]\n" ONE_OUTPUT PATIENT, 5);
    struct source slow = open_source(ZMQ_XPUB, "slow", 0);
    slow.header = source.header;
    send_event(&slow, 1);
    send_event(&source, 2);
    send_boundary(&source, TRK_BOUNDARY_SECTION_END, 3);
    await_status(&node, "announced_fragments", 3);
    await_status(&node, "events_passed", 2);
    send_event(&slow, 3);
    expect_summary(5, 1, TRK_CLOSED_BY_COUNT, 3);
    stop_daemon(&node);
}

Test(runs, a_section_that_lacks_data_closes_by_deadline_and_latecomers_make_a_supplement)
{
    start_run(ONE_INPUT ONE_OUTPUT "runs: {section_timeout_ms: 50}\n", 5);
    send_event(&source, 1);
    source.header.sequence += 2;
    send_boundary(&source, TRK_BOUNDARY_SECTION_END, 3);
    expect_summary(5, 1, TRK_CLOSED_BY_DEADLINE, 1);
    cr_assert(sink.summary.record.announced_fragments == 3 && sink.summary.record.upstream_lost == 2);
    send_event(&source, 2);
    expect_summary(5, 1, TRK_CLOSED_BY_DEADLINE, 1);
    cr_assert_eq(sink.summary.record.flags, TRK_SUMMARY_SUPPLEMENT);
    stop_daemon(&node);
}

Test(runs, late_joiners_learn_the_run)
{
    node = start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT PATIENT);
    source = open_source(ZMQ_XPUB, "in", 0);
    source.header.run = 77;
    source.header.lumi_section = 40;
    source.header.sequence = 123456;
    send_event(&source, 1);
    await_status(&node, "events_passed", 1);
    cr_assert(status_number(&node, "run") == 77 && status_number(&node, "upstream_lost") == 0);
    struct program tail = start_tail("--endpoint ipc://out --events 1");
    await_log(&tail, "node 0 is in run 77, section 40");
    send_event(&source, 2);
    expect_exit(&tail, 0);
    cr_assert(strstr(output_of(&tail), "run 77 section 40 event 2:"));
    stop_daemon(&node);
}

Test(runs, a_newer_run_aborts_the_old_whose_leftovers_are_set_aside)
{
    start_run(ONE_INPUT ONE_OUTPUT "runs: {section_timeout_ms: 50}\n", 5);
    send_event(&source, 1);
    source.header.run = 6;
    send_boundary(&source, TRK_BOUNDARY_RUN_BEGIN, 0);
    send_event(&source, 1);
    expect_summary(5, 1, TRK_CLOSED_BY_DEADLINE, 1);
    receive_boundary(&sink, TRK_BOUNDARY_RUN_END);
    cr_assert(sink.header.run == 5 && sink.boundary.flags == TRK_BOUNDARY_ABORTED);

    source.header.run = 5;
    send_event(&source, 2);
    send_boundary(&source, TRK_BOUNDARY_RUN_END, 2);
    source.header.run = 6;
    send_event(&source, 2);
    send_boundary(&source, TRK_BOUNDARY_RUN_END, 2);
    expect_summary(6, 1, TRK_CLOSED_BY_COUNT, 2);
    cr_assert_eq(sink.summary.books.dropped_for[TRK_DROP_STALE], 1);
    await_status(&node, "stale_boundaries", 1);
    await_status(&node, "saved_messages", 1);
    stop_daemon(&node);
}

Test(runs, a_run_whose_source_crashed_is_aborted_on_timeout)
{
    start_run(ONE_INPUT ONE_OUTPUT "runs: {run_timeout_ms: 100}\n", 5);
    send_event(&source, 1);
    receive_boundary(&sink, TRK_BOUNDARY_RUN_END);
    cr_assert(sink.header.run == 5 && sink.boundary.flags == TRK_BOUNDARY_ABORTED);
    await_log(&node.program, "run 5 is closed as aborted");
    send_event(&source, 2); /* it had only paused */
    await_status(&node, "events_passed", 2);
    stop_daemon(&node);
}

Test(runs, upstream_gaps_and_restarts_are_told_from_our_drops)
{
    start_run(ONE_INPUT ONE_OUTPUT PATIENT, 5);
    send_event(&source, 1);
    source.header.sequence += 4;
    send_event(&source, 6);
    source.header.incarnation++;
    source.header.sequence = 0;
    send_event(&source, 7);
    send_boundary(&source, TRK_BOUNDARY_RUN_END, 1);
    expect_summary(5, 1, TRK_CLOSED_BY_COUNT, 3);
    cr_assert(sink.summary.record.upstream_lost == 4 && sink.summary.record.upstream_restarts == 1);
    cr_assert_eq(sink.summary.books.dropped[TRK_LEVEL_MESSAGES], 0);
    stop_daemon(&node);
}

static struct program tail_of_mock(const char *name)
{
    struct program tail = start_program("trackctl tail --endpoint ipc://%s --until stream-end", name);
    source = open_source(ZMQ_XPUB, name, 0);
    send_boundary(&source, TRK_BOUNDARY_HEARTBEAT, 0);
    return tail;
}

Test(runs, tail_fails_on_books_that_do_not_balance_and_reports_gaps)
{
    struct program tail = tail_of_mock("crooked");
    uint8_t room[TRK_NOTICE_BYTES];
    struct trk_writer writer = {room, sizeof room, 0};
    trk_write_header(&writer, &(struct trk_header){.type = TRK_TYPE_SUMMARY});
    trk_write_full_summary(&writer,
                           &(struct trk_full_summary){.books = {.in = {5, 5, 5}, .passed = {5, 5, 4}}});
    trk_finish_message(&writer);
    send_bytes(&source, room, writer.size);
    send_boundary(&source, TRK_BOUNDARY_STREAM_END, 0);
    expect_exit(&tail, 1);
    await_log(&tail, "the books do not balance");

    tail = tail_of_mock("lossy");
    source.header.sequence = 3;
    send_boundary(&source, TRK_BOUNDARY_STREAM_END, 0);
    expect_exit(&tail, 2);
    await_log(&tail, "gap: 3 results");
}
