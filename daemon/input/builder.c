#include "daemon/input/builder.h"

#include <inttypes.h>

#include "daemon/base/log.h"
#include "daemon/base/pool.h"
#include "daemon/base/thread.h"

#define LEAST_DEFAULT_BYTES (UINT64_C(64) << 20)

enum {
    BUCKETS = 16381,             /* a prime, as a node's event numbers come in strides */
    RECEIVE_BUFFER_BYTES = 8192, /* a smaller message keeps libzmq's whole buffer alive */
    ACCEPTED = -1,               /* a verdict, like the drop reasons */
    NO_ROOM = -2,
};

/* A message counts in full for as long as any of its fragments keeps it alive. */
struct trk_charge {
    const void *data; /* with the time, this tells it from any other */
    uint64_t arrival_ns;
    uint64_t bytes;
    uint32_t fragments;
};

/* Whom waiting fragments are charged to: a listed source, or without a list, an input. */
struct payer {
    uint64_t bytes;
    uint32_t fragments;
    struct trk_charge *last_charge;
    uint64_t heard_ns;
    bool absent; /* an event has timed out while it was silent */
    uint64_t incarnation;
    uint64_t restarted_after; /* this many finished events */
};

struct memory {
    uint64_t ordinal; /* among finished events, from 1 */
    uint64_t run_serial;
    uint64_t number;
    uint32_t source_id;
    bool incomplete;
};

struct queue {
    struct trk_built_event *oldest;
    struct trk_built_event *newest;
};

struct trk_builder {
    pthread_mutex_t lock;
    const struct trk_building_settings *settings;
    uint32_t sources_per_event;
    uint64_t bytes_per_source;
    bool hurried;
    struct trk_pool events;
    struct trk_pool fragments;
    struct trk_pool charges;
    struct queue waiting;
    struct queue finished;
    _Atomic uint32_t finished_now;
    uint64_t finished_ever;
    uint64_t event_count;
    struct payer payers[TRK_MAX_SOURCES];
    struct trk_built_event *buckets[BUCKETS];
    struct memory memories[TRK_REMEMBERED_EVENTS];
};

_Static_assert(TRK_MAX_INPUTS <= TRK_MAX_SOURCES, "an input can be a payer");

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
    trk_mutex_init(&builder->lock);
    builder->sources_per_event = building->source_count > 0 ? building->source_count : 1;
    builder->bytes_per_source = trk_builder_bytes_per_source(building, batch_bytes);
    if (building->source_count > 0) /* so that the daemon's memory does not grow while this fills */
        explicit_bzero(builder->memories, sizeof builder->memories);

    size_t payers = building->source_count > 0 ? building->source_count : settings->input_count;
    if (trk_pool_init(&builder->events, payers * TRK_MAX_FRAGMENTS_PER_SOURCE,
                      sizeof(struct trk_built_event)) &&
        trk_pool_init(&builder->fragments, payers * TRK_MAX_FRAGMENTS_PER_SOURCE,
                      sizeof(struct trk_fragment)) &&
        trk_pool_init(&builder->charges, payers * TRK_MAX_FRAGMENTS_PER_SOURCE, sizeof(struct trk_charge)))
        return builder;
    trk_builder_destroy(builder);
    return NULL;
}

void trk_builder_destroy(struct trk_builder *builder)
{
    if (!builder)
        return;
    assert(builder->event_count == 0);
    pthread_mutex_destroy(&builder->lock);
    free(builder->events.items);
    free(builder->fragments.items);
    free(builder->charges.items);
    free(builder);
}

static void enqueue(struct queue *queue, struct trk_built_event *event)
{
    event->older = queue->newest;
    event->newer = NULL;
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = event;
    queue->newest = event;
}

static void dequeue(struct queue *queue, struct trk_built_event *event)
{
    *(event->older ? &event->older->newer : &queue->oldest) = event->newer;
    *(event->newer ? &event->newer->older : &queue->newest) = event->older;
}

