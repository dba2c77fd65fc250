#include "daemon/output/sender.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/thread.h"

#define READER_RETURNS_NS (3 * TRK_NS_PER_S)  /* how long a drain waits for a reader that confirms */
#define LAST_NOTICES_NS (500 * TRK_NS_PER_MS) /* how long a stop waits for a peer to take summaries */
#define STALLED_MONITOR_NS TRK_NS_PER_S
#define STALLED_READER_NS (5 * TRK_NS_PER_S)

enum {
    LEAST_QUEUE_MESSAGES = 128,
    MAX_QUEUE_MESSAGES = 1 << 20,
    HITS_WEIGHT = 4, /* an event's hits take more bytes than its raw data */
    LINGER_MS = 500,
    CPUS_A_COPY_THREAD = 4,
    BLOCKED_WARNING_S = 10,
    NOTICE_ROOM_BYTES = 1 << 20, /* in shared memory, beyond the budget for events */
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

static void on_subscription(void *context, const struct trk_subscription *subscription)
{
    struct trk_sender *sender = context;
    for (uint32_t topic = 0; topic < TRK_TOPIC_COUNT; topic++)
        if (trk_topic_update(&sender->topics[topic], subscription) && topic == TRK_TOPIC_BOUNDARIES)
            sender->has_new_subscriber |= subscription->begins;
}

static void settle(void *origins, bool confirmed)
{
    if (!confirmed)
        trk_origins_fail(origins);
    trk_origins_release(origins);
}

static uint32_t count_copy_threads(void)
{
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) / CPUS_A_COPY_THREAD : 0;
    return count < TRK_MAX_COPY_THREADS ? (uint32_t)count : TRK_MAX_COPY_THREADS;
}

bool trk_sender_open(struct trk_sender *sender, const struct trk_path_state *state,
                     struct trk_context *context, const struct trk_output_settings *settings,
                     struct trk_error *error)
{
    sender->state = state;
    sender->settings = settings;
    sender->heartbeat_ns = state->started_ns;
    const bool confirmed = trk_output_is_confirmed(state->settings, settings);
    sender->blocks = settings->overload == TRK_OVERLOAD_AUTO ? confirmed || !publishes(sender)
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
        .confirmed = confirmed,
        .users = settings->users,
        .memory_bytes = settings->queue_bytes + NOTICE_ROOM_BYTES,
    };
    sender->transmitter.context = sender;
    sender->transmitter.on_subscription = on_subscription;
    sender->transmitter.settle = settle;
    struct trk_frame_pool *frames = &sender->transmitter.frames;
    return trk_transmitter_open(&sender->transmitter, context, options, 1, error) &&
           (!frames->shared || (frames->copier = trk_copier_create(count_copy_threads(), error)));
}

static void warn_of_peers(struct trk_sender *sender)
{
    struct trk_socket *socket = &sender->transmitter.socket;
    trk_socket_warn_if_unconnected(socket);
    if (socket->failed_handshakes > sender->failed_handshakes)
        TRK_WARN_SPARINGLY("%s: a handshake failed; %s", socket->endpoint, socket->refusal);
    if (!publishes(sender) && socket->handshakes > sender->handshakes && socket->peers > 1 &&
        trk_output_products(sender->settings, sender->state->pipeline) != 1U << TRK_TOPIC_RESULTS)
        TRK_WARN_SPARINGLY(
            "%s: with several readers, an event's hits and errors do not go to the one that gets "
            "its results; give each reader an output of one group",
            socket->endpoint);
    if (sender->transmitter.silent_peers > sender->silent_peers)
        TRK_WARN_SPARINGLY("%s: disconnected a reader that has stopped confirming", socket->endpoint);
    sender->failed_handshakes = socket->failed_handshakes;
    sender->handshakes = socket->handshakes;
    sender->silent_peers = sender->transmitter.silent_peers;
}

uint64_t trk_sender_copies_for_all(struct trk_sender *sender)
{
    struct trk_socket *socket = &sender->transmitter.socket;
    if (publishes(sender))
        return 1;
    trk_socket_poll_monitor(socket, true);
    return socket->peers > 1 ? socket->peers : 1;
}

void trk_sender_poll(struct trk_sender *sender, int wait_ms)
{
    struct trk_outbox *outbox = sender->transmitter.outbox;
    trk_transmitter_poll(&sender->transmitter, wait_ms);
    const uint64_t now_ns = sender->transmitter.now_ns;
    sender->heartbeat_ns = now_ns;
    warn_of_peers(sender);
    if (!outbox || sender->state->phase == TRK_PHASE_RUNNING || trk_outbox_slot_is_held(outbox, 0))
        sender->reader_ns = now_ns;
    /* Their sources still have these events, so the stop need not wait for a reader to come back. */
    if (now_ns >= sender->reader_ns + READER_RETURNS_NS)
        trk_outbox_give_up_tokens(outbox);
}

