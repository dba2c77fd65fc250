/* The sender's side of confirmed delivery. It keeps each message until a receiver confirms it, sends each
 * slot's messages in order while somebody holds the slot, and starts again from the oldest when the holders
 * change. It knows no socket, and the caller supplies the time. For one thread. */
#pragma once

#include "daemon/delivery/frame.h"
#include "trackd/delivery.h"

#define TRK_MAX_KEPT_MESSAGES 32768

/* A kept message has this much before its payload's first section: the header, and the DELIVERY section. */
#define TRK_KEPT_HEAD_BYTES                                                                                  \
    (sizeof(struct trk_header) + sizeof(struct trk_section_header) + sizeof(struct trk_delivery_record))

struct trk_outbox_calls {
    void *context;
    /* Hands the frame to every holder of its slot. False if one of them has no room now. */
    bool (*send)(void *context, struct trk_frame *frame);
    /* Optional. Gets each token that is not NULL back, once. */
    void (*settle)(void *token, bool confirmed);
};

struct trk_outbox_state {
    uint64_t messages, bytes; /* that are kept */
    uint64_t data_messages;   /* those of them that are neither boundaries nor summaries */
    uint64_t unsent;
    uint64_t confirmed, resent; /* so far */
    uint32_t most_deaths;       /* of any message so far */
};

struct trk_outbox;

/* `first_id` should be random. NULL if memory ran out. */
struct trk_outbox *trk_outbox_create(uint32_t slot_count, uint64_t first_id, struct trk_outbox_calls calls);
/* Settles what is left as unconfirmed. Takes NULL. */
void trk_outbox_destroy(struct trk_outbox *outbox);

const struct trk_outbox_state *trk_outbox_state(const struct trk_outbox *outbox);
bool trk_outbox_is_full(const struct trk_outbox *outbox);
bool trk_outbox_slot_is_held(const struct trk_outbox *outbox, uint32_t slot);
bool trk_outbox_slot_is_empty(const struct trk_outbox *outbox, uint32_t slot);

/* Writes the frame's DELIVERY section, holds the frame, and sends it if it can. The outbox must not be full.
 */
void trk_outbox_add(struct trk_outbox *outbox, struct trk_frame *frame, void *token, uint64_t now_ns);
/* A TAKE subscription has begun or ended. */
void trk_outbox_take(struct trk_outbox *outbox, struct trk_take take, bool begins);
/* Reads the payload of a CONF message. */
void trk_outbox_confirm(struct trk_outbox *outbox, struct trk_bytes payload, uint64_t now_ns);
/* Stops waiting for the messages that have a token, and settles them as unconfirmed. */
void trk_outbox_give_up_tokens(struct trk_outbox *outbox);
/* Sends what is waiting, and what seems lost. Call it often. */
void trk_outbox_send(struct trk_outbox *outbox, uint64_t now_ns);
