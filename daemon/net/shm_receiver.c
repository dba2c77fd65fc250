#include "daemon/net/shm_receiver.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/base/thread.h"
#include "daemon/net/shm_link.h"
#include "daemon/net/topic.h"
#include "trackd/delivery.h"

#define RELEASE_EVERY_NS (TRK_NS_PER_MS / 4)

enum {
    MAX_BACKLOG_BYTES = 4 << 20, /* of releases, or of notices, that a sender has not read */
    TICKETS_A_PACKET = TRK_MAX_NOTICE_BYTES / sizeof(uint32_t) - 1,
};

struct peer {
    int connection;
    struct trk_region region; /* empty before the hello */
    struct trk_region_calls calls;
    _Atomic uint32_t holders; /* the receiver, and each message */
    pthread_mutex_t lock;     /* of `released` */
    struct trk_buffer released;
    _Atomic bool has_released;
    struct trk_buffer notices; /* each a size_t, then that many bytes */
    uint32_t next, count;
    struct trk_shm_descriptor descriptors[TRK_SHM_PACKET_DESCRIPTORS];
};

struct lent_message {
    struct peer *peer;
    uint32_t ticket;
};

struct trk_shm_receiver {
    struct trk_shm_link link;
    struct trk_region_calls calls;
    uint64_t max_memory_bytes;
    struct trk_buffer subscriptions; /* struct trk_subscription, oldest first */
    uint64_t next_release_ns;
    uint32_t turn;
    uint32_t peer_count;
    struct peer *peers[TRK_MAX_SHM_PEERS];
};

bool trk_shm_receiver_open(struct trk_socket *socket, const struct trk_socket_options *options,
                           struct trk_error *error)
{
    struct trk_shm_receiver *receiver = socket->shm_receiver =
        trk_allocate(sizeof *receiver, "a socket", error);
    if (!receiver)
        return false;
    receiver->calls = options->region_calls;
    receiver->max_memory_bytes = options->memory_bytes > 0 ? options->memory_bytes : UINT64_MAX;
    return trk_shm_link_open(&receiver->link, socket, options, error);
}

static void let_go(struct peer *peer)
{
    if (--peer->holders > 0)
        return;
    if (peer->region.base && peer->calls.before_unmap)
        peer->calls.before_unmap(peer->calls.context, &peer->region);
    if (peer->region.base)
        munmap((void *)peer->region.base, peer->region.bytes);
    close(peer->connection);
    trk_buffer_free(&peer->released);
    trk_buffer_free(&peer->notices);
    free(peer);
}

static void note_release(struct peer *peer, uint32_t ticket)
{
    TRK_LOCK_SCOPE(&peer->lock);
    trk_buffer_append(&peer->released, &ticket, sizeof ticket);
    peer->has_released = true;
}

static void release_message(void *data, void *hint)
{
    (void)data;
    struct lent_message *lent = hint;
    note_release(lent->peer, lent->ticket);
    let_go(lent->peer);
    free(lent);
}

/* False only if the packet should be tried again. A sender that has left needs none. */
static bool send_packet(const struct peer *peer, const void *packet, size_t bytes)
{
    return send(peer->connection, packet, bytes, MSG_NOSIGNAL) >= 0 || errno == EPIPE || errno == ECONNRESET;
}

/* Returns the bytes that are left. */
static size_t send_releases(struct peer *peer)
{
    uint32_t packet[1 + TICKETS_A_PACKET];
    packet[0] = TRK_TYPE_SHM_RELEASE;
    TRK_LOCK_SCOPE(&peer->lock);
    struct trk_buffer *released = &peer->released;
    while (released->size > 0) {
        size_t bytes = sizeof packet - sizeof *packet;
        bytes = released->size < bytes ? released->size : bytes;
        memcpy(packet + 1, released->data + released->size - bytes, bytes);
        if (!send_packet(peer, packet, sizeof *packet + bytes))
            break;
        released->size -= bytes;
    }
    peer->has_released = released->size > 0;
    return released->size;
}

static size_t send_notices(struct peer *peer)
{
    struct trk_buffer *notices = &peer->notices;
    size_t at = 0;
    for (size_t bytes; at < notices->size; at += sizeof bytes + bytes) {
        memcpy(&bytes, notices->data + at, sizeof bytes);
        if (!send_packet(peer, notices->data + at + sizeof bytes, bytes))
            break;
    }
    if (at > 0)
        memmove(notices->data, notices->data + at, notices->size - at);
    return notices->size -= at;
}

