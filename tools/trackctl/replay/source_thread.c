#include "tools/trackctl/replay/source_thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "tools/cli/socket_flags.h"

#define IDLE_NS 200000
#define LONGEST_LEAD_EVENTS 512
#define LONGEST_SLEEP_NS (2 * TRK_NS_PER_MS) /* for longer, the publisher waits and answers the daemons */

/* At low rates a core sleeps deeply and wakes late, so busy-wait for the last SPIN_NS before each event. */
#define SPARSE_RATE_HZ 1000
#define SPIN_NS 250000

static bool must_stop(const struct trk_schedule *schedule)
{
    return schedule->failed || trk_interrupted();
}

/* Sections count from event 1, so that a source that is restarted further on agrees with the others. */
static uint32_t section_of(const struct trk_schedule *schedule, uint64_t index)
{
    uint64_t before = schedule->first_event > 0 ? schedule->first_event - 1 : 0;
    if (schedule->run == 0)
        return 0;
    return schedule->section_events > 0 ? (uint32_t)((before + index) / schedule->section_events + 1) : 1;
}

static bool end_section(struct trk_source_thread *source, bool ends_run)
{
    struct trk_publisher *publisher = source->pool.publisher;
    for (uint32_t slot = 0; slot < source->schedule->slots; slot++)
        printf("run %u section %u source %u slot %u: %" PRIu64 " events\n", source->schedule->run,
               source->section, source->source_id, slot, trk_publisher_section_events(publisher, slot));
    fflush(stdout);
    source->section++;
    return ends_run ? trk_publisher_end_run(publisher) : trk_publisher_end_section(publisher);
}

static bool advance_to_section(struct trk_source_thread *source, uint32_t section)
{
    while (source->section < section)
        if (!end_section(source, false))
            return false;
    return true;
}

static uint64_t due_offset_ns(const struct trk_schedule *schedule, uint64_t index)
{
    return schedule->rate_hz > 0 ? (uint64_t)((double)index * 1e9 / schedule->rate_hz) : 0;
}

/* Returns the event's timestamp. With a rate that is the due time, so a late send counts as latency. */
static uint64_t await_due_time(const struct trk_source_thread *source, uint64_t index)
{
    const struct trk_schedule *schedule = source->schedule;
    if (schedule->rate_hz == 0)
        return trk_wall_ns();
    uint64_t offset_ns = due_offset_ns(schedule, index);
    uint64_t due_ns = schedule->start_ns + offset_ns;
    uint64_t early_ns = schedule->rate_hz <= SPARSE_RATE_HZ ? SPIN_NS : 0;
    for (uint64_t now_ns; (now_ns = trk_monotonic_ns()) < due_ns && !must_stop(schedule);)
        if (due_ns - now_ns > LONGEST_SLEEP_NS) {
            if (!trk_publisher_wait(source->pool.publisher, 1))
                break;
        } else if (due_ns - now_ns > early_ns) {
            trk_sleep_until(due_ns - early_ns);
        }
    return schedule->start_wall_ns + offset_ns;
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

/* Gets the events of the source's next message, from its nth on; none at the end. A message never holds
 * events of two luminosity sections. */
static uint32_t gather_events(struct trk_source_thread *source, uint64_t n, struct trk_event *events)
{
    const struct trk_schedule *schedule = source->schedule;
    const struct trk_message_pool_plan *plan = &source->pool.plan;
    const uint64_t first = index_of(plan, n);
    uint32_t count = 0;
    while (count < plan->pack - n % plan->pack &&
           section_of(schedule, index_of(plan, n + count)) == section_of(schedule, first)) {
        enum trk_supplied outcome = trk_event_supply_get(schedule->supply, source->index, first,
                                                         index_of(plan, n + count), &events[count]);
        if (outcome == TRK_SUPPLY_END || must_stop(schedule))
            break;
        if (outcome == TRK_SUPPLIED && !is_ahead(source))
            count++;
        else if (trk_publisher_wait(source->pool.publisher, 0))
            trk_sleep_ns(IDLE_NS);
        else
            return 0;
    }
    return count;
}

static bool send_events(struct trk_source_thread *source)
{
    const struct trk_schedule *schedule = source->schedule;
    struct trk_message_pool *pool = &source->pool;
    struct trk_event events[TRK_MAX_PACK];
    uint64_t n = 0;
    for (uint32_t count; (count = gather_events(source, n, events)) > 0; n += count) {
        if (!advance_to_section(source, section_of(schedule, index_of(&pool->plan, n))) ||
            !trk_message_pool_await(pool, n, count))
            return false;
        for (uint32_t i = 0; i < count; i++) {
            const uint64_t index = index_of(&pool->plan, n + i);
            if (schedule->first_event > 0)
                events[i].record.number = schedule->first_event + index;
            events[i].record.timestamp_ns = await_due_time(source, index);
        }
        if (must_stop(schedule))
            break;
        /* A file that is being read may be a pipe, and keep the next event back for any time. */
        const uint64_t next_due_ns =
            schedule->start_ns +
            due_offset_ns(schedule, index_of(&pool->plan, n + count + pool->plan.pack - 1));
        trk_publisher_gather(pool->publisher,
                             schedule->supply->is_whole && next_due_ns <= trk_monotonic_ns());
        if (!trk_message_pool_send(pool, n, events, count,
                                   (uint32_t)(events[0].record.number % schedule->slots)))
            return false;
        source->events_sent += count;
    }
    return !trk_publisher_error(pool->publisher) &&
           (must_stop(schedule) ||
            advance_to_section(source, section_of(schedule, schedule->supply->total - 1)));
}

void *trk_source_thread_run(void *argument)
{
    struct trk_source_thread *source = argument;
    struct trk_schedule *schedule = source->schedule;
    struct trk_publisher *publisher = source->pool.publisher;
    prctl(PR_SET_TIMERSLACK, 1000UL);
    source->section = section_of(schedule, 0);
    bool sent = (schedule->run == 0 || trk_publisher_begin_run(publisher, schedule->run, source->section)) &&
                send_events(source);
    trk_event_supply_leave(schedule->supply, source->index);
    sent = sent && (schedule->run == 0 || end_section(source, true));
    if (!sent)
        schedule->failed = true;
    source->delivered = sent && trk_publisher_finish(publisher);
    source->end_ns = trk_monotonic_ns();
    source->done = true;
    return NULL;
}
