#include "tools/trackctl/replay/source_socket.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/thread.h"

#define POLL_INTERVAL_NS (5 * TRK_NS_PER_MS)
#define AFTER_INTERRUPT_NS (2 * TRK_NS_PER_S) /* time to end the run cleanly */

enum {
    QUEUE_MESSAGES = 16 /* below the pool's size, so that a sender blocks in libzmq and need not poll */
};

bool trk_source_socket_open(struct trk_source_socket *socket, struct trk_context *context,
                            const struct trk_socket_request *request, uint32_t index, uint32_t slot_count)
{
    socket->pushes = request->push_pull;
    socket->slots = calloc(slot_count, sizeof *socket->slots);
    if (!socket->slots)
        return trk_fail(&socket->error, "no memory for the slots");
    socket->slot_count = slot_count;
    for (uint32_t slot = 0; slot < slot_count; slot++) {
        socket->slots[slot].raw = (struct trk_topic){TRK_TYPE_RAW, slot, 0};
        socket->slots[slot].boundaries = (struct trk_topic){TRK_TYPE_BOUNDARY, slot, 0};
    }
    const struct trk_socket_options options = {.queue_messages = QUEUE_MESSAGES, .linger_ms = 1000};
    return trk_open_requested_socket(&socket->zmq, context, request, index, true, options, &socket->error);
}

void trk_source_socket_close(struct trk_source_socket *socket)
{
    trk_socket_close(&socket->zmq);
    free(socket->slots);
    socket->slots = NULL;
}

static void handle_subscription(struct trk_source_socket *socket, const struct trk_subscription *subscription)
{
    struct trk_receipt receipt;
    memcpy(&receipt, subscription->prefix, sizeof receipt);
    if (subscription->size == sizeof receipt && receipt.type == TRK_TYPE_RECEIPT) {
        if (receipt.incarnation == socket->header.incarnation && receipt.slot < socket->slot_count) {
            struct trk_source_socket_slot *slot = &socket->slots[receipt.slot];
            slot->has_receipt = true;
            slot->receipt_messages =
                receipt.messages > slot->receipt_messages ? receipt.messages : slot->receipt_messages;
        }
        return;
    }
    socket->has_new_subscriber |= subscription->begins;
    for (uint32_t slot = 0; slot < socket->slot_count; slot++) {
        trk_topic_update(&socket->slots[slot].raw, subscription);
        trk_topic_update(&socket->slots[slot].boundaries, subscription);
    }
}

static void poll_peers(struct trk_source_socket *socket, bool wait)
{
    struct trk_subscription subscription = {0};
    if (socket->pushes && wait)
        trk_sleep_ns(POLL_INTERVAL_NS);
    for (int flags = wait ? 0 : ZMQ_DONTWAIT;
         !socket->pushes && trk_subscription_receive(socket->zmq.socket, flags, &subscription);
         flags = ZMQ_DONTWAIT)
        handle_subscription(socket, &subscription);
    trk_socket_poll_monitor(&socket->zmq, true);
    socket->next_poll_ns = trk_monotonic_ns() + POLL_INTERVAL_NS;
}

static bool has_subscriber(const struct trk_source_socket *socket, uint32_t slot)
{
    if (socket->pushes)
        return socket->zmq.peers > 0 && socket->zmq.handshakes > 0;
    return socket->slots[slot].raw.prefixes && socket->slots[slot].boundaries.prefixes;
}

bool trk_source_socket_await(struct trk_source_socket *socket, uint32_t needed)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + socket->timeout_ns;
    for (;;) {
        uint32_t ready = 0;
        uint32_t missing_slot = 0;
        for (uint32_t slot = socket->slot_count; slot-- > 0;) {
            ready += has_subscriber(socket, slot);
            missing_slot = has_subscriber(socket, slot) ? missing_slot : slot;
        }
        if (ready >= needed)
            return true;
        if (trk_interrupted() || trk_monotonic_ns() >= deadline_ns)
            return trk_fail(&socket->error, "no daemon takes slot %u at %s%s", missing_slot,
                            socket->zmq.endpoint,
                            socket->zmq.failed_handshakes > 0
                                ? "; a handshake failed, so check the socket type and the keys"
                                : "");
        poll_peers(socket, true);
    }
}

