#include <criterion/criterion.h>

#include "daemon/input/event_builder.h"
#include "reco/base/clock.h"

#define TIMEOUT_NS (1000 * TRK_NS_PER_MS)

enum {
    MESSAGE_BYTES = 10000
};

static struct trk_daemon_settings settings;
static struct trk_builder *builder;
static struct trk_section_counters counters;
static uint64_t incarnation = 1;
static uint64_t now_ns;
static struct trk_ticket *ticket;

static void create(uint32_t source_count, uint64_t bytes_per_source)
{
    settings.input_count = 1;
    settings.building = (struct trk_building_settings){.source_count = source_count,
                                                       .timeout_ms = TIMEOUT_NS / TRK_NS_PER_MS,
                                                       .bytes_per_source = bytes_per_source};
    for (uint32_t i = 0; i < source_count; i++)
        settings.building.sources[i] = i;
    builder = trk_builder_create(&settings, 1 << 20);
}

static uint32_t release_finished(void)
{
    uint32_t count = 0;
    for (struct trk_built_event *event; (event = trk_builder_take(builder)); count++) {
        trk_section_counters_release(event->metadata.counters);
        trk_builder_release(builder, event);
    }
    return count;
}

static uint64_t waiting_bytes(void)
{
    static struct trk_daemon_stats stats;
    trk_builder_read_stats(builder, &stats);
    return stats.building_bytes;
}

static void destroy(void)
{
    trk_builder_expire(builder, UINT64_MAX);
    release_finished();
    cr_assert(waiting_bytes() == 0 && !trk_section_counters_is_held(&counters));
    trk_builder_destroy(builder);
}

TestSuite(builder, .fini = destroy, .timeout = 60);

/* The fragment's size tells its source and part. */
static bool add_from(zmq_msg_t *message, uint32_t source, struct trk_event_record record)
{
    const struct trk_header header = {.source_id = source, .incarnation = incarnation};
    const struct trk_event event = {record, {zmq_msg_data(message), source * 10 + record.part}};
    return trk_builder_add(builder,
                           &(struct trk_incoming_fragment){0, &header, &event, message, &counters,
                                                           .arrival_ns = now_ns, .origin = {ticket, 0}},
                           now_ns);
}

static bool add_part(uint32_t source, uint64_t number, uint16_t part, uint16_t part_count)
{
    zmq_msg_t message;
    zmq_msg_init_size(&message, MESSAGE_BYTES);
    bool taken = add_from(&message, source, (struct trk_event_record){number, 0, part, part_count, 0});
    zmq_msg_close(&message);
    return taken;
}

static bool add(uint32_t source, uint64_t number)
{
    return add_part(source, number, 0, 1);
}

Test(builder, fragments_are_ordered_by_source_and_part)
{
    create(2, 0);
    add_part(1, 5, 1, 2);
    add_part(0, 5, 2, 3);
    add_part(0, 5, 0, 3);
    add_part(1, 5, 0, 2);
    add_part(0, 5, 1, 4);
    add_part(0, 5, 0, 3);
    cr_assert(counters.counts.dropped_for[TRK_DROP_PART_MISMATCH] == 1 &&
              counters.counts.dropped_for[TRK_DROP_DUPLICATE] == 1);
    cr_assert_null(trk_builder_take(builder));
    add_part(0, 5, 1, 3);
    struct trk_built_event *event = trk_builder_take(builder);
    const size_t expected[] = {0, 1, 2, 10, 11};
    size_t count = 0;
    for (const struct trk_fragment *fragment = event->fragments; fragment && count < 5;
         fragment = fragment->next)
        cr_assert_eq(fragment->body.size, expected[count++]);
    cr_assert(count == 5 && event->metadata.flags == 0);
    trk_section_counters_release(&counters);
    trk_builder_release(builder, event);
}

Test(builder, the_timeout_is_exact_and_names_any_of_the_most_sources)
{
    create(TRK_MAX_SOURCES, 0);
    for (uint32_t source = 0; source < TRK_MAX_SOURCES - 1; source++)
        add(source, 1);
    trk_builder_expire(builder, TIMEOUT_NS - 1);
    cr_assert_eq(trk_builder_finished(builder), 0);
    trk_builder_expire(builder, TIMEOUT_NS);
    struct trk_built_event *event = trk_builder_take(builder);
    cr_assert(event->metadata.flags == TRK_EVENT_INCOMPLETE && event->metadata.missing[0] == 0 &&
              event->metadata.missing[3] == UINT64_C(1) << 63);
    trk_section_counters_release(&counters);
    trk_builder_release(builder, event);
}

Test(builder, runs_and_restarts_keep_equal_numbers_apart)
{
    create(1, 0);
    add(0, 1);
    add(0, 1);
    cr_assert_eq(release_finished(), 1);
    incarnation++;
    add(0, 1);
    cr_assert_eq(release_finished(), 1, "outside a run, a restarted source may count afresh");
    counters.run_serial = 1;
    add(0, 1);
    incarnation++;
    add(0, 1);
    cr_assert_eq(release_finished(), 1, "within a run it may not");
    cr_assert_eq(counters.counts.dropped_for[TRK_DROP_DUPLICATE], 2);
}

