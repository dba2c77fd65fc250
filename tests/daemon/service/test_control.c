/* Starting, reloading and stopping, as an operator and as the service manager see them. */
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sysexits.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

#define PLAIN ONE_INPUT ONE_OUTPUT
#define OTHER_CUTS PLAIN "pixel: {min_hits: 4}\n"

static struct daemon node;
static struct source source;
static struct sink sink;

TestSuite(control, .timeout = SUITE_TIMEOUT_S);

static void start(enum trk_backend_kind backend)
{
    node = start_daemon("d", backend, PLAIN);
    open_sink(&sink, ZMQ_SUB, "out");
    source = open_source(ZMQ_XPUB, "in", 0);
}

static uint64_t settings_of_next_event(void)
{
    send_event(&source, source.header.sequence + 1);
    receive(&sink, TRK_TYPE_RESULTS);
    return sink.result.settings_hash;
}

TestOnBothBackends(control, a_reload_applies_at_once_outside_a_run_and_else_at_the_next_section)
{
    start(backend);
    uint64_t plain = settings_of_next_event();
    configure_daemon("d", backend, OTHER_CUTS);
    struct program reload = RUN(0, "trackctl reload --socket d/control");
    cr_assert(strstr(output_of(&reload), "in effect now"));
    uint64_t other = settings_of_next_event();
    cr_assert_neq(other, plain);

    source.header.run = source.header.lumi_section = 1;
    cr_assert_eq(settings_of_next_event(), other);
    configure_daemon("d", backend, PLAIN);
    send_signal(&node.program, SIGHUP);
    await_log(&node.program, "in effect from the next section");
    cr_assert_eq(settings_of_next_event(), other);
    source.header.lumi_section = 2;
    cr_assert_eq(settings_of_next_event(), plain);
    source.header.lumi_section = 1;
    cr_assert_eq(settings_of_next_event(), other, "a straggler keeps its section's settings");
    stop_daemon(&node);
}

TestOnBothBackends(control, reloads_under_load_lose_nothing)
{
    simulate_sample("s", 2);
    node = start_daemon("d", backend, PLAIN);
    struct program tail = start_tail("--endpoint ipc://out --until stream-end --quiet --report tail");
    struct program replay = start_program(
        "trackctl replay s/raw.bin --endpoint ipc://in --events 100000 --rate 200 --report replay");
    for (uint64_t round = 1; round <= 4; round++) {
        uint64_t before = status_number(&node, "events_in");
        AWAIT(status_number(&node, "events_in") > before);
        configure_daemon("d", backend, round % 2 ? OTHER_CUTS : PLAIN);
        RUN(0, "trackctl reload --socket d/control");
    }
    send_signal(&replay, SIGINT);
    AWAIT(has_ended(&replay));
    await_status(&node, "events_passed", (uint64_t)json_number(scratch_text("replay"), "events"));
    stop_daemon(&node);
    expect_exit(&tail, 0);
    cr_assert_eq(json_number(scratch_text("tail"), "events"), json_number(scratch_text("replay"), "events"));
}

Test(control, open_sections_may_run_on_eight_configurations)
{
    node = start_daemon("d", TRK_BACKEND_CPU, PLAIN "runs: {section_timeout_ms: 1000000}\n");
    source = open_source(ZMQ_XPUB, "in", 0);
    source.header.run = 1;
    for (uint32_t section = 1; section <= 8; section++) {
        source.header.lumi_section = section;
        send_event(&source, section);
        await_status(&node, "events_passed", section);
        RUN(section < 8 ? 0 : EX_CONFIG, "trackctl reload --socket d/control");
    }
    await_log(&node.program, "7 earlier configurations");
    stop_daemon(&node);
}

