#include "daemon/net/shm_link.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "reco/base/clock.h"
#include "trackd/delivery.h"

#define DIAL_EVERY_NS (50 * TRK_NS_PER_MS)

static int make_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool watch(const struct trk_shm_link *link, int descriptor)
{
    return epoll_ctl(link->epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

bool trk_shm_link_open(struct trk_shm_link *link, struct trk_socket *socket,
                       const struct trk_socket_options *options, struct trk_error *error)
{
    *link =
        (struct trk_shm_link){socket, {AF_UNIX, ""}, .listener = -1, .epoll = epoll_create1(EPOLL_CLOEXEC)};
    int length = snprintf(link->address.sun_path + 1, sizeof link->address.sun_path - 1,
                          TRK_SHM_SOCKET_PREFIX "%s", trk_endpoint_shm_name(options->endpoint));
    link->address_bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    if (link->epoll < 0)
        return trk_fail(error, "cannot make a socket for %s: %s", options->endpoint, strerror(errno));
    if (!trk_users_read(options->users ? options->users : "", &link->users, error))
        return false;
    return !options->bind ||
           ((link->listener = make_socket()) >= 0 &&
            bind(link->listener, (struct sockaddr *)&link->address, link->address_bytes) == 0 &&
            listen(link->listener, TRK_MAX_SHM_PEERS) == 0 && watch(link, link->listener)) ||
           trk_fail(error, "cannot bind %s: %s", options->endpoint, strerror(errno));
}

void trk_shm_link_close(struct trk_shm_link *link)
{
    if (link->listener >= 0)
        close(link->listener);
    if (link->epoll >= 0)
        close(link->epoll);
    trk_buffer_free(&link->users);
}

static int dial(struct trk_shm_link *link)
{
    if (link->connections > 0 || trk_monotonic_ns() < link->next_dial_ns)
        return -1;
    link->next_dial_ns = trk_monotonic_ns() + DIAL_EVERY_NS;
    int connection = make_socket();
    if (connection < 0 || connect(connection, (struct sockaddr *)&link->address, link->address_bytes) == 0)
        return connection;
    close(connection);
    return -1;
}

/* Anybody can bind an abstract name, so the side that dials checks too. Root could read the memory anyway. */
static bool is_allowed(const struct trk_shm_link *link, uid_t user)
{
    const uid_t *users = (const uid_t *)link->users.data;
    bool allowed = user == 0 || user == geteuid();
    for (size_t i = 0; i < link->users.size / sizeof *users; i++)
        allowed |= users[i] == user;
    return allowed;
}

int trk_shm_link_connect(struct trk_shm_link *link)
{
    int connection =
        link->listener >= 0 ? accept4(link->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : dial(link);
    if (connection < 0)
        return -1;
    struct trk_socket *socket = link->socket;
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (!is_allowed(link, peer.uid)) {
        (void)snprintf(socket->refusal, sizeof socket->refusal, "user %u is not among this side's users",
                       peer.uid);
    } else if (link->connections == TRK_MAX_SHM_PEERS || !watch(link, connection)) {
        (void)snprintf(socket->refusal, sizeof socket->refusal, "there is room for %d peers",
                       TRK_MAX_SHM_PEERS);
    } else {
        link->connections++;
        return connection;
    }
    socket->failed_handshakes++;
    close(connection);
    return -1;
}

void trk_shm_link_greet(struct trk_shm_link *link)
{
    link->socket->handshakes++;
    link->socket->peers++;
}

void trk_shm_link_drop(struct trk_shm_link *link, int connection, bool greeted, const char *why)
{
    struct trk_socket *socket = link->socket;
    epoll_ctl(link->epoll, EPOLL_CTL_DEL, connection, NULL);
    link->connections--;
    socket->peers -= greeted;
    socket->disconnects += greeted;
    socket->failed_handshakes += !greeted;
    if (!greeted)
        (void)snprintf(socket->refusal, sizeof socket->refusal, "%s",
                       why ? why : "the peer hung up, and its log says why; check its users and queue_size");
}

void trk_shm_link_wait(const struct trk_shm_link *link, int wait_ms)
{
    struct epoll_event event;
    epoll_wait(link->epoll, &event, 1, wait_ms);
}
