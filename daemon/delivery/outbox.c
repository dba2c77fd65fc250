#include "daemon/delivery/outbox.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "daemon/delivery/inbox.h"
#include "reco/base/clock.h"

#define LOST_AFTER_NS (10 * TRK_NS_PER_S)

enum {
    MAX_DOUBLINGS = 5
};

struct kept {
    struct trk_frame *frame; /* NULL if the place is free */
    void *token;
    struct trk_delivery_record record;
    uint64_t on_trial, blamed; /* bits like those of set_aside */
    uint64_t sent_ns;
    bool confirmed; /* a boundary then still waits for the messages before it */
    TAILQ_ENTRY(kept) in_slot;
};

struct slot {
    TAILQ_HEAD(, kept) kept; /* oldest first */
    struct kept *unsent;     /* this one and those after it */
    uint32_t holders;
    uint32_t doublings; /* of the wait, since the last confirmation */
    uint64_t confirmed_ns;
    uint64_t newest_confirmed_sent_ns;
};

struct trk_outbox {
    struct trk_outbox_calls calls;
    struct trk_outbox_state state;
    uint64_t first_id, added;
    struct trk_buffer takes;
    struct kept kept[TRK_MAX_KEPT_MESSAGES]; /* by their order of arrival, wrapping round */
    uint32_t slot_count;
    struct slot slots[];
};

struct trk_outbox *trk_outbox_create(uint32_t slot_count, uint64_t first_id, struct trk_outbox_calls calls)
{
    struct trk_outbox *outbox = calloc(1, sizeof *outbox + slot_count * sizeof *outbox->slots);
    if (!outbox)
        return NULL;
    outbox->calls = calls;
    outbox->first_id = first_id;
    outbox->slot_count = slot_count;
    for (uint32_t i = 0; i < slot_count; i++)
        TAILQ_INIT(&outbox->slots[i].kept);
    return outbox;
}

static bool is_data(const struct kept *kept)
{
    uint32_t type = trk_frame_header(kept->frame)->type;
    return type != TRK_TYPE_BOUNDARY && type != TRK_TYPE_SUMMARY;
}

static void forget(struct trk_outbox *outbox, struct slot *slot, struct kept *kept)
{
    if (slot->unsent == kept)
        slot->unsent = TAILQ_NEXT(kept, in_slot);
    TAILQ_REMOVE(&slot->kept, kept, in_slot);
    outbox->state.messages--;
    outbox->state.bytes -= kept->frame->size;
    outbox->state.data_messages -= is_data(kept);
    outbox->state.unsent -= kept->sent_ns == UINT64_MAX;
    if (kept->token)
        outbox->calls.settle(kept->token, kept->confirmed);
    trk_frame_release(kept->frame);
    kept->frame = NULL;
    if (outbox->state.messages == 0) { /* the ring starts again, so that a slow sender touches little of it */
        outbox->first_id += outbox->added;
        outbox->added = 0;
    }
}

static void forget_all(struct trk_outbox *outbox, bool only_with_token)
{
    for (struct slot *slot = outbox->slots; slot < outbox->slots + outbox->slot_count; slot++)
        for (struct kept *next = TAILQ_FIRST(&slot->kept), *kept; (kept = next);) {
            next = TAILQ_NEXT(kept, in_slot);
            if (kept->token || !only_with_token)
                forget(outbox, slot, kept);
        }
}

void trk_outbox_destroy(struct trk_outbox *outbox)
{
    if (!outbox)
        return;
    forget_all(outbox, false);
    trk_buffer_free(&outbox->takes);
    free(outbox);
}

void trk_outbox_give_up_tokens(struct trk_outbox *outbox)
{
    forget_all(outbox, true);
}

const struct trk_outbox_state *trk_outbox_state(const struct trk_outbox *outbox)
{
    return &outbox->state;
}

