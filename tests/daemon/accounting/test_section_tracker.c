/* The tests supply the time, so nothing here sleeps. */
#include <criterion/criterion.h>

#include "daemon/accounting/runs.h"
#include "daemon/accounting/section_tracker.h"
#include "reco/base/clock.h"

#define SECTION_TIMEOUT_MS 5000
#define RUN_TIMEOUT_MS 300000

static struct trk_daemon_settings settings;
static struct trk_section_tracker *tracker;
static struct trk_closed closed;
static uint64_t now_ns;
/* The tracker only compares these. */
static const struct trk_setup *const old_setup = (const struct trk_setup *)&closed;
static const struct trk_setup *const new_setup = (const struct trk_setup *)&now_ns;

static void create(void)
{
    settings.input_count = 1;
    settings.runs = (struct trk_run_settings){SECTION_TIMEOUT_MS, RUN_TIMEOUT_MS};
    tracker = trk_section_tracker_create(&settings, old_setup);
}

static void destroy(void)
{
    free(tracker);
}

TestSuite(tracker, .init = create, .fini = destroy, .timeout = 60);

static struct trk_header from(uint32_t source, uint32_t run, uint32_t section)
{
    return (struct trk_header){.source_id = source, .run = run, .lumi_section = section};
}

static enum trk_admission send_data(struct trk_header header)
{
    struct trk_channel_cursor cursor = {0};
    enum trk_admission admission =
        trk_section_tracker_enter(tracker, &cursor, header.source_id % settings.input_count, &header);
    if (admission == TRK_ADMITTED) {
        cursor.counters->counts.in[TRK_LEVEL_MESSAGES]++;
        cursor.counters->counts.passed[TRK_LEVEL_MESSAGES]++;
        cursor.counters->counts.channel_fragments[cursor.channel]++;
        trk_section_counters_release(cursor.counters);
    }
    return admission;
}

static void send_boundary(struct trk_header header, enum trk_boundary_kind kind, uint64_t fragments)
{
    const struct trk_boundary_record boundary = {.kind = kind, .fragments = fragments};
    cr_assert_eq(trk_section_tracker_add_boundary(tracker, header.source_id % settings.input_count, &header,
                                                  &boundary),
                 TRK_ADMITTED);
}

static bool closes_after_ms(uint64_t elapsed_ms)
{
    trk_section_tracker_tick(tracker, now_ns);
    now_ns += elapsed_ms * TRK_NS_PER_MS;
    trk_section_tracker_tick(tracker, now_ns);
    return trk_section_tracker_take_closed(tracker, &closed);
}

Test(tracker, a_section_waits_for_every_input_source_and_fragment)
{
    settings.input_count = 2;
    send_data(from(0, 1, 1));
    send_boundary(from(0, 1, 1), TRK_BOUNDARY_SECTION_END, 1);
    cr_assert(!closes_after_ms(1), "the second input has not been heard");
    send_data(from(1, 1, 1));
    cr_assert(!closes_after_ms(1), "its source has not ended the section");
    send_boundary(from(1, 1, 1), TRK_BOUNDARY_SECTION_END, 2);
    send_boundary(from(1, 1, 1), TRK_BOUNDARY_SECTION_END, 2);
    cr_assert(!closes_after_ms(1), "a fragment is missing");
    send_data(from(1, 1, 1));
    cr_assert(closes_after_ms(1));
    cr_assert(closed.summary.record.closed_by == TRK_CLOSED_BY_COUNT &&
              closed.summary.record.announced_fragments == 3);
}

Test(tracker, the_deadline_runs_only_once_a_section_should_be_over)
{
    send_data(from(0, 1, 1));
    cr_assert(!closes_after_ms(10 * SECTION_TIMEOUT_MS), "triggers may pause");
    send_boundary(from(0, 1, 1), TRK_BOUNDARY_SECTION_END, 2);
    cr_assert(!closes_after_ms(SECTION_TIMEOUT_MS - 1));
    cr_assert(closes_after_ms(1) && closed.summary.record.closed_by == TRK_CLOSED_BY_DEADLINE);
    cr_assert(!closes_after_ms(RUN_TIMEOUT_MS - SECTION_TIMEOUT_MS - 1));
    cr_assert(closes_after_ms(1) && closed.is_run && closed.aborted);
    cr_assert(trk_section_tracker_is_empty(tracker));
}

