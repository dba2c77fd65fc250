/* What goes through an open socket: messages from sender to receiver, and subscriptions and notices back. */
#include <assert.h>
#include <poll.h>
#include <string.h>

#include "daemon/net/shm_receiver.h"
#include "daemon/net/shm_sender.h"
#include "daemon/net/topic.h"

enum {
    NOTICES_A_TURN = 4096 /* so that a peer that never stops talking cannot hold up the sender */
};

static void release_frame(void *data, void *hint)
{
    struct trk_frame *frame = hint;
    (void)data;
    (void)atomic_load(&frame->holders); /* ThreadSanitizer cannot see libzmq's own ordering */
    frame->pool->in_transit--;
    trk_frame_release(frame);
}

bool trk_socket_send(struct trk_socket *socket, struct trk_frame *frame, bool wait)
{
    if (socket->shm_sender)
        return trk_shm_sender_send(socket->shm_sender, frame);
    zmq_msg_t message;
    if (zmq_msg_init_data(&message, frame->data, frame->size, release_frame, frame) != 0)
        return false;
    frame->pool->in_transit++;
    trk_frame_hold(frame);
    if (zmq_msg_send(&message, socket->socket, wait ? 0 : ZMQ_DONTWAIT) >= 0)
        return true;
    zmq_msg_close(&message);
    return false;
}

bool trk_socket_flush(struct trk_socket *socket)
{
    return !socket->shm_sender || trk_shm_sender_flush(socket->shm_sender);
}

/* libzmq signals its descriptor on any news for the socket. Asking for the events takes that news in, which
 * also frees the messages of a peer that has left. */
