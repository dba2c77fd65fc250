#include <inttypes.h>

#include "client/publisher.h"
#include "daemon/base/thread.h"

#define HEARTBEAT_NS TRK_NS_PER_S
#define LAST_BOUNDARIES_NS TRK_NS_PER_S
#define FRAME_POLL_NS 200000

/* If not, it is the caller who holds the memory, and waiting would free none. */
static bool has_frames_out(const struct trk_publisher *publisher)
{
    const struct trk_transmitter *transmitter = &publisher->transmitter;
    return transmitter->frames.in_transit > 0 ||
           (transmitter->outbox && trk_outbox_state(transmitter->outbox)->messages > 0);
}

struct trk_frame *trk_publisher_make_frame(struct trk_publisher *publisher, size_t payload_bytes)
{
    if (!publisher || publisher->failed)
        return NULL;
    struct trk_frame_pool *frames = &publisher->transmitter.frames;
    const size_t bytes = trk_transmitter_head_bytes(&publisher->transmitter) + payload_bytes;
    struct trk_patience patience = {0};
    struct trk_frame *frame = NULL;
    while (!publisher->failed && !(frame = trk_frame_create(frames, bytes, false)))
        if (!frames->shared || !trk_frame_pool_can_hold(frames, bytes) || !has_frames_out(publisher))
            (void)TRK_PUBLISHER_FAIL(publisher, "the memory for %s has no room for a message of %zu bytes",
                                     publisher->transmitter.socket.endpoint, bytes);
        else
            trk_publisher_pause(publisher, &patience, false);
    return frame;
}

uint8_t *trk_publisher_payload(const struct trk_publisher *publisher, struct trk_frame *frame)
{
    return frame->data + trk_transmitter_head_bytes(&publisher->transmitter);
}

bool trk_publisher_await_frame(struct trk_publisher *publisher, struct trk_frame *frame)
{
    struct trk_transmitter *transmitter = &publisher->transmitter;
    bool is_told = transmitter->outbox || transmitter->frames.shared;
    for (struct trk_patience patience = {0};
         frame->holders > 1 && trk_publisher_may_wait(publisher, &patience, false);) {
        if (!is_told)
            trk_sleep_ns(FRAME_POLL_NS);
        trk_transmitter_poll(transmitter, is_told);
    }
    return !publisher->failed;
}

void trk_publisher_free_frame(struct trk_frame *frame)
{
    if (frame)
        trk_frame_release(frame);
}

static struct trk_writer payload_writer(const struct trk_publisher *publisher, struct trk_frame *frame)
{
    uint8_t *payload = trk_publisher_payload(publisher, frame);
    return (struct trk_writer){payload, (size_t)(frame->data + frame->size - payload), 0};
}

static bool transmit(struct trk_publisher *publisher, struct trk_frame *frame, uint32_t type, uint32_t slot,
                     uint64_t sequence)
{
    struct trk_header header = publisher->header;
    header.type = type;
    header.slot = slot;
    header.sequence = sequence;
    header.timestamp_ns = trk_wall_ns();
    trk_write_header(&(struct trk_writer){frame->data, frame->size, 0}, &header);
    trk_finish_message(&(struct trk_writer){frame->data, frame->size, frame->size});
    return trk_publisher_transmit(publisher, frame);
}

bool trk_publisher_send_frame(struct trk_publisher *publisher, struct trk_frame *frame, uint32_t slot)
{
    if (!frame || !trk_publisher_await_frame(publisher, frame))
        return false;
    if (slot >= publisher->options.slots)
        return TRK_PUBLISHER_FAIL(publisher, "there is no slot %u among %u", slot, publisher->options.slots);
    struct trk_publisher_slot *state = &publisher->slots[slot];
    const struct trk_writer payload = payload_writer(publisher, frame);
    struct trk_bytes rest = {payload.data, payload.capacity};
    struct trk_event event = {0};
    enum trk_decode outcome;
    while ((outcome = trk_next_event(&rest, &event)) == TRK_DECODE_OK) {
        state->section_events += event.record.part == 0;
        state->section_fragments++;
    }
    if (outcome != TRK_DECODE_END)
        return TRK_PUBLISHER_FAIL(publisher, "event %" PRIu64 " is malformed: %s", event.record.number,
                                  trk_decode_text(outcome));
    return transmit(publisher, frame, TRK_TYPE_RAW, slot, state->sequence++);
}

