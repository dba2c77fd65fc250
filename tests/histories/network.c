/* Links keep their order, as TCP does, unless the history has hazards. */
#include "tests/histories/world.h"

#define SILENT_AFTER_NS (4 * TRK_NS_PER_S)

struct take_packet {
    struct trk_take take;
    bool begins;
};

void put_packet(struct packets *queue, struct trk_bytes bytes, uint64_t delay_ns)
{
    struct packet *packet = malloc(sizeof *packet + bytes.size);
    *packet = (struct packet){.due_ns = world.now_ns + delay_ns, .size = bytes.size};
    memcpy(packet->data, bytes.data, bytes.size);
    STAILQ_INSERT_TAIL(queue, packet, in_queue);
}

struct packet *take_packet(struct link *link, struct packets *queue)
{
    struct packet *packet = STAILQ_FIRST(queue);
    while (packet && packet->due_ns > world.now_ns && queue == &link->down && (world.hazards & REORDERING))
        packet = STAILQ_NEXT(packet, in_queue);
    if (!packet || packet->due_ns > world.now_ns || link->paused_until_ns > world.now_ns)
        return NULL;
    STAILQ_REMOVE(queue, packet, packet, in_queue);
    return packet;
}

static uint64_t travel_ns(void)
{
    return (one_in(10) ? below(200) : below(20)) * MS;
}

static bool send_frame(void *context, struct trk_frame *frame)
{
    struct sender *sender = context;
    const struct trk_header *header = trk_frame_header(frame);
    const struct trk_bytes bytes = {frame->data, frame->size};
    if (sender->outbox && one_in(20))
        return false; /* a full queue */
    for (struct link *link = sender->links; link < sender->links + MAX_NODES; link++) {
        if (!(link->taken_slots >> header->slot & 1))
            continue;
        /* A receiver that has heard nothing before, or hears nothing after, cannot know of a loss. */
        const bool is_raw = header->type == TRK_TYPE_RAW;
        if ((world.hazards & LOSSES) && one_in(25) &&
            (world.is_confirmed || (header->run != 0 && header->sequence > 0))) {
            TELL("%.4s of source %u, slot %u is lost", (const char *)&header->type, header->source_id,
                 header->slot);
            world.lost_messages += is_raw;
            continue;
        }
        put_packet(&link->down, bytes, travel_ns());
        if ((world.hazards & REPEATS) && one_in(15))
            put_packet(&link->down, bytes, (world.hazards & REORDERING) ? below(1500) * MS : 0);
    }
    return true;
}

void open_sender(struct sender *sender, uint32_t slot_count, void (*settle)(void *token, bool confirmed))
{
    *sender = (struct sender){0};
    for (struct link *link = sender->links; link < sender->links + MAX_NODES; link++) {
        STAILQ_INIT(&link->down);
        STAILQ_INIT(&link->up);
        link->sender = sender;
    }
    if (world.is_confirmed)
        sender->outbox = trk_outbox_create(slot_count, (uint64_t)below(UINT32_MAX) << 32,
                                           (struct trk_outbox_calls){sender, send_frame, settle});
}

void close_sender(struct sender *sender)
{
    for (struct link *link = sender->links; link < sender->links + MAX_NODES; link++)
        break_link(link, false);
    trk_outbox_destroy(sender->outbox);
    sender->outbox = NULL;
    EXPECT(sender->frames.bytes == 0, "a frame has leaked");
}

void send_message(struct sender *sender, struct trk_header header, struct trk_bytes sections, void *token)
{
    const size_t head_bytes = sender->outbox ? TRK_KEPT_HEAD_BYTES : sizeof header;
    struct trk_frame *frame = trk_frame_create(&sender->frames, head_bytes + sections.size, false);
    trk_write_header(&(struct trk_writer){frame->data, frame->size, 0}, &header);
    memcpy(frame->data + head_bytes, sections.data, sections.size);
    trk_finish_message(&(struct trk_writer){frame->data, frame->size, frame->size});
    if (sender->outbox)
        trk_outbox_add(sender->outbox, frame, token, world.now_ns);
    else
        send_frame(sender, frame);
    trk_frame_release(frame);
}

