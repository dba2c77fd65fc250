#include "client/publisher.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "reco/base/clock.h"

#define POLL_EVERY_NS TRK_NS_PER_MS
#define AFTER_INTERRUPT_NS (2 * TRK_NS_PER_S) /* time to end the run cleanly */
#define DEFAULT_TIMEOUT_S 120

enum {
    QUEUE_MESSAGES = 16,            /* a send blocks in libzmq until there is room */
    CONFIRMED_QUEUE_MESSAGES = 128, /* the outbox looks for room about every millisecond */
    SHARED_MESSAGES = 16384,        /* these include what the daemon is working on */
    LINGER_MS = 1000,
    MAX_DEATHS = 32,
};

static void on_subscription(void *context, const struct trk_subscription *subscription)
{
    struct trk_publisher *publisher = context;
    struct trk_receipt receipt;
    memcpy(&receipt, subscription->prefix, sizeof receipt);
    if (subscription->size != sizeof receipt || receipt.type != TRK_TYPE_RECEIPT) {
        publisher->has_new_subscriber |= subscription->begins;
        for (uint32_t slot = 0; slot < publisher->options.slots; slot++) {
            trk_topic_update(&publisher->slots[slot].raw, subscription);
            trk_topic_update(&publisher->slots[slot].boundaries, subscription);
        }
    } else if (receipt.incarnation == publisher->header.incarnation &&
               receipt.slot < publisher->options.slots) {
        struct trk_publisher_slot *slot = &publisher->slots[receipt.slot];
        slot->has_receipt = true;
        if (receipt.messages > slot->receipt_messages)
            slot->receipt_messages = receipt.messages;
    }
}

static void on_dropped(void *context, const struct trk_header *header, struct trk_bytes payload)
{
    struct trk_publisher *publisher = context;
    struct trk_section section;
    struct trk_drop_record drops;
    if (header->source_id != publisher->header.source_id ||
        header->incarnation != publisher->header.incarnation || header->slot >= publisher->options.slots ||
        !trk_find_section(payload, TRK_SECTION_DROPS, &section) ||
        !trk_section_read(&section, 0, &drops, sizeof drops) ||
        drops.count <= publisher->slots[header->slot].dropped)
        return;
    publisher->dropped += drops.count - publisher->slots[header->slot].dropped;
    publisher->slots[header->slot].dropped = drops.count;
    publisher->last_drop_reason = drops.reason;
}

static bool open_socket(struct trk_publisher *publisher, const char *endpoint)
{
    struct trk_curve_settings curve;
    struct trk_socket_options options =
        trk_link_socket_options(&publisher->options.link, endpoint, true, &curve);
    options.queue_messages = trk_endpoint_shm_name(endpoint) ? SHARED_MESSAGES
                             : options.confirmed             ? CONFIRMED_QUEUE_MESSAGES
                                                             : QUEUE_MESSAGES;
    options.linger_ms = options.confirmed ? 0 : LINGER_MS;
    options.memory_bytes = publisher->options.memory_bytes;
    publisher->transmitter.context = publisher;
    publisher->transmitter.on_subscription = on_subscription;
    publisher->transmitter.on_dropped = on_dropped;
    publisher->context = trk_context_create(1, &publisher->error);
    return publisher->context && trk_transmitter_open(&publisher->transmitter, publisher->context, options,
                                                      publisher->options.slots, &publisher->error);
}