static void wait_for_news(struct trk_socket *socket, int wait_ms)
{
    struct pollfd news = {.events = POLLIN};
    int events = 0;
    zmq_getsockopt(socket->socket, ZMQ_FD, &news.fd, &(size_t){sizeof news.fd});
    zmq_getsockopt(socket->socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
    if (!(events & ZMQ_POLLIN))
        poll(&news, 1, wait_ms);
}

void trk_socket_read_notices(struct trk_socket *socket, int wait_ms, trk_notice_handler *handle,
                             void *context)
{
    if (socket->shm_sender) {
        trk_shm_sender_read(socket->shm_sender, wait_ms, handle, context);
        return;
    }
    if (wait_ms > 0)
        wait_for_news(socket, wait_ms);
    if (socket->deals && !socket->confirmed) { /* PUSH cannot receive */
        wait_for_news(socket, 0);
        return;
    }
    zmq_msg_t notice;
    zmq_msg_init(&notice);
    for (int i = 0; i < NOTICES_A_TURN && zmq_msg_recv(&notice, socket->socket, ZMQ_DONTWAIT) >= 0; i++)
        handle(context, trk_message_bytes(&notice), zmq_msg_get(&notice, ZMQ_SRCFD));
    zmq_msg_close(&notice);
}

void trk_socket_set_wait(struct trk_socket *socket, int wait_ms)
{
    if (socket->socket && wait_ms != socket->wait_ms)
        zmq_setsockopt(socket->socket, ZMQ_RCVTIMEO, &wait_ms, sizeof wait_ms);
    socket->wait_ms = wait_ms;
}

zmq_pollitem_t trk_socket_poll_item(const struct trk_socket *socket)
{
    return (zmq_pollitem_t){socket->socket,
                            socket->shm_receiver ? trk_shm_receiver_descriptor(socket->shm_receiver) : -1,
                            ZMQ_POLLIN, 0};
}

enum trk_received trk_socket_receive(struct trk_socket *socket, zmq_msg_t *message, int flags)
{
    if (socket->shm_receiver)
        return trk_shm_receiver_receive(socket->shm_receiver, message,
                                        flags & ZMQ_DONTWAIT ? 0 : socket->wait_ms)
                   ? TRK_RECEIVED_MESSAGE
                   : TRK_RECEIVED_NOTHING;
    if (zmq_msg_recv(message, socket->socket, flags) < 0)
        return TRK_RECEIVED_NOTHING;
    if (!zmq_msg_more(message))
        return TRK_RECEIVED_MESSAGE;
    while (zmq_msg_recv(message, socket->socket, 0) >= 0 && zmq_msg_more(message)) {
    }
    return TRK_RECEIVED_FRAMES;
}

struct trk_bytes trk_message_bytes(zmq_msg_t *message)
{
    return (struct trk_bytes){zmq_msg_data(message), zmq_msg_size(message)};
}

/* To every sender. DEALER sends to its peers in turn, and PULL cannot send at all. */
static void notify(struct trk_socket *socket, struct trk_bytes notice)
{
    if (socket->shm_receiver)
        trk_shm_receiver_notify(socket->shm_receiver, notice);
    uint64_t copies = !socket->deals ? 1 : socket->confirmed ? socket->peers : 0;
    for (; socket->socket && copies > 0; copies--)
        zmq_send(socket->socket, notice.data, notice.size, ZMQ_DONTWAIT);
}

void trk_socket_set_subscription(struct trk_socket *socket, const void *prefix, size_t bytes, bool begins)
{
    struct trk_subscription subscription = {.begins = begins, .size = bytes};
    uint8_t notice[TRK_SUBSCRIPTION_NOTICE_BYTES];
    assert(bytes <= sizeof subscription.prefix);
    memcpy(subscription.prefix, prefix, bytes);
    notify(socket, trk_subscription_write(&subscription, notice));
}

/* A sender must never think that we hold a slot whose messages do not reach us. */
static void subscribe_to_slot(struct trk_socket *socket, uint32_t slot, bool is_all, bool begins)
{
    const struct trk_take take = {TRK_TYPE_TAKE, slot, socket->receiver_id};
    const uint32_t boundaries[] = {TRK_TYPE_BOUNDARY, slot};
    const uint32_t raw[] = {TRK_TYPE_RAW, slot};
    if (socket->confirmed && !begins)
        trk_socket_set_subscription(socket, &take, sizeof take, false);
    if (!is_all)
        trk_socket_set_subscription(socket, boundaries, sizeof boundaries, begins);
    trk_socket_set_subscription(socket, raw, is_all ? 0 : sizeof raw, begins);
    if (socket->confirmed && begins)
        trk_socket_set_subscription(socket, &take, sizeof take, true);
}

void trk_socket_subscribe_to_slots(struct trk_socket *socket, const uint32_t *slots, uint32_t slot_count,
                                   bool begins)
{
    if (slot_count == 0)
        subscribe_to_slot(socket, TRK_ALL_SLOTS, true, begins);
    for (uint32_t i = 0; i < slot_count; i++)
        subscribe_to_slot(socket, slots[i], false, begins);
}

void trk_socket_send_receipt(struct trk_socket *socket, const struct trk_header *end, uint64_t messages)
{
    struct trk_receipt receipt = {TRK_TYPE_RECEIPT, end->slot, end->incarnation, messages};
    trk_socket_set_subscription(socket, &receipt, sizeof receipt, true);
    trk_socket_set_subscription(socket, &receipt, sizeof receipt, false);
}

void trk_socket_report_drops(struct trk_socket *socket, const struct trk_header *dropped,
                             enum trk_drop_reason last_reason, uint64_t count)
{
    uint8_t room[TRK_NOTICE_BYTES];
    struct trk_writer writer = {room, sizeof room, 0};
    const struct trk_drop_record record = {trk_describe_drop(last_reason)->level, last_reason, count};
    trk_write_header(&writer, &(struct trk_header){.type = TRK_TYPE_DROPPED,
                                                   .slot = dropped->slot,
                                                   .source_id = dropped->source_id,
                                                   .incarnation = dropped->incarnation});
    trk_write_section(&writer, TRK_SECTION_DROPS, sizeof record, 1, &record);
    trk_finish_message(&writer);
    notify(socket, (struct trk_bytes){room, writer.size});
}

void trk_socket_confirm(struct trk_socket *socket, struct trk_inbox *inbox, bool hurry, uint64_t now_ns)
{
    uint8_t room[TRK_MAX_NOTICE_BYTES];
    struct trk_writer writer = {room, sizeof room, 0};
    while (socket->confirmed && socket->peers > 0 && trk_inbox_write_notice(inbox, &writer, hurry, now_ns))
        notify(socket, (struct trk_bytes){room, writer.size});
}
