/* shm:// inputs and outputs, and peers there that die, stall or misbehave. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "trackd/client.h"
#include "trackd/delivery.h"
#include "trackd/pixel.h"

#define SHM(name) endpoint_of("shm", name)

TestSuite(shared_memory, .timeout = SUITE_TIMEOUT_S);

static struct daemon start_with_inputs(enum trk_backend_kind backend, int count, const char *more)
{
    const char *inputs = "";
    for (int i = 0; i < count; i++)
        inputs = text_of("%s{endpoint: '%s%d'},", inputs, SHM("in"), i);
    return start_daemon(
        "d", backend,
        text_of("inputs: [%s]\noutputs: [{endpoint: '%s', overload: block}]\n%s", inputs, SHM("out"), more));
}

static struct program start_saving(void)
{
    return start_tail(text_of("--endpoint %s --until stream-end --csv got --tables events", SHM("out")));
}

static void deliver(enum trk_backend_kind backend, int inputs, const char *yaml, const char *replay_options)
{
    struct daemon daemon = start_with_inputs(backend, inputs, yaml);
    struct program tail = start_saving();
    for (int i = 0; i < inputs; i++)
        replay_options = text_of("%s --endpoint %s%d", replay_options, SHM("in"), i);
    RUN(0, "trackctl replay s/raw.bin %s", replay_options);
    stop_daemon(&daemon);
    expect_exit(&tail, 0);
    assert_same_rows("got/events.csv", "expected/events.csv");
    cr_assert_null(strstr(log_of(&daemon.program), "warning"), "%s", log_of(&daemon.program));
}

static void prepare_sample(unsigned events)
{
    simulate_sample("s", events);
    RUN(0, "trackctl reco s/raw.bin --backend cpu --csv expected --tables events");
}

/* The small memory makes the source use each byte several times. */
TestOnBothBackends(shared_memory, whole_and_built_events_give_the_bytes_of_reco)
{
    prepare_sample(30);
    deliver(backend, 1, "", "--memory 128KiB");
    deliver(backend, 3, "building: {sources: [0, 1, 2], timeout_ms: 100000}\n",
            "--sources 3 --part-size 2KiB --memory 1MiB");
}

TestOnBothBackends(shared_memory, tpc_frames_give_the_bytes_of_reco)
{
    RUN(0, "trackctl simulate --pipeline tpc --events 3 --orbits 1 --occupancy 0.002 --no-truth --out s");
    RUN(0, "trackctl reco s/raw.bin --backend cpu --csv expected --tables events");
    deliver(backend, 1, "pipeline: tpc\nstreams: 1\nbatch: {size: 8MiB}\nbuilding: {timeout_ms: 100000}\n",
            "--part-size 16KiB --memory 8MiB");
}

Test(shared_memory, a_run_closes_by_count_with_fragments_from_memory_and_a_socket)
{
    simulate_sample("s", 2);
    struct daemon daemon =
        start_daemon("d", TRK_BACKEND_CPU,
                     text_of("inputs: [{endpoint: '%s'}, {endpoint: 'ipc://in'}]\n" ONE_OUTPUT
                             "building: {sources: [0, 1], timeout_ms: 100000}\n",
                             SHM("in")));
    struct program tail = start_tail("--endpoint ipc://out --until run-end");
    RUN(0,
        "trackctl replay s/raw.bin --sources 2 --endpoint %s --endpoint ipc://in --events 20 --run 4 "
        "--section-events 10",
        SHM("in"));
    expect_exit(&tail, 0);
    cr_assert_eq(
        count_of(log_of(&tail),
                 "by count: messages 20 = 20 passed; fragments 20 = 20 passed; events 10 = 10 passed"),
        2);
    stop_daemon(&daemon);
}

Test(shared_memory, push_and_pull_may_bind_at_either_end)
{
    prepare_sample(8);
    struct daemon daemon =
        start_daemon("d", TRK_BACKEND_CPU,
                     text_of("inputs: [{endpoint: '%s', socket: pull, bind: true}]\noutputs: [{endpoint: "
                             "'%s', socket: push, bind: false}]\n",
                             SHM("in"), SHM("out")));
    struct program tail =
        start_tail(text_of("--endpoint %s --pull --bind --events 8 --csv got --tables events", SHM("out")));
    RUN(0, "trackctl replay s/raw.bin --push --connect --endpoint %s", SHM("in"));
    expect_exit(&tail, 0);
    assert_same_rows("got/events.csv", "expected/events.csv");
    stop_daemon(&daemon);
}

static size_t mapped_regions(const struct daemon *daemon)
{
    FILE *maps = fopen(text_of("/proc/%d/maps", daemon->program.pid), "re");
    cr_assert_not_null(maps);
    size_t count = 0;
    for (char line[512]; fgets(line, sizeof line, maps);)
        count += strstr(line, " r--s ") && strstr(line, "memfd:trackd");
    fclose(maps);
    return count;
}

