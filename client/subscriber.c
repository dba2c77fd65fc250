/* Each endpoint has its own socket, because each output numbers its own messages. They are read in turn. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/feed.h"
#include "daemon/delivery/repeats.h"
#include "reco/base/clock.h"

#define UPDATE_EVERY_NS (10 * TRK_NS_PER_MS)

enum {
    DEFAULT_QUEUE_MESSAGES = 1024,
    LINGER_MS = 200,
    LONGEST_POLL_MS = 10,
};

struct trk_subscriber {
    struct trk_subscriber_options options;
    struct trk_context *context;
    struct trk_repeats *repeats;
    struct trk_subscriber_counts counts;
    uint64_t restarts; /* the crashes that are not of vanished senders */
    uint64_t update_ns, data_ns;
    bool failed;
    struct trk_error error;

    /* The last message, which the caller is dealing with. */
    zmq_msg_t frame;
    struct trk_message message;
    bool has_message, has_key, wants_confirmation;
    struct trk_repeat_key key;
    struct trk_delivery_record delivery;
    struct trk_bytes unread_events;

    zmq_pollitem_t *poll_items;
    uint32_t turn;
    uint32_t feed_count;
    struct trk_feed feeds[];
};

static bool open_feed(struct trk_subscriber *subscriber, uint32_t index, const char *endpoint)
{
    struct trk_feed *feed = &subscriber->feeds[index];
    struct trk_curve_settings curve;
    struct trk_socket_options options =
        trk_link_socket_options(&subscriber->options.link, endpoint, false, &curve);
    options.queue_messages = subscriber->options.queue_messages > 0 ? (int)subscriber->options.queue_messages
                                                                    : DEFAULT_QUEUE_MESSAGES;
    options.linger_ms = LINGER_MS;
    feed->data_type = subscriber->options.takes_raw ? TRK_TYPE_RAW : TRK_TYPE_RESULTS;
    feed->heard_ns = subscriber->data_ns;
    if (!trk_socket_open(&feed->socket, subscriber->context, &options, &subscriber->error))
        return false;
    if (!feed->socket.deals)
        trk_socket_subscribe_to_slots(&feed->socket, NULL, 0, true);
    subscriber->poll_items[index] = trk_socket_poll_item(&feed->socket);
    return true;
}

static bool open_parts(struct trk_subscriber *subscriber, const char *const *endpoints)
{
    struct trk_error *error = &subscriber->error;
    if (subscriber->feed_count == 0)
        return trk_fail(error, "a subscriber needs an endpoint");
    if (subscriber->options.memory_file && !subscriber->options.link.confirmed)
        return trk_fail(error, "remembering events needs confirmed delivery");
    subscriber->poll_items =
        trk_allocate(subscriber->feed_count * sizeof(zmq_pollitem_t), "a subscriber", error);
    subscriber->context = subscriber->poll_items ? trk_context_create(subscriber->feed_count, error) : NULL;
    bool ok = subscriber->context != NULL;
    for (uint32_t i = 0; ok && i < subscriber->feed_count; i++)
        ok = open_feed(subscriber, i, endpoints[i]);
    return ok && (subscriber->repeats = trk_repeats_open(subscriber->options.memory_file, error));
}

struct trk_subscriber *trk_subscriber_open(const char *const *endpoints, uint32_t endpoint_count,
                                           const struct trk_subscriber_options *options)
{
    struct trk_subscriber *subscriber =
        calloc(1, sizeof *subscriber + endpoint_count * sizeof *subscriber->feeds);
    if (!subscriber)
        return NULL;
    if (options)
        subscriber->options = *options;
    subscriber->feed_count = endpoint_count;
    subscriber->data_ns = trk_monotonic_ns();
    zmq_msg_init(&subscriber->frame);
    subscriber->failed = !open_parts(subscriber, endpoints);
    return subscriber;
}

