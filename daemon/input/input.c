#include "daemon/input/input.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/base/log.h"
#include "daemon/input/admit_message.h"

#define MIB (UINT64_C(1) << 20)
#define HOUSEKEEPING_EVERY_NS (10 * TRK_NS_PER_MS)

enum {
    MAX_QUEUE_MESSAGES = 1 << 16
};

static bool receive(struct trk_input *input, int flags)
{
    enum trk_received received = trk_socket_receive(&input->socket, &input->message, flags);
    if (received == TRK_RECEIVED_NOTHING)
        return false;
    input->arrival_ns = trk_monotonic_ns();
    input->messages++;
    if (received == TRK_RECEIVED_FRAMES)
        trk_drop_message(input, TRK_DROP_EXTRA_FRAMES, "it has more than one frame");
    else
        trk_admit_message(input);
    return true;
}

/* On a PULL that binds, an oversize message shows only as a disconnect. Call this with the queue empty and
 * before trk_socket_poll_monitor, or a STREAM_END that explains the disconnect may still be unread. */
static void warn_of_broken_streams(struct trk_input *input)
{
    const struct trk_socket *socket = &input->socket;
    if (input->settings->socket != TRK_INPUT_PULL || !socket->bind ||
        socket->disconnects <= input->explained_disconnects + socket->failed_handshakes)
        return;
    input->explained_disconnects = socket->disconnects - socket->failed_handshakes;
    TRK_WARN_SPARINGLY("%s: a source left without ending its stream, or sent a message over max_message_size "
                       "(%" PRIu64 " bytes); what it had on the way is lost",
                       socket->endpoint, input->max_message_bytes);
}

static void do_housekeeping(struct trk_input *input, bool drained)
{
    input->heartbeat_ns = trk_monotonic_ns();
    input->housekeeping_ns = input->heartbeat_ns + HOUSEKEEPING_EVERY_NS;
    trk_builder_expire(input->stage->builder, input->stage->state->clock_ns);
    if (drained)
        warn_of_broken_streams(input);
    uint64_t failed_handshakes = input->socket.failed_handshakes;
    bool redialled = trk_socket_poll_monitor(&input->socket, drained);
    if (input->socket.failed_handshakes > failed_handshakes)
        TRK_WARN_SPARINGLY("%s: a handshake failed; check the peer's socket type and keys",
                           input->socket.endpoint);
    else if (redialled)
        TRK_WARN_SPARINGLY("%s: the link was reset, by a message over max_message_size (%" PRIu64
                           " bytes) or a wrong kind of peer; redialling",
                           input->socket.endpoint, input->max_message_bytes);
}

/* Reads what libzmq has already queued, but no more than a full queue, so that a busy source cannot delay the
 * stop. */
static void drain(struct trk_input *input)
{
    struct trk_input_stage *stage = input->stage;
    uint64_t peers = input->socket.peers > 0 ? input->socket.peers : 1;
    for (uint64_t left = peers * (uint64_t)input->queue_messages; left > 0 && receive(input, ZMQ_DONTWAIT);
         left--)
        input->heartbeat_ns = input->arrival_ns;
    trk_socket_close(&input->socket);
    input->socket.peers = 0;
    if (--stage->inputs_receiving == 0)
        trk_builder_expire(stage->builder, UINT64_MAX);
    while (trk_fill_with_built_event(stage))
        input->heartbeat_ns = trk_monotonic_ns();
}

static void *run_input(void *argument)
{
    struct trk_input *input = argument;
    struct trk_input_stage *stage = input->stage;
    zmq_msg_init(&input->message);
    while (stage->state->phase == TRK_PHASE_RUNNING) {
        bool can_help = trk_builder_finished(stage->builder) > 0;
        bool received = receive(input, can_help || stage->state->settings->busy_poll ? ZMQ_DONTWAIT : 0);
        if (!received && can_help)
            trk_fill_with_built_event(stage);
        if ((received ? input->arrival_ns : trk_monotonic_ns()) >= input->housekeeping_ns)
            do_housekeeping(input, !received);
    }
    drain(input);
    zmq_msg_close(&input->message);
    input->heartbeat_ns = UINT64_MAX;
    stage->inputs_running--;
    return NULL;
}

static void size_queue(struct trk_input *input)
{
    uint64_t batch_bytes = input->stage->state->capacity.input_bytes;
    input->max_message_bytes = input->settings->max_message_bytes;
    if (input->max_message_bytes == 0)
        input->max_message_bytes = batch_bytes + MIB > 64 * MIB ? batch_bytes + MIB : 64 * MIB;
    uint64_t messages = input->settings->queue_bytes / input->max_message_bytes;
    messages = messages < MAX_QUEUE_MESSAGES ? messages : MAX_QUEUE_MESSAGES;
    input->queue_messages = messages > 2 ? (int)messages : 2;
}

struct trk_input *trk_input_open(struct trk_input_stage *stage, struct trk_context *context, uint32_t index,
                                 struct trk_error *error)
{
    struct trk_input *input = trk_allocate(sizeof *input, "an input", error);
    if (!input)
        return NULL;
    const struct trk_input_settings *settings = input->settings = &stage->state->settings->inputs[index];
    input->stage = stage;
    input->index = index;
    input->arrival_ns = input->heartbeat_ns = stage->state->started_ns;
    size_queue(input);
    const struct trk_socket_options options = {
        .endpoint = settings->endpoint,
        .type = settings->socket == TRK_INPUT_SUB ? ZMQ_SUB : ZMQ_PULL,
        .bind = settings->bind,
        .queue_messages = input->queue_messages,
        .max_message_bytes = input->max_message_bytes,
        .linger_ms = 200, /* for a last receipt */
        .curve = &settings->curve,
    };
    if (trk_socket_open(&input->socket, context, &options, error) &&
        (options.type != ZMQ_SUB || trk_socket_subscribe(&input->socket, stage->state->settings->slots,
                                                         stage->state->settings->slot_count, error)))
        return input;
    trk_input_close(input);
    return NULL;
}

bool trk_input_start(struct trk_input *input, struct trk_error *error)
{
    input->stage->inputs_running++;
    input->stage->inputs_receiving++;
    if (trk_thread_start(&input->thread, "input", run_input, input, error))
        return true;
    input->stage->inputs_running--;
    input->stage->inputs_receiving--;
    return false;
}

void trk_input_close(struct trk_input *input)
{
    if (!input)
        return;
    trk_thread_join(&input->thread);
    trk_socket_close(&input->socket);
    free(input);
}

uint64_t trk_input_heartbeat_ns(const struct trk_input *input)
{
    return input->heartbeat_ns;
}

void trk_input_read_stats(const struct trk_input *input, struct trk_daemon_stats *stats)
{
    stats->inputs[stats->input_count++] = (struct trk_input_stats){
        .endpoint = input->settings->endpoint,
        .peers = input->socket.peers,
        .messages = input->messages,
        .bytes = input->bytes,
        .disconnects = input->socket.disconnects,
        .resets = input->socket.resets,
        .age_ns = trk_age_ns(input->arrival_ns),
    };
    trk_sources_merge(&input->sources, stats);
}
