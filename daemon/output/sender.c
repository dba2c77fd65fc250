#include "daemon/output/sender.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/base/log.h"
#include "daemon/base/thread.h"

#define POLL_EVERY_NS (100 * TRK_NS_PER_MS)
#define LAST_NOTICES_NS (500 * TRK_NS_PER_MS) /* how long a stop waits for a peer to take summaries */
#define STALLED_MONITOR_NS TRK_NS_PER_S
#define STALLED_READER_NS (5 * TRK_NS_PER_S)

enum {
    LEAST_QUEUE_MESSAGES = 128,
    MAX_QUEUE_MESSAGES = 1 << 20,
    HITS_WEIGHT = 4, /* an event's hits take more bytes than its raw data */
    LINGER_MS = 500,
    BLOCKED_WARNING_S = 10,
};

/* A message's memory. Results are copied here, so that no subscriber can hold up a batch. */
struct frame {
    uint64_t bytes;
    uint64_t results; /* 1 or 0 */
    uint8_t data[];
};

/* libzmq counts messages for each peer, so the budget is divided by the size of an ordinary event. That lets
 * one stalled subscriber reach its own limit long before it has used up the bytes that all share. */
static int queue_messages(const struct trk_output_settings *settings, const struct trk_pipeline *pipeline)
{
    uint64_t messages =
        settings->queue_bytes / (pipeline->default_capacity.input_bytes / pipeline->default_capacity.events);
    messages /= settings->hits ? HITS_WEIGHT : 1;
    messages = messages < MAX_QUEUE_MESSAGES ? messages : MAX_QUEUE_MESSAGES;
    return messages > LEAST_QUEUE_MESSAGES ? (int)messages : LEAST_QUEUE_MESSAGES;
}

static bool publishes(const struct trk_sender *sender)
{
    return sender->settings->socket == TRK_OUTPUT_PUB;
}

bool trk_sender_is_best_effort(const struct trk_sender *sender)
{
    return publishes(sender) && !sender->blocks;
}

bool trk_sender_open(struct trk_sender *sender, const struct trk_path_state *state,
                     struct trk_context *context, const struct trk_output_settings *settings,
                     struct trk_error *error)
{
    sender->state = state;
    sender->settings = settings;
    sender->heartbeat_ns = state->started_ns;
    sender->blocks = settings->overload == TRK_OVERLOAD_AUTO ? !publishes(sender)
                                                             : settings->overload == TRK_OVERLOAD_BLOCK;
    for (uint32_t i = 0; i < state->pipeline->product_count; i++)
        sender->topics[i].type = state->pipeline->products[i].message_type;
    sender->topics[TRK_TOPIC_BOUNDARIES].type = TRK_TYPE_BOUNDARY;
    sender->topics[TRK_TOPIC_SUMMARIES].type = TRK_TYPE_SUMMARY;
    const struct trk_socket_options options = {
        .endpoint = settings->endpoint,
        .type = publishes(sender) ? ZMQ_XPUB : ZMQ_PUSH,
        .bind = settings->bind,
        .no_drop = sender->blocks,
        .queue_messages = queue_messages(settings, state->pipeline),
        .linger_ms = LINGER_MS,
        .peer_timeout_ms = (int)settings->reader_timeout_ms,
        .curve = &settings->curve,
    };
    return trk_socket_open(&sender->socket, context, &options, error);
}

static void poll_monitor(struct trk_sender *sender)
{
    sender->next_poll_ns = sender->heartbeat_ns + POLL_EVERY_NS;
    uint64_t failed_handshakes = sender->socket.failed_handshakes;
    uint64_t handshakes = sender->socket.handshakes;
    trk_socket_poll_monitor(&sender->socket, true);
    trk_socket_warn_if_unconnected(&sender->socket);
    if (sender->socket.failed_handshakes > failed_handshakes)
        TRK_WARN_SPARINGLY("%s: a handshake failed; check the peer's socket type and keys",
                           sender->socket.endpoint);
    if (!publishes(sender) && sender->socket.handshakes > handshakes && sender->socket.peers > 1 &&
        trk_output_products(sender->settings, sender->state->pipeline) != 1U << TRK_TOPIC_RESULTS)
        TRK_WARN_SPARINGLY(
            "%s: with several readers, an event's hits and errors do not go to the one that gets "
            "its results; give each reader an output of one group",
            sender->socket.endpoint);
}

