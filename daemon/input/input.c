#include "daemon/input/input.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/base/log.h"
#include "daemon/engine/engine.h"
#include "daemon/input/admit_message.h"

#define MIB (UINT64_C(1) << 20)
#define HOUSEKEEPING_EVERY_NS (10 * TRK_NS_PER_MS)
/* For a drain. */
#define IN_TRANSIT_BYTES (32 * MIB)
#define CAUGHT_UP_NS (50 * TRK_NS_PER_MS) /* of finding nothing to read */
#define LONGEST_LAST_READ_NS (2 * TRK_NS_PER_S)
#define LAST_COUNT_NS (500 * TRK_NS_PER_MS) /* after the drain's timeout, to count what is dropped */

enum {
    MAX_QUEUE_MESSAGES = 1 << 16
};

void trk_input_stage_hold_slots(struct trk_input_stage *stage, const struct trk_slot_set *slots)
{
    trk_section_tracker_hold_slots(stage->tracker, slots);
    trk_builder_hold_slots(stage->builder, slots);
    TRK_LOCK_SCOPE(&stage->slots_lock);
    stage->slots = *slots;
    stage->slot_changes++;
}

static void subscribe_to_farm_slots(struct trk_input *input, const struct trk_slot_set *slots)
{
    for (uint32_t slot = 0; slot < TRK_MAX_FARM_SLOTS; slot++) {
        const bool holds = trk_slot_set_has(slots, slot);
        if (holds == trk_slot_set_has(&input->slots, slot))
            continue;
        if (holds)
            trk_sequences_forget_slot(&input->sequences, slot);
        trk_socket_subscribe_to_slots(&input->socket, &slot, 1, holds);
    }
    input->slots = *slots;
}

static void follow_slots(struct trk_input *input)
{
    struct trk_input_stage *stage = input->stage;
    if (input->slot_changes == stage->slot_changes || stage->state->phase != TRK_PHASE_RUNNING)
        return;
    TRK_LOCK_SCOPE(&stage->slots_lock);
    subscribe_to_farm_slots(input, &stage->slots);
    input->slot_changes = stage->slot_changes;
}

/* For a thread that waits: feeds the watchdog, and goes on answering its sources. */
static void keep_alive(void *argument)
{
    struct trk_input *input = argument;
    input->heartbeat_ns = trk_monotonic_ns();
    follow_slots(input);
    if (input->socket.confirmed || input->socket.shm_receiver)
        trk_socket_poll_monitor(&input->socket, false);
    trk_socket_confirm(&input->socket, &input->inbox, false, input->heartbeat_ns);
}

static bool owes_confirmations(const struct trk_input *input)
{
    return input->inbox.tickets > 0 || (input->inbox.due > 0 && input->socket.peers > 0);
}

static bool receive(struct trk_input *input, int flags)
{
    trk_socket_set_wait(&input->socket, owes_confirmations(input) ? 1 : TRK_SOCKET_WAIT_MS);
    enum trk_received received = trk_socket_receive(&input->socket, &input->message, flags);
    const uint64_t now_ns = trk_monotonic_ns();
    trk_socket_confirm(&input->socket, &input->inbox, false, now_ns);
    if (received == TRK_RECEIVED_NOTHING)
        return false;
    input->arrival_ns = now_ns;
    input->messages++;
    if (received == TRK_RECEIVED_FRAMES)
        trk_drop_message(input, TRK_DROP_EXTRA_FRAMES, "it has more than one frame");
    else
        trk_admit_message(input);
    return true;
}

/* Call this with the queue empty and before trk_socket_poll_monitor, or a STREAM_END that explains the
 * disconnect may still be unread. On a socket that binds, an oversize message too shows only as a disconnect.
 */
static void warn_of_broken_streams(struct trk_input *input)
{
    const struct trk_socket *socket = &input->socket;
    if (socket->disconnects <= input->explained_disconnects + socket->failed_handshakes)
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
    follow_slots(input);
    trk_builder_expire(input->stage->builder, input->stage->state->clock_ns);
    if (drained)
        warn_of_broken_streams(input);
    bool redialled = trk_socket_poll_monitor(&input->socket, drained);
    trk_socket_warn_if_unconnected(&input->socket);
    bool has_failed = input->socket.failed_handshakes > input->reported_handshakes;
    input->reported_handshakes = input->socket.failed_handshakes;
    if (has_failed)
        TRK_WARN_SPARINGLY("%s: a handshake failed; %s", input->socket.endpoint, input->socket.refusal);
    else if (redialled)
        TRK_WARN_SPARINGLY("%s: the link was reset, by a message over max_message_size (%" PRIu64
                           " bytes) or a wrong kind of peer; redialling",
                           input->socket.endpoint, input->max_message_bytes);
}

/* Reads until nothing is on its way. False if a source goes on sending, which must not delay the stop: it
 * gets the time and the volume that the queues of both ends and of the kernel can account for. */