void trk_subscriber_close(struct trk_subscriber *subscriber)
{
    if (!subscriber)
        return;
    zmq_msg_close(&subscriber->frame);
    for (struct trk_feed *feed = subscriber->feeds; feed < subscriber->feeds + subscriber->feed_count;
         feed++) {
        trk_socket_confirm(&feed->socket, &feed->inbox, true, trk_monotonic_ns());
        trk_socket_close(&feed->socket);
        trk_inbox_free(&feed->inbox);
    }
    trk_context_destroy(subscriber->context);
    trk_repeats_close(subscriber->repeats);
    free(subscriber->poll_items);
    free(subscriber);
}

const char *trk_subscriber_error(const struct trk_subscriber *subscriber)
{
    return !subscriber ? "no memory for a subscriber" : subscriber->failed ? subscriber->error.text : NULL;
}

enum trk_endpoint_state trk_subscriber_state(const struct trk_subscriber *subscriber, uint32_t endpoint)
{
    return subscriber->feeds[endpoint].state;
}

const char *trk_subscriber_advice(const struct trk_subscriber *subscriber, uint32_t endpoint)
{
    return subscriber->feeds[endpoint].socket.refusal;
}

const struct trk_subscriber_counts *trk_subscriber_counts(const struct trk_subscriber *subscriber)
{
    return &subscriber->counts;
}

bool trk_subscriber_is_done(const struct trk_subscriber *subscriber)
{
    if (!subscriber || subscriber->failed || trk_link_is_interrupted(&subscriber->options.link))
        return true;
    bool any_has_ended = false;
    for (uint32_t i = 0; i < subscriber->feed_count; i++) {
        if (subscriber->feeds[i].state < TRK_ENDPOINT_ENDED)
            return false;
        any_has_ended |= subscriber->feeds[i].state == TRK_ENDPOINT_ENDED;
    }
    return any_has_ended;
}

void trk_subscriber_remember(struct trk_subscriber *subscriber, uint32_t type, uint32_t run, uint64_t number)
{
    if (subscriber && subscriber->repeats)
        trk_repeats_add(subscriber->repeats, (struct trk_repeat_key){type, run, number});
}

/* The message is remembered before it is confirmed, so that a reader that dies in between drops it next time.
 */
static void settle_message(struct trk_subscriber *subscriber)
{
    if (!subscriber->has_message)
        return;
    struct trk_feed *feed = &subscriber->feeds[subscriber->message.endpoint];
    subscriber->has_message = false;
    subscriber->unread_events.size = 0;
    if (subscriber->has_key)
        trk_repeats_add(subscriber->repeats, subscriber->key);
    if (subscriber->wants_confirmation) {
        trk_inbox_confirm(&feed->inbox, subscriber->delivery.id);
        trk_socket_confirm(&feed->socket, &feed->inbox, false, trk_monotonic_ns());
    }
    if (subscriber->options.takes_raw && subscriber->message.boundary.kind == TRK_BOUNDARY_STREAM_END)
        trk_feed_send_receipt(feed, &subscriber->message.header);
}

/* A daemon sends one event a message. */
static bool find_key(const struct trk_subscriber *subscriber, struct trk_repeat_key *key)
{
    const struct trk_header *header = &subscriber->message.header;
    struct trk_bytes rest = subscriber->message.payload;
    struct trk_event event;
    if (header->type == TRK_TYPE_RAW || trk_next_event(&rest, &event) != TRK_DECODE_OK) {
        *key = (struct trk_repeat_key){.number = subscriber->delivery.id};
        return subscriber->wants_confirmation;
    }
    return trk_repeat_key_of(header, &event.record, subscriber->options.link.confirmed, key);
}

static void count_crashes(struct trk_subscriber *subscriber)
{
    subscriber->counts.crashes = subscriber->restarts;
    for (uint32_t i = 0; i < subscriber->feed_count; i++)
        subscriber->counts.crashes += subscriber->feeds[i].vanished;
}

