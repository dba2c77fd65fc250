/* The reader, and what must be true of any history. */
#include "daemon/accounting/books_text.h"
#include "tests/histories/world.h"

static struct event_model *event_of(uint32_t run, uint64_t number)
{
    EXPECT(run - world.first_run < world.run_count && number <= (uint64_t)MAX_EVENTS * MAX_SOURCES,
           "no source has sent run %u event %" PRIu64, run, number);
    return &world.events[run - world.first_run][number];
}

void note_delivery(struct node *node, struct trk_bytes message)
{
    struct trk_header header;
    struct trk_bytes payload;
    struct trk_event event;
    struct trk_boundary_record boundary = {0};
    EXPECT(trk_message_decode(message, &header, &payload) == TRK_DECODE_OK, "a message is malformed");
    const uint32_t run = header.run - world.first_run;
    if (header.type == TRK_TYPE_BOUNDARY && trk_read_boundary(payload, &boundary)) {
        TELL("node %td: boundary %u of source %u, slot %u, run %u, section %u", node - world.nodes,
             boundary.kind, header.source_id, header.slot, header.run, header.lumi_section);
        if (run < world.run_count)
            world.has_reopened_run[run] |= world.has_closed_run[run];
        return;
    }
    node->messages++;
    while (header.pipeline == TRK_PIPELINE_PIXEL && trk_next_event(&payload, &event) == TRK_DECODE_OK) {
        TELL("node %td: run %u section %u event %" PRIu64 " of source %u", node - world.nodes, header.run,
             header.lumi_section, event.record.number, header.source_id);
        node->fragments++;
        if (header.source_id != UNKNOWN_SOURCE)
            event_of(header.run, event.record.number)->fragments_delivered++;
    }
}

void note_result(uint32_t run, uint64_t number, uint32_t flags, uint16_t status)
{
    TELL("result of run %u event %" PRIu64 ", flags %u, status %u", run, number, flags, status);
    struct event_model *event = event_of(run, number);
    event->results++;
    event->incomplete_results += flags == TRK_EVENT_INCOMPLETE;
    event->set_aside_results += status == TRK_STATUS_SET_ASIDE;
}

static void read_result(struct trk_inbox *inbox, struct trk_bytes message)
{
    struct trk_header header;
    struct trk_bytes payload;
    struct trk_delivery_record delivery;
    struct trk_section section;
    struct trk_result_record result;
    struct trk_event event;
    EXPECT(trk_message_decode(message, &header, &payload) == TRK_DECODE_OK &&
               trk_read_delivery(payload, &delivery) && trk_next_event(&payload, &event) == TRK_DECODE_OK &&
               trk_find_section(event.body, TRK_SECTION_RESULT, &section) &&
               trk_section_read(&section, 0, &result, sizeof result),
           "a result is malformed");
    const struct trk_repeat_key key = {header.type, header.run, event.record.number};
    if (!trk_repeats_has(readers_memory, key))
        note_result(header.run, event.record.number, event.record.flags, result.status);
    trk_repeats_add(readers_memory, key);
    trk_inbox_confirm(inbox, delivery.id);
}

void step_reader(void)
{
    for (uint32_t i = 0; world.is_confirmed && world.now_ns >= world.reader_start_ns && i < world.node_count;
         i++) {
        struct link *link = &world.nodes[i].output.links[0];
        if (world.nodes[i].state == NODE_ABSENT)
            continue;
        for (struct packet *packet; (packet = take_packet(link, &link->down)); free(packet))
            read_result(&world.reader_inboxes[i], (struct trk_bytes){packet->data, packet->size});
        serve_link(link, 1, &world.reader_inboxes[i]);
    }
}

void note_closed(struct node *node, const struct trk_closed *closed)
{
    if (closed->is_run) {
        TELL("node %td closes run %u%s", node - world.nodes, closed->run,
             closed->aborted ? " as aborted" : "");
        node->aborted_runs += closed->aborted;
        if (closed->run - world.first_run < world.run_count)
            world.has_closed_run[closed->run - world.first_run] = true;
        return;
    }
    if (TELL("node %td closes", node - world.nodes)) {
        trk_print_summary(stdout, closed->run, closed->lumi_section, &closed->summary);
        putchar('\n');
    }
    EXPECT(trk_full_books_balance(&closed->summary.books), "a summary does not balance");
    trk_full_summary_add(&node->totals, &closed->summary);
    node->sections_by_deadline += closed->summary.record.closed_by != TRK_CLOSED_BY_COUNT;
}

void check_books(const struct node *node)
{
    const struct trk_full_books *books = &node->totals.books;
    EXPECT(books->in[TRK_LEVEL_MESSAGES] == node->messages &&
               books->in[TRK_LEVEL_FRAGMENTS] == node->fragments,
           "the summaries do not have all that was received");
    EXPECT(books->passed[TRK_LEVEL_EVENTS] == node->results, "the summaries miscount the results");
    if (world.is_confirmed)
        return;
    EXPECT(books->passed[TRK_LEVEL_FRAGMENTS] == node->fragments_in_results,
           "a fragment is in no result, and not dropped");
    EXPECT(books->dropped[TRK_LEVEL_EVENTS] == 0, "an event was dropped");
    if (!(world.hazards & ~(LOSSES | REPEATS)))
        EXPECT(node->totals.record.upstream_lost == world.lost_messages,
               "%" PRIu64 " messages were lost, but %" PRIu64 " counted", world.lost_messages,
               node->totals.record.upstream_lost);
    if (world.hazards == 0)
        EXPECT(node->sections_by_deadline == 0 && node->aborted_runs == 0 &&
                   node->totals.record.announced_fragments == node->fragments,
               "a clean run has not closed by count");
}

/* Only a long delay, or an end that its own source forges, may take data past the end of its run. */
static void check_unconfirmed(const struct event_model *event, uint32_t run, uint32_t number)
{
    const bool sees_repeats = world.settings.building.source_count > 0 || world.part_count > 1;
    const bool may_be_stale = ((world.hazards & LONG_DELAYS) || world.has_forged_end) &&
                              world.nodes[0].totals.books.dropped_for[TRK_DROP_STALE] > 0;
    EXPECT(event->results > 0 || event->fragments_delivered == 0 || may_be_stale,
           "run %u event %u has no result", run, number);
    EXPECT(
        event->results <=
            (sees_repeats && !world.has_reopened_run[run - world.first_run] ? 1 : event->fragments_delivered),
        "run %u event %u has %u results", run, number, event->results);
    EXPECT(event->incomplete_results < event->results || event->results == 0 ||
               (world.hazards & (LOSSES | LONG_DELAYS)),
           "run %u event %u is incomplete", run, number);
}

/* Only a message that vanishes from a live connection comes again too late for its event. */
static void check_confirmed(const struct event_model *event, uint32_t run, uint32_t number)
{
    EXPECT(event->results == 1, "run %u event %u has %u results", run, number, event->results);
    EXPECT(event->incomplete_results == 0 || (world.hazards & LOSSES) || event->set_aside_results,
           "run %u event %u is incomplete", run, number);
    EXPECT(event->set_aside_results == (number == world.deadly_event) || world.lost_survivals >= 2,
           "run %u event %u is wrongly set aside", run, number);
}

void check_events(void)
{
    const uint32_t count =
        world.event_count * (world.settings.building.source_count > 0 ? 1 : world.source_count);
    for (uint32_t run = world.first_run; run < world.first_run + world.run_count; run++)
        for (uint32_t number = 1; number <= count; number++)
            (world.is_confirmed ? check_confirmed : check_unconfirmed)(event_of(run, number), run, number);
}
