/* Draws a farm and its faults from a seed, and plays them until everything has closed by itself. */
#include "tests/histories/world.h"

#define LONGEST_HISTORY_NS (1000 * TRK_NS_PER_S)

struct world world;

uint32_t below(uint32_t limit)
{
    return trk_random_below(&world.random, limit);
}

bool one_in(uint32_t count)
{
    return below(count) == 0;
}

static void draw_world(uint64_t seed)
{
    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.random = trk_random_start(seed, 0);
    world.is_confirmed = one_in(2);
    for (uint32_t hazard = LOSSES; hazard <= (world.is_confirmed ? REORDERING : SOURCE_RESTARTS); hazard *= 2)
        world.hazards |= one_in(3) ? hazard : 0;
    world.source_count = 1 + below(MAX_SOURCES);
    world.node_count = world.is_confirmed ? 1 + below(MAX_NODES) : 1;
    world.slot_count = 1 + below(MAX_SLOTS);
    world.run_count = 1 + below(MAX_RUNS);
    world.first_run =
        10 + (uint32_t)(seed % 1000000) * MAX_RUNS; /* as the reader's memory outlives the history */
    world.event_count = 10 + below(MAX_EVENTS - 10);
    world.section_events = 1 + below(20);
    world.part_count = 1 + one_in(3);
    world.deadly_event = world.is_confirmed && one_in(8) ? 1 + below(world.event_count) : 0;
    struct trk_daemon_settings *settings = &world.settings;
    settings->input_count = world.source_count;
    settings->building =
        (struct trk_building_settings){{0, 1, 2}, one_in(3) ? 0 : world.source_count, .timeout_ms = 2000};
    settings->runs = (struct trk_run_settings){.section_timeout_ms = 5000, .run_timeout_ms = 20000};
    settings->farm.slots = world.is_confirmed ? world.slot_count : 0;
    settings->farm.lease_s = LEASE_S;
    TELL("%s, hazards 0x%x, %u sources (%u built), %u nodes, %u slots, %u runs of %u events, %u parts",
         world.is_confirmed ? "confirmed" : "unconfirmed", world.hazards, world.source_count,
         settings->building.source_count, world.node_count, world.slot_count, world.run_count,
         world.event_count, world.part_count);
}

static void disturb_sources(void)
{
    struct source *source = &world.sources[below(world.source_count)];
    if ((world.hazards & STRAYS) && one_in(40))
        send_stray(source);
    if ((world.hazards & LONG_DELAYS) && one_in(150))
        source->sender.links[0].paused_until_ns = world.now_ns + below(9000) * MS;
    if ((world.hazards & SOURCE_RESTARTS) && one_in(150)) {
        TELL("source %u restarts", source->header.source_id);
        restart_source(source);
    }
}

static void restart_reader(void)
{
    world.reader_start_ns = world.now_ns + below(4000) * MS;
    for (uint32_t i = 0; i < world.node_count; i++) {
        if (world.nodes[i].state != NODE_ABSENT)
            break_link(&world.nodes[i].output.links[0], false);
        trk_inbox_free(&world.reader_inboxes[i]);
        memset(&world.reader_inboxes[i], 0, sizeof world.reader_inboxes[i]);
    }
}

static void disturb_farm(void)
{
    enum {
        KILL,
        FREEZE,
        DRAIN,
        BREAK,
        PAUSE,
        READER,
        FAULT_COUNT
    };
    static const char *const names[FAULT_COUNT] = {"is killed",    "freezes",         "drains",
                                                   "loses a link", "has a slow link", "loses its reader"};
    const uint32_t index = below(world.node_count);
    const uint32_t fault = below(FAULT_COUNT);
    struct node *node = &world.nodes[index];
    struct link *link = &world.sources[below(world.source_count)].sender.links[index];
    if (node->state != NODE_RUNNING)
        return;
    TELL("node %u %s", index, names[fault]);
    if (fault == KILL)
        kill_node(node, one_in(2));
    if (fault == FREEZE)
        node->frozen_until_ns = world.now_ns + below(9000) * MS;
    if (fault == DRAIN) {
        node->state = NODE_LEAVING;
        node->deadline_ns = world.now_ns;
    }
    if (fault == BREAK)
        break_link(link, false);
    if (fault == PAUSE)
        link->paused_until_ns = world.now_ns + below(6000) * MS;
    if (fault == READER)
        restart_reader();
}

static bool has_ended(void)
{
    bool has = true;
    for (uint32_t i = 0; i < world.source_count; i++)
        has &= is_source_done(&world.sources[i]);
    for (uint32_t i = 0; has && i < world.node_count; i++)
        has &= is_node_idle(&world.nodes[i]);
    return has;
}

void run_history(uint64_t seed)
{
    draw_world(seed);
    for (uint32_t i = 0; i < world.source_count; i++)
        start_source(i);
    for (uint32_t faults_left = below(6); !has_ended(); world.now_ns += STEP_NS) {
        EXPECT(world.now_ns < LONGEST_HISTORY_NS, "something stays open or unconfirmed");
        const bool has_data = world.sources[0].runs_done < world.run_count && world.now_ns > TRK_NS_PER_S;
        if (has_data && !world.is_confirmed)
            disturb_sources();
        if (has_data && world.is_confirmed && faults_left > 0 && one_in(70)) {
            faults_left--;
            disturb_farm();
        }
        expire_leases();
        for (uint32_t i = 0; i < world.source_count; i++)
            step_source(&world.sources[i]);
        for (uint32_t i = 0; i < world.node_count; i++)
            step_node(&world.nodes[i]);
        step_reader();
    }
    for (uint32_t i = 0; i < world.node_count; i++)
        stop_node(&world.nodes[i]);
    check_events();
    restart_reader();
    for (uint32_t i = 0; i < world.source_count; i++)
        close_sender(&world.sources[i].sender);
}
