#include "daemon/net/shm_sender.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/net/shm_link.h"
#include "daemon/net/topic.h"
#include "reco/base/clock.h"
#include "trackd/delivery.h"

#define ACCEPT_EVERY_NS (5 * TRK_NS_PER_MS)

enum {
    MAX_SUBSCRIPTIONS = 4096,
    PACKETS_A_TURN = 1024, /* so that a peer that never stops talking cannot hold up the sender */
};

struct peer {
    int connection;
    bool greeted;
    struct trk_buffer subscriptions; /* struct trk_subscription */
    struct trk_buffer held;          /* a frame pointer or NULL for each ticket */
    struct trk_buffer free_tickets;  /* uint32_t */
    uint32_t unsent_count;
    struct trk_shm_descriptor unsent[TRK_SHM_PACKET_DESCRIPTORS];
};

struct trk_shm_sender {
    struct trk_shm_link link;
    struct trk_frame_pool *frames;
    bool deals, no_drop;
    size_t queue_messages;
    uint64_t next_accept_ns;
    uint32_t turn;
    uint32_t peer_count;
    struct peer peers[TRK_MAX_SHM_PEERS];
};

bool trk_shm_sender_open(struct trk_socket *socket, const struct trk_socket_options *options,
                         struct trk_error *error)
{
    struct trk_shm_sender *sender = socket->shm_sender = trk_allocate(sizeof *sender, "a socket", error);
    if (!sender)
        return false;
    sender->frames = options->frames;
    sender->deals = options->type == ZMQ_PUSH;
    sender->no_drop = options->no_drop;
    sender->queue_messages = (size_t)options->queue_messages;
    return trk_shm_link_open(&sender->link, socket, options, error) &&
           trk_frame_pool_share(options->frames, options->memory_bytes, error);
}

static void take_back(struct trk_frame *frame)
{
    frame->pool->in_transit--;
    trk_frame_release(frame);
}

static void free_peer(struct peer *peer)
{
    struct trk_frame **held = (struct trk_frame **)peer->held.data;
    for (size_t i = 0; i < peer->held.size / sizeof(struct trk_frame *); i++)
        if (held[i])
            take_back(held[i]);
    trk_buffer_free(&peer->held);
    trk_buffer_free(&peer->free_tickets);
    trk_buffer_free(&peer->subscriptions);
    close(peer->connection);
}

void trk_shm_sender_close(struct trk_shm_sender *sender)
{
    for (uint32_t i = 0; i < sender->peer_count; i++)
        free_peer(&sender->peers[i]);
    trk_shm_link_close(&sender->link);
    free(sender);
}

static bool flush_peer(const struct trk_shm_sender *sender, struct peer *peer)
{
    trk_frame_pool_complete(sender->frames);
    if (peer->unsent_count > 0 &&
        send(peer->connection, peer->unsent, peer->unsent_count * sizeof *peer->unsent, MSG_NOSIGNAL) > 0)
        peer->unsent_count = 0;
    return peer->unsent_count == 0;
}

bool trk_shm_sender_flush(struct trk_shm_sender *sender)
{
    trk_frame_pool_complete(sender->frames);
    bool flushed = true;
    for (uint32_t i = 0; i < sender->peer_count; i++)
        flushed &= flush_peer(sender, &sender->peers[i]);
    return flushed;
}

static bool has_room(const struct trk_shm_sender *sender, struct peer *peer)
{
    return (peer->free_tickets.size > 0 ||
            peer->held.size / sizeof(struct trk_frame *) < sender->queue_messages) &&
           (peer->unsent_count < TRK_SHM_PACKET_DESCRIPTORS || flush_peer(sender, peer));
}

static bool give(const struct trk_shm_sender *sender, struct peer *peer, struct trk_frame *frame)
{
    uint32_t ticket = (uint32_t)(peer->held.size / sizeof(struct trk_frame *));
    if (peer->free_tickets.size > 0) {
        peer->free_tickets.size -= sizeof ticket;
        memcpy(&ticket, peer->free_tickets.data + peer->free_tickets.size, sizeof ticket);
    } else if (!trk_buffer_extend(&peer->held, sizeof(struct trk_frame *))) {
        return false;
    }
    trk_frame_hold(frame);
    frame->pool->in_transit++;
    ((struct trk_frame **)peer->held.data)[ticket] = frame;
    peer->unsent[peer->unsent_count++] =
        (struct trk_shm_descriptor){(uint64_t)(frame->data - sender->frames->shared), frame->size, ticket, 0};
    return true;
}

static bool wants(const struct peer *peer, const struct trk_frame *frame)
{
    const struct trk_subscription *subscriptions = (const struct trk_subscription *)peer->subscriptions.data;
    for (size_t i = 0; i < peer->subscriptions.size / sizeof *subscriptions; i++)
        if (memcmp(subscriptions[i].prefix, frame->data, subscriptions[i].size) == 0)
            return true;
    return false;
}

static bool deal(struct trk_shm_sender *sender, struct trk_frame *frame)
{
    for (uint32_t tries = 0; tries < sender->peer_count; tries++) {
        struct peer *peer = &sender->peers[sender->turn++ % sender->peer_count];
        if (peer->greeted && has_room(sender, peer))
            return give(sender, peer, frame);
    }
    return false;
}

