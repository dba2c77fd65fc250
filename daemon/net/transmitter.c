#include "daemon/net/transmitter.h"

#include <string.h>

#include "reco/base/clock.h"

#define MONITOR_EVERY_NS (5 * TRK_NS_PER_MS)
#define SILENT_AFTER_NS (4 * TRK_NS_PER_S)
#define LONGEST_PAUSE_NS TRK_NS_PER_S

struct confirmer {
    int connection;
    uint64_t heard_ns;
};

static bool send_kept(void *context, struct trk_frame *frame)
{
    struct trk_transmitter *transmitter = context;
    return trk_socket_send(&transmitter->socket, frame, false);
}

bool trk_transmitter_open(struct trk_transmitter *transmitter, struct trk_context *context,
                          struct trk_socket_options options, uint32_t slot_count, struct trk_error *error)
{
    options.frames = &transmitter->frames;
    transmitter->now_ns = trk_monotonic_ns();
    if (options.confirmed) {
        transmitter->outbox =
            trk_outbox_create(slot_count, trk_random_id(),
                              (struct trk_outbox_calls){transmitter, send_kept, transmitter->settle});
        if (!transmitter->outbox)
            return trk_fail(error, "no memory for unconfirmed messages");
    }
    return trk_socket_open(&transmitter->socket, context, &options, error);
}

void trk_transmitter_close(struct trk_transmitter *transmitter)
{
    trk_outbox_destroy(transmitter->outbox);
    transmitter->outbox = NULL;
    trk_socket_close(&transmitter->socket);
    trk_frame_pool_free(&transmitter->frames);
    trk_buffer_free(&transmitter->confirmers);
}

static void note_confirmer(struct trk_transmitter *transmitter, struct confirmer heard)
{
    struct confirmer *confirmers = (struct confirmer *)transmitter->confirmers.data;
    for (size_t i = 0; i < transmitter->confirmers.size / sizeof heard; i++)
        if (confirmers[i].connection == heard.connection) {
            confirmers[i] = heard;
            return;
        }
    if (heard.connection >= 0)
        trk_buffer_append(&transmitter->confirmers, &heard, sizeof heard);
}

static void handle_subscription(struct trk_transmitter *transmitter,
                                const struct trk_subscription *subscription, int connection)
{
    struct trk_take take;
    memcpy(&take, subscription->prefix, sizeof take);
    if (subscription->size != sizeof take || take.type != TRK_TYPE_TAKE)
        transmitter->on_subscription(transmitter->context, subscription);
    else if (transmitter->outbox && !transmitter->socket.deals) {
        if (subscription->begins) /* a holder may freeze before its first confirmation */
            note_confirmer(transmitter, (struct confirmer){connection, trk_monotonic_ns()});
        trk_outbox_take(transmitter->outbox, take, subscription->begins);
    }
}

static void handle_notice(void *context, struct trk_bytes notice, int connection)
{
    struct trk_transmitter *transmitter = context;
    struct trk_subscription subscription = {0};
    struct trk_header header = {0};
    struct trk_bytes payload;
    if (trk_subscription_read(notice, &subscription))
        handle_subscription(transmitter, &subscription, connection);
    else if (trk_message_decode(notice, &header, &payload) != TRK_DECODE_OK)
        return;
    if (header.type == TRK_TYPE_DROPPED && transmitter->on_dropped)
        transmitter->on_dropped(transmitter->context, &header, payload);
    if (header.type == TRK_TYPE_CONFIRMATION && transmitter->outbox) {
        uint64_t now_ns = trk_monotonic_ns();
        note_confirmer(transmitter, (struct confirmer){connection, now_ns});
        trk_outbox_confirm(transmitter->outbox, payload, now_ns);
    }
}

