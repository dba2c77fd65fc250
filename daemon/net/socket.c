#include "daemon/net/socket.h"

#include <errno.h>
#include <linux/sockios.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/net/keys.h"
#include "daemon/net/shm_receiver.h"
#include "daemon/net/shm_sender.h"
#include "daemon/net/socket_path.h"
#include "reco/base/clock.h"

enum {
    MAX_IO_THREADS = 64, /* the bits of ZMQ_AFFINITY */
    BACKLOG = 1024,
    LONGEST_REDIAL_MS = 1000,
    CONNECT_TIMEOUT_MS = 2000, /* the kernel alone repeats an unanswered SYN at gaps of up to a minute */
    UNCONNECTED_WARNING_S = 10,
    GIVEN_UP_AFTER_MS = 200,
    FLUSHED_AFTER_MS = 50, /* data may still be moving from libzmq to the kernel */
    KEEPALIVE_IDLE_S = 10,
    KEEPALIVE_INTERVAL_S = 5,
    KEEPALIVE_PROBES = 4,
    QUEUED_NOTICES = 1 << 16,
};

struct trk_context {
    void *zmq;
    struct trk_zap_handler *zap_handler;
    uint32_t io_threads;
    uint32_t opened;
    _Atomic bool has_departure; /* a peer has left, and all that it sent has been read */
    uint64_t release_ns;
};

#ifdef __SANITIZE_THREAD__
/* libzmq is not instrumented, so ThreadSanitizer sees its copies (and its cipher's) but not the atomics that
 * order them. */
const char *thread_sanitizer_suppressions(void) __asm__("__tsan_default_suppressions");
const char *thread_sanitizer_suppressions(void)
{
    return "called_from_lib:libzmq.so\ncalled_from_lib:libsodium.so\n";
}
#endif

/* libzmq allocates every message. Left alone, glibc would map, fault in and unmap each large one. */
void trk_keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20); /* its upper limit */
    mallopt(M_TRIM_THRESHOLD, 512 << 20);
    mallopt(M_TOP_PAD,
            64 << 20); /* a thread's heaps have this size, and are kept only if the pad covers them */
}

uint64_t trk_random_id(void)
{
    uint64_t id = 0;
    return getrandom(&id, sizeof id, 0) == sizeof id ? id : trk_wall_ns();
}

struct trk_context *trk_context_create(uint32_t socket_count, struct trk_error *error)
{
    struct trk_context *context = calloc(1, sizeof *context);
    if (context) {
        context->io_threads = socket_count < MAX_IO_THREADS ? socket_count : MAX_IO_THREADS;
        context->zmq = zmq_ctx_new();
        if (context->zmq && zmq_ctx_set(context->zmq, ZMQ_IO_THREADS, (int)context->io_threads) == 0)
            return context;
    }
    trk_fail(error, "cannot start ZeroMQ: %s", zmq_strerror(errno));
    trk_context_destroy(context);
    return NULL;
}

void trk_context_destroy(struct trk_context *context)
{
    if (context && context->zmq) {
        zmq_ctx_shutdown(context->zmq);
        trk_zap_handler_stop(context->zap_handler);
        while (zmq_ctx_term(context->zmq) != 0 && errno == EINTR) {
        }
    }
    free(context);
}

void trk_context_release_memory(struct trk_context *context, uint64_t now_ns)
{
    if (context->release_ns == 0 && atomic_exchange(&context->has_departure, false))
        context->release_ns = now_ns + TRK_NS_PER_S;
    if (context->release_ns > 0 && now_ns >= context->release_ns) {
        context->release_ns = 0;
        malloc_trim(0);
    }
}

