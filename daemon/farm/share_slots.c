#include "daemon/farm/roster.h"

const struct trk_member *trk_roster_find(const struct trk_roster *roster, int64_t node_id)
{
    for (uint32_t i = 0; i < roster->member_count; i++)
        if (roster->members[i].node_id == node_id)
            return &roster->members[i];
    return NULL;
}

uint32_t trk_roster_agreed_slots(const struct trk_roster *roster)
{
    const struct trk_member *oldest = NULL;
    for (const struct trk_member *member = roster->members; member < roster->members + roster->member_count;
         member++) {
        if (member->slot_count == roster->slot_count)
            return roster->slot_count;
        oldest = !oldest || member->created < oldest->created ? member : oldest;
    }
    return oldest ? oldest->slot_count : roster->slot_count;
}

bool trk_roster_is_active(const struct trk_roster *roster, const struct trk_member *member)
{
    return member && !member->is_leaving && member->slot_count == trk_roster_agreed_slots(roster);
}

struct share {
    uint32_t node_id, slots;
};

/* With a sign of 1 the largest share, with -1 the smallest. */
static struct share *extreme_share(struct share *shares, uint32_t count, int sign)
{
    struct share *found = shares;
    for (struct share *share = shares; share < shares + count; share++)
        found = sign * ((int)share->slots - (int)found->slots) > 0 ? share : found;
    return found;
}

static void count_owned(struct trk_roster *roster, struct share *shares, uint32_t count)
{
    for (uint32_t slot = 0; slot < roster->slot_count; slot++) {
        struct share *share = shares;
        while (share < shares + count && share->node_id != roster->owners[slot])
            share++;
        if (share < shares + count)
            share->slots++;
        else
            roster->owners[slot] = TRK_NO_OWNER;
    }
}

/* Gives the last slot of that owner to the share. False if there is none. */
static bool move_slot(struct trk_roster *roster, int64_t owner, struct share *to)
{
    for (uint32_t slot = roster->slot_count; slot-- > 0;)
        if (roster->owners[slot] == owner) {
            roster->owners[slot] = to->node_id;
            to->slots++;
            return true;
        }
    return false;
}

bool trk_roster_share_slots(struct trk_roster *roster)
{
    struct share shares[TRK_MAX_FARM_NODES];
    uint32_t count = 0;
    for (uint32_t i = 0; i < roster->member_count; i++)
        if (trk_roster_is_active(roster, &roster->members[i]))
            shares[count++] = (struct share){roster->members[i].node_id, 0};
    if (count == 0)
        return false;
    const uint32_t slot_count = trk_roster_agreed_slots(roster);
    bool has_changed = slot_count != roster->slot_count;
    for (uint32_t slot = roster->slot_count; slot < slot_count; slot++)
        roster->owners[slot] = TRK_NO_OWNER;
    roster->slot_count = slot_count;
    count_owned(roster, shares, count);
    for (;; has_changed = true) {
        struct share *smallest = extreme_share(shares, count, -1);
        struct share *largest = extreme_share(shares, count, 1);
        if (move_slot(roster, TRK_NO_OWNER, smallest))
            continue;
        if (largest->slots <= smallest->slots + 1)
            return has_changed;
        largest->slots -= move_slot(roster, largest->node_id, smallest);
    }
}

struct trk_slot_set trk_roster_slots_to_hold(const struct trk_roster *roster, int64_t lease,
                                             const struct trk_slot_set *held)
{
    struct trk_slot_set slots = *held;
    for (uint32_t slot = 0; slot < roster->slot_count; slot++) {
        const struct trk_member *owner = trk_roster_find(roster, roster->owners[slot]);
        if (owner && owner->lease == lease && owner->slot_count == roster->slot_count)
            trk_slot_set_put(&slots, slot, true);
        else if (owner && trk_slot_set_has(&owner->held, slot))
            trk_slot_set_put(&slots, slot, false);
    }
    return slots;
}