bool trk_sender_flush(struct trk_sender *sender)
{
    const struct trk_outbox *outbox = sender->transmitter.outbox;
    return !trk_socket_flush(&sender->transmitter.socket) ||
           (outbox && trk_outbox_state(outbox)->messages > 0 && trk_outbox_slot_is_held(outbox, 0));
}

/* What would be lost by closing now, apart from the kernel's buffers. A reader keeps shared memory alive. */
static uint64_t undelivered_bytes(struct trk_sender *sender)
{
    struct trk_transmitter *transmitter = &sender->transmitter;
    if (transmitter->outbox)
        return trk_outbox_state(transmitter->outbox)->bytes;
    return transmitter->frames.shared && trk_socket_flush(&transmitter->socket) ? 0
                                                                                : transmitter->frames.bytes;
}

/* A blocking output waits for a stalled reader until the drain's deadline, but only while it holds messages
 * for it. The kernel usually delivers its own buffers after the process has exited. */
static bool may_close(struct trk_sender *sender, uint64_t queued_bytes, uint64_t stalled_ns)
{
    const struct trk_outbox *outbox = sender->transmitter.outbox;
    if (outbox)
        return queued_bytes == 0 ||
               (trk_outbox_state(outbox)->data_messages == 0 &&
                stalled_ns >= (trk_outbox_slot_is_held(outbox, 0) ? STALLED_READER_NS : LAST_NOTICES_NS));
    if (sender->blocks)
        return trk_socket_has_flushed(&sender->transmitter.socket, queued_bytes == 0) ||
               (queued_bytes == 0 && stalled_ns >= STALLED_READER_NS);
    return queued_bytes == 0 || stalled_ns >= STALLED_MONITOR_NS;
}

void trk_sender_close(struct trk_sender *sender)
{
    const struct trk_socket *socket = &sender->transmitter.socket;
    uint64_t least_bytes = UINT64_MAX;
    uint64_t progress_ns = 0;
    for (int wait_ms = 0; sender->state->phase != TRK_PHASE_ABANDONING; wait_ms = 1) {
        trk_sender_poll(sender, wait_ms);
        uint64_t queued_bytes = undelivered_bytes(sender);
        uint64_t bytes = queued_bytes + trk_socket_kernel_bytes(socket);
        progress_ns = bytes < least_bytes ? sender->heartbeat_ns : progress_ns;
        least_bytes = bytes < least_bytes ? bytes : least_bytes;
        if (may_close(sender, queued_bytes, sender->heartbeat_ns - progress_ns))
            break;
    }
    if (sender->transmitter.outbox)
        trk_outbox_give_up_tokens(sender->transmitter.outbox);
    uint64_t left_bytes = undelivered_bytes(sender);
    uint64_t left_results = left_bytes > 0 ? sender->transmitter.frames.results : 0;
    left_bytes += sender->blocks ? trk_socket_kernel_bytes(socket) : 0;
    if (!trk_sender_is_best_effort(sender))
        sender->undelivered_results = left_results;
    if (left_bytes > 0 && (left_results > 0 || !sender->transmitter.outbox))
        trk_log(LOG_WARNING,
                "%s: closing with %" PRIu64 " bytes that a peer has not taken, among them at least %" PRIu64
                " results",
                socket->endpoint, left_bytes, left_results);
    trk_transmitter_close(&sender->transmitter);
}

/* A heartbeat is of no use later, so it is never kept. */
static bool is_kept(const struct trk_sender *sender, const struct trk_outgoing *outgoing)
{
    return sender->transmitter.outbox && !outgoing->never_wait;
}

static size_t head_bytes(const struct trk_sender *sender, const struct trk_outgoing *outgoing)
{
    return is_kept(sender, outgoing) ? TRK_KEPT_HEAD_BYTES : sizeof(struct trk_header);
}

/* Results are copied, so that no reader can hold up a batch. */
static struct trk_frame *make_frame(struct trk_sender *sender, const struct trk_outgoing *outgoing,
                                    uint64_t bytes)
{
    struct trk_frame *frame =
        trk_frame_create(&sender->transmitter.frames, bytes, outgoing->topic == TRK_TOPIC_RESULTS);
    if (!frame)
        return NULL;
    struct trk_writer writer = {frame->data, bytes, 0};
    trk_write_header(&writer, &(struct trk_header){.type = sender->topics[outgoing->topic].type,
                                                   .pipeline = sender->state->pipeline->wire_id,
                                                   .source_id = sender->state->settings->node_id,
                                                   .incarnation = sender->state->incarnation,
                                                   .sequence = sender->sequences[outgoing->topic],
                                                   .run = outgoing->run,
                                                   .lumi_section = outgoing->lumi_section,
                                                   .timestamp_ns = trk_wall_ns()});
    writer.size = head_bytes(sender, outgoing);
    trk_write_bytes(&writer, outgoing->head);
    if (outgoing->is_body_temporary)
        memcpy(frame->data + writer.size, outgoing->body.data, outgoing->body.size);
    else if (outgoing->body.size > 0)
        trk_frame_fill(frame, writer.size, outgoing->body);
    writer.size += outgoing->body.size;
    trk_write_bytes(&writer, outgoing->tail);
    trk_finish_message(&writer);
    return frame;
}

