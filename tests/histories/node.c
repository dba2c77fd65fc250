/* What the threads of a daemon do, in turns. */
#include "tests/histories/world.h"

#define POLL_NS (500 * MS)
#define WAIT_NS MS
#define LONGEST_HANDOVER_NS (8000 * MS)
#define LONGEST_DRAIN_NS (3000 * MS)

static struct link *link_of(const struct node *node, uint32_t source)
{
    return &world.sources[source].sender.links[node - world.nodes];
}

static void serve_links(struct node *node)
{
    const uint32_t slots = node->state == NODE_DRAINING ? 0
                           : world.is_confirmed         ? (uint32_t)node->stage.slots.bits[0]
                                                        : (1U << world.slot_count) - 1;
    uint32_t peers = 0;
    for (uint32_t i = 0; i < world.source_count && node->state != NODE_DYING; i++) {
        serve_link(link_of(node, i), slots, &node->inputs[i]->inbox);
        peers += link_of(node, i)->is_connected;
    }
    trk_builder_set_peers(node->stage.builder, peers, node->path.clock_ns);
}

static void tick(struct node *node, uint64_t elapsed_ns)
{
    node->path.clock_ns += elapsed_ns;
    trk_section_tracker_tick(node->stage.tracker, node->path.clock_ns);
    for (struct trk_closed closed; trk_section_tracker_take_closed(node->stage.tracker, &closed);)
        note_closed(node, &closed);
}

/* While an input waits, time passes on its node alone. */
static void keep_alive(void *context)
{
    struct node *node = context;
    serve_links(node);
    run_jobs(node, UINT64_MAX);
    tick(node, WAIT_NS);
}

static void settle(void *origins, bool confirmed)
{
    if (!confirmed)
        trk_origins_fail(origins);
    trk_origins_release(origins);
}

static void start_node(struct node *node)
{
    static const struct trk_pipeline pipeline = {.wire_id = TRK_PIPELINE_PIXEL};
    TELL("node %td starts", node - world.nodes);
    *node = (struct node){NODE_RUNNING, .lease = 1 + (int64_t)below(UINT32_MAX),
                          .poll_ns = world.now_ns + below(500) * MS};
    node->path = (struct trk_path_state){&world.settings, &pipeline, .capacity = {1, 1 << 20}};
    node->stage = (struct trk_input_stage){
        .state = &node->path,
        .tracker = trk_section_tracker_create(&world.settings, NULL),
        .builder = trk_builder_create(&world.settings, node->path.capacity.input_bytes),
        .batcher = (struct trk_batcher *)node,
    };
    STAILQ_INIT(&node->jobs);
    open_sender(&node->output, 1, settle);
    for (uint32_t i = 0; i < world.source_count; i++) {
        struct trk_input *input = node->inputs[i] = calloc(1, sizeof *input);
        input->stage = &node->stage;
        input->settings = &world.settings.inputs[i];
        input->index = i;
        input->waiter = (struct trk_waiter){keep_alive, node};
        input->socket.confirmed = world.is_confirmed;
    }
}

static void finish_events(struct node *node)
{
    trk_builder_expire(node->stage.builder, UINT64_MAX);
    while (trk_fill_with_built_event(&node->stage, &node->inputs[0]->waiter)) {
    }
    run_jobs(node, UINT64_MAX);
}

void kill_node(struct node *node, bool is_orderly)
{
    for (uint32_t i = 0; i < world.source_count; i++)
        break_link(link_of(node, i), is_orderly);
    node->state = NODE_DYING;
    node->path.phase = TRK_PHASE_ABANDONING;
    finish_events(node);
    close_sender(&node->output);
    for (uint32_t i = 0; i < world.source_count; i++) {
        EXPECT(node->inputs[i]->inbox.tickets == 0, "a ticket has leaked");
        trk_input_free(node->inputs[i]);
    }
    trk_builder_destroy(node->stage.builder);
    free(node->stage.tracker);
    node->state = NODE_ABSENT;
    node->start_ns = world.now_ns + below(4000) * MS;
}

void stop_node(struct node *node)
{
    TELL("node %td stops", node - world.nodes);
    trk_builder_start_drain(node->stage.builder);
    finish_events(node);
    if (node->state != NODE_DYING) {
        trk_section_tracker_shut(node->stage.tracker);
        tick(node, 0);
        EXPECT(trk_section_tracker_is_empty(node->stage.tracker), "a section is held after the drain");
        check_books(node);
    }
    struct trk_member *member = (struct trk_member *)trk_roster_find(&world.roster, node - world.nodes);
    if (member && member->lease == node->lease)
        *member = world.roster.members[--world.roster.member_count];
    kill_node(node, true);
}

static bool has_tickets(const struct node *node)
{
    uint64_t tickets = 0;
    for (uint32_t i = 0; i < world.source_count; i++)
        tickets += node->inputs[i]->inbox.tickets + node->inputs[i]->inbox.due;
    return tickets > 0;
}

bool is_node_idle(struct node *node)
{
    bool has_packets = false;
    for (uint32_t i = 0; i < world.source_count; i++)
        has_packets |= !STAILQ_EMPTY(&link_of(node, i)->down);
    return node->state == NODE_RUNNING && !has_packets && !has_tickets(node) &&
           trk_section_tracker_is_empty(node->stage.tracker);
}

static bool receive(struct node *node, uint32_t source)
{
    struct link *link = link_of(node, source);
    struct packet *packet = node->state == NODE_DYING ? NULL : take_packet(link, &link->down);
    if (!packet)
        return false;
    struct trk_input *input = node->inputs[source];
    note_delivery(node, (struct trk_bytes){packet->data, packet->size});
    zmq_msg_init_size(&input->message, packet->size);
    memcpy(zmq_msg_data(&input->message), packet->data, packet->size);
    input->arrival_ns = world.now_ns;
    trk_admit_message(input);
    zmq_msg_close(&input->message);
    free(packet);
    return true;
}

static void continue_leaving(struct node *node)
{
    if (node->state == NODE_LEAVING &&
        (node->stage.slots.bits[0] == 0 || world.now_ns >= node->deadline_ns + LONGEST_HANDOVER_NS)) {
        node->state = NODE_DRAINING;
        node->deadline_ns = world.now_ns;
        trk_builder_start_drain(node->stage.builder);
    } else if (node->state == NODE_DRAINING &&
               (!has_tickets(node) || world.now_ns >= node->deadline_ns + LONGEST_DRAIN_NS)) {
        stop_node(node);
    }
}

void step_node(struct node *node)
{
    if (node->state == NODE_ABSENT && world.now_ns >= node->start_ns)
        start_node(node);
    if (node->state == NODE_ABSENT || world.now_ns < node->frozen_until_ns)
        return;
    if (world.is_confirmed && world.now_ns >= node->poll_ns) {
        node->poll_ns = world.now_ns + POLL_NS;
        poll_roster(node);
    }
    for (uint32_t misses = 0; misses < 2 * world.source_count;) {
        misses += !receive(node, below(world.source_count));
        if (one_in(8))
            tick(node, 0);
    }
    trk_builder_expire(node->stage.builder, node->path.clock_ns);
    while (trk_fill_with_built_event(&node->stage, &node->inputs[0]->waiter)) {
    }
    run_jobs(node, world.now_ns);
    poll_sender(&node->output);
    serve_links(node);
    tick(node, STEP_NS);
    if (node->state == NODE_DYING)
        kill_node(node, true);
    else
        continue_leaving(node);
}
