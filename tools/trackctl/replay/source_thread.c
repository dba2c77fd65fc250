#include "tools/trackctl/replay/source_thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>

#define NAP_NS 200000
#define LONGEST_LEAD_EVENTS 128
#define LONGEST_SLEEP_NS (50 * TRK_NS_PER_MS)

/* At low rates a core sleeps deeply between events, so the last stretch before each is spun. */
#define SPARSE_RATE_HZ 1000
#define WAKING_NS 250000

static bool must_stop(const struct trk_schedule *schedule)
{
    return schedule->abandoned || trk_interrupted();
}

static uint64_t event_number(const struct trk_source_thread *player, uint64_t index)
{
    const struct trk_schedule *schedule = player->schedule;
    const struct trk_sample *sample = player->magazine.plan.sample;
    if (schedule->first_event > 0)
        return schedule->first_event + index;
    return sample->events[index % sample->event_count].record.number +
           index / sample->event_count * schedule->number_span;
}

/* Sections count from event 1, so that a source that is restarted further on agrees with the others. */
static uint32_t section_of(const struct trk_schedule *schedule, uint64_t index)
{
    uint64_t before = schedule->first_event > 0 ? schedule->first_event - 1 : 0;
    if (schedule->run == 0)
        return 0;
    return schedule->section_events > 0 ? (uint32_t)((before + index) / schedule->section_events + 1) : 1;
}

static bool send_boundaries(struct trk_source_socket *outlet, enum trk_boundary_kind kind)
{
    for (uint32_t i = 0; outlet->header.run != 0 && i < outlet->slot_count; i++) {
        struct trk_source_socket_slot *slot = &outlet->slots[i];
        const struct trk_boundary_record boundary = {
            .kind = kind, .events = slot->section_events, .fragments = slot->section_fragments};
        if (kind != TRK_BOUNDARY_RUN_BEGIN)
            printf("run %u section %u source %u slot %u: %" PRIu64 " events\n", outlet->header.run,
                   outlet->header.lumi_section, outlet->header.source_id, i, slot->section_events);
        slot->section_events = slot->section_fragments = 0;
        if (!trk_source_socket_send_boundary(outlet, i, boundary))
            return false;
    }
    fflush(stdout);
    return true;
}

static bool advance_to_section(struct trk_source_socket *outlet, uint32_t section)
{
    for (; outlet->header.lumi_section < section; outlet->header.lumi_section++)
        if (!send_boundaries(outlet, TRK_BOUNDARY_SECTION_END))
            return false;
    return true;
}

/* Returns the event's timestamp: with a rate, when it was due, so that lateness here counts as latency. */
static uint64_t await_turn(const struct trk_schedule *schedule, uint64_t index)
{
    if (schedule->rate_hz == 0)
        return trk_wall_ns();
    uint64_t offset_ns = (uint64_t)((double)index * 1e9 / schedule->rate_hz);
    uint64_t due_ns = schedule->start_ns + offset_ns;
    uint64_t early_ns = schedule->rate_hz <= SPARSE_RATE_HZ ? WAKING_NS : 0;
    for (uint64_t now_ns; (now_ns = trk_monotonic_ns()) < due_ns && !must_stop(schedule);)
        if (due_ns - now_ns > early_ns)
            trk_sleep_until(due_ns - now_ns < LONGEST_SLEEP_NS ? due_ns - early_ns
                                                               : now_ns + LONGEST_SLEEP_NS - early_ns);
    return schedule->start_wall_ns + offset_ns;
}

static bool send_round(struct trk_source_thread *player, struct trk_message_group *round,
                       const struct trk_stamp *stamps)
{
    struct trk_source_socket *outlet = &player->outlet;
    struct trk_header header = outlet->header;
    header.slot = (uint32_t)(stamps[0].number % outlet->slot_count);
    struct trk_source_socket_slot *slot = &outlet->slots[header.slot];
    for (size_t offset = 0; offset < round->messages.size;) {
        zmq_msg_t message;
        header.sequence = slot->sequence++;
        if (!trk_message_group_lend(round, &offset, &header, stamps, &message))
            return trk_fail(&outlet->error, "out of memory");
        if (!trk_source_socket_send(outlet, &message))
            return false;
    }
    slot->section_events += round->event_count;
    slot->section_fragments += (uint64_t)round->event_count * round->part_count;
    player->bytes_sent += round->messages.size;
    player->events_sent += round->event_count;
    return true;
}

/* The sources of a real readout follow one trigger, so none gets far ahead. */
static bool is_ahead(const struct trk_source_thread *player)
{
    const struct trk_schedule *schedule = player->schedule;
    for (uint32_t i = 0; i < schedule->in_step_count; i++)
        if (player->events_sent > schedule->in_step[i].events_sent + LONGEST_LEAD_EVENTS)
            return true;
    return false;
}

static uint64_t index_of(const struct trk_message_pool_plan *plan, uint64_t n)
{
    return plan->first + n * plan->stride;
}

/* A message stays within its section. */
static uint32_t events_in_round(const struct trk_schedule *schedule, const struct trk_message_pool_plan *plan,
                                uint64_t n)
{
    uint32_t count = 1;
    while (count < plan->pack && n + count < plan->event_count &&
           section_of(schedule, index_of(plan, n + count)) == section_of(schedule, index_of(plan, n)))
        count++;
    return count;
}

static bool send_events(struct trk_source_thread *player)
{
    const struct trk_schedule *schedule = player->schedule;
    const struct trk_message_pool_plan *plan = &player->magazine.plan;
    struct trk_stamp stamps[TRK_MAX_PACK] = {0};
    for (uint64_t turn = 0, n = 0; n < plan->event_count; turn++) {
        struct trk_message_group *round = trk_message_pool_group(&player->magazine, turn);
        while ((round->lent > 0 || is_ahead(player)) && !must_stop(schedule))
            trk_source_socket_idle(&player->outlet, NAP_NS);
        if (must_stop(schedule))
            return true;
        if (!trk_message_group_load(round, plan, n, events_in_round(schedule, plan, n),
                                    &player->outlet.error) ||
            !advance_to_section(&player->outlet, section_of(schedule, index_of(plan, n))))
            return false;
        for (uint32_t i = 0; i < round->event_count; i++, n++)
            stamps[i] = (struct trk_stamp){event_number(player, index_of(plan, n)),
                                           await_turn(schedule, index_of(plan, n))};
        if (!must_stop(schedule) && !send_round(player, round, stamps))
            return false;
    }
    return advance_to_section(&player->outlet, section_of(schedule, schedule->event_count - 1));
}

void *trk_source_thread_run(void *argument)
{
    struct trk_source_thread *player = argument;
    struct trk_source_socket *outlet = &player->outlet;
    prctl(PR_SET_TIMERSLACK, 1000UL);
    outlet->header.run = player->schedule->run;
    outlet->header.lumi_section = section_of(player->schedule, 0);
    bool sent = send_boundaries(outlet, TRK_BOUNDARY_RUN_BEGIN) && send_events(player) &&
                send_boundaries(outlet, TRK_BOUNDARY_RUN_END);
    if (!sent)
        player->schedule->abandoned = true;
    player->delivered = sent && trk_source_socket_finish(outlet);
    player->end_ns = trk_monotonic_ns();
    player->done = true;
    return NULL;
}