/* A confirmed output keeps its messages for a reader that is yet to come. */
static bool has_subscriber(const struct trk_sender *sender, uint32_t topic)
{
    return !publishes(sender) || sender->transmitter.outbox || sender->topics[topic].prefixes != 0;
}

/* The budget is for events: a summary of what was dropped must still get out. */
static bool has_room(const struct trk_sender *sender, uint32_t topic, uint64_t bytes)
{
    uint64_t queued_bytes = sender->transmitter.frames.bytes;
    return topic >= TRK_MAX_PRODUCTS || queued_bytes == 0 ||
           queued_bytes + bytes <= sender->settings->queue_bytes;
}

static bool must_give_up(struct trk_sender *sender, uint32_t topic)
{
    enum trk_phase phase = sender->state->phase;
    if (phase == TRK_PHASE_DRAINING && topic >= TRK_MAX_PRODUCTS && sender->transmitter.socket.peers == 0) {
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
    struct trk_transmitter *transmitter = &sender->transmitter;
    struct trk_frame *frame =
        has_subscriber(sender, outgoing->topic) && has_room(sender, outgoing->topic, bytes)
            ? make_frame(sender, outgoing, bytes)
            : NULL;
    if (!frame) {
        if (wait)
            trk_sender_poll(sender, 1);
        return false;
    }
    bool sent = outgoing->never_wait ? trk_socket_send(&transmitter->socket, frame, false)
                                     : trk_transmitter_send(transmitter, frame, outgoing->origins, wait);
    if (sent && is_kept(sender, outgoing))
        trk_origins_hold(outgoing->origins);
    sender->sent_bytes += sent ? bytes : 0;
    trk_frame_release(frame);
    return sent;
}

static enum trk_delivery wait_and_send(struct trk_sender *sender, const struct trk_outgoing *outgoing,
                                       uint64_t bytes)
{
    bool sent = false;
    const uint64_t first_ns = trk_monotonic_ns();
    for (uint64_t warn_after_s = BLOCKED_WARNING_S; !sent && !must_give_up(sender, outgoing->topic);) {
        uint64_t start_ns = trk_monotonic_ns();
        if (start_ns - first_ns >= warn_after_s * TRK_NS_PER_S) {
            trk_log(LOG_WARNING, "%s: blocked for %" PRIu64 " s, as %s", sender->transmitter.socket.endpoint,
                    warn_after_s,
                    sender->transmitter.socket.peers > 0 ? "a reader takes nothing" : "it has no reader");
            warn_after_s *= 2;
        }
        trk_sender_poll(sender, 0);
        sent = (outgoing->topic != TRK_TOPIC_RESULTS && !has_subscriber(sender, outgoing->topic)) ||
               try_to_send(sender, outgoing, bytes, true);
        sender->blocked_ns += trk_monotonic_ns() - start_ns;
    }
    return sent ? TRK_SENT : TRK_NOT_SENT_SHUTDOWN;
}

enum trk_delivery trk_sender_send(struct trk_sender *sender, const struct trk_outgoing *outgoing)
{
    const uint64_t bytes =
        head_bytes(sender, outgoing) + outgoing->head.size + outgoing->body.size + outgoing->tail.size;
    /* A PUB that blocks waits for a subscriber to the results; other topics need none. */
    bool unwanted =
        !has_subscriber(sender, outgoing->topic) && !(sender->blocks && outgoing->topic == TRK_TOPIC_RESULTS);
    if (unwanted && outgoing->topic == TRK_TOPIC_RESULTS)
        sender->unheard_results++;
    enum trk_delivery status = TRK_SENT;
    if (!unwanted && !try_to_send(sender, outgoing, bytes, false))
        status = sender->blocks && !outgoing->never_wait &&
                         trk_frame_pool_can_hold(&sender->transmitter.frames, bytes + NOTICE_ROOM_BYTES)
                     ? wait_and_send(sender, outgoing, bytes)
                     : TRK_NOT_SENT_FULL;
    if (status == TRK_NOT_SENT_SHUTDOWN && is_kept(sender, outgoing))
        trk_origins_fail(outgoing->origins);
    /* Every event has a number, sent or not, so that any loss is a gap. */
    sender->sequences[outgoing->topic] += status == TRK_SENT || !outgoing->never_wait;
    return status;
}