static bool has_bit(const uint64_t *bits, uint32_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static void finish(struct trk_builder *builder, struct trk_built_event *event)
{
    struct trk_event_metadata *note = &event->note;
    bool incomplete = event->whole_sources < builder->sources_per_event;
    note->flags |= incomplete ? TRK_EVENT_INCOMPLETE : 0;
    builder->memories[note->number % TRK_REMEMBERED_EVENTS] = (struct memory){
        ++builder->finished_ever, event->run_serial, note->number, note->source_id, incomplete};
    struct trk_built_event **link = &builder->buckets[note->number % BUCKETS];
    while (*link != event)
        link = &(*link)->next_in_bucket;
    *link = event->next_in_bucket;
    dequeue(&builder->waiting, event);
    enqueue(&builder->finished, event);
    builder->finished_now++;
}

/* Without a list of sources, equal numbers from different sources are different events. */
static bool is_same_event(const struct trk_builder *builder, const struct trk_incoming_fragment *offer,
                          uint64_t run_serial, uint64_t number, uint32_t source_id)
{
    return number == offer->event->record.number && run_serial == offer->account->run_serial &&
           (builder->settings->source_count > 0 || source_id == offer->header->source_id);
}

static struct trk_built_event *find_waiting(struct trk_builder *builder,
                                            const struct trk_incoming_fragment *offer)
{
    struct trk_built_event *event = builder->buckets[offer->event->record.number % BUCKETS];
    while (event &&
           !is_same_event(builder, offer, event->run_serial, event->note.number, event->note.source_id))
        event = event->next_in_bucket;
    return event;
}

static int judge_by_memory(const struct trk_builder *builder, const struct trk_incoming_fragment *offer,
                           const struct payer *payer)
{
    const struct memory *memory = &builder->memories[offer->event->record.number % TRK_REMEMBERED_EVENTS];
    /* Outside a run, a source that restarts may count its events afresh. */
    uint64_t forgotten = offer->account->run_serial == 0 ? payer->restarted_after : 0;
    if (memory->ordinal <= forgotten ||
        !is_same_event(builder, offer, memory->run_serial, memory->number, memory->source_id))
        return ACCEPTED;
    return memory->incomplete ? TRK_DROP_LATE : TRK_DROP_DUPLICATE;
}

static int judge_by_siblings(const struct trk_built_event *event, const struct trk_fragment *offered)
{
    for (const struct trk_fragment *fragment = event->fragments; fragment; fragment = fragment->next) {
        if (fragment->source == offered->source && fragment->part_count != offered->part_count)
            return TRK_DROP_PART_MISMATCH;
        if (fragment->source == offered->source && fragment->part == offered->part)
            return TRK_DROP_DUPLICATE;
    }
    return ACCEPTED;
}

struct trk_event_metadata trk_event_begin(const struct trk_incoming_fragment *offer)
{
    trk_section_counters_hold(offer->account);
    offer->account->counts.in[TRK_LEVEL_EVENTS]++;
    return (struct trk_event_metadata){
        .account = offer->account,
        .number = offer->event->record.number,
        .timestamp_ns = offer->event->record.timestamp_ns,
        .arrival_ns = offer->arrival_ns,
        .run = offer->header->run,
        .lumi_section = offer->header->lumi_section,
        .source_id = offer->header->source_id,
        .flags = offer->event->record.flags & TRK_EVENT_INCOMPLETE,
    };
}

static struct trk_built_event *start_event(struct trk_builder *builder,
                                           const struct trk_incoming_fragment *offer, uint64_t now_ns)
{
    struct trk_built_event **bucket = &builder->buckets[offer->event->record.number % BUCKETS];
    struct trk_built_event *event = trk_pool_take(&builder->events);
    *event = (struct trk_built_event){.note = trk_event_begin(offer),
                                      .run_serial = offer->account->run_serial,
                                      .since_ns = now_ns,
                                      .next_in_bucket = *bucket};
    for (uint32_t source = 0; source < builder->sources_per_event; source++)
        event->note.missing[source / 64] |= UINT64_C(1) << source % 64;
    *bucket = event;
    enqueue(&builder->waiting, event);
    builder->event_count++;
    return event;
}

static uint32_t count_parts(const struct trk_built_event *event, uint32_t source)
{
    uint32_t parts = 0;
    for (const struct trk_fragment *fragment = event->fragments; fragment; fragment = fragment->next)
        parts += fragment->source == source;
    return parts;
}

/* Returns how many parts of its source the event now has. */
static uint32_t insert(struct trk_built_event *event, struct trk_fragment *added)
{
    struct trk_fragment **link = &event->fragments;
    while (*link && ((*link)->source < added->source ||
                     ((*link)->source == added->source && (*link)->part < added->part)))
        link = &(*link)->next;
    added->next = *link;
    *link = added;
    return count_parts(event, added->source);
}

static struct trk_charge *charge(struct trk_builder *builder, struct payer *payer,
                                 const struct trk_incoming_fragment *offer)
{
    struct trk_charge *last = payer->last_charge;
    const void *data = zmq_msg_data(offer->message);
    if (!last || last->data != data || last->arrival_ns != offer->arrival_ns) {
        size_t bytes = zmq_msg_size(offer->message);
        last = payer->last_charge = trk_pool_take(&builder->charges);
        *last = (struct trk_charge){data, offer->arrival_ns,
                                    bytes > RECEIVE_BUFFER_BYTES ? bytes : RECEIVE_BUFFER_BYTES, 0};
        payer->bytes += last->bytes;
    }
    last->fragments++;
    payer->fragments++;
    return last;
}

static void refund(struct trk_builder *builder, struct payer *payer, struct trk_charge *paid)
{
    payer->fragments--;
    if (--paid->fragments > 0)
        return;
    payer->bytes -= paid->bytes;
    if (payer->last_charge == paid)
        payer->last_charge = NULL;
    trk_pool_give(&builder->charges, paid);
}

static void join(struct trk_builder *builder, struct trk_built_event *event,
                 const struct trk_fragment *offered, const struct trk_incoming_fragment *offer,
                 uint64_t now_ns)
{
    struct trk_fragment *fragment = trk_pool_take(&builder->fragments);
    *fragment = *offered;
    zmq_msg_init(&fragment->message);
    zmq_msg_copy(&fragment->message, offer->message);
    struct payer *payer = &builder->payers[fragment->payer];
    fragment->charge = charge(builder, payer, offer);

    const struct trk_event_record *record = &offer->event->record;
    event->note.flags |= record->flags & TRK_EVENT_INCOMPLETE;
    if (record->timestamp_ns < event->note.timestamp_ns)
        event->note.timestamp_ns = record->timestamp_ns;
    uint32_t parts = insert(event, fragment);
    if (parts == fragment->part_count) {
        event->note.missing[fragment->source / 64] &= ~(UINT64_C(1) << fragment->source % 64);
        if (++event->whole_sources == builder->sources_per_event)
            finish(builder, event);
    } else { /* a large event may take longer than the timeout to arrive, so each part restarts it */
        event->since_ns = now_ns;
        dequeue(&builder->waiting, event);
        enqueue(&builder->waiting, event);
        if (payer->fragments == parts && payer->bytes >= builder->bytes_per_source)
            TRK_WARN_SPARINGLY("event %" PRIu64 " will be incomplete: %u of its %u parts fill "
                               "building.memory_per_source (%" PRIu64 " bytes)",
                               record->number, parts, fragment->part_count, builder->bytes_per_source);
    }
}

/* Waiting out the timeout for a dead source would hold the others to one memory's worth for each timeout. */
static void give_up_on_absent_sources(struct trk_builder *builder)
{
    struct trk_built_event *oldest = builder->waiting.oldest;
    bool hopeless = builder->settings->source_count > 0;
    for (uint32_t source = 0; oldest && source < builder->settings->source_count; source++)
        hopeless &= !has_bit(oldest->note.missing, source) || builder->payers[source].absent;
    if (oldest && builder->finished_now == 0 && (hopeless || builder->hurried))
        finish(builder, oldest);
}

static int place(struct trk_builder *builder, const struct trk_fragment *offered,
                 const struct trk_incoming_fragment *offer, uint64_t now_ns)
{
    struct payer *payer = &builder->payers[offered->payer];
    payer->heard_ns = now_ns;
    payer->absent = false;
    if (payer->incarnation != offer->header->incarnation && payer->incarnation != 0)
        payer->restarted_after = builder->finished_ever;
    payer->incarnation = offer->header->incarnation;

    struct trk_built_event *event = find_waiting(builder, offer);
    int verdict = event ? judge_by_siblings(event, offered) : judge_by_memory(builder, offer, payer);
    if (verdict != ACCEPTED)
        return verdict;
    if (payer->bytes >= builder->bytes_per_source || payer->fragments == TRK_MAX_FRAGMENTS_PER_SOURCE) {
        give_up_on_absent_sources(builder);
        return NO_ROOM;
    }
    join(builder, event ? event : start_event(builder, offer, now_ns), offered, offer, now_ns);
    return ACCEPTED;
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

bool trk_builder_add(struct trk_builder *builder, const struct trk_incoming_fragment *offer, uint64_t now_ns)
{
    struct trk_fragment offered = {
        .body = offer->event->body,
        .source = index_of_source(builder->settings, offer->header->source_id),
        .part = offer->event->record.part,
        .part_count = offer->event->record.part_count,
    };
    assert(offered.source < builder->sources_per_event);
    offered.payer = builder->settings->source_count > 0 ? offered.source : offer->input;

    pthread_mutex_lock(&builder->lock);
    int verdict = place(builder, &offered, offer, now_ns);
    pthread_mutex_unlock(&builder->lock);
    if (verdict == ACCEPTED)
        offer->account->counts.passed[TRK_LEVEL_FRAGMENTS]++;
    else if (verdict != NO_ROOM)
        offer->account->counts.dropped_for[verdict]++;
    return verdict != NO_ROOM;
}

void trk_builder_expire(struct trk_builder *builder, uint64_t now_ns)
{
    const uint64_t timeout_ns = builder->settings->timeout_ms * TRK_NS_PER_MS;
    pthread_mutex_lock(&builder->lock);
    while (builder->waiting.oldest && now_ns >= builder->waiting.oldest->since_ns + timeout_ns) {
        struct trk_built_event *event = builder->waiting.oldest;
        for (uint32_t source = 0; source < builder->settings->source_count; source++)
            if (has_bit(event->note.missing, source) &&
                now_ns >= builder->payers[source].heard_ns + timeout_ns)
                builder->payers[source].absent = true;
        finish(builder, event);
    }
    pthread_mutex_unlock(&builder->lock);
}

void trk_builder_flush(struct trk_builder *builder)
{
    trk_builder_expire(builder, UINT64_MAX);
}

void trk_builder_hurry(struct trk_builder *builder)
{
    pthread_mutex_lock(&builder->lock);
    builder->hurried = true;
    pthread_mutex_unlock(&builder->lock);
}

uint32_t trk_builder_finished(const struct trk_builder *builder)
{
    return builder->finished_now;
}

struct trk_built_event *trk_builder_take(struct trk_builder *builder)
{
    if (builder->finished_now == 0)
        return NULL;
    pthread_mutex_lock(&builder->lock);
    struct trk_built_event *event = builder->finished.oldest;
    if (event) {
        dequeue(&builder->finished, event);
        builder->finished_now--;
    }
    pthread_mutex_unlock(&builder->lock);
    return event;
}

void trk_builder_release(struct trk_builder *builder, struct trk_built_event *event)
{
    for (struct trk_fragment *fragment = event->fragments; fragment; fragment = fragment->next)
        zmq_msg_close(&fragment->message);
    pthread_mutex_lock(&builder->lock);
    while (event->fragments) {
        struct trk_fragment *fragment = event->fragments;
        event->fragments = fragment->next;
        refund(builder, &builder->payers[fragment->payer], fragment->charge);
        trk_pool_give(&builder->fragments, fragment);
    }
    trk_pool_give(&builder->events, event);
    builder->event_count--;
    pthread_mutex_unlock(&builder->lock);
}

void trk_builder_read_stats(struct trk_builder *builder, struct trk_daemon_stats *stats)
{
    pthread_mutex_lock(&builder->lock);
    stats->building_events = builder->event_count;
    stats->building_bytes = 0;
    for (size_t i = 0; i < TRK_MAX_SOURCES; i++)
        stats->building_bytes += builder->payers[i].bytes;
    pthread_mutex_unlock(&builder->lock);
}