uint64_t trk_sender_copies_for_all(struct trk_sender *sender)
{
    if (publishes(sender))
        return 1;
    poll_monitor(sender);
    return sender->socket.peers > 1 ? sender->socket.peers : 1;
}

void trk_sender_poll(struct trk_sender *sender)
{
    struct trk_subscription subscription;
    while (publishes(sender) && trk_subscription_receive(sender->socket.socket, ZMQ_DONTWAIT, &subscription))
        for (uint32_t topic = 0; topic < TRK_TOPIC_COUNT; topic++)
            if (trk_topic_update(&sender->topics[topic], &subscription) && topic == TRK_TOPIC_BOUNDARIES)
                sender->has_new_subscriber |= subscription.begins;
    sender->heartbeat_ns = trk_monotonic_ns();
    if (sender->heartbeat_ns >= sender->next_poll_ns)
        poll_monitor(sender);
}

/* A blocking output waits for a stalled reader until the drain's deadline, but only while libzmq holds
 * messages for it. The kernel usually delivers its own buffers after the process has exited. */
void trk_sender_close(struct trk_sender *sender)
{
    uint64_t least_bytes = UINT64_MAX;
    uint64_t progress_ns = 0;
    while (sender->state->phase != TRK_PHASE_ABANDONING) {
        trk_sender_poll(sender);
        uint64_t queued_bytes = sender->queued_bytes;
        uint64_t bytes = queued_bytes + trk_socket_kernel_bytes(&sender->socket);
        progress_ns = bytes < least_bytes ? sender->heartbeat_ns : progress_ns;
        least_bytes = bytes < least_bytes ? bytes : least_bytes;
        uint64_t stalled_ns = sender->heartbeat_ns - progress_ns;
        if (sender->blocks ? trk_socket_has_flushed(&sender->socket, queued_bytes == 0) ||
                                 (queued_bytes == 0 && stalled_ns >= STALLED_READER_NS)
                           : queued_bytes == 0 || stalled_ns >= STALLED_MONITOR_NS)
            break;
        trk_sleep_ns(TRK_NS_PER_MS);
    }
    uint64_t left_bytes =
        sender->queued_bytes + (sender->blocks ? trk_socket_kernel_bytes(&sender->socket) : 0);
    uint64_t left_results = sender->queued_results;
    if (!trk_sender_is_best_effort(sender))
        sender->undelivered_results = left_results;
    if (left_bytes > 0)
        trk_log(LOG_WARNING,
                "%s: closing with %" PRIu64 " bytes that a peer has not taken, among them at least %" PRIu64
                " results",
                sender->socket.endpoint, left_bytes, left_results);
    trk_socket_close(&sender->socket);
}

static void free_frame(void *data, void *owner)
{
    /* The load pairs with the addition in make_message; libzmq's own ordering is invisible to
     * ThreadSanitizer. */
    struct trk_sender *sender = owner;
    (void)atomic_load(&sender->queued_bytes);
    struct frame *frame = (struct frame *)((uint8_t *)data - offsetof(struct frame, data));
    sender->queued_results -= frame->results;
    sender->queued_bytes -= frame->bytes;
    free(frame);
}

static bool make_message(struct trk_sender *sender, const struct trk_outgoing *outgoing, uint64_t bytes,
                         zmq_msg_t *message)
{
    struct frame *frame = malloc(sizeof *frame + bytes);
    if (!frame)
        return false;
    frame->bytes = bytes;
    frame->results = outgoing->topic == TRK_TOPIC_RESULTS;
    struct trk_writer writer = {frame->data, bytes, 0};
    trk_write_header(&writer, &(struct trk_header){.type = sender->topics[outgoing->topic].type,
                                                   .pipeline = sender->state->pipeline->wire_id,
                                                   .source_id = sender->state->settings->node_id,
                                                   .incarnation = sender->state->incarnation,
                                                   .sequence = sender->sequences[outgoing->topic],
                                                   .run = outgoing->run,
                                                   .lumi_section = outgoing->lumi_section,
                                                   .timestamp_ns = trk_wall_ns()});
    for (size_t i = 0; i < sizeof outgoing->pieces / sizeof *outgoing->pieces; i++)
        trk_write_bytes(&writer, outgoing->pieces[i]);
    trk_finish_message(&writer);
    sender->queued_results += frame->results;
    sender->queued_bytes += bytes;
    if (zmq_msg_init_data(message, frame->data, bytes, free_frame, sender) == 0)
        return true;
    free_frame(frame->data, sender);
    return false;
}