static bool set(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

/* ZeroMQ's own heartbeats stay off, because they cut a healthy connection whose receiver is full. */
static bool set_options(void *socket, const struct trk_socket_options *options, uint64_t io_thread)
{
    bool sends = options->type == ZMQ_XPUB || options->type == ZMQ_PUSH;
    int64_t limit = options->max_message_bytes > 0 ? (int64_t)options->max_message_bytes : -1;
    int64_t max_bytes = sends ? TRK_MAX_NOTICE_BYTES : limit;
    /* Sources must all be back at a restarted node before the fragments that the first resends time out. */
    int longest_redial_ms = options->confirmed ? 0 : LONGEST_REDIAL_MS;
    uint64_t affinity = UINT64_C(1) << io_thread;
    return zmq_setsockopt(socket, ZMQ_AFFINITY, &affinity, sizeof affinity) == 0 &&
           zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &max_bytes, sizeof max_bytes) == 0 &&
           set(socket, sends ? ZMQ_SNDHWM : ZMQ_RCVHWM, options->queue_messages) &&
           set(socket, sends ? ZMQ_RCVHWM : ZMQ_SNDHWM, QUEUED_NOTICES) &&
           set(socket, ZMQ_IMMEDIATE, sends) && set(socket, ZMQ_LINGER, options->linger_ms) &&
           set(socket, ZMQ_SNDTIMEO, TRK_SOCKET_WAIT_MS) && set(socket, ZMQ_RCVTIMEO, TRK_SOCKET_WAIT_MS) &&
           set(socket, ZMQ_BACKLOG, BACKLOG) && set(socket, ZMQ_RECONNECT_IVL_MAX, longest_redial_ms) &&
           set(socket, ZMQ_IPV6, trk_endpoint_needs_ipv6(options->endpoint, options->bind)) &&
           set(socket, ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS) &&
           set(socket, ZMQ_TCP_MAXRT, options->peer_timeout_ms) && set(socket, ZMQ_TCP_KEEPALIVE, 1) &&
           set(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_IDLE_S) &&
           set(socket, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_INTERVAL_S) &&
           set(socket, ZMQ_TCP_KEEPALIVE_CNT, KEEPALIVE_PROBES) &&
           (options->type != ZMQ_XPUB ||
            (set(socket, ZMQ_XPUB_VERBOSE, 1) && set(socket, ZMQ_XPUB_NODROP, options->no_drop)));
}

static bool set_key(void *socket, int option, const char *key)
{
    return zmq_setsockopt(socket, option, key, TRK_KEY_CHARS + 1) == 0;
}

static bool use_keys(struct trk_socket *socket, struct trk_context *context, const struct trk_keys *keys,
                     struct trk_error *error)
{
    char public_key[TRK_KEY_CHARS + 1];
    bool ok = socket->bind ? set(socket->socket, ZMQ_CURVE_SERVER, 1)
                           : zmq_curve_public(public_key, keys->secret) == 0 &&
                                 set_key(socket->socket, ZMQ_CURVE_SERVERKEY, keys->server) &&
                                 set_key(socket->socket, ZMQ_CURVE_PUBLICKEY, public_key);
    if (!ok || !set_key(socket->socket, ZMQ_CURVE_SECRETKEY, keys->secret))
        return trk_fail(error, "cannot use CURVE on %s: %s", socket->endpoint, zmq_strerror(errno));
    if (!socket->bind)
        return true;
    if (!context->zap_handler)
        context->zap_handler = trk_zap_handler_start(context->zmq, error);
    return context->zap_handler && trk_zap_handler_guard(context->zap_handler, socket->socket,
                                                         trk_buffer_bytes(&keys->clients), error);
}

static bool start_monitor(struct trk_socket *socket, struct trk_context *context)
{
    const int events = ZMQ_EVENT_ALL & ~(ZMQ_EVENT_CONNECT_DELAYED | ZMQ_EVENT_CLOSED);
    char address[64];
    (void)snprintf(address, sizeof address, "inproc://monitor-%u", context->opened);
    socket->monitor = zmq_socket(context->zmq, ZMQ_PAIR);
    /* A full monitor would block the I/O thread. */
    return socket->monitor && set(socket->monitor, ZMQ_RCVHWM, 0) && set(socket->monitor, ZMQ_LINGER, 0) &&
           zmq_socket_monitor(socket->socket, address, events) == 0 &&
           zmq_connect(socket->monitor, address) == 0;
}

static bool bind_socket(struct trk_socket *socket, struct trk_error *error)
{
    static const char localhost[] = "tcp://localhost:";
    const char *path = trk_endpoint_ipc_path(socket->endpoint);
    if (path && *path != '@') {
        socket->path_claim = trk_socket_path_claim(path, error);
        if (socket->path_claim < 0)
            return false;
    }
    char numeric[2 * TRK_ENDPOINT_CHARS];
    if (strncmp(socket->endpoint, localhost, strlen(localhost)) == 0)
        (void)snprintf(numeric, sizeof numeric, "tcp://127.0.0.1:%s", socket->endpoint + strlen(localhost));
    else
        (void)snprintf(numeric, sizeof numeric, "%s", socket->endpoint);
    if (zmq_bind(socket->socket, numeric) == 0)
        return true;
    socket->bind_error = errno;
    trk_socket_poll_monitor(socket, false); /* libzmq overwrites errno when it tells the monitor */
    return trk_fail(error, "cannot bind %s: %s", socket->endpoint,
                    socket->bind_error == ENODEV || socket->bind_error == EADDRNOTAVAIL
                        ? "the host must be an address or an interface of this machine"
                        : zmq_strerror(socket->bind_error));
}

