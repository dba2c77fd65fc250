#include "tools/trackctl/replay/message_pool.h"

#include <inttypes.h>
#include <stdlib.h>

#define AMPLE_BYTES (UINT64_C(64) << 20) /* in flight, to keep a connection busy */
#define MOST_BYTES (UINT64_C(1) << 30)   /* the largest sample that is encoded whole in advance */

enum {
    AMPLE_GROUPS = 32,
    FEW_EVENTS = 4,
};

static const struct trk_event *nth_event(const struct trk_message_pool_plan *plan, uint64_t n)
{
    return &plan->sample->events[(plan->first + n * plan->stride) % plan->sample->event_count];
}

static bool begin_message(struct trk_message_group *group, const struct trk_pipeline_tools *tools)
{
    const struct trk_header header = {.type = TRK_TYPE_RAW, .pipeline = trk_tools_pipeline(tools)->wire_id};
    struct trk_writer writer = {trk_buffer_extend(&group->messages, sizeof header), sizeof header, 0};
    if (writer.data)
        trk_write_header(&writer, &header);
    return writer.data != NULL;
}

/* Adds an event to the message at *start. An event in parts gets a new message for each part. */
static bool append_event(struct trk_message_group *group, const struct trk_message_pool_plan *plan,
                         const struct trk_event *event, size_t *start)
{
    const struct trk_pipeline_tools *tools = plan->sample->tools;
    struct trk_buffer share = {0};
    bool ok = plan->share_count == 1 || tools->split(event->body, plan->share, plan->share_count, &share);
    struct trk_bytes body = plan->share_count == 1 ? event->body : trk_buffer_bytes(&share);
    uint64_t part_count = body.size > 0 && plan->pack == 1 ? (body.size - 1) / plan->part_bytes + 1 : 1;
    group->part_count = (uint16_t)(part_count < TRK_MAX_PARTS ? part_count : TRK_MAX_PARTS);
    for (uint16_t part = 0; ok && part < group->part_count; part++) {
        const struct trk_event_record record = {
            .part = part, .part_count = group->part_count, .flags = event->record.flags};
        *start = part > 0 ? group->messages.size : *start;
        ok = (group->messages.size > *start || begin_message(group, tools)) &&
             trk_buffer_append_section(&group->messages, TRK_SECTION_EVENT, sizeof record, 1, &record) &&
             (group->part_count == 1 ? trk_buffer_append(&group->messages, body.data, body.size)
                                     : tools->split(body, part, group->part_count, &group->messages));
        size_t bytes = group->messages.size - *start;
        ok = ok && trk_finish_message(&(struct trk_writer){group->messages.data + *start, bytes, bytes});
    }
    trk_buffer_free(&share);
    return ok;
}

bool trk_message_group_load(struct trk_message_group *group, const struct trk_message_pool_plan *plan,
                            uint64_t n, uint32_t event_count, struct trk_error *error)
{
    if (group->first_event == nth_event(plan, n) && group->event_count == event_count)
        return true;
    group->first_event = nth_event(plan, n);
    group->event_count = event_count;
    group->messages.size = 0;
    size_t start = 0;
    for (uint32_t i = 0; i < event_count; i++)
        if (!append_event(group, plan, nth_event(plan, n + i), &start))
            return trk_fail(error, "no memory for event %" PRIu64, nth_event(plan, n + i)->record.number);
    return true;
}

/* The sequence of events repeats with some period. With a multiple of that many groups, each group always
 * holds the same events and is encoded only once. */
static uint64_t choose_group_count(const struct trk_message_pool_plan *plan)
{
    uint64_t period = 0;
    uint64_t period_bytes = 1;
    do
        period_bytes += nth_event(plan, period++ * plan->pack)->body.size * plan->pack / plan->share_count;
    while (nth_event(plan, period * plan->pack) != nth_event(plan, 0));
    uint64_t group_bytes = period_bytes / period + 1;
    uint64_t ample =
        AMPLE_BYTES / group_bytes + 2 < AMPLE_GROUPS ? AMPLE_BYTES / group_bytes + 2 : AMPLE_GROUPS;
    uint64_t count =
        period > FEW_EVENTS && period_bytes > MOST_BYTES ? ample : (ample + period - 1) / period * period;
    uint64_t needed = (plan->event_count + plan->pack - 1) / plan->pack;
    return count < needed ? count : needed;
}

bool trk_message_pool_fill(struct trk_message_pool *pool, const struct trk_message_pool_plan *plan,
                           struct trk_error *error)
{
    uint64_t group_count = choose_group_count(plan);
    *pool = (struct trk_message_pool){*plan, calloc(group_count + 1, sizeof *pool->groups), 0};
    if (!pool->groups)
        return trk_fail(error, "no memory for the messages");
    pool->group_count = group_count;
    for (uint64_t send_index = 0; send_index < group_count; send_index++)
        if (!trk_message_group_load(&pool->groups[send_index], plan, send_index * plan->pack, plan->pack,
                                    error))
            return false;
    return true;
}

void trk_message_pool_free(struct trk_message_pool *pool)
{
    for (uint64_t i = 0; i < pool->group_count; i++)
        trk_buffer_free(&pool->groups[i].messages);
    free(pool->groups);
}

static void release_message(void *data, void *group)
{
    /* The load pairs with the increment in trk_message_group_next, because ThreadSanitizer cannot see
     * libzmq's own synchronization. */
    _Atomic uint32_t *in_flight = &((struct trk_message_group *)group)->in_flight;
    (void)data;
    (void)atomic_load(in_flight);
    --*in_flight;
}

bool trk_message_group_next(struct trk_message_group *group, size_t *offset, const struct trk_header *header,
                            const struct trk_stamp *stamps, zmq_msg_t *message)
{
    struct trk_header *stamped = (struct trk_header *)(group->messages.data + *offset);
    stamped->slot = header->slot;
    stamped->source_id = header->source_id;
    stamped->incarnation = header->incarnation;
    stamped->sequence = header->sequence;
    stamped->run = header->run;
    stamped->lumi_section = header->lumi_section;
    stamped->timestamp_ns = stamps[group->event_count - 1].timestamp_ns;
    struct trk_bytes rest = {(const uint8_t *)(stamped + 1), stamped->payload_bytes};
    for (struct trk_event event; trk_next_event(&rest, &event) == TRK_DECODE_OK; stamps++) {
        struct trk_event_record *record = (struct trk_event_record *)event.body.data - 1;
        record->number = stamps->number;
        record->timestamp_ns = stamps->timestamp_ns;
    }
    size_t bytes = sizeof *stamped + stamped->payload_bytes;
    *offset += bytes;
    group->in_flight++;
    return zmq_msg_init_data(message, stamped, bytes, release_message, group) == 0;
}