static void send_upstream(struct peer *peer)
{
    if (send_notices(peer) > MAX_BACKLOG_BYTES ||
        (peer->has_released && send_releases(peer) > MAX_BACKLOG_BYTES))
        shutdown(peer->connection, SHUT_RD); /* the receive loop then comes to the end of its packets */
}

static void queue_notice(struct peer *peer, struct trk_bytes notice)
{
    uint8_t *room = trk_buffer_extend(&peer->notices, sizeof notice.size + notice.size);
    if (room)
        memcpy(mempcpy(room, &notice.size, sizeof notice.size), notice.data, notice.size);
}

void trk_shm_receiver_close(struct trk_shm_receiver *receiver)
{
    for (uint32_t i = 0; i < receiver->peer_count; i++) {
        send_upstream(receiver->peers[i]);
        let_go(receiver->peers[i]);
    }
    trk_shm_link_close(&receiver->link);
    trk_buffer_free(&receiver->subscriptions);
    free(receiver);
}

void trk_shm_receiver_notify(struct trk_shm_receiver *receiver, struct trk_bytes notice)
{
    struct trk_subscription change;
    if (trk_subscription_read(notice, &change))
        trk_subscriptions_update(&receiver->subscriptions, &change);
    for (uint32_t i = 0; i < receiver->peer_count; i++)
        if (receiver->peers[i]->region.base) {
            queue_notice(receiver->peers[i], notice);
            send_upstream(receiver->peers[i]);
        }
}

/* Returns why the memory cannot be used, or NULL. Reading a file that has shrunk, or a hole in huge pages,
 * would raise SIGBUS. */
static const char *map_region(const struct trk_shm_receiver *receiver, int memory, struct trk_region *region)
{
    struct stat status;
    struct statfs file_system;
    int seals = fcntl(memory, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(memory, &file_system) != 0 ||
        file_system.f_type != TMPFS_MAGIC || fstat(memory, &status) != 0)
        return "its memory is not a memfd of ordinary pages that is sealed against shrinking";
    if ((uint64_t)status.st_size > receiver->max_memory_bytes)
        return "its memory is larger than this input's queue_size";
    void *base = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, memory, 0);
    if (base == MAP_FAILED)
        return "its memory cannot be mapped";
    *region = (struct trk_region){.base = base, .bytes = (uint64_t)status.st_size};
    return NULL;
}

static void greet(struct trk_shm_receiver *receiver, struct peer *peer)
{
    if (peer->calls.after_map)
        peer->calls.after_map(peer->calls.context, &peer->region);
    trk_shm_link_greet(&receiver->link);
    /* An empty release tells the sender that we are ready, even if we subscribe to nothing. */
    const uint32_t empty_release = TRK_TYPE_SHM_RELEASE;
    queue_notice(peer, (struct trk_bytes){(const uint8_t *)&empty_release, sizeof empty_release});
    const struct trk_subscription *subscriptions = (struct trk_subscription *)receiver->subscriptions.data;
    uint8_t notice[TRK_SUBSCRIPTION_NOTICE_BYTES];
    for (size_t i = 0; i < receiver->subscriptions.size / sizeof *subscriptions; i++)
        queue_notice(peer, trk_subscription_write(&subscriptions[i], notice));
    send_upstream(peer);
}

/* False if the connection is to be closed, and then `why` may be set. */
static bool read_hello(struct trk_shm_receiver *receiver, struct peer *peer, const char **why)
{
    struct trk_shm_hello hello = {0};
    _Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(int))];
    struct msghdr packet = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen =
                                CMSG_LEN(sizeof(int))}; /* the kernel closes any further files */
    ssize_t size = recvmsg(peer->connection, &packet, MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&packet);
    int memory = -1;
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof memory))
        memcpy(&memory, CMSG_DATA(rights), sizeof memory);
    if (hello.type == TRK_TYPE_SHM_HELLO && hello.version == TRK_SHM_VERSION)
        *why = map_region(receiver, memory, &peer->region);
    else if (size > 0)
        *why = "its first packet is not a hello of version 1";
    if (memory >= 0)
        close(memory);
    if (peer->region.base)
        greet(receiver, peer);
    return peer->region.base != NULL;
}

