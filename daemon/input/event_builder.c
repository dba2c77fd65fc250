#include "daemon/input/event_builder.h"

#include <inttypes.h>
#include <sys/param.h>

#include "daemon/base/incarnations.h"
#include "daemon/base/log.h"
#include "daemon/base/pool.h"
#include "daemon/base/thread.h"

#define LEAST_DEFAULT_BYTES (UINT64_C(64) << 20)
#define FIRST_CLOSED_RUN_SERIAL (UINT64_MAX - UINT32_MAX)
#define REDIAL_NS (2 * TRK_NS_PER_S)

enum {
    BUCKETS = 16381,             /* a prime, as a node's event numbers come in strides */
    RECEIVE_BUFFER_BYTES = 8192, /* a smaller message keeps libzmq's whole buffer alive */
};

/* A message counts in full for as long as any of its fragments keeps it alive. */
struct trk_message_ref {
    const void *data; /* with arrival_ns, identifies the message */
    uint64_t arrival_ns;
    uint64_t bytes;
    uint32_t fragments;
};

/* Buffer use of one source, or of one input if `building.sources` is empty. */
struct source_quota {
    uint64_t bytes;
    uint32_t fragments;
    struct trk_message_ref *last_ref;
    uint64_t heard_ns;
    bool is_full; /* its last fragment found no room */
    bool absent;  /* an event has timed out while it was silent */
    struct trk_incarnations incarnations;
    uint64_t restarted_after[TRK_REMEMBERED_INCARNATIONS]; /* this many finished events */
};

struct newest_fragment {
    uint64_t run_serial, number;
};

TAILQ_HEAD(queue, trk_built_event); /* oldest first */

struct trk_builder {
    pthread_mutex_t lock;
    const struct trk_building_settings *settings;
    uint32_t sources_per_event;
    uint64_t bytes_per_source;
    bool draining;
    const struct trk_farm_settings *farm;
    struct trk_slot_set held_slots;      /* in a farm */
    _Atomic uint64_t connected_until_ns; /* all sources count as connected until then */
    struct newest_fragment *newest;      /* by quota and slot */
    struct trk_pool events;
    struct trk_pool fragments;
    struct trk_pool message_refs;
    struct queue waiting;
    struct queue finished;
    _Atomic uint32_t finished_now;
    uint64_t event_count;
    struct source_quota quotas[TRK_MAX_SOURCES];
    LIST_HEAD(, trk_built_event) buckets[BUCKETS]; /* the waiting events, by number */
    struct trk_event_history history;
};

_Static_assert(TRK_MAX_INPUTS <= TRK_MAX_SOURCES, "an input can have a quota");

uint64_t trk_builder_bytes_per_source(const struct trk_building_settings *settings, uint64_t batch_bytes)
{
    uint64_t roomy_bytes = batch_bytes + batch_bytes / 4;
    if (settings->bytes_per_source > 0)
        return settings->bytes_per_source;
    return roomy_bytes > LEAST_DEFAULT_BYTES ? roomy_bytes : LEAST_DEFAULT_BYTES;
}

struct trk_builder *trk_builder_create(const struct trk_daemon_settings *settings, uint64_t batch_bytes)
{
    struct trk_builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return NULL;
    const struct trk_building_settings *building = builder->settings = &settings->building;
    builder->farm = &settings->farm;
    trk_mutex_init(&builder->lock);
    TAILQ_INIT(&builder->waiting);
    TAILQ_INIT(&builder->finished);
    builder->sources_per_event = building->source_count > 0 ? building->source_count : 1;
    builder->bytes_per_source = trk_builder_bytes_per_source(building, batch_bytes);
    if (building->source_count > 0) /* so that the daemon's memory does not grow while this fills */
        explicit_bzero(&builder->history, sizeof builder->history);

    const size_t quotas = building->source_count > 0 ? building->source_count : settings->input_count;
    const size_t capacity = quotas * TRK_MAX_FRAGMENTS_PER_SOURCE;
    builder->newest = calloc(quotas * TRK_MAX_FARM_SLOTS, sizeof *builder->newest);
    if (builder->newest && trk_pool_init(&builder->events, capacity, sizeof(struct trk_built_event)) &&
        trk_pool_init(&builder->fragments, capacity, sizeof(struct trk_fragment)) &&
        trk_pool_init(&builder->message_refs, capacity, sizeof(struct trk_message_ref)))
        return builder;
    trk_builder_destroy(builder);
    return NULL;
}