bool trk_publisher_send(struct trk_publisher *publisher, uint64_t number, struct trk_bytes body)
{
    const struct trk_event_record record = {number, trk_wall_ns(), .part_count = 1};
    struct trk_frame *frame =
        trk_publisher_make_frame(publisher, trk_section_bytes(sizeof record, 1) + body.size);
    if (!frame)
        return false;
    struct trk_writer writer = payload_writer(publisher, frame);
    trk_write_event(&writer, &record, body);
    bool sent = trk_publisher_send_frame(publisher, frame, (uint32_t)(number % publisher->options.slots));
    trk_frame_release(frame);
    return sent;
}

static bool send_boundary(struct trk_publisher *publisher, uint32_t slot, enum trk_boundary_kind kind)
{
    struct trk_publisher_slot *state = &publisher->slots[slot];
    struct trk_boundary_record boundary = {.kind = kind, .next_sequence = state->sequence};
    if (kind == TRK_BOUNDARY_SECTION_END || kind == TRK_BOUNDARY_RUN_END) {
        boundary.events = state->section_events;
        boundary.fragments = state->section_fragments;
    }
    if (kind != TRK_BOUNDARY_HEARTBEAT)
        state->section_events = state->section_fragments = 0;
    struct trk_frame *frame = trk_publisher_make_frame(publisher, trk_section_bytes(sizeof boundary, 1));
    if (!frame)
        return false;
    struct trk_writer writer = payload_writer(publisher, frame);
    trk_write_boundary(&writer, &boundary);
    bool sent = transmit(publisher, frame, TRK_TYPE_BOUNDARY, slot, state->boundary_sequence++);
    trk_frame_release(frame);
    return sent;
}

static bool send_to_all_slots(struct trk_publisher *publisher, enum trk_boundary_kind kind)
{
    for (uint32_t slot = 0; !publisher->failed && slot < publisher->options.slots; slot++)
        send_boundary(publisher, slot, kind);
    return !publisher->failed;
}

static bool await_confirmations(struct trk_publisher *publisher)
{
    const struct trk_outbox *outbox = publisher->transmitter.outbox;
    struct trk_patience patience = {0};
    while (!publisher->failed && outbox && trk_outbox_state(outbox)->data_messages > 0)
        trk_publisher_pause(publisher, &patience, true);
    return !publisher->failed;
}

bool trk_publisher_begin_run(struct trk_publisher *publisher, uint32_t run, uint32_t first_section)
{
    if (!trk_publisher_end_run(publisher))
        return false;
    if (run == 0)
        return TRK_PUBLISHER_FAIL(publisher, "runs count from 1");
    publisher->header.run = run;
    publisher->header.lumi_section = first_section;
    return send_to_all_slots(publisher, TRK_BOUNDARY_RUN_BEGIN);
}

bool trk_publisher_end_section(struct trk_publisher *publisher)
{
    if (!publisher)
        return false;
    if (publisher->header.run == 0)
        return TRK_PUBLISHER_FAIL(publisher, "there are no sections outside a run");
    send_to_all_slots(publisher, TRK_BOUNDARY_SECTION_END);
    publisher->header.lumi_section++;
    return !publisher->failed;
}

/* While any event is unconfirmed, the run must stay open on every node, as any of them may yet get it. */
bool trk_publisher_end_run(struct trk_publisher *publisher)
{
    if (!publisher)
        return false;
    if (publisher->header.run != 0 && await_confirmations(publisher))
        send_to_all_slots(publisher, TRK_BOUNDARY_RUN_END);
    publisher->header.run = publisher->header.lumi_section = 0;
    return !publisher->failed;
}

uint64_t trk_publisher_section_events(const struct trk_publisher *publisher, uint32_t slot)
{
    return slot < publisher->options.slots ? publisher->slots[slot].section_events : 0;
}

bool trk_publisher_wait(struct trk_publisher *publisher, int wait_ms)
{
    if (!publisher || publisher->failed)
        return false;
    struct trk_transmitter *transmitter = &publisher->transmitter;
    const uint64_t end_ns = trk_monotonic_ns() + (uint64_t)(wait_ms > 0 ? wait_ms : 0) * TRK_NS_PER_MS;
    do {
        trk_transmitter_poll(transmitter, wait_ms > 0);
        bool is_due = publisher->header.run != 0 && transmitter->now_ns >= publisher->sent_ns + HEARTBEAT_NS;
        for (uint32_t slot = 0; is_due && slot < publisher->options.slots; slot++)
            if (trk_publisher_is_heard(publisher, slot) &&
                (!transmitter->outbox || trk_outbox_slot_is_empty(transmitter->outbox, slot)))
                send_boundary(publisher, slot, TRK_BOUNDARY_HEARTBEAT);
    } while (!publisher->failed && transmitter->now_ns < end_ns &&
             !trk_link_is_interrupted(&publisher->options.link));
    return !publisher->failed;
}

