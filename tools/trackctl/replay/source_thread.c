#include "tools/trackctl/replay/source_thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>

#define IDLE_NS 200000
#define LONGEST_LEAD_EVENTS 128
#define LONGEST_SLEEP_NS (50 * TRK_NS_PER_MS)

/* At low rates a core sleeps deeply and wakes late, so busy-wait for the last SPIN_NS before each event. */
#define SPARSE_RATE_HZ 1000
#define SPIN_NS 250000

static bool must_stop(const struct trk_schedule *schedule)
{
    return schedule->failed || trk_interrupted();
}

static uint64_t event_number(const struct trk_source_thread *source, uint64_t index)
{
    const struct trk_schedule *schedule = source->schedule;
    const struct trk_sample *sample = source->pool.plan.sample;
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

static bool send_boundaries(struct trk_source_socket *socket, enum trk_boundary_kind kind)
{
    for (uint32_t i = 0; socket->header.run != 0 && i < socket->slot_count; i++) {
        struct trk_source_socket_slot *slot = &socket->slots[i];
        const struct trk_boundary_record boundary = {
            .kind = kind, .events = slot->section_events, .fragments = slot->section_fragments};
        if (kind != TRK_BOUNDARY_RUN_BEGIN)
            printf("run %u section %u source %u slot %u: %" PRIu64 " events\n", socket->header.run,
                   socket->header.lumi_section, socket->header.source_id, i, slot->section_events);
        slot->section_events = slot->section_fragments = 0;
        if (!trk_source_socket_send_boundary(socket, i, boundary))
            return false;
    }
    fflush(stdout);
    return true;
}

static bool advance_to_section(struct trk_source_socket *socket, uint32_t section)
{
    for (; socket->header.lumi_section < section; socket->header.lumi_section++)
        if (!send_boundaries(socket, TRK_BOUNDARY_SECTION_END))
            return false;
    return true;
}

/* Returns the event's timestamp. With a rate that is the due time, so a late send counts as latency. */
static uint64_t await_due_time(const struct trk_schedule *schedule, uint64_t index)
{
    if (schedule->rate_hz == 0)
        return trk_wall_ns();
    uint64_t offset_ns = (uint64_t)((double)index * 1e9 / schedule->rate_hz);
    uint64_t due_ns = schedule->start_ns + offset_ns;
    uint64_t early_ns = schedule->rate_hz <= SPARSE_RATE_HZ ? SPIN_NS : 0;
    for (uint64_t now_ns; (now_ns = trk_monotonic_ns()) < due_ns && !must_stop(schedule);)
        if (due_ns - now_ns > early_ns)
            trk_sleep_until(due_ns - now_ns < LONGEST_SLEEP_NS ? due_ns - early_ns
                                                               : now_ns + LONGEST_SLEEP_NS - early_ns);
    return schedule->start_wall_ns + offset_ns;
}

static bool send_group(struct trk_source_thread *source, struct trk_message_group *group,
                       const struct trk_stamp *stamps)
{
    struct trk_source_socket *socket = &source->socket;
    struct trk_header header = socket->header;
    header.slot = (uint32_t)(stamps[0].number % socket->slot_count);
    struct trk_source_socket_slot *slot = &socket->slots[header.slot];
    for (size_t offset = 0; offset < group->messages.size;) {
        zmq_msg_t message;
        header.sequence = slot->sequence++;
        if (!trk_message_group_next(group, &offset, &header, stamps, &message))
            return trk_fail(&socket->error, "out of memory");
        if (!trk_source_socket_send(socket, &message))
            return false;
    }
    slot->section_events += group->event_count;
    slot->section_fragments += (uint64_t)group->event_count * group->part_count;
    source->bytes_sent += group->messages.size;
    source->events_sent += group->event_count;
    return true;
}

/* The sources of a real readout follow one trigger, so none gets far ahead. */
static bool is_ahead(const struct trk_source_thread *source)
{
    const struct trk_schedule *schedule = source->schedule;
    for (uint32_t i = 0; i < schedule->lockstep_count; i++)
        if (source->events_sent > schedule->lockstep[i].events_sent + LONGEST_LEAD_EVENTS)
            return true;
    return false;
}

static uint64_t index_of(const struct trk_message_pool_plan *plan, uint64_t n)
{
    return plan->first + n * plan->stride;
}

/* A message never holds events of two luminosity sections. */
static uint32_t events_in_group(const struct trk_schedule *schedule, const struct trk_message_pool_plan *plan,
                                uint64_t n)
{
    uint32_t count = 1;
    while (count < plan->pack && n + count < plan->event_count &&
           section_of(schedule, index_of(plan, n + count)) == section_of(schedule, index_of(plan, n)))
        count++;
    return count;
}

static bool send_events(struct trk_source_thread *source)
{
    const struct trk_schedule *schedule = source->schedule;
    const struct trk_message_pool_plan *plan = &source->pool.plan;
    struct trk_stamp stamps[TRK_MAX_PACK] = {0};
    for (uint64_t send_index = 0, n = 0; n < plan->event_count; send_index++) {
        struct trk_message_group *group = &source->pool.groups[send_index % source->pool.group_count];
        while ((group->in_flight > 0 || is_ahead(source)) && !must_stop(schedule))
            trk_source_socket_idle(&source->socket, IDLE_NS);
        if (must_stop(schedule))
            return true;
        if (!trk_message_group_load(group, plan, n, events_in_group(schedule, plan, n),
                                    &source->socket.error) ||
            !advance_to_section(&source->socket, section_of(schedule, index_of(plan, n))))
            return false;
        for (uint32_t i = 0; i < group->event_count; i++, n++)
            stamps[i] = (struct trk_stamp){event_number(source, index_of(plan, n)),
                                           await_due_time(schedule, index_of(plan, n))};
        if (!must_stop(schedule) && !send_group(source, group, stamps))
            return false;
    }
    return advance_to_section(&source->socket, section_of(schedule, schedule->event_count - 1));
}

void *trk_source_thread_run(void *argument)
{
    struct trk_source_thread *source = argument;
    struct trk_source_socket *socket = &source->socket;
    prctl(PR_SET_TIMERSLACK, 1000UL);
    socket->header.run = source->schedule->run;
    socket->header.lumi_section = section_of(source->schedule, 0);
    bool sent = send_boundaries(socket, TRK_BOUNDARY_RUN_BEGIN) && send_events(source) &&
                send_boundaries(socket, TRK_BOUNDARY_RUN_END);
    if (!sent)
        source->schedule->failed = true;
    source->delivered = sent && trk_source_socket_finish(socket);
    source->end_ns = trk_monotonic_ns();
    source->done = true;
    return NULL;
}
