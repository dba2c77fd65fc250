/* One daemon builds events from four sources, run after run. In each run a source and a subscriber are killed
 * and restarted, the consumer stalls, garbage arrives, and good and bad configurations are reloaded. At the
 * end every event must have come out exactly once, the summaries must add up to the daemon's own totals, and
 * its memory must have stopped growing. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "daemon/accounting/books_text.h"
#include "reco/base/random.h"
#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

#define CONFIGURATION                                                                                        \
    "inputs:\n  - {endpoint: 'ipc://s0', bind: true, max_message_size: 4MiB, queue_size: 64MiB}\n"           \
    "  - {endpoint: 'ipc://s1'}\n  - {endpoint: 'ipc://s2'}\n  - {endpoint: 'ipc://s3'}\n"                   \
    "outputs:\n  - {endpoint: 'ipc://data', socket: push, queue_size: 16MiB}\n"                              \
    "  - {endpoint: 'ipc://monitor', prescale: 2}\n  - {endpoint: 'ipc://stalled', hits: true, prescale: "   \
    "2, queue_size: 1MiB}\n"                                                                                 \
    "building: {sources: [0, 1, 2, 3], timeout_ms: 1500, memory_per_source: 16MiB}\n"                        \
    "runs: {section_timeout_ms: 3000}\nfaults: {quota: 1MiB}\n"

enum {
    SOURCES = 4,
    LEAST_RUNS = 12, /* so that every source has been killed in the first half */
    LONGEST_RUN_S = 30,
    STEPS = 12, /* of a run, between which things happen */
    OVERSIZE_BYTES = 5 << 20,
};

static struct {
    enum trk_backend_kind backend;
    uint64_t rate_hz, run_events;
    uint32_t run;
    uint64_t run_start_ns;
    struct daemon node;
    struct program sources[SOURCES];
    struct program monitor;
    struct source vandal;
    struct sink consumer, stalled;
    uint8_t *times_seen;
    uint64_t event_count, results, incomplete, summaries;
    struct trk_full_summary total;
    uint64_t peak_bytes;
} soak;

static void consume_one(void)
{
    struct sink *sink = &soak.consumer;
    if (!try_receive(sink))
        return;
    if (sink->header.type == TRK_TYPE_SUMMARY) {
        trk_full_summary_add(&soak.total, &sink->summary);
        soak.summaries++;
    } else if (sink->header.type == TRK_TYPE_RESULTS) {
        uint64_t number = sink->event.record.number;
        if (number < 1 || number > soak.event_count || soak.times_seen[number]++ > 0 ||
            sink->result.status != TRK_STATUS_OK)
            cr_assert_fail("event %" PRIu64 " is unknown, has come twice, or has status %u", number,
                           sink->result.status);
        soak.results++;
        soak.incomplete += sink->event.record.flags & TRK_EVENT_INCOMPLETE;
    }
}

static void consume_until_ended(struct program *program)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS;
    for (; !has_ended(program); consume_one())
        fail_if_past(deadline_ns, "a program's end");
}

static uint64_t step_ns(void)
{
    return soak.run_events * TRK_NS_PER_S / soak.rate_hz / STEPS;
}

static void consume_until_step(uint64_t step)
{
    while (trk_monotonic_ns() < soak.run_start_ns + step * step_ns())
        consume_one();
    uint64_t bytes = resident_bytes(&soak.node);
    soak.peak_bytes = bytes > soak.peak_bytes ? bytes : soak.peak_bytes;
}

static void start_source(uint32_t index, uint64_t events_skipped)
{
    soak.sources[index] = start_program(
        "trackctl replay s/raw.bin --sources 4 --share %u --endpoint ipc://s%u %s --run %u --section-events "
        "%" PRIu64 " --first-event %" PRIu64 " --events %" PRIu64 " --rate %" PRIu64,
        index, index, index == 0 ? "--connect" : "", soak.run, soak.run_events / 10,
        (soak.run - 1) * soak.run_events + 1 + events_skipped, soak.run_events - events_skipped,
        soak.rate_hz);
}

/* Noise, and messages of a stranger with a few bytes changed, which also gives wild runs and sections. */
static void send_garbage(void)
{
    static uint8_t noise[OVERSIZE_BYTES];
    struct trk_random random = trk_random_start(1, soak.run);
    for (int i = 0; i < 200; i++) {
        soak.vandal.header.run = i % 50 == 0 ? soak.run - 1 : 0;
        struct trk_bytes message =
            make_event(&soak.vandal, (struct trk_event_record){(uint64_t)i, 0, 0, 1, 0}, 64);
        memcpy(noise, message.data, message.size);
        for (int changes = i % 3; changes > 0; changes--)
            noise[trk_random_bits(&random) % message.size] = (uint8_t)trk_random_bits(&random);
        send_bytes(&soak.vandal, noise, i % 7 == 0 ? trk_random_bits(&random) % 200 : message.size);
    }
    send_bytes(&soak.vandal, noise, sizeof noise);
}

static void reload(const char *yaml, int exit_code)
{
    configure_daemon("d", soak.backend, yaml);
    struct program program = start_program("trackctl reload --socket d/control");
    consume_until_ended(&program);
    expect_exit(&program, exit_code);
}

