#include "magazine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "flow/evidence.h"

#define AMPLE_BYTES (UINT64_C(64) << 20) /* in flight, to keep a connection busy */
#define MOST_BYTES (UINT64_C(1) << 30)   /* of a sample that is laid out whole */

enum {
    AMPLE_ROUNDS = 32,
    FEW_EVENTS = 4,
};

static const struct trk_event *nth_event(const struct trk_magazine_plan *plan, uint64_t n)
{
    return &plan->sample->events[(plan->first + n * plan->stride) % plan->sample->event_count];
}

static bool append_piece(const struct trk_pipeline_tools *tools, struct trk_bytes body, uint32_t index,
                         uint32_t count, struct trk_buffer *out)
{
    return count == 1 ? trk_buffer_append(out, body.data, body.size) : tools->cut(body, index, count, out);
}

static bool append_part(struct trk_round *round, const struct trk_pipeline_tools *tools,
                        struct trk_bytes body, uint16_t part, uint32_t flags)
{
    size_t start = round->messages.size;
    if (!trk_buffer_extend(&round->messages, sizeof(struct trk_event_head)) ||
        !append_piece(tools, body, part, round->part_count, &round->messages))
        return false;
    struct trk_event_head head =
        trk_event_head(&(struct trk_event_note){.flags = flags}, trk_tools_pipeline(tools)->wire_id,
                       round->messages.size - start - sizeof head);
    head.record.part = part;
    head.record.part_count = round->part_count;
    memcpy(round->messages.data + start, &head, sizeof head);
    return true;
}

struct trk_round *trk_magazine_round(const struct trk_magazine *magazine, uint64_t n)
{
    return &magazine->rounds[n % magazine->round_count];
}

bool trk_magazine_load(const struct trk_magazine *magazine, uint64_t n, struct trk_error *error)
{
    const struct trk_magazine_plan *plan = &magazine->plan;
    const struct trk_event *event = nth_event(plan, n);
    struct trk_round *round = trk_magazine_round(magazine, n);
    if (round->event == event)
        return true;
    struct trk_buffer share = {0};
    struct trk_bytes body = event->body;
    bool ok =
        plan->share_count == 1 || plan->sample->tools->cut(body, plan->share, plan->share_count, &share);
    if (plan->share_count > 1)
        body = trk_buffer_bytes(&share);
    uint64_t part_count = body.size > 0 ? (body.size - 1) / plan->part_bytes + 1 : 1;
    round->event = event;
    round->messages.size = 0;
    round->part_count = (uint16_t)(part_count < TRK_MAX_PARTS ? part_count : TRK_MAX_PARTS);
    for (uint16_t part = 0; ok && part < round->part_count; part++)
        ok = append_part(round, plan->sample->tools, body, part, event->record.flags);
    trk_buffer_free(&share);
    return ok || trk_fail(error, "no memory for event %" PRIu64, event->record.number);
}

/* With a whole number of the sample's periods, every round keeps its event for good. */
static uint64_t choose_round_count(const struct trk_magazine_plan *plan)
{
    uint64_t period = 0;
    uint64_t period_bytes = 1;
    do
        period_bytes += nth_event(plan, period++)->body.size / plan->share_count;
    while (nth_event(plan, period) != nth_event(plan, 0));
    uint64_t event_bytes = period_bytes / period + 1;
    uint64_t ample =
        AMPLE_BYTES / event_bytes + 2 < AMPLE_ROUNDS ? AMPLE_BYTES / event_bytes + 2 : AMPLE_ROUNDS;
    uint64_t count =
        period > FEW_EVENTS && period_bytes > MOST_BYTES ? ample : (ample + period - 1) / period * period;
    return count < plan->event_count ? count : plan->event_count;
}

bool trk_magazine_fill(struct trk_magazine *magazine, const struct trk_magazine_plan *plan,
                       struct trk_error *error)
{
    uint64_t round_count = choose_round_count(plan);
    *magazine = (struct trk_magazine){*plan, calloc(round_count + 1, sizeof *magazine->rounds), 0};
    if (!magazine->rounds)
        return trk_fail(error, "no memory for the messages");
    magazine->round_count = round_count;
    for (uint64_t n = 0; n < round_count; n++)
        if (!trk_magazine_load(magazine, n, error))
            return false;
    return true;
}

void trk_magazine_free(struct trk_magazine *magazine)
{
    for (uint64_t i = 0; i < magazine->round_count; i++)
        trk_buffer_free(&magazine->rounds[i].messages);
    free(magazine->rounds);
}

static void take_back(void *data, void *round)
{
    (void)data;
    ((struct trk_round *)round)->lent--;
}

bool trk_round_lend(struct trk_round *round, size_t *offset, const struct trk_header *header, uint64_t number,
                    zmq_msg_t *message)
{
    struct trk_event_head *head = (struct trk_event_head *)(round->messages.data + *offset);
    head->header.slot = header->slot;
    head->header.source_id = header->source_id;
    head->header.incarnation = header->incarnation;
    head->header.sequence = header->sequence;
    head->header.run = header->run;
    head->header.lumi_section = header->lumi_section;
    head->header.timestamp_ns = head->record.timestamp_ns = header->timestamp_ns;
    head->record.number = number;
    size_t bytes = sizeof head->header + head->header.payload_bytes;
    *offset += bytes;
    round->lent++;
    return zmq_msg_init_data(message, head, bytes, take_back, round) == 0;
}