struct trk_publisher *trk_publisher_open(const char *endpoint, const struct trk_publisher_options *options)
{
    struct trk_publisher_options chosen = options ? *options : (struct trk_publisher_options){0};
    bool has_too_many_slots = chosen.slots > TRK_MAX_PUBLISHER_SLOTS;
    chosen.slots = chosen.slots > 0 && !has_too_many_slots ? chosen.slots : 1;
    chosen.memory_bytes = chosen.memory_bytes > 0 ? chosen.memory_bytes : TRK_DEFAULT_PUBLISHER_BYTES;
    chosen.timeout_s = chosen.timeout_s > 0 ? chosen.timeout_s : DEFAULT_TIMEOUT_S;
    struct trk_publisher *publisher = calloc(1, sizeof *publisher + chosen.slots * sizeof *publisher->slots);
    if (!publisher)
        return NULL;
    publisher->options = chosen;
    publisher->header =
        (struct trk_header){.pipeline = chosen.pipeline ? chosen.pipeline : TRK_PIPELINE_PIXEL,
                            .source_id = chosen.source_id,
                            .incarnation = trk_wall_ns()};
    for (uint32_t slot = 0; slot < chosen.slots; slot++) {
        publisher->slots[slot].raw = (struct trk_topic){TRK_TYPE_RAW, slot, 0};
        publisher->slots[slot].boundaries = (struct trk_topic){TRK_TYPE_BOUNDARY, slot, 0};
    }
    publisher->failed = has_too_many_slots ? !trk_fail(&publisher->error, "a publisher has at most %d slots",
                                                       TRK_MAX_PUBLISHER_SLOTS)
                                           : !open_socket(publisher, endpoint);
    return publisher;
}

void trk_publisher_close(struct trk_publisher *publisher)
{
    if (!publisher)
        return;
    trk_transmitter_close(&publisher->transmitter);
    trk_context_destroy(publisher->context);
    free(publisher);
}

const char *trk_publisher_error(const struct trk_publisher *publisher)
{
    return !publisher ? "no memory for a publisher" : publisher->failed ? publisher->error.text : NULL;
}

uint64_t trk_publisher_dropped(const struct trk_publisher *publisher)
{
    return publisher->dropped;
}

uint64_t trk_publisher_resent(const struct trk_publisher *publisher)
{
    return publisher->transmitter.outbox ? trk_outbox_state(publisher->transmitter.outbox)->resent : 0;
}

bool trk_publisher_is_heard(const struct trk_publisher *publisher, uint32_t slot)
{
    const struct trk_transmitter *transmitter = &publisher->transmitter;
    if (transmitter->outbox)
        return trk_outbox_slot_is_held(transmitter->outbox, slot);
    if (transmitter->socket.deals)
        return transmitter->socket.peers > 0 && transmitter->socket.handshakes > 0;
    return publisher->slots[slot].raw.prefixes && publisher->slots[slot].boundaries.prefixes;
}

/* Returns how many slots have no daemon, and the first of them. */
static uint32_t count_unheard(const struct trk_publisher *publisher, uint32_t *first)
{
    uint32_t count = 0;
    for (uint32_t slot = 0; slot < publisher->options.slots; slot++)
        if (!trk_publisher_is_heard(publisher, slot) && count++ == 0)
            *first = slot;
    return count;
}

/* Without confirmations, a message whose slot alone has no daemon is lost, as it would be from a real
 * readout.
 */
static bool lacks_daemon(const struct trk_publisher *publisher, uint32_t *slot)
{
    bool needs_all = publisher->transmitter.outbox || !publisher->has_daemons;
    return count_unheard(publisher, slot) >= (needs_all ? 1 : publisher->options.slots);
}

static bool fail_without_daemon(struct trk_publisher *publisher, uint32_t slot)
{
    const struct trk_socket *socket = &publisher->transmitter.socket;
    if (publisher->slots[slot].raw.prefixes && socket->confirmed)
        return TRK_PUBLISHER_FAIL(
            publisher, "the daemon that takes slot %u at %s does not confirm; it needs 'delivery: confirmed'",
            slot, socket->endpoint);
    bool was_refused = socket->failed_handshakes > 0;
    return TRK_PUBLISHER_FAIL(publisher, "no daemon takes slot %u at %s%s%s", slot, socket->endpoint,
                              was_refused ? "; a handshake failed: " : "",
                              was_refused ? socket->refusal : "");
}