bool trk_source_socket_send(struct trk_source_socket *socket, zmq_msg_t *message)
{
    const uint64_t start_ns = trk_monotonic_ns();
    bool ok = true;
    do {
        if (trk_monotonic_ns() >= socket->next_poll_ns) {
            poll_peers(socket, false);
            ok = trk_source_socket_await(socket, 1);
        }
        if (ok && zmq_msg_send(message, socket->zmq.socket, 0) >= 0)
            return true;
        if (ok && errno != EAGAIN && errno != EINTR)
            ok = trk_fail(&socket->error, "cannot send on %s: %s", socket->zmq.endpoint, zmq_strerror(errno));
        if (ok && trk_interrupted() && trk_monotonic_ns() >= start_ns + AFTER_INTERRUPT_NS)
            ok = trk_fail(&socket->error, "interrupted while the daemon at %s was not reading",
                          socket->zmq.endpoint);
    } while (ok);
    zmq_msg_close(message);
    return false;
}

void trk_source_socket_idle(struct trk_source_socket *socket, uint64_t duration_ns)
{
    int events;
    trk_sleep_ns(duration_ns);
    if (trk_monotonic_ns() < socket->next_poll_ns)
        return;
    zmq_getsockopt(socket->zmq.socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
    poll_peers(socket, false);
}

static void free_boundary(void *data, void *unsent)
{
    *(_Atomic uint64_t *)unsent -= 1;
    free(data);
}

bool trk_source_socket_send_boundary(struct trk_source_socket *socket, uint32_t slot,
                                     struct trk_boundary_record boundary)
{
    struct trk_writer writer = {malloc(TRK_NOTICE_BYTES), TRK_NOTICE_BYTES, 0};
    if (!writer.data)
        return trk_fail(&socket->error, "out of memory");
    struct trk_header header = socket->header;
    header.type = TRK_TYPE_BOUNDARY;
    header.slot = slot;
    header.sequence = socket->slots[slot].boundary_sequence++;
    header.timestamp_ns = trk_wall_ns();
    boundary.next_sequence = socket->slots[slot].sequence;
    trk_write_header(&writer, &header);
    trk_write_boundary(&writer, &boundary);
    trk_finish_message(&writer);
    zmq_msg_t message;
    socket->unsent_boundaries++;
    if (zmq_msg_init_data(&message, writer.data, writer.size, free_boundary,
                          (void *)&socket->unsent_boundaries) == 0)
        return trk_source_socket_send(socket, &message);
    free(writer.data);
    return trk_fail(&socket->error, "out of memory");
}

static bool awaits_receipt(struct trk_source_socket *socket)
{
    if (socket->pushes)
        return !trk_socket_has_flushed(&socket->zmq, socket->unsent_boundaries == 0);
    for (uint32_t slot = 0; slot < socket->slot_count; slot++)
        if (has_subscriber(socket, slot) && !socket->slots[slot].has_receipt)
            return true;
    return false;
}

static bool check_receipts(struct trk_source_socket *socket)
{
    const char *endpoint = socket->zmq.endpoint;
    if (socket->pushes)
        return !awaits_receipt(socket) ||
               trk_fail(&socket->error, "the peers at %s have not taken all messages", endpoint);
    for (const struct trk_source_socket_slot *slot = socket->slots; slot < socket->slots + socket->slot_count;
         slot++) {
        if (!slot->has_receipt)
            return trk_fail(&socket->error,
                            "no daemon has confirmed the %" PRIu64 " messages of slot %u at %s",
                            slot->sequence, slot->raw.slot, endpoint);
        if (slot->receipt_messages != slot->sequence)
            return trk_fail(&socket->error,
                            "the daemon has received %" PRIu64 " of the %" PRIu64
                            " messages of slot %u at %s; its log says why",
                            slot->receipt_messages, slot->sequence, slot->raw.slot, endpoint);
    }
    return true;
}

/* PUSH sends round robin, so one boundary for each peer puts one behind every peer's last event. */
static bool send_stream_end(struct trk_source_socket *socket)
{
    const struct trk_boundary_record end = {.kind = TRK_BOUNDARY_STREAM_END};
    uint64_t count = socket->pushes ? socket->zmq.peers : socket->slot_count;
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++)
        if (socket->pushes || !socket->slots[i].has_receipt)
            ok = trk_source_socket_send_boundary(socket, i % socket->slot_count, end);
    return ok;
}

bool trk_source_socket_finish(struct trk_source_socket *socket)
{
    const uint64_t start_ns = trk_monotonic_ns();
    socket->header.run = socket->header.lumi_section = 0;
    socket->has_new_subscriber = true;
    do {
        bool resend = socket->has_new_subscriber; /* a daemon that has just restarted has missed it */
        socket->has_new_subscriber = false;
        if (resend && !send_stream_end(socket))
            return false;
        poll_peers(socket, true);
    } while (awaits_receipt(socket) &&
             trk_monotonic_ns() - start_ns < (trk_interrupted() ? AFTER_INTERRUPT_NS : socket->timeout_ns));
    return check_receipts(socket);
}
