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
    header.type = TRK_TYPE_RAW;
    enum trk_admission admission =
        trk_section_tracker_enter(tracker, &cursor, header.source_id % settings.input_count, &header);
    if (admission == TRK_ADMITTED) {
        cursor.counters->counts.in[TRK_LEVEL_MESSAGES]++;
        cursor.counters->counts.passed[TRK_LEVEL_MESSAGES]++;
        cursor.counters->counts.passed[TRK_LEVEL_FRAGMENTS]++;
        cursor.counters->counts.channel_fragments[cursor.channel]++;
        trk_section_counters_release(cursor.counters);
    }
    return admission;
}

static void send_boundary(struct trk_header header, enum trk_boundary_kind kind, uint64_t fragments)
{
    const struct trk_boundary_record boundary = {.kind = kind, .fragments = fragments};
    cr_assert_eq(trk_section_tracker_add_boundary(tracker, header.source_id % settings.input_count, &header,
                                                  &boundary, (struct trk_upstream){0}),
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

/* Lets the time pass, and returns whether that run closed. */
static bool run_closes_in_ms(uint32_t run, uint64_t elapsed_ms)
{
    bool found = false;
    for (bool more = closes_after_ms(elapsed_ms); more; more = closes_after_ms(0))
        found |= closed.is_run && closed.run == run;
    return found;
}

static void expect_section_by_count(struct trk_header header)
{
    cr_assert_eq(send_data(header), TRK_ADMITTED);
    send_boundary(header, TRK_BOUNDARY_SECTION_END, 1);
    cr_assert(closes_after_ms(0) && closed.run == header.run && closed.lumi_section == header.lumi_section);
    cr_assert(closed.summary.record.closed_by == TRK_CLOSED_BY_COUNT && closed.summary.record.flags == 0 &&
              closed.summary.record.announced_fragments == 1);
}

Test(tracker, no_boundary_of_another_source_ends_a_run_that_pauses)
{
    send_boundary(from(0, 11, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
    send_data(from(0, 11, 1));
    send_boundary(from(1, 11, 1), TRK_BOUNDARY_RUN_END, 0);
    send_boundary(from(1, 10, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
    send_data(from(1, 10, 1));
    send_boundary(from(1, 12, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
    send_boundary(from(1, 13, 1), TRK_BOUNDARY_RUN_END, 0);
    cr_assert(!run_closes_in_ms(11, 10 * SECTION_TIMEOUT_MS));
    expect_section_by_count(from(0, 11, 2));
}

Test(tracker, a_run_goes_on_after_a_stray_beginning_or_end_from_its_own_source)
{
    send_data(from(0, 11, 1));
    send_boundary(from(0, 12, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
    cr_assert(run_closes_in_ms(11, SECTION_TIMEOUT_MS));
    cr_assert_eq(send_data(from(0, 11, 1)), TRK_ADMITTED);
    send_boundary(from(0, 11, 1), TRK_BOUNDARY_RUN_END, 1);
    cr_assert(run_closes_in_ms(11, 0));
    cr_assert_eq(send_data(from(0, 11, 1)), TRK_ADMISSION_STALE);
    expect_section_by_count(from(0, 11, 2));
}

Test(tracker, repeated_boundaries_hold_no_run_open)
{
    for (int i = 0; i < 2; i++) {
        send_boundary(from(0, 5, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
        send_boundary(from(0, 5, 1), TRK_BOUNDARY_SECTION_END, 0);
        cr_assert_eq(run_closes_in_ms(5, RUN_TIMEOUT_MS / 2), i == 1);
    }
}

Test(tracker, a_corrupt_section_source_or_incarnation_costs_no_later_section)
{
    send_boundary(from(0, 3, 1), TRK_BOUNDARY_RUN_BEGIN, 0);
    expect_section_by_count(from(0, 3, 1));
    struct trk_header strays[] = {from(0, 3, 1U << 30), from(64, 3, 1), from(0, 3, 1)};
    strays[2].incarnation = 77;
    for (size_t i = 0; i < 3; i++)
        send_boundary(strays[i], TRK_BOUNDARY_SECTION_END, 1);
    send_data(from(0, 3, 2));
    send_boundary(from(0, 3, 2), TRK_BOUNDARY_SECTION_END, 1);
    cr_assert(!run_closes_in_ms(3, SECTION_TIMEOUT_MS));
    expect_section_by_count(from(0, 3, 3));
}

Test(tracker, a_flood_of_stray_boundaries_makes_room_at_its_own_cost)
{
    send_data(from(0, 3, 1));
    const struct trk_boundary_record end = {.kind = TRK_BOUNDARY_SECTION_END, .fragments = 1};
    for (uint32_t i = 0; i < 1000; i++) {
        const struct trk_header stray = i < 500 ? from(0, 3, 1000 + 2 * i) : from(0, i, 1);
        while (trk_section_tracker_add_boundary(tracker, 0, &stray, &end, (struct trk_upstream){0}) ==
               TRK_ADMISSION_FULL)
            for (bool more = closes_after_ms(200); more; more = closes_after_ms(0))
                cr_assert(closed.run != 3 || closed.lumi_section >= 1000);
    }
}

Test(tracker, ends_of_sections_may_come_in_any_order)
{
    send_data(from(0, 3, 1));
    expect_section_by_count(from(0, 3, 2));
    send_boundary(from(0, 3, 1), TRK_BOUNDARY_SECTION_END, 1);
    cr_assert(closes_after_ms(0) && closed.lumi_section == 1 &&
              closed.summary.record.announced_fragments == 1);
    send_boundary(from(0, 3, 1), TRK_BOUNDARY_SECTION_END, 1);
    cr_assert(!closes_after_ms(SECTION_TIMEOUT_MS), "a repeat makes no supplement");
}

static const struct trk_setup *setup_of(struct trk_header header)
{
    struct trk_channel_cursor cursor = {0};
    cr_assert_eq(trk_section_tracker_enter(tracker, &cursor, 0, &header), TRK_ADMITTED);
    trk_section_counters_release(cursor.counters);
    return cursor.counters->setup;
}

Test(tracker, a_switch_at_a_named_section_spares_earlier_ones_that_open_later)
{
    send_data(from(0, 5, 2));
    cr_assert(trk_section_tracker_switch_setup_at(tracker, new_setup, 5, 4));
    cr_assert(setup_of(from(0, 5, 4)) == new_setup && setup_of(from(0, 5, 3)) == old_setup);
    cr_assert(setup_of(from(0, 5, 5)) == new_setup);
    for (int minutes = 0; minutes < 2; minutes++) {
        cr_assert(trk_section_tracker_uses(tracker, old_setup));
        run_closes_in_ms(5, 30000);
    }
    cr_assert(!trk_section_tracker_uses(tracker, old_setup));
    cr_assert(!trk_section_tracker_switch_setup_at(tracker, old_setup, 5, 5), "that section has opened");
}

Test(tracker, a_section_waits_only_for_the_slots_that_the_node_has_held_all_along)
{
    settings.farm.slots = 2;
    struct trk_header other_slot = from(0, 1, 1);
    other_slot.slot = 1;
    trk_section_tracker_hold_slots(tracker, &(struct trk_slot_set){{3}});
    send_data(other_slot);
    trk_section_tracker_hold_slots(tracker, &(struct trk_slot_set){{1}});
    expect_section_by_count(from(0, 1, 1));
    cr_assert_eq(closed.announcements->slots.bits[0], 1);

    trk_section_tracker_hold_slots(tracker, &(struct trk_slot_set){{3}});
    for (uint32_t section = 2; section <= 3; section++) {
        other_slot.lumi_section = section;
        send_data(other_slot);
        send_boundary(from(0, 1, section), TRK_BOUNDARY_SECTION_END, 0);
        cr_assert(!closes_after_ms(1));
        send_boundary(other_slot, TRK_BOUNDARY_SECTION_END, 2);
        cr_assert_eq(closes_after_ms(1), section == 2, "only its first section was shared with another node");
    }
}