static void play_run(void)
{
    const uint32_t victim = soak.run % SOURCES;
    soak.run_start_ns = trk_monotonic_ns();
    for (uint32_t i = 0; i < SOURCES; i++)
        start_source(i, 0);
    consume_until_step(1);
    send_garbage();
    reload(soak.run % 2 ? CONFIGURATION "pixel: {min_hits: 4}\n" : CONFIGURATION, 0);
    consume_until_step(2);
    kill_program(&soak.sources[victim]);
    send_signal(&soak.monitor, SIGSTOP);
    consume_until_step(4);
    start_source(victim, soak.run_events * 4 / STEPS);
    reload(CONFIGURATION "pixel: {min_hits: 44}\n", EX_CONFIG);
    consume_until_step(6);
    kill_program(&soak.monitor);
    soak.monitor = start_program("trackctl tail --endpoint ipc://monitor --quiet --until stream-end");
    trk_sleep_ns(3 * step_ns()); /* the consumer stalls */
    consume_until_step(9);
    consume_until_step(STEPS);
    for (uint32_t i = 0; i < SOURCES; i++) {
        consume_until_ended(&soak.sources[i]);
        expect_exit(&soak.sources[i], 0);
    }
}

static void start(uint64_t runs, uint64_t run_s)
{
    const bool on_gpu = soak.backend == TRK_BACKEND_CUDA;
    soak.rate_hz = on_gpu ? 3000 : 200;
    soak.run_events = soak.rate_hz * run_s;
    soak.event_count = runs * soak.run_events;
    soak.times_seen = calloc(soak.event_count + 1, 1);
    cr_assert_not_null(soak.times_seen);
    RUN(0, "trackctl simulate --events 20 --no-truth --out s %s",
        on_gpu ? "--pileup 50" : "--pileup 1 --muons 20");
    soak.node = start_daemon("d", soak.backend, CONFIGURATION);
    open_sink(&soak.consumer, ZMQ_PULL, "data");
    open_sink(&soak.stalled, ZMQ_SUB, "stalled");
    soak.monitor = start_tail("--endpoint ipc://monitor --quiet --until stream-end");
    soak.vandal = connect_source(ZMQ_PUB, "s0", 0x55555555);
}

static void finish(void)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS;
    for (; soak.results < soak.event_count; consume_one())
        fail_if_past(deadline_ns, "the last results");
    close_sink(&soak.stalled);
    uint64_t messages = status_number(&soak.node, "messages_in");
    uint64_t fragments = status_number(&soak.node, "fragments_in");
    double blocked_s = json_number(status_of(&soak.node), "blocked_s");
    send_signal(&soak.node.program, SIGTERM);
    while (soak.consumer.boundary.kind != TRK_BOUNDARY_STREAM_END) {
        consume_one();
        fail_if_past(deadline_ns, "the end of the stream");
    }
    expect_exit(&soak.node.program, 0);
    expect_exit(&soak.monitor, 0);

    const struct trk_full_books *books = &soak.total.books;
    for (enum trk_level level = 0; level < TRK_LEVEL_COUNT; level++) {
        trk_print_balance(stdout, books, level);
        putchar('\n');
    }
    printf("%" PRIu64 " summaries, %" PRIu64 " incomplete events; the inputs were blocked for %.0f s\n",
           soak.summaries, soak.incomplete, blocked_s);
    cr_assert(trk_full_books_balance(books));
    cr_assert(books->in[TRK_LEVEL_MESSAGES] == messages && books->in[TRK_LEVEL_FRAGMENTS] == fragments);
    cr_assert(books->passed[TRK_LEVEL_EVENTS] == soak.results && books->dropped[TRK_LEVEL_EVENTS] == 0);
    cr_assert_eq(soak.total.record.incomplete_events, soak.incomplete);
    cr_assert(soak.incomplete > 0 && books->dropped_for[TRK_DROP_MALFORMED] > 0 &&
                  soak.total.record.upstream_restarts > 0,
              "the mischief has had its effect");
}

Test(soak, books_balance_and_memory_stays_flat, .timeout = 100000)
{
    const char *seconds_text = getenv("SOAK_SECONDS");
    const char *backend = getenv("SOAK_BACKEND");
    const uint64_t seconds = seconds_text ? strtoull(seconds_text, NULL, 10) : 0;
    const uint64_t run_s = seconds / LEAST_RUNS < LONGEST_RUN_S ? seconds / LEAST_RUNS : LONGEST_RUN_S;
    const uint64_t runs = run_s > 0 ? seconds / run_s : 0;
    soak.backend = backend && strcmp(backend, "cuda") == 0 ? TRK_BACKEND_CUDA : TRK_BACKEND_CPU;
    start(runs, run_s);
    uint64_t first_half_bytes = 0;
    for (soak.run = 1; soak.run <= runs; soak.run++) {
        play_run();
        first_half_bytes = soak.run <= runs / 2 ? soak.peak_bytes : first_half_bytes;
        printf("run %u of %" PRIu64 ": %" PRIu64 " results, %.1f MiB resident at most\n", soak.run, runs,
               soak.results, (double)soak.peak_bytes / (1 << 20));
        fflush(stdout);
    }
    finish();
    cr_assert_leq(soak.peak_bytes, first_half_bytes + first_half_bytes / 10,
                  "memory has grown by over a tenth in the second half");
}
