#include "tools/trackctl/replay/source_socket.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/thread.h"

#define LISTEN_EVERY_NS (5 * TRK_NS_PER_MS)
#define AFTER_INTERRUPT_NS (2 * TRK_NS_PER_S) /* to end the run in good order */

enum {
    QUEUE_MESSAGES = 16 /* fewer than a magazine holds, so that a sender sleeps in libzmq and need not poll */
};

bool trk_source_socket_open(struct trk_source_socket *outlet, struct trk_context *network,
                            const struct trk_socket_request *request, uint32_t index, uint32_t slot_count)
{
    outlet->pushes = request->shares;
    outlet->slots = calloc(slot_count, sizeof *outlet->slots);
    if (!outlet->slots)
        return trk_fail(&outlet->error, "no memory for the slots");
    outlet->slot_count = slot_count;
    for (uint32_t slot = 0; slot < slot_count; slot++) {
        outlet->slots[slot].raw = (struct trk_topic){TRK_TYPE_RAW, slot, 0};
        outlet->slots[slot].boundaries = (struct trk_topic){TRK_TYPE_BOUNDARY, slot, 0};
    }
    const struct trk_socket_options options = {.queue_messages = QUEUE_MESSAGES, .linger_ms = 1000};
    return trk_open_requested_socket(&outlet->link, network, request, index, true, options, &outlet->error);
}

void trk_source_socket_close(struct trk_source_socket *outlet)
{
    trk_socket_close(&outlet->link);
    free(outlet->slots);
    outlet->slots = NULL;
}

static void note_subscription(struct trk_source_socket *outlet, const struct trk_subscription *subscription)
{
    struct trk_receipt receipt;
    memcpy(&receipt, subscription->prefix, sizeof receipt);
    if (subscription->size == sizeof receipt && receipt.type == TRK_TYPE_RECEIPT) {
        if (receipt.incarnation == outlet->header.incarnation && receipt.slot < outlet->slot_count) {
            struct trk_source_socket_slot *slot = &outlet->slots[receipt.slot];
            slot->has_receipt = true;
            slot->receipt_messages =
                receipt.messages > slot->receipt_messages ? receipt.messages : slot->receipt_messages;
        }
        return;
    }
    outlet->has_newcomer |= subscription->begins;
    for (uint32_t slot = 0; slot < outlet->slot_count; slot++) {
        trk_topic_note(&outlet->slots[slot].raw, subscription);
        trk_topic_note(&outlet->slots[slot].boundaries, subscription);
    }
}

static void listen_to_peers(struct trk_source_socket *outlet, bool wait)
{
    struct trk_subscription subscription = {0};
    if (outlet->pushes && wait)
        trk_sleep_ns(LISTEN_EVERY_NS);
    for (int flags = wait ? 0 : ZMQ_DONTWAIT;
         !outlet->pushes && trk_subscription_receive(outlet->link.socket, flags, &subscription);
         flags = ZMQ_DONTWAIT)
        note_subscription(outlet, &subscription);
    trk_socket_watch(&outlet->link, true);
    outlet->listen_ns = trk_monotonic_ns() + LISTEN_EVERY_NS;
}

static bool is_heard(const struct trk_source_socket *outlet, uint32_t slot)
{
    if (outlet->pushes)
        return outlet->link.peers > 0 && outlet->link.handshakes > 0;
    return outlet->slots[slot].raw.prefixes && outlet->slots[slot].boundaries.prefixes;
}

static bool await_slots(struct trk_source_socket *outlet, uint32_t needed)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + outlet->timeout_ns;
    for (;;) {
        uint32_t heard = 0;
        uint32_t unheard_slot = 0;
        for (uint32_t slot = outlet->slot_count; slot-- > 0;) {
            heard += is_heard(outlet, slot);
            unheard_slot = is_heard(outlet, slot) ? unheard_slot : slot;
        }
        if (heard >= needed)
            return true;
        if (trk_interrupted() || trk_monotonic_ns() >= deadline_ns)
            return trk_fail(&outlet->error, "no daemon takes slot %u at %s%s", unheard_slot,
                            outlet->link.endpoint,
                            outlet->link.failed_handshakes > 0
                                ? "; a handshake failed, so check the socket type and the keys"
                                : "");
        listen_to_peers(outlet, true);
    }
}

bool trk_source_socket_await(struct trk_source_socket *outlet)
{
    return await_slots(outlet, outlet->slot_count);
}