static bool decode(struct trk_message *message)
{
    return trk_message_decode(message->bytes, &message->header, &message->payload) == TRK_DECODE_OK &&
           (message->header.type != TRK_TYPE_BOUNDARY ||
            trk_read_boundary(message->payload, &message->boundary));
}

/* False if the frame is not for the caller. */
static bool admit_frame(struct trk_subscriber *subscriber, uint32_t index, uint64_t now_ns)
{
    struct trk_feed *feed = &subscriber->feeds[index];
    struct trk_message *message = &subscriber->message;
    struct trk_subscriber_counts *counts = &subscriber->counts;
    *message = (struct trk_message){index, .bytes = trk_message_bytes(&subscriber->frame)};
    if (!decode(message)) {
        counts->malformed++;
        return false;
    }
    const uint32_t type = message->header.type;
    const bool has_delivery = trk_read_delivery(message->payload, &subscriber->delivery);
    if (feed->socket.confirmed && !has_delivery && type != TRK_TYPE_BOUNDARY) {
        subscriber->failed = !trk_fail(&subscriber->error, "the sender at %s does not use confirmed delivery",
                                       feed->socket.endpoint);
        return false;
    }
    const bool is_resent = has_delivery && (subscriber->delivery.flags & TRK_DELIVERY_RESENT);
    trk_feed_follow(feed, message, is_resent, now_ns);
    bool is_data = type == TRK_TYPE_RESULTS || type == TRK_TYPE_RAW;
    *(is_data || type == TRK_TYPE_BOUNDARY ? &counts->lost : &counts->lost_other) += message->lost;
    subscriber->restarts += message->follows_crash;
    if (type == TRK_TYPE_BOUNDARY || message->follows_crash)
        count_crashes(subscriber);
    if (type != TRK_TYPE_BOUNDARY)
        subscriber->data_ns = now_ns;
    subscriber->has_message = true;
    subscriber->wants_confirmation = has_delivery && feed->socket.confirmed;
    subscriber->has_key = find_key(subscriber, &subscriber->key);
    message->is_repeat = subscriber->has_key && trk_repeats_has(subscriber->repeats, subscriber->key);
    counts->repeats += message->is_repeat && is_data;
    if (!message->is_repeat || !feed->socket.confirmed)
        return true;
    settle_message(subscriber);
    return false;
}

static bool receive_from_any(struct trk_subscriber *subscriber, uint64_t now_ns, bool *is_drained)
{
    *is_drained = true;
    for (uint32_t tries = 0; tries < subscriber->feed_count; tries++) {
        uint32_t index = subscriber->turn++ % subscriber->feed_count;
        struct trk_feed *feed = &subscriber->feeds[index];
        enum trk_received received = trk_socket_receive(&feed->socket, &subscriber->frame, ZMQ_DONTWAIT);
        feed->was_drained |= received == TRK_RECEIVED_NOTHING;
        subscriber->counts.malformed += received == TRK_RECEIVED_FRAMES;
        *is_drained &= received == TRK_RECEIVED_NOTHING;
        if (received == TRK_RECEIVED_MESSAGE && admit_frame(subscriber, index, now_ns))
            return true;
    }
    return false;
}

static void update_feeds(struct trk_subscriber *subscriber, uint64_t now_ns)
{
    subscriber->update_ns = now_ns + UPDATE_EVERY_NS;
    for (struct trk_feed *feed = subscriber->feeds; feed < subscriber->feeds + subscriber->feed_count;
         feed++) {
        trk_feed_update(feed, now_ns);
        trk_socket_confirm(&feed->socket, &feed->inbox, false, now_ns);
    }
    count_crashes(subscriber);
}