bool trk_outbox_is_full(const struct trk_outbox *outbox)
{
    return outbox->kept[outbox->added % TRK_MAX_KEPT_MESSAGES].frame != NULL;
}

bool trk_outbox_slot_is_held(const struct trk_outbox *outbox, uint32_t slot)
{
    return outbox->slots[slot].holders > 0;
}

bool trk_outbox_slot_is_empty(const struct trk_outbox *outbox, uint32_t slot)
{
    return TAILQ_EMPTY(&outbox->slots[slot].kept);
}

/* Everywhere else a frame is left alone once it has been sent. A receiver that reads this section meanwhile
 * sees each field either old or new, and both are valid. */
static void write_delivery(const struct kept *kept)
{
    struct trk_writer writer = {kept->frame->data, TRK_KEPT_HEAD_BYTES, sizeof(struct trk_header)};
    trk_write_section(&writer, TRK_SECTION_DELIVERY, sizeof kept->record, 1, &kept->record);
}

static void send_slot(struct trk_outbox *outbox, struct slot *slot, uint64_t now_ns)
{
    for (struct kept *kept; slot->holders > 0 && (kept = slot->unsent);) {
        write_delivery(kept);
        if (!outbox->calls.send(outbox->calls.context, kept->frame))
            return;
        outbox->state.unsent--;
        outbox->state.resent += (kept->record.flags & TRK_DELIVERY_RESENT) != 0;
        kept->sent_ns = now_ns;
        slot->unsent = TAILQ_NEXT(kept, in_slot);
    }
}

void trk_outbox_add(struct trk_outbox *outbox, struct trk_frame *frame, void *token, uint64_t now_ns)
{
    assert(!trk_outbox_is_full(outbox) && trk_frame_header(frame)->slot < outbox->slot_count);
    struct slot *slot = &outbox->slots[trk_frame_header(frame)->slot];
    struct kept *kept = &outbox->kept[outbox->added % TRK_MAX_KEPT_MESSAGES];
    *kept = (struct kept){frame, token, {.id = outbox->first_id + outbox->added++}, .sent_ns = UINT64_MAX};
    trk_frame_hold(frame);
    TAILQ_INSERT_TAIL(&slot->kept, kept, in_slot);
    slot->unsent = slot->unsent ? slot->unsent : kept;
    outbox->state.messages++;
    outbox->state.bytes += frame->size;
    outbox->state.data_messages += is_data(kept);
    outbox->state.unsent++;
    send_slot(outbox, slot, now_ns);
}

static void count_death(struct trk_outbox *outbox, struct kept *kept)
{
    kept->record.deaths++;
    if (is_data(kept) && kept->record.deaths > outbox->state.most_deaths)
        outbox->state.most_deaths = kept->record.deaths;
    /* One blame could be chance: the node may have been killed for another reason. */
    kept->record.set_aside |= kept->blamed & kept->on_trial;
    kept->blamed |= kept->on_trial;
    kept->on_trial = 0;
}

static void start_again(struct trk_outbox *outbox, struct slot *slot, bool after_death)
{
    for (struct kept *kept = TAILQ_FIRST(&slot->kept); kept != slot->unsent;
         kept = TAILQ_NEXT(kept, in_slot)) {
        if (after_death)
            count_death(outbox, kept);
        kept->record.flags |= TRK_DELIVERY_RESENT;
        kept->sent_ns = UINT64_MAX;
        outbox->state.unsent++;
    }
    slot->unsent = TAILQ_FIRST(&slot->kept);
}

/* Adds or removes the take, and returns the change in the number of holders. */
static int update_takes(struct trk_buffer *buffer, struct trk_take take, bool begins)
{
    struct trk_take *takes = (struct trk_take *)buffer->data;
    size_t count = buffer->size / sizeof take;
    for (size_t i = 0; i < count; i++)
        if (takes[i].slot == take.slot && takes[i].receiver == take.receiver) {
            if (begins)
                return 0;
            takes[i] = takes[count - 1];
            buffer->size -= sizeof take;
            return -1;
        }
    return begins && trk_buffer_append(buffer, &take, sizeof take);
}