bool trk_source_socket_send(struct trk_source_socket *outlet, zmq_msg_t *message)
{
    const uint64_t start_ns = trk_monotonic_ns();
    bool ok = true;
    do {
        if (trk_monotonic_ns() >= outlet->listen_ns) {
            listen_to_peers(outlet, false);
            ok = await_slots(outlet, 1);
        }
        if (ok && zmq_msg_send(message, outlet->link.socket, 0) >= 0)
            return true;
        if (ok && errno != EAGAIN && errno != EINTR)
            ok =
                trk_fail(&outlet->error, "cannot send on %s: %s", outlet->link.endpoint, zmq_strerror(errno));
        if (ok && trk_interrupted() && trk_monotonic_ns() >= start_ns + AFTER_INTERRUPT_NS)
            ok = trk_fail(&outlet->error, "interrupted while the daemon at %s was not reading",
                          outlet->link.endpoint);
    } while (ok);
    zmq_msg_close(message);
    return false;
}

void trk_source_socket_idle(struct trk_source_socket *outlet, uint64_t duration_ns)
{
    int events;
    trk_sleep_ns(duration_ns);
    if (trk_monotonic_ns() < outlet->listen_ns)
        return;
    zmq_getsockopt(outlet->link.socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
    listen_to_peers(outlet, false);
}

static void free_notice(void *data, void *unsent)
{
    *(_Atomic uint64_t *)unsent -= 1;
    free(data);
}

bool trk_source_socket_send_boundary(struct trk_source_socket *outlet, uint32_t slot,
                                     struct trk_boundary_record boundary)
{
    struct trk_writer writer = {malloc(TRK_NOTICE_BYTES), TRK_NOTICE_BYTES, 0};
    if (!writer.data)
        return trk_fail(&outlet->error, "out of memory");
    struct trk_header header = outlet->header;
    header.type = TRK_TYPE_BOUNDARY;
    header.slot = slot;
    header.sequence = outlet->slots[slot].boundary_sequence++;
    header.timestamp_ns = trk_wall_ns();
    boundary.next_sequence = outlet->slots[slot].sequence;
    trk_write_header(&writer, &header);
    trk_write_boundary(&writer, &boundary);
    trk_finish_message(&writer);
    zmq_msg_t message;
    outlet->unsent_boundaries++;
    if (zmq_msg_init_data(&message, writer.data, writer.size, free_notice,
                          (void *)&outlet->unsent_boundaries) == 0)
        return trk_source_socket_send(outlet, &message);
    free(writer.data);
    return trk_fail(&outlet->error, "out of memory");
}

static bool awaits_receipt(struct trk_source_socket *outlet)
{
    if (outlet->pushes)
        return !trk_socket_has_flushed(&outlet->link, outlet->unsent_boundaries == 0);
    for (uint32_t slot = 0; slot < outlet->slot_count; slot++)
        if (is_heard(outlet, slot) && !outlet->slots[slot].has_receipt)
            return true;
    return false;
}

static bool check_receipts(struct trk_source_socket *outlet)
{
    const char *endpoint = outlet->link.endpoint;
    if (outlet->pushes)
        return !awaits_receipt(outlet) ||
               trk_fail(&outlet->error, "the peers at %s have not taken all messages", endpoint);
    for (const struct trk_source_socket_slot *slot = outlet->slots; slot < outlet->slots + outlet->slot_count;
         slot++) {
        if (!slot->has_receipt)
            return trk_fail(&outlet->error,
                            "no daemon has confirmed the %" PRIu64 " messages of slot %u at %s",
                            slot->sequence, slot->raw.slot, endpoint);
        if (slot->receipt_messages != slot->sequence)
            return trk_fail(&outlet->error,
                            "the daemon has received %" PRIu64 " of the %" PRIu64
                            " messages of slot %u at %s; its log says why",
                            slot->receipt_messages, slot->sequence, slot->raw.slot, endpoint);
    }
    return true;
}

/* PUSH deals these out in turn, so one for each peer puts one behind every peer's last event. */
static bool send_stream_end(struct trk_source_socket *outlet)
{
    const struct trk_boundary_record end = {.kind = TRK_BOUNDARY_STREAM_END};
    uint64_t count = outlet->pushes ? outlet->link.peers : outlet->slot_count;
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++)
        if (outlet->pushes || !outlet->slots[i].has_receipt)
            ok = trk_source_socket_send_boundary(outlet, i % outlet->slot_count, end);
    return ok;
}

bool trk_source_socket_finish(struct trk_source_socket *outlet)
{
    const uint64_t start_ns = trk_monotonic_ns();
    outlet->header.run = outlet->header.lumi_section = 0;
    outlet->has_newcomer = true;
    do {
        bool resend = outlet->has_newcomer; /* a daemon that has just restarted has not heard it */
        outlet->has_newcomer = false;
        if (resend && !send_stream_end(outlet))
            return false;
        listen_to_peers(outlet, true);
    } while (awaits_receipt(outlet) &&
             trk_monotonic_ns() - start_ns < (trk_interrupted() ? AFTER_INTERRUPT_NS : outlet->timeout_ns));
    return check_receipts(outlet);
}
