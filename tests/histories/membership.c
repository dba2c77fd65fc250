/* The roster in place of etcd. Each node sees it only when it polls. */
#include "tests/histories/world.h"

void expire_leases(void)
{
    struct trk_roster *roster = &world.roster;
    for (uint32_t i = roster->member_count; i-- > 0;)
        if ((int64_t)world.now_ns >= roster->members[i].modified + LEASE_S * (int64_t)TRK_NS_PER_S)
            roster->members[i] = roster->members[--roster->member_count];
}

void poll_roster(struct node *node)
{
    struct trk_roster *roster = &world.roster;
    const uint32_t node_id = (uint32_t)(node - world.nodes);
    struct trk_member *member = (struct trk_member *)trk_roster_find(roster, node_id);
    if (!member) {
        member = &roster->members[roster->member_count++];
        *member = (struct trk_member){node_id, world.slot_count, .lease = node->lease};
    }
    if (member->lease == node->lease) {
        member->held = node->stage.slots;
        member->is_leaving = node->state != NODE_RUNNING;
        member->modified = (int64_t)world.now_ns; /* here, when the lease was renewed */
        trk_roster_share_slots(roster);
    }
    const struct trk_slot_set slots = trk_roster_slots_to_hold(roster, node->lease, &node->stage.slots);
    if (!trk_slot_sets_equal(&slots, &node->stage.slots) && node->state != NODE_DRAINING) {
        TELL("node %u holds the slots 0x%" PRIx64, node_id, slots.bits[0]);
        trk_input_stage_hold_slots(&node->stage, &slots);
    }
}
