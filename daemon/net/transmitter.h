/* A socket that sends, with the memory of its frames and, for confirmed delivery, its outbox. Sources and the
 * daemon's outputs both use it. For one thread. */
#pragma once

#include "daemon/delivery/outbox.h"
#include "daemon/net/socket.h"
#include "daemon/net/topic.h"

/* Start from {0}, and set the first group before opening. It must outlive the context. */
struct trk_transmitter {
    void *context;
    void (*on_subscription)(void *context, const struct trk_subscription *subscription);
    void (*on_dropped)(void *context, const struct trk_header *header,
                       struct trk_bytes payload); /* optional */
    void (*settle)(void *token, bool confirmed);  /* optional */

    struct trk_socket socket;
    struct trk_frame_pool frames;
    struct trk_outbox *outbox;    /* NULL unless delivery is confirmed */
    struct trk_buffer confirmers; /* when each connection last sent a confirmation */
    uint64_t now_ns;              /* of the last poll */
    uint64_t monitor_ns;
    uint64_t handshakes, disconnects; /* that the outbox knows of */
    uint64_t silent_peers;            /* that were disconnected */
};

/* Close it even on failure. */
bool trk_transmitter_open(struct trk_transmitter *transmitter, struct trk_context *context,
                          struct trk_socket_options options, uint32_t slot_count, struct trk_error *error);
/* Settles what is unconfirmed. The caller must have released its own frames. May be repeated. */
void trk_transmitter_close(struct trk_transmitter *transmitter);

/* Reads what the receivers have sent, waiting for that if asked to, and sends what the outbox has waiting. */
void trk_transmitter_poll(struct trk_transmitter *transmitter, int wait_ms);

/* The bytes of a frame before the sections that the caller writes. */
size_t trk_transmitter_head_bytes(const struct trk_transmitter *transmitter);
/* Gives the frame to the outbox, or else to the socket. False if there is no room; with `wait` that takes a
 * moment, so that the caller can loop. Flush the socket when no more frames are at hand. */
bool trk_transmitter_send(struct trk_transmitter *transmitter, struct trk_frame *frame, void *token,
                          bool wait);
