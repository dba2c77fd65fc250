/* The small parts around the sockets. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/settings.h"
#include "daemon/net/keys.h"
#include "daemon/net/sequences.h"
#include "daemon/net/topic.h"
#include "tests/support/scratch.h"
#include "tools/trackctl/tail/totals.h"

#define KEY "0123456789abcdefghij0123456789abcdefghij"

static struct trk_error error;

TestSuite(socket, .timeout = 60);

Test(socket, endpoints_that_libzmq_would_misread_are_refused)
{
    const char *const good[] = {"tcp://127.0.0.1:1", "tcp://localhost:65535", "tcp://[::1]:80", "ipc://a"};
    const char *const bad[] = {"",
                               "127.0.0.1:80",
                               "tcp://host",
                               "tcp://:80",
                               "tcp://host:0",
                               "tcp://host:65536",
                               "tcp://host:-1",
                               "tcp://host:8o",
                               "tcp://host:*",
                               "ipc://",
                               "udp://host:80",
                               "tcp://::1:80",
                               "tcp://[::g]:80",
                               "tcp://300.1.1.1:80",
                               "tcp://a*b:80"};
    for (size_t i = 0; i < sizeof good / sizeof *good; i++)
        cr_assert(trk_endpoint_check(good[i], &error), "%s", error.text);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_assert(!trk_endpoint_check(bad[i], &error), "%s", bad[i]);
    char path[128];
    for (int length = 107; length <= 108; length++) {
        snprintf(path, sizeof path, "ipc://%0*d", length, 0);
        cr_assert_eq(trk_endpoint_check(path, &error), length == 107);
    }
}

Test(socket, an_endpoint_must_suit_binding_or_connecting)
{
    cr_assert(trk_endpoint_check_use("tcp://*:80", true, &error) &&
              !trk_endpoint_check_use("tcp://*:80", false, &error));
    cr_assert(trk_endpoint_check_use("tcp://lo:80", true, &error), "%s", error.text);
    cr_assert(trk_endpoint_check_use("tcp://readout:80", false, &error) &&
              !trk_endpoint_check_use("tcp://readout:80", true, &error));
    cr_assert(trk_endpoint_needs_ipv6("tcp://[::1]:80", true) &&
              !trk_endpoint_needs_ipv6("tcp://127.0.0.1:80", false));
}

static size_t count_client_keys(const char *text)
{
    static struct trk_curve_settings curve;
    struct trk_keys keys;
    snprintf(curve.secret_key_file, sizeof curve.secret_key_file, "%s",
             scratch_write("secret", KEY, strlen(KEY)));
    snprintf(curve.client_keys_file, sizeof curve.client_keys_file, "%s",
             scratch_write("clients", text, strlen(text)));
    size_t count = trk_keys_load(&keys, &curve, true, &error) ? keys.clients.size / TRK_KEY_BYTES : 0;
    trk_keys_free(&keys);
    return count;
}

Test(socket, key_files_take_comments_and_name_a_bad_line)
{
    cr_assert_eq(count_client_keys("# readers\r\n\r\n" KEY " the trigger\r\n  " KEY), 2, "%s", error.text);
    cr_assert(count_client_keys(KEY "\n" KEY "x\n") == 0 && strstr(error.text, "clients:2: not a key"));
    cr_assert(count_client_keys("# nobody\n") == 0 && strstr(error.text, "holds no key"));
}

Test(socket, a_topic_is_heard_until_its_last_prefix_goes)
{
    struct trk_topic topic = {TRK_TYPE_RAW, 1, 0};
    cr_assert(!trk_topic_update(&topic, &(struct trk_subscription){true, "RAWD\2\0\0\0", 8}));
    trk_topic_update(&topic, &(struct trk_subscription){true, "RAWD\1\0\0\0", 8});
    trk_topic_update(&topic, &(struct trk_subscription){true, "", 0});
    trk_topic_update(&topic, &(struct trk_subscription){false, "RAWD\1\0\0\0", 8});
    cr_assert_neq(topic.prefixes, 0);
    trk_topic_update(&topic, &(struct trk_subscription){false, "", 0});
    cr_assert_eq(topic.prefixes, 0);
}

static uint64_t lost_before(uint32_t slot, uint64_t incarnation, uint64_t sequence)
{
    static struct trk_sequences sequences;
    const struct trk_header header = {.slot = slot, .incarnation = incarnation, .sequence = sequence};
    return trk_sequences_receive(&sequences, trk_sequences_find(&sequences, &header, TRK_TYPE_RAW), &header);
}

Test(socket, sequences_show_gaps_up_to_their_limit)
{
    for (uint32_t slot = 0; slot <= TRK_MAX_SEQUENCES; slot++)
        cr_assert_eq(lost_before(slot, 1, 100), 0, "joining late is no loss");
    for (uint32_t slot = 0; slot <= TRK_MAX_SEQUENCES; slot++)
        cr_assert_eq(lost_before(slot, 1, 103), slot < TRK_MAX_SEQUENCES ? 2 : 0);
    cr_assert_eq(lost_before(0, 2, 5), 5, "a restart counts from 0");
    cr_assert_eq(lost_before(0, 2, UINT64_C(1) << 40), 0, "a corrupt number");
}

Test(socket, repeats_and_incarnations_that_take_turns_are_no_loss)
{
    for (uint64_t sequence = 0; sequence < 10; sequence++)
        cr_assert(lost_before(0, 1, sequence) == 0 && lost_before(0, 2, sequence) == 0);
    cr_assert(lost_before(0, 2, 3) == 0 && lost_before(0, 2, 10) == 0);
    cr_assert_eq(lost_before(0, 1, 12), 2);
}

Test(socket, latency_quantiles_are_rounded_up_by_under_one_percent)
{
    static struct trk_latencies latencies;
    cr_assert_eq(trk_latencies_quantile_ms(&latencies, 0.99), 0);
    for (uint64_t us = 1; us <= 10000; us++)
        trk_latencies_add(&latencies, us * 1000);
    for (int percent = 1; percent < 100; percent++) {
        double ratio = trk_latencies_quantile_ms(&latencies, percent / 100.0) / (percent / 10.0);
        cr_assert(ratio >= 1 && ratio < 1.01, "%d%%: %g", percent, ratio);
    }
    trk_latencies_add(&latencies, UINT64_MAX);
    cr_assert_gt(trk_latencies_quantile_ms(&latencies, 1), 1e13);
}