Test(control, a_bad_reload_is_refused_with_its_reason)
{
    const char *const cases[][2] = {
        {PLAIN "pixel: {min_hitz: 4}\n", "d.yaml:3: pixel.min_hitz"},
        {PLAIN "conditions: nowhere\n", "nowhere"},
        {OTHER_CUTS "batch: {events: 7}\n", "batch.events: a change needs a restart"},
        {ONE_INPUT "outputs: [{endpoint: 'ipc://elsewhere'}]\n",
         "outputs[0].endpoint: a change needs a restart"},
        {PLAIN "pipeline: tpc\n", "pipeline: a change needs a restart"},
    };
    start(TRK_BACKEND_CPU);
    uint64_t plain = settings_of_next_event();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        configure_daemon("d", TRK_BACKEND_CPU, cases[i][0]);
        struct program reload = RUN(EX_CONFIG, "RUNTIME_DIRECTORY=d trackctl reload --config d.yaml");
        await_log(&reload, cases[i][1]);
        cr_assert_eq(settings_of_next_event(), plain);
    }
    await_status(&node, "refused_reloads", 5);
    stop_daemon(&node);
}

Test(control, status_and_drain_find_the_daemon_by_its_configuration)
{
    configure_daemon("d", TRK_BACKEND_CPU, PLAIN "cpus: []\n");
    RUN(EX_UNAVAILABLE, "RUNTIME_DIRECTORY=. trackctl status --config d.yaml");
    struct program trackd = start_program("trackd --config d.yaml");
    await_log(&trackd, "ready;");
    struct program status = RUN(0, "trackctl status --config ./d.yaml");
    cr_assert(strstr(output_of(&status), "state      idle"));
    scratch_write("d.yaml", "[", 1);
    RUN(EX_CONFIG, "trackctl reload --config d.yaml");
    await_log(&trackd, "reload refused");
    configure_daemon("d", TRK_BACKEND_CPU, PLAIN);
    struct program twin = RUN(EX_UNAVAILABLE, "trackd --config d.yaml");
    await_log(&twin, "in use by another process");
    RUN(0, "trackctl drain --config d.yaml");
    expect_exit(&trackd, 0);
}

Test(control, a_bad_configuration_exits_78)
{
    const char *const cases[][2] = {
        {PLAIN "strems: 1\n", "streams"},
        {ONE_INPUT "outputs: [{endpoint: 'tcp://127.0.0.1:99999'}]\n", "d.yaml:2: "},
        {ONE_INPUT "outputs: [{endpoint: 'ipc://in'}]\n", "named more than once"},
        {"inputs: [{endpoint: 'ipc://in', socket: pull}]\nslots: [1]\n" ONE_OUTPUT, "only sub inputs"},
        {"inputs: [{endpoint: 'tcp://*:5550'}]\n" ONE_OUTPUT, "name the far host"},
        {ONE_INPUT "outputs: [{endpoint: 'ipc://nowhere/out'}]\n", "cannot make a socket in nowhere/"},
        {PLAIN "control: {socket: nowhere/control}\n", "control.socket: cannot make a socket in"},
        {PLAIN "cpus: [1023]\n", "CPU 1023"},
        {PLAIN "batch: {events: 65535}\n", "holds at most"},
        {PLAIN "building: {sources: [1, 1]}\n", "listed twice"},
        {PLAIN "conditions: nowhere\n", "nowhere"},
        {ONE_INPUT "outputs: [{endpoint: 'ipc://out', curve: {secret_key_file: k}}]\n", "client keys"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        configure_daemon("d", TRK_BACKEND_CPU, cases[i][0]);
        struct program trackd = RUN(EX_CONFIG, "trackd --config d.yaml %s", i % 2 ? "--check" : "");
        await_log(&trackd, cases[i][1]);
    }
    configure_daemon("d", TRK_BACKEND_CUDA, PLAIN);
    struct program check = RUN(0, "trackd --config d.yaml --check");
    cr_assert(strstr(output_of(&check), "host memory"));
}

static int open_notify_socket(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path("notify"));
    int notify = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    cr_assert_eq(bind(notify, (struct sockaddr *)&address, sizeof address), 0);
    return notify;
}

