#include "tools/trackctl/tail/subscriber.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/base/thread.h"

#define TICK_NS (10 * TRK_NS_PER_MS)

struct reader {
    const struct trk_subscriber *subscriber;
    uint32_t index;
    struct trk_socket socket;
    struct trk_thread thread;
    struct trk_sequences sequences;
    bool ended[TRK_MAX_SEQUENCES + 1];
    uint64_t malformed;
    _Atomic uint64_t data_messages;
    _Atomic bool connected, stop, done;
};

static bool handle_message(struct reader *reader, zmq_msg_t *message)
{
    const struct trk_subscriber *subscriber = reader->subscriber;
    struct trk_delivery delivery = {
        .endpoint = reader->index, .socket = &reader->socket, .message = trk_message_bytes(message)};
    if (trk_message_decode(delivery.message, &delivery.header, &delivery.payload) != TRK_DECODE_OK ||
        (delivery.header.type == TRK_TYPE_BOUNDARY &&
         !trk_read_boundary(delivery.payload, &delivery.boundary))) {
        reader->malformed++;
        return true;
    }
    bool is_boundary = delivery.header.type == TRK_TYPE_BOUNDARY;
    uint32_t entry = trk_sequences_find(&reader->sequences, &delivery.header,
                                        is_boundary ? subscriber->data_type : delivery.header.type);
    delivery.sequence = &reader->sequences.entries[entry];
    delivery.crashed = delivery.sequence->heard && delivery.sequence->type == subscriber->data_type &&
                       delivery.sequence->incarnation != delivery.header.incarnation && !reader->ended[entry];
    uint64_t lost = is_boundary ? trk_sequences_expect(&reader->sequences, entry, delivery.header.incarnation,
                                                       delivery.boundary.next_sequence)
                                : trk_sequences_receive(&reader->sequences, entry, &delivery.header);
    delivery.lost = subscriber->sockets->push_pull ? 0 : lost;
    delivery.ends_all = reader->ended[entry] = delivery.boundary.kind == TRK_BOUNDARY_STREAM_END;
    for (uint32_t i = 0; delivery.ends_all && i < reader->sequences.count; i++)
        delivery.ends_all = reader->ended[i] || reader->sequences.entries[i].type != subscriber->data_type;
    reader->data_messages += !is_boundary;
    return subscriber->on_message(subscriber->context, &delivery);
}

static void *run_reader(void *argument)
{
    struct reader *reader = argument;
    bool await_message = reader->subscriber->await_message && !reader->subscriber->sockets->push_pull;
    uint64_t next_poll_ns = 0;
    zmq_msg_t message;
    zmq_msg_init(&message);
    for (bool running = true; running && !reader->stop;) {
        enum trk_received received = trk_socket_receive(
            &reader->socket, &message, reader->subscriber->sockets->busy_poll ? ZMQ_DONTWAIT : 0);
        if (received == TRK_RECEIVED_NOTHING && trk_monotonic_ns() >= next_poll_ns) {
            trk_socket_poll_monitor(&reader->socket, true);
            next_poll_ns = trk_monotonic_ns() + TICK_NS;
        }
        if (!reader->connected)
            reader->connected =
                received != TRK_RECEIVED_NOTHING || (!await_message && reader->socket.handshakes > 0);
        reader->malformed += received == TRK_RECEIVED_FRAMES;
        running = received != TRK_RECEIVED_MESSAGE || handle_message(reader, &message);
    }
    zmq_msg_close(&message);
    reader->done = true;
    return NULL;
}

struct state {
    const struct reader *unconnected;
    const struct reader *refused;
    uint64_t data_messages;
    bool done;
};

static struct state combined_state(const struct reader *readers, uint32_t count)
{
    struct state state = {.done = true};
    for (const struct reader *reader = readers; reader < readers + count; reader++) {
        state.done &= reader->done;
        state.data_messages += reader->data_messages;
        state.unconnected = reader->connected ? state.unconnected : reader;
        state.refused = !reader->connected && reader->socket.failed_handshakes > 0 ? reader : state.refused;
    }
    return state;
}

static bool supervise(const struct trk_subscriber *subscriber, const struct reader *readers,
                      struct trk_error *error)
{
    const struct trk_text_list *endpoints = &subscriber->sockets->endpoints;
    bool announced = false;
    bool warned = false;
    uint64_t data_messages = 0;
    for (uint64_t last_data_ns = trk_monotonic_ns();; trk_sleep_ns(TICK_NS)) {
        struct state state = combined_state(readers, endpoints->count);
        if (!announced && !state.unconnected)
            fprintf(stderr, endpoints->count == 1 ? "connected to %s\n" : "connected to %s and %u more\n",
                    endpoints->items[0], endpoints->count - 1);
        announced = !state.unconnected;
        if (!warned && state.refused)
            trk_complain(subscriber->command, 0,
                         "the handshake with %s failed; check the socket type and the keys",
                         state.refused->socket.endpoint);
        warned |= state.refused != NULL;
        if (!subscriber->on_tick(subscriber->context) || state.done || trk_interrupted())
            return true;
        last_data_ns = state.data_messages > data_messages ? trk_monotonic_ns() : last_data_ns;
        data_messages = state.data_messages;
        if (subscriber->timeout_s > 0 &&
            (double)(trk_monotonic_ns() - last_data_ns) > subscriber->timeout_s * 1e9)
            return trk_fail(error, "nothing has come from %s for %g s",
                            (state.unconnected ? state.unconnected : readers)->socket.endpoint,
                            subscriber->timeout_s);
    }
}

bool trk_subscriber_run(const struct trk_subscriber *subscriber, uint64_t *malformed, struct trk_error *error)
{
    const uint32_t count = subscriber->sockets->endpoints.count;
    const struct trk_socket_options options = {.queue_messages = (int)subscriber->queue_messages,
                                               .linger_ms = 200};
    struct reader *readers = calloc(count, sizeof *readers);
    if (!readers)
        return trk_fail(error, "out of memory");
    trk_catch_interrupts();
    struct trk_context *context = trk_context_create(count, error);
    bool ok = context != NULL;
    for (uint32_t i = 0; ok && i < count; i++) {
        readers[i].subscriber = subscriber;
        readers[i].index = i;
        ok = trk_open_requested_socket(&readers[i].socket, context, subscriber->sockets, i, false, options,
                                       error) &&
             trk_thread_start(&readers[i].thread, "subscriber", run_reader, &readers[i], error);
    }
    ok = ok && supervise(subscriber, readers, error);
    for (uint32_t i = 0; i < count; i++)
        readers[i].stop = true;
    for (uint32_t i = 0; i < count; i++) {
        trk_thread_join(&readers[i].thread);
        trk_socket_close(&readers[i].socket);
        *malformed += readers[i].malformed;
    }
    trk_context_destroy(context);
    free(readers);
    return ok;
}