Test(builder, incarnations_may_count_from_zero_and_come_in_turns)
{
    create(1, 0);
    for (int pass = 0; pass < 2; pass++)
        for (incarnation = 0; incarnation < 2; incarnation++)
            add(0, 1);
    cr_assert(release_finished() == 2 && counters.counts.dropped_for[TRK_DROP_DUPLICATE] == 2);
}

Test(builder, unlisted_sources_on_one_input_do_not_look_like_restarts)
{
    create(0, 0);
    for (uint16_t part = 0; part < 2; part++) {
        for (incarnation = 7; incarnation <= 8; incarnation++)
            add_part((uint32_t)incarnation, 1, part, 2);
        trk_builder_expire(builder, UINT64_MAX);
    }
    cr_assert(release_finished() == 2 && counters.counts.dropped_for[TRK_DROP_LATE] == 2);
}

Test(builder, the_memory_of_finished_events_has_its_stated_reach)
{
    create(1, 0);
    add(0, 1);
    add(0, TRK_REMEMBERED_EVENTS);
    add(0, 1);
    cr_assert_eq(release_finished(), 2);
    add(0, 1 + TRK_REMEMBERED_EVENTS);
    add(0, 1);
    cr_assert_eq(release_finished(), 2);
}

Test(builder, a_source_waits_at_its_limit_of_fragments)
{
    create(2, UINT64_C(1) << 30);
    for (uint64_t number = 1; number <= TRK_MAX_FRAGMENTS_PER_SOURCE; number++)
        cr_assert(add(0, number));
    cr_assert(!add(0, 9999));
    cr_assert(add(1, 1) && release_finished() == 1);
    cr_assert(add(0, 9999));
}

Test(builder, a_shared_message_counts_once_and_until_its_last_fragment_goes)
{
    create(2, 0);
    zmq_msg_t message;
    zmq_msg_init_size(&message, MESSAGE_BYTES);
    for (uint64_t number = 1; number <= 2; number++)
        add_from(&message, 0, (struct trk_event_record){.number = number, .part_count = 1});
    zmq_msg_close(&message);
    for (uint64_t number = 1; number <= 2; number++) {
        cr_assert_eq(waiting_bytes(), MESSAGE_BYTES);
        add(1, number);
        release_finished();
    }
}

Test(builder, only_a_source_that_has_proved_absent_is_not_waited_for)
{
    create(2, MESSAGE_BYTES);
    now_ns = 10 * TIMEOUT_NS;
    cr_assert(add(0, 1) && !add(0, 2) && release_finished() == 0);
    trk_builder_expire(builder, now_ns += TIMEOUT_NS);
    cr_assert_eq(release_finished(), 1);
    cr_assert(add(0, 2) && !add(0, 3) && release_finished() == 1);
    add(1, 2); /* late, but it is back */
    cr_assert(add(0, 3) && !add(0, 4) && release_finished() == 0);
}

Test(builder, each_part_restarts_the_timeout)
{
    create(0, 0);
    add_part(7, 1, 0, 3);
    add_part(8, 1, 1, 3); /* another source's event */
    now_ns = TIMEOUT_NS - 1;
    add_part(7, 1, 1, 3);
    trk_builder_expire(builder, TIMEOUT_NS);
    cr_assert_eq(release_finished(), 1);
    add_part(7, 1, 2, 3);
    cr_assert(release_finished() == 1 && counters.counts.passed[TRK_LEVEL_FRAGMENTS] == 4);
}

static uint32_t finished_within(uint64_t duration_ns, uint64_t peers)
{
    for (const uint64_t end_ns = now_ns + duration_ns; now_ns < end_ns;) {
        trk_builder_set_peers(builder, peers, now_ns += TIMEOUT_NS / 10);
        trk_builder_expire(builder, now_ns);
    }
    return release_finished();
}

Test(builder, with_confirmed_delivery_an_event_waits_for_a_connected_source_that_is_only_behind)
{
    static struct trk_ticket held = {.holders = 1};
    ticket = &held;
    create(2, 0);
    for (uint64_t number = 1; number <= 4; number++)
        add(0, number);
    cr_assert_eq(finished_within(8 * TIMEOUT_NS, 2), 0);
    add(1, 1);
    cr_assert_eq(finished_within(8 * TIMEOUT_NS, 2), 1);
    add(1, 3);
    cr_assert_eq(finished_within(2 * TIMEOUT_NS, 2), 2, "the source has skipped the second event");
    cr_assert_eq(finished_within(TRK_STALLED_SOURCE_S * TRK_NS_PER_S, 2), 1,
                 "it has been silent for too long");
    add(0, 5);
    cr_assert_eq(finished_within(TIMEOUT_NS, 2), 1, "and is not waited for again");
    add(1, 6);
    cr_assert_eq(finished_within(2 * TIMEOUT_NS, 1), 1, "nor is one that has left");
}

Test(builder, a_source_that_is_heard_but_never_catches_up_is_not_waited_for_without_end)
{
    static struct trk_ticket held = {.holders = 1};
    ticket = &held;
    create(2, 0);
    add(0, 1000);
    for (uint64_t second = 1; second <= TRK_LONGEST_BUILDING_S; second++) {
        add(0, second);
        add(1, second);
        cr_assert_eq(finished_within(TRK_NS_PER_S, 2), 1 + (second == TRK_LONGEST_BUILDING_S));
    }
}
