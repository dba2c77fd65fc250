#include "tools/trackctl/replay/message_pool.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define AMPLE_BYTES (UINT64_C(64) << 20) /* in flight, to keep a connection busy */
#define MOST_BYTES (UINT64_C(1) << 30)   /* that are encoded in advance */

enum {
    AMPLE_GROUPS = 32,
    MOST_HELD_GROUPS = 4096,
    GROUP_OVERHEAD_BYTES = 4096, /* headers, and what cutting an event adds */
};

struct trk_encoded_message {
    struct trk_frame *frame;
    size_t payload_bytes;
};

static bool append_event(struct trk_buffer *payload, const struct trk_pipeline_tools *tools,
                         struct trk_event_record record, struct trk_bytes body)
{
    return trk_buffer_append_section(payload, TRK_SECTION_EVENT, sizeof record, 1, &record) &&
           (record.part_count == 1 ? trk_buffer_append(payload, body.data, body.size)
                                   : tools->split(body, record.part, record.part_count, payload));
}

static bool send_message(struct trk_message_pool *pool, struct trk_encoded_message message, uint32_t slot)
{
    pool->sent_bytes += sizeof(struct trk_header) + message.payload_bytes;
    return trk_publisher_send_frame(pool->publisher, message.frame, slot);
}

/* Moves the payload into a frame, and adds that to the group. Without a group it is sent. */
static bool end_message(struct trk_message_pool *pool, struct trk_buffer *payload, struct trk_buffer *group,
                        uint32_t slot)
{
    const struct trk_encoded_message message = {trk_publisher_make_frame(pool->publisher, payload->size),
                                                payload->size};
    if (!message.frame)
        return false;
    memcpy(trk_publisher_payload(pool->publisher, message.frame), payload->data, payload->size);
    payload->size = 0;
    bool ok = group ? trk_buffer_append(group, &message, sizeof message) : send_message(pool, message, slot);
    if (!group || !ok)
        trk_publisher_free_frame(message.frame);
    return ok;
}

static bool encode(struct trk_message_pool *pool, const struct trk_event *events, uint32_t count,
                   struct trk_buffer *group, uint32_t slot)
{
    const struct trk_message_pool_plan *plan = &pool->plan;
    const struct trk_pipeline_tools *tools = plan->supply->tools;
    struct trk_buffer payload = {0};
    struct trk_buffer share = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        share.size = 0;
        ok = plan->share_count == 1 || tools->split(events[i].body, plan->share, plan->share_count, &share);
        struct trk_bytes body = plan->share_count == 1 ? events[i].body : trk_buffer_bytes(&share);
        uint64_t part_count = body.size > 0 && plan->pack == 1 ? (body.size - 1) / plan->part_bytes + 1 : 1;
        struct trk_event_record record = events[i].record;
        record.part_count = (uint16_t)(part_count < TRK_MAX_PARTS ? part_count : TRK_MAX_PARTS);
        for (record.part = 0; ok && record.part < record.part_count; record.part++)
            ok = append_event(&payload, tools, record, body) &&
                 (i + 1 < count || end_message(pool, &payload, group, slot));
    }
    trk_buffer_free(&payload);
    trk_buffer_free(&share);
    pool->lacks_memory = !ok && !trk_publisher_error(pool->publisher);
    return ok;
}

static const struct trk_event *nth_event(const struct trk_message_pool_plan *plan, uint64_t n)
{
    return &plan->supply->events[(plan->first + n * plan->stride) % plan->supply->file_events];
}

/* The sequence of events repeats with some period. With a multiple of that many groups, each group always
 * holds the same events. A quarter of a publisher's memory is left for other messages. */
static uint64_t choose_group_count(const struct trk_message_pool_plan *plan)
{
    assert(plan->pack > 0);
    uint64_t period = 0;
    uint64_t period_bytes = 0;
    do {
        for (uint32_t i = 0; i < plan->pack; i++)
            period_bytes += nth_event(plan, period * plan->pack + i)->body.size / plan->share_count;
        period_bytes += GROUP_OVERHEAD_BYTES;
    } while (nth_event(plan, ++period * plan->pack) != nth_event(plan, 0));
    uint64_t ample = AMPLE_BYTES * period / period_bytes + 2;
    ample = plan->held_bytes > 0 ? MOST_HELD_GROUPS : ample < AMPLE_GROUPS ? ample : AMPLE_GROUPS;
    uint64_t periods = (ample + period - 1) / period;
    uint64_t room = (plan->held_bytes > 0 ? plan->held_bytes / 4 * 3 : MOST_BYTES) / period_bytes;
    uint64_t count = period * (periods < room ? periods : room);
    uint64_t needed = plan->supply->total / plan->stride / plan->pack;
    return count < needed ? count : 0;
}