/* A socket that deals cannot say which peer had a message, so its peers count as one holder. */
static void follow_dealt_peers(struct trk_transmitter *transmitter)
{
    const struct trk_socket *socket = &transmitter->socket;
    const struct trk_take all = {TRK_TYPE_TAKE, TRK_ALL_SLOTS, 0};
    bool has_lost_peer = socket->disconnects != transmitter->disconnects;
    if (has_lost_peer)
        trk_outbox_take(transmitter->outbox, all, false);
    if (socket->peers > 0 && (has_lost_peer || (socket->handshakes != transmitter->handshakes &&
                                                !trk_outbox_slot_is_held(transmitter->outbox, 0))))
        trk_outbox_take(transmitter->outbox, all, true);
    transmitter->disconnects = socket->disconnects;
    transmitter->handshakes = socket->handshakes;
}

/* A frozen peer's full queue would stop the messages of its slots to everybody. With only one peer, waiting
 * costs nothing. After a pause of our own, nobody's silence counts. */
static void disconnect_silent_peers(struct trk_transmitter *transmitter, bool has_paused)
{
    struct confirmer *confirmers = (struct confirmer *)transmitter->confirmers.data;
    size_t count = transmitter->confirmers.size / sizeof *confirmers;
    for (size_t i = count; i-- > 0;)
        if (!trk_socket_has_connection(&transmitter->socket, confirmers[i].connection))
            confirmers[i] = confirmers[--count];
    for (size_t i = count; i-- > 0;)
        if (has_paused) {
            confirmers[i].heard_ns = transmitter->now_ns;
        } else if (count > 1 && transmitter->now_ns >= confirmers[i].heard_ns + SILENT_AFTER_NS) {
            trk_socket_disconnect(&transmitter->socket, confirmers[i].connection);
            transmitter->silent_peers++;
            confirmers[i].heard_ns = transmitter->now_ns;
            break; /* the others are judged when this one has gone */
        }
    transmitter->confirmers.size = count * sizeof *confirmers;
}

void trk_transmitter_poll(struct trk_transmitter *transmitter, int wait_ms)
{
    struct trk_outbox *outbox = transmitter->outbox;
    /* The news that a full queue has room again can be missed. */
    if (outbox && wait_ms > 1 && trk_outbox_state(outbox)->unsent > 0 && transmitter->socket.peers > 0)
        wait_ms = 1;
    trk_socket_read_notices(&transmitter->socket, wait_ms, handle_notice, transmitter);
    transmitter->now_ns = trk_monotonic_ns();
    uint64_t since_monitor_ns = transmitter->now_ns - transmitter->monitor_ns;
    if (since_monitor_ns >= MONITOR_EVERY_NS) {
        transmitter->monitor_ns = transmitter->now_ns;
        trk_socket_poll_monitor(&transmitter->socket, true);
        disconnect_silent_peers(transmitter, since_monitor_ns > LONGEST_PAUSE_NS);
    }
    if (outbox && transmitter->socket.deals)
        follow_dealt_peers(transmitter);
    if (outbox)
        trk_outbox_send(outbox, transmitter->now_ns);
    trk_socket_flush(&transmitter->socket);
}

size_t trk_transmitter_head_bytes(const struct trk_transmitter *transmitter)
{
    return transmitter->outbox ? TRK_KEPT_HEAD_BYTES : sizeof(struct trk_header);
}

bool trk_transmitter_send(struct trk_transmitter *transmitter, struct trk_frame *frame, void *token,
                          bool wait)
{
    struct trk_outbox *outbox = transmitter->outbox;
    if (outbox && !trk_outbox_is_full(outbox)) {
        trk_outbox_add(outbox, frame, token, trk_monotonic_ns());
        return true;
    }
    bool can_block = !outbox && !transmitter->frames.shared;
    if (!outbox && trk_socket_send(&transmitter->socket, frame, wait && can_block))
        return true;
    if (wait && !can_block)
        trk_transmitter_poll(transmitter, TRK_SOCKET_WAIT_MS);
    return false;
}