static bool has_subscriber(const struct trk_sender *sender, uint32_t topic)
{
    return !publishes(sender) || sender->topics[topic].prefixes != 0;
}

/* The budget is for events: a summary of what was dropped must still get out. */
static bool has_room(const struct trk_sender *sender, uint32_t topic, uint64_t bytes)
{
    uint64_t queued_bytes = sender->queued_bytes;
    return topic >= TRK_MAX_PRODUCTS || queued_bytes == 0 ||
           queued_bytes + bytes <= sender->settings->queue_bytes;
}

static bool must_give_up(struct trk_sender *sender, uint32_t topic)
{
    enum trk_phase phase = sender->state->phase;
    if (phase == TRK_PHASE_DRAINING && topic >= TRK_MAX_PRODUCTS && sender->socket.peers == 0) {
        if (sender->notice_deadline_ns == 0)
            sender->notice_deadline_ns = trk_monotonic_ns() + LAST_NOTICES_NS;
        return trk_monotonic_ns() >= sender->notice_deadline_ns;
    }
    return phase == TRK_PHASE_ABANDONING;
}

/* `wait` lets a failure take a little while, so that the caller can loop. */
static bool try_to_send(struct trk_sender *sender, const struct trk_outgoing *outgoing, uint64_t bytes,
                        bool wait)
{
    zmq_msg_t message;
    if (!has_subscriber(sender, outgoing->topic) || !has_room(sender, outgoing->topic, bytes) ||
        !make_message(sender, outgoing, bytes, &message)) {
        if (wait)
            trk_sleep_ns(TRK_NS_PER_MS);
        return false;
    }
    if (zmq_msg_send(&message, sender->socket.socket, wait ? 0 : ZMQ_DONTWAIT) < 0) {
        zmq_msg_close(&message);
        return false;
    }
    sender->sent_bytes += bytes;
    return true;
}

static enum trk_delivery wait_and_send(struct trk_sender *sender, const struct trk_outgoing *outgoing,
                                       uint64_t bytes)
{
    bool sent = false;
    const uint64_t first_ns = trk_monotonic_ns();
    for (uint64_t warn_after_s = BLOCKED_WARNING_S; !sent && !must_give_up(sender, outgoing->topic);) {
        uint64_t start_ns = trk_monotonic_ns();
        if (start_ns - first_ns >= warn_after_s * TRK_NS_PER_S) {
            trk_log(LOG_WARNING, "%s: blocked for %" PRIu64 " s, as %s", sender->socket.endpoint,
                    warn_after_s, sender->socket.peers > 0 ? "a reader takes nothing" : "it has no reader");
            warn_after_s *= 2;
        }
        trk_sender_poll(sender);
        sent = (outgoing->topic != TRK_TOPIC_RESULTS && !has_subscriber(sender, outgoing->topic)) ||
               try_to_send(sender, outgoing, bytes, true);
        sender->blocked_ns += trk_monotonic_ns() - start_ns;
    }
    return sent ? TRK_SENT : TRK_NOT_SENT_SHUTDOWN;
}

enum trk_delivery trk_sender_send(struct trk_sender *sender, const struct trk_outgoing *outgoing)
{
    uint64_t bytes = sizeof(struct trk_header);
    for (size_t i = 0; i < sizeof outgoing->pieces / sizeof *outgoing->pieces; i++)
        bytes += outgoing->pieces[i].size;
    /* A PUB that blocks waits for a subscriber to the results; other topics need none. */
    bool unwanted =
        !has_subscriber(sender, outgoing->topic) && !(sender->blocks && outgoing->topic == TRK_TOPIC_RESULTS);
    if (unwanted && outgoing->topic == TRK_TOPIC_RESULTS)
        sender->unheard_results++;
    enum trk_delivery status = TRK_SENT;
    if (!unwanted && !try_to_send(sender, outgoing, bytes, false))
        status = sender->blocks && !outgoing->never_wait ? wait_and_send(sender, outgoing, bytes)
                                                         : TRK_NOT_SENT_FULL;
    /* Every event has a number, sent or not, so that any loss is a gap. */
    sender->sequences[outgoing->topic] += status == TRK_SENT || !outgoing->never_wait;
    return status;
}
