/* Bad messages and refused events cost only themselves, and are counted and kept. */
#include <string.h>
#include <sys/resource.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

enum {
    FRAMING_BYTES = 104 /* of a message of one event */
};

static struct daemon node;
static struct source source;
static struct sink sink;

TestSuite(bad_input, .timeout = SUITE_TIMEOUT_S);

static void start(enum trk_backend_kind backend, const char *yaml)
{
    node = start_daemon("d", backend, yaml);
    open_sink(&sink, ZMQ_SUB, "out");
    source = open_source(ZMQ_XPUB, "in", 0);
}

static void expect_result(uint64_t number, enum trk_status status)
{
    receive(&sink, TRK_TYPE_RESULTS);
    cr_assert_eq(sink.event.record.number, number);
    cr_assert_eq(sink.result.status, status);
}

Test(bad_input, is_counted_by_reason_and_skipped)
{
    start(TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT "runs: {section_timeout_ms: 100000}\n");
    send_event(&source, 1);
    expect_result(1, TRK_STATUS_OK);
    for (int i = 0; i < 500; i++)
        send_bytes(&source, "garbage", i % 8);
    struct trk_bytes message =
        make_event(&source, (struct trk_event_record){.number = 2, .part_count = 1}, 64);
    send_bytes(&source, message.data, message.size - 8);
    zmq_send(source.socket, message.data, message.size, ZMQ_SNDMORE);
    send_bytes(&source, message.data, message.size);
    memcpy((uint8_t *)message.data, &(uint32_t){TRK_TYPE_RESULTS}, sizeof(uint32_t));
    send_bytes(&source, message.data, message.size);
    source.header.pipeline = TRK_PIPELINE_TPC;
    send_event(&source, 3);
    source.header.pipeline = TRK_PIPELINE_PIXEL;
    send_event(&source, 4);
    expect_result(4, TRK_STATUS_OK);

    stop_daemon(&node);
    receive(&sink, TRK_TYPE_SUMMARY);
    const struct trk_full_books *books = &sink.summary.books;
    cr_assert(books->in[TRK_LEVEL_MESSAGES] == 506 && books->passed[TRK_LEVEL_EVENTS] == 2);
    cr_assert(books->dropped_for[TRK_DROP_MALFORMED] == 501 &&
              books->dropped_for[TRK_DROP_EXTRA_FRAMES] == 1);
    cr_assert(books->dropped_for[TRK_DROP_WRONG_TYPE] == 1 &&
              books->dropped_for[TRK_DROP_WRONG_PIPELINE] == 1);
    cr_assert_eq(sink.summary.record.upstream_lost, 0, "our own drops are not upstream loss");
    cr_assert_lt(count_of(log_of(&node.program), "dropped a message"), 40, "the log is rate-limited");
}

Test(bad_input, an_oversize_message_is_refused_and_the_socket_recovers)
{
    start(TRK_BACKEND_CPU, "inputs: [{endpoint: 'ipc://in', max_message_size: 4096}]\n" ONE_OUTPUT);
    send_sized_event(&source, 1, 4096 - FRAMING_BYTES);
    expect_result(1, TRK_STATUS_OK);
    send_bytes(&source, make_event(&source, (struct trk_event_record){2, 0, 0, 1, 0}, 4096).data, 4097);
    await_subscriber(&source);
    send_event(&source, 3);
    expect_result(3, TRK_STATUS_OK);
    await_status(&node, "resets", 1);
    await_status(&node, "upstream_lost", 1);
    await_log(&node.program, "max_message_size (4096 bytes)");
    stop_daemon(&node);
}

Test(bad_input, an_oversize_message_on_a_bound_pull_is_not_lost_in_silence)
{
    node = start_daemon("d", TRK_BACKEND_CPU,
                        "inputs: [{endpoint: 'ipc://in', socket: pull, bind: true, max_message_size: 4096}]\n"
                        "runs: {section_timeout_ms: 200}\n" ONE_OUTPUT);
    struct source polite = connect_source(ZMQ_PUSH, "in", 1);
    send_boundary(&polite, TRK_BOUNDARY_STREAM_END, 0);
    await_status(&node, "messages", 1);
    zmq_close(polite.socket);
    await_status(&node, "disconnects", 1);

    source = connect_source(ZMQ_PUSH, "in", 0);
    source.header.run = source.header.lumi_section = 1;
    send_event(&source, 1);
    await_status(&node, "events_passed", 1);
    cr_assert_eq(count_of(log_of(&node.program), "max_message_size"), 0);
    send_sized_event(&source, 2, 8192);
    await_log(&node.program, "over max_message_size (4096 bytes)");
    send_boundary(&source, TRK_BOUNDARY_SECTION_END, 2);
    await_log(&node.program, "warning: run 1 section 1 closed by deadline");
    await_status(&node, "announced_fragments", 2);
    stop_daemon(&node);
}

TestOnBothBackends(bad_input, refused_events_get_a_result_and_are_saved)
{
    start(backend, ONE_INPUT ONE_OUTPUT "streams: 1\nbatch: {size: 1MiB}\n");
    send_sized_event(&source, 1, 1 << 20);
    send_sized_event(&source, 2, (1 << 20) + 8);
    send_contradictory_event(&source, 3);
    send_event(&source, 4);
    expect_result(1, TRK_STATUS_OK);
    expect_result(2, TRK_STATUS_TOO_LARGE);
    expect_result(3, TRK_STATUS_MALFORMED);
    expect_result(4, TRK_STATUS_OK);
    await_status(&node, "saved_messages", 2);
    await_status(&node, "refused_events", 2);
    stop_daemon(&node);
    RUN(0, "trackctl reco %s --backend cpu --csv again", saved_recording(&node, "refused"));
    cr_assert(strstr(scratch_text("again/events.csv"), "\n2,0,0,ok,") &&
              strstr(scratch_text("again/events.csv"), "\n3,0,0,malformed,"));
}

/* A recording's header has 40 bytes, and each of these events 152. */
static void refuse_five_and_save_two(void)
{
    for (uint64_t number = 1; number <= 5; number++) {
        send_contradictory_event(&source, number);
        expect_result(number, TRK_STATUS_MALFORMED);
    }
    await_status(&node, "unsaved_messages", 3);
    await_status(&node, "saved_messages", 2);
    cr_assert_eq(scratch_read(saved_recording(&node, "refused")).size, 40 + 2 * 152);
}

Test(bad_input, saving_keeps_to_the_quota_across_restarts)
{
    const char *yaml = ONE_INPUT ONE_OUTPUT "faults: {quota: 400}\n";
    start(TRK_BACKEND_CPU, yaml);
    refuse_five_and_save_two();
    stop_daemon(&node);
    node = start_daemon("d", TRK_BACKEND_CPU, yaml);
    await_subscriber(&source);
    send_contradictory_event(&source, 6);
    await_status(&node, "unsaved_messages", 1);
    stop_daemon(&node);
}

Test(bad_input, a_full_disk_does_not_stop_the_daemon)
{
    start(TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT);
    cr_assert_eq(prlimit(node.program.pid, RLIMIT_FSIZE, &(struct rlimit){400, 400}, NULL), 0);
    refuse_five_and_save_two();
    send_event(&source, 6);
    expect_result(6, TRK_STATUS_OK);
    stop_daemon(&node);
}
