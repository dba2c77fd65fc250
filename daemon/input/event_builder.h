/* Joins the fragments of an event, from several sources or in several parts. The caller supplies the time.
 * Any thread may call it.
 *
 * Fragments stay in their ZeroMQ messages. Finished events wait in one queue, and any idle input thread
 * copies them into a batch. If the thread that received the last fragment did that, the slowest input would
 * do all the copying. */
#pragma once

#include <sys/queue.h>
#include <zmq.h>

#include "daemon/accounting/section_counters.h"
#include "daemon/base/slot_set.h"
#include "daemon/base/stats.h"
#include "daemon/delivery/inbox.h"
#include "daemon/input/late_fragments.h"

#define TRK_MAX_FRAGMENTS_PER_SOURCE 4096
/* With confirmed delivery, an event outwaits the timeout for a connected source that is only behind: until
 * that has been silent for some seconds plus some of a farm's leases. One event may kill several nodes in
 * turn. */
#define TRK_STALLED_SOURCE_S 10
#define TRK_STALLED_LEASES (TRK_DEATHS_BEFORE_TRIAL + 2)
#define TRK_LONGEST_BUILDING_S 60

struct trk_fragment {
    struct trk_fragment *next; /* by source, then part */
    struct trk_bytes body;
    zmq_msg_t *message;              /* holds the body */
    const struct trk_region *region; /* the shared memory that it lies in, or NULL */
    struct trk_origin origin;
    /* The builder's own. */
    zmq_msg_t message_copy;
    struct trk_message_ref *message_ref;
    uint32_t source; /* the index in building.sources; without those, 0 */
    uint32_t quota;
    uint16_t part;
    uint16_t part_count;
};

struct trk_built_event {
    struct trk_event_metadata metadata;
    struct trk_fragment *fragments;
    bool has_source_behind; /* when its timeout last ran out */
    bool
        is_returned; /* it is incomplete, and another node will get all of it: drop it, and confirm nothing */
    /* The builder's own. */
    uint32_t slot;
    struct trk_event_key key;
    uint64_t began_ns;
    uint64_t since_ns; /* when its timeout last began */
    uint32_t whole_sources;
    LIST_ENTRY(trk_built_event) in_bucket;
    TAILQ_ENTRY(trk_built_event) in_queue;
};

struct trk_incoming_fragment {
    uint32_t input;
    const struct trk_header *header;
    const struct trk_event *event;
    zmq_msg_t *message;                    /* holds the event's body; the builder shares it */
    struct trk_section_counters *counters; /* held by the caller */
    uint64_t arrival_ns;
    const struct trk_region *region;
    struct trk_origin origin;          /* its ticket is held by the caller */
    bool is_of_closed_run;             /* and so `counters` are those of another */
    enum trk_drop_reason *dropped_for; /* optional; set if the builder drops the fragment */
};

/* The fragment, before the builder has anything of its own in it. */
struct trk_fragment trk_fragment_of(const struct trk_incoming_fragment *incoming);

struct trk_builder;

/* A source is not read while it has this much waiting, so it holds at most one message more. */
uint64_t trk_builder_bytes_per_source(const struct trk_building_settings *settings, uint64_t batch_bytes);

/* NULL if memory ran out. The settings must outlive it. */
struct trk_builder *trk_builder_create(const struct trk_daemon_settings *settings, uint64_t batch_bytes);
/* It must be empty. */
void trk_builder_destroy(struct trk_builder *builder);

/* True for any source if building.sources is empty. */
bool trk_builder_expects(const struct trk_builder *builder, uint32_t source_id);

/* Returns the metadata of an event that starts with this fragment. Counts the event, and holds its section's
 * counters. */
struct trk_event_metadata trk_event_begin(const struct trk_incoming_fragment *incoming);

/* Stores or drops the fragment of an expected source, and counts it. Returns false if the source's quota is
 * full; try again after events have been released. */
bool trk_builder_add(struct trk_builder *builder, const struct trk_incoming_fragment *incoming,
                     uint64_t now_ns);

/* Finishes the events that have waited for the timeout, as incomplete. UINT64_MAX finishes all. */
void trk_builder_expire(struct trk_builder *builder, uint64_t now_ns);
/* From now on a source that lacks memory does not wait for the others. */
void trk_builder_start_drain(struct trk_builder *builder);

/* With confirmed delivery, an incomplete event is returned if the node drains or has given up its slot. */
void trk_builder_hold_slots(struct trk_builder *builder, const struct trk_slot_set *slots);
/* Call it often, with the number of sources that are connected. */
void trk_builder_set_peers(struct trk_builder *builder, uint64_t peers, uint64_t now_ns);

/* Finished events that nobody has taken. Takes no lock. */
uint32_t trk_builder_finished(const struct trk_builder *builder);
/* Returns the oldest of them, or NULL. The caller takes over its reference to the section counters. */
struct trk_built_event *trk_builder_take(struct trk_builder *builder);
void trk_builder_release(struct trk_builder *builder, struct trk_built_event *event);

void trk_builder_read_stats(struct trk_builder *builder, struct trk_daemon_stats *stats);
