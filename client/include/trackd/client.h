/* The client library: a publisher feeds raw events to daemons, and a subscriber reads their results. Both
 * take tcp://HOST:PORT, ipc://PATH or shm://NAME, and either lose nothing or say so.
 *
 * Each is for one thread at a time, and works only while it is being called. After a failure every further
 * call fails too, so it is enough to check the result of `finish`. Options that are zero get their defaults.
 */
#ifndef TRACKD_CLIENT_H
#define TRACKD_CLIENT_H

#include "trackd/books.h"

#ifdef __cplusplus
extern "C" {
#endif

struct trk_link_options {
    bool confirmed; /* the daemons have `delivery: confirmed` */
    bool push_pull; /* their socket is `pull` or `push` */
    bool reversed;  /* a publisher connects, and a subscriber binds */
    /* CURVE. The side that binds takes the client keys, and the other the server's public key. */
    const char *secret_key_file, *client_keys_file, *server_key;
    const char *users; /* for shm://: who may be at the other end, beside this user and root; with commas */
    bool (*is_interrupted)(void); /* asked during waits; true makes them give up */
    uint64_t reserved[4];
};

/* Publishing */

struct trk_publisher_options {
    struct trk_link_options link;
    uint16_t pipeline; /* enum trk_pipeline_id; by default pixel */
    uint32_t source_id;
    uint32_t slots;        /* an event's slot is its number modulo this; by default 1 */
    uint64_t memory_bytes; /* the shared memory, or the most that may be unconfirmed; by default 256 MiB */
    double timeout_s;      /* the longest wait for a daemon to subscribe or to confirm; by default 120 */
    uint64_t reserved[4];
};

#define TRK_DEFAULT_PUBLISHER_BYTES (UINT64_C(256) << 20)
#define TRK_MAX_PUBLISHER_SLOTS 1024

struct trk_publisher;

/* NULL only if memory ran out; any other failure shows in trk_publisher_error. `options` may be NULL. */
struct trk_publisher *trk_publisher_open(const char *endpoint, const struct trk_publisher_options *options);
/* Why it has failed, or NULL. */
const char *trk_publisher_error(const struct trk_publisher *publisher);
/* Waits until a daemon takes each slot. The first message does so by itself. */
bool trk_publisher_await_daemons(struct trk_publisher *publisher);

/* Copies one whole event, whose body is made of sections. Waits while the daemons are slow. */
bool trk_publisher_send(struct trk_publisher *publisher, uint64_t number, struct trk_bytes body);
/* Call this in place of sleeping. It keeps the run open, and sends again what a daemon has lost. */
bool trk_publisher_wait(struct trk_publisher *publisher, int wait_ms);

/* Runs are optional, and count from 1. Ending a section begins the next. */
bool trk_publisher_begin_run(struct trk_publisher *publisher, uint32_t run, uint32_t first_section);
bool trk_publisher_end_section(struct trk_publisher *publisher);
bool trk_publisher_end_run(struct trk_publisher *publisher);
/* What has been sent to this slot in the current section. */
uint64_t trk_publisher_section_events(const struct trk_publisher *publisher, uint32_t slot);

/* Messages that a daemon has said it dropped, so far. They make trk_publisher_finish fail. */
uint64_t trk_publisher_dropped(const struct trk_publisher *publisher);
/* Messages that had to be sent again, so far. */
uint64_t trk_publisher_resent(const struct trk_publisher *publisher);

/* Ends the run and the stream. True if the daemons have taken every event; with confirmed delivery, if the
 * readers have every result. */
bool trk_publisher_finish(struct trk_publisher *publisher);
/* Discards what has not left. Free your frames first. Takes NULL. */
void trk_publisher_close(struct trk_publisher *publisher);

/* A frame is a message that the caller fills in place, in shared memory if the endpoint has it, and that is
 * sent without a copy. Its payload is one or more events, or a part of one, as trk_write_event writes them.
 */
struct trk_frame;

/* Waits for room. NULL after a failure. */
struct trk_frame *trk_publisher_make_frame(struct trk_publisher *publisher, size_t payload_bytes);
/* It is aligned to 8 bytes. */
uint8_t *trk_publisher_payload(const struct trk_publisher *publisher, struct trk_frame *frame);
bool trk_publisher_send_frame(struct trk_publisher *publisher, struct trk_frame *frame, uint32_t slot);
/* On shm://, lets the messages sent from now on wait for those that follow, which saves a system call for
 * each. They leave after a millisecond of sending, in any wait, and when this is turned off. */
bool trk_publisher_gather(struct trk_publisher *publisher, bool gathers);
/* Waits until a frame that has been sent may be changed, or sent again. */
bool trk_publisher_await_frame(struct trk_publisher *publisher, struct trk_frame *frame);
/* May be called as soon as it has been sent. Takes NULL. */
void trk_publisher_free_frame(struct trk_frame *frame);

/* Subscribing */

struct trk_subscriber_options {
    struct trk_link_options link;
    bool busy_poll;          /* spin while idle */
    bool takes_raw;          /* it stands in for a daemon, and gives sources their receipts */
    uint32_t queue_messages; /* to hold for each endpoint; by default 1024 */
    double timeout_s;        /* fail if only boundaries come for this long; by default never */
    /* With confirmed delivery: a file in which to remember what has been dealt with, across restarts. */
    const char *memory_file;
    uint64_t reserved[4];
};

struct trk_subscriber_counts {
    uint64_t lost;       /* results, or raw messages, that are known not to have come */
    uint64_t lost_other; /* hits, errors and summaries, likewise */
    uint64_t malformed;
    uint64_t repeats; /* events that came again; with confirmed delivery they were dropped */
    uint64_t crashes; /* senders that have vanished or restarted without ending their stream */
    uint64_t reserved[4];
};

/* The views are valid until the next call that receives. */
struct trk_message {
    uint32_t endpoint; /* its index */
    struct trk_bytes bytes;
    struct trk_header header;
    struct trk_bytes payload;
    struct trk_boundary_record boundary; /* of kind 0 in any other message */
    uint64_t lost;      /* messages that are missing before it: of its type, or for a boundary, of data */
    uint64_t missed;    /* data that its sender had sent before we joined; only with the first boundary */
    bool follows_crash; /* its sender has restarted without ending its stream */
    bool is_repeat;     /* never with confirmed delivery */
};

enum trk_endpoint_state {
    TRK_ENDPOINT_WAITING,
    TRK_ENDPOINT_REFUSED, /* a handshake has failed, and none has succeeded */
    TRK_ENDPOINT_CONNECTED,
    TRK_ENDPOINT_ENDED, /* every sender there has ended its stream */
    TRK_ENDPOINT_GONE,  /* it has had no connection for 5 s, and is not waited for any more */
};

struct trk_subscriber;

/* NULL only if memory ran out; any other failure shows in trk_subscriber_error. `options` may be NULL. */
struct trk_subscriber *trk_subscriber_open(const char *const *endpoints, uint32_t endpoint_count,
                                           const struct trk_subscriber_options *options);
const char *trk_subscriber_error(const struct trk_subscriber *subscriber);

/* Waits for the result of the next event. False when the daemons have drained, and after a failure or an
 * interrupt. `header` may be NULL.
 *
 * With confirmed delivery, asking for the next thing confirms the last, so store that first. */
bool trk_subscriber_next(struct trk_subscriber *subscriber, struct trk_event *event,
                         struct trk_header *header);
/* Likewise for the next message of any type, but also false if none comes within `wait_ms`. */
bool trk_subscriber_receive(struct trk_subscriber *subscriber, struct trk_message *message, int wait_ms);
/* True after a failure or an interrupt, and once one endpoint has ended and the others have ended or gone. */
bool trk_subscriber_is_done(const struct trk_subscriber *subscriber);
enum trk_endpoint_state trk_subscriber_state(const struct trk_subscriber *subscriber, uint32_t endpoint);
/* What to check if that state is REFUSED. */
const char *trk_subscriber_advice(const struct trk_subscriber *subscriber, uint32_t endpoint);
const struct trk_subscriber_counts *trk_subscriber_counts(const struct trk_subscriber *subscriber);

/* For a reader that restarts and reads back its own output: this event's message of that type is stored. */
void trk_subscriber_remember(struct trk_subscriber *subscriber, uint32_t type, uint32_t run, uint64_t number);

/* Confirms the last thing received. False after a failure, and if anything was lost or came twice. */
bool trk_subscriber_finish(struct trk_subscriber *subscriber);
/* Confirms nothing more. Takes NULL. */
void trk_subscriber_close(struct trk_subscriber *subscriber);

#ifdef __cplusplus
}
#endif
#endif