static void follow_take(struct link *link, struct take_packet change)
{
    link->taken_slots ^= 1U << change.take.slot;
    if (link->sender->outbox)
        trk_outbox_take(link->sender->outbox, change.take, change.begins);
}

static void read_notice(struct link *link, struct packet *packet)
{
    struct trk_header header;
    struct trk_bytes payload;
    link->heard_ns = world.now_ns;
    if (packet->size == sizeof(struct take_packet))
        follow_take(link, *(const struct take_packet *)packet->data);
    else if (trk_message_decode((struct trk_bytes){packet->data, packet->size}, &header, &payload) ==
             TRK_DECODE_OK)
        trk_outbox_confirm(link->sender->outbox, payload, world.now_ns);
    free(packet);
}

void poll_sender(struct sender *sender)
{
    uint32_t peers = 0;
    for (struct link *link = sender->links; link < sender->links + MAX_NODES; link++) {
        peers += link->is_connected;
        for (struct packet *packet; (packet = take_packet(link, &link->up));)
            read_notice(link, packet);
    }
    for (struct link *link = sender->links; sender->outbox && link < sender->links + MAX_NODES; link++)
        if (peers > 1 && link->is_connected && world.now_ns >= link->heard_ns + SILENT_AFTER_NS) {
            TELL("a silent receiver is disconnected");
            break_link(link, false);
            peers--;
        }
    if (sender->outbox)
        trk_outbox_send(sender->outbox, world.now_ns);
}

void serve_link(struct link *link, uint32_t slots, struct trk_inbox *inbox)
{
    if (!link->is_connected && world.now_ns < link->redial_ns)
        return;
    if (!link->is_connected) {
        link->is_connected = true;
        link->heard_ns = world.now_ns;
        link->receiver_id = below(UINT32_MAX);
    }
    for (uint32_t slot = 0; slot < MAX_SLOTS; slot++)
        if ((slots ^ link->wanted_slots) >> slot & 1) {
            const struct take_packet change = {{TRK_TYPE_TAKE, slot, link->receiver_id}, slots >> slot & 1};
            put_packet(&link->up, (struct trk_bytes){(const uint8_t *)&change, sizeof change}, travel_ns());
        }
    link->wanted_slots = slots;
    uint8_t room[TRK_MAX_NOTICE_BYTES];
    struct trk_writer writer = {room, sizeof room, 0};
    while (link->sender->outbox && trk_inbox_write_notice(inbox, &writer, true, world.now_ns))
        put_packet(&link->up, (struct trk_bytes){room, writer.size}, travel_ns());
}

void break_link(struct link *link, bool is_orderly)
{
    for (struct packet *packet; (packet = STAILQ_FIRST(&link->up));) {
        STAILQ_REMOVE_HEAD(&link->up, in_queue);
        if (is_orderly) {
            read_notice(link, packet);
            continue;
        }
        struct trk_section trials;
        world.lost_survivals += packet->size > sizeof(struct trk_header) &&
                                trk_find_section((struct trk_bytes){packet->data + sizeof(struct trk_header),
                                                                    packet->size - sizeof(struct trk_header)},
                                                 TRK_SECTION_TRIALS, &trials);
        free(packet);
    }
    for (struct packet *packet; (packet = STAILQ_FIRST(&link->down)); free(packet))
        STAILQ_REMOVE_HEAD(&link->down, in_queue);
    for (uint32_t slot = 0; slot < MAX_SLOTS; slot++)
        if (link->taken_slots >> slot & 1)
            follow_take(link, (struct take_packet){{TRK_TYPE_TAKE, slot, link->receiver_id}, false});
    link->is_connected = false;
    link->wanted_slots = 0;
    link->paused_until_ns = 0;
    link->redial_ns = world.now_ns + below(200) * MS;
}