bool trk_publisher_may_wait(struct trk_publisher *publisher, struct trk_patience *patience, bool limited)
{
    if (publisher->failed)
        return false;
    const char *endpoint = publisher->transmitter.socket.endpoint;
    const struct trk_outbox *outbox = publisher->transmitter.outbox;
    const struct trk_outbox_state kept = outbox ? *trk_outbox_state(outbox) : (struct trk_outbox_state){0};
    const uint64_t now_ns = trk_monotonic_ns();
    uint32_t slot = 0;
    bool is_alone = lacks_daemon(publisher, &slot);
    patience->start_ns = patience->start_ns ? patience->start_ns : now_ns;
    if (patience->progress_ns == 0 || (!is_alone && (!limited || kept.confirmed != patience->confirmed)))
        patience->progress_ns = now_ns;
    patience->confirmed = kept.confirmed;
    bool is_interrupted = trk_link_is_interrupted(&publisher->options.link);
    bool has_timed_out =
        (double)(now_ns - patience->progress_ns) >= publisher->options.timeout_s * TRK_NS_PER_S;
    if (is_alone && (has_timed_out || is_interrupted))
        return fail_without_daemon(publisher, slot);
    if (kept.most_deaths >= MAX_DEATHS)
        return TRK_PUBLISHER_FAIL(
            publisher,
            "the connection at %s has broken %d times over one message, which may be larger than "
            "the input's max_message_size",
            endpoint, MAX_DEATHS);
    if (!has_timed_out && !(is_interrupted && now_ns >= patience->start_ns + AFTER_INTERRUPT_NS))
        return true;
    if (outbox)
        return TRK_PUBLISHER_FAIL(
            publisher,
            "%" PRIu64
            " messages at %s are unconfirmed; check that each confirmed output has a reader that confirms",
            kept.data_messages, endpoint);
    return TRK_PUBLISHER_FAIL(publisher, "%s while the daemon at %s was not reading",
                              has_timed_out ? "timed out" : "interrupted", endpoint);
}

bool trk_publisher_pause(struct trk_publisher *publisher, struct trk_patience *patience, bool limited)
{
    if (!trk_publisher_may_wait(publisher, patience, limited))
        return false;
    /* Nothing wakes us when libzmq frees a frame, or when a peer that we push to comes. */
    trk_transmitter_poll(&publisher->transmitter, 1);
    return true;
}

bool trk_publisher_await_daemons(struct trk_publisher *publisher)
{
    struct trk_patience patience = {0};
    for (uint32_t slot; !publisher->failed && lacks_daemon(publisher, &slot);)
        trk_publisher_pause(publisher, &patience, false);
    publisher->has_daemons = true;
    return !publisher->failed;
}

bool trk_publisher_gather(struct trk_publisher *publisher, bool gathers)
{
    if (!publisher)
        return false;
    publisher->gathers = gathers;
    struct trk_patience patience = {0};
    while (!gathers && !publisher->failed && !trk_socket_flush(&publisher->transmitter.socket))
        trk_publisher_pause(publisher, &patience, false);
    return !publisher->failed;
}

static bool is_over_budget(const struct trk_publisher *publisher, const struct trk_frame *frame)
{
    const struct trk_outbox *outbox = publisher->transmitter.outbox;
    return outbox && trk_outbox_state(outbox)->data_messages > 0 &&
           trk_outbox_state(outbox)->bytes + frame->size > publisher->options.memory_bytes;
}

bool trk_publisher_transmit(struct trk_publisher *publisher, struct trk_frame *frame)
{
    struct trk_transmitter *transmitter = &publisher->transmitter;
    struct trk_patience patience = {0};
    while (is_over_budget(publisher, frame))
        if (!trk_publisher_pause(publisher, &patience, false))
            return false;
    do {
        publisher->sent_ns = trk_monotonic_ns();
        bool must_poll = publisher->sent_ns >= transmitter->now_ns + POLL_EVERY_NS;
        if (must_poll)
            trk_transmitter_poll(transmitter, 0);
        /* What is sent while nobody subscribes would be discarded. */
        bool may_be_alone = !transmitter->outbox && (must_poll || patience.start_ns);
        if ((may_be_alone || !publisher->has_daemons) && !trk_publisher_await_daemons(publisher))
            return false;
    } while (!trk_transmitter_send(transmitter, frame, NULL, true) &&
             trk_publisher_may_wait(publisher, &patience, false));
    return trk_publisher_gather(publisher, publisher->gathers);
}
