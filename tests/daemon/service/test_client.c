/* The client library, and what replay, tail and record make of losses, repeats and mistakes. */
#include <string.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "trackd/client.h"

static const struct trk_bytes empty_body;

TestSuite(client, .timeout = SUITE_TIMEOUT_S);

static struct trk_subscriber *subscribe(const char *endpoint)
{
    struct trk_subscriber *subscriber =
        trk_subscriber_open(&endpoint, 1, &(struct trk_subscriber_options){.timeout_s = 90});
    struct trk_message greeting;
    AWAIT(trk_subscriber_receive(subscriber, &greeting, 10));
    return subscriber;
}

Test(client, a_run_goes_through_and_the_reader_s_loop_ends_with_the_drain)
{
    struct daemon daemon = start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT "streams: 1\n");
    struct trk_subscriber *subscriber = subscribe(endpoint_of("ipc", "out"));
    struct trk_publisher *publisher = trk_publisher_open(endpoint_of("ipc", "in"), NULL);
    trk_publisher_begin_run(publisher, 9, 1);
    for (uint64_t number = 1; number <= 6; number++)
        if (trk_publisher_send(publisher, number, empty_body) && number == 4)
            trk_publisher_end_section(publisher);
    cr_assert(trk_publisher_finish(publisher), "%s", trk_publisher_error(publisher));
    trk_publisher_close(publisher);
    send_signal(&daemon.program, SIGTERM);

    struct trk_event event;
    struct trk_header header;
    uint64_t count = 0;
    while (trk_subscriber_next(subscriber, &event, &header))
        cr_assert(event.record.number == ++count && header.run == 9 &&
                  header.lumi_section == (count <= 4 ? 1 : 2));
    cr_assert(count == 6 && trk_subscriber_finish(subscriber), "%s", trk_subscriber_error(subscriber));
    trk_subscriber_close(subscriber);
    expect_exit(&daemon.program, 0);
    cr_assert_eq(count_of(log_of(&daemon.program), "closed by count"), 2);
}

static void expect_failure(struct trk_publisher *publisher, const char *cause)
{
    cr_assert_not(trk_publisher_finish(publisher));
    cr_assert(strstr(trk_publisher_error(publisher), cause), "%s", trk_publisher_error(publisher));
    trk_publisher_close(publisher);
}

Test(client, a_publisher_fails_if_the_daemon_drops_its_data)
{
    struct daemon daemon = start_daemon("d", TRK_BACKEND_CPU, "delivery: confirmed\n" ONE_INPUT ONE_OUTPUT);
    for (int confirmed = 0; confirmed < 2; confirmed++) {
        const struct trk_publisher_options options = {.link.confirmed = confirmed,
                                                      .pipeline = TRK_PIPELINE_TPC};
        struct trk_publisher *publisher = trk_publisher_open(endpoint_of("ipc", "in"), &options);
        cr_assert(trk_publisher_send(publisher, 1, empty_body));
        expect_failure(publisher, "wrong_pipeline");
    }
    stop_daemon(&daemon);
}

Test(client, mistakes_and_limits_are_named)
{
    const char *endpoint = endpoint_of("shm", "in");
    expect_failure(trk_publisher_open("tpc://127.0.0.1:1", NULL), "is neither");
    expect_failure(
        trk_publisher_open(endpoint, &(struct trk_publisher_options){.slots = TRK_MAX_PUBLISHER_SLOTS + 1}),
        "at most 1024 slots");
    expect_failure(
        trk_publisher_open(endpoint, &(struct trk_publisher_options){.link.users = "no-such-user"}),
        "has no user");
    struct trk_publisher *publisher = trk_publisher_open(endpoint, NULL);
    trk_publisher_send(publisher, 1, (struct trk_bytes){(const uint8_t *)"not a section...", 16});
    expect_failure(publisher, "malformed");
    publisher = trk_publisher_open(endpoint, &(struct trk_publisher_options){.memory_bytes = 4096});
    cr_assert_null(trk_publisher_make_frame(publisher, 1 << 20));
    expect_failure(publisher, "no room for a message");
}

/* Waiting for the daemons could never free the memory. */
Test(client, frames_that_the_caller_keeps_do_not_make_it_wait_for_ever)
{
    struct daemon daemon = start_daemon(
        "d", TRK_BACKEND_CPU, text_of("inputs: [{endpoint: '%s'}]\n" ONE_OUTPUT, endpoint_of("shm", "in")));
    struct trk_publisher *publisher = trk_publisher_open(
        endpoint_of("shm", "in"), &(struct trk_publisher_options){.memory_bytes = 1 << 20});
    struct trk_frame *kept = trk_publisher_make_frame(publisher, 600 << 10);
    cr_assert(kept && !trk_publisher_make_frame(publisher, 600 << 10));
    trk_publisher_free_frame(kept);
    expect_failure(publisher, "no room for a message");
    stop_daemon(&daemon);
}

Test(client, tail_fails_when_two_nodes_take_one_slot)
{
    simulate_sample("s", 1);
    struct daemon nodes[] = {
        start_daemon("a", TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT "slots: [0, 1]\n"),
        start_daemon("b", TRK_BACKEND_CPU,
                     ONE_INPUT "outputs: [{endpoint: 'ipc://out2'}]\nnode_id: 1\nslots: [1, 2]\n")};
    struct program tail =
        start_tail("--endpoint ipc://out --endpoint ipc://out2 --until stream-end --report report");
    RUN(0, "trackctl replay s/raw.bin --endpoint ipc://in --slots 3 --events 12");
    stop_daemon(&nodes[0]);
    stop_daemon(&nodes[1]);
    expect_exit(&tail, 2);
    cr_assert_eq(json_number(scratch_text("report"), "repeats"), 4);
}

Test(client, a_mistyped_endpoint_leaves_earlier_files_alone)
{
    scratch_write("kept", "earlier", 7);
    RUN(1, "trackctl record kept --endpoint tpc://127.0.0.1:1");
    RUN(1, "trackctl tail --report kept --endpoint tpc://127.0.0.1:1");
    cr_assert_str_eq(scratch_text("kept"), "earlier");
}

Test(client, record_gives_no_receipt_for_what_it_could_not_save)
{
    simulate_sample("s", 1);
    struct program record = start_program("trackctl record /dev/full --endpoint ipc://in");
    RUN(1, "trackctl replay s/raw.bin --endpoint ipc://in --timeout 1");
    expect_exit(&record, 1);
    await_log(&record, "No space left");
}

Test(client, replay_sends_what_is_sound_of_a_damaged_file_and_fails)
{
    simulate_sample("s", 3);
    const struct trk_bytes raw = scratch_read("s/raw.bin");
    scratch_write("cut.bin", raw.data, raw.size - 100);
    struct daemon daemon = start_daemon("d", TRK_BACKEND_CPU, ONE_INPUT ONE_OUTPUT);
    RUN(1, "trackctl replay cut.bin --endpoint ipc://in");
    await_status(&daemon, "events_passed", 2);
    stop_daemon(&daemon);
}