bool trk_socket_open(struct trk_socket *socket, struct trk_context *context,
                     const struct trk_socket_options *options, struct trk_error *error)
{
    socket->path_claim = -1;
    socket->bind = options->bind;
    (void)snprintf(socket->endpoint, sizeof socket->endpoint, "%s", options->endpoint);
    socket->context = context;
    socket->connected_ns = trk_monotonic_ns();
    if (!trk_endpoint_check_use(options->endpoint, options->bind, error))
        return false;
    if (!trk_access_check(options->endpoint, options->curve, options->users, error))
        return false;
    socket->deals = options->type == ZMQ_PUSH || options->type == ZMQ_PULL;
    socket->confirmed = options->confirmed;
    socket->receiver_id = trk_random_id();
    socket->wait_ms = TRK_SOCKET_WAIT_MS;
    if (trk_endpoint_shm_name(options->endpoint))
        return (options->frames ? trk_shm_sender_open : trk_shm_receiver_open)(socket, options, error);
    (void)snprintf(socket->refusal, sizeof socket->refusal, "check the peer's socket type and keys%s",
                   socket->deals ? ", and that both ends or neither confirm" : "");
    socket->socket =
        zmq_socket(context->zmq, socket->deals && options->confirmed ? ZMQ_DEALER : options->type);
    if (!socket->socket || !set_options(socket->socket, options, context->opened++ % context->io_threads) ||
        !start_monitor(socket, context))
        return trk_fail(error, "cannot make a socket for %s: %s", socket->endpoint, zmq_strerror(errno));

    struct trk_keys keys;
    bool ok = trk_keys_load(&keys, options->curve, options->bind, error) &&
              (!keys.in_use || use_keys(socket, context, &keys, error));
    trk_keys_free(&keys);
    if (!ok || socket->bind)
        return ok && bind_socket(socket, error);
    return zmq_connect(socket->socket, socket->endpoint) == 0 ||
           trk_fail(error, "cannot connect to %s: %s", socket->endpoint, zmq_strerror(errno));
}

void trk_socket_close(struct trk_socket *socket)
{
    if (socket->shm_sender)
        trk_shm_sender_close(socket->shm_sender);
    if (socket->shm_receiver)
        trk_shm_receiver_close(socket->shm_receiver);
    socket->shm_sender = NULL;
    socket->shm_receiver = NULL;
    if (!socket->socket)
        return;
    zmq_socket_monitor(socket->socket, NULL, 0);
    zmq_close(socket->monitor);
    zmq_close(socket->socket);
    socket->socket = NULL;
    trk_buffer_free(&socket->connections);
    trk_socket_path_release(trk_endpoint_ipc_path(socket->endpoint), socket->path_claim);
}

static void forget_connection(struct trk_socket *socket, int descriptor)
{
    int *descriptors = (int *)socket->connections.data;
    size_t count = socket->connections.size / sizeof descriptor;
    for (size_t i = 0; i < count; i++)
        if (descriptors[i] == descriptor) {
            descriptors[i] = descriptors[count - 1];
            socket->connections.size -= sizeof descriptor;
            return;
        }
}

static void apply_monitor_event(struct trk_socket *socket, uint16_t event, int descriptor)
{
    switch (event) {
    case ZMQ_EVENT_CONNECTED:
    case ZMQ_EVENT_ACCEPTED:
        trk_buffer_append(&socket->connections, &descriptor, sizeof descriptor);
        socket->peers++;
        socket->cut_ns = 0;
        break;
    case ZMQ_EVENT_BIND_FAILED:
        socket->bind_error = descriptor;
        break;
    case ZMQ_EVENT_CONNECT_RETRIED:
        socket->cut_ns = 0;
        break;
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        socket->handshakes++;
        break;
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        socket->failed_handshakes++;
        break;
    case ZMQ_EVENT_DISCONNECTED:
        forget_connection(socket, descriptor);
        socket->peers -= socket->peers > 0;
        socket->disconnects++;
        socket->cut_ns = socket->bind ? 0 : trk_monotonic_ns();
        break;
    default:
        break;
    }
}

