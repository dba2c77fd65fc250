/* A failed or stuck engine, and recordings. */
#include <string.h>
#include <sysexits.h>

#include "tests/daemon/service/fixture/daemon.h"
#include "tests/daemon/service/fixture/peers.h"

TestSuite(faults, .timeout = SUITE_TIMEOUT_S);

static void expect_fault(enum trk_backend_kind backend, const char *program, const char *cause)
{
    simulate_sample("s", 3);
    configure_daemon("d", backend,
                     ONE_INPUT ONE_OUTPUT
                     "batch: {events: 3, timeout_us: 60000000}\nfaults: {stuck_timeout_ms: 200}\n");
    struct daemon daemon = launch_daemon("d", program);
    struct program replay = start_program("trackctl replay s/raw.bin --endpoint ipc://in --timeout 60");
    expect_exit(&daemon.program, EX_SOFTWARE);
    await_log(&daemon.program, cause);
    await_log(&daemon.program, "events 1 2 3\n");
    await_log(&daemon.program, "events 3 = 0 passed + 3 in flight");
    AWAIT(has_ended(&replay));
    RUN(0, "trackctl reco s/raw.bin --backend cpu --csv expected");
    RUN(0, "trackctl reco %s --backend cpu --csv got", saved_recording(&daemon, "fault"));
    cr_assert_str_eq(scratch_text("got/events.csv"), scratch_text("expected/events.csv"));
}

TestOnBothBackends(faults, an_engine_error_saves_the_input_and_exits_70)
{
    expect_fault(backend, "faulty_trackd", "has failed: an illegal memory access");
}

TestOnBothBackends(faults, a_stuck_batch_saves_the_input_and_exits_70)
{
    expect_fault(backend, "ENGINE_FAULT=hang faulty_trackd", "is stuck");
}

Test(faults, a_capture_opens_even_when_cut_short)
{
    simulate_sample("s", 5);
    RUN(0, "trackctl reco s/raw.bin --backend cpu --csv expected");
    struct program record = start_program("trackctl record all.rec --endpoint ipc://in");
    RUN(0, "trackctl replay s/raw.bin --endpoint ipc://in --slots 2");
    expect_exit(&record, 0);
    RUN(0, "trackctl reco all.rec --backend cpu --csv got");
    cr_assert_str_eq(scratch_text("got/events.csv"), scratch_text("expected/events.csv"));

    struct trk_bytes all = scratch_read("all.rec");
    scratch_write("cut.rec", all.data, all.size - 500); /* two boundaries, and the end of the last event */
    struct program reco = RUN(0, "trackctl reco cut.rec --backend cpu --csv cut");
    await_log(&reco, "cut short");
    cr_assert_eq(count_of(scratch_text("cut/events.csv"), ",ok,"), 4);
}