void trk_outbox_take(struct trk_outbox *outbox, struct trk_take take, bool begins)
{
    int change = update_takes(&outbox->takes, take, begins);
    for (uint32_t i = 0; (begins || change != 0) && i < outbox->slot_count; i++)
        if (take.slot == i || take.slot == TRK_ALL_SLOTS) {
            outbox->slots[i].holders += (uint32_t)change;
            outbox->slots[i].doublings = 0;
            start_again(outbox, &outbox->slots[i], !begins);
        }
}

static struct kept *find(struct trk_outbox *outbox, uint64_t id)
{
    struct kept *kept = &outbox->kept[(id - outbox->first_id) % TRK_MAX_KEPT_MESSAGES];
    return kept->frame && kept->record.id == id ? kept : NULL;
}

static void confirm(struct trk_outbox *outbox, struct kept *kept, uint64_t now_ns)
{
    struct slot *slot = &outbox->slots[trk_frame_header(kept->frame)->slot];
    slot->confirmed_ns = now_ns;
    /* The answer to a message that was sent twice may be that to its first copy. */
    if (!(kept->record.flags & TRK_DELIVERY_RESENT) && kept->sent_ns != UINT64_MAX &&
        kept->sent_ns > slot->newest_confirmed_sent_ns)
        slot->newest_confirmed_sent_ns = kept->sent_ns;
    slot->doublings = is_data(kept) ? 0 : slot->doublings;
    outbox->state.confirmed += !kept->confirmed;
    kept->confirmed = true;
    if (trk_frame_header(kept->frame)->type != TRK_TYPE_BOUNDARY)
        forget(outbox, slot, kept);
    while ((kept = TAILQ_FIRST(&slot->kept)) && kept->confirmed)
        forget(outbox, slot, kept);
}

void trk_outbox_confirm(struct trk_outbox *outbox, struct trk_bytes payload, uint64_t now_ns)
{
    struct trk_section section;
    struct trk_trial_record trial;
    struct kept *kept;
    uint64_t id;
    if (trk_find_section(payload, TRK_SECTION_TRIALS, &section))
        for (uint64_t i = 0; trk_section_read(&section, i, &trial, sizeof trial); i++)
            if ((kept = find(outbox, trial.id))) {
                kept->on_trial = trial.survived ? 0 : trk_event_bit(trial.event);
                kept->blamed &= trial.survived ? ~trk_event_bit(trial.event) : UINT64_MAX;
            }
    if (trk_find_section(payload, TRK_SECTION_CONFIRMED, &section))
        for (uint64_t i = 0; trk_section_read(&section, i, &id, sizeof id); i++)
            if ((kept = find(outbox, id)))
                confirm(outbox, kept, now_ns);
}

/* A receiver that is merely slow keeps confirming, and roughly in order. */
static bool seems_lost(const struct slot *slot, uint64_t now_ns)
{
    const struct kept *oldest = TAILQ_FIRST(&slot->kept);
    if (oldest == slot->unsent)
        return false;
    uint64_t quiet_since_ns = oldest->sent_ns > slot->confirmed_ns ? oldest->sent_ns : slot->confirmed_ns;
    return now_ns >= quiet_since_ns + (LOST_AFTER_NS << slot->doublings) ||
           slot->newest_confirmed_sent_ns >= oldest->sent_ns + LOST_AFTER_NS;
}

void trk_outbox_send(struct trk_outbox *outbox, uint64_t now_ns)
{
    for (struct slot *slot = outbox->slots; slot < outbox->slots + outbox->slot_count; slot++) {
        if (seems_lost(slot, now_ns)) {
            slot->doublings += slot->doublings < MAX_DOUBLINGS;
            start_again(outbox, slot, false);
        }
        send_slot(outbox, slot, now_ns);
    }
}