static bool read_descriptors(struct peer *peer)
{
    ssize_t size = recv(peer->connection, peer->descriptors, sizeof peer->descriptors, 0);
    if (size < 0 &&
        errno == ECONNRESET) /* it has left with notices unread; its last packets are still to come */
        size = recv(peer->connection, peer->descriptors, sizeof peer->descriptors, 0);
    peer->next = 0;
    peer->count = size > 0 ? (uint32_t)((size_t)size / sizeof *peer->descriptors) : 0;
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

/* A descriptor that points outside the region gives an empty message, which does not decode. */
static void lend(struct peer *peer, struct trk_shm_descriptor descriptor, zmq_msg_t *message)
{
    bool is_inside = descriptor.offset % TRK_WIRE_ALIGNMENT == 0 && descriptor.offset < peer->region.bytes &&
                     descriptor.bytes <= peer->region.bytes - descriptor.offset;
    struct lent_message *lent = is_inside ? malloc(sizeof *lent) : NULL;
    if (lent && zmq_msg_init_data(message, (void *)(peer->region.base + descriptor.offset), descriptor.bytes,
                                  release_message, lent) == 0) {
        *lent = (struct lent_message){peer, descriptor.ticket};
        peer->holders++;
        return;
    }
    free(lent);
    zmq_msg_init(message);
    note_release(peer, descriptor.ticket);
}

static bool receive_from_any(struct trk_shm_receiver *receiver, zmq_msg_t *message)
{
    for (uint32_t tries = receiver->peer_count; tries > 0; tries--) {
        struct peer **place = &receiver->peers[receiver->turn++ % receiver->peer_count];
        struct peer *peer = *place;
        const char *why = NULL;
        if (peer->next == peer->count &&
            !(peer->region.base ? read_descriptors(peer) : read_hello(receiver, peer, &why))) {
            trk_shm_link_drop(&receiver->link, peer->connection, peer->region.base != NULL, why);
            *place = receiver->peers[--receiver->peer_count];
            let_go(peer);
        } else if (peer->next < peer->count) {
            receiver->link.socket->region = &peer->region;
            lend(peer, peer->descriptors[peer->next++], message);
            return true;
        }
    }
    return false;
}

/* Returns whether a release is still to come or to be sent. */
static bool release_in_bulk(struct trk_shm_receiver *receiver)
{
    uint64_t now_ns = trk_monotonic_ns();
    bool is_due = now_ns >= receiver->next_release_ns;
    bool is_pending = false;
    for (uint32_t i = 0; i < receiver->peer_count; i++) {
        struct peer *peer = receiver->peers[i];
        if (is_due && (peer->has_released || peer->notices.size > 0)) {
            send_upstream(peer);
            receiver->next_release_ns = now_ns + RELEASE_EVERY_NS;
        }
        is_pending |= peer->holders > 1 || peer->has_released || peer->notices.size > 0;
    }
    return is_pending;
}

void trk_shm_receiver_poll(struct trk_shm_receiver *receiver)
{
    release_in_bulk(receiver);
    int connection = trk_shm_link_connect(&receiver->link);
    if (connection < 0)
        return;
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer) {
        trk_shm_link_drop(&receiver->link, connection, false, "there is no memory for it");
        close(connection);
        return;
    }
    *peer = (struct peer){connection, .calls = receiver->calls, .holders = 1};
    trk_mutex_init(&peer->lock);
    receiver->peers[receiver->peer_count++] = peer;
}

bool trk_shm_receiver_receive(struct trk_shm_receiver *receiver, zmq_msg_t *message, int wait_ms)
{
    zmq_msg_close(message);
    zmq_msg_init(message);
    receiver->link.socket->owes_releases = release_in_bulk(receiver);
    if (receive_from_any(receiver, message))
        return true;
    if (wait_ms == 0)
        return false;
    trk_shm_link_wait(&receiver->link, receiver->link.socket->owes_releases ? 1 : wait_ms);
    return receive_from_any(receiver, message);
}

int trk_shm_receiver_descriptor(const struct trk_shm_receiver *receiver)
{
    return receiver->link.epoll;
}
