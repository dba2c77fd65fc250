#include "daemon/net/keys.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "daemon/base/thread.h"

enum request_frame {
    VERSION,
    REQUEST_ID,
    DOMAIN,
    ADDRESS,
    IDENTITY,
    MECHANISM,
    CLIENT_KEY,
    REQUEST_FRAMES
};

struct frame {
    char data[256];
    size_t size;
};

/* Each guarded socket is a ZAP domain of its own. */
struct allowed_key {
    char domain[16];
    uint8_t key[TRK_KEY_BYTES];
};

struct trk_zap_handler {
    void *socket;
    pthread_t thread;
    pthread_mutex_t lock; /* guards allowed_keys */
    struct trk_buffer allowed_keys;
    unsigned domain_count;
};

static bool receive_request(void *socket, struct frame frames[REQUEST_FRAMES])
{
    int more = 1;
    for (size_t i = 0; more; i++) {
        struct frame surplus;
        struct frame *frame = i < REQUEST_FRAMES ? &frames[i] : &surplus;
        size_t more_bytes = sizeof more;
        int size;
        do
            size = zmq_recv(socket, frame->data, sizeof frame->data - 1, 0);
        while (size < 0 && errno == EINTR);
        if (size < 0 || zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &more_bytes) != 0)
            return false;
        frame->size = (size_t)size < sizeof frame->data ? (size_t)size : 0;
    }
    return true;
}

static bool is_allowed(struct trk_zap_handler *handler, const struct frame *request)
{
    bool allowed = false;
    if (strcmp(request[MECHANISM].data, "CURVE") != 0 || request[CLIENT_KEY].size != TRK_KEY_BYTES)
        return false;
    TRK_LOCK_SCOPE(&handler->lock);
    const struct allowed_key *allowed_keys = (const struct allowed_key *)handler->allowed_keys.data;
    for (size_t i = 0; !allowed && i < handler->allowed_keys.size / sizeof *allowed_keys; i++)
        allowed = strcmp(allowed_keys[i].domain, request[DOMAIN].data) == 0 &&
                  memcmp(allowed_keys[i].key, request[CLIENT_KEY].data, TRK_KEY_BYTES) == 0;
    return allowed;
}

static void *serve(void *argument)
{
    struct trk_zap_handler *handler = argument;
    struct frame request[REQUEST_FRAMES] = {0};
    while (receive_request(handler->socket, request)) {
        zmq_send(handler->socket, "1.0", 3, ZMQ_SNDMORE);
        zmq_send(handler->socket, request[REQUEST_ID].data, request[REQUEST_ID].size, ZMQ_SNDMORE);
        zmq_send(handler->socket, is_allowed(handler, request) ? "200" : "400", 3, ZMQ_SNDMORE);
        zmq_send(handler->socket, "", 0, ZMQ_SNDMORE); /* status text */
        zmq_send(handler->socket, "", 0, ZMQ_SNDMORE); /* user id */
        zmq_send(handler->socket, "", 0, 0);           /* metadata */
        memset(request, 0, sizeof request);
    }
    return NULL;
}

struct trk_zap_handler *trk_zap_handler_start(void *context, struct trk_error *error)
{
    const int no_linger = 0;
    struct trk_zap_handler *handler = calloc(1, sizeof *handler);
    void *socket = zmq_socket(context, ZMQ_REP);
    if (handler && socket && zmq_setsockopt(socket, ZMQ_LINGER, &no_linger, sizeof no_linger) == 0 &&
        zmq_bind(socket, "inproc://zeromq.zap.01") == 0) {
        handler->socket = socket;
        pthread_mutex_init(&handler->lock, NULL);
        errno = pthread_create(&handler->thread, NULL, serve, handler);
        if (errno == 0)
            return handler;
    }
    trk_fail(error, "cannot start the check of client keys: %s", zmq_strerror(errno));
    zmq_close(socket);
    free(handler);
    return NULL;
}

bool trk_zap_handler_guard(struct trk_zap_handler *handler, void *socket, struct trk_bytes keys,
                           struct trk_error *error)
{
    struct allowed_key allowed_key = {0};
    (void)snprintf(allowed_key.domain, sizeof allowed_key.domain, "%u", ++handler->domain_count);
    bool ok = zmq_setsockopt(socket, ZMQ_ZAP_DOMAIN, allowed_key.domain, strlen(allowed_key.domain)) == 0;
    pthread_mutex_lock(&handler->lock);
    for (size_t at = 0; ok && at < keys.size; at += TRK_KEY_BYTES) {
        memcpy(allowed_key.key, keys.data + at, TRK_KEY_BYTES);
        ok = trk_buffer_append(&handler->allowed_keys, &allowed_key, sizeof allowed_key);
    }
    pthread_mutex_unlock(&handler->lock);
    return ok || trk_fail(error, "cannot set up the list of client keys: %s", zmq_strerror(errno));
}

void trk_zap_handler_stop(struct trk_zap_handler *handler)
{
    if (!handler)
        return;
    pthread_join(handler->thread, NULL);
    zmq_close(handler->socket);
    trk_buffer_free(&handler->allowed_keys);
    free(handler);
}
