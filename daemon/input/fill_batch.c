#include "daemon/input/fill_batch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "daemon/base/log.h"
#include "daemon/base/thread.h"

enum {
    IDLE_SLEEP_NS = 200000,
    REPORT_WAITS = 500, /* for a source that cannot be told of a trial */
    REPORT_TRAVEL_NS = 2000000,
    /* A thread with messages of its own waiting leaves this many finished events to idler threads. */
    EVENTS_LEFT_TO_OTHERS = 32,
};

/* The GPU reads a batch next, not this core. Streaming stores spare fetching every line before overwriting
 * it, and leave the cache to the sockets. */
static void copy_past_the_cache(uint8_t *to, const uint8_t *from, size_t bytes)
{
    size_t done = 0;
#ifdef __SSE2__
    const size_t line_bytes = 64;
    if (bytes >= 64 * line_bytes) {
        done = -(uintptr_t)to % line_bytes;
        memcpy(to, from, done);
        for (; done + line_bytes <= bytes; done += line_bytes)
            for (size_t at = done; at < done + line_bytes; at += sizeof(__m128i))
                _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
        _mm_sfence(); /* they are not ordered before the commit otherwise */
    }
#endif
    memcpy(to + done, from + done, bytes - done);
}

/* The messages of an event that is read in place. Its segments follow them. */
struct borrowed_body {
    uint32_t count;
    zmq_msg_t messages[];
};

static void release_body(void *argument)
{
    struct borrowed_body *body = argument;
    for (uint32_t i = 0; i < body->count; i++)
        zmq_msg_close(&body->messages[i]);
    free(body);
}

/* Returns where the caller is to list the event's segments, or NULL if the body is to be copied. */
static struct trk_segment *borrow_body(struct trk_reservation reservation,
                                       const struct trk_fragment *fragments)
{
    uint32_t count = 0;
    bool is_shared = false;
    for (const struct trk_fragment *fragment = fragments; fragment; fragment = fragment->next, count++)
        is_shared |= fragment->region != NULL;
    struct borrowed_body *body =
        is_shared ? malloc(sizeof *body + count * (sizeof(zmq_msg_t) + sizeof(struct trk_segment))) : NULL;
    if (!body)
        return NULL;
    body->count = 0;
    for (const struct trk_fragment *fragment = fragments; fragment; fragment = fragment->next)
        if (fragment->region) {
            zmq_msg_init(&body->messages[body->count]);
            zmq_msg_copy(&body->messages[body->count++], fragment->message);
        }
    struct trk_segment *segments = (struct trk_segment *)&body->messages[count];
    reservation.entry->body = body;
    reservation.entry->release_body = release_body;
    reservation.event->segments = segments;
    reservation.event->segment_count = count;
    return segments;
}

/* Copies the fragments. With `segments` it lists them there, and leaves those in shared memory in place. */
static void place_fragments(uint8_t *room, const struct trk_fragment *fragment, struct trk_segment *segments)
{
    for (; fragment; room += fragment->body.size, fragment = fragment->next) {
        if (!segments || !fragment->region)
            copy_past_the_cache(room, fragment->body.data, fragment->body.size);
        if (segments)
            *segments++ = (struct trk_segment){fragment->region, fragment->body.data, fragment->body.size};
    }
}

static void leave_unconfirmed(const struct trk_fragment *fragment)
{
    for (; fragment; fragment = fragment->next)
        if (fragment->origin.ticket)
            fragment->origin.ticket->failed = true;
}

static struct trk_origins *gather_origins(const struct trk_fragment *fragments)
{
    uint32_t count = 0;
    for (const struct trk_fragment *fragment = fragments; fragment; fragment = fragment->next)
        count += fragment->origin.ticket != NULL;
    struct trk_origins *origins = count > 0 ? trk_origins_create(count) : NULL;
    if (!origins)
        leave_unconfirmed(fragments);
    for (const struct trk_fragment *fragment = fragments; origins && fragment; fragment = fragment->next)
        if (fragment->origin.ticket)
            trk_origins_add(origins, fragment->origin);
    return origins;
}

static enum trk_status find_refusal(const struct trk_input_stage *stage, uint64_t number, uint64_t bytes,
                                    const struct trk_origins *origins)
{
    if (trk_origins_suspicion(origins) == TRK_SET_ASIDE) {
        TRK_WARN_SPARINGLY("event %" PRIu64 " is set aside: nodes have died while they ran it alone", number);
        return TRK_STATUS_SET_ASIDE;
    }
    if (bytes <= stage->state->capacity.input_bytes)
        return TRK_STATUS_OK;
    TRK_WARN_SPARINGLY("event %" PRIu64 " is refused: it has %" PRIu64 " bytes, and batch.size is %" PRIu64,
                       number, bytes, stage->state->capacity.input_bytes);
    return TRK_STATUS_TOO_LARGE;
}

