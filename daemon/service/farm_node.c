#include <stdlib.h>

#include "daemon/accounting/sources.h"
#include "daemon/base/log.h"
#include "daemon/service/farm_state.h"
#include "reco/base/clock.h"

#define LONGEST_CONNECTING_NS TRK_NS_PER_S /* a source may be down, so the node then joins without it */

struct trk_farm_node *trk_farm_node_start(const struct trk_daemon_settings *settings,
                                          struct trk_data_path *path, trk_stats_reader *read_stats,
                                          void *context, struct trk_error *error)
{
    struct trk_farm_node *node = trk_allocate(sizeof *node, "the farm", error);
    if (node)
        node->membership = trk_membership_start(&settings->farm, settings->node_id, error);
    if (!node || !node->membership) {
        free(node);
        return NULL;
    }
    node->settings = settings;
    node->path = path;
    node->read_stats = read_stats;
    node->context = context;
    node->started_ns = trk_monotonic_ns();
    node->drains = json_array();
    node->closed_sections = json_array();
    trk_data_path_watch(path, trk_farm_node_note_closed, node);
    if (settings->delivery != TRK_DELIVERY_CONFIRMED)
        trk_log(LOG_WARNING, "farm: without 'delivery: confirmed', a node that dies loses events, and a slot "
                             "that moves repeats some");
    return node;
}

/* The old holder lets go when the new one says that it holds the slot, so that must be true by then. */
static void follow_slots(struct trk_farm_node *node, const struct trk_membership_state *state)
{
    if (!trk_slot_sets_equal(&node->slots, &state->slots)) {
        node->slots = state->slots;
        trk_data_path_hold_slots(node->path, &node->slots);
        trk_log(LOG_NOTICE, "farm: holding %u of %u slots, among %u nodes", trk_slot_set_count(&node->slots),
                node->settings->farm.slots, state->nodes);
    } else if (trk_data_path_holds_slots(node->path)) {
        node->report.held = node->slots;
    }
}

static void count_events(struct trk_farm_node *node)
{
    if (trk_age_ns(node->started_ns) < node->counts[1].uptime_ns + TRK_NS_PER_S)
        return;
    node->read_stats(node->context, &node->stats);
    node->counts[0] = node->counts[1];
    node->counts[1] = (struct trk_event_count){trk_age_ns(node->started_ns),
                                               node->stats.totals.books.passed[TRK_LEVEL_EVENTS]};
}

bool trk_farm_node_tick(struct trk_farm_node *node, bool is_healthy)
{
    const struct trk_membership_state state = trk_membership_state(node->membership);
    const uint64_t now_ns = trk_monotonic_ns();
    follow_slots(node, &state);
    if (node->report.is_leaving && (trk_slot_set_count(&node->report.held) == 0 || !state.has_successor ||
                                    !state.reaches_etcd || now_ns >= node->handover_deadline_ns))
        trk_data_path_drain(node->path);
    node->report.is_ready |=
        trk_data_path_is_connected(node->path) || now_ns >= node->started_ns + LONGEST_CONNECTING_NS;
    node->report.healthy_ns = is_healthy ? now_ns : node->report.healthy_ns;
    trk_membership_report(node->membership, &node->report);
    count_events(node);
    trk_farm_node_save_sections(node, false);
    bool must_drain = false;
    for (json_t *request; (request = trk_membership_next_request(node->membership));)
        must_drain |= trk_farm_node_serve(node, request);
    return must_drain;
}

void trk_farm_node_read_stats(struct trk_farm_node *node, struct trk_daemon_stats *stats)
{
    const struct trk_membership_state state = trk_membership_state(node->membership);
    stats->reloads += node->reloads;
    stats->farm = (struct trk_farm_stats){
        .is_configured = true,
        .is_member = state.is_member,
        .reaches_etcd = state.reaches_etcd,
        .nodes = state.nodes,
        .held_slots = trk_slot_set_count(&state.slots),
        .slots = node->settings->farm.slots,
        .failed_polls = state.failed_polls,
    };
}

void trk_farm_node_leave(struct trk_farm_node *node)
{

    node->report.is_leaving = true;
    node->handover_deadline_ns = trk_monotonic_ns() + TRK_LONGEST_HANDOVER_S * TRK_NS_PER_S;
}

void trk_farm_node_finish(struct trk_farm_node *node, bool is_lossless, const char *last_words)
{
    trk_farm_node_save_sections(node, true);
    node->last_answer = json_pack("{sb ss}", "ok", is_lossless, "text", last_words);
}

void trk_farm_node_stop(struct trk_farm_node *node)
{
    for (size_t i = 0; i < json_array_size(node->drains); i++)
        trk_membership_answer(node->membership, json_array_get(node->drains, i),
                              json_deep_copy(node->last_answer));
    trk_membership_stop(node->membership);
    json_decref(node->waiting_read);
    json_decref(node->current_read);
    json_decref(node->drains);
    json_decref(node->last_answer);
    json_decref(node->closed_sections);
    free(node);
}