Test(tracker, a_summary_waits_for_events_in_flight_and_old_cursors_do_not_reach_it)
{
    struct trk_channel_cursor cursor = {0};
    const struct trk_header header = from(0, 1, 1);
    trk_section_tracker_enter(tracker, &cursor, 0, &header);
    struct trk_section_counters *held = cursor.counters;
    send_boundary(header, TRK_BOUNDARY_SECTION_END, 0);
    cr_assert(!closes_after_ms(1));
    trk_section_counters_release(held);
    cr_assert(closes_after_ms(1));

    send_data(from(0, 1, 2)); /* reuses the counters */
    cr_assert_eq(trk_section_tracker_enter(tracker, &cursor, 0, &header), TRK_ADMITTED);
    cr_assert_neq(cursor.counters, held);
}

Test(tracker, a_wild_run_or_section_number_stops_no_data)
{
    send_boundary(from(0, 10, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
    send_data(from(0, 4000000000, 1));
    send_data(from(0, 10, 4000000000));
    send_boundary(from(0, 10, 4000000000), TRK_BOUNDARY_SECTION_END, 1);
    while (closes_after_ms(SECTION_TIMEOUT_MS)) {
    }
    for (uint32_t section = 1; section <= 2; section++) {
        cr_assert_eq(send_data(from(0, 10, section)), TRK_ADMITTED);
        send_boundary(from(0, 10, section), TRK_BOUNDARY_SECTION_END, 1);
        cr_assert(closes_after_ms(SECTION_TIMEOUT_MS) && closed.run == 10 && closed.lumi_section == section);
        cr_assert_eq(closed.summary.books.passed[TRK_LEVEL_MESSAGES], 1);
    }
}

Test(tracker, ended_and_older_runs_are_stale_until_they_begin_again)
{
    send_boundary(from(0, 10, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
    cr_assert_eq(send_data(from(0, 9, 1)), TRK_ADMISSION_STALE);
    send_boundary(from(0, 10, 1), TRK_BOUNDARY_RUN_END, 0);
    cr_assert(closes_after_ms(0) && !closed.is_run);
    cr_assert(closes_after_ms(0) && closed.is_run && !closed.aborted);
    cr_assert_eq(send_data(from(0, 10, 1)), TRK_ADMISSION_STALE);
    send_boundary(from(0, 10, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
    cr_assert_eq(send_data(from(0, 10, 1)), TRK_ADMITTED);
}

Test(tracker, at_the_limit_of_open_sections_the_oldest_gives_way)
{
    for (uint32_t section = 1; section <= TRK_MAX_OPEN_SECTIONS; section++)
        cr_assert_eq(send_data(from(0, 1, section)), TRK_ADMITTED);
    cr_assert(!closes_after_ms(200));
    cr_assert_eq(send_data(from(0, 1, TRK_MAX_OPEN_SECTIONS + 1)), TRK_ADMISSION_FULL);
    cr_assert(closes_after_ms(0) && closed.lumi_section == 1);
    cr_assert_eq(send_data(from(0, 1, TRK_MAX_OPEN_SECTIONS + 1)), TRK_ADMITTED);
}

Test(tracker, at_the_limit_of_open_runs_silent_ones_give_way)
{
    for (uint32_t run = 1; run <= TRK_MAX_OPEN_RUNS; run++)
        cr_assert_eq(send_data(from(0, run, 1)), TRK_ADMITTED);
    cr_assert(!closes_after_ms(200));
    cr_assert_eq(send_data(from(0, 99, 1)), TRK_ADMISSION_FULL);
    trk_section_tracker_tick(tracker, now_ns);
    while (trk_section_tracker_take_closed(tracker, &closed)) {
    }
    cr_assert_eq(send_data(from(0, 99, 1)), TRK_ADMITTED);
}

Test(tracker, beyond_the_limit_of_channels_sections_close_by_deadline)
{
    for (uint32_t section = 1; section <= 2; section++) {
        for (uint32_t source = 0; source < TRK_MAX_RUN_CHANNELS + section - 1; source++) {
            send_data(from(source, 1, section));
            send_boundary(from(source, 1, section), TRK_BOUNDARY_SECTION_END, 1);
        }
        cr_assert(closes_after_ms(SECTION_TIMEOUT_MS));
        cr_assert_eq(closed.summary.record.closed_by,
                     section == 1 ? TRK_CLOSED_BY_COUNT : TRK_CLOSED_BY_DEADLINE);
        cr_assert_eq(closed.summary.record.announced_fragments, TRK_MAX_RUN_CHANNELS + section - 1);
    }
}

Test(tracker, an_old_setup_is_in_use_until_its_sections_have_closed)
{
    send_data(from(0, 1, 1));
    cr_assert(!trk_section_tracker_switch_setup(tracker, new_setup));
    send_boundary(from(0, 1, 1), TRK_BOUNDARY_SECTION_END, 1);
    cr_assert(trk_section_tracker_uses(tracker, old_setup));
    cr_assert(closes_after_ms(0) && !trk_section_tracker_uses(tracker, old_setup));
}