bool trk_shm_sender_send(struct trk_shm_sender *sender, struct trk_frame *frame)
{
    if (sender->deals)
        return deal(sender, frame);
    struct peer *const end = sender->peers + sender->peer_count;
    for (struct peer *peer = sender->peers; sender->no_drop && peer < end; peer++)
        if (wants(peer, frame) && !has_room(sender, peer))
            return false;
    bool given = true;
    for (struct peer *peer = sender->peers; peer < end; peer++)
        if (wants(peer, frame) && has_room(sender, peer))
            given &= give(sender, peer, frame);
    return given;
}

static void accept_peer(struct trk_shm_sender *sender)
{
    int connection = trk_shm_link_connect(&sender->link);
    if (connection < 0)
        return;
    struct trk_shm_hello hello = {TRK_TYPE_SHM_HELLO, TRK_SHM_VERSION};
    _Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr packet = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&packet);
    *rights = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &sender->frames->descriptor, sizeof(int));
    if (sendmsg(connection, &packet, MSG_NOSIGNAL) < 0)
        shutdown(connection, SHUT_RDWR); /* the next read then removes it */
    sender->peers[sender->peer_count++] = (struct peer){.connection = connection};
}

static void release(struct peer *peer, struct trk_bytes tickets)
{
    struct trk_frame **held = (struct trk_frame **)peer->held.data;
    for (size_t at = 0; at + sizeof(uint32_t) <= tickets.size; at += sizeof(uint32_t)) {
        uint32_t ticket;
        memcpy(&ticket, tickets.data + at, sizeof ticket);
        if (ticket < peer->held.size / sizeof(struct trk_frame *) && held[ticket]) {
            take_back(held[ticket]);
            held[ticket] = NULL;
            trk_buffer_append(&peer->free_tickets, &ticket, sizeof ticket);
        }
    }
}

/* As on XPUB, the handler hears of every subscription, but of its end only when no peer has it any more. */
static void update_subscriptions(struct trk_shm_sender *sender, struct peer *peer,
                                 struct trk_subscription change, trk_notice_handler *handle, void *context)
{
    if (change.begins && peer->subscriptions.size >= MAX_SUBSCRIPTIONS * sizeof change)
        return;
    trk_subscriptions_update(&peer->subscriptions, &change);
    for (uint32_t i = 0; !change.begins && i < sender->peer_count; i++)
        if (trk_subscriptions_find(&sender->peers[i].subscriptions, &change))
            return;
    uint8_t notice[TRK_SUBSCRIPTION_NOTICE_BYTES];
    handle(context, trk_subscription_write(&change, notice), -1);
}

/* False when the peer has left. */
static bool read_peer(struct trk_shm_sender *sender, struct peer *peer, trk_notice_handler *handle,
                      void *context)
{
    const uint32_t release_type = TRK_TYPE_SHM_RELEASE;
    uint8_t packet[TRK_MAX_NOTICE_BYTES];
    for (int packets = 0; packets < PACKETS_A_TURN; packets++) {
        ssize_t size = recv(peer->connection, packet, sizeof packet, 0);
        if (size < 0 && errno == ECONNRESET)
            continue; /* it has left with descriptors unread; its last packets are still to come */
        if (size <= 0)
            return size < 0 && (errno == EAGAIN || errno == EINTR);
        if (!peer->greeted)
            trk_shm_link_greet(&sender->link);
        peer->greeted = true;
        struct trk_bytes notice = {packet, (size_t)size};
        struct trk_subscription change;
        if (trk_subscription_read(notice, &change))
            update_subscriptions(sender, peer, change, handle, context);
        else if (notice.size >= sizeof release_type &&
                 memcmp(packet, &release_type, sizeof release_type) == 0)
            release(peer,
                    (struct trk_bytes){packet + sizeof release_type, notice.size - sizeof release_type});
        else
            handle(context, notice, peer->connection);
    }
    return true;
}

static void remove_peer(struct trk_shm_sender *sender, struct peer *peer, trk_notice_handler *handle,
                        void *context)
{
    while (peer->subscriptions.size > 0) {
        struct trk_subscription change = *(const struct trk_subscription *)peer->subscriptions.data;
        change.begins = false;
        update_subscriptions(sender, peer, change, handle, context);
    }
    trk_shm_link_drop(&sender->link, peer->connection, peer->greeted, NULL);
    free_peer(peer);
    *peer = sender->peers[--sender->peer_count];
}

void trk_shm_sender_read(struct trk_shm_sender *sender, int wait_ms, trk_notice_handler *handle,
                         void *context)
{
    /* Nothing wakes us when a full socket has room again. */
    if (wait_ms > 0)
        trk_shm_link_wait(&sender->link, trk_shm_sender_flush(sender) ? wait_ms : 1);
    for (uint32_t i = sender->peer_count; i-- > 0;)
        if (!read_peer(sender, &sender->peers[i], handle, context))
            remove_peer(sender, &sender->peers[i], handle, context);
    if (trk_monotonic_ns() >= sender->next_accept_ns) {
        sender->next_accept_ns = trk_monotonic_ns() + ACCEPT_EVERY_NS;
        accept_peer(sender);
    }
}

bool trk_shm_sender_has_connection(const struct trk_shm_sender *sender, int connection)
{
    for (uint32_t i = 0; i < sender->peer_count; i++)
        if (sender->peers[i].connection == connection)
            return true;
    return false;
}

void trk_shm_sender_start_afresh(struct trk_shm_sender *sender)
{
    if (trk_frame_pool_renew(sender->frames))
        for (uint32_t i = 0; i < sender->peer_count; i++)
            shutdown(sender->peers[i].connection, SHUT_RDWR); /* the next read then removes it */
}