bool trk_socket_poll_monitor(struct trk_socket *socket, bool drained)
{
    if (socket->shm_receiver)
        trk_shm_receiver_poll(socket->shm_receiver);
    if (!socket->socket)
        return false;
    struct __attribute__((packed)) {
        uint16_t kind;
        int32_t value;
    } event;
    char address;
    while (zmq_recv(socket->monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        zmq_recv(socket->monitor, &address, sizeof address, 0);
        apply_monitor_event(socket, event.kind, event.value);
    }
    if (drained && socket->disconnects > socket->drained_disconnects) {
        socket->drained_disconnects = socket->disconnects;
        socket->context->has_departure = true;
    }
    /* After a protocol error, such as an oversize message, libzmq never redials. */
    if (!drained || socket->cut_ns == 0 ||
        trk_monotonic_ns() - socket->cut_ns < GIVEN_UP_AFTER_MS * TRK_NS_PER_MS)
        return false;
    zmq_disconnect(socket->socket, socket->endpoint);
    if (zmq_connect(socket->socket, socket->endpoint) == 0)
        socket->cut_ns = 0;
    socket->resets++;
    return true;
}

void trk_socket_warn_if_unconnected(struct trk_socket *socket)
{
    const uint64_t now_ns = trk_monotonic_ns();
    if (socket->peers > 0) {
        socket->connected_ns = now_ns;
    } else if (!socket->bind && socket->connected_ns > 0 &&
               now_ns - socket->connected_ns >= UNCONNECTED_WARNING_S * TRK_NS_PER_S) {
        socket->connected_ns = 0;
        trk_log(LOG_WARNING, "%s: no connection for %d s; check the name, and that the peer is running",
                socket->endpoint, UNCONNECTED_WARNING_S);
    }
}

static uint64_t bytes_in_kernel(const struct trk_socket *socket, unsigned long queue)
{
    const int *descriptors = (const int *)socket->connections.data;
    uint64_t total = 0;
    for (size_t i = 0; i < socket->connections.size / sizeof *descriptors; i++) {
        int bytes = 0;
        if (ioctl(descriptors[i], queue, &bytes) == 0)
            total += (uint64_t)bytes;
    }
    return total;
}

uint64_t trk_socket_kernel_bytes(const struct trk_socket *socket)
{
    return bytes_in_kernel(socket, SIOCOUTQ);
}

uint64_t trk_socket_unread_bytes(const struct trk_socket *socket)
{
    return bytes_in_kernel(socket, SIOCINQ);
}

bool trk_socket_has_flushed(struct trk_socket *socket, bool libzmq_is_empty)
{
    trk_socket_poll_monitor(socket, false);
    uint64_t now_ns = trk_monotonic_ns();
    if (!libzmq_is_empty || trk_socket_kernel_bytes(socket) > 0 || socket->unflushed_ns == 0)
        socket->unflushed_ns = now_ns;
    return now_ns - socket->unflushed_ns >= FLUSHED_AFTER_MS * TRK_NS_PER_MS;
}

bool trk_socket_has_connection(const struct trk_socket *socket, int connection)
{
    if (socket->shm_sender)
        return trk_shm_sender_has_connection(socket->shm_sender, connection);
    const int *descriptors = (const int *)socket->connections.data;
    for (size_t i = 0; i < socket->connections.size / sizeof connection; i++)
        if (descriptors[i] == connection)
            return true;
    return false;
}

/* libzmq may close the descriptor at any time, and its number then goes to another file. It tells the monitor
 * first, so a copy is safe to use if no connection has ended meanwhile. */
void trk_socket_disconnect(struct trk_socket *socket, int connection)
{
    if (socket->shm_sender) {
        trk_shm_sender_start_afresh(socket->shm_sender);
        return;
    }
    uint64_t disconnects = socket->disconnects;
    int copy = dup(connection);
    if (copy < 0)
        return;
    trk_socket_poll_monitor(socket, false);
    if (socket->disconnects == disconnects)
        shutdown(copy, SHUT_RDWR);
    close(copy);
}