static void check_timeout(struct trk_subscriber *subscriber, uint64_t now_ns)
{
    const double timeout_s = subscriber->options.timeout_s;
    if (timeout_s <= 0 || (double)(now_ns - subscriber->data_ns) <= timeout_s * TRK_NS_PER_S)
        return;
    const struct trk_feed *named = subscriber->feeds;
    for (const struct trk_feed *feed = named; feed < subscriber->feeds + subscriber->feed_count; feed++)
        named = feed->state < TRK_ENDPOINT_CONNECTED ? feed : named;
    subscriber->failed =
        !trk_fail(&subscriber->error, "nothing has come from %s for %g s", named->socket.endpoint, timeout_s);
}

static void wait_for_message(struct trk_subscriber *subscriber, uint64_t now_ns)
{
    bool owes_answer = false;
    for (struct trk_feed *feed = subscriber->feeds; feed < subscriber->feeds + subscriber->feed_count;
         feed++) {
        trk_socket_confirm(&feed->socket, &feed->inbox, false, now_ns);
        owes_answer |= feed->socket.peers > 0 && (feed->inbox.due > 0 || feed->socket.owes_releases);
    }
    if (!subscriber->options.busy_poll)
        zmq_poll(subscriber->poll_items, (int)subscriber->feed_count, owes_answer ? 1 : LONGEST_POLL_MS);
}

bool trk_subscriber_receive(struct trk_subscriber *subscriber, struct trk_message *message, int wait_ms)
{
    if (!subscriber || subscriber->failed)
        return false;
    settle_message(subscriber);
    uint64_t now_ns = trk_monotonic_ns();
    const uint64_t end_ns = now_ns + (uint64_t)(wait_ms > 0 ? wait_ms : 0) * TRK_NS_PER_MS;
    for (bool is_drained;; now_ns = trk_monotonic_ns()) {
        if (now_ns >= subscriber->update_ns)
            update_feeds(subscriber, now_ns);
        if (receive_from_any(subscriber, now_ns, &is_drained)) {
            *message = subscriber->message;
            return true;
        }
        check_timeout(subscriber, now_ns);
        if (subscriber->failed || now_ns >= end_ns || trk_link_is_interrupted(&subscriber->options.link))
            return false;
        if (is_drained)
            wait_for_message(subscriber, now_ns);
    }
}

bool trk_subscriber_next(struct trk_subscriber *subscriber, struct trk_event *event,
                         struct trk_header *header)
{
    struct trk_message message;
    while (subscriber && trk_next_event(&subscriber->unread_events, event) != TRK_DECODE_OK) {
        if (trk_subscriber_is_done(subscriber))
            return false;
        if (trk_subscriber_receive(subscriber, &message, LONGEST_POLL_MS) &&
            message.header.type == TRK_TYPE_RESULTS)
            subscriber->unread_events = message.payload;
    }
    if (subscriber && header)
        *header = subscriber->message.header;
    return subscriber != NULL;
}

bool trk_subscriber_finish(struct trk_subscriber *subscriber)
{
    if (!subscriber || subscriber->failed)
        return false;
    settle_message(subscriber);
    for (struct trk_feed *feed = subscriber->feeds; feed < subscriber->feeds + subscriber->feed_count;
         feed++) {
        trk_socket_poll_monitor(&feed->socket, false);
        trk_socket_confirm(&feed->socket, &feed->inbox, true, trk_monotonic_ns());
    }
    const struct trk_subscriber_counts *counts = &subscriber->counts;
    bool is_harmed = !subscriber->options.link.confirmed && (counts->crashes > 0 || counts->repeats > 0);
    if (counts->lost > 0 || counts->lost_other > 0 || counts->malformed > 0 || is_harmed)
        subscriber->failed =
            !trk_fail(&subscriber->error,
                      "%" PRIu64 " messages were lost, %" PRIu64 " malformed and %" PRIu64
                      " repeated; %" PRIu64 " senders left without ending their stream",
                      counts->lost + counts->lost_other, counts->malformed, counts->repeats, counts->crashes);
    return !subscriber->failed;
}