/* PUSH sends round robin, so one boundary for each peer puts one behind every peer's last event. */
static void send_stream_end(struct trk_publisher *publisher)
{
    const struct trk_socket *socket = &publisher->transmitter.socket;
    const uint64_t count = socket->deals ? socket->peers : publisher->options.slots;
    for (uint32_t i = 0; !publisher->failed && i < count; i++)
        if (socket->deals || !publisher->slots[i].has_receipt)
            send_boundary(publisher, i % publisher->options.slots, TRK_BOUNDARY_STREAM_END);
}

static bool awaits_receipt(struct trk_publisher *publisher)
{
    struct trk_transmitter *transmitter = &publisher->transmitter;
    if (transmitter->socket.deals)
        return !trk_socket_has_flushed(&transmitter->socket, transmitter->frames.in_transit == 0);
    for (uint32_t slot = 0; slot < publisher->options.slots; slot++)
        if (trk_publisher_is_heard(publisher, slot) && !publisher->slots[slot].has_receipt)
            return true;
    return false;
}

static bool check_receipts(struct trk_publisher *publisher)
{
    const char *endpoint = publisher->transmitter.socket.endpoint;
    if (publisher->transmitter.socket.deals)
        return !awaits_receipt(publisher) ||
               TRK_PUBLISHER_FAIL(publisher, "the peers at %s have not taken all messages", endpoint);
    for (uint32_t i = 0; i < publisher->options.slots; i++) {
        const struct trk_publisher_slot *slot = &publisher->slots[i];
        if (!slot->has_receipt)
            return TRK_PUBLISHER_FAIL(publisher,
                                      "no daemon has confirmed the %" PRIu64 " messages of slot %u at %s",
                                      slot->sequence, i, endpoint);
        if (slot->receipt_messages != slot->sequence)
            return TRK_PUBLISHER_FAIL(publisher,
                                      "the daemon has received %" PRIu64 " of the %" PRIu64
                                      " messages of slot %u at %s; its log says why",
                                      slot->receipt_messages, slot->sequence, i, endpoint);
    }
    return true;
}

static bool has_waited(const struct trk_publisher *publisher, uint64_t start_ns)
{
    double seconds = trk_link_is_interrupted(&publisher->options.link) ? 2 : publisher->options.timeout_s;
    return (double)(trk_monotonic_ns() - start_ns) >= seconds * TRK_NS_PER_S;
}

static void collect_receipts(struct trk_publisher *publisher)
{
    const uint64_t start_ns = trk_monotonic_ns();
    publisher->has_new_subscriber = true;
    do {
        bool resend = publisher->has_new_subscriber; /* a daemon that has just restarted has missed it */
        publisher->has_new_subscriber = false;
        if (resend)
            send_stream_end(publisher);
        trk_transmitter_poll(&publisher->transmitter, 1);
    } while (!publisher->failed && awaits_receipt(publisher) && !has_waited(publisher, start_ns));
}

/* Every event is safe by now, so a node that does not take its last boundaries is no failure. */
static void end_confirmed_stream(struct trk_publisher *publisher)
{
    struct trk_transmitter *transmitter = &publisher->transmitter;
    send_stream_end(publisher);
    const uint64_t end_ns = trk_monotonic_ns() + LAST_BOUNDARIES_NS;
    while (trk_outbox_state(transmitter->outbox)->messages > 0 && transmitter->now_ns < end_ns)
        trk_transmitter_poll(transmitter, 1);
}

bool trk_publisher_finish(struct trk_publisher *publisher)
{
    if (!trk_publisher_gather(publisher, false) || !trk_publisher_end_run(publisher) ||
        !await_confirmations(publisher))
        return false;
    if (publisher->transmitter.outbox)
        end_confirmed_stream(publisher);
    else
        collect_receipts(publisher);
    const struct trk_drop_description *reason = trk_describe_drop(publisher->last_drop_reason);
    if (publisher->dropped > 0)
        return TRK_PUBLISHER_FAIL(
            publisher, "a daemon at %s has dropped data of %" PRIu64 " messages; the last %s (%s)",
            publisher->transmitter.socket.endpoint, publisher->dropped, reason->help, reason->name);
    return !publisher->failed && (publisher->transmitter.outbox || check_receipts(publisher));
}