static void add_to_batch(struct trk_input_stage *stage, const struct trk_event_metadata *metadata,
                         const struct trk_fragment *fragments, struct trk_origins *origins,
                         const struct trk_waiter *waiter)
{
    uint64_t bytes = 0;
    for (const struct trk_fragment *fragment = fragments; fragment; fragment = fragment->next)
        bytes += fragment->body.size;
    enum trk_status refusal = find_refusal(stage, metadata->number, bytes, origins);
    uint8_t *saved = refusal ? trk_dump_writer_reserve(stage->dump_writer, metadata, bytes) : NULL;
    if (saved) {
        place_fragments(saved, fragments, NULL);
        trk_dump_writer_commit(stage->dump_writer, saved);
    }
    struct trk_reservation reservation =
        trk_batcher_reserve(stage->batcher, metadata, refusal ? 0 : bytes, waiter);
    reservation.entry->refusal = refusal;
    reservation.entry->origins = origins;
    trk_origins_hold(origins);
    if (!refusal)
        place_fragments(reservation.room, fragments, borrow_body(reservation, fragments));
    trk_batcher_commit(stage->batcher, reservation);
}

static void pause_briefly(const struct trk_waiter *waiter)
{
    waiter->keep_alive(waiter->context);
    trk_sleep_ns(IDLE_SLEEP_NS);
}

/* Waits until the engine can run one event at once and alone, and tells that event's sources. If the node
 * then dies, they know which event to blame. */
static void begin_trial(struct trk_input_stage *stage, const struct trk_origins *origins,
                        const struct trk_waiter *waiter)
{
    while (atomic_exchange(&stage->has_trial, true))
        pause_briefly(waiter);
    for (bool has_free; !trk_batcher_is_idle(stage->batcher, &has_free) || !has_free;)
        pause_briefly(waiter);
    trk_origins_report_trial(origins, false);
    for (int waits = 0; waits < REPORT_WAITS && !trk_origins_trial_is_reported(origins); waits++)
        pause_briefly(waiter);
    trk_sleep_ns(REPORT_TRAVEL_NS);
}

static void end_trial(struct trk_input_stage *stage, const struct trk_origins *origins,
                      const struct trk_waiter *waiter)
{
    for (bool has_free; !trk_batcher_is_idle(stage->batcher, &has_free);)
        pause_briefly(waiter);
    trk_origins_report_trial(origins, true);
    stage->has_trial = false;
}

static void pass_on(struct trk_input_stage *stage, const struct trk_event_metadata *metadata,
                    const struct trk_fragment *fragments, bool is_returned, const struct trk_waiter *waiter)
{
    if (is_returned || stage->state->phase == TRK_PHASE_ABANDONING) {
        leave_unconfirmed(fragments);
        trk_drop_event(metadata, is_returned ? TRK_DROP_RETURNED : TRK_DROP_SHUTDOWN);
        return;
    }
    struct trk_origins *origins = gather_origins(fragments);
    bool is_suspected = trk_origins_suspicion(origins) == TRK_SUSPECTED;
    if (is_suspected)
        begin_trial(stage, origins, waiter);
    while (!is_suspected && stage->has_trial)
        pause_briefly(waiter);
    add_to_batch(stage, metadata, fragments, origins, waiter);
    if (is_suspected)
        end_trial(stage, origins, waiter);
    trk_origins_release(origins);
}

bool trk_fill_with_built_event(struct trk_input_stage *stage, const struct trk_waiter *waiter)
{
    struct trk_built_event *event = trk_builder_take(stage->builder);
    if (event) {
        pass_on(stage, &event->metadata, event->fragments, event->is_returned, waiter);
        trk_builder_release(stage->builder, event);
    }
    return event != NULL;
}

void trk_fill_while_waiting(struct trk_input_stage *stage, const struct trk_waiter *waiter)
{
    waiter->keep_alive(waiter->context);
    if (trk_fill_with_built_event(stage, waiter))
        return;
    trk_builder_expire(stage->builder, stage->state->clock_ns);
    if (trk_builder_finished(stage->builder) == 0)
        trk_sleep_ns(IDLE_SLEEP_NS);
}

void trk_fill_with_fragment(struct trk_input_stage *stage, const struct trk_incoming_fragment *incoming,
                            const struct trk_waiter *waiter)
{
    incoming->counters->counts.in[TRK_LEVEL_FRAGMENTS]++;
    if (stage->state->settings->building.source_count == 0 && incoming->event->record.part_count == 1) {
        incoming->counters->counts.passed[TRK_LEVEL_FRAGMENTS]++;
        const struct trk_event_metadata metadata = trk_event_begin(incoming);
        const struct trk_fragment fragment = trk_fragment_of(incoming);
        pass_on(stage, &metadata, &fragment, false, waiter);
        return;
    }
    while (!trk_builder_add(stage->builder, incoming, stage->state->clock_ns))
        trk_fill_while_waiting(stage, waiter);
    if (trk_builder_finished(stage->builder) > EVENTS_LEFT_TO_OTHERS)
        trk_fill_with_built_event(stage, waiter);
}
