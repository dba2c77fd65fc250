#include <criterion/criterion.h>

#include "daemon/farm/roster.h"

static struct trk_roster roster;

TestSuite(share_slots, .timeout = 120);

static void join(uint32_t node_id, uint32_t slot_count)
{
    roster.members[roster.member_count++] =
        (struct trk_member){node_id, slot_count, .lease = node_id + 100, .created = node_id};
}

static uint32_t owned_by(int64_t node_id)
{
    uint32_t count = 0;
    for (uint32_t slot = 0; slot < roster.slot_count; slot++)
        count += roster.owners[slot] == node_id;
    return count;
}

/* Checks that the shares are even, and returns how many slots have moved. */
static uint32_t share(void)
{
    static struct trk_roster before;
    before = roster;
    trk_roster_share_slots(&roster);
    cr_assert(!trk_roster_share_slots(&roster), "nodes would correct each other for ever");
    uint32_t owned = 0;
    for (uint32_t i = 0; i < roster.member_count; i++) {
        owned += owned_by(roster.members[i].node_id);
        cr_assert(owned_by(roster.members[i].node_id) - roster.slot_count / roster.member_count <= 1);
    }
    cr_assert_eq(owned, roster.slot_count);
    uint32_t moved = 0;
    for (uint32_t slot = 0; slot < before.slot_count; slot++)
        moved += before.owners[slot] != roster.owners[slot];
    return moved;
}

Test(share_slots, only_the_slots_of_the_node_that_comes_or_goes_move)
{
    join(0, 50);
    share();
    for (uint32_t node_id = 1; node_id < 60; node_id++) {
        join(node_id, 50);
        cr_assert_eq(share(), 50 / roster.member_count);
    }
    while (roster.member_count > 1) {
        const uint32_t index = 7 % roster.member_count;
        const uint32_t owned = owned_by(roster.members[index].node_id);
        roster.members[index] = roster.members[--roster.member_count];
        cr_assert_eq(share(), owned);
    }
}

Test(share_slots, the_largest_farm)
{
    for (uint32_t node_id = 0; node_id < TRK_MAX_FARM_NODES; node_id++)
        join(node_id, TRK_MAX_FARM_SLOTS);
    share();
    cr_assert_eq(owned_by(TRK_MAX_FARM_NODES - 1), 1);
}

Test(share_slots, a_slot_is_let_go_only_when_its_owner_holds_it)
{
    join(1, 1);
    share();
    struct trk_slot_set held = trk_roster_slots_to_hold(&roster, 101, &(struct trk_slot_set){0});
    roster.members[0].is_leaving = true;
    cr_assert(!trk_roster_share_slots(&roster), "nobody can take it");
    join(2, 1);
    cr_assert(trk_roster_share_slots(&roster) && roster.owners[0] == 2);
    held = trk_roster_slots_to_hold(&roster, 101, &held);
    cr_assert_eq(trk_slot_set_count(&held), 1);
    roster.members[1].held = trk_roster_slots_to_hold(&roster, 102, &roster.members[1].held);
    held = trk_roster_slots_to_hold(&roster, 101, &held);
    cr_assert_eq(trk_slot_set_count(&held), 0);
}

Test(share_slots, the_number_of_slots_changes_only_when_all_who_agree_with_it_have_left)
{
    join(5, 4);
    share();
    join(1, 6);
    cr_assert(!trk_roster_share_slots(&roster));
    roster.members[0] = roster.members[--roster.member_count];
    share();
    cr_assert_eq(owned_by(1), 6);
}
