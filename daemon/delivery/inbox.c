#include "daemon/delivery/inbox.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/thread.h"

#define GATHER_NS TRK_NS_PER_MS
#define ALIVE_EVERY_NS (500 * TRK_NS_PER_MS)

enum {
    IDS_A_NOTICE = 448,
    TRIALS_A_NOTICE = 16,
};

void trk_inbox_free(struct trk_inbox *inbox)
{
    trk_buffer_free(&inbox->ids);
    trk_buffer_free(&inbox->trials);
}

bool trk_read_delivery(struct trk_bytes payload, struct trk_delivery_record *record)
{
    struct trk_section section;
    return trk_next_section(&payload, &section) == TRK_DECODE_OK && section.type == TRK_SECTION_DELIVERY &&
           trk_section_read(&section, 0, record, sizeof *record);
}

/* Wherever memory runs out in this file, a message stays unconfirmed and its sender sends it again. */
struct trk_ticket *trk_inbox_admit(struct trk_inbox *inbox, const struct trk_delivery_record *record,
                                   uint64_t now_ns)
{
    TRK_LOCK_SCOPE(&inbox->lock);
    struct trk_ticket *ticket;
    LIST_FOREACH (ticket, &inbox->buckets[record->id % TRK_INBOX_BUCKETS], in_bucket)
        if (ticket->record.id == record->id && !ticket->failed)
            return NULL;
    ticket = malloc(sizeof *ticket);
    if (ticket) {
        *ticket = (struct trk_ticket){inbox, *record, now_ns, .holders = 1};
        LIST_INSERT_HEAD(&inbox->buckets[record->id % TRK_INBOX_BUCKETS], ticket, in_bucket);
        inbox->tickets++;
    }
    return ticket;
}

void trk_ticket_hold(struct trk_ticket *ticket)
{
    if (ticket)
        ticket->holders++;
}

void trk_ticket_release(struct trk_ticket *ticket)
{
    if (!ticket || --ticket->holders > 0)
        return;
    struct trk_inbox *inbox = ticket->inbox;
    TRK_LOCK_SCOPE(&inbox->lock);
    if (!ticket->failed)
        inbox->due += trk_buffer_append(&inbox->ids, &ticket->record.id, sizeof ticket->record.id);
    LIST_REMOVE(ticket, in_bucket);
    free(ticket);
    inbox->tickets--;
}

uint64_t trk_inbox_oldest_ns(struct trk_inbox *inbox)
{
    TRK_LOCK_SCOPE(&inbox->lock);
    uint64_t oldest_ns = UINT64_MAX;
    const struct trk_ticket *ticket;
    for (size_t i = 0; i < TRK_INBOX_BUCKETS; i++)
        LIST_FOREACH (ticket, &inbox->buckets[i], in_bucket)
            oldest_ns = ticket->arrival_ns < oldest_ns ? ticket->arrival_ns : oldest_ns;
    return oldest_ns;
}

void trk_inbox_confirm(struct trk_inbox *inbox, uint64_t id)
{
    TRK_LOCK_SCOPE(&inbox->lock);
    inbox->due += trk_buffer_append(&inbox->ids, &id, sizeof id);
}

/* Moves the oldest records into a section, and returns how many. */
static size_t move_records(struct trk_writer *writer, uint32_t type, struct trk_buffer *records,
                           uint32_t record_bytes, size_t most)
{
    size_t count = records->size / record_bytes < most ? records->size / record_bytes : most;
    if (count > 0) {
        trk_write_section(writer, type, record_bytes, count, records->data);
        records->size -= count * record_bytes;
        memmove(records->data, records->data + count * record_bytes, records->size);
    }
    return count;
}

bool trk_inbox_write_notice(struct trk_inbox *inbox, struct trk_writer *writer, bool hurry, uint64_t now_ns)
{
    uint64_t due = inbox->due;
    uint64_t wait_ns = due == 0 ? ALIVE_EVERY_NS : hurry || due >= IDS_A_NOTICE ? 0 : GATHER_NS;
    if (now_ns < inbox->notice_ns + wait_ns)
        return false;
    inbox->notice_ns = now_ns;
    trk_write_header(writer, &(struct trk_header){.type = TRK_TYPE_CONFIRMATION});
    TRK_LOCK_SCOPE(&inbox->lock);
    inbox->due -= move_records(writer, TRK_SECTION_CONFIRMED, &inbox->ids, sizeof(uint64_t), IDS_A_NOTICE);
    inbox->due -= move_records(writer, TRK_SECTION_TRIALS, &inbox->trials, sizeof(struct trk_trial_record),
                               TRIALS_A_NOTICE);
    return trk_finish_message(writer);
}

struct trk_origins *trk_origins_create(uint32_t capacity)
{
    struct trk_origins *origins = malloc(sizeof *origins + capacity * sizeof *origins->items);
    if (origins)
        *origins = (struct trk_origins){.holders = 1};
    return origins;
}

void trk_origins_add(struct trk_origins *origins, struct trk_origin origin)
{
    trk_ticket_hold(origin.ticket);
    origins->items[origins->count++] = origin;
}

void trk_origins_hold(struct trk_origins *origins)
{
    if (origins)
        origins->holders++;
}

void trk_origins_fail(struct trk_origins *origins)
{
    for (uint32_t i = 0; origins && i < origins->count; i++)
        origins->items[i].ticket->failed = true;
}

void trk_origins_release(struct trk_origins *origins)
{
    if (!origins || --origins->holders > 0)
        return;
    for (uint32_t i = 0; i < origins->count; i++)
        trk_ticket_release(origins->items[i].ticket);
    free(origins);
}

enum trk_suspicion trk_origins_suspicion(const struct trk_origins *origins)
{
    enum trk_suspicion suspicion = TRK_NOT_SUSPECTED;
    for (uint32_t i = 0; origins && i < origins->count; i++) {
        const struct trk_delivery_record *record = &origins->items[i].ticket->record;
        if (record->set_aside & trk_event_bit(origins->items[i].place))
            return TRK_SET_ASIDE;
        if (record->deaths >= TRK_DEATHS_BEFORE_TRIAL)
            suspicion = TRK_SUSPECTED;
    }
    return suspicion;
}

void trk_origins_report_trial(const struct trk_origins *origins, bool survived)
{
    for (const struct trk_origin *origin = origins->items; origin < origins->items + origins->count;
         origin++) {
        struct trk_inbox *inbox = origin->ticket->inbox;
        const struct trk_trial_record trial = {origin->ticket->record.id, origin->place, survived};
        TRK_LOCK_SCOPE(&inbox->lock);
        inbox->due += trk_buffer_append(&inbox->trials, &trial, sizeof trial);
    }
}

bool trk_origins_trial_is_reported(const struct trk_origins *origins)
{
    for (uint32_t i = 0; i < origins->count; i++) {
        struct trk_inbox *inbox = origins->items[i].ticket->inbox;
        TRK_LOCK_SCOPE(&inbox->lock);
        if (inbox->trials.size > 0)
            return false;
    }
    return true;
}
