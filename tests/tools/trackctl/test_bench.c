/* What the benchmark reports and how, never how fast. */
#include <stdlib.h>

#include "tests/tools/trackctl/trackctl.h"

static void simulate_sample(void)
{
    trackctl_ok("simulate --events 3 --pileup 1 --out . --no-truth");
}

TestSuite(bench, .init = simulate_sample, .timeout = 300);

#define QUICK "bench raw.bin --backend cpu --seconds 0.02 "

static double figure(const char *json, const char *quoted_key)
{
    expect_text(json, quoted_key);
    return strtod(strstr(json, quoted_key) + strlen(quoted_key) + strlen(": "), NULL);
}

Test(bench, gives_the_engine_s_figures_as_json)
{
    const char *json =
        trackctl_ok(QUICK
                    "--json --threads 1 --skip sockets --skip socket-latency --skip shm --skip shm-latency")
            .out;
    const double rate = figure(json, "\"engine_events_per_s\"");
    cr_assert(json[0] == '{' && count_of(json, "{") == count_of(json, "}"));
    cr_assert(0 < figure(json, "\"engine_events_per_s_min\"") &&
              figure(json, "\"engine_events_per_s_min\"") <= rate &&
              rate <= figure(json, "\"engine_events_per_s_max\""));
    cr_assert_eq(figure(json, "\"sample_events\""), 3);
    cr_assert_eq(figure(json, "\"events_not_ok\""), 0);
    cr_assert_gt(figure(json, "\"engine_single_event_ms\""), 0);
    cr_assert_gt(figure(json, "\"clusters\""), 0);
    cr_assert_gt(count_of(json, "\"batch_ms\""), 1, "the sweep has several points");
    cr_assert_eq(figure(strstr(json, "\"recommended\""), "\"streams\""), 1);
}

Test(bench, measures_through_the_real_daemon)
{
    const char *json = trackctl_ok(QUICK "--json --only sockets --only socket-latency --socket-seconds 0.05 "
                                         "--repeats 1 --sources 2 --pack 2 --threads 1 --batch 2")
                           .out;
    cr_assert_gt(figure(json, "\"socket_events_per_s\""), 0);
    cr_assert_eq(figure(json, "\"socket_inputs\""), 2);
    cr_assert_gt(figure(json, "\"daemon_host_memory_mib\""), 1);
    cr_assert_gt(figure(json, "\"latency_p50_ms\""), 0);
    cr_assert_geq(figure(json, "\"latency_p99_ms\""), figure(json, "\"latency_p50_ms\""));
    cr_assert_gt(figure(json, "\"idle_latency_ms\""), 0);
    cr_assert_gt(figure(json, "\"idle_in_daemon_ms\""), 0);
}

Test(bench, measures_confirmed_delivery_by_shared_memory)
{
    const char *json = trackctl_ok(QUICK "--json --only shm --only shm-latency --socket-seconds 0.05 "
                                         "--repeats 1 --confirmed --threads 1 --batch 2")
                           .out;
    cr_assert_gt(figure(json, "\"shm_events_per_s\""), 0);
    cr_assert_eq(figure(json, "\"shm_inputs\""), 1);
    cr_assert_gt(figure(json, "\"shm_latency_p50_ms\""), 0);
    cr_assert_gt(figure(json, "\"shm_idle_latency_ms\""), 0);
    cr_assert_null(strstr(json, "socket_events_per_s"));
}

Test(bench, says_when_events_were_not_reconstructed_in_full)
{
    const char config[] = "pixel: {limits: {hits: 10}}\n";
    scratch_write("small.yaml", config, strlen(config));
    const struct run run = trackctl_ok(QUICK "--only engine --config small.yaml");
    expect_text(run.out, "events/s (");
    cr_assert_null(strstr(run.out, "by streams"));
    expect_text(run.err, "status other than ok");
}

Test(bench, needs_a_part_and_an_event)
{
    expect_failure("bench raw.bin --only engine --skip engine", 64, "nothing to measure");
    scratch_write("empty.bin", "", 0);
    expect_failure("bench empty.bin", 1, "empty.bin holds no event");
}