bool trk_message_pool_fill(struct trk_message_pool *pool)
{
    const struct trk_message_pool_plan *plan = &pool->plan;
    uint64_t group_count = plan->supply->is_whole ? choose_group_count(plan) : 0;
    pool->groups = calloc(group_count + 1, sizeof *pool->groups);
    pool->lacks_memory = !pool->groups;
    pool->group_count = pool->groups ? group_count : 0;
    struct trk_event events[TRK_MAX_PACK];
    uint64_t held_bytes = 0;
    for (uint64_t group = 0; group < pool->group_count; group++) {
        for (uint32_t i = 0; i < plan->pack; i++)
            events[i] = *nth_event(plan, group * plan->pack + i);
        if (!encode(pool, events, plan->pack, &pool->groups[group], 0))
            return false;
        const struct trk_encoded_message *messages = (struct trk_encoded_message *)pool->groups[group].data;
        for (size_t i = 0; i < pool->groups[group].size / sizeof *messages; i++)
            held_bytes += messages[i].payload_bytes + GROUP_OVERHEAD_BYTES;
        /* This source's shares are larger than the others', and would leave no room. */
        if (plan->held_bytes > 0 && held_bytes > plan->held_bytes / 8 * 7)
            trk_message_pool_free(pool);
    }
    return !pool->lacks_memory;
}

void trk_message_pool_free(struct trk_message_pool *pool)
{
    for (struct trk_buffer *group = pool->groups; group < pool->groups + pool->group_count; group++) {
        const struct trk_encoded_message *messages = (const struct trk_encoded_message *)group->data;
        for (size_t i = 0; i < group->size / sizeof *messages; i++)
            trk_publisher_free_frame(messages[i].frame);
        trk_buffer_free(group);
    }
    free(pool->groups);
    pool->groups = NULL;
    pool->group_count = 0;
}

/* The messages that were encoded in advance for these events; none if there are none. */
static const struct trk_encoded_message *find_group(const struct trk_message_pool *pool, uint64_t n,
                                                    uint32_t count, size_t *message_count)
{
    *message_count = 0;
    if (pool->group_count == 0 || count != pool->plan.pack || n % count != 0)
        return NULL;
    const struct trk_buffer *group = &pool->groups[n / count % pool->group_count];
    *message_count = group->size / sizeof(struct trk_encoded_message);
    return (const struct trk_encoded_message *)group->data;
}

bool trk_message_pool_await(struct trk_message_pool *pool, uint64_t n, uint32_t count)
{
    size_t message_count;
    const struct trk_encoded_message *messages = find_group(pool, n, count, &message_count);
    bool ok = true;
    for (size_t i = 0; ok && i < message_count; i++)
        ok = trk_publisher_await_frame(pool->publisher, messages[i].frame);
    return ok;
}

static void restamp(const struct trk_message_pool *pool, struct trk_encoded_message message,
                    const struct trk_event *events)
{
    struct trk_bytes rest = {trk_publisher_payload(pool->publisher, message.frame), message.payload_bytes};
    for (struct trk_event event; trk_next_event(&rest, &event) == TRK_DECODE_OK; events++) {
        struct trk_event_record *record = (struct trk_event_record *)event.body.data - 1;
        record->number = events->record.number;
        record->timestamp_ns = events->record.timestamp_ns;
    }
}

bool trk_message_pool_send(struct trk_message_pool *pool, uint64_t n, const struct trk_event *events,
                           uint32_t count, uint32_t slot)
{
    size_t message_count;
    const struct trk_encoded_message *messages = find_group(pool, n, count, &message_count);
    if (!messages)
        return encode(pool, events, count, NULL, slot);
    bool ok = trk_message_pool_await(pool, n, count);
    for (size_t i = 0; ok && i < message_count; i++) {
        restamp(pool, messages[i], events);
        ok = send_message(pool, messages[i], slot);
    }
    return ok;
}
