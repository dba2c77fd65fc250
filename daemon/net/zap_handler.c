#include "daemon/net/zap_handler.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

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
struct pass {
    char domain[16];
    uint8_t key[TRK_KEY_BYTES];
};

struct trk_zap_handler {
    void *socket;
    pthread_t thread;
    pthread_mutex_t lock; /* of the passes */
    struct trk_buffer passes;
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

static bool is_allowed(struct trk_zap_handler *gate, const struct frame *request)
{
    bool allowed = false;
    if (strcmp(request[MECHANISM].data, "CURVE") != 0 || request[CLIENT_KEY].size != TRK_KEY_BYTES)
        return false;
    pthread_mutex_lock(&gate->lock);
    const struct pass *passes = (const struct pass *)gate->passes.data;
    for (size_t i = 0; !allowed && i < gate->passes.size / sizeof *passes; i++)
        allowed = strcmp(passes[i].domain, request[DOMAIN].data) == 0 &&
                  memcmp(passes[i].key, request[CLIENT_KEY].data, TRK_KEY_BYTES) == 0;
    pthread_mutex_unlock(&gate->lock);
    return allowed;
}

static void *serve(void *argument)
{
    struct trk_zap_handler *gate = argument;
    struct frame request[REQUEST_FRAMES] = {0};
    while (receive_request(gate->socket, request)) {
        zmq_send(gate->socket, "1.0", 3, ZMQ_SNDMORE);
        zmq_send(gate->socket, request[REQUEST_ID].data, request[REQUEST_ID].size, ZMQ_SNDMORE);
        zmq_send(gate->socket, is_allowed(gate, request) ? "200" : "400", 3, ZMQ_SNDMORE);
        zmq_send(gate->socket, "", 0, ZMQ_SNDMORE); /* status text */
        zmq_send(gate->socket, "", 0, ZMQ_SNDMORE); /* user id */
        zmq_send(gate->socket, "", 0, 0);           /* metadata */
        memset(request, 0, sizeof request);
    }
    return NULL;
}

struct trk_zap_handler *trk_zap_handler_start(void *context, struct trk_error *error)
{
    const int no_linger = 0;
    struct trk_zap_handler *gate = calloc(1, sizeof *gate);
    void *socket = zmq_socket(context, ZMQ_REP);
    if (gate && socket && zmq_setsockopt(socket, ZMQ_LINGER, &no_linger, sizeof no_linger) == 0 &&
        zmq_bind(socket, "inproc://zeromq.zap.01") == 0) {
        gate->socket = socket;
        pthread_mutex_init(&gate->lock, NULL);
        errno = pthread_create(&gate->thread, NULL, serve, gate);
        if (errno == 0)
            return gate;
    }
    trk_fail(error, "cannot start the check of client keys: %s", zmq_strerror(errno));
    zmq_close(socket);
    free(gate);
    return NULL;
}

bool trk_zap_handler_guard(struct trk_zap_handler *gate, void *socket, struct trk_bytes keys,
                           struct trk_error *error)
{
    struct pass pass = {0};
    (void)snprintf(pass.domain, sizeof pass.domain, "%u", ++gate->domain_count);
    bool ok = zmq_setsockopt(socket, ZMQ_ZAP_DOMAIN, pass.domain, strlen(pass.domain)) == 0;
    pthread_mutex_lock(&gate->lock);
    for (size_t at = 0; ok && at < keys.size; at += TRK_KEY_BYTES) {
        memcpy(pass.key, keys.data + at, TRK_KEY_BYTES);
        ok = trk_buffer_append(&gate->passes, &pass, sizeof pass);
    }
    pthread_mutex_unlock(&gate->lock);
    return ok || trk_fail(error, "cannot set up the list of client keys: %s", zmq_strerror(errno));
}

void trk_zap_handler_stop(struct trk_zap_handler *gate)
{
    if (!gate)
        return;
    pthread_join(gate->thread, NULL);
    zmq_close(gate->socket);
    pthread_mutex_destroy(&gate->lock);
    trk_buffer_free(&gate->passes);
    free(gate);
}