TestOnBothBackends(shared_memory, a_source_that_stalls_or_dies_holds_up_nobody_and_leaves_no_memory)
{
    simulate_sample("s", 2);
    struct daemon daemon = start_with_inputs(backend, 2, "");
    struct program tail = start_saving();
    struct program victim = start_program(
        "trackctl replay s/raw.bin --endpoint %s --events 100000 --memory 128KiB --source-id 1", SHM("in1"));
    AWAIT(status_number(&daemon, "events_passed") > 0);
    send_signal(&victim, SIGSTOP);
    RUN(0, "trackctl replay s/raw.bin --endpoint %s --events 10 --first-event 1000000", SHM("in0"));
    AWAIT(count_of(scratch_text("got/events.csv"), "\n100000") == 10);
    AWAIT(mapped_regions(&daemon) == 1);
    kill_program(&victim);
    AWAIT(mapped_regions(&daemon) == 0);
    RUN(0, "trackctl replay s/raw.bin --endpoint %s --events 10 --first-event 2000000 --source-id 1",
        SHM("in1"));
    stop_daemon(&daemon);
    expect_exit(&tail, 0);
    cr_assert_eq(count_of(scratch_text("got/events.csv"), "\n200000"), 10);
}

/* Sends events of random FED data, and goes on changing their lengths and contents afterwards. */
static void send_changing_events(struct trk_publisher *publisher, unsigned *seed)
{
    enum {
        FRAMES = 8,
        WORDS = 64,
        CHANGES = 20000
    };
    struct trk_frame *frames[FRAMES];
    uint32_t words[WORDS];
    const size_t bytes = trk_section_bytes(sizeof(struct trk_event_record), 1) +
                         trk_section_bytes(sizeof(struct trk_fed_record), 1) +
                         trk_section_bytes(sizeof words, 1);
    for (int i = 0; i < FRAMES; i++) {
        for (int word = 0; word < WORDS; word++)
            words[word] = (uint32_t)rand_r(seed);
        frames[i] = trk_publisher_make_frame(publisher, bytes);
        cr_assert_not_null(frames[i], "%s", trk_publisher_error(publisher));
        struct trk_writer writer = {trk_publisher_payload(publisher, frames[i]), bytes, 0};
        trk_write_event(&writer, &(struct trk_event_record){.number = 1000, .part_count = 1},
                        (struct trk_bytes){0});
        trk_write_section(&writer, TRK_SECTION_FED_LIST, sizeof(struct trk_fed_record), 1,
                          &(struct trk_fed_record){1200, sizeof words});
        trk_write_section(&writer, TRK_SECTION_FED_DATA, 8, sizeof words / 8, words);
        cr_assert(trk_publisher_send_frame(publisher, frames[i], 0), "%s", trk_publisher_error(publisher));
    }
    /* Each change is undone, so that a length is often right when it is checked and wrong just after. */
    const size_t body = trk_section_bytes(sizeof(struct trk_event_record), 1);
    for (int change = 0; change < CHANGES; change++) {
        volatile uint8_t *byte =
            trk_publisher_payload(publisher, frames[change % FRAMES]) + body + rand_r(seed) % 48;
        const uint8_t old = *byte;
        *byte = (uint8_t)rand_r(seed);
        if (change % 1000 == 0)
            trk_sleep_ns(50000);
        *byte = old;
    }
    for (int i = 0; i < FRAMES; i++)
        trk_publisher_free_frame(frames[i]);
}

TestOnBothBackends(shared_memory, a_source_that_overwrites_its_events_spoils_only_those)
{
    prepare_sample(20);
    struct daemon daemon = start_with_inputs(backend, 2, "");
    struct program tail = start_saving();
    struct trk_publisher *publisher = trk_publisher_open(
        SHM("in1"), &(struct trk_publisher_options){.source_id = 1, .memory_bytes = 1 << 20});
    cr_assert(trk_publisher_await_daemons(publisher));
    struct program replay = start_program("trackctl replay s/raw.bin --endpoint %s --rate 50", SHM("in0"));
    unsigned seed = 1;
    for (int round = 0; round < 100; round++)
        send_changing_events(publisher, &seed);
    expect_exit(&replay, 0);
    trk_publisher_close(publisher);
    stop_daemon(&daemon);
    AWAIT(has_ended(&tail));
    const char *rows = scratch_text("got/events.csv");
    cr_assert_gt(count_of(rows, "\n1000,"), 0);
    for (const char *row = strchr(scratch_text("expected/events.csv"), '\n'); row[1];
         row = strchr(row + 1, '\n'))
        cr_assert(memmem(rows, strlen(rows), row, strcspn(row + 1, "\n") + 2), "missing: %.80s", row);
}

