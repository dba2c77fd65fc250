/* A source that plays run after run, by the rules of docs/protocol.md. */
#include "tests/histories/world.h"

#define EVENT_EVERY_NS (100 * MS)

void start_source(uint32_t index)
{
    struct source *source = &world.sources[index];
    open_sender(&source->sender, world.slot_count, NULL);
    source->header =
        (struct trk_header){.pipeline = TRK_PIPELINE_PIXEL, .source_id = index, .incarnation = below(2)};
    source->budget = 4 + below(60);
    source->due_ns = (1000 + below(200)) * MS;
}

static void send_boundary(struct source *source, struct trk_header header,
                          struct trk_boundary_record boundary)
{
    uint8_t room[64];
    struct trk_writer writer = {room, sizeof room, 0};
    trk_write_boundary(&writer, &boundary);
    header.type = TRK_TYPE_BOUNDARY;
    send_message(&source->sender, header, (struct trk_bytes){room, writer.size}, NULL);
}

static void send_boundaries(struct source *source, enum trk_boundary_kind kind)
{
    for (uint32_t slot = 0; slot < world.slot_count; slot++) {
        source->header.slot = slot;
        source->header.sequence = source->sequences[slot];
        send_boundary(source, source->header,
                      (struct trk_boundary_record){kind, .events = source->events[slot],
                                                   .fragments = source->fragments[slot],
                                                   .next_sequence = source->sequences[slot]});
        source->events[slot] = source->fragments[slot] = 0;
    }
}

static void send_fragment(struct source *source, struct trk_header header, uint32_t number, uint32_t part)
{
    const struct tag tag = {
        {0x1FF, sizeof tag - sizeof tag.section, 1}, header.run, number, header.source_id, part};
    uint8_t room[128];
    struct trk_writer writer = {room, sizeof room, 0};
    trk_write_event(&writer,
                    &(struct trk_event_record){number, 0, (uint16_t)part, (uint16_t)world.part_count, 0},
                    (struct trk_bytes){(const uint8_t *)&tag, sizeof tag});
    header.type = TRK_TYPE_RAW;
    send_message(&source->sender, header, (struct trk_bytes){room, writer.size}, NULL);
}

/* Without event building, each source has event numbers of its own. */
static void send_event(struct source *source)
{
    const uint32_t number =
        ++source->next_event +
        (world.settings.building.source_count > 0 ? 0 : source->header.source_id * world.event_count);
    const uint32_t slot = source->header.slot = number % world.slot_count;
    source->events[slot]++;
    for (uint32_t part = 0; part < world.part_count; part++) {
        source->header.sequence = source->sequences[slot]++;
        source->fragments[slot]++;
        send_fragment(source, source->header, number, part);
    }
}

static uint64_t unconfirmed(const struct source *source)
{
    return source->sender.outbox ? trk_outbox_state(source->sender.outbox)->data_messages : 0;
}

void step_source(struct source *source)
{
    poll_sender(&source->sender);
    if (world.now_ns < source->due_ns || source->runs_done == world.run_count ||
        unconfirmed(source) >= source->budget)
        return;
    source->due_ns += EVENT_EVERY_NS;
    if (source->header.run == 0) {
        source->header.run = world.first_run + source->runs_done;
        source->header.lumi_section = 1;
        source->next_event = 0;
        send_boundaries(source, TRK_BOUNDARY_RUN_BEGIN);
    } else if (source->next_event < world.event_count) {
        send_event(source);
        if (source->next_event % world.section_events == 0 && source->next_event < world.event_count) {
            send_boundaries(source, TRK_BOUNDARY_SECTION_END);
            source->header.lumi_section++;
        }
    } else if (unconfirmed(source) == 0) {
        send_boundaries(source, TRK_BOUNDARY_RUN_END);
        source->header.run = source->header.lumi_section = 0;
        if (++source->runs_done == world.run_count)
            send_boundaries(source, TRK_BOUNDARY_STREAM_END);
    }
}

/* It goes on where it was, with new counts. */
void restart_source(struct source *source)
{
    source->header.incarnation = 2 + below(UINT32_MAX);
    memset(source->sequences, 0, sizeof source->sequences);
    memset(source->events, 0, sizeof source->events);
    memset(source->fragments, 0, sizeof source->fragments);
    if (source->header.run != 0 && one_in(2))
        send_boundaries(source, TRK_BOUNDARY_RUN_BEGIN);
}

bool is_source_done(const struct source *source)
{
    return source->runs_done == world.run_count &&
           (!source->sender.outbox || trk_outbox_state(source->sender.outbox)->messages == 0);
}

/* A boundary of any kind, run and section; or data that must be rejected. */
void send_stray(struct source *source)
{
    struct trk_header header = source->header;
    header.slot = below(world.slot_count);
    header.sequence = 0;
    header.source_id = one_in(3) ? UNKNOWN_SOURCE : header.source_id;
    header.run = one_in(2) ? header.run : world.first_run - 2 + below(5) + (one_in(4) ? 1000 : 0);
    header.lumi_section = one_in(2) ? header.lumi_section : one_in(3) ? UINT32_MAX - below(2) : below(8);
    const uint16_t kind = (uint16_t)below(7);
    TELL("stray of kind %u from source %u, run %u, section %u", kind, header.source_id, header.run,
         header.lumi_section);
    world.has_forged_end |= kind == TRK_BOUNDARY_RUN_END && header.source_id != UNKNOWN_SOURCE &&
                            header.run == source->header.run &&
                            header.lumi_section == source->header.lumi_section;
    if (kind > 0) {
        send_boundary(source, header,
                      (struct trk_boundary_record){kind, .fragments = below(20),
                                                   .next_sequence = source->sequences[header.slot]});
        return;
    }
    if (header.source_id != UNKNOWN_SOURCE || world.settings.building.source_count == 0)
        header.pipeline = TRK_PIPELINE_TPC;
    send_fragment(source, header, 1, 0);
}