/* Reads up to the first notification with this text. */
static bool was_notified(int notify, const char *text)
{
    char message[2048];
    for (ssize_t size; (size = recv(notify, message, sizeof message, 0)) >= 0;)
        if (memmem(message, (size_t)size, text, strlen(text)))
            return true;
    return false;
}

static void launch_as_service(const char *yaml)
{
    char command[256];
    snprintf(command, sizeof command, "NOTIFY_SOCKET=%s WATCHDOG_USEC=200000 trackd", scratch_path("notify"));
    configure_daemon("d", TRK_BACKEND_CPU, yaml);
    node = launch_daemon("d", command);
}

Test(control, the_service_manager_hears_of_readiness_health_reloads_and_the_stop)
{
    int notify = open_notify_socket();
    launch_as_service(ONE_INPUT "outputs: [{endpoint: 'ipc://out', socket: push}]\nbatch: {events: 1, pool: "
                                "1}\ncontrol: {drain_timeout_ms: 1}\n");
    AWAIT(was_notified(notify, "READY=1"));
    AWAIT(was_notified(notify, "WATCHDOG=1"));
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, 3);
    await_blocked(&node);
    was_notified(notify, "nothing has this text");
    AWAIT(was_notified(notify, "WATCHDOG=1"));

    scratch_write("d.yaml", "[", 1);
    send_signal(&node.program, SIGHUP);
    AWAIT(was_notified(notify, "RELOADING=1\nMONOTONIC_USEC="));
    AWAIT(was_notified(notify, "READY=1"));
    send_signal(&node.program, SIGTERM);
    AWAIT(was_notified(notify, "STOPPING=1"));
    expect_exit(&node.program, 0);
}

/* A thread counts as silent after 5 s. */
Test(control, waiting_for_a_dead_source_is_healthy_and_does_not_delay_a_stop)
{
    int notify = open_notify_socket();
    launch_as_service(PLAIN "building: {sources: [0, 1], timeout_ms: 1000000, memory_per_source: 16KiB}\n");
    source = open_source(ZMQ_XPUB, "in", 0);
    send_events(&source, 1, 3);
    await_status(&node, "fragments_in", 3);
    AWAIT((was_notified(notify, "nothing has this text"), json_number(status_of(&node), "age_s") > 5.2));
    was_notified(notify, "nothing has this text");
    AWAIT(was_notified(notify, "WATCHDOG=1"));
    stop_daemon(&node);
    await_log(&node.program, "3 events in, 3 passed on");
}

Test(control, a_socket_that_cannot_be_opened_means_never_ready)
{
    int notify = open_notify_socket();
    scratch_write("file", "precious", 8);
    const char *const cases[] = {ONE_INPUT "outputs: [{endpoint: 'ipc://file'}]\n",
                                 "inputs: [{endpoint: 'ipc://file', bind: true}]\n" ONE_OUTPUT};
    for (size_t i = 0; i < 2; i++) {
        launch_as_service(cases[i]);
        expect_exit(&node.program, EX_UNAVAILABLE);
        await_log(&node.program, "file exists and is not a socket");
    }
    cr_assert(!was_notified(notify, "READY=1"));
    cr_assert_str_eq(scratch_text("file"), "precious");
}

Test(control, lines_carry_priorities_in_the_journal)
{
    struct stat log;
    scratch_write("program1.err", "", 0);
    cr_assert_eq(stat(scratch_path("program1.err"), &log), 0);
    struct program trackd = RUN(EX_CONFIG, "JOURNAL_STREAM=%ju:%ju trackd --config absent.yaml",
                                (uintmax_t)log.st_dev, (uintmax_t)log.st_ino);
    await_log(&trackd, "<3>absent.yaml");
    trackd = RUN(EX_CONFIG, "JOURNAL_STREAM=1:1 trackd --config absent.yaml");
    await_log(&trackd, "trackd: error: absent.yaml");
}