void trk_builder_destroy(struct trk_builder *builder)
{
    if (!builder)
        return;
    assert(builder->event_count == 0);
    free(builder->newest);
    free(builder->events.items);
    free(builder->fragments.items);
    free(builder->message_refs.items);
    free(builder);
}

static bool has_bit(const uint64_t *bits, uint32_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static bool goes_elsewhere(const struct trk_builder *builder, const struct trk_built_event *event)
{
    return builder->draining ||
           (builder->farm->slots > 0 && !trk_slot_set_has(&builder->held_slots, event->slot));
}

static struct newest_fragment *newest_of(struct trk_builder *builder, uint32_t quota, uint32_t slot)
{
    return &builder->newest[quota * TRK_MAX_FARM_SLOTS + slot % TRK_MAX_FARM_SLOTS];
}

/* A source sends each slot's events in order, so until a later one has come, the event may still follow. */
static bool has_skipped(struct trk_builder *builder, uint32_t quota, const struct trk_built_event *event)
{
    const struct newest_fragment *newest = newest_of(builder, quota, event->slot);
    const bool is_of_closed_run = newest->run_serial >= FIRST_CLOSED_RUN_SERIAL;
    return newest->run_serial == event->key.run_serial
               ? newest->number > event->key.number
               : newest->run_serial > event->key.run_serial && !is_of_closed_run;
}

static bool may_still_send(const struct trk_builder *builder, uint32_t index,
                           const struct trk_built_event *event, uint64_t now_ns)
{
    const struct source_quota *quota = &builder->quotas[index];
    const uint64_t patience_ns =
        (TRK_STALLED_SOURCE_S +
         (builder->farm->slots > 0 ? TRK_STALLED_LEASES * builder->farm->lease_s : 0)) *
        TRK_NS_PER_S;
    return !quota->absent && !quota->is_full && now_ns < MAX(quota->heard_ns, event->began_ns) + patience_ns;
}

/* When another node dies, sources that wait for confirmations stall, and each at another event. One that has
 * just caught up gets a last timeout, in case its events come out of order. */
static bool gets_more_time(struct trk_builder *builder, struct trk_built_event *event, uint64_t now_ns)
{
    if (!event->fragments->origin.ticket || goes_elsewhere(builder, event) ||
        builder->connected_until_ns <= now_ns ||
        now_ns - event->began_ns >= TRK_LONGEST_BUILDING_S * TRK_NS_PER_S)
        return false;
    const bool had_source_behind = event->has_source_behind;
    bool is_awaited = event->has_source_behind = false;
    for (uint32_t source = 0; source < builder->sources_per_event; source++) {
        const uint32_t index = builder->settings->source_count > 0 ? source : event->fragments->quota;
        if (has_bit(event->metadata.missing, source) && may_still_send(builder, index, event, now_ns)) {
            is_awaited = true;
            event->has_source_behind |= !has_skipped(builder, index, event);
        }
    }
    return is_awaited && (event->has_source_behind || had_source_behind);
}

static void restart_timeout(struct trk_builder *builder, struct trk_built_event *event, uint64_t now_ns)
{
    event->since_ns = now_ns;
    TAILQ_REMOVE(&builder->waiting, event, in_queue);
    TAILQ_INSERT_TAIL(&builder->waiting, event, in_queue);
}

static void finish(struct trk_builder *builder, struct trk_built_event *event)
{
    bool incomplete = event->whole_sources < builder->sources_per_event;
    event->metadata.flags |= incomplete ? TRK_EVENT_INCOMPLETE : 0;
    event->is_returned = incomplete && event->fragments->origin.ticket && goes_elsewhere(builder, event);
    if (!event->is_returned)
        trk_remember_event(&builder->history, event->key, incomplete);
    LIST_REMOVE(event, in_bucket);
    TAILQ_REMOVE(&builder->waiting, event, in_queue);
    TAILQ_INSERT_TAIL(&builder->finished, event, in_queue);
    builder->finished_now++;
}

static struct trk_built_event *find_waiting(struct trk_builder *builder, struct trk_event_key key)
{
    struct trk_built_event *event;
    LIST_FOREACH (event, &builder->buckets[key.number % BUCKETS], in_bucket)
        if (trk_is_same_event(key, event->key))
            break;
    return event;
}

/* True, with the reason to drop the fragment, if it repeats or contradicts a part that the event has.
 */
static bool conflicts(const struct trk_built_event *event, const struct trk_fragment *added,
                      enum trk_drop_reason *reason)
{
    for (const struct trk_fragment *fragment = event->fragments; fragment; fragment = fragment->next) {
        bool mismatch = fragment->part_count != added->part_count;
        if (fragment->source == added->source && (mismatch || fragment->part == added->part)) {
            *reason = mismatch ? TRK_DROP_PART_MISMATCH : TRK_DROP_DUPLICATE;
            return true;
        }
    }
    return false;
}

struct trk_fragment trk_fragment_of(const struct trk_incoming_fragment *incoming)
{
    return (struct trk_fragment){
        .body = incoming->event->body,
        .message = incoming->message,
        .region = incoming->region,
        .origin = incoming->origin,
        .part = incoming->event->record.part,
        .part_count = incoming->event->record.part_count,
    };
}

struct trk_event_metadata trk_event_begin(const struct trk_incoming_fragment *incoming)
{
    trk_section_counters_hold(incoming->counters);
    incoming->counters->counts.in[TRK_LEVEL_EVENTS]++;
    return (struct trk_event_metadata){
        .counters = incoming->counters,
        .number = incoming->event->record.number,
        .timestamp_ns = incoming->event->record.timestamp_ns,
        .arrival_ns = incoming->arrival_ns,
        .run = incoming->header->run,
        .lumi_section = incoming->header->lumi_section,
        .source_id = incoming->header->source_id,
        .flags = incoming->event->record.flags & TRK_EVENT_INCOMPLETE,
    };
}

static struct trk_built_event *start_event(struct trk_builder *builder,
                                           const struct trk_incoming_fragment *incoming,
                                           struct trk_event_key key, uint64_t now_ns)
{
    struct trk_built_event *event = trk_pool_take(&builder->events);
    *event = (struct trk_built_event){.metadata = trk_event_begin(incoming),
                                      .slot = incoming->header->slot,
                                      .key = key,
                                      .began_ns = now_ns,
                                      .since_ns = now_ns};
    for (uint32_t source = 0; source < builder->sources_per_event; source++)
        event->metadata.missing[source / 64] |= UINT64_C(1) << source % 64;
    LIST_INSERT_HEAD(&builder->buckets[key.number % BUCKETS], event, in_bucket);
    TAILQ_INSERT_TAIL(&builder->waiting, event, in_queue);
    builder->event_count++;
    return event;
}

/* Returns how many parts of its source the event now has. */
static uint32_t insert(struct trk_built_event *event, struct trk_fragment *added)
{
    struct trk_fragment **at = &event->fragments;
    while (*at &&
           ((*at)->source < added->source || ((*at)->source == added->source && (*at)->part < added->part)))
        at = &(*at)->next;
    added->next = *at;
    *at = added;
    uint32_t parts = 0;
    for (const struct trk_fragment *fragment = event->fragments; fragment; fragment = fragment->next)
        parts += fragment->source == added->source;
    return parts;
}

static struct trk_message_ref *add_to_quota(struct trk_builder *builder, struct source_quota *quota,
                                            const struct trk_incoming_fragment *incoming)
{
    struct trk_message_ref *last = quota->last_ref;
    const void *data = zmq_msg_data(incoming->message);
    if (!last || last->data != data || last->arrival_ns != incoming->arrival_ns) {
        size_t bytes = zmq_msg_size(incoming->message);
        last = quota->last_ref = trk_pool_take(&builder->message_refs);
        *last = (struct trk_message_ref){data, incoming->arrival_ns,
                                         bytes > RECEIVE_BUFFER_BYTES ? bytes : RECEIVE_BUFFER_BYTES, 0};
        quota->bytes += last->bytes;
    }
    last->fragments++;
    quota->fragments++;
    return last;
}

static void remove_from_quota(struct trk_builder *builder, struct source_quota *quota,
                              struct trk_message_ref *ref)
{
    quota->fragments--;
    if (--ref->fragments > 0)
        return;
    quota->bytes -= ref->bytes;
    if (quota->last_ref == ref)
        quota->last_ref = NULL;
    trk_pool_give(&builder->message_refs, ref);
}

static void join(struct trk_builder *builder, struct trk_built_event *event, const struct trk_fragment *added,
                 const struct trk_incoming_fragment *incoming, uint64_t now_ns)
{
    struct trk_fragment *fragment = trk_pool_take(&builder->fragments);
    *fragment = *added;
    fragment->message = &fragment->message_copy;
    zmq_msg_init(fragment->message);
    zmq_msg_copy(fragment->message, incoming->message);
    trk_ticket_hold(fragment->origin.ticket);
    struct source_quota *quota = &builder->quotas[fragment->quota];
    fragment->message_ref = add_to_quota(builder, quota, incoming);

    const struct trk_event_record *record = &incoming->event->record;
    event->metadata.flags |= record->flags & TRK_EVENT_INCOMPLETE;
    if (record->timestamp_ns < event->metadata.timestamp_ns)
        event->metadata.timestamp_ns = record->timestamp_ns;
    uint32_t parts = insert(event, fragment);
    if (parts == fragment->part_count) {
        event->metadata.missing[fragment->source / 64] &= ~(UINT64_C(1) << fragment->source % 64);
        if (++event->whole_sources == builder->sources_per_event)
            finish(builder, event);
    } else { /* a large event may take longer than the timeout to arrive, so each part restarts it */
        restart_timeout(builder, event, now_ns);
        if (quota->fragments == parts && quota->bytes >= builder->bytes_per_source)
            TRK_WARN_SPARINGLY("event %" PRIu64 " will be incomplete: %u of its %u parts fill "
                               "building.memory_per_source (%" PRIu64 " bytes)",
                               record->number, parts, fragment->part_count, builder->bytes_per_source);
    }
}

/* Finishes the oldest event early if it waits only for dead sources. Otherwise the live sources could send
 * just one quota of data for each timeout. */
static void give_up_on_absent_sources(struct trk_builder *builder)
{
    struct trk_built_event *oldest = TAILQ_FIRST(&builder->waiting);
    bool all_missing_are_absent = builder->settings->source_count > 0;
    for (uint32_t source = 0; oldest && source < builder->settings->source_count; source++)
        all_missing_are_absent &=
            !has_bit(oldest->metadata.missing, source) || builder->quotas[source].absent;
    if (oldest && builder->finished_now == 0 && (all_missing_are_absent || builder->draining))
        finish(builder, oldest);
}

static uint32_t index_of_source(const struct trk_building_settings *settings, uint32_t source_id)
{
    uint32_t index = 0;
    while (index < settings->source_count && settings->sources[index] != source_id)
        index++;
    return index;
}

bool trk_builder_expects(const struct trk_builder *builder, uint32_t source_id)
{
    return index_of_source(builder->settings, source_id) < builder->sources_per_event;
}

/* Without a list of sources, equal numbers from different sources are different events. So are those from
 * different incarnations, outside a run. */
static struct trk_event_key key_of(const struct trk_builder *builder,
                                   const struct trk_incoming_fragment *incoming)
{
    struct trk_event_key key = {incoming->counters->run_serial, incoming->event->record.number, 0, 0};
    if (incoming->is_of_closed_run)
        key.run_serial = FIRST_CLOSED_RUN_SERIAL + incoming->header->run;
    if (builder->settings->source_count == 0) {
        uint64_t incarnation = key.run_serial == 0 ? incoming->header->incarnation : 0;
        key.source_id = incoming->header->source_id;
        key.incarnation = (uint32_t)(incarnation * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    }
    return key;
}

/* Returns how many events had been finished when this incarnation of a listed source began. */
static uint64_t follow_restarts(struct trk_builder *builder, struct source_quota *quota, uint64_t incarnation)
{
    bool restarted;
    uint32_t place = trk_incarnations_find(&quota->incarnations, incarnation, &restarted);
    if (restarted && builder->settings->source_count > 0)
        quota->restarted_after[place] = builder->history.finished;
    return quota->restarted_after[place];
}

bool trk_builder_add(struct trk_builder *builder, const struct trk_incoming_fragment *incoming,
                     uint64_t now_ns)
{
    struct trk_fragment added = trk_fragment_of(incoming);
    added.source = index_of_source(builder->settings, incoming->header->source_id);
    assert(added.source < builder->sources_per_event);
    added.quota = builder->settings->source_count > 0 ? added.source : incoming->input;

    TRK_LOCK_SCOPE(&builder->lock);
    struct source_quota *quota = &builder->quotas[added.quota];
    quota->heard_ns = now_ns;
    quota->absent = quota->is_full = false;
    const uint64_t restarted_after = follow_restarts(builder, quota, incoming->header->incarnation);
    const struct trk_event_key key = key_of(builder, incoming);
    struct trk_section_counts *counts = &incoming->counters->counts;
    struct trk_built_event *event = find_waiting(builder, key);
    enum trk_drop_reason reason;
    if (event ? conflicts(event, &added, &reason)
              : trk_is_too_late(&builder->history, key, restarted_after, &reason)) {
        counts->dropped_for[reason]++;
        if (incoming->dropped_for)
            *incoming->dropped_for = reason;
        return true;
    }
    if (quota->bytes >= builder->bytes_per_source || quota->fragments == TRK_MAX_FRAGMENTS_PER_SOURCE) {
        quota->is_full = true;
        give_up_on_absent_sources(builder);
        return false;
    }
    *newest_of(builder, added.quota, incoming->header->slot) =
        (struct newest_fragment){key.run_serial, key.number};
    join(builder, event ? event : start_event(builder, incoming, key, now_ns), &added, incoming, now_ns);
    counts->passed[TRK_LEVEL_FRAGMENTS]++;
    return true;
}

void trk_builder_expire(struct trk_builder *builder, uint64_t now_ns)
{
    const uint64_t timeout_ns = builder->settings->timeout_ms * TRK_NS_PER_MS;
    TRK_LOCK_SCOPE(&builder->lock);
    struct trk_built_event *event;
    while ((event = TAILQ_FIRST(&builder->waiting)) && now_ns >= event->since_ns + timeout_ns) {
        if (gets_more_time(builder, event, now_ns)) {
            restart_timeout(builder, event, now_ns);
            continue;
        }
        finish(builder, event);
        for (uint32_t source = 0; !event->is_returned && source < builder->settings->source_count; source++)
            if (has_bit(event->metadata.missing, source) &&
                now_ns >= builder->quotas[source].heard_ns + timeout_ns &&
                !has_skipped(builder, source, event))
                builder->quotas[source].absent = true;
    }
}

void trk_builder_start_drain(struct trk_builder *builder)
{
    TRK_LOCK_SCOPE(&builder->lock);
    builder->draining = true;
}

void trk_builder_hold_slots(struct trk_builder *builder, const struct trk_slot_set *slots)
{
    TRK_LOCK_SCOPE(&builder->lock);
    builder->held_slots = *slots;
}

void trk_builder_set_peers(struct trk_builder *builder, uint64_t peers, uint64_t now_ns)
{
    if (peers >= builder->sources_per_event)
        builder->connected_until_ns = now_ns + MAX(builder->settings->timeout_ms * TRK_NS_PER_MS, REDIAL_NS);
}

uint32_t trk_builder_finished(const struct trk_builder *builder)
{
    return builder->finished_now;
}

struct trk_built_event *trk_builder_take(struct trk_builder *builder)
{
    if (builder->finished_now == 0)
        return NULL;
    TRK_LOCK_SCOPE(&builder->lock);
    struct trk_built_event *event = TAILQ_FIRST(&builder->finished);
    if (event) {
        TAILQ_REMOVE(&builder->finished, event, in_queue);
        builder->finished_now--;
    }
    return event;
}

void trk_builder_release(struct trk_builder *builder, struct trk_built_event *event)
{
    for (struct trk_fragment *fragment = event->fragments; fragment; fragment = fragment->next) {
        zmq_msg_close(fragment->message);
        trk_ticket_release(fragment->origin.ticket);
    }
    TRK_LOCK_SCOPE(&builder->lock);
    while (event->fragments) {
        struct trk_fragment *fragment = event->fragments;
        event->fragments = fragment->next;
        remove_from_quota(builder, &builder->quotas[fragment->quota], fragment->message_ref);
        trk_pool_give(&builder->fragments, fragment);
    }
    trk_pool_give(&builder->events, event);
    builder->event_count--;
}

void trk_builder_read_stats(struct trk_builder *builder, struct trk_daemon_stats *stats)
{
    TRK_LOCK_SCOPE(&builder->lock);
    stats->building_events = builder->event_count;
    stats->building_bytes = 0;
    for (size_t i = 0; i < TRK_MAX_SOURCES; i++)
        stats->building_bytes += builder->quotas[i].bytes;
}
