#include "tools/trackctl/tail/subscriber.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/base/thread.h"

#define TEND_EVERY_NS (10 * TRK_NS_PER_MS)

struct ear {
    const struct trk_listening *listening;
    uint32_t index;
    struct trk_socket link;
    struct trk_thread thread;
    struct trk_sequences sequences;
    bool ended[TRK_MAX_SEQUENCES + 1];
    uint64_t malformed;
    _Atomic uint64_t data_messages;
    _Atomic bool connected, stop, done;
};

static bool hear_message(struct ear *ear, zmq_msg_t *message)
{
    const struct trk_listening *listening = ear->listening;
    struct trk_heard heard = {
        .endpoint = ear->index, .link = &ear->link, .message = trk_message_bytes(message)};
    if (trk_message_decode(heard.message, &heard.header, &heard.payload) != TRK_DECODE_OK ||
        (heard.header.type == TRK_TYPE_BOUNDARY && !trk_read_boundary(heard.payload, &heard.boundary))) {
        ear->malformed++;
        return true;
    }
    bool is_boundary = heard.header.type == TRK_TYPE_BOUNDARY;
    uint32_t place = trk_sequences_find(&ear->sequences, &heard.header,
                                        is_boundary ? listening->data_type : heard.header.type);
    heard.sequence = &ear->sequences.entries[place];
    heard.crashed = heard.sequence->heard && heard.sequence->type == listening->data_type &&
                    heard.sequence->incarnation != heard.header.incarnation && !ear->ended[place];
    uint64_t lost = is_boundary ? trk_sequences_expect(&ear->sequences, place, heard.header.incarnation,
                                                       heard.boundary.next_sequence)
                                : trk_sequences_receive(&ear->sequences, place, &heard.header);
    heard.lost = listening->links->shares ? 0 : lost;
    heard.ends_all = ear->ended[place] = heard.boundary.kind == TRK_BOUNDARY_STREAM_END;
    for (uint32_t i = 0; heard.ends_all && i < ear->sequences.count; i++)
        heard.ends_all = ear->ended[i] || ear->sequences.entries[i].type != listening->data_type;
    ear->data_messages += !is_boundary;
    return listening->hear(listening->context, &heard);
}

static void *run_ear(void *argument)
{
    struct ear *ear = argument;
    bool needs_greeting = ear->listening->needs_greeting && !ear->listening->links->shares;
    uint64_t watch_ns = 0;
    zmq_msg_t message;
    zmq_msg_init(&message);
    for (bool going = true; going && !ear->stop;) {
        enum trk_received received =
            trk_socket_receive(&ear->link, &message, ear->listening->links->busy_poll ? ZMQ_DONTWAIT : 0);
        if (received == TRK_RECEIVED_NOTHING && trk_monotonic_ns() >= watch_ns) {
            trk_socket_watch(&ear->link, true);
            watch_ns = trk_monotonic_ns() + TEND_EVERY_NS;
        }
        if (!ear->connected)
            ear->connected =
                received != TRK_RECEIVED_NOTHING || (!needs_greeting && ear->link.handshakes > 0);
        ear->malformed += received == TRK_RECEIVED_FRAMES;
        going = received != TRK_RECEIVED_MESSAGE || hear_message(ear, &message);
    }
    zmq_msg_close(&message);
    ear->done = true;
    return NULL;
}

struct survey {
    const struct ear *unconnected;
    const struct ear *refused;
    uint64_t data_messages;
    bool done;
};

static struct survey survey_ears(const struct ear *ears, uint32_t count)
{
    struct survey survey = {.done = true};
    for (const struct ear *ear = ears; ear < ears + count; ear++) {
        survey.done &= ear->done;
        survey.data_messages += ear->data_messages;
        survey.unconnected = ear->connected ? survey.unconnected : ear;
        survey.refused = !ear->connected && ear->link.failed_handshakes > 0 ? ear : survey.refused;
    }
    return survey;
}

static bool supervise(const struct trk_listening *listening, const struct ear *ears, struct trk_error *error)
{
    const struct trk_text_list *endpoints = &listening->links->endpoints;
    bool announced = false;
    bool warned = false;
    uint64_t data_messages = 0;
    for (uint64_t news_ns = trk_monotonic_ns();; trk_sleep_ns(TEND_EVERY_NS)) {
        struct survey survey = survey_ears(ears, endpoints->count);
        if (!announced && !survey.unconnected)
            fprintf(stderr, endpoints->count == 1 ? "connected to %s\n" : "connected to %s and %u more\n",
                    endpoints->items[0], endpoints->count - 1);
        announced = !survey.unconnected;
        if (!warned && survey.refused)
            trk_complain(listening->command, 0,
                         "the handshake with %s failed; check the socket type and the keys",
                         survey.refused->link.endpoint);
        warned |= survey.refused != NULL;
        if (!listening->tend(listening->context) || survey.done || trk_interrupted())
            return true;
        news_ns = survey.data_messages > data_messages ? trk_monotonic_ns() : news_ns;
        data_messages = survey.data_messages;
        if (listening->timeout_s > 0 && (double)(trk_monotonic_ns() - news_ns) > listening->timeout_s * 1e9)
            return trk_fail(error, "nothing has come from %s for %g s",
                            (survey.unconnected ? survey.unconnected : ears)->link.endpoint,
                            listening->timeout_s);
    }
}

bool trk_listen(const struct trk_listening *listening, uint64_t *malformed, struct trk_error *error)
{
    const uint32_t count = listening->links->endpoints.count;
    const struct trk_socket_options options = {.queue_messages = (int)listening->queue_messages,
                                               .linger_ms = 200};
    struct ear *ears = calloc(count, sizeof *ears);
    if (!ears)
        return trk_fail(error, "out of memory");
    trk_catch_interrupts();
    struct trk_context *network = trk_context_create(count, error);
    bool ok = network != NULL;
    for (uint32_t i = 0; ok && i < count; i++) {
        ears[i].listening = listening;
        ears[i].index = i;
        ok = trk_open_requested_socket(&ears[i].link, network, listening->links, i, false, options, error) &&
             trk_thread_start(&ears[i].thread, "listener", run_ear, &ears[i], error);
    }
    ok = ok && supervise(listening, ears, error);
    for (uint32_t i = 0; i < count; i++)
        ears[i].stop = true;
    for (uint32_t i = 0; i < count; i++) {
        trk_thread_join(&ears[i].thread);
        trk_socket_close(&ears[i].link);
        *malformed += ears[i].malformed;
    }
    trk_context_destroy(network);
    free(ears);
    return ok;
}