/* Connects to the input that the daemon binds, and offers it memory. */
static int greet_daemon(uint32_t version, off_t bytes, int seals)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, TRK_SHM_SOCKET_PREFIX "%s",
                          SHM("in") + strlen("shm://"));
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    cr_assert_eq(connect(connection, (struct sockaddr *)&address,
                         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)),
                 0);
    int memory = memfd_create("trackd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    cr_assert(ftruncate(memory, bytes) == 0 && fcntl(memory, F_ADD_SEALS, seals) == 0);
    _Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof memory)] = {0};
    struct trk_shm_hello hello = {TRK_TYPE_SHM_HELLO, version};
    struct msghdr packet = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    *(struct cmsghdr *)control = (struct cmsghdr){CMSG_LEN(sizeof memory), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA((struct cmsghdr *)control), &memory, sizeof memory);
    cr_assert_gt(sendmsg(connection, &packet, MSG_NOSIGNAL), 0);
    close(memory);
    return connection;
}

Test(shared_memory, unusable_memory_and_wild_descriptors_are_refused)
{
    struct daemon daemon = start_daemon(
        "d", TRK_BACKEND_CPU,
        text_of("inputs: [{endpoint: '%s', bind: true, queue_size: 1MiB}]\n" ONE_OUTPUT, SHM("in")));
    close(greet_daemon(TRK_SHM_VERSION, 4096, 0));
    await_log(&daemon.program, "sealed against shrinking");
    close(greet_daemon(TRK_SHM_VERSION, 2 << 20, F_SEAL_SHRINK));
    await_log(&daemon.program, "larger than this input's queue_size");
    close(greet_daemon(TRK_SHM_VERSION + 1, 4096, F_SEAL_SHRINK));
    await_log(&daemon.program, "not a hello of version 1");

    int connection = greet_daemon(TRK_SHM_VERSION, 4096, F_SEAL_SHRINK);
    const struct trk_shm_descriptor wild[] = {
        {4096, 64, 0, 0},      {4088, 64, 1, 0}, {UINT64_MAX - 7, 64, 2, 0},
        {8, UINT64_MAX, 3, 0}, {3, 64, 4, 0},    {0, 4096, 5, 0}};
    cr_assert_eq(send(connection, wild, sizeof wild, MSG_NOSIGNAL), sizeof wild);
    await_status(&daemon, "malformed", sizeof wild / sizeof *wild);
    close(connection);
    AWAIT(mapped_regions(&daemon) == 0);
    stop_daemon(&daemon);
}

/* Returns whether a process of that user got to send an event. */
static bool can_send_as(uid_t user, double timeout_s)
{
    const char *endpoint = SHM("in");
    pid_t child = fork();
    if (child == 0) {
        const struct trk_publisher_options options = {.link.reversed = true, .timeout_s = timeout_s};
        struct trk_publisher *publisher = setuid(user) == 0 ? trk_publisher_open(endpoint, &options) : NULL;
        _exit(!(trk_publisher_send(publisher, 1, (struct trk_bytes){0}) && trk_publisher_finish(publisher)));
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return status == 0;
}

Test(shared_memory, only_the_chosen_users_get_in)
{
    if (geteuid() != 0)
        cr_skip_test("it needs root to become other users");
    struct daemon daemon = start_daemon(
        "d", TRK_BACKEND_CPU,
        text_of("inputs: [{endpoint: '%s', bind: true, users: '60001, 60002'}]\n" ONE_OUTPUT, SHM("in")));
    cr_assert_not(can_send_as(60003, 0.3));
    await_log(&daemon.program, "user 60003 is not among");
    cr_assert(can_send_as(60002, 60));
    await_status(&daemon, "events_passed", 1);
    stop_daemon(&daemon);
}

Test(shared_memory, a_stalled_reader_blocks_only_until_it_dies)
{
    simulate_sample("s", 1);
    struct daemon daemon = start_daemon(
        "d", TRK_BACKEND_CPU,
        text_of(
            ONE_INPUT
            "outputs: [{endpoint: '%s', overload: block, queue_size: 4KiB}]\nbatch: {events: 1, pool: 1}\n",
            SHM("out")));
    struct program stalled = start_tail(text_of("--endpoint %s", SHM("out")));
    struct program tail = start_tail(text_of("--endpoint %s --events 40 --quiet", SHM("out")));
    send_signal(&stalled, SIGSTOP);
    struct program replay = start_program("trackctl replay s/raw.bin --endpoint ipc://in --events 40");
    await_blocked(&daemon);
    kill_program(&stalled);
    expect_exit(&replay, 0);
    expect_exit(&tail, 0);
    stop_daemon(&daemon);
}
