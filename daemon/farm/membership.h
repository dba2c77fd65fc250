/* A node's place in its farm. A thread of its own talks to etcd, so that a slow or absent server holds
 * nothing up: the node then keeps its slots. Any thread may call it. */
#pragma once

#include "daemon/farm/roster.h"

#define TRK_MAX_UNSAVED_SECTIONS 4096 /* while etcd is away; the oldest are then lost */

/* What the node tells the farm. */
struct trk_node_report {
    struct trk_slot_set held;
    bool is_ready; /* it joins only when this is set */
    bool is_leaving;
    uint64_t healthy_ns; /* when it last was; a node that hangs lets its lease run out */
};

/* What the farm tells the node. */
struct trk_membership_state {
    struct trk_slot_set slots; /* to hold */
    bool is_member;            /* as last heard from etcd */
    bool reaches_etcd;
    bool has_successor; /* another node could take its slots */
    uint32_t nodes;
    uint64_t failed_polls;
    char problem[256]; /* empty if there is none */
};

struct trk_membership;

/* The settings must outlive it. */
struct trk_membership *trk_membership_start(const struct trk_farm_settings *settings, uint32_t node_id,
                                            struct trk_error *error);
/* Writes what is queued, and gives up the lease. Takes NULL. */
void trk_membership_stop(struct trk_membership *membership);

void trk_membership_report(struct trk_membership *membership, const struct trk_node_report *report);
struct trk_membership_state trk_membership_state(struct trk_membership *membership);

/* The next request of `trackctl farm`, which the caller owns, or NULL. */
json_t *trk_membership_next_request(struct trk_membership *membership);
/* These take over their last argument. */
void trk_membership_answer(struct trk_membership *membership, const json_t *request, json_t *answer);
void trk_membership_save_section(struct trk_membership *membership, uint32_t run, json_t *record);
