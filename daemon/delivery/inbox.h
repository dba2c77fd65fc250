/* The receiver's side of confirmed delivery. Each message in work has a ticket, which its events hold. When
 * the last lets go, the message's id is due to be confirmed. The inbox knows no socket, and the caller
 * supplies the time. Any thread may call it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "reco/base/buffer.h"
#include "trackd/delivery.h"

#define TRK_INBOX_BUCKETS 1024

struct trk_ticket {
    struct trk_inbox *inbox;
    struct trk_delivery_record record;
    uint64_t arrival_ns;
    _Atomic uint32_t holders;
    _Atomic bool failed; /* one of its events was not delivered, so the sender must send it again */
    LIST_ENTRY(trk_ticket) in_bucket;
};

/* Start from {0}. It must outlive its tickets. */
struct trk_inbox {
    pthread_mutex_t lock;
    _Atomic uint64_t tickets;
    _Atomic uint64_t due; /* ids and trials that are in no notice yet */
    uint64_t notice_ns;
    struct trk_buffer ids, trials;
    LIST_HEAD(, trk_ticket) buckets[TRK_INBOX_BUCKETS];
};

void trk_inbox_free(struct trk_inbox *inbox);

/* False if the payload does not start with a DELIVERY section. */
bool trk_read_delivery(struct trk_bytes payload, struct trk_delivery_record *record);

/* The bit of set_aside for the event at this place in its message. */
static inline uint64_t trk_event_bit(uint32_t place)
{
    return UINT64_C(1) << (place < 63 ? place : 63);
}

/* The caller holds the ticket. NULL if a copy of the message is in work already: ignore this one. */
struct trk_ticket *trk_inbox_admit(struct trk_inbox *inbox, const struct trk_delivery_record *record,
                                   uint64_t now_ns);
/* Both take NULL. */
void trk_ticket_hold(struct trk_ticket *ticket);
void trk_ticket_release(struct trk_ticket *ticket);

/* When the oldest message in work came; UINT64_MAX if there is none. */
uint64_t trk_inbox_oldest_ns(struct trk_inbox *inbox);

/* For a message that needs no ticket. */
void trk_inbox_confirm(struct trk_inbox *inbox, uint64_t id);

/* Writes a CONF message of at most TRK_MAX_NOTICE_BYTES, if one is due. Confirmations are gathered for a
 * millisecond unless the caller is in a `hurry`. For one thread. */
bool trk_inbox_write_notice(struct trk_inbox *inbox, struct trk_writer *writer, bool hurry, uint64_t now_ns);

/* Where one fragment came from. */
struct trk_origin {
    struct trk_ticket *ticket; /* NULL if its message wants no confirmation */
    uint32_t place;            /* of the event in its message */
};

/* The tickets of one event's fragments. Its results hold them until readers have confirmed those. */
struct trk_origins {
    _Atomic uint32_t holders;
    uint32_t count;
    struct trk_origin items[];
};

/* With room for this many. The caller holds it. NULL if memory ran out. */
struct trk_origins *trk_origins_create(uint32_t capacity);
void trk_origins_add(struct trk_origins *origins, struct trk_origin origin);
/* These take NULL. Failing, which any holder may do, leaves the event's messages unconfirmed. */
void trk_origins_hold(struct trk_origins *origins);
void trk_origins_fail(struct trk_origins *origins);
void trk_origins_release(struct trk_origins *origins);

enum trk_suspicion {
    TRK_NOT_SUSPECTED,
    TRK_SUSPECTED, /* it was in flight at several deaths: run it alone */
    TRK_SET_ASIDE, /* do not run it */
};

/* Takes NULL. */
enum trk_suspicion trk_origins_suspicion(const struct trk_origins *origins);
/* Tells the sources that the event is about to be run alone, or that it has been. */
void trk_origins_report_trial(const struct trk_origins *origins, bool survived);
/* Whether every such report has gone into a notice. */
bool trk_origins_trial_is_reported(const struct trk_origins *origins);