static bool receive_the_rest(struct trk_input *input)
{
    const struct trk_path_state *state = input->stage->state;
    const uint64_t peers = input->socket.peers > 0 ? input->socket.peers : 1;
    const uint64_t message_limit = input->messages + peers * (uint64_t)input->queue_messages;
    const uint64_t byte_limit = input->bytes + peers * IN_TRANSIT_BYTES;
    uint64_t patience_ns = state->settings->control.drain_timeout_ms * TRK_NS_PER_MS / 4;
    patience_ns = patience_ns < LONGEST_LAST_READ_NS ? patience_ns : LONGEST_LAST_READ_NS;
    const uint64_t start_ns = trk_monotonic_ns();
    uint64_t abandoned_ns = 0;
    uint64_t quiet_ns = 0;
    for (uint64_t idle_ns = 0; quiet_ns < CAUGHT_UP_NS;) {
        const uint64_t now_ns = trk_monotonic_ns();
        input->heartbeat_ns = now_ns;
        if (abandoned_ns == 0 && state->phase == TRK_PHASE_ABANDONING)
            abandoned_ns = now_ns;
        bool has_had_enough =
            idle_ns > patience_ns + CAUGHT_UP_NS ||
            (now_ns - start_ns > patience_ns && input->messages > message_limit && input->bytes > byte_limit);
        if (abandoned_ns ? now_ns - abandoned_ns > LAST_COUNT_NS : has_had_enough)
            return false;
        if (receive(input, ZMQ_DONTWAIT)) {
            quiet_ns = 0;
        } else if (!trk_fill_with_built_event(input->stage, &input->waiter)) {
            trk_socket_poll_monitor(&input->socket, false);
            bool is_idle = trk_socket_unread_bytes(&input->socket) == 0;
            quiet_ns = is_idle ? quiet_ns + TRK_NS_PER_MS : 0;
            idle_ns += is_idle ? TRK_NS_PER_MS : 0;
            trk_sleep_ns(TRK_NS_PER_MS);
        }
    }
    warn_of_broken_streams(input);
    return true;
}

static void drain(struct trk_input *input)
{
    struct trk_input_stage *stage = input->stage;
    const struct trk_daemon_settings *settings = stage->state->settings;
    if (settings->farm.slots > 0)
        subscribe_to_farm_slots(input, &(struct trk_slot_set){0});
    else if (input->settings->socket == TRK_INPUT_SUB)
        trk_socket_subscribe_to_slots(&input->socket, settings->slots, settings->slot_count, false);
    input->was_cut_off = !receive_the_rest(input) && !input->wants_confirmation;
    if (input->was_cut_off)
        trk_log(LOG_WARNING, "%s: closing while a source still sends; what it has on the way is lost",
                input->socket.endpoint);
    if (!owes_confirmations(input))
        trk_socket_close(&input->socket);
    if (--stage->inputs_receiving == 0)
        trk_builder_expire(stage->builder, UINT64_MAX);
    while (trk_fill_with_built_event(stage, &input->waiter))
        keep_alive(input);
    while (owes_confirmations(input) && stage->state->phase != TRK_PHASE_ABANDONING)
        trk_fill_while_waiting(stage, &input->waiter);
    trk_socket_close(&input->socket);
    input->socket.peers = 0;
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
            trk_fill_with_built_event(stage, &input->waiter);
        if ((received ? input->arrival_ns : trk_monotonic_ns()) >= input->housekeeping_ns)
            do_housekeeping(input, !received);
    }
    drain(input);
    zmq_msg_close(&input->message);
    input->heartbeat_ns = UINT64_MAX;
    stage->inputs_running--;
    return NULL;
}

static void register_region(void *argument, struct trk_region *region)
{
    const struct trk_input *input = argument;
    struct trk_error error;
    if (!trk_engine_register(input->stage->engine, region, &error))
        TRK_WARN_SPARINGLY("%s: a core will copy the events, as the GPU cannot read them in place: %s",
                           input->socket.endpoint, error.text);
}

static void unregister_region(void *argument, struct trk_region *region)
{
    const struct trk_input *input = argument;
    trk_engine_unregister(input->stage->engine, region);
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
    input->waiter = (struct trk_waiter){keep_alive, input};
    input->arrival_ns = input->heartbeat_ns = stage->state->started_ns;
    size_queue(input);
    const struct trk_socket_options options = {
        .endpoint = settings->endpoint,
        .type = settings->socket == TRK_INPUT_SUB ? ZMQ_XSUB : ZMQ_PULL,
        .bind = settings->bind,
        .queue_messages = input->queue_messages,
        .max_message_bytes = input->max_message_bytes,
        .linger_ms = 200, /* for a last receipt */
        .curve = &settings->curve,
        .confirmed = stage->state->settings->delivery == TRK_DELIVERY_CONFIRMED,
        .users = settings->users,
        .memory_bytes = settings->queue_bytes,
        .region_calls = {input, register_region, unregister_region},
    };
    if (!trk_socket_open(&input->socket, context, &options, error)) {
        trk_input_close(input);
        trk_input_free(input);
        return NULL;
    }
    if (settings->socket == TRK_INPUT_SUB && stage->state->settings->farm.slots == 0)
        trk_socket_subscribe_to_slots(&input->socket, stage->state->settings->slots,
                                      stage->state->settings->slot_count, true);
    return input;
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
}

void trk_input_free(struct trk_input *input)
{
    if (input)
        trk_inbox_free(&input->inbox);
    free(input);
}

bool trk_input_holds_slots(const struct trk_input *input)
{
    return input->slot_changes == input->stage->slot_changes;
}

uint64_t trk_input_peers(const struct trk_input *input)
{
    return input->socket.peers;
}

uint64_t trk_input_oldest_unconfirmed_ns(struct trk_input *input)
{
    return trk_inbox_oldest_ns(&input->inbox);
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
        .was_cut_off = input->was_cut_off,
        .age_ns = trk_age_ns(input->arrival_ns),
    };
    trk_sources_merge(&input->sources, stats);
}
