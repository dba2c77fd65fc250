/* What etcd holds of a farm, under /trackd/NAME/. Only the last two grow with time, and they expire.
 *
 *   live/nodes/ID             a node's slots, under its lease
 *   live/slots                each slot's owner. Any node corrects it, by compare-and-swap.
 *   live/requests/LEASE       a request of `trackctl farm`, under that lease
 *   answers/LEASE/ID          a node's answer, under the same lease
 *   runs/RUN/TIME-ID          a node's records of closed sections */
#pragma once

#include "daemon/base/slot_set.h"
#include "daemon/farm/etcd.h"

#define TRK_MAX_FARM_NODES 1024
#define TRK_NO_OWNER (-1)

#define TRK_LIVE_KEYS "live/"
#define TRK_REQUEST_KEY TRK_LIVE_KEYS "requests/%" PRId64
#define TRK_ANSWER_KEYS "answers/%" PRId64 "/"
#define TRK_ALL_RUN_KEYS "runs/"
#define TRK_RUN_KEYS TRK_ALL_RUN_KEYS "%010u/"

struct trk_member {
    uint32_t node_id;
    uint32_t slot_count; /* of the farm, by this node's configuration */
    bool is_leaving;
    struct trk_slot_set held; /* that its inputs subscribe to */
    int64_t lease, created, modified;
};

/* Too large for the stack. Start from {0}. */
struct trk_roster {
    struct trk_etcd_version version;
    uint32_t member_count;
    struct trk_member members[TRK_MAX_FARM_NODES]; /* by node_id */
    uint32_t slot_count;
    int64_t owners[TRK_MAX_FARM_SLOTS];
    int64_t owners_modified;
    json_t *requests; /* an array; each has gained "lease" and "revision" */
};

bool trk_roster_read(struct trk_roster *roster, struct trk_etcd *etcd, struct trk_error *error);
/* These write nothing if another node has written the key since it was read. */
bool trk_roster_write_member(const struct trk_member *member, struct trk_etcd *etcd, struct trk_error *error);
bool trk_roster_write_owners(const struct trk_roster *roster, struct trk_etcd *etcd, struct trk_error *error);

json_t *trk_slots_json(const struct trk_slot_set *slots);

/* The rest is in share_slots.c, and needs no etcd. */

/* NULL if there is none. */
const struct trk_member *trk_roster_find(const struct trk_roster *roster, int64_t node_id);
/* The number of slots stays while any member agrees with it. Otherwise the oldest member decides. */
uint32_t trk_roster_agreed_slots(const struct trk_roster *roster);
/* Whether it may own slots. */
bool trk_roster_is_active(const struct trk_roster *roster, const struct trk_member *member);
/* Shares the slots evenly among the active members, and moves as few as it can. True if any has moved. */
bool trk_roster_share_slots(struct trk_roster *roster);
/* The slots that the node with this lease owns, and those of `held` that their owners do not hold yet. */
struct trk_slot_set trk_roster_slots_to_hold(const struct trk_roster *roster, int64_t lease,
                                             const struct trk_slot_set *held);
